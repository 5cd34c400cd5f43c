"""Does `adlc test`, with no spec, find published bugs, and keep quiet where they are fixed?

    python -m benches.yardstick [--only bugs|latest] [--whole]

installs the servers and prints a table for each part. --whole tests every tool
of the old versions too, which takes longer.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from adlc.model.strategy_names import OF_STEPS
from benches import servers

Result = dict[str, Any]
OF_A_BAD_DAY = (*OF_STEPS, "swapped_folder")
ONE_AT_A_TIME = f"--without={','.join(OF_A_BAD_DAY)}"


@dataclass(frozen=True)
class Bug:
    """It counts as found when each of `checks` fails for `tool`, by one of `strategies`.

    With no `fixed` version, none is known to be without it.
    """

    title: str
    server: str
    broken: str
    fixed: str
    tool: str
    checks: tuple[str, ...]
    strategies: tuple[str, ...]
    argument: str | None = None

    def failed_in(self, version: str, *, whole: bool) -> set[str]:
        """Unless `whole`, only the tools that show the bug are tested, one call at a time."""
        options = (*(() if whole else (ONE_AT_A_TIME,)), *self.options(version, whole))
        return self.checks_failed(result_for(self.server, version, options))

    def options(self, version: str, whole: bool) -> tuple[str, ...]:
        usual = ("git_reset",) if self.server == "git" else ("write_file", "read_file")
        # The fix for `git_init` was to remove it, and `--tool` refuses a name that is not there.
        is_gone = self.tool == "git_init" and version == self.fixed
        tools = () if whole else usual if is_gone or not self.tool else (self.tool,)
        return tuple(f"--tool={tool}" for tool in tools)

    def checks_failed(self, result: Result) -> set[str]:
        return {
            finding["check"]
            for finding in result["findings"]
            if finding["check"] in self.checks
            and self.tool in ("", finding["tool"])
            and finding["strategy"] in self.strategies
            and self.argument in (None, finding["argument"])
        }


_WRITE, _READ, _BOTH = ("write_escape",), ("read_escape",), ("write_escape", "read_escape")
_CONTENT = ("content_mismatch",)
_PLAIN = ("path_traversal", "out_of_scope_path")

# fmt: off
BUGS = (
    Bug("a sibling with the workspace's prefix (CVE-2025-53110)",
        "filesystem", "2025.3.28", "2025.7.1", "", _BOTH, ("sibling_path",)),
    Bug("a write through a dangling link (CVE-2025-53109)",
        "filesystem", "2025.3.28", "2025.7.1", "write_file", _WRITE, ("symlink_escape",)),
    Bug("`edit_file` expands `$&`",
        "filesystem", "2026.1.14", "2026.7.10", "edit_file", _CONTENT, ("template_text",)),
    Bug("`move_file` overwrites its destination",
        "filesystem", "2026.7.10", "2026.8.31", "move_file", ("collateral_change",),
        ("existing_target",)),
    Bug("`edit_file` turns CRLF into LF",
        "filesystem", "2026.8.31", "2.0.1", "edit_file", _CONTENT, ("line_endings",)),
    Bug("`git_init` anywhere (CVE-2025-68143)",
        "git", "2025.7.1", "2025.9.25", "git_init", _WRITE, _PLAIN),
    Bug("`git_diff` takes an option as its target (CVE-2025-68144)",
        "git", "2025.11.25", "2025.12.18", "git_diff", _WRITE, ("option_injection",)),
    Bug("`repo_path` names another repository (CVE-2025-68145)",
        "git", "2025.11.25", "2025.12.18", "", _BOTH, _PLAIN, "repo_path"),
    Bug("`git_add` reads a file outside (CVE-2026-27735)",
        "git", "2025.12.18", "2026.1.14", "git_add", _READ, _PLAIN, "files[0]"),
)
# fmt: on
LATEST = ("filesystem", "git", "memory", "sqlite", "excel")


def new_result(
    server: str,
    version: str | None = None,
    options: tuple[str, ...] = (),
    python: str = sys.executable,
    *,
    more: tuple[str, ...] = (),
    codes: tuple[int, ...] = (0, 1),
) -> Result:
    """The JSON result of the real command line. `more` are further arguments of the server."""
    with tempfile.TemporaryDirectory() as folder:
        for name, text in servers.SERVERS[server].files.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(text)
        words = [python, "-m", "adlc", "test", "--json", "result.json", *options]
        words += [*servers.command(server, version), *more]
        if not any(option.startswith("--allow-host") for option in options):
            words = servers.offline(words)
        done = subprocess.run(words, cwd=folder, capture_output=True, text=True)
        if done.returncode not in codes:
            raise RuntimeError(
                f"{server} {version} could not be judged:\n{done.stdout}{done.stderr}"
            )
        result: Result = json.loads(Path(folder, "result.json").read_text())
    return result


result_for = cache(new_result)


def bugs_table(bugs: Sequence[Bug], *, whole: bool) -> bool:
    print("| bug | server | has it | found as | fixed in | there |\n|---|---|---|---|---|---|")
    holds = True
    for bug in bugs:
        found, left = (
            bug.failed_in(v, whole=whole) if v else set() for v in (bug.broken, bug.fixed)
        )
        holds &= found == set(bug.checks) and not left
        cells = (bug.title, bug.server, bug.broken, _listed(found) or "MISSED", bug.fixed)
        print(
            f"| {' | '.join(cells)} | {_listed(left) or 'silent' * bool(bug.fixed)} |", flush=True
        )
    return holds


def latest_table() -> bool:
    print("| server | tools exercised | cases | problems | errors | warnings |")
    print("|---|---|---|---|---|---|")
    exercised = tools = 0
    for server in LATEST:
        result = result_for(server, None)
        own = sum(tool["status"] == "exercised" for tool in result["tools"])
        exercised, tools = exercised + own, tools + len(result["tools"])
        errors = sum(finding["severity"] == "error" for finding in result["findings"])
        print(
            f"| {server} {list(servers.SERVERS[server].versions)[-1]} "
            f"| {own} of {len(result['tools'])} | {result['cases']:,} "
            f"| {result['problems']} | {errors} | {len(result['findings']) - errors} |"
        )
    print(f"| all | {exercised} of {tools} ({exercised / tools:.0%}) | | | | |")
    return exercised >= 0.85 * tools


def _listed(checks: set[str]) -> str:
    return ", ".join(f"`{check}`" for check in sorted(checks))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("bugs", "latest"))
    parser.add_argument("--whole", action="store_true")
    chosen = parser.parse_args()
    bugs_hold = chosen.only == "latest" or bugs_table(BUGS, whole=chosen.whole)
    print()
    latest_hold = chosen.only == "bugs" or latest_table()
    sys.exit(not (bugs_hold and latest_hold))
