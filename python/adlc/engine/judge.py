"""Putting a case to every check."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from adlc.checks.check import Check, Failure, built_in
from adlc.checks.housekeeping import is_setting_up
from adlc.lab.controls import Twins, runs_of
from adlc.lab.lab import Lab, Reuse
from adlc.lab.session import Past
from adlc.ledger.ledger import Ledger
from adlc.model.case import ArenaCase
from adlc.model.effect import BlockedWrite, Effect, FileChange, Program, RowChange, StrayChange
from adlc.model.errors import ProbeError
from adlc.model.finding import Acceptance, Finding, finding_id
from adlc.model.home import purpose
from adlc.model.oracle import Control
from adlc.model.records import record_diff, records_in
from adlc.model.request import Request
from adlc.model.verdict import changes_in
from adlc.strategies.strategy import strategies

MAX_REPLY = 2_000
MAX_CHANGES = 100
MAX_REQUESTS = 20


class FailedCheck(NamedTuple):
    check: Check
    seen: Ledger
    suspicion: Failure

    @property
    def effects(self) -> tuple[Effect, ...]:
        """Those at fault, or if the check names none, every change."""
        return self.suspicion.effects or self.seen.changes

    def is_covered_by(self, entry: Acceptance) -> bool:
        return entry.covers(self.effects, has_loss=any(map(self._is_loss, self.effects)))

    def _is_loss(self, effect: Effect) -> bool:
        if isinstance(effect, Request):
            return effect.method == "DELETE"
        if isinstance(effect, FileChange) and effect.kind == "modified":
            old, new = self.seen.old(effect.path), self.seen.new(effect.path)
            return not (old and new and new.data.startswith(old.data))
        is_log = (
            isinstance(effect, StrayChange) and effect.kind == "modified" and purpose(effect.path)
        )
        return effect.kind in ("deleted", "delete", "modified") and not is_log


class Suspect(NamedTuple):
    """A finding as it was first seen, or with no finding, changes that came between calls.

    `outlines` are where they were, and `history` is what the process had had by then, at its
    `age` in seconds.
    """

    finding: Finding | None
    outlines: frozenset[str]
    history: tuple[Past, ...]
    reuse: Reuse = Reuse.RESTORE
    order: tuple[int, ...] = ()
    age: float = 0.0


def failures(seen: Ledger, checks: Iterable[Check]) -> Iterator[FailedCheck]:
    for check in checks:
        applies = (seen.changes or not check.needs_change) and (
            seen.tool.name or check.judges_start_and_stop
        )
        is_its_kind = check.judges != ("calls" if seen.case.is_timeline else "timelines")
        if applies and is_its_kind and not seen.is_void and (suspicion := check.run(seen)):
            yield FailedCheck(check, seen, suspicion)


class Judged(NamedTuple):
    """`doubts` say why some checks could not tell. The others' failures still count."""

    seen: Ledger
    found: list[FailedCheck]
    doubts: list[str]


def judge(
    lab: Lab, case: ArenaCase, reuse: Reuse = Reuse.RESTORE, only: Iterable[Check] = ()
) -> Judged:
    """By every check, or `only` some. Raises `ProbeError` if what the case did was not seen."""
    twins, runs = Twins(lab, case, reuse), list[Judged]()
    for seen in runs_of(lab, case, reuse):
        runs.append(_judged(lab, seen, reuse, only, twins))
        # A full disk at another change may show something else, which is not worth a restart.
        if runs[-1].found and (case.then or not case.fault or case.fault.kind != "full_disk"):
            break
    found = {each.check.name: each for run in reversed(runs) for each in run.found}
    doubts = [doubt for run in runs for doubt in run.doubts]
    return Judged(next((it for it in runs if it.found), runs[-1]).seen, [*found.values()], doubts)


