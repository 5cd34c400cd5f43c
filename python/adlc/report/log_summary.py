"""What a log of judged cases adds up to, read in constant memory."""

import io
import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, get_args

from adlc.model.errors import InputError
from adlc.model.text import counted, printable
from adlc.model.verdict import Status
from adlc.report import excerpts
from adlc.report.layout import BLANK, COLOURS, Line, bullets, outcome

MAX_LINE = 2**20
_VERDICTS: tuple[Status, ...] = get_args(Status)
_MAX_STRATEGIES = 200
_MAX_RUNS = 10_000
_LISTED = 20
_NOT_DECISIVE = (
    "A case fails its run only by a confirmed error that is not accepted, or by --strict."
)


@dataclass(slots=True)
class LogSummary:
    """Counts by strategy and verdict, and the first few cases that did not pass.

    `endings` counts what decides: the verdicts of runs of `adlc test`, and those of other cases.
    `open_runs` have not ended yet.
    """

    strategies: dict[str, Counter[str]] = field(default_factory=dict)
    verdicts: Counter[str] = field(default_factory=Counter)
    runs: set[str] = field(default_factory=set)
    endings: Counter[str] = field(default_factory=Counter)
    open_runs: set[str] = field(default_factory=set)
    has_warnings: bool = False
    examples: dict[str, list[str]] = field(default_factory=dict)

    @property
    def status(self) -> Status:
        """A line that cannot be read may have been a failure, so it rules out a pass."""
        if self.endings["fail"]:
            return "fail"
        is_unsure = self.endings["inconclusive"] or self.verdicts["unreadable"] or self.open_runs
        return "inconclusive" if is_unsure or not self.endings else "pass"

    def read(self, log: io.BufferedReader, source: str) -> None:
        cases, has_lines = self._cases, False
        for number, line in enumerate(_lines(log), 1):
            if not line.strip():
                continue
            has_lines = True
            entry = _entry(line)
            if entry is None:
                self._count("unreadable", f"{source}: line {number}")
            elif entry["format"] != 1:
                raise InputError(f"{source}: line {number}: that format needs a newer adlc")
            else:
                self._add(entry)
        if has_lines and cases == self._cases:
            raise InputError(f"{source}: no line is a judged case; give a log that --report wrote")

    def lines(self) -> list[Line]:
        column = max(map(len, ["strategy", *self.strategies])) + 2
        head = "strategy".ljust(column) + "".join(f"{verdict:>14}" for verdict in _VERDICTS)
        table: list[Line] = [((head, "dim"),)]
        for strategy, counts in sorted(self.strategies.items()):
            cells = ((f"{counts[v]:>14,}", COLOURS[v] if counts[v] else "dim") for v in _VERDICTS)
            table.append(((strategy.ljust(column), ""), *cells))
        lines = [*table, BLANK] if self.strategies else []
        titles = {"fail": "Failed", "inconclusive": "Inconclusive", "unreadable": "Cut or damaged"}
        for verdict, title in titles.items():
            shown = self.examples.get(verdict, [])
            rest = self.verdicts[verdict] - len(shown)
            lines += bullets(
                title, ([it] for it in shown + [f"... and {rest:,} more"] * (rest > 0))
            )
        if self.verdicts["fail"] and self.status != "fail":
            lines.append(((_NOT_DECISIVE, "dim"),))
        is_partial = self.status == "pass" and self.endings["partial"] > 0
        has_warnings, summary = self.status == "pass" and self.has_warnings, self._summary()
        if has_warnings and is_partial:
            summary += f", {counted(self.endings['partial'], 'run')} partial"
        last = outcome(self.status, summary, is_partial=is_partial, has_warnings=has_warnings)
        return [*lines, last]

    @property
    def _cases(self) -> int:
        return sum(self.verdicts[verdict] for verdict in _VERDICTS)

    def _summary(self) -> str:
        runs = "at least " * (len(self.runs) == _MAX_RUNS) + counted(len(self.runs), "run")
        passed, failed, undecided = (self.verdicts[verdict] for verdict in _VERDICTS)
        damaged = self.verdicts["unreadable"]
        cut = f", {counted(len(self.open_runs), 'run')} cut short" if self.open_runs else ""
        return (
            f"{counted(self._cases, 'case')} in {runs}: "
            f"{passed:,} passed, {failed:,} failed, {undecided:,} inconclusive{cut}"
        ) + (f", {counted(damaged, 'line')} unreadable" if damaged else "")

    def _add(self, entry: dict[str, Any]) -> None:
        strategy = excerpts.name(entry["strategy"])
        if strategy not in self.strategies:
            strategy = strategy if len(self.strategies) < _MAX_STRATEGIES else "(others)"
            self.strategies.setdefault(strategy, Counter())
        self.strategies[strategy][entry["verdict"]] += 1
        if len(self.runs) < _MAX_RUNS:
            self.runs.add(entry["run"][:64])
        self._count(entry["verdict"], entry["case_id"])
        self.has_warnings |= entry.get("run_has_warnings") is True
        if ending := entry.get("run_status", entry["verdict"]):
            self.endings[ending if ending in ("partial", *_VERDICTS) else "inconclusive"] += 1
            self.open_runs.discard(entry["run"][:64])
        elif len(self.open_runs) < _MAX_RUNS:
            self.open_runs.add(entry["run"][:64])

    def _count(self, verdict: str, example: str) -> None:
        self.verdicts[verdict] += 1
        if self.verdicts[verdict] <= _LISTED:
            self.examples.setdefault(verdict, []).append(printable(example, 200))


def _lines(log: io.BufferedReader) -> Iterator[str]:
    """A line past the limit is skipped, and comes as one that does not parse."""
    encoding = json.detect_encoding(log.peek(4)[:4])
    text = io.TextIOWrapper(log, encoding, "replace")
    while line := text.readline(MAX_LINE):
        is_whole, rest = len(line) < MAX_LINE or line.endswith("\n"), line
        while len(rest) == MAX_LINE and not rest.endswith("\n"):
            rest = text.readline(MAX_LINE)
        yield line.lstrip("\ufeff").rstrip("\x1a") if is_whole else "{"
    text.detach()


def _entry(line: str) -> dict[str, Any] | None:
    try:
        entry = json.loads(line)
    except (ValueError, RecursionError):
        return None
    match entry:
        case {"format": int(version)} if version > 1:
            return dict(entry)
        case {"format": 1, "run": str(), "case_id": str(), "strategy": str(), "verdict": verdict}:
            return dict(entry) if verdict in _VERDICTS else None
    return None
