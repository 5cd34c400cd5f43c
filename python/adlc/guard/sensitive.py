"""The part of a file of settings that starts programs, or turns the guard off."""

import os
import re
from pathlib import Path

from adlc.config.file import guard_table, parse_toml
from adlc.guard.defaults import guarded_settings
from adlc.guard.git_command import git
from adlc.model.documents import parse_json, read_text
from adlc.model.errors import InputError

_STARTS_A_PROGRAM = re.compile(
    r"core\.(hookspath|fsmonitor|sshcommand|pager|editor|askpass|gitproxy|alternaterefscommand)"
    r"|(include|includeif|hook|pager|filter)\..*|init\.templatedir|diff\.external|sequence\.editor"
    r"|interactive\.difffilter|protocol\.(.*\.)?allow|(diff|merge)tool\..*\.path"
    r"|.*\.(\w*command|\w*cmd|textconv|driver|program|helper|uploadpack|receivepack|\w*hook)",
    re.S,
)


def git_settings(file: str) -> list[tuple[str, str]] | None:
    """As git reads that one file, which starts nothing. None if it cannot."""
    if not os.path.isfile(file):
        return None
    said = git("config", "--no-includes", "--null", "--list", "--file", file)
    return None if said is None else [it.partition("\n")[::2] for it in said.split("\0") if it]


def of_git(file: str) -> list[tuple[str, str]]:
    if (settings := git_settings(file)) is None:
        raise InputError(f"git cannot read {file}")
    return [it for it in settings if _STARTS_A_PROGRAM.fullmatch(it[0]) or it[1].startswith("!")]


def of_host(name: str, file: str) -> object:
    """`name` is a key of `HOST_FILES`."""
    text = read_text(file)
    if not text.strip():
        return {}
    settings = parse_toml(text, Path(name)) if name.endswith(".toml") else parse_json(text, name)
    return guarded_settings(name, settings)


def of_adlc(name: str, file: str) -> object:
    return guard_table(Path(name), Path(file))[0]


def has_guard(file: str) -> bool:
    """A file that cannot be read may have one."""
    try:
        return of_adlc(file, file) is not None
    except InputError:
        return True
