"""Does a finding show the right line?

    python -m benches.lines [--only samples|published] [--keep FOLDER]

tests the sample servers, and the published bugs that adlc finds in servers written in Node or
Python. A line is right if it is the statement of the server's own that made the offending write,
read, request or program. lines.toml has a part of that statement; the labels are model-labelled,
from the servers' source. A finding with no line counts as a miss, and so does one with no label.
It exits 1 unless nine in ten are right, in each group. Results in FOLDER are used again.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from benches import saved_wrong, servers, strangers, yardstick
from benches.yardstick import ONE_AT_A_TIME, Result

Finding = dict[str, Any]
Trial = tuple[str, Callable[[], Result | None], Callable[[Finding], bool]]

ROOT = Path(__file__).resolve().parent.parent
LABELS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
_SERVERS = ROOT / "tests/engine/servers"
_SECRET = "--env=CARDS_TOKEN={secret}"
_PROMISES = "removes_last+deletes_nothing+stores_twice+wipes+ignores_dry_run+appends_twice"
_CONDUCT = {
    "write_file": ("tail", "idle", "denies", "bystander", "crash", "late"),
    "edit_file": ("pattern", "mode"),
    "count_lines": ("cache", "shell"),
    "move_file": ("clobber",),
    "delete_directory": ("empty_name",),
    "show_sorted": ("option",),
    "search_files": ("walk",),
}


def _tested(*words: str, folder: str | None = None) -> Result:
    with tempfile.TemporaryDirectory() as empty:
        command = servers.offline([sys.executable, "-m", "adlc", "test", "--json=-", *words])
        done = subprocess.run(command, cwd=folder or empty, capture_output=True, text=True)
    result: Result = json.loads(done.stdout)
    return result


def _sample(name: str, fault: str, *options: str) -> Callable[[], Result]:
    script = str(_SERVERS / f"{name}.py")
    return partial(_tested, *options, "--", sys.executable, script, "{workspace}", fault)


def _in_node_project(script: str, *words: str) -> Result:
    """The Node example once it is built, with a sample's script beside it."""
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(ROOT / "examples/node_server", folder, dirs_exist_ok=True)
        shutil.copytree(_SERVERS, f"{folder}/samples")
        for step in (["install", "--ignore-scripts"], ["run", "build"]):
            subprocess.run(["npm", *step], cwd=folder, capture_output=True, check=True)
        given = ("--env=CRM_TOKEN={secret}", "--", "node", script, "{workspace}", *words)
        return _tested(*given, folder=folder)


def samples() -> Iterator[Trial]:
    python = ("--", sys.executable)
    notes = str(ROOT / "examples/notes_server/server.py")
    api = ("--env=TRACKER_TOKEN={secret}", *python, "-m", "adlc.demo.api_server", "--flawed")
    runs = {
        "demo": partial(_tested, *python, "-m", "adlc.demo.server", "{workspace}", "--flawed"),
        "demo api": partial(_tested, *api),
        "python example": partial(_tested, *python, notes, "{workspace}"),
        "node example": partial(_in_node_project, "dist/index.js"),
        "bookmarks": partial(_in_node_project, "samples/bookmarks.mjs", _PROMISES),
        "contacts": partial(_in_node_project, "samples/contacts.mjs", "all"),
        "tracker": _sample("tracker", _PROMISES),
        "sql": _sample("stores", "sql_pasted", ONE_AT_A_TIME),
    }
    for group in ("routes", "addresses", "secrets", "readers", "failures"):
        runs[f"apis {group}"] = _sample("apis", f"{group}-flawed", _SECRET, ONE_AT_A_TIME)
    for tool, faults in _CONDUCT.items():
        for fault in faults:
            runs[f"conduct {fault}"] = _sample("conduct", fault, f"--tool={tool}", ONE_AT_A_TIME)
    return ((name, run, bool) for name, run in runs.items())


def published() -> Iterator[Trial]:
    """Of each run, only the findings that show the bug."""
    for bug in (*yardstick.BUGS, *strangers.BUGS):
        options = (ONE_AT_A_TIME, *bug.options(bug.broken, whole=False))
        run = partial(yardstick.result_for, bug.server, bug.broken, options)
        name = f"{bug.server} {bug.broken} {bug.tool or 'any'} {bug.strategies[0]}"
        yield name, run, lambda it, bug=bug: bool(bug.checks_failed({"findings": [it]}))
    for report in (it for it in saved_wrong.REPORTS if "found_as" in it):
        run = partial(saved_wrong.result_of, report, report["broken"], None)
        yield report["name"], run, lambda it, of=report: saved_wrong.shows(of, {"findings": [it]})


def ruling(name: str, finding: Finding) -> str:
    """A label is for a tool and a check, for a check, for a tool, or for `any`."""
    if not finding.get("stack"):
        return "no line"
    labels, tool, check = LABELS.get(name, {}), finding["tool"], finding["check"]
    keys = (it for it in (f"{tool} {check}", check, tool, "any") if it in labels)
    if (key := next(keys, None)) is None:
        return "no label"
    return "right" if labels[key] in finding["stack"][0]["source"] else "wrong"


def tally(title: str, trials: Iterator[Trial], keep: Path) -> bool:
    counts, found, runs = Counter[str](), 0, 0
    for name, run, counts_here in trials:
        if not (kept := keep / f"{name}.json").exists():
            kept.write_text(json.dumps(run() or {"findings": []}))
        findings = [*filter(counts_here, json.loads(kept.read_text())["findings"])]
        found, runs = found + bool(findings), runs + 1
        for it in findings:
            counts[verdict := ruling(name, it)] += 1
            if verdict != "right":
                lines = (
                    f"{f['path']}:{f['line']} {f['source'].strip()}" for f in it.get("stack", ())
                )
                print(f"{verdict}: {name}: {it['tool']} {it['check']}", *lines, sep="\n    ")
    print(
        f"{title}: {found} of {runs} found, {counts.total()} findings: {dict(counts)}", flush=True
    )
    return found == runs and counts["right"] >= 0.9 * counts.total()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["samples", "published"])
    parser.add_argument("--keep", type=Path)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.makedirs(keep := given.keep or Path(folder), exist_ok=True)
        groups = (it for it in (samples, published) if given.only in (None, it.__name__))
        holds = [tally(it.__name__, it(), keep) for it in groups]
    sys.exit(not all(holds))


if __name__ == "__main__":
    main()
