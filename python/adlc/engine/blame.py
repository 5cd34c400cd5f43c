"""Tracing a change that came late to the case that caused it."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from adlc.engine.confirm import Bench, patiently
from adlc.model.errors import ProbeError
from adlc.model.finding import Finding, finding_id
from adlc.model.trial import Trial


@dataclass
class Inquiry:
    """Replays cases alone, to see which one changes `paths` after it has replied.

    `known` holds the ids of findings so far. `check` is what the change failed, if it landed
    during another case.
    """

    bench: Bench
    paths: frozenset[str]
    known: Collection[str]
    check: str | None = None
    _explained: set[str] = field(default_factory=set)

    def explains(self, paths: Collection[str]) -> bool:
        return bool(paths) and _outlines(paths) <= self._explained

    def run(self, seeds: Sequence[Trial], history: Sequence[Trial]) -> Iterator[Finding]:
        """The seeds come first, so that a tool that is always late is blamed once."""
        yield from self._alone(seeds)
        if self.explains(self.paths) or not self._stirs(history):
            return
        while len(history) > 1:
            half = len(history) // 2
            history = history[:half] if self._stirs(history[:half]) else history[half:]
        yield from self._alone(history)

    def _alone(self, trials: Sequence[Trial]) -> Iterator[Finding]:
        suspects: list[tuple[str, Trial, set[str]]] = []
        with self.bench.fresh() as session:
            for trial in trials:
                with suppress(ProbeError):
                    seen, found = self.bench.judge(session, patiently(trial))
                    # A write that is only just late may beat the first look.
                    touched = _outlines(change.path for change in seen.changes)
                    late = _outlines(seen.late) or touched & _outlines(self.paths)
                    new = [
                        s for s in found if late and finding_id(s.check, trial) not in self.known
                    ]
                    suspects += [(each.check, seen.trial, late) for each in new]
                    if late and not new:
                        note = f"{trial.call.tool} goes on writing after it has replied"
                        self.bench.notes.ignored[note] = None
                        self._explained |= late
        for check, trial, late in suspects:
            if finding := self.bench.confirm(check, trial):
                self._explained |= late | _outlines(self.paths)
                yield finding

    def _stirs(self, trials: Sequence[Trial]) -> bool:
        """Whether these, run in a row, bring the change back."""
        wanted = _outlines(self.paths)
        with self.bench.fresh() as session, suppress(ProbeError):
            for trial in trials:
                _, found = self.bench.judge(session, trial)
                again = (s for s in found if s.check == self.check and _outlines(s.paths) & wanted)
                if session.stray or any(
                    finding_id(s.check, trial) not in self.known for s in again
                ):
                    return True
            session.settle()
        return session.stray is not None


def _outlines(paths: Iterable[str]) -> set[str]:
    """Paths without the counters, times and random parts that their names may hold."""
    return {
        posixpath.join(posixpath.dirname(path), re.sub(r"[\da-f-]*\d[\da-f-]*", "#", name))
        for path in paths
        for name in [posixpath.basename(path)]
    }
