"""Does adlc find published bugs of wrappers that said success and saved the wrong thing?

    python -m benches.saved_wrong [--keep FOLDER] [NAME ...]

tests the tool of each report in saved_wrong.toml, in the version with the bug and in the one that
fixes it, and prints what was found there. It exits 1 if a bug that lists `found_as` is missed, or
is still reported after its fix.

A model chose the reports before adlc was run on any. adlc has since been tuned on them.
"""

import argparse
import json
import sys
import tomllib
from pathlib import Path
from typing import Any

from benches import servers
from benches.yardstick import Result, new_result

Report = dict[str, Any]

REPORTS: list[Report] = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())["bug"]


def result_of(report: Report, version: str, keep: Path | None) -> Result | None:
    """None if the server could not be tested."""
    name = f"saved-wrong-{report['name']}"
    servers.SERVERS[name] = servers.Server(
        report["registry"],
        report["package"],
        report["program"],
        report.get("arguments", ""),
        {version: report.get("beside", ())},
        report.get("env", {}),
    )
    try:
        result = new_result(name, version, (f"--tool={report['tool']}",), codes=(0, 1, 3))
    except (RuntimeError, FileNotFoundError):
        return None
    if keep:
        keep.mkdir(parents=True, exist_ok=True)
        (keep / f"{report['name']}@{version}.json").write_text(json.dumps(result))
    return result


def shows(report: Report, result: Result | None) -> bool:
    return any(
        [it["check"], it["strategy"]] == report.get("found_as")
        and report.get("argument", "") in (it["argument"] or report.get("argument", ""))
        and report.get("says", "") in it["detail"]
        for it in (result["findings"] if result else ())
    )


def table(reports: list[Report], keep: Path | None) -> bool:
    print("| bug | server | has it | found as | fixed in | there |\n|---|---|---|---|---|---|")
    holds = True
    for report in reports:
        is_found = shows(report, result_of(report, report["broken"], keep))
        fixed = report.get("fixed", "")
        is_left = bool(fixed) and shows(report, result_of(report, fixed, keep))
        holds &= is_found == ("found_as" in report) and not is_left
        found = f"`{report['found_as'][0]}`" if is_found else "missed"
        after = "still reported" if is_left else "silent" if fixed and is_found else ""
        cells = (report["title"], report["package"], report["broken"], found, fixed, after)
        print(f"| {' | '.join(cells)} |", flush=True)
    return holds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--keep", type=Path)
    chosen = parser.parse_args()
    wanted = [it for it in REPORTS if not chosen.names or it["name"] in chosen.names]
    sys.exit(not table(wanted, chosen.keep))
