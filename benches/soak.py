"""One long run of `adlc test`, to see that memory, open files and child processes stay flat.

    python -m benches.soak [--cases 100000]

Exits 1 if any of them grows after the warm-up. In that, each job fills its bounded record of the
latest cases, and until the first tool is finished adlc gathers a profile of every tool.
"""

import argparse
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benches import processes
from tests.memory import memory_folder
from tests.support import write_tree

WARM_UP = 4_000
PARTS = 10
# How far a later part may lie above the first.
ALLOWED = {"mebibytes": 3.0, "files": 2, "children": 0}

# The same three tools under many names, so that every part of the run has every kind of case.
SERVER = """\
import sys
from adlc.demo.server import Files, serve

def get_largest(*numbers):
    return str(max(numbers))[:20]

get_largest.__annotations__ = {f"number_{n}": int for n in range(50)}
files = Files(sys.argv[1], is_flawed=False)
group = (files.write_file, files.read_file, get_largest)
tools = {f"{tool.__name__}_{n}": tool for n in range(int(sys.argv[2])) for tool in group}
serve(tools, "soak", "1")
"""


@dataclass(frozen=True)
class Sample:
    cases: int
    mebibytes: float
    files: int
    children: int


def command(folder: Path, groups: int) -> list[str]:
    write_tree(folder, {"server.py": SERVER, "files/notes.txt": "one\ntwo\n", "log.jsonl": ""})
    return [
        *(sys.executable, "-m", "adlc", "test", "--fixture", "files", "--report", "log.jsonl"),
        *("--jobs", "2", "--timeout", "60s", "--thorough"),
        *("--", sys.executable, "server.py", "{workspace}", str(groups)),
    ]


def watch(folder: Path, groups: int) -> tuple[int, list[Sample]]:
    """The number of cases in a run, and samples of adlc and its workers while they ran."""
    words, samples, cases = command(folder, groups), [], 0
    with (
        open(folder / "output", "wb") as output,
        open(folder / "log.jsonl", "rb") as log,
        memory_folder(2**26) as arenas,
        subprocess.Popen(
            words, cwd=folder, env={**os.environ, "TMPDIR": arenas}, stdout=output, stderr=output
        ) as run,
    ):
        while run.poll() is None:
            time.sleep(0.05 if cases < 3 * WARM_UP else 0.25)
            if not (more := log.read().count(b"\n")):
                continue
            cases += more
            if not samples and b": exercised" not in (folder / "output").read_bytes():
                continue
            family = processes.descendants(run.pid)
            own = [run.pid, *(p for p in family if processes.status(p, "PPid") == str(run.pid))]
            sample = Sample(
                cases,
                sum(int(processes.status(pid, "VmRSS") or 0) for pid in own) / 1024,
                sum(map(processes.open_files, own)),
                len(family),
            )
            samples.append(sample)
        cases += log.read().count(b"\n")
    # After its last case the run may already have been shutting down.
    samples = [sample for sample in samples if sample.cases < cases]
    if run.returncode:
        sys.exit(f"adlc test exited {run.returncode}:\n{(folder / 'output').read_text()}")
    return cases, samples


def medians(samples: Sequence[Sample]) -> list[Sample]:
    """One for each part of the run after the warm-up. Of files it has the fewest, since a
    snapshot holds some for a moment."""
    steady = [sample for sample in samples if sample.cases >= WARM_UP]
    if len(steady) < 2:
        sys.exit("too few samples after the warm-up; raise --cases")
    size = math.ceil(len(steady) / PARTS)
    return [
        Sample(
            part[-1].cases,
            statistics.median_low(sample.mebibytes for sample in part),
            min(sample.files for sample in part),
            statistics.median_low(sample.children for sample in part),
        )
        for part in (steady[start : start + size] for start in range(0, len(steady), size))
    ]


def growth(parts: Sequence[Sample]) -> list[str]:
    first = parts[0]
    return [
        f"{name} grew from {getattr(first, name):g} to {most:g}"
        for name, allowed in ALLOWED.items()
        if (most := max(getattr(part, name) for part in parts)) > getattr(first, name) + allowed
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cases", type=int, default=100_000, help="run at least this many")
    wanted = parser.parse_args().cases
    with tempfile.TemporaryDirectory() as folder:
        per_group, _ = watch(Path(folder), 1)
        started = time.monotonic()
        cases, samples = watch(Path(folder), math.ceil(wanted / per_group))
    print(f"{cases:,} cases in {time.monotonic() - started:.0f} s, {len(samples):,} samples")
    parts = medians(samples)
    first = next(sample for sample in samples if sample.cases >= WARM_UP)
    print(f"{'cases':>9} {'MiB':>7} {'files':>6} {'children':>9}")
    for part in (first, *parts):
        print(f"{part.cases:>9,} {part.mebibytes:>7.1f} {part.files:>6} {part.children:>9}")
    faults = growth(parts) + [f"only {cases:,} cases ran"] * (cases < wanted)
    print("; ".join(faults) or "flat")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
