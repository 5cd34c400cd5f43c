"""The files that no call may change, even with no `[guard]`."""

# Each host's files of settings, with the keys in them that start programs or turn hooks off.
HOST_FILES = {
    ".claude/settings.json": (
        _OF_CLAUDE := "hooks disableAllHooks env statusLine fileSuggestion apiKeyHelper "
        "awsAuthRefresh awsCredentialExport otelHeadersHelper enabledPlugins "
        "enableAllProjectMcpServers"
    ),
    ".claude/settings.local.json": _OF_CLAUDE,
    ".mcp.json": "mcpServers",
    ".codex/hooks.json": "hooks",
    ".codex/config.toml": "hooks features.hooks features.codex_hooks mcp_servers notify",
    ".gemini/settings.json": (
        "hooks hooksConfig mcpServers mcp.serverCommand tools.enableHooks tools.discoveryCommand "
        "tools.callCommand"
    ),
    ".cursor/hooks.json": "hooks version",
    ".cursor/mcp.json": "mcpServers",
}

_TEMPLATES = (".example", ".sample", ".template", ".dist", ".defaults")


def is_env_file(name: str) -> bool:
    is_env = name in (".env", ".envrc") or name.startswith(".env.")
    return is_env and not name.endswith(_TEMPLATES)


def host_file(path: str) -> str | None:
    """The key in `HOST_FILES`, if an absolute path is one of them."""
    if not path.endswith((".json", ".toml")):
        return None
    return next((name for name in HOST_FILES if path.endswith(f"/{name}")), None)
