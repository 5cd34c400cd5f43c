"""Settings files and MCP clients' config files."""
