"""`adlc gauntlet tests` on suites that are async or start programs, beside the released adlc.

    python -m benches.own_suites [--only NAME] [--reuse]

prints the time and the outcomes for each, and exits 1 if a bound is missed. It builds the release
from git's history. Run it on an idle machine.
"""

import argparse
import compileall
import json
import subprocess
import sys
from dataclasses import astuple
from pathlib import Path

from benches.mutmut_projects import CACHE, ROOT, Project, Times, install
from benches.mutmut_race import AdlcRun, Table, cells, ratios, run_adlc, suggestions

RELEASE = "f19b2ba5241f05b172c439c4dffb29a06bf751ce"
MOST_CPU = 0.5
"""Of the release's, which runs where there are `GAPS`."""
_ASYNC = "pytest", "pytest-cov", "pytest-asyncio"
_SERVER = *_ASYNC, "pytest-env", "pytest-mock", "mcp<2"
SUITES = {
    project.name: project
    for project in (
        Project(
            "mcp-server-git",
            "2026.10.19",
            options=("--deselect", "tests/test_protocol.py::test_list_tools_matches_wire_snapshot"),
            # It reads its version from the installed package.
            needs=(*_ASYNC, "mcp-server-git==2026.10.19"),
        ),
        Project(
            "async-lru",
            "2.5.0",
            options=("--no-cov", "-o", "asyncio_default_fixture_loop_scope=function"),
            needs=(*_ASYNC, "pytest-timeout"),
        ),
        Project("pathspec", "1.1.1", needs=("pytest",)),
        Project("mcp-shell-server", "1.1.14", needs=(*_SERVER, "mcp-shell-server==1.1.14")),
        Project(
            "mcp-text-editor",
            "1.0.2",
            # These two fail for root.
            options=("-k", "not contents_permission_error and not write_permission_error"),
            needs=(*_SERVER, "chardet"),
        ),
    )
}
# Gaps that were confirmed by editing the source: a function, text on its line, and the edit's.
GAPS = {
    "mcp-server-git": [("git_create_branch", "any(", "all("), ("git_log", "max_count: int", "11")],
    "async-lru": [("__init__", "self.__name__ =", "pass"), ("", "**kwargs)", "*args)")],
}


def released() -> Path:
    site = CACHE / "release"
    if not site.exists():
        pip = [sys.executable, "-m", "uv", "pip", "install", "-q", "--no-deps", "--target", site]
        subprocess.run([*pip, "--compile-bytecode", f"git+file://{ROOT}@{RELEASE}"], check=True)
    return site


def run_release(project: Project, *, reuse: bool) -> AdlcRun:
    saved = CACHE / f"{project.name}-release-run.json"
    if not (reuse and saved.exists()):
        saved.write_text(json.dumps(astuple(run_adlc(project, "release", released()))))
    times, defendants = json.loads(saved.read_text())
    return AdlcRun(Times(*times), defendants)


def _is_escape_at(ruling: dict, function: str, written: str, instead: str) -> bool:
    excerpt = ruling.get("excerpt") or {}
    if ruling["outcome"] != "escaped" or not excerpt.get("span"):
        return False
    line = excerpt["lines"][excerpt["span"][0] - excerpt["first"]]
    return ruling["target"].endswith(function) and written in line and instead in excerpt["instead"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=SUITES)
    parser.add_argument("--reuse", action="store_true", help="take the release's saved run")
    chosen = parser.parse_args()
    projects = [SUITES[chosen.only]] if chosen.only else list(SUITES.values())
    install(projects)
    compileall.compile_dir(ROOT / "python" / "adlc", quiet=2)
    table, runs = Table(("project", "adlc", "seconds", "CPU seconds", "outcomes")), []
    for project in projects:
        runs.append((project, new := run_adlc(project, "adlc")))
        table.rows.append((f"{project.name} {project.version}", "now", *cells(new)))
        if project.name in GAPS:
            old = run_release(project, reuse=chosen.reuse)
            table.rows.append(("", "released", *cells(old)))
            table.rows.append(("", "now / released", *ratios(new.times, old.times), ""))
            if new.times.cpu > MOST_CPU * old.times.cpu:
                table.misses.append(f"{project.name} is over {MOST_CPU:.0%} of the release's CPU")
        for gap in GAPS.get(project.name, ()):
            if not any(_is_escape_at(ruling, *gap) for ruling in new.defendants):
                table.misses.append(f"{project.name} has no escape at `{gap[1]}`")
    print(table, flush=True)
    print(pasted := suggestions(runs))
    for miss in (misses := table.misses + pasted.misses):
        print(f"Missed: {miss}.")
    sys.exit(bool(misses))


if __name__ == "__main__":
    main()
