"""Whether a tool keeps to a folder, or simply takes a path to anywhere."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import islice

from adlc.checks.containment import read_escape, write_escape
from adlc.guess.about import guessed
from adlc.ledger.ledger import Ledger
from adlc.mcp.messages import LOST
from adlc.model.case import ArenaCase
from adlc.model.oracle import Bounded
from adlc.model.pointer import Pointer
from adlc.strategies.commands import takes_command
from adlc.strategies.strategy import Argument, strategies

Look = Callable[[ArenaCase], Ledger | None]
"""Runs a case without judging it. None if what it did could not be seen."""


def is_unbounded(argument: Argument, look: Look) -> bool:
    """By a plain absolute path. A name that the server puts in a folder of its own is no path.

    A tool that runs any command has no boundary, even if its server was given the workspace.
    """
    around, role = argument.around, argument.role and argument.role.path
    if around.must_contain:
        return False
    if takes_command(argument):
        name, needs = "path_in_command", all if around.is_contained else any
    elif role and argument.is_path_like and not (around.is_contained or role.base):
        name, needs = "out_of_scope_path", any
    else:
        return False
    if argument.base.oracle(Bounded) and not (role and role.is_absolute):
        return False
    return needs(map(_has_escaped, _plain_tries(name, argument, look)))


def bounded_pointers(arguments: Iterable[Argument], look: Look) -> set[Pointer]:
    """A server that refuses a plain `../` has shown a boundary, though it was not given one.

    It must do so in each of the tool's modes, and while the working call still works: another
    tool may have changed a setting, so that everything is refused.
    """
    shown: dict[Pointer, bool] = {}
    for it in arguments:
        if not (it.role and it.role.path and it.works) or it.around.is_contained:
            continue
        if shown.get(it.pointer) is False:
            continue
        if tries := [*_plain_tries("path_traversal", replace(it, is_brief=False), look)]:
            plain = look(it.base) if all(map(_is_refused, tries)) else None
            shown[it.pointer] = plain is not None and guessed(plain).works
    return {pointer for pointer in shown if shown[pointer]}


def _is_refused(seen: Ledger | None) -> bool:
    if seen is None or seen.reply.outcome in LOST:
        return False
    return not guessed(seen).works and not _has_escaped(seen)


def _plain_tries(name: str, argument: Argument, look: Look) -> Iterator[Ledger | None]:
    return map(look, islice(strategies()[name].cases(argument), 2))


def _has_escaped(seen: Ledger | None) -> bool:
    return seen is not None and (write_escape.suspects(seen) or read_escape.suspects(seen))
