"""How does `adlc test` do on the most downloaded servers, and how fast is it beside a release?

    python -m benches.popular [--keep FOLDER] [--beside PYTHON] [NAME ...]

installs the servers and prints the rows behind docs/results.md. It exits 1 unless all but one of
those that need no internet end with a verdict in time and with 80% of their tools exercised, their
median run is quick, 90% of their problems are labelled true, each error is shown again without
adlc, and the others say what they need.

With --beside, it tests four other servers with this adlc and with the one that PYTHON has. It then
exits 1 if this one takes over half the time on any, or lacks one of the other's errors.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import median

from benches import servers
from benches.strangers import LABELS
from benches.yardstick import Result, new_result

OFFLINE = (
    *("playwright", "context7", "thinking", "azure-devops", "supabase", "everything", "gmail"),
    *("n8n", "mongodb", "sentry", "eslint", "kubernetes", "duckdb-ktanaka"),
)
NEEDS = {"stripe": "relays", "qdrant": "--download", "aws-api": "--download"}
TIMED = (("filesystem", None), ("git", None), ("excel", None), ("gitlab", "2.0.36"))
MAX_SECONDS, MAX_MEDIAN = 120, 30


def table(names: Sequence[str], keep: Path) -> bool:
    """A problem that has no label counts as false, and is printed."""
    print("| server | seconds | verdict | tools exercised | problems | true |\n" + "|---" * 6 + "|")
    keep.mkdir(parents=True, exist_ok=True)
    times, well, labels = [], 0, {}
    for name in names:
        result, seconds = _timed(name, None, sys.executable, f"--max-time={MAX_SECONDS}")
        (keep / f"{name}.json").write_text(json.dumps(result))
        exercised = sum(tool["status"] == "exercised" for tool in result["tools"])
        times.append(seconds)
        has_verdict = result["status"] != "inconclusive" and not result["cut_short"]
        well += has_verdict and exercised >= 0.8 * len(result["tools"])
        own = {it["cause"]: LABELS.get(name, {}).get(it["cause"], "") for it in result["findings"]}
        labels |= {f"{name}: {cause}": label for cause, label in own.items()}
        server = servers.SERVERS[name]
        cells = (
            f"`{server.package}` {[*server.versions][-1]}",
            f"{seconds:.0f}",
            "cut short" if result["cut_short"] else result["status"],
            f"{exercised} of {len(result['tools'])}",
            *(str(len(own)), str(sum(it.startswith("true") for it in own.values()))),
        )
        print(f"| {' | '.join(cells)} |", flush=True)
    true = sum(it.startswith("true") for it in labels.values())
    print(f"\n{well} of {len(names)} were well tested. The median run took {median(times):.0f} s.")
    print(*(f"no label: {cause}\n" for cause in labels if not labels[cause]), sep="", end="")
    is_well = well >= len(names) - 1 and median(times) < MAX_MEDIAN and true >= 0.9 * len(labels)
    code = 'ip link set lo up; "$0" -m benches.reproduce_popular "$1"'
    again = subprocess.run(["unshare", "-rnm", "sh", "-c", code, sys.executable, keep])
    return is_well and again.returncode == 0


def says_its_need(name: str) -> bool:
    servers.command(name)
    began, said = time.monotonic(), ""
    try:
        new_result(name, options=(f"--max-time={MAX_SECONDS}",))
    except RuntimeError as error:
        said = str(error)
    verb = "says" if NEEDS[name] in said else "does NOT say"
    print(f"{name} stops after {time.monotonic() - began:.0f} s, and {verb} {NEEDS[name]!r}.")
    return NEEDS[name] in said


def beside(python: str) -> bool:
    print("| server | the release | now | ratio | its errors that are found |\n" + "|---" * 5 + "|")
    holds = True
    for name, version in TIMED:
        (old, before), (new, after) = (_timed(name, version, it) for it in (python, sys.executable))
        kept = _errors(old) & _errors(new)
        holds &= after <= before / 2 and kept == _errors(old)
        cells = (name, f"{before:.0f} s", f"{after:.0f} s", f"{after / before:.2f}")
        print(f"| {' | '.join(cells)} | {len(kept)} of {len(_errors(old))} |", flush=True)
    return holds


def _timed(name: str, version: str | None, python: str, *options: str) -> tuple[Result, float]:
    servers.command(name, version)
    began = time.monotonic()
    result = new_result(name, version, options, python, codes=(0, 1, 3))
    return result, time.monotonic() - began


def _errors(result: Result) -> set[str]:
    return {it["id"] for it in result["findings"] if it["severity"] == "error"}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*OFFLINE, *NEEDS])
    parser.add_argument("--keep", type=Path, default=servers.CACHE.with_name("popular"))
    parser.add_argument("--beside", metavar="PYTHON")
    chosen = parser.parse_args()
    os.environ["PATH"] += f":{servers.install('conda', 'mongodb') / 'bin'}"
    if chosen.beside:
        sys.exit(not beside(chosen.beside))
    offline = [it for it in chosen.names if it not in NEEDS]
    held = [table(offline, chosen.keep)] if offline else []
    sys.exit(not all([*held, *(says_its_need(it) for it in chosen.names if it in NEEDS)]))
