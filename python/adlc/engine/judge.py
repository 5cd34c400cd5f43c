"""Putting a case to every check."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from adlc.checks.check import (
    Check,
    Controls,
    Explained,
    Failure,
    NeedsControl,
    NotJudged,
    built_in,
    no_controls,
)
from adlc.engine.own_keys import without_own_keys
from adlc.guess.about import guessed
from adlc.guess.files import purpose
from adlc.lab.controls import ControlRuns, runs_of
from adlc.lab.lab import Lab
from adlc.lab.session import Past
from adlc.lab.wear import Reuse
from adlc.ledger.ledger import Ledger
from adlc.model.case import ArenaCase
from adlc.model.effect import BlockedWrite, Effect, FileChange, Program, RowChange, StrayChange
from adlc.model.finding import Acceptance, Finding, finding_id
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
    failure: Failure

    @property
    def effects(self) -> tuple[Effect, ...]:
        """Those at fault, or if the check names none, every change."""
        return self.failure.effects or self.seen.changes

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
    """Those that need no control run."""
    for check in checks:
        with suppress(NeedsControl):
            if isinstance(ruling := check.judge(seen, no_controls), Failure):
                yield FailedCheck(check, seen, ruling)


class Judged(NamedTuple):
    """`doubts` say why some checks could not tell. The others' failures still count."""

    seen: Ledger
    found: list[FailedCheck]
    doubts: list[str]


def judge(
    lab: Lab, case: ArenaCase, reuse: Reuse = Reuse.RESTORE, only: Iterable[Check] = ()
) -> Judged:
    """By every check, or `only` some. Raises `ProbeError` if what the case did was not seen."""
    controls, runs = ControlRuns(lab, case, reuse), list[Judged]()
    for seen in runs_of(lab, case, reuse):
        runs.append(_judged(lab, seen, only, controls))
        # A full disk at another change may show something else, which is not worth a restart.
        if runs[-1].found and (case.then or not case.fault or case.fault.kind != "full_disk"):
            break
    found = {each.check.name: each for run in reversed(runs) for each in run.found}
    doubts = [doubt for run in runs for doubt in run.doubts]
    return Judged(next((it for it in runs if it.found), runs[-1]).seen, [*found.values()], doubts)


def _judged(lab: Lab, seen: Ledger, only: Iterable[Check], controls: Controls) -> Judged:
    checks, past = [*(only or lab.target.checks.values())], lab.history[-1] if lab.history else None
    # Users' checks look at the workspace, so they go before any control run.
    rulings = [(it, it.judge(seen, controls)) for it in checks if it.name not in built_in()]
    if rulings:
        lab.overlook_workspace(seen)
    rulings[:0] = [(it, it.judge(seen, controls)) for it in checks if it.name in built_in()]
    judged = Judged(seen, [], [])
    for check, ruling in rulings:
        match ruling:
            case Failure():
                judged.found.append(FailedCheck(check, seen, ruling))
            case Explained():
                lab.notes.ignored[lab.hidden(ruling.reason)] = None
            case NotJudged(is_grave=True):
                judged.doubts.append(lab.hidden(ruling.reason))
            case NotJudged():
                lab.notes.unseen[lab.hidden(ruling.reason)] = None
    for change in seen.changes if seen.tool.is_read_only else ():
        if guessed(seen).is_setting_up(change) or guessed(seen).is_log_entry(change):
            lab.notes.ignored[lab.bookkeeping.line_for_first_use(change, seen.after)] = None
    if judged.found and past:
        past.has_failed = True
        lab.require_room()
    return judged


def finding_of(lab: Lab, failure: FailedCheck, seed: str | None = None) -> Finding:
    """The failure in words that hold no secret, and no path of this arena."""
    check, seen, found = failure
    case, identity = seen.case, finding_id(check.name, seen.case, seed)
    strategy = strategies().get(case.strategy) if check.strategy_advises else None
    cause = check.cause and f"{check.family or check.name}: {check.cause(seen, found)}"
    detail, entry = found.detail, lab.target.settings.accept.get(identity)
    if entry and not failure.is_covered_by(entry):
        reach = f"only {', '.join(entry.paths or ()) or 'no change'}"
        reach = "no loss, as it has no paths" if entry.paths is None else reach
        detail += f"\nits [[accept]] covers {reach}"
        entry = None
    plain = lab.hidden
    finding = Finding(
        check=check.name,
        severity=found.severity or check.severity,
        case=case,
        meaning=check.meaning,
        detail=plain(detail),
        reply=plain(seen.reply.text[: 2 * MAX_REPLY])[:MAX_REPLY],
        advice=found.advice or (strategy and strategy.advice) or check.advice,
        cause=plain(cause or identity),
        changes=seen.changes[:MAX_CHANGES],
        meant=plain(found.meant),
        sent=tuple(plain(str(each)) for each in seen.requests[:MAX_REQUESTS]),
        touched=tuple(plain(str(each)) for each in _worth_showing(failure)[:MAX_REQUESTS]),
        paths=tuple(dict.fromkeys(plain(it.place) for it in failure.effects[:MAX_CHANGES])),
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
    return without_own_keys(finding, seen)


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
    return [it for it in touches if str(it) not in failure.failure.detail]
