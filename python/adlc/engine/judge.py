"""Putting a case to every check."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from adlc.checks.check import Check, Suspicion, built_in
from adlc.checks.observation import Observation
from adlc.engine.executor import Executor, Reuse
from adlc.engine.session import Past
from adlc.model.case import ArenaCase
from adlc.model.effect import BlockedWrite, Effect, Program
from adlc.model.errors import ProbeError
from adlc.model.finding import Finding, finding_id
from adlc.model.oracle import Control
from adlc.strategies.strategy import strategies

MAX_REPLY = 2_000
MAX_CHANGES = 100
MAX_REQUESTS = 20


class FailedCheck(NamedTuple):
    check: Check
    seen: Observation
    suspicion: Suspicion

    @property
    def effects(self) -> tuple[Effect, ...]:
        """Those at fault, or if the check names none, every change."""
        return self.suspicion.effects or self.seen.changes


class Suspect(NamedTuple):
    """A finding as it was first seen, or with no finding, changes that came between calls.

    `outlines` are where they were, and `history` is what the process had had by then.
    """

    finding: Finding | None
    outlines: frozenset[str]
    history: tuple[Past, ...]
    reuse: Reuse = Reuse.RESTORE
    order: tuple[int, ...] = ()


def failures(seen: Observation, checks: Iterable[Check]) -> Iterator[FailedCheck]:
    for check in checks:
        applies = (seen.changes or not check.needs_change) and (
            seen.tool.name or check.judges_start_and_stop
        )
        if applies and (suspicion := check.run(seen)):
            yield FailedCheck(check, seen, suspicion)


class Judged(NamedTuple):
    """`doubts` say why some checks could not tell. The others' failures still count."""

    seen: Observation
    found: list[FailedCheck]
    doubts: list[str]


def judge(
    executor: Executor, case: ArenaCase, reuse: Reuse = Reuse.RESTORE, only: Iterable[Check] = ()
) -> Judged:
    """By every check, or `only` some. Raises `ProbeError` if what the case did was not seen."""
    seen = executor.run(case, reuse)
    session, checks = executor.session, executor.target.checks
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
    if found and session.history:
        session.history[-1].has_failed = True
        session.state.require_room()
    return Judged(seen, [each for each in found if not _is_excused(executor, each, reuse)], doubts)


def _is_excused(executor: Executor, failure: FailedCheck, reuse: Reuse) -> bool:
    """Whether the control call, which holds no attack, does the same."""
    case, excuse = failure.seen.case, failure.suspicion.excuse
    if excuse is None or (control := case.oracle(Control)) is None:
        return False
    links = (plant for plant in case.plants if plant.kind == "link")
    executor.distrust()
    plain = executor.run(case.without(links).with_arguments(control.arguments), reuse)
    executor.distrust()
    alike = failure.check.alike
    if (is_same := {*map(alike, failure.effects)} <= {*map(alike, plain.effects)}) and excuse:
        executor.notes.ignored[excuse] = None
    return is_same


def finding_of(executor: Executor, failure: FailedCheck, seed: str | None = None) -> Finding:
    """The failure in words that hold no secret, and no path of this arena."""
    check, seen, suspicion = failure
    case, identity = seen.case, finding_id(check.name, seen.case, seed)
    strategy = strategies().get(case.strategy) if check.strategy_advises else None
    cause = check.cause and f"{check.family or check.name}: {check.cause(seen, suspicion)}"
    detail, entry = suspicion.detail, executor.target.settings.accept.get(identity)
    if entry and not entry.covers(failure.effects):
        detail += f"\nits [[accept]] covers only {', '.join(entry.paths or ()) or 'no change'}"
        entry = None
    plain = executor.sessions.hidden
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
        seed=seed,
        accepted=entry.reason if entry else None,
    )


def _worth_showing(failure: FailedCheck) -> list[Effect]:
    """What the call ran and was stopped from writing, unless the finding says so itself."""
    touches = (it for it in failure.seen.touches if isinstance(it, Program | BlockedWrite))
    return [it for it in touches if str(it) not in failure.suspicion.detail]
