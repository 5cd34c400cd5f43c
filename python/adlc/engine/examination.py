"""All the cases of one seed, between two runs of the seed itself."""

from collections import Counter
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field, replace

from adlc.engine.checks import Subject, Suspicion
from adlc.engine.judge import judge
from adlc.engine.observation import Observation
from adlc.engine.replies import LOST, worked
from adlc.engine.seeds.knowledge import Knowledge
from adlc.engine.seeds.seed import Seed
from adlc.engine.session import Session
from adlc.engine.trials import Planner
from adlc.model.errors import ProbeError
from adlc.model.event import CaseJudged
from adlc.model.finding import finding_id
from adlc.model.spec import case_id
from adlc.model.trial import Trial
from adlc.model.verdict import Completion, Verdict

_PASS, _FAIL, _UNSEEN = Verdict("pass"), Verdict("fail"), Verdict("inconclusive")
# A second case that fails one of these in another place than the seed does is another fault.
_BY_PLACE = {"write_escape", "read_escape", "collateral_change", "command_injection"}
_MAX_HANGS = 3


@dataclass(frozen=True, slots=True)
class Suspect:
    """The first trial to fail a check, and the trials before it, one of which may be to blame."""

    suspicion: Suspicion
    trial: Trial
    history: tuple[Trial, ...]

    @property
    def id(self) -> str:
        return finding_id(self.suspicion.check, self.trial)


@dataclass
class Record:
    """What the seeds of one tool came to."""

    cases: Counter[str] = field(default_factory=Counter)
    suspects: dict[str, Suspect] = field(default_factory=dict)
    doubt: str | None = None


class Examination:
    def __init__(
        self, session: Session, seed: Seed, known: Knowledge, record: Record, *, knows_sql: bool
    ) -> None:
        self._session, self._seed, self._known, self._record = session, seed, known, record
        self._knows_sql = knows_sql
        self._subject = Subject(seed.nature, session.launcher)
        self._usual: dict[str, frozenset[str]] = {}
        self._events: list[CaseJudged] = []
        self._lost: set[tuple[str | None, str]] = set()
        self._causes: set[tuple[str, object]] = set()
        self._hangs = 0
        self._is_late, self._is_stateful, self._was_idle = seed.is_late, False, False

    def run(self) -> Iterator[CaseJudged]:
        """If the seed does not hold, all is done again with more care.

        The server may write after it has replied, or it may remember what the arena forgets.
        """
        while True:
            self._session.treat_as_stateful(self._is_stateful)
            holds = yield from self._once()
            yield from self._drained()
            if holds:
                return
            if self._was_idle and not (self._is_late or self._is_stateful):
                self._is_late = True
            elif not self._is_stateful:
                self._is_stateful, self._is_late = True, self._seed.is_late
            else:
                break
        self._record.doubt = self._record.doubt or (
            "its working call did not give the same kind of reply and changes each time, so the "
            "other cases prove nothing"
        )

    def extra(self, trial: Trial) -> Iterator[CaseJudged]:
        """One more case, from another source than the planner."""
        self._case(trial)
        yield from self._drained()

    def _once(self) -> Generator[CaseJudged, None, bool]:
        seed = self._seed
        first = self._case(seed.trial)
        for oddity in seed.oddities:
            self._case(oddity)
        if first is None or first.reply.outcome in LOST:
            return first is None or bool(seed.failure)
        works = not seed.failure
        if works and not (worked(first.reply) and self._repeats(first)):
            return False
        planner = Planner(
            seed.nature,
            self._session.launcher,
            self._known,
            first,
            self._case,
            works=works,
            knows_sql=self._knows_sql,
        )
        for trial in planner.trials():
            if self._hangs >= _MAX_HANGS:
                note = f"{seed.nature.name}: the cases left after it hung {_MAX_HANGS} times"
                self._session.notes.unseen[note] = None
                break
            # One death is enough to report, and each costs a start of the server.
            if (trial.argument, trial.strategy) not in self._lost:
                self._case(trial)
                yield from self._drained()
        return not works or self._repeats(first)

    def _repeats(self, first: Observation) -> bool:
        again = self._case(self._seed.trial)
        if again is None:
            return False
        idle = (worked(seen.reply) and not seen.changes for seen in (first, again))
        self._was_idle = self._seed.changes_state and any(idle)
        return not self._was_idle and _kind_of(again) == _kind_of(first)

    def _case(self, trial: Trial) -> Observation | None:
        if self._is_late:
            trial = replace(trial, claims={**trial.claims, "waits": "after_success"})
        name, cases = trial.call.tool, self._record.cases
        identity = case_id(name, trial.strategy, cases[trial.strategy])
        cases[trial.strategy] += 1
        try:
            seen, found = judge(self._session, self._subject, trial)
        except ProbeError as error:
            self._record.doubt = self._record.doubt or f"{identity} could not be judged: {error}"
            self._events.append(CaseJudged(name, Completion(identity, trial.strategy, _UNSEEN)))
            return None
        verdict = _PASS
        if found:
            self._suspect(trial, found)
            verdict = replace(_FAIL, unexpected=seen.changes)
        if seen.reply.outcome in LOST:
            self._lost.add((trial.argument, trial.strategy))
            self._hangs += seen.reply.outcome == "hang"
        completion = Completion(identity, trial.strategy, verdict, seen.changes)
        self._events.append(CaseJudged(name, completion))
        return seen

    def _suspect(self, trial: Trial, found: list[Suspicion]) -> None:
        """What the seed itself does wrong is reported once, not again for every mutation."""
        for suspicion in found:
            usual = self._usual.get(suspicion.check)
            if trial.strategy == "baseline":
                self._usual[suspicion.check] = suspicion.paths | (usual or frozenset())
            elif usual is not None and (
                suspicion.check not in _BY_PLACE or suspicion.paths <= usual
            ):
                continue
            # A log that grows with each refusal, or an argument that is never validated, is one
            # fault however many strategies show it.
            cause = {"error_but_changed": suspicion.paths, "invalid_input_wrote": trial.argument}
            if suspicion.check in cause:
                if (suspicion.check, cause[suspicion.check]) in self._causes:
                    continue
                self._causes.add((suspicion.check, cause[suspicion.check]))
            if (key := finding_id(suspicion.check, trial)) not in self._record.suspects:
                self._record.suspects[key] = Suspect(suspicion, trial, tuple(self._session.history))

    def _drained(self) -> list[CaseJudged]:
        events, self._events = self._events, []
        return events


def _kind_of(seen: Observation) -> tuple[bool, frozenset[tuple[str, str]]]:
    """Coarse enough to overlook names that hold a time or a random id."""
    return worked(seen.reply), frozenset((change.kind, change.probe) for change in seen.changes)
