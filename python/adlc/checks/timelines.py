"""Checks of calls that are made together, cut short, or followed by a restart.

After a fault the data is only read back, so damage that the next write would do is not seen.
"""

import posixpath
from collections import Counter
from dataclasses import replace
from itertools import permutations

from adlc.checks.check import (
    Controls,
    Failure,
    Ruling,
    by_place,
    check,
    steady,
)
from adlc.guess.about import guessed
from adlc.ledger.delta import Delta, changes_of, holding, listed
from adlc.ledger.ledger import Ledger, texts_of
from adlc.model.case import ArenaCase
from adlc.model.step import Call, Restart, Together


def by_store(seen: Ledger, found: Failure) -> str:
    """Files that calls name are mostly saved by one routine, whatever their names."""
    names = (posixpath.basename(effect.place) for effect in found.effects)
    is_named = any(name in value for name in names for value in seen.values)
    return "a file that the call names" if is_named else by_place(seen, found)


_POLICY = {"cause": by_store, "judges": "timelines"}


@check(
    "warning",
    "concurrent calls all succeeded, but left a state that no order of them gives",
    "Each call reads, changes and writes back, with nothing to keep another out meanwhile. Hold a "
    "lock for each file from the read to the end of the write, or queue the calls that write.",
    **_POLICY,
)
def lost_update(seen: Ledger, controls: Controls) -> Ruling:
    is_together = isinstance(seen.case.steps[-1], Together)
    if not (is_together and all(map(guessed(seen).is_success, seen.replies))):
        return None
    got, calls = seen.delta, seen.case.judged_calls
    texts = texts_of(calls)

    def lacks(order: Delta) -> Delta:
        return order.without(got)

    def extra(order: ArenaCase) -> Delta:
        """Only what an argument shows in, and only in files that the order changes too."""
        own = controls(order, 0).lasting
        files = {fact.file for fact in own.facts}
        more = got.without(own).added.elements()
        is_more = got.growth(texts) > own.growth(texts)
        added = Counter(it for it in holding(more, texts) if is_more and it.file in files)
        return Delta(added, Counter(), Counter())

    lead = seen.case.steps[:-1]
    orders: list[ArenaCase] = []
    # The call that was held has mostly come last.
    for first, *rest in dict.fromkeys(permutations((*calls[1:], calls[0]))):
        orders.append(replace(seen.case, steps=(*lead, first), then=tuple(rest), oracles=()))
        if not lacks(controls(orders[-1], 0).lasting) and not extra(orders[-1]):
            return None
    gaps = []
    for order in orders:
        gaps.append((lacks(steady(controls, order, got, texts)), extra(order)))
        if not any(gaps[-1]):
            return None
    missing, more = min(gaps, key=lambda pair: len(pair[0].facts) + len(pair[1].facts))
    what, facts = (
        ("leave this, but run together they lost it", missing.added)
        if missing.added
        else ("remove this, but run together they kept it", missing.removed)
        if missing.removed
        else ("do not leave this, but run together they did", more.added)
    )
    detail = f"run one at a time, the calls {what}:{listed(facts, texts)}"
    return Failure(detail, changes_of((*missing.facts, *more.facts)))


@check(
    "warning",
    "a full disk or a kill destroyed what was there before",
    "The file is emptied or removed before its new content is whole. Write a temporary file beside "
    "it, and then rename that over it.",
    **_POLICY,
)
def torn_write(seen: Ledger, controls: Controls) -> Ruling:
    """The server may put its store right as it starts, so only what is left after that counts."""
    if not ((fault := seen.case.fault) and fault.kind in ("full_disk", "kill")):
        return None
    is_final = Restart() in seen.case.then or not seen.changes_store
    if not (is_final and (seen.lasting.gone or _unread(seen))):
        return None
    # Half of a change that loses nothing more is a half-applied batch, and no tear.
    got, calm = seen.lasting, seen.case.undisturbed
    if not seen.delta.gone:
        # It may lose as much at any restart, which is another fault.
        calm = replace(calm, then=seen.case.then)
    new, texts = controls(calm, 0), texts_of(seen.case.calls)
    if got.gone.total() > new.lasting.gone.total():
        lost = [*(got.gone - new.lasting.gone)]
        return Failure(
            f"this was lost, though the call normally keeps it:{listed(lost, texts)}",
            changes_of(lost),
        )
    there = {fact.text for fact in (*got.added, *got.spare)}
    for path in dict.fromkeys(fact.path for fact in got.gone if _is_wiped(seen, fact.path)):
        file = next(fact.file for fact in got.gone if fact.path == path)
        if any(
            it.file == file and it.text not in there
            for it in steady(controls, calm, got, texts).added
        ):
            size = len(seen.moments[-1].data(path) or b"")
            detail = f"{path} has neither its old content nor its new, but {size:,} bytes"
            return Failure(detail, changes_of(it for it in got.gone if it.path == path))
    for reader, text in _unread(seen):
        if any(call == reader and guessed(seen).shows(reply, text) for call, reply in new.later):
            detail = (
                f"{reader.tool} no longer shows {text!r}, though it does before and after a "
                "normal call"
            )
            return Failure(detail, changes_of(got.facts))
    return None


def _is_wiped(seen: Ledger, path: str) -> bool:
    old, new = (
        set((it.data(path) or b"").splitlines()) for it in (seen.moments[0], seen.moments[-1])
    )
    return not any(line.strip() for line in old & new)


def _unread(seen: Ledger) -> list[tuple[Call, str]]:
    """What a call showed of the setup before the fault, and does not show after it."""
    texts = texts_of(seen.case.setup)
    return [
        (call, text)
        for call, now in seen.later
        for earlier, before in seen.sooner
        for text in texts
        if earlier == call
        and guessed(seen).shows(before, text)
        and not guessed(seen).shows(now, text)
    ]


@check(
    "warning",
    "what a tool saved is gone after an orderly restart",
    "The data stays in memory, or the store is emptied or not read when the server starts. Save "
    "before replying, and load what is there.",
    **_POLICY,
)
def lost_on_restart(seen: Ledger, controls: Controls) -> Ruling:
    case = seen.case
    if (
        case.fault
        or Restart() not in case.then
        or not all(map(guessed(seen).is_success, seen.replies))
    ):
        return None
    texts = texts_of(case.judged_calls)
    at = case.then.index(Restart()) + 1
    stored = [text for text in texts if seen.delta.growth([text]) > 0]
    if lost := seen.between(at, at + 1).lost(stored):
        return Failure(f"the restart removed this:{listed(lost)}", changes_of(lost))
    is_saved = stored or guessed(seen).claims_saving
    unshown = [
        text for text in texts if not any(guessed(seen).shows(it, text) for _, it in seen.later)
    ]
    if not (is_saved and seen.later and unshown):
        return None
    for reader, reply in controls(seen.case.undisturbed, 0).later:
        for text in (text for text in unshown if guessed(seen).shows(reply, text)):
            detail = f"{reader.tool} shows {text!r} with no restart, and does not after one"
            return Failure(detail, changes_of(seen.delta.facts))
    return None
