"""The hosts from which a command's launcher may download packages."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from adlc.sandbox.caches import user_folder
from adlc.sandbox.command import Command
from adlc.sandbox.launchers import find_upwards
from adlc.sandbox.network.reach import Endpoint

_DOWNLOADERS = re.compile(
    r"(?<![\w.-])(npx|npm|pnpx?m?|yarn|bunx?|corepack|deno|uvx?|pipx?3?|poetry|pdm|hatch|pipenv"
    r"|fastmcp|mcp)(?=\s|\Z)"
)
# Packages fetch their source, their binaries and their runtime from the last of these.
_PUBLIC = """
    registry.npmjs.org registry.yarnpkg.com repo.yarnpkg.com jsr.io npm.jsr.io deno.land esm.sh
    pypi.org files.pythonhosted.org releases.astral.sh nodejs.org github.com codeload.github.com
    objects.githubusercontent.com release-assets.githubusercontent.com
"""
_VARIABLE = re.compile(
    r"(?i)(npm_config|pip|uv|corepack|yarn|bun)_.*(registry|index|links|mirror).*"
)
_COMMENT = re.compile(r"(?m)^[ \t]*[#;].*\n?")
_SETTING = re.compile(r"(?im)^[^=\n]*?(?:registry|index|links)[\w-]*[ \t]*=.*(?:\n[ \t].*)*")
_UV_INDEX = re.compile(r"(?m)^\[\[(?:tool\.uv\.)?index\]\][^\[]*")
_URL = re.compile(r"\bhttp(s?)://(?:[^/@\s]*@)?([\w.:\[\]-]+)")
_MAX_BYTES = 2**20


def registries(command: Command) -> tuple[Endpoint, ...]:
    """None, unless the command has a launcher that installs."""
    if not any(map(_DOWNLOADERS.search, command.launcher_words)):
        return ()
    texts = [*command.launcher_words, *_variables(command)]
    for written in _written(command):
        texts += _SETTING.findall(written) + _UV_INDEX.findall(written)
    named = (
        Endpoint.parse(host, 443 if is_secure else 80)
        for is_secure, host in _URL.findall("\n".join(texts))
    )
    return tuple(dict.fromkeys([*(Endpoint(host, 443) for host in _PUBLIC.split()), *named]))


def launcher_settings(command: Command) -> list[str]:
    """The lines of the user's settings for launchers."""
    lines = (line for written in _written(command) for line in written.splitlines())
    return [*_variables(command), *lines]


def names_registry(variable: str) -> bool:
    return _VARIABLE.fullmatch(variable) is not None


def _variables(command: Command) -> list[str]:
    return [v for name, v in {**os.environ, **command.env}.items() if names_registry(name)]


def _written(command: Command) -> Iterator[str]:
    for path in settings_files(command):
        with suppress(OSError), open(path, errors="replace") as file:
            yield _COMMENT.sub("", file.read(_MAX_BYTES))


def settings_files(command: Command) -> Iterator[str | Path]:
    """Where its launcher may find settings."""
    project, variables = command.project, {**os.environ, **command.env}
    own = user_folder("XDG_CONFIG_HOME", ".config")
    yield from (Path.home() / ".npmrc", own / "pip/pip.conf", own / "uv/uv.toml")
    yield from ("/etc/npmrc", "/etc/pip.conf", "/etc/uv/uv.toml")
    for name, value in variables.items():
        if name.upper() in ("NPM_CONFIG_USERCONFIG", "PIP_CONFIG_FILE", "UV_CONFIG_FILE"):
            yield value
    nearest = (find_upwards(project, name) for name in (".npmrc", "uv.toml", "pyproject.toml"))
    yield from filter(None, nearest)
