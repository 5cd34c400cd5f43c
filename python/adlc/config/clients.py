"""A server's entry in an MCP client's config file."""

import os
import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from adlc.config.client_files import Listed, find_server, is_toml, member, plain_keys, read_document
from adlc.config.client_inputs import declared_inputs, value_of, variable_for
from adlc.config.client_tools import allowed_tools, banned_tools
from adlc.config.disarming import disarm
from adlc.config.manifests import as_client_file
from adlc.config.secrets import decoyed
from adlc.model.errors import InputError
from adlc.model.fields import Location
from adlc.sandbox.mentions import absolute, fill, has_placeholder

_VARIABLE = re.compile(r"\$\{([^{}]*)\}|\$([A-Za-z_]\w*)", re.A)
_ONLY_VARIABLE = re.compile(r"(?:Bearer )?\$\w+")
# Gemini CLI and its forks fill in `$NAME` anywhere. For other clients it may be a shell's.
_GEMINI_FOLDERS = (".gemini", ".qwen")
_GEMINI_KEYS = {"httpurl", "trust", "includetools", "excludetools"}
_INPUT = re.compile(r"(?:input:|user_config\.)(.+)")
# The folder of a plugin, an extension or a bundle, which holds the server's own files.
_OWN_FOLDER = ("CLAUDE_PLUGIN_ROOT", "extensionPath", "__dirname")
_IN_HOME = {"DESKTOP": "~/Desktop", "DOCUMENTS": "~/Documents", "DOWNLOADS": "~/Downloads"}


@dataclass(frozen=True)
class ClientEntry:
    """A server to test. `words` is empty for one that is only a URL. Show the user `notes`."""

    words: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    cwd: str | None = None
    url: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    banned_tools: tuple[str, ...] = ()
    allowed_tools: tuple[str, ...] | None = None


def load_server(
    path: Path,
    name: str | None = None,
    *,
    given: Mapping[str, str] | None = None,
    project: Path | None = None,
) -> ClientEntry:
    """The server `name`, or the only one, with the arena's paths in place of the user's own.

    `given` are the variables of `--env`, which take the place of the entry's and fill its inputs.
    """
    path = Path(os.path.expanduser(path))
    document = read_document(path)
    with Location(str(path)).blamed():
        document = as_client_file(document)
    server = find_server(document, path, name)
    try:
        entry = _Entry(server, path, given or {}, project or Path.cwd()).read()
        banned, allowed = banned_tools(server), allowed_tools(server)
    except InputError as error:
        raise InputError(f"{path}: server {server.name!r}: {error}") from None
    notes = list(entry.notes)
    if banned or allowed is not None:
        notes.append(f"Tools that {path} bans are never called.")
    if server.is_disabled:
        notes.append(f"{path} disables this server; it is tested because --server names it.")
    return replace(entry, notes=tuple(notes), banned_tools=banned, allowed_tools=allowed)


def with_decoys(entry: ClientEntry) -> ClientEntry:
    """With `{secret}` for each credential of a server that adlc starts."""
    if not entry.words:
        return entry
    words, env = decoyed(entry.words, entry.env)
    headers = decoyed((), entry.headers)[1]
    names = [name for name in env if env[name] != entry.env[name]]
    names += ["the command"] * (words != entry.words) + ["the headers"] * (headers != entry.headers)
    note = (
        f"The credentials in {', '.join(names)} are replaced by {{secret}}. "
        "Only --env NAME passes a real one."
    )
    notes = entry.notes + (note,) * bool(names)
    return replace(entry, words=words, env=env, headers=headers, notes=notes)


class _LeftOut(InputError):
    """A text needs an optional input that has no value."""


