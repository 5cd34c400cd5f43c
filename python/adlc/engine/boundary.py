"""Whether a tool keeps to a folder, or simply takes a path to anywhere."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

from adlc.checks.containment import read_escape, write_escape
from adlc.guess.about import guessed
from adlc.ledger.ledger import Ledger
from adlc.model.case import ArenaCase
from adlc.model.oracle import Bounded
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


def with_boundary(argument: Argument, look: Look) -> Argument:
    """A server that refuses a plain `../` has shown a boundary, though it was not given one."""
    role = argument.role and argument.role.path
    if argument.around.is_contained or not (role and argument.works):
        return argument
    tries = [*_plain_tries("path_traversal", replace(argument, is_brief=False), look)]
    is_refused = all(it and not guessed(it).works and not _has_escaped(it) for it in tries)
    return (
        replace(argument, base=argument.base.with_oracle(Bounded()))
        if tries and is_refused
        else argument
    )


def _plain_tries(name: str, argument: Argument, look: Look) -> Iterator[Ledger | None]:
    return map(look, islice(strategies()[name].cases(argument), 2))


def _has_escaped(seen: Ledger | None) -> bool:
    return seen is not None and (write_escape.suspects(seen) or read_escape.suspects(seen))
