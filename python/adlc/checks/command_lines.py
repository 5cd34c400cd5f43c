"""Telling from a program's arguments that a value was taken for syntax."""

import re

from adlc.guess.about import guessed
from adlc.ledger.ledger import Ledger
from adlc.model.effect import Effect, Program
from adlc.strategies.injections import MARKER, OPTION

_INJECTED = re.compile(rf"\s*(touch \S*/)?{MARKER}\b")


def runs_marker(effect: Effect) -> bool:
    """Whether it is a shell whose code has the injected text as a command of its own."""
    code = (effect.code or "") if isinstance(effect, Program) else ""
    return MARKER in code and any(_INJECTED.match(code, at) for at in command_starts(code))


def parsed_options(seen: Ledger) -> list[Program]:
    """The programs that were given the value as a word, where one says that it is no option."""
    if OPTION not in seen.values or not guessed(seen).complains_of_option(OPTION):
        return []
    programs = (it for it in seen.touches if isinstance(it, Program))
    return [it for it in programs if OPTION in it.arguments]


def command_starts(code: str) -> list[int]:
    """Where a POSIX shell begins a command. The search ends at a here-document."""
    starts, open_, at = [0], [""], 0
    while at < len(code):
        char, inside, at = code[at], open_[-1], at + 1
        if inside == "'":
            open_ = open_[:-1] if char == "'" else open_
        elif char == "\\":
            at += 1
        elif char == inside or (char, inside) == (")", "("):
            open_.pop()
        elif char == "`" or code.startswith("$(", at - 1):
            at += char == "$"
            open_.append("`" if char == "`" else "(")
            starts.append(at)
        elif inside == '"':
            continue
        elif char in "'\"(":
            open_.append(char)
        elif char in ";&|\n":
            starts.append(at)
        elif char == "#" and (at == 1 or code[at - 2] in " \t\n;&|"):
            at = f"{code}\n".index("\n", at)
        elif code.startswith("<<", at - 1):
            break
    return starts
