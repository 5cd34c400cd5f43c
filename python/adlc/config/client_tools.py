"""The tools of a server that a client's file bans, or alone allows."""

from collections.abc import Iterator
from typing import Any

from adlc.config.client_files import Listed, member, table
from adlc.model.errors import InputError
from adlc.model.globs import is_named_by

_BANS = ("excludeTools", "excludedTools", "disabledTools", "blockedTools", "deniedTools")
_SHARED_BANS = (*_BANS, "tools.exclude", "permissions.deny")
_ALLOWS = ("includeTools", "enabledTools", "allowedTools")


def banned_tools(server: Listed) -> tuple[str, ...]:
    """Names, or patterns with `*`."""
    names = [name for key in _BANS for name in _names(server.entry, key) or ()]
    for switches in (member(server.entry, "tools"), _profile_switches(server)):
        for name, switch in table(switches).items():
            names += [name] * (switch is False or member(switch, "enabled") is False)
    for scope in server.scopes:
        rules = [rule for key in _SHARED_BANS for rule in _names(scope, key) or ()]
        permissions = table(member(scope, "agent.toolpermissions.tools"))
        rules += [rule for rule, it in permissions.items() if member(it, "default") == "deny"]
        names += (name for rule in rules for name in _unqualified(rule, server.name))
    return tuple(dict.fromkeys(names))


def allowed_tools(server: Listed) -> tuple[str, ...] | None:
    """The same, or None if the file does not limit them."""
    lists = [_names(server.entry, key) for key in _ALLOWS]
    tools = member(server.entry, "tools")
    # A list of objects describes tools, and a table configures them.
    if isinstance(tools, list) and all(isinstance(name, str) for name in tools):
        lists.append(_names(server.entry, "tools"))
    switches = _profile_switches(server)
    if switches and member(_profile(server), "enableallcontextservers") is not True:
        lists.append([name for name, switch in switches.items() if switch is True])
    limits = [names for names in lists if names is not None and "*" not in names]
    if not limits:
        return None
    return tuple(name for name in limits[0] if all(name in names for names in limits))


def _names(holder: Any, key: str) -> list[str] | None:
    written = member(holder, key.lower())
    if written is None:
        return None
    names = written.split(",") if isinstance(written, str) else written
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise InputError(f'"{key}" must be a list of names')
    # A rule on some calls of a tool, as in `run(rm)`, is taken for the tool.
    return [name.partition("(")[0].strip() for name in names]


def _unqualified(rule: str, server: str) -> Iterator[str]:
    """A rule for the whole file may have the server's name before the tool's."""
    yield rule
    if rule == f"mcp_{server}" or is_named_by(f"mcp__{server}", [rule]):
        yield "*"
    for start in (f"mcp__{server}__", f"mcp_{server}_", f"mcp:{server}:", f"{server}__"):
        if rule.startswith(start):
            yield rule.removeprefix(start)


def _profile(server: Listed) -> Any:
    """The agent's profile that Zed starts with."""
    agent = member(server.scopes[0], "agent")
    return table(member(agent, "profiles")).get(str(member(agent, "defaultprofile") or "write"))


def _profile_switches(server: Listed) -> dict[str, Any]:
    own = table(member(_profile(server), "contextservers")).get(server.name)
    return table(member(own, "tools"))
