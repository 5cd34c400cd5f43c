"""What a second call leaves in a field: 0, false, an empty text or list, or one more entry."""

import json
from dataclasses import replace
from typing import Any

from adlc.checks.check import Controls, Failure
from adlc.guess.about import guessed
from adlc.ledger.ledger import Ledger
from adlc.ledger.output import Output, records_written, stands_for
from adlc.model.names import MARK
from adlc.model.pointer import (
    ABSENT,
    Pointer,
    key_of,
    label,
    value_at,
    walk,
    with_strings,
    words,
)
from adlc.strategies.arrival import SECOND

_FALSY = (
    "Most likely the value is tested for truth, so 0, false, an empty text and an empty list "
    "count as left out. Compare it with undefined or None."
)
_REPLACED = "The list is set, not added to. Write back the old entries with the new."
_ZEROS = (0, "0", "0.0", "false", "False")


def not_cleared(seen: Ledger, pointer: Pointer, controls: Controls) -> Failure | None:
    """The step before has stored a value that is not empty, which shows where this one belongs."""
    first = controls(replace(seen.case, steps=seen.case.steps[:-1], oracles=()), 0)
    full, empty = (value_at(it.arguments, pointer) for it in (first, seen))
    sent_first, sent_now = Output(first).sent, Output(seen).sent
    for key, (old, new) in records_written(first).items():
        for at in _places(full, key_of(pointer), old, new):
            if 0 in at and 0 not in pointer:
                continue  # It became an entry of a list, and the next call may add another.
            if old is None:
                now = _in_new_record(seen, key[0], at)
                is_wrong = empty == 0 and now is not ABSENT and now not in _ZEROS
                is_wrong &= value_at(new, at) is not False
            else:
                now = _in_same_record(seen, key, new, at)
                has_sent_more = sent_now - sent_first
                is_kept = now == value_at(new, at) and not has_sent_more
                # Every call may set that field, whatever the flag is.
                is_kept &= now is not False or sent_now != sent_first
                is_wrong = is_kept or (empty == 0 and now is None)
                is_wrong = is_wrong and not _adds_up(seen, pointer, full, key, at, controls)
            if is_wrong:
                state = "still " if now == value_at(new, at) else ""
                detail = (
                    f"`{label(pointer)}` was {json.dumps(empty)}, and the record's `{label(at)}` "
                    f"is {state}{json.dumps(now, default=str)[:100]}"
                )
                return Failure(detail, seen.outputs, advice=_FALSY)
    return None


def not_kept(seen: Ledger) -> Failure | None:
    for request, (key, old, new) in seen.edits:
        for at, was in walk(old, items=0):
            is_lost = was == [MARK] and value_at(new, at) == [SECOND]
            if is_lost and "add" not in words(label(at)) and not guessed(seen).says_it_replaces:
                detail = f"the entry that the call before added to `{label(at)}` of {key} is gone"
                return Failure(detail, (request,), advice=_REPLACED)
    return None


def _adds_up(
    seen: Ledger, pointer: Pointer, full: Any, key: tuple[str, str], at: Pointer, controls: Controls
) -> bool:
    """To a sum or a growing list, an empty value rightly does nothing."""
    if full is True:
        return False
    again = with_strings(full, lambda text: text.replace(MARK, SECOND))
    written = records_written(
        controls(replace(seen.case.with_value(pointer, again), oracles=()), 0)
    )
    if key not in written:
        return False
    now = value_at(written[key][1], at)
    return (
        stands_for(now, 2 * full)
        if isinstance(full, int | float)
        else MARK in str(now) and SECOND in str(now)
    )


def _in_new_record(seen: Ledger, store: str, at: Pointer) -> Any:
    written = records_written(seen).items()
    made = (new for key, (old, new) in written if key[0] == store and old is None)
    return value_at(next(made, None), at)


def _in_same_record(seen: Ledger, key: tuple[str, str], last: Any, at: Pointer) -> Any:
    """`ABSENT` if the call wrote another record, or asked for an action that has none."""
    written = records_written(seen)
    if key not in written:
        return ABSENT if seen.edits else value_at(last, at)
    # A tool that adds may POST to the thing which it adds to, as in `POST /statuses/{commit}`.
    tool = guessed(seen).tool
    adds = tool.kind == "creates" and tool.verb != "set"
    is_action = any(
        (it.method == "PUT" and not edit.old.get("id")) or (it.method == "POST" and adds)
        for it, edit in seen.edits
        if edit.old
    )
    return ABSENT if is_action else value_at(written[key][1], at)


def _places(value: Any, name: str, old: Any, new: Any) -> list[Pointer]:
    """The fields of a record that got `value`. Any field may be true, so a flag goes by name,
    or else by the field that became false."""
    fields = [(at, it) for at, it in walk(new, items=1) if at != ("id",)]
    if value is True:
        named = ((at, it) for at, it in fields if words(key_of(at)) == words(name))
        opposite = [at for at, it in fields if it is False and value_at(old, at) is not False]
        return [at for at, it in named if it in (True, "true")] or opposite[:1]
    changed = [(at, it) for at, it in fields if it != value_at(old, at)]
    if not isinstance(value, list):
        return [at for at, it in changed if stands_for(it, value)]
    entry = str(value[0])
    return [
        at for at, it in changed if not isinstance(it, dict) and 0 not in at and entry in str(it)
    ]
