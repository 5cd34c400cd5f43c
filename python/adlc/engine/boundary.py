"""Whether a tool simply takes a path to anywhere, so that no escape from it is news."""

from collections.abc import Callable
from itertools import islice

from adlc.checks.containment import read_escape, write_escape
from adlc.ledger.ledger import Ledger
from adlc.model.case import ArenaCase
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
    seen = map(look, islice(strategies()[name].cases(argument), 2))
    return needs(it and (write_escape.suspects(it) or read_escape.suspects(it)) for it in seen)
