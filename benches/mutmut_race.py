"""`adlc gauntlet tests` beside mutmut, on four real projects in one run.

    python -m benches.mutmut_race [--only NAME] [--reuse]

prints the figures behind docs/results.md, and exits 1 if a bound is missed. Both tools get a
fresh copy of the sdist, its whole package, the same tests and two workers. The first run installs
them under .cache/mutmut-race, where the results stay as NAME-adlc.json and NAME-mutmut.json.
Run it on an idle machine.

CPU time counts every process that a tool starts. A survivor of mutmut's that changes behaviour is
matched if adlc has an escape with a witness in its function, which need not be the same fault.
"""

import argparse
import compileall
import itertools
import json
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from adlc.model.gauntlet import OF_LINES
from benches import suggested_tests
from benches.mutmut_projects import (
    CACHE,
    JOBS,
    PROJECTS,
    ROOT,
    Project,
    Times,
    fresh_copy,
    install,
    timed,
)
from benches.mutmut_survivors import LABELS, MutmutRun, Survivor, labels_of, mutmut_run

MOST_CPU = 0.5
"""Of mutmut's."""
LEAST_FOUND = 0.9
"""Of mutmut's survivors that change behaviour, with an escape in the same function."""
MOST_INCONCLUSIVE = 0.05
"""Of the defendants that sabotage a whole function."""


@dataclass(frozen=True)
class AdlcRun:
    times: Times
    defendants: list[dict]

    @property
    def outcomes(self) -> Counter[str]:
        return Counter(each["outcome"] for each in self.defendants)


@dataclass(frozen=True)
class Race:
    project: Project
    mutmut: MutmutRun
    labels: dict[str, str]
    adlc: AdlcRun


@dataclass
class Table:
    """`details` are listed under the rows, and `misses` name the bounds that were missed."""

    header: Sequence[str]
    rows: list[Sequence[object]] = field(default_factory=list)
    details: list[str] = field(default_factory=list)
    misses: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        rows = [self.header, ["---"] * len(self.header), *self.rows]
        lines = [f"| {' | '.join(map(str, row))} |" for row in rows]
        details = ["", *(f"- {detail}" for detail in self.details)] if self.details else []
        return "\n".join([*lines, *details, ""])


def run_adlc(project: Project, name: str, source: Path = ROOT / "python") -> AdlcRun:
    report = CACHE / f"{project.name}-{name}.json"
    report.unlink(missing_ok=True)
    words = [str(project.python), "-m", "adlc", "gauntlet", "tests", project.package]
    words += ["--jobs", JOBS, "--json", str(report), "--", *project.arguments]
    folder = fresh_copy(project, "adlc")
    times = timed(words, folder, (0, 1), source, folder / "src")
    result = json.loads(report.read_text())
    if result["doubts"]:
        sys.exit(f"adlc could not judge {project.name}: {'; '.join(result['doubts'])}")
    return AdlcRun(times, result["defendants"])


def race(project: Project, *, reuse: bool) -> Race:
    print(f"{project.name}: mutmut", file=sys.stderr)
    mutmut, labels = mutmut_run(project, reuse=reuse), labels_of(project)
    if unlabelled := [each.name for each in mutmut.survivors if each.name not in labels]:
        sys.exit(
            f"These survivors have no label in benches/mutmut_labels/{project.name}.toml: "
            f"{', '.join(unlabelled)}.\n"
            f"See them with: python -m benches.mutmut_survivors {project.name} --label none"
        )
    print(f"{project.name}: adlc", file=sys.stderr)
    return Race(project, mutmut, labels, run_adlc(project, "adlc"))


def times(races: Iterable[Race]) -> Table:
    table = Table(("project", "tool", "seconds", "CPU seconds", "outcomes"))
    for each in races:
        name, theirs, ours = each.project.name, each.mutmut.times, each.adlc.times
        table.rows += [
            (f"{name} {each.project.version}", "mutmut", *cells(each.mutmut)),
            ("", "adlc", *cells(each.adlc)),
            ("", "adlc / mutmut", *ratios(ours, theirs), ""),
        ]
        if ours.cpu > MOST_CPU * theirs.cpu:
            table.misses.append(f"{name} takes over {MOST_CPU:.0%} of mutmut's CPU time")
    return table


