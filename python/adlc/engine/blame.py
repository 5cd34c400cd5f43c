"""Tracing a change that came late to the case that caused it."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from adlc.engine.confirm import Bench, patiently
from adlc.model.errors import ProbeError
from adlc.model.finding import Finding, finding_id
from adlc.model.trial import Trial


@dataclass
class Inquiry:
    """Replays cases alone. `paths` and `checks` are what still wants a culprit."""

    bench: Bench
    paths: frozenset[str]
    checks: frozenset[str]
    known: Collection[str]
    is_solved: bool = field(default=False, init=False)

    def run(self, seeds: Sequence[Trial], history: Sequence[Trial]) -> Iterator[Finding]:
        """The seeds come first, so that a tool that is always late is blamed once."""
        yield from self._alone(seeds)
        if self.is_solved or not self._stirs(history):
            return
        while len(history) > 1:
            half = len(history) // 2
            history = history[:half] if self._stirs(history[:half]) else history[half:]
        yield from self._alone(history)

    def _alone(self, trials: Sequence[Trial]) -> Iterator[Finding]:
        suspects: list[tuple[str, Trial]] = []
        with self.bench.fresh() as session:
            for trial in map(patiently, trials):
                with suppress(ProbeError):
                    seen, found = self.bench.judge(session, trial)
                    new = [s.check for s in found if finding_id(s.check, trial) not in self.known]
                    suspects += [(check, trial) for check in new]
                    if not new and self.paths and self.paths <= {c.path for c in seen.changes}:
                        note = f"{trial.call.tool} goes on writing after it has replied"
                        self.bench.notes.ignored.update({} if found else {note: None})
                        self.is_solved = True
        for check, trial in suspects:
            if finding := self.bench.confirm(check, trial):
                self.is_solved = True
                yield finding

    def _stirs(self, trials: Sequence[Trial]) -> bool:
        """Whether these, run in a row, bring the change back."""
        with self.bench.fresh() as session, suppress(ProbeError):
            for trial in trials:
                _, found = self.bench.judge(session, trial)
                new = {s.check for s in found if finding_id(s.check, trial) not in self.known}
                if session.stray or new & self.checks:
                    return True
            session.settle()
        return session.stray is not None
