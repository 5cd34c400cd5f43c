"""Finding, for each tool, a call that works."""