def survivors(races: Iterable[Race]) -> Table:
    found = ("behaviour, with an escape in the function", "on the line")
    table = Table(("project", "mutmut's survivors, model-labelled", *found))
    for each in races:
        name = each.project.name
        counts = Counter(each.labels[s.name] for s in each.mutmut.survivors)
        wanted = [s for s in each.mutmut.survivors if each.labels[s.name] == "behaviour"]
        escapes = [d for d in each.adlc.defendants if d["outcome"] == "escaped" and d["witness"]]
        targets, locations = ({d[key] for d in escapes} for key in ("target", "location"))
        rest = [s for s in wanted if not any(_is_in(target, s.function) for target in targets)]
        in_function = len(wanted) - len(rest)
        on_line = sum(not s.locations.isdisjoint(locations) for s in wanted)
        shares = (_share(count, len(wanted)) for count in (in_function, on_line))
        table.rows.append((name, ", ".join(f"{counts[k]} {k}" for k in LABELS), *shares))
        table.details += _by_function(rest)
        if in_function < LEAST_FOUND * len(wanted):
            table.misses.append(f"{name} has an escape for under {LEAST_FOUND:.0%} of survivors")
    return table


def inconclusive(races: Iterable[Race]) -> Table:
    table = Table(("project", "whole-function defendants inconclusive", "without unreached ones"))
    for each in races:
        whole = [d for d in each.adlc.defendants if d["class"] not in OF_LINES]
        reached = [d for d in whole if not d["id"].endswith(":unreached")]
        counts = [
            (sum(d["outcome"] == "inconclusive" for d in some), len(some))
            for some in (whole, reached)
        ]
        table.rows.append((each.project.name, *(_share(*pair) for pair in counts)))
        if counts[0][0] > MOST_INCONCLUSIVE * len(whole):
            table.misses.append(f"{each.project.name} is over {MOST_INCONCLUSIVE:.0%} inconclusive")
    return table


def suggestions(runs: Iterable[tuple[Project, AdlcRun]]) -> Table:
    header = ("suggested tests that pass", "old tests broken", "use a private name")
    table = Table(("project", "pasted on", *header, "edits that fail their test"))
    for (project, run), place in itertools.product(runs, (tempfile.gettempdir(), "/dev/shm")):
        with tempfile.TemporaryDirectory(dir=place) as parent:
            found = suggested_tests.check(run.defendants, project, Path(parent))
        system = subprocess.getoutput(f"findmnt -no FSTYPE -T {place}").split()[-1]
        passing = _share(found.tests - len(found.failing), found.tests)
        shown = _share(found.edits - len(found.missed), found.edits)
        counts = len(found.broken), len(found.private)
        table.rows.append((project.name, system, passing, *counts, shown))
        for fault, names in {
            "suggested tests that do not pass": found.failing,
            "old tests that are broken": found.broken,
            "suggested tests that use a private name": found.private,
            "edits that their test does not show": found.missed,
            "escapes with no test or no file for it": found.without_test,
        }.items():
            if names:
                table.details.append(f"{project.name}, {fault}: {'; '.join(names)}")
                table.misses.append(f"{project.name} has {fault}")
    return table


def _is_in(target: str, function: str) -> bool:
    """A setter and a nested function count as the function whose name they extend."""
    return f"{target}.".startswith(f"{function}.")


def _by_function(rest: Iterable[Survivor]) -> list[str]:
    numbers = defaultdict(list)
    for survivor in rest:
        numbers[survivor.function].append(str(survivor.number))
    return [f"no escape in `{name}`: mutants {', '.join(each)}" for name, each in numbers.items()]


def cells(run: MutmutRun | AdlcRun) -> tuple[str, str, str]:
    outcomes = ", ".join(f"{count} {outcome}" for outcome, count in run.outcomes.most_common())
    return f"{run.times.seconds:.1f}", f"{run.times.cpu:.1f}", outcomes


def ratios(ours: Times, theirs: Times) -> tuple[str, str]:
    return f"{ours.seconds / theirs.seconds:.2f}", f"{ours.cpu / theirs.cpu:.2f}"


def _share(count: int, total: int) -> str:
    return f"{count} of {total} ({count / total:.1%})" if total else "0 of 0"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PROJECTS)
    parser.add_argument("--reuse", action="store_true", help="take mutmut's saved run, for tuning")
    chosen, misses = parser.parse_args(), []

    def show(table: Table) -> None:
        print(table, flush=True)
        misses.extend(table.misses)

    install()
    # pip compiled mutmut as it installed it.
    compileall.compile_dir(ROOT / "python" / "adlc", quiet=2)
    names = [chosen.only] if chosen.only else list(PROJECTS)
    races = [race(PROJECTS[name], reuse=chosen.reuse) for name in names]
    for table_of in (times, survivors, inconclusive):
        show(table_of(races))
    show(suggestions((each.project, each.adlc) for each in races))
    if chosen.reuse:
        print("mutmut's outcomes and times are from an earlier run.")
    for miss in misses:
        print(f"Missed: {miss}.")
    sys.exit(bool(misses))


if __name__ == "__main__":
    main()
