"""Whether a change to a bystander follows from what the call was meant to change."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

from adlc.checks.selection import is_key_for
from adlc.ledger.alterations import Alteration, Owner
from adlc.ledger.ledger import Ledger
from adlc.ledger.stores import Records, records_of
from adlc.model.names import tokens_in
from adlc.model.pointer import walk, words


def follows(
    it: Alteration, meant: Sequence[Alteration], seen: Ledger, numbers: Iterable[float]
) -> bool:
    """It refers to one of those that are `meant`, or it counts. `numbers` are the arguments'."""
    if not meant:
        # A record that only moved is no alteration, but those after it close up.
        is_edit = bool(it.changed_fields)
        return is_edit and all(_is_position(it, name, seen) for name in it.changed_fields)
    if it.new and _only_mentions_item(it, seen):
        return True
    if it.line:
        counted = (re.sub(r"\d+", "", text) for text in (it.new or "").splitlines())
        return re.sub(r"\d+", "", it.old) in counted and it.old not in (it.new or "")
    if not it.record:
        return False
    if it.new is None:
        # Only what is gone takes others with it.
        return any(each.how == "deleted" and refers(it, each) for each in meant)
    if any(each.how != "created" and refers(it, each) for each in meant):
        return True
    # A parent may add up what its children hold.
    is_parent = any(each.record and refers(each, it) for each in meant)
    peers = [each for each in meant if each.collection == it.collection and each.new]
    steps = {1, *map(abs, numbers)}
    return all(
        (is_parent and _step(it.old[name], it.new.get(name)))
        or _moves_on(it, name, peers, steps)
        or _is_position(it, name, seen)
        for name in it.changed_fields
    )


def _only_mentions_item(it: Alteration, seen: Ledger) -> bool:
    """As a note of the last or the current item does, which is itself stored elsewhere."""
    if it.owner is not Owner.OTHER_CALL or not (it.record or it.line) or tokens_in(it.record):
        return False
    moved = tokens_in(str(it.old)).keys() - tokens_in(str(it.new)).keys()
    return bool(moved) and all(seen.has_kept([token]) for token in moved)


def _moves_on(it: Alteration, name: str, peers: Sequence[Alteration], steps: set[float]) -> bool:
    """As a counter does, or a role that passes to the record that is meant."""
    old, new = it.old[name], it.new.get(name)
    step = _step(old, new)
    for peer in (each for each in peers if name in each.changed_fields):
        if peer.new.get(name) == new or (
            step and step == _step(peer.old[name], peer.new.get(name))
        ):
            return False
    is_passed_on = any(peer.new.get(name) == old for peer in peers) and not tokens_in(str(old))
    is_role = is_passed_on and (type(old) is not str or new not in ("", None))
    return is_role or (step != 0 and abs(step) in steps)


def _is_position(it: Alteration, name: str, seen: Ledger) -> bool:
    """Whether this field numbers the records of a list in even steps, before and after."""

    def numbers(records: Records | None) -> list[Any]:
        beside = (key for key in records or () if key.rpartition("/")[0] == it.collection[1])
        values = (records[key].get(name) for key in beside if records)
        return sorted(value for value in values if type(value) in (int, float))

    sides = [numbers(records_of(moment, it.path, seen)) for moment in seen.around]
    steps = {later - sooner for side in sides for sooner, later in pairwise(side)}
    return len(steps) == 1 and 0 not in steps and all(s and s[0] in (0, *steps) for s in sides)


def _step(old: Any, new: Any) -> float:
    return float(new - old) if {type(old), type(new)} <= {int, float} else 0


def refers(it: Alteration, other: Alteration) -> bool:
    """By lying inside it, or by holding its id or its name."""
    if other.record and it.path == other.path and it.record.startswith(f"{other.record}/"):
        return other.how == "deleted"
    name = (other.record or posixpath.splitext(other.path)[0]).rpartition("/")[2]
    fields, others = it.old or it.new or {}, (other.record and other.old) or {}
    for pointer, value in walk(fields, items=100):
        # Two of a kind may have one title, and neither refers to the other by that.
        is_own = it.collection[1] == other.collection[1] and others.get(pointer[0]) == value
        if str(value) in (name, str(others.get("id", name))) and not is_own:
            if isinstance(value, str) and pointer != ("id",):
                return True
            if isinstance(pointer[-1], int) or _is_reference(pointer[-1], it, other):
                return True
    return False


def _is_reference(key: str, it: Alteration, other: Alteration) -> bool:
    """A number is one under a key such as `project_id`. In its own table, as `parent_id` too."""
    is_apart = it.collection != other.collection or is_key_for(key, other) or "parent" in key
    return len(words(key)) > 1 and words(key)[-1] == "id" and is_apart
