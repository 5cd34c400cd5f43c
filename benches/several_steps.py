"""Are the faults that take several steps found where they are, and only there, in every run?

    python -m benches.several_steps [--runs N] [--busy]

prints a row for each fault. With --busy, a process spins on each core meanwhile.
"""

import argparse
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import NamedTuple

from adlc.engine.pool import processors
from adlc.model.strategy_names import OF_BYSTANDERS, OF_STEPS
from adlc.strategies.strategy import strategies
from benches import servers
from benches.yardstick import new_result


class Row(NamedTuple):
    title: str
    server: str
    tool: str
    check: str
    strategy: str
    has_it: tuple[str, ...]
    lacks_it: tuple[str, ...] = ()


# fmt: off
ROWS = (
    Row("edits sent together lose one", "filesystem", "edit_file", "lost_update", "together",
        tuple(servers.SERVERS["filesystem"].versions)),
    Row("entities created together lose one", "memory", "create_entities", "lost_update",
        "together", ("2025.9.25", "2026.8.31")),
    Row("a full disk destroys the file being edited", "filesystem", "edit_file", "torn_write",
        "full_disk", ("2025.3.28", "2.0.1", "2.3.0"), ("2025.7.1", "2026.8.31")),
    Row("a full disk destroys the store", "memory", "create_entities", "torn_write", "full_disk",
        ("2025.9.25",), ("2026.8.31",)),
    Row('an absent name is "deleted successfully"', "memory", "delete_entities",
        "success_but_unchanged", "absent_item", ("2026.8.31",)),
    Row("a name twice in a batch is stored twice", "memory", "create_entities", "duplicate_record",
        "repeated_item", ("2026.8.31",)),
)
# fmt: on


def rows_found(server: str, version: str, rows: tuple[Row, ...] = ROWS) -> set[Row]:
    """In one run on the rows' tools, by their strategies. Any finding of a row's check counts
    where it should be silent."""
    own = [row for row in rows if row.server == server and version in row.has_it + row.lacks_it]
    others = {*strategies(), *OF_STEPS, *OF_BYSTANDERS} - {row.strategy for row in own}
    options = [f"--without={','.join(others)}", *{f"--tool={row.tool}" for row in own}]
    result = new_result(server, version, ("--jobs=1", *options))
    if result["status"] != "pass":
        raise RuntimeError(f"{server} {version}: {result['summary']}")
    findings = result["findings"]
    found = {(each["check"], each["tool"], each["strategy"]) for each in findings}
    checks = {each["check"] for each in findings}
    return {
        row
        for row in own
        if (row.check, row.tool, row.strategy) in found
        or (version in row.lacks_it and row.check in checks)
    }


def table(runs: int, at_once: int) -> bool:
    pairs = sorted({(row.server, it) for row in ROWS for it in row.has_it + row.lacks_it})
    counts = Counter[tuple[Row, str]]()
    with ThreadPoolExecutor(at_once) as pool:
        for (_, version), found in zip(
            pairs * runs, pool.map(lambda it: rows_found(*it), pairs * runs), strict=True
        ):
            counts.update((row, version) for row in found)
    print("| fault | found as | server | has it | runs | does not | runs |\n" + "|---" * 7 + "|")
    holds = True
    for row in ROWS:
        fewest = min(counts[row, version] for version in row.has_it)
        most = max((counts[row, version] for version in row.lacks_it), default=0)
        holds &= (fewest, most) == (runs, 0)
        silent = f"{runs - most} of {runs}" if row.lacks_it else ""
        cells = (row.title, f"`{row.check}`", row.server, ", ".join(row.has_it))
        print(f"| {' | '.join((*cells, f'{fewest} of {runs}', ', '.join(row.lacks_it), silent))} |")
    return holds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--busy", action="store_true")
    chosen = parser.parse_args()
    with ExitStack() as stack:
        for _ in range(processors() * chosen.busy):
            spinner = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while 1: pass"]))
            stack.callback(spinner.kill)
        sys.exit(not table(chosen.runs, 2 * processors() if chosen.busy else 1))
