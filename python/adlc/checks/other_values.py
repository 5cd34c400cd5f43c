"""Telling by experiment whether an argument selects what a call harmed."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice, zip_longest
from typing import Any, NamedTuple

from adlc.checks.check import Controls
from adlc.checks.explanations import Account
from adlc.guess.about import guessed
from adlc.ledger.alterations import Alteration, texts_in
from adlc.ledger.ledger import Ledger, texts_of
from adlc.model.names import ABSENT_WORD, tokens_in
from adlc.model.oracle import Odd
from adlc.model.place import looks_like_path
from adlc.model.placeholders import has_returned_id, is_returned
from adlc.model.pointer import Pointer, replaced, value_at, walk

_MAX_RUNS = 12
_FAR = 100_000


class Trial(NamedTuple):
    # The harms that no other value spared.
    left: list[Alteration]
    # Every other value for some argument was refused, so that may be the one that selects.
    is_unsure: bool = False


def try_other_values(
    seen: Ledger, account: Account, harms: Sequence[Alteration], controls: Controls
) -> Trial:
    """A value that does nothing spares everything. That counts only for records, and only where
    no argument names anything that changed, or where another value has spared their like."""
    left, idle, governed = [*harms], set[Alteration](), set[tuple[str, str]]()
    accepted: dict[Pointer, bool] = {}
    for pointer, value in islice(_other_values(seen, harms), _MAX_RUNS):
        arguments = replaced(seen.case.call.arguments, pointer, value)
        other = controls(replace(seen.case.with_arguments(arguments), oracles=()), 0)
        is_free = not isinstance(value, bool) and "enum" not in seen.tool.schema.at(
            arguments, pointer
        )
        accepted[pointer] = accepted.get(pointer, not is_free) or guessed(other).succeeded
        if not guessed(other).succeeded:
            continue
        its = Account(other)
        # To spare just what it names is what a filter does that is the wrong way round.
        touched = {it.key for it in its.altered} | {it.key for it in harms if _is_named(it, value)}
        touched |= {it.key for it in harms if account.selection.rules_out(it)}
        spared = [it for it in left if it.key not in touched]
        if guessed(other).own_work or other.edits:
            governed |= {it.collection for it in spared if is_free}
            left = [it for it in left if it not in spared]
        elif is_free:
            idle |= {it for it in spared if it.record or it.line}
        is_any_named = bool(account.selection.named)
        left = [
            it for it in left if it not in idle or (is_any_named and it.collection not in governed)
        ]
        if not left:
            break
    has_target = any(it.how != "created" and it not in harms for it in account.altered if it.record)
    has_target |= not {*texts_of(seen.case.setup)}.isdisjoint(seen.values) or is_returned(
        seen.case.call
    )
    return Trial(left, not (account.selection.named or has_target or all(accepted.values())))


def try_plain_value(
    seen: Ledger, odd: Odd, harms: Sequence[Alteration], controls: Controls
) -> Trial:
    """What the plain value harms too is not the odd one's doing."""
    case = replace(seen.case.with_arguments(odd.plain_in(seen.case.call.arguments)), oracles=())
    plain = Account(other := controls(case, 0))
    touched = {it.key for it in plain.altered}
    left = [it for it in harms if it.key not in touched]
    values = odd.value_in(seen.arguments), odd.value_in(other.arguments)
    if not all(type(it) in (int, float) for it in values):
        return Trial(left)
    # 0 or -1 may rightly be a position or a limit, but is no id of several records.
    is_id = plain.selection.named and not Account(seen).selection.named
    # Where 1 is the first, 0 that takes the last has wrapped round.
    has_wrapped = values == (0, 1) and plain.altered and not plain.harms and _is_last(seen, left)
    return Trial(left if (is_id and left[1:]) or has_wrapped else [])


def _is_last(seen: Ledger, harms: Sequence[Alteration]) -> bool:
    stored = (seen.around[0].data(harms[0].path) or b"").decode("latin-1") if harms else ""
    items = [*tokens_in(stored).values()]
    return bool(items) and {item for it in harms for item in it.items} == {items[-1]}


def _is_named(harm: Alteration, value: Any) -> bool:
    return bool(harm.record) and (value in texts_in(harm.old) or harm.record.endswith(f"/{value}"))


def _other_values(seen: Ledger, harms: Sequence[Alteration]) -> Iterator[tuple[Pointer, Any]]:
    """The best for each argument comes before the second best for any."""
    # An id that the server handed back stands for the case's own item, and for no other.
    given = (it for it in walk(seen.case.call.arguments, items=1) if not has_returned_id(it[1]))
    rows = [[(at, it) for it in _others(seen, at, value, harms)] for at, value in given]
    return filter(None, chain.from_iterable(zip_longest(*rows)))


def _others(seen: Ledger, pointer: Pointer, value: Any, harms: Sequence[Alteration]) -> list[Any]:
    if choices := seen.tool.schema.at(seen.arguments, pointer).get("enum"):
        return [it for it in choices if it != value][:3]
    value = value_at(seen.arguments, pointer) if is_returned(value) else value
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, int | float):
        return [value + 1, value - 1, value + 2, value + _FAR, 0]
    if not isinstance(value, str) or looks_like_path(value) or "{workspace}" in value:
        return []
    if "{" not in value and (found := re.search(r"\d{1,9}", value)):
        numbers = (int(found[0]) + step for step in (1, -1, 99, -99))
        return [value.replace(found[0], str(number), 1) for number in numbers]
    stored = sorted(text for it in harms[:2] if it.record for text in texts_in(it.old))
    return [ABSENT_WORD, *(it for it in stored if it.isalnum())][:3]