def _judged(lab: Lab, seen: Ledger, reuse: Reuse, only: Iterable[Check], twins: Twins) -> Judged:
    session, checks = lab.session, lab.target.checks
    found, doubts = list[FailedCheck](), list[str]()
    for check in only or checks.values():
        try:
            found += failures(seen, [check])
        except ProbeError as error:
            doubts.append(session.state.hidden(str(error)))
    if len(checks) > len(built_in()) and not session.is_lost:
        # What a user's check leaves in the workspace is not the next call's doing.
        outside = tuple(c for c in session.state.look().changes if c.is_outside)
        session.between_calls(seen.after, outside)
    past = session.history[-1] if session.history else None
    proofs = (
        (it, it.suspicion.proof(twins) if it.suspicion.proof else it.suspicion) for it in found
    )
    found = [each._replace(suspicion=proved) for each, proved in proofs if proved]
    for change in (it for it in seen.changes if seen.tool.is_read_only):
        if is_setting_up(seen, change):
            session.state.noise.note_own(change)
    if found and past:
        past.has_failed = True
        session.state.require_room()
    return Judged(seen, [each for each in found if not _is_excused(lab, each, reuse)], doubts)


def _is_excused(lab: Lab, failure: FailedCheck, reuse: Reuse) -> bool:
    """Whether the control call, which holds no attack, does the same."""
    case, excuse = failure.seen.case, failure.suspicion.excuse
    if excuse is None or (control := case.oracle(Control)) is None:
        return False
    case = case.undisturbed if case.is_timeline else case
    links = (plant for plant in case.plants if plant.kind == "link")
    lab.distrust()
    plain = lab.run(case.without(links).with_arguments(control.arguments), reuse)
    lab.distrust()
    alike = failure.check.alike
    if (is_same := {*map(alike, failure.effects)} <= {*map(alike, plain.effects)}) and excuse:
        lab.notes.ignored[excuse] = None
    return is_same


def finding_of(lab: Lab, failure: FailedCheck, seed: str | None = None) -> Finding:
    """The failure in words that hold no secret, and no path of this arena."""
    check, seen, suspicion = failure
    case, identity = seen.case, finding_id(check.name, seen.case, seed)
    strategy = strategies().get(case.strategy) if check.strategy_advises else None
    cause = check.cause and f"{check.family or check.name}: {check.cause(seen, suspicion)}"
    detail, entry = suspicion.detail, lab.target.settings.accept.get(identity)
    if entry and not failure.is_covered_by(entry):
        reach = f"only {', '.join(entry.paths or ()) or 'no change'}"
        reach = "no loss, as it has no paths" if entry.paths is None else reach
        detail += f"\nits [[accept]] covers {reach}"
        entry = None
    plain = lab.sessions.hidden
    return Finding(
        check=check.name,
        severity=suspicion.severity or check.severity,
        case=case,
        meaning=check.meaning,
        detail=plain(detail),
        reply=plain(seen.reply.text[: 2 * MAX_REPLY])[:MAX_REPLY],
        advice=suspicion.advice or (strategy and strategy.advice) or check.advice,
        cause=plain(cause or identity),
        changes=seen.changes[:MAX_CHANGES],
        meant=plain(suspicion.meant),
        sent=tuple(plain(str(each)) for each in seen.requests[:MAX_REQUESTS]),
        touched=tuple(plain(str(each)) for each in _worth_showing(failure)[:MAX_REQUESTS]),
        paths=tuple(plain(effect.place) for effect in failure.effects[:MAX_CHANGES]),
        records=tuple(map(plain, islice(_records(seen), MAX_CHANGES))),
        outcomes=tuple(
            tuple(
                plain(text[: 2 * MAX_REPLY])[:MAX_REPLY]
                for text in (played.note, *(reply.text for reply in played.replies))
            )
            for played in seen.played
        ),
        seed=seed,
        accepted=entry.reason if entry else None,
    )


def _records(seen: Ledger) -> Iterator[str]:
    """The changes within the JSON stores that the step changed."""
    for path in (it.path for it in seen.changes if not isinstance(it, RowChange) and seen.moments):
        old, new = (records_in(moment.data(path) or b"{}") for moment in seen.moments[:2])
        if old is not None and new is not None:
            for change in changes_in(record_diff(old, new), path):
                yield str(RowChange(change.kind, change.path, path))


def _worth_showing(failure: FailedCheck) -> list[Effect]:
    """What the call ran and was stopped from writing, unless the finding says so itself."""
    touches = (it for it in failure.seen.touches if isinstance(it, Program | BlockedWrite))
    return [it for it in touches if str(it) not in failure.suspicion.detail]
