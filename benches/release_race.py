"""`adlc test` beside its first release, on the same servers in one run.

    python -m benches.release_race [--only times|findings] [--rounds 1]

builds that release from the git history, prints the table of docs/performance.md, and exits 1 if
a bound is missed or a finding of the release is missing. Run it on an idle machine.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from benches import servers
from benches.yardstick import BUGS, LATEST, ONE_AT_A_TIME, result_for

RELEASE = "c4edfbd67cf3cc0dbb3230dd7a2f1d35a2ad5512"
BOUNDS = {"excel": 0.4, "git": 1.0, "filesystem": 1.0}
"""Of the release's time, for the cases of one call that it also has."""
FIRST_FINDING = 0.2
"""Of the time that excel's bound allows."""
# Otherwise the checkout would be compiled at every start, and the installed release would not.
_ENVIRONMENT = {**os.environ, "PYTHONDONTWRITEBYTECODE": ""}


@dataclass(frozen=True)
class Timing:
    seconds: float
    first_finding: float
    ids: frozenset[str]


def released_python() -> str:
    folder = servers.CACHE.parent / f"release-{RELEASE[:8]}"
    python = folder / "env/bin/python"
    if not (folder / "built").exists():
        shutil.rmtree(folder, ignore_errors=True)
        (folder / "source").mkdir(parents=True)
        uv = str(Path(sys.executable).with_name("uv"))
        for step in (
            ["git", "archive", "-o", f"{folder}/source.tar", RELEASE],
            ["tar", "-xf", f"{folder}/source.tar", "-C", f"{folder}/source"],
            [uv, "venv", "-q", "--no-project", "--python", sys.executable, f"{folder}/env"],
            [uv, "pip", "install", "-q", "--compile-bytecode", "-p", python, f"{folder}/source"],
        ):
            subprocess.run(step, cwd=servers.CACHE.parent.parent, check=True)
        (folder / "built").touch()
    return str(python)


def timed(python: str, server: str, *options: str) -> Timing:
    words = servers.offline(
        [python, "-m", "adlc", "test", "--json=r.json", *options, *servers.command(server)]
    )
    with tempfile.TemporaryDirectory() as folder:
        start, pipes = time.monotonic(), {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        with subprocess.Popen(words, cwd=folder, env=_ENVIRONMENT, text=True, **pipes) as run:
            found = [time.monotonic() - start for line in run.stderr if line.startswith("Found ")]
        seconds, result = time.monotonic() - start, json.loads(Path(folder, "r.json").read_text())
    return Timing(seconds, min(found, default=seconds), ids_in(result))


def ids_in(result: dict) -> frozenset[str]:
    return frozenset(finding["id"] for finding in result["findings"])


def times_hold(released: str, rounds: int) -> bool:
    print("| server | first release | now | ratio | first finding, then and now |")
    print("|---|---|---|---|---|")
    holds = True
    for server, bound in BOUNDS.items():
        pairs = [
            (timed(released, server), timed(sys.executable, server, ONE_AT_A_TIME))
            for _ in range(rounds)
        ]
        sides = list(zip(*pairs, strict=True))
        then, now = (statistics.median(run.seconds for run in side) for side in sides)
        early, first = (statistics.median(run.first_finding for run in side) for side in sides)
        holds &= now <= bound * then and all(old.ids <= new.ids for old, new in pairs)
        holds &= server != "excel" or first <= FIRST_FINDING * bound * then
        cells = f"{then:.1f} s | {now:.1f} s | {now / then:.2f} | {early:.1f} s, {first:.1f} s"
        print(f"| {server} | {cells} |", flush=True)
    return holds


def findings_hold(released: str) -> bool:
    runs = [(bug.server, v, bug.options(v, False)) for bug in BUGS for v in (bug.broken, bug.fixed)]
    runs += [(server, None, ()) for server in LATEST]
    total, lost, gained = 0, 0, 0
    for run in dict.fromkeys(runs):
        then, now = ids_in(result_for(*run, released)), ids_in(result_for(*run))
        total, lost, gained = total + len(then), lost + len(then - now), gained + len(now - then)
        if then != now:
            print(f"{run}: lost {sorted(then - now)}, gained {sorted(now - then)}", flush=True)
    print(f"{len(set(runs))} runs, {total} findings of the release: {lost} lost, {gained} gained")
    return not lost


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("times", "findings"))
    parser.add_argument("--rounds", type=int, default=1)
    chosen, python = parser.parse_args(), released_python()
    are_quick = chosen.only == "findings" or times_hold(python, chosen.rounds)
    are_same = chosen.only == "times" or findings_hold(python)
    sys.exit(not (are_quick and are_same))
