"""Where MCP clients list their servers, and which one the user means."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from adlc.config.file import parse_toml
from adlc.model.documents import parse_json, read_json, read_text
from adlc.model.errors import InputError

_TABLES = ("mcp.servers", "contextservers", "servers", "mcpservers")
_EDITOR_FOLDERS = (".vscode", ".cursor", ".roo", ".gemini", ".qwen", ".zed", ".codex")
_PLUGIN_FOLDER = ".claude-plugin"
_DISABLED = ("mcp.excluded", "excludemcpservers", "disabledmcpservers", "disabledmcpjsonservers")
_OF_CLAUDE_CODE = (".mcp.json", ".claude.json")
_RULES = ("settings.json", "settings.local.json")
_ENABLED = ("mcp.allowed", "allowmcpservers")


@dataclass(frozen=True)
class Listed:
    """A server as it is written. Relative paths start at `folder`.

    `scopes` are the objects whose rules apply to it: the whole file, its project's part, and
    any files of rules.
    """

    name: str
    entry: Any
    folder: Path
    scopes: tuple[Any, ...]

    @property
    def is_disabled(self) -> bool:
        def lists(keys: tuple[str, ...]) -> list[list[Any]]:
            found = (member(scope, key) for scope in self.scopes for key in keys)
            return [names for names in found if isinstance(names, list)]

        return (
            member(self.entry, "disabled") is True
            or member(self.entry, "enabled") is False
            or any(self.name in names for names in lists(_DISABLED))
            or any(names and self.name not in names for names in lists(_ENABLED))
        )


def plain_keys(value: Any) -> dict[str, Any]:
    """An object's members by names that ignore letter case, `_` and `-`."""
    return {re.sub("[_-]", "", key).lower(): item for key, item in table(value).items()}


def table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def member(value: Any, keys: str) -> Any:
    """What plain `keys`, with dots between them, lead to, or None."""
    for key in keys.split("."):
        value = plain_keys(value).get(key)
    return value


def is_toml(path: Path) -> bool:
    return path.suffix.lower() == ".toml"


def read_document(path: Path) -> Any:
    """A plugin's servers and its options are in two files, and either gives both."""
    if path.suffix.lower() in (".mcpb", ".dxt"):
        raise InputError(f"{path} is an archive. Unzip it, and give its manifest.json")
    text = read_text(path)
    document = parse_toml(text, path) if is_toml(path) else parse_json(text, str(path))
    folder = Path(os.path.abspath(path)).parent
    if folder.name == _PLUGIN_FOLDER and not table(member(document, "mcpservers")):
        named = member(document, "mcpservers")
        servers = folder.parent / (named if isinstance(named, str) else ".mcp.json")
        if os.path.isfile(servers):
            return table(document) | {"mcpServers": {}} | _wrapped(read_json(servers))
    elif path.name == ".mcp.json" and os.path.isfile(
        own := folder / _PLUGIN_FOLDER / "plugin.json"
    ):
        return {"userConfig": member(read_json(own), "userconfig")} | _wrapped(document)
    return _wrapped(document) if isinstance(document, dict) else document


def _wrapped(document: Any) -> dict[str, Any]:
    """A plugin's file may have its servers at the top."""
    entries = table(document).values()
    is_bare = all(isinstance(member(it, "command") or member(it, "url"), str) for it in entries)
    return {"mcpServers": document} if entries and is_bare else table(document)


def find_server(document: Any, path: Path, name: str | None) -> Listed:
    near, far = _servers(document, Path(os.path.abspath(path)).parent)
    if path.name in _OF_CLAUDE_CODE:
        near, far = ({name: _with_rules(it) for name, it in each.items()} for each in (near, far))
    if not (every := near | far):
        raise InputError(
            f'{path}: there is no server under "mcpServers", "servers", "context_servers" '
            'or "mcp_servers"'
        )
    if name in every:
        return every[name]
    if name is None:
        matching = [it for it in (near or far).values() if not it.is_disabled]
        problem = "there are several servers" if matching else "every server is disabled"
    else:
        matching = _named(near, name) or _named(far, name)
        problem = f"there {'are several servers' if matching else 'is no server'} {name!r}"
    if len(matching) == 1:
        return matching[0]
    raise InputError(f"{path}: {problem}; give --server one of {', '.join(map(repr, every))}")


def _with_rules(server: Listed) -> Listed:
    """Claude Code keeps its rules apart from its servers: the project's, and the user's."""
    folders = dict.fromkeys([server.folder, Path.cwd(), Path.home()])
    files = (it / ".claude" / name for it in folders for name in _RULES)
    return replace(server, scopes=(*server.scopes, *map(read_json, filter(os.path.isfile, files))))


def _named(servers: dict[str, Listed], name: str) -> list[Listed]:
    return [server for server in servers.values() if server.name.casefold() == name.casefold()]


def _servers(document: Any, folder: Path) -> tuple[dict[str, Listed], dict[str, Listed]]:
    """Those that apply in the current folder by name, and other projects' by `FOLDER:NAME`."""
    projects = table(member(document, "projects"))
    around = [key for key in projects if Path.cwd().is_relative_to(os.path.realpath(key))]
    here = max(around, key=len, default=None)
    scopes = (document, projects.get(here or ""))
    folder = folder.parent if folder.name in (*_EDITOR_FOLDERS, _PLUGIN_FOLDER) else folder
    near = {name: Listed(name, entry, folder, scopes) for name, entry in _entries(document)}
    far: dict[str, Listed] = {}
    for key, project in projects.items():
        for name, entry in _entries(project):
            server = Listed(name, entry, Path(os.path.abspath(key)), (document, project))
            if key == here:
                near[name] = server
            else:
                far[f"{key}:{name}"] = server
    return near, far


def _entries(scope: Any) -> Iterator[tuple[str, Any]]:
    for keys in _TABLES:
        yield from table(member(scope, keys)).items()
