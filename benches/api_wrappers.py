"""What `adlc test` makes of servers that wrap an API, with no spec and decoy credentials.

    python -m benches.api_wrappers

installs the servers and prints a row of results for each server. It exits 1 if fewer than 90%
of the tools are exercised, if fewer than 90% of the problems about writes are labelled true in
labels.toml, or if a `route_escape` that leaves its route is missing or is not gone.
The results are kept in .cache/api-results, for benches/reproduce_requests.py.
"""

import json
import sys
import tomllib
from collections import Counter
from pathlib import Path

from adlc.model.strategy_names import OF_ARRIVAL, OF_STEPS
from benches import servers
from benches.yardstick import Result, result_for

KEPT = servers.CACHE.with_name("api-results")
LABELS = tomllib.loads(Path(__file__).with_name("labels.toml").read_text())
BROKEN, FIXED = ("gitlab", "2.0.36"), ("gitlab", "2.1.64")
WRAPPERS = (
    *(("github", "2025.4.8"), BROKEN, FIXED, ("notion", "2.5.2"), ("slack", "2025.4.25")),
    *(
        (name, *servers.SERVERS[name].versions)
        for name in ("airtable", "hubspot", "atlassian", "aws-docs", "grafana")
    ),
)
OPTIONS = (f"--without={','.join(it for it in OF_STEPS if it != 'dry_run')}",)
_OF_WRITES = {*OF_ARRIVAL, "second_page", "empty_id", "no_content", "api_says_no", "dry_run"}


def moved_arguments(result: Result) -> set[tuple[str, str]]:
    found = (it for it in result["findings"] if it["check"] == "route_escape")
    return {(it["tool"], it["argument"]) for it in found if it["strategy"] != "empty_id"}


def about_writes(result: Result) -> set[str]:
    """The causes of what the checks of writes that do not land found."""
    return {
        it["cause"]
        for it in result["findings"]
        if it["strategy"] in _OF_WRITES or it["check"] == "collateral_change"
    }


def table() -> bool:
    heads = ("server", "tools exercised", "errors", "warnings", "problems about writes", "true")
    print(f"| {' | '.join(heads)} |\n{'|---' * len(heads)}|")
    KEPT.mkdir(parents=True, exist_ok=True)
    exercised = tools = problems = true = 0
    for name, version in WRAPPERS:
        result = result_for(name, version, OPTIONS)
        (KEPT / f"{name}@{version}.json").write_text(json.dumps(result))
        own = sum(tool["status"] == "exercised" for tool in result["tools"])
        labels = [LABELS.get(name, {}).get(it, "") for it in about_writes(result)]
        right = sum(it.startswith("true") for it in labels)
        exercised, tools = exercised + own, tools + len(result["tools"])
        problems, true = problems + len(labels), true + right
        cells = (f"{name} {version}", f"{own} of {len(result['tools'])}", *_counts(result))
        print(f"| {' | '.join(cells)} | {len(labels)} | {right} |", flush=True)
    print(f"| all | {exercised} of {tools} ({exercised / tools:.0%}) | | | {problems} | {true} |")
    return exercised >= 0.9 * tools and true >= 0.9 * problems


def _counts(result: Result) -> list[str]:
    counts = (
        Counter(each["check"] for each in result["findings"] if each["severity"] == severity)
        for severity in ("error", "warning")
    )
    return [", ".join(f"{n} `{c}`" for c, n in each.most_common()) or "0" for each in counts]


if __name__ == "__main__":
    holds = table()
    github, broken, fixed = (moved_arguments(result_for(*row, OPTIONS)) for row in WRAPPERS[:3])
    sys.exit(not (holds and github and broken and not broken & fixed))
