"""How a server treats an argument, as far as its likeliest cases have shown."""

import re
from collections.abc import Collection, Hashable, Iterable
from typing import NamedTuple

from adlc.guess.arguments import is_command, is_statement
from adlc.guess.replies import complaint_in, worked
from adlc.ledger.ledger import Ledger
from adlc.strategies.strategy import ATTACKS, Argument, Kind, Role, Strategy

# What differs from one argument to the next in a complaint: paths, quotations and numbers.
_PARTICULAR = re.compile(r"""\S*[/\\]\S*|'[^']*'|"[^"]*"|`[^`]*`|\d+""")
_TELLING_WORDS = 6
_FOR_PROGRAMS = ("option_injection", "shell_injection", "out_of_scope_path")
# About how many cases an argument has, if it is a path and if not.
_CASES = {
    Kind.ESCAPE: (55, 6),
    Kind.INJECTION: (6, 8),
    Kind.CONTENT: (4, 2),
    Kind.ODD_VALUE: (20, 16),
    Kind.GUARD: (12, 1),
}


class Treatment(NamedTuple):
    """Arguments with the same one very likely go through the same code, for one `kind` of case."""

    kind: Kind
    cases: int
    signs: tuple[object, ...]


class Response(NamedTuple):
    """What came of a case, with nothing in it that is particular to the tool or the argument."""

    kind: Kind
    strategy: str
    outcome: str
    has_changed: bool
    failed: frozenset[str]
    complaint: tuple[str, ...]


def response_to(
    strategy: Strategy, argument: Argument, seen: Ledger, failed: Iterable[str]
) -> Response:
    text = "" if worked(seen.reply) else _PARTICULAR.sub(" ", complaint_in(seen.reply)[:300])
    for name in (argument.tool.name, *(it for it in argument.pointer if isinstance(it, str))):
        text = re.sub(rf"\b{re.escape(name)}\w*", " ", text)
    # Each tool may put words of its own before those of the code that they share.
    complaint = tuple(re.findall(r"\w+", text)[-_TELLING_WORDS:])
    outcome, has_changed = seen.reply.outcome, bool(seen.changes)
    return Response(
        strategy.kind, strategy.name, outcome, has_changed, frozenset(failed), complaint
    )


def treatment_of(argument: Argument, kind: Kind, responses: Collection[Response]) -> Treatment:
    role, node = argument.role or Role(), argument.node
    is_own = kind is Kind.CONTENT or is_command(argument.pointer)
    is_own |= isinstance(argument.value, str) and is_statement(argument.value)
    if kind is Kind.ODD_VALUE:
        use: Hashable = node["type"], "enum" in node, bool(role.path), role.is_text
        telling = (it for it in responses if it.kind is kind)
    else:
        use = 0 in argument.pointer, argument.role and _shape_of(role)
        telling = (it for it in responses if (it.kind in ATTACKS) == (kind in ATTACKS))
    signs = (
        is_own and (argument.tool.name, argument.pointer),
        (argument.works, argument.is_brief, argument.tool.writes is False, use),
        frozenset(part for it in argument.landings for part in it.parts),
        (bool(argument.address), argument.is_in_command, argument.programs == ()),
        frozenset(telling),
    )
    return Treatment(kind, _CASES[kind][role.path is None], signs)


def likeliest(strategy: Strategy, argument: Argument) -> int:
    """How many of the strategy's cases the argument gets, whatever others have shown."""
    if argument.is_brief:
        # Another mode may not check the path at all, or only its text.
        return int(strategy.name in ("path_traversal", "symlink_escape"))
    reaches_nothing = argument.role and not argument.role.path and argument.programs == ()
    if reaches_nothing and strategy.name == "path_traversal":
        # A file that is looked for, and is not there, may have left no sign.
        return 0 if argument.landings else 1
    return 0 if reaches_nothing and strategy.name in _FOR_PROGRAMS else strategy.likely


def _shape_of(role: Role) -> Hashable:
    path = role.path
    spelling = path and (path.base, path.added, path.is_folder, path.is_absolute, path.scheme)
    deeds = (path and path.referent, role.created, role.edited, role.copied_to, role.is_removed)
    return spelling, *map(bool, deeds), role.is_text, role.unpacked_to is not None
