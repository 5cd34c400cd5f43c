"""A server's entry in an MCP client's config file."""

import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from adlc.config.disarming import disarm
from adlc.model.documents import read_json
from adlc.model.errors import InputError
from adlc.sandbox.mentions import absolute, has_placeholder

_VARIABLE = re.compile(r"\$\{([^{}]*)\}")
_EDITOR_FOLDERS = (".vscode", ".cursor", ".roo", ".gemini")


@dataclass(frozen=True)
class ClientEntry:
    """A server to test. `words` is empty for one that is only a URL. Show the user `notes`."""

    words: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    cwd: str | None = None
    url: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


def load_server(path: Path, name: str | None = None) -> ClientEntry:
    """The server `name`, or the only one, with the arena's paths in place of the user's own."""
    path = Path(os.path.expanduser(path))
    name, entry = _pick(_servers(read_json(path), path), name, path)
    folder = Path(os.path.abspath(path)).parent
    try:
        return _Entry(entry, folder.parent if folder.name in _EDITOR_FOLDERS else folder).read()
    except InputError as error:
        raise InputError(f"{path}: server {name!r}: {error}") from None


def _plain_keys(value: Any) -> dict[str, Any]:
    """An object's members by names that ignore letter case, `_` and `-`."""
    members = value.items() if isinstance(value, dict) else ()
    return {re.sub("[_-]", "", key).lower(): member for key, member in members}


def _servers(document: Any, path: Path) -> dict[str, Any]:
    top = _plain_keys(document)
    servers: dict[str, Any] = {}
    for table in (
        _plain_keys(top.get("mcp")).get("servers"),
        *map(top.get, ("servers", "mcpservers")),
    ):
        if isinstance(table, dict):
            servers |= table
    if not servers:
        raise InputError(f'{path}: there is no server under "mcpServers" or "servers"')
    return servers


def _pick(servers: dict[str, Any], name: str | None, path: Path) -> tuple[str, Any]:
    if name in servers:
        return name, servers[name]
    matching = [known for known in servers if name is None or known.casefold() == name.casefold()]
    if len(matching) == 1:
        return matching[0], servers[matching[0]]
    problem = "there are several servers" if name is None else f"there is no server {name!r}"
    raise InputError(f"{path}: {problem}; give --server one of {', '.join(map(repr, servers))}")


class _Entry:
    def __init__(self, entry: Any, folder: Path) -> None:
        if not isinstance(entry, dict):
            raise InputError("it must be an object")
        self._fields = {key: v for key, v in _plain_keys(entry).items() if v is not None}
        self._folder = folder

    def read(self) -> ClientEntry:
        kind = self._text("type")
        if kind is not None and kind.lower() in ("sse", "ws", "websocket"):
            raise InputError(f"its type is {kind!r}, and adlc speaks stdio and Streamable HTTP")
        url = self._text("url") or self._text("serverurl") or self._text("httpurl")
        headers = self._table("headers")
        words = self._words()
        if not words:
            if not url:
                raise InputError('it has neither "command" nor "url"')
            note = "The entry is only a URL: adlc can neither confine it nor replace its folders."
            return ClientEntry(url=url, headers=headers, notes=(note,))

        notes = []
        base, cwd = self._folder, self._text("cwd") or None
        if cwd is not None and not has_placeholder(cwd):
            base, cwd = Path(absolute(cwd, base)), None
            if not os.path.isdir(base):
                raise InputError(f'"cwd" names {base}, which is not a folder')
            notes.append(f"The server starts in {{workspace}}, not in {base}.")
        if "envfile" in self._fields:
            notes.append('"envFile" was not read; pass what the server needs with --env.')
        words, env, replacements = disarm(words, self._table("env"), base)
        if base != Path.cwd():
            # So that its script and its project are found wherever adlc is run.
            words = ["env", "-C", str(base), *words]
        return ClientEntry(tuple(words), env, cwd, url, headers, (*replacements, *notes))

    def _words(self) -> list[str]:
        arguments = self._fields.get("args", [])
        if not isinstance(arguments, list):
            raise InputError('"args" must be a list')
        words = [self._expand(word, f"args[{n}]") for n, word in enumerate(arguments)]
        if not (command := self._text("command")):
            return []
        if os.path.exists(absolute(command, self._folder)) or " " not in command:
            return [command, *words]
        try:
            return [*shlex.split(command), *words]
        except ValueError as error:
            raise InputError(f'"command" cannot be split into words: {error}') from None

    def _text(self, key: str) -> str | None:
        return self._expand(self._fields[key], key) if key in self._fields else None

    def _table(self, key: str) -> dict[str, str]:
        table = self._fields.get(key, {})
        if not isinstance(table, dict):
            raise InputError(f'"{key}" must be an object')
        return {n: self._expand(v, f"{key}.{n}") for n, v in table.items() if v is not None}

    def _expand(self, value: Any, place: str) -> str:
        if isinstance(value, bool | int | float):
            return str(value).lower()
        if not isinstance(value, str):
            raise InputError(f"{place} must be text")
        return _VARIABLE.sub(lambda match: self._variable(match[1], place), value)

    def _variable(self, text: str, place: str) -> str:
        known = {
            "workspaceFolder": str(self._folder),
            "workspaceRoot": str(self._folder),
            "workspaceFolderBasename": self._folder.name,
            "userHome": os.path.expanduser("~"),
            "pathSeparator": os.sep,
            "/": os.sep,
        }
        if text in known:
            return known[text]
        name, has_default, default = text.removeprefix("env:").partition(":-")
        if ":" in name:
            raise InputError(
                f"{place} uses ${{{text}}}, which only the editor can ask for or work out. "
                "Write ${env:NAME} there and set NAME, or give the command after --."
            )
        if has_default:
            return os.environ.get(name) or default
        if name not in os.environ:
            raise InputError(f"{place} uses ${{{text}}}, but {name} is not set")
        return os.environ[name]
