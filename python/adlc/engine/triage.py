"""From suspects to findings. The first of each cause must happen again on a fresh process."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import count
from typing import NamedTuple

from adlc.checks.check import Check
from adlc.engine.judge import Suspect
from adlc.model.finding import Finding, Severity
from adlc.model.place import Place

# Of suspects with one cause or place that do not happen again, how many are looked into and tried.
_MAX_DIGS = 2
_MAX_TRIES = 8
_MAX_DIGS_IN_ALL = 12


class Attempt(NamedTuple):
    """A suspect to confirm. If its cause `is_known`, any process will do.

    If it does not happen alone and `may_dig`, what went before it is searched for the reason.
    If it `is_explained` by a late write, it gets a fresh process only if it shows again.
    """

    number: int
    suspect: Suspect
    is_known: bool
    may_dig: bool
    is_explained: bool


class Confirmed(NamedTuple):
    """What came of an attempt. `explained` are the outlines of changes that came late."""

    number: int
    findings: tuple[Finding, ...] = ()
    explained: frozenset[str] = frozenset()
    is_alone: bool = False
    server_remembers: bool = False


class Triage:
    def __init__(self, checks: Mapping[str, Check], submit: Callable[[Attempt], None]) -> None:
        self._checks, self._submit = checks, submit
        self.findings: dict[str, Finding] = {}
        self.order: dict[str, tuple[int, ...]] = {}
        self._waiting: list[Suspect] = []
        self._running: dict[int, Attempt] = {}
        self._unrepeated: list[Suspect] = []
        self._causes: set[object] = set()
        self._explained: set[str] = set()
        self._failures: Counter[object] = Counter()
        self._numbers, self._digs = count(), 0

    def add(self, suspect: Suspect) -> None:
        if suspect.finding and suspect.order:
            self.order.setdefault(suspect.finding.id, suspect.order)
        self._waiting.append(suspect)
        self._dispatch()

    def settle(self, confirmed: Confirmed) -> list[Finding]:
        """Gives the findings that are new."""
        attempt = self._running.pop(confirmed.number)
        suspect = attempt.suspect
        self._digs += attempt.may_dig and not confirmed.is_alone
        new = [finding for finding in confirmed.findings if self._is_news(finding)]
        self.findings |= {finding.id: finding for finding in new}
        self._explained |= confirmed.explained
        if confirmed.is_alone and not confirmed.server_remembers:
            self._causes.add(confirmed.findings[0].cause)
        elif not self._is_settled(suspect):
            self._failures.update(_keys(suspect))
            self._unrepeated.append(suspect._replace(history=()))
        self._dispatch()
        return new

    def unconfirmed(self) -> list[Finding]:
        """What is still to be confirmed, for a run that is cut short."""
        pending = (*self._waiting, *(attempt.suspect for attempt in self._running.values()))
        return [each.finding for each in pending if each.finding and not self._is_settled(each)]

    def mysteries(self) -> Iterator[tuple[Severity, str]]:
        """What was seen once and not again, in a sentence for each cause."""
        found, told = {finding.check for finding in self.findings.values()}, set[object]()
        for suspect in sorted(self._unrepeated, key=_gravest_first):
            first = suspect.finding
            is_echo = first and self._checks[first.check].lingers and first.check in found
            if is_echo or self._is_settled(suspect) or (first and first.cause) in told:
                continue
            told.add(first and first.cause)
            # Many a server saves its own state in HOME on a timer.
            is_mild = suspect.outlines and all(Place(it).is_beyond_arena for it in suspect.outlines)
            severity: Severity = "warning" if is_mild else first.severity if first else "error"
            if first:
                who = f"{first.tool or 'the server'} ({first.strategy})"
                text = f"{who} failed {first.check} once, and did not fail again when run alone"
                yield severity, f"{text}: {first.detail[:300]}"
            else:
                where = ", ".join(sorted(suspect.outlines)[:3])
                yield (
                    severity,
                    f"the arena changed between calls ({where}), and no case does that when run "
                    "alone. Raise --settle, or --ignore the path if the server writes it unasked",
                )

    def _dispatch(self) -> None:
        """One late write lands in many cases, so those wait until the first is looked into."""
        running = (each for each in self._running.values() if not each.is_known)
        busy = {key for each in running for key in _keys(each.suspect)}
        waiting, self._waiting = self._waiting, []
        for suspect in waiting:
            first, keys, is_explained = suspect.finding, _keys(suspect), self._is_explained(suspect)
            is_known = first is not None and first.cause in self._causes and not is_explained
            failures = max(self._failures[key] for key in keys)
            may_dig = failures < _MAX_DIGS and self._digs < _MAX_DIGS_IN_ALL and not is_explained
            if not (self._is_news(first) if first else not is_explained):
                continue
            if busy & keys and not is_known:
                self._waiting.append(suspect)
            elif may_dig or (first and failures < _MAX_TRIES):
                attempt = Attempt(next(self._numbers), suspect, is_known, may_dig, is_explained)
                self._running[attempt.number] = attempt
                busy |= set() if is_known else keys
                self._submit(attempt)
            else:
                self._unrepeated.append(suspect._replace(history=()))

    def _is_settled(self, suspect: Suspect) -> bool:
        is_found = suspect.finding is not None and not self._is_news(suspect.finding)
        return is_found or self._is_explained(suspect)

    def _is_explained(self, suspect: Suspect) -> bool:
        return bool(suspect.outlines) and suspect.outlines <= self._explained

    def _is_news(self, finding: Finding) -> bool:
        """An accepted finding gives way to one with its id that the entry does not cover."""
        known = self.findings.get(finding.id)
        return known is None or (known.accepted is not None and finding.accepted is None)


def _gravest_first(suspect: Suspect) -> tuple[object, ...]:
    first = suspect.finding
    return (
        (first.severity, first.tool, suspect.order, first.id)
        if first
        else ("", *sorted(suspect.outlines))
    )


def _keys(suspect: Suspect) -> set[object]:
    return {*filter(None, [suspect.finding and suspect.finding.cause, suspect.outlines])}