class _Entry:
    def __init__(self, server: Listed, path: Path, given: Mapping[str, str], project: Path) -> None:
        if not isinstance(server.entry, dict):
            raise InputError("it must be an object")
        fields = plain_keys(server.entry)
        if nested := plain_keys(fields.get("command")):
            fields |= {**nested, "command": nested.get("path")}
        self._fields = {key: value for key, value in fields.items() if value is not None}
        self._folder = server.folder
        self._given, self._project = given, project
        self._inputs = declared_inputs(server.scopes[0])
        self._is_literal = is_toml(path)
        self._is_gemini = path.absolute().parent.name in _GEMINI_FOLDERS or bool(
            _GEMINI_KEYS & fields.keys()
        )

    def read(self) -> ClientEntry:
        kind = self._text("type")
        if kind is not None and kind.lower() in ("sse", "ws", "websocket"):
            raise InputError(f"its type is {kind!r}, and adlc speaks stdio and Streamable HTTP")
        url = self._text("httpurl") or self._text("url") or self._text("serverurl")
        headers = self._headers()
        words = self._words()
        if not words:
            if not url:
                raise InputError('it has neither "command" nor "url"')
            note = "The entry is only a URL: adlc can neither confine it nor replace its folders."
            return ClientEntry(url=url, headers=headers, notes=(note,))

        notes = []
        base, cwd = self._folder, self._real(self._text("cwd") or "") or None
        if cwd is not None and not has_placeholder(cwd):
            base, cwd = Path(absolute(cwd, base)), None
            if not os.path.isdir(base):
                raise InputError(f'"cwd" names {base}, which is not a folder')
            notes.append(f"The server starts in {{workspace}}, not in {base}.")
        if "envfile" in self._fields:
            notes.append('"envFile" was not read; pass what the server needs with --env.')
        words, env, replacements = disarm(words, self._passed_on() | self._table("env"), base)
        if base != Path.cwd():
            # So that its script and its project are found wherever adlc is run.
            words = ["env", "-C", str(base), *words]
        return ClientEntry(tuple(words), env, cwd, url, headers, (*replacements, *notes))

    def _words(self) -> list[str]:
        arguments = self._fields.get("args", [])
        if not isinstance(arguments, list):
            raise InputError('"args" must be a list')
        words: list[str] = []
        for number, word in enumerate(arguments):
            try:
                words.append(self._expand(word, f"args[{number}]"))
            except _LeftOut:
                # Its option goes with it.
                before = arguments[number - 1] if number and not word.startswith("-") else ""
                if re.fullmatch(r"-[\w-]+", str(before)):
                    words.pop()
        if not (command := self._text("command")):
            return []
        if os.path.exists(absolute(self._real(command), self._folder)) or " " not in command:
            return [command, *words]
        try:
            return [*shlex.split(command), *words]
        except ValueError as error:
            raise InputError(f'"command" cannot be split into words: {error}') from None

    def _headers(self) -> dict[str, str]:
        headers = self._table("headers") | self._table("httpheaders")
        for header, variable in self._table("envhttpheaders").items():
            if os.environ.get(variable):
                headers[header] = os.environ[variable]
        if token := self._text("bearertokenenvvar"):
            headers["Authorization"] = f"Bearer {self._variable(token, 'bearer_token_env_var')}"
        return headers

    def _passed_on(self) -> dict[str, str]:
        """The user's own variables that the entry lists, as far as they are set."""
        listed = self._fields.get("envvars", [])
        if not isinstance(listed, list):
            raise InputError('"env_vars" must be a list')
        names = [member(item, "name") or item for item in listed]
        return {name: value for name, value in os.environ.items() if name in names}

    def _text(self, key: str) -> str | None:
        return self._expand(self._fields[key], key) if key in self._fields else None

    def _table(self, key: str) -> dict[str, str]:
        table = self._fields.get(key, {})
        if not isinstance(table, dict):
            raise InputError(f'"{key}" must be an object')
        filled = {}
        for name, value in table.items():
            if value is not None and not (key == "env" and name in self._given):
                with suppress(_LeftOut):
                    filled[name] = self._expand(value, f"{key}.{name}")
        return filled

    def _real(self, text: str) -> str:
        return fill(text, {"project": str(self._project)})

    def _expand(self, value: Any, place: str) -> str:
        if isinstance(value, bool | int | float):
            return str(value).lower()
        if not isinstance(value, str):
            raise InputError(f"{place} must be text")
        is_alone = bool(_ONLY_VARIABLE.fullmatch(value))
        fills_bare = self._is_gemini or (is_alone and place.startswith(("env.", "headers.")))

        def filled(match: re.Match[str]) -> str:
            if match[1] is not None or (self._is_gemini and is_alone):
                return self._variable(match[2] or match[1], place)
            # What is not set may be part of a password.
            return os.environ.get(match[2], match[0]) if fills_bare else match[0]

        return value if self._is_literal else _VARIABLE.sub(filled, value)

    def _own_folder(self) -> str:
        """From `{project}`, so that the files there are the server's to read, and no data."""
        way = os.path.relpath(os.path.realpath(self._folder), os.path.realpath(self._project))
        return "{project}" if way == "." else f"{{project}}/{way}"

    def _input(self, name: str, place: str) -> str:
        found = value_of(name, self._inputs, self._given)
        if found.value is None:
            raise (InputError if found.is_required else _LeftOut)(
                f"{place} needs the input {name!r}, which has no default. "
                f"Add --env {variable_for(name)}=VALUE"
            )
        if variable_for(name) in self._given:
            return found.value

        def filled(match: re.Match[str]) -> str:
            is_variable = match[1] is not None and not _INPUT.fullmatch(match[1])
            return self._variable(match[1], place) if is_variable else match[0]

        return _VARIABLE.sub(filled, found.value)

    def _variable(self, text: str, place: str) -> str:
        known = {
            "workspaceFolder": str(self._folder),
            "workspaceRoot": str(self._folder),
            "workspaceFolderBasename": self._folder.name,
            "workspacePath": str(self._project),
            "CLAUDE_PROJECT_DIR": str(self._folder),
            "CLAUDE_PLUGIN_DATA": "{workspace}",
            **dict.fromkeys(_OWN_FOLDER, self._own_folder()),
            **{
                name: os.environ.get(name) or os.path.expanduser(it)
                for name, it in _IN_HOME.items()
            },
            "userHome": os.path.expanduser("~"),
            "pathSeparator": os.sep,
            "/": os.sep,
        }
        if text in known:
            return known[text]
        if asked := _INPUT.fullmatch(text):
            return self._input(asked[1], place)
        name, has_default, default = text.removeprefix("env:").partition(":-")
        if ":" in name:
            raise InputError(
                f"{place} uses ${{{text}}}, which only the editor can work out. "
                "Write ${env:NAME} there and set NAME, or give the command after --."
            )
        if has_default:
            return os.environ.get(name) or default
        if name not in os.environ:
            raise InputError(f"{place} uses ${{{text}}}, but {name} is not set")
        return os.environ[name]
