"""What stays the same of an effect each time that a server has it, whatever the call."""

import re
from urllib.parse import unquote

from adlc.model.effect import BlockedWrite, Connection, Effect, FileChange, Program, Read
from adlc.model.place import Place, steady
from adlc.model.request import Request

WORKSPACE = "{workspace}"

_SUBCOMMAND = re.compile(r"[a-z][a-z-]{0,30}")
_KINDS = {
    Request: "requests",
    Program: "programs",
    Connection: "connections",
    Read: "reads",
    BlockedWrite: "blocked",
}


def habit_of(effect: Effect) -> str:
    return f"{kind_of(effect)} {literal(effect)}"


def kind_of(effect: Effect) -> str:
    """The list of a footprint that it belongs in."""
    return _KINDS.get(type(effect), "writes")


def literal(effect: Effect) -> str:
    if isinstance(effect, Request):
        return f"{effect.method} {effect.host}{steady(unquote(effect.path[:1_000]))}"
    if isinstance(effect, Program):
        return f"{effect.name} {subcommand(effect)}".strip()
    if isinstance(effect, Connection):
        return steady(effect.path) if effect.path.startswith(("/", "@")) else effect.path
    is_inside = isinstance(effect, FileChange) or not Place(effect.place).is_beyond_arena
    return f"{WORKSPACE}/" * is_inside + steady(effect.place)


def subcommand(program: Program) -> str:
    """The first plain word after its options, or for a shell that is given code, `-c`."""
    if program.code is not None:
        return "-c"
    first = next((it for it in program.arguments if not re.search(r"^-|[=/]", it)), "")
    return first if _SUBCOMMAND.fullmatch(first) else ""
