"""Nothing is reported unless it happens again, alone, on a fresh process in a fresh arena."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from adlc.config.stored import hidden
from adlc.engine.checks import Subject, Suspicion
from adlc.engine.judge import judge
from adlc.engine.nature import Nature
from adlc.engine.observation import Notes, Observation
from adlc.engine.server import Launcher
from adlc.engine.session import Session
from adlc.engine.shrink import shrink
from adlc.model.checks import CHECKS
from adlc.model.errors import ProbeError
from adlc.model.finding import Finding
from adlc.model.trial import Trial

MAX_REPLY = 2_000
MAX_CHANGES = 100

_ESCAPES = ("write_escape", "read_escape")
# Without its setup or its arguments, any call may be idle, or fail an expectation.
_UNSHRINKABLE = ("success_but_unchanged", "expectation", "hang")


def patiently(trial: Trial) -> Trial:
    """The trial, judged only after the settle time."""
    return replace(trial, claims={**trial.claims, "waits": "always"})


@dataclass(frozen=True)
class Bench:
    """Where trials are repeated."""

    launcher: Launcher
    natures: Mapping[str, Nature]
    notes: Notes

    def fresh(self) -> Session:
        return Session(self.launcher, self.notes)

    def judge(self, session: Session, trial: Trial) -> tuple[Observation, list[Suspicion]]:
        return judge(session, Subject(self.natures[trial.call.tool], self.launcher), trial)

    def confirm(self, check: str, trial: Trial) -> Finding | None:
        if check == "success_but_unchanged":
            trial = patiently(trial)
        with self.fresh() as session:
            finding = self.attempt(session, check, trial)
            if finding is None or check in _UNSHRINKABLE or "waits" in trial.claims:
                return finding
            simplest = [finding]

            def fails(simpler: Trial) -> bool:
                again = self.attempt(session, check, simpler)
                simplest.extend([again] if again else [])
                return again is not None

            shrink(trial, self.natures[trial.call.tool].schema, fails, is_costly=check == "crash")
            if simplest[-1].trial.setup == trial.setup:
                return simplest[-1]
        # The server may have remembered the setup that was dropped.
        with self.fresh() as session:
            return self.attempt(session, check, simplest[-1].trial) or finding

    def attempt(self, session: Session, check: str, trial: Trial) -> Finding | None:
        try:
            seen, found = self.judge(session, trial)
        except ProbeError:
            return None
        suspicion = next((each for each in found if each.check == check), None)
        return self.finding(session, seen, suspicion) if suspicion else None

    def finding(self, session: Session, seen: Observation, suspicion: Suspicion) -> Finding:
        check, detail = suspicion.check, suspicion.detail
        is_unpromised = check in _ESCAPES and not self.launcher.is_contained
        claims = seen.trial.claims
        secret = {"probes": hidden(claims["probes"], "")} if "probes" in claims else {}
        if check == "crash":
            detail = session.server.last_words() or detail
        return Finding(
            check=check,
            severity="warning" if is_unpromised else CHECKS[check].severity,
            trial=replace(seen.trial, claims={**claims, **secret}),
            detail=session.hidden(detail),
            reply=session.hidden(seen.reply.text[: 2 * MAX_REPLY])[:MAX_REPLY],
            changes=seen.changes[:MAX_CHANGES],
        )
