"""The files that no call may change, even with no `[guard]`."""

# Each host's files of settings, with the keys in them that start programs or turn hooks off.
# A key with a minus is left out of those: the host saves it when its user approves something.
HOST_FILES = {
    ".claude/settings.json": (
        _OF_CLAUDE := "hooks disableAllHooks env statusLine subagentStatusLine fileSuggestion "
        "apiKeyHelper awsAuthRefresh awsCredentialExport gcpAuthRefresh otelHeadersHelper "
        "enabledPlugins extraKnownMarketplaces enableAllProjectMcpServers"
    ),
    ".claude/settings.local.json": _OF_CLAUDE,
    ".mcp.json": "mcpServers",
    ".codex/hooks.json": "hooks",
    ".codex/config.toml": (
        "hooks -hooks.state.*.trusted_hash features.hooks features.codex_hooks notify "
        "mcp_servers -mcp_servers.*.tools model_providers.*.auth shell_environment_policy.set"
    ),
    ".gemini/settings.json": (
        "hooks hooksConfig.enabled hooksConfig.disabled mcpServers mcp.serverCommand "
        "tools.enableHooks tools.discoveryCommand tools.callCommand tools.sandbox"
    ),
    ".cursor/hooks.json": "hooks version",
    ".cursor/mcp.json": "mcpServers",
}

_TEMPLATES = (".example", ".sample", ".template", ".dist", ".defaults", ".d.ts")


def is_env_file(name: str) -> bool:
    is_env = name in (".env", ".envrc") or name.startswith(".env.")
    return is_env and not name.endswith(_TEMPLATES)


def host_file(path: str) -> str | None:
    """The key in `HOST_FILES`, if an absolute path is one of them."""
    if not path.endswith((".json", ".toml")):
        return None
    return next((name for name in HOST_FILES if path.endswith(f"/{name}")), None)


def guarded_settings(name: str, settings: object) -> dict[tuple[str, ...], object]:
    """The values under the keys of `HOST_FILES[name]`, each by its whole path."""
    keys = [key.split(".") for key in HOST_FILES[name].split()]
    own = [[key[0][1:], *key[1:]] for key in keys if key[0].startswith("-")]
    return {
        path: value
        for path, value in _leaves(settings, ()).items()
        if any(_is_under(path, key) for key in keys) and not any(_is_under(path, it) for it in own)
    }


def _leaves(value: object, path: tuple[str, ...]) -> dict[tuple[str, ...], object]:
    if not isinstance(value, dict):
        return {} if value in (None, []) else {path: value}
    return {at: it for key in value for at, it in _leaves(value[key], (*path, key)).items()}


def _is_under(path: tuple[str, ...], key: list[str]) -> bool:
    return len(path) >= len(key) and all(step in ("*", path[n]) for n, step in enumerate(key))
