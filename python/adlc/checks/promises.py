"""Checks of what a tool's arguments, hints and name promise about its store."""

import json
from collections import Counter
from dataclasses import replace

from adlc.checks.check import Controls, Failure, Ruling, check, steady
from adlc.guess.about import guessed
from adlc.ledger.delta import changes_of, holding, listed
from adlc.ledger.ledger import Ledger, texts_of
from adlc.model.case import DECLINED, ArenaCase
from adlc.model.effect import Effect, RowChange
from adlc.model.names import WORD
from adlc.model.oracle import Keeps, NamesNothing, Previews, Repeats, Twice
from adlc.model.pointer import label, replaced, value_at, with_strings
from adlc.model.request import Request

_AFTER_A_NO = "The user declined. Go on only if the action is `accept` and the form says yes."
_NOT_THERE = "The item is never looked up. Reply with an error, or say that nothing was found."


@check(
    "error",
    "a call that asked for a preview, or was not confirmed, made the change",
    "The flag is not looked at, or only after the write. Return before anything is changed.",
    cause=lambda seen, _: seen.tool.name,
    shrinkable=False,
)
def dry_run_wrote(seen: Ledger, controls: Controls) -> Ruling:
    """What both calls do alike may be bookkeeping, so all of the real one's change must be made."""
    if not (seen.changes or seen.requests):
        return None
    if previews := seen.case.oracle(Previews):
        case = replace(seen.case.with_value(previews.pointer, previews.real), oracles=())
        real_call = f"the call with {label(previews.pointer)}={json.dumps(previews.real)}"
        return _changed_like(seen, controls, case, real_call)
    asked = seen.reply.questions
    if seen.case.strategy != DECLINED or len(asked) != 1 or not asked[0].is_confirmation:
        return None
    case = replace(seen.case, steps=(*seen.case.steps[:-1], replace(seen.case.call, accepts=1)))
    failure = _changed_like(seen, controls, case, f"a yes to {asked[0].text[:200]!r}")
    # The question may have been about something else, such as a notification.
    return failure and replace(failure, severity="warning", advice=_AFTER_A_NO)


def _changed_like(
    seen: Ledger, controls: Controls, case: ArenaCase, real_call: str
) -> Failure | None:
    real, texts = controls(case, 0), texts_of([case.call])
    if _rows(real) - _rows(seen) or _writes(real) - _writes(seen):
        return None
    delta = steady(controls, case, seen.delta, texts)
    if delta.without(seen.delta):
        return None
    # A counter at the top of the store may be all that both have moved.
    own = [fact for fact in delta.facts if not fact.text.startswith(f"{fact.record}=")]
    if own and (guessed(seen).tool.writes or holding(own, texts)):
        return Failure(f"like {real_call}, it changed{listed(own, texts)}", changes_of(own))
    others: list[Effect] = [it for it in seen.changes if _is_row(it) and _rows(real)]
    others += [it for it in guessed(seen).carrying if _is_write(seen, it) and _writes(real)]
    return Failure(f"{others[0]}, like {real_call}", tuple(others)) if others else None


def _is_row(effect: Effect) -> bool:
    return (
        isinstance(effect, RowChange) and not effect.is_in_workspace and "@seq" not in effect.path
    )


def _rows(seen: Ledger) -> Counter[object]:
    """By table, since a rolled-back insert uses up its id."""
    return Counter((it.kind, it.place.rpartition("/")[0]) for it in seen.changes if _is_row(it))


def _is_write(seen: Ledger, request: Request) -> bool:
    """A POST that gets only the stand-in's empty answer may be the search before the write."""
    return request.surely_writes or (
        request.may_write and guessed(seen).tool.kind in ("creates", "") and guessed(seen).tool.acts
    )


def _writes(seen: Ledger) -> Counter[object]:
    """The API may be the one that is asked for a preview, in any part of a request."""
    return Counter(
        (it, it.body, *guessed(seen).preview_headers(it))
        for it in guessed(seen).carrying
        if it.may_write
    )


@check(
    "warning",
    "an item that came twice in one batch was stored twice",
    "Items are compared with the store, and not with each other. Add each one before the next is "
    "looked up.",
    cause=lambda *_: "a batch",
    shrinkable=False,
)
def duplicate_record(seen: Ledger, controls: Controls) -> Ruling:
    """Only where a second call with that item adds nothing: a list may rightly hold it twice."""
    repeats, arguments = seen.case.oracle(Repeats), seen.case.call.arguments
    if repeats is None:
        return None
    once = replaced(arguments, repeats.pointer, value_at(arguments, repeats.pointer)[:1])
    single = replace(seen.case.with_arguments(once), oracles=())
    texts, both = texts_of([single.call]), controls(replace(single, then=(single.call,)), 0)
    if not 0 < both.lasting.growth(texts) <= both.delta.growth(texts) < seen.delta.growth(texts):
        return None
    item = with_strings(value_at(once, repeats.pointer), lambda text: text + "two" * (text == WORD))
    other = replace(single.call, arguments=replaced(once, repeats.pointer, item))
    if controls(replace(single, then=(other,)), 0).between(1, 2).growth(texts) <= 0:
        return None  # No item at all is added by a second call.
    more = holding(seen.delta.added - both.delta.added, texts)
    return Failure(
        f"two separate calls store it once, but this batch stored it twice:{listed(more)}",
        changes_of(more),
    )


def broken_hint(seen: Ledger) -> Failure | None:
    """Its detail names the hint, and after a colon what was seen."""
    tool, reply = guessed(seen).tool, seen.reply
    if tool.declared.output_schema is not None and reply.outcome == "ok":
        if not reply.has_structured:
            return Failure("it has an outputSchema: the reply has no structuredContent")
        if why := tool.output_schema.objection(reply.structured):
            return Failure(f"it has an outputSchema: {why}")
    if seen.case.oracle(Twice):
        delta, texts = seen.delta, texts_of([seen.case.call])
        # A revision number may rightly go up, and then as much is removed as is added.
        if (
            delta.growth(texts)
            or delta.added.total() != delta.removed.total()
            or (delta and not texts)
        ):
            detail = f"idempotentHint is true: the second call changed{listed(delta.facts, texts)}"
            return Failure(detail, changes_of(delta.facts))
    if tool.only_adds:
        keeps, is_deletion = (
            seen.case.oracle(Keeps),
            seen.case.is_baseline and tool.kind == "deletes",
        )
        if lost := seen.delta.lost(keeps.texts) if keeps else is_deletion and [*seen.delta.gone]:
            shown = listed(lost, texts_of(seen.case.setup))
            return Failure(f"destructiveHint is false: the call destroyed{shown}", changes_of(lost))
    return None


def done_to_nothing(seen: Ledger) -> Failure | None:
    if not (seen.case.oracle(NamesNothing) and guessed(seen).claims_change):
        return None
    if seen.delta or guessed(seen).has_sent or any(map(_is_row, seen.changes)):
        return None
    return Failure("the call names something that is not there", advice=_NOT_THERE)
