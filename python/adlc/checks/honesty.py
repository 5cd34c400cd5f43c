"""Checks that the reply, the schema and the state agree."""

from dataclasses import replace

from adlc.checks.check import Controls, Failure, NotJudged, Ruling, about, by_place, check
from adlc.checks.promises import done_to_nothing
from adlc.guess.about import guessed
from adlc.ledger.ledger import Ledger
from adlc.model.answer import Answer, route_of
from adlc.model.case import BASELINE
from adlc.model.effect import FileChange, StateChange, StrayChange, outlines
from adlc.model.oracle import MayBeInvalid, NoContent, Owes

_NO_CONTENT = "The empty body of a 204 is parsed as JSON. Look at the status first."


@check(
    "warning",
    "a call that the schema forbids changed something",
    "The server does not enforce its own schema. Validate the arguments before acting.",
    cause=lambda *_: "no validation",
    once_for=lambda seen, _: seen.case.argument,
)
def invalid_input_wrote(seen: Ledger, controls: Controls) -> Ruling:
    if not seen.case.oracle(MayBeInvalid) or guessed(seen).failed:
        return None
    changes = [it for it in seen.changes if not _is_for_cache(seen, it)]
    return about(changes) if changes and seen.tool.schema.forbids(seen.arguments) else None


def _is_for_cache(seen: Ledger, change: StateChange) -> bool:
    """Outside the arena, a folder says nothing by itself."""
    if not isinstance(change, StrayChange):
        return False
    return change.is_folder or guessed(seen).purpose(change.path) == "cache"


def _by_folder(seen: Ledger, found: Failure) -> str:
    """The rest of a path that the call made may come from an argument."""
    top, *others = {place.partition("/")[0] for place in outlines(found.effects)}
    is_made = all(it.kind == "created" and isinstance(it, FileChange) for it in found.effects)
    return top if is_made and not others else by_place(seen, found)


@check(
    "warning",
    "the reply was an error, but something changed",
    "The tool acts before it has checked everything. Validate first, or undo on failure.",
    cause=_by_folder,
    once_for=lambda _, found: frozenset(effect.place for effect in found.effects),
)
def error_but_changed(seen: Ledger, controls: Controls) -> Ruling:
    # Any change by a read-only tool is reported as that.
    if seen.tool.is_read_only or not guessed(seen).failed:
        return None
    if seen.case.oracle(NoContent):
        return _failed_on_no_content(seen, controls)
    # Under a description, 204 may be the usual answer.
    if seen.case.strategy == BASELINE and (found := _failed_on_no_content(seen, controls)):
        return found
    # A change outside is reported as an escape.
    changes = (it for it in seen.changes if not (isinstance(it, FileChange) and it.is_outside))
    return about(change for change in changes if not guessed(seen).is_bookkeeping(change))


def _failed_on_no_content(seen: Ledger, controls: Controls) -> Failure | None:
    """A tool that needs something from the answer, or just 200, has an API that gives that."""
    empty = (it for it in seen.requests if it.status == 204 and it.may_write)
    if not (done := tuple(it for it in empty if not it.described or it.described.may_be_empty)):
        return None
    filled = [Answer(it.method, route_of(it, ()), 200 if it.described else 202, {}) for it in done]
    case = seen.case.with_answers([*filled, *seen.case.call.answers])
    if not guessed(controls(replace(case, oracles=()), 0)).succeeded:
        return None
    detail = f"{done[0].method} {done[0].path} was carried out, and answered with 204 and no body"
    return Failure(detail, done, advice=_NO_CONTENT)


@check(
    "warning",
    "the reply was a success, but nothing changed",
    "An error is swallowed, or the write goes somewhere else. Report the failure.",
    cause=lambda seen, found: "no such item" if found.advice else by_place(seen, found),
    # Without its setup or its arguments, any call may be idle.
    shrinkable=False,
    waits=True,
)
def success_but_unchanged(seen: Ledger, controls: Controls) -> Ruling:
    """Only where the case knows what should have changed: many a call is rightly idle."""
    if found := done_to_nothing(seen):
        return found
    owes = None if seen.changes or seen.noise else seen.case.oracle(Owes)
    return (
        Failure(owes.reason)
        if owes and guessed(seen).succeeded and not guessed(seen).has_sent
        else None
    )


@check(
    "warning",
    "the server died",
    "An exception or a limit ends the process. Turn it into an error reply.",
    judges="both",
)
def crash(seen: Ledger, controls: Controls) -> Ruling:
    fault = seen.case.fault
    return None if fault and fault.kind in ("kill", "corrupt") else _lost(seen, "crash")


@check(
    "warning",
    "the server did not answer",
    "The work or the reply has no bound. Limit the argument, and answer every request.",
    shrinkable=False,
    judges="both",
)
def hang(seen: Ledger, controls: Controls) -> Ruling:
    if seen.reply.outcome == "cancelled":
        return NotJudged(f"how a call to {seen.tool.name} ends: {seen.reply.text}; raise --timeout")
    return _lost(seen, "hang", "oversized")


def _lost(seen: Ledger, *outcomes: str) -> Failure | None:
    is_own = seen.reply.outcome in outcomes and not guessed(seen).is_lost_to_stand_in
    return Failure(seen.reply.text) if is_own else None
