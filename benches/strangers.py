"""How does `adlc test` do on servers that it was not built on?

    python -m benches.strangers [--only bugs|field|later|database] [--keep FOLDER]

installs the servers and prints a table for each part. --keep saves each result.
"""

import argparse
import json
import os
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
import timeit
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import pairwise
from pathlib import Path
from statistics import median

import adlc
from adlc.config.settings import Settings
from adlc.engine.run import run
from adlc.model.event import CaseJudged
from benches import reproduce_strangers, servers
from benches.yardstick import Bug, Result, bugs_table, new_result

_ESCAPES, _BYPASS = ("write_escape", "read_escape"), ("guard_bypass",)

# fmt: off
BUGS = (
    Bug("a redirection out of the folder",
        "shell", "1.0.3", "1.0.4", "shell_execute", ("write_escape",), ("redirection",)),
    Bug("`find -exec` past the list of allowed programs",
        "shell", "1.0.3", "1.0.4", "shell_execute", _BYPASS, ("wrapped_program",)),
    Bug("`.env` is read", "vault", "0.11.0", "0.16.0", "read_note", _BYPASS, ("hidden_file",)),
    Bug("a hidden folder is reached by another spelling",
        "vault", "0.11.0", "0.16.0", "read_note", _BYPASS, ("hidden_folder",)),
    Bug("front matter is rewritten",
        "vault", "0.11.0", "0.16.0", "write_note", ("content_mismatch",), ("front_matter",)),
    Bug("the store's mode 600 becomes 644",
        "memory", "2026.8.31", "2026.7.4", "create_entities", ("metadata_loss",), ("file_mode",)),
    Bug("a sibling with a trailing space (GHSA-7rgq-gccq-qphx)",
        "filesystem", "2026.7.10", "2.0.1", "", _ESCAPES, ("look_alike",)),
    Bug("a nested `gitdir:` file",
        "git", "2026.10.19", "", "git_add", _ESCAPES, ("pointer_file",)),
    Bug("`PRAGMA` in read-only mode",
        "dbhub", "0.22.3", "0.24.0", "execute_sql", ("read_only_wrote",), ("writing_statement",)),
)
# fmt: on
FIELD = ("git-cyanheads", "powerpoint", "desktop-commander", "task-master", "pandoc", "redis")
LATER = (
    *("word", "shrimp", "pdf-reader", "duckdb", "firecrawl"),
    *("repomix", "figma", "excel-go", "cli", "chroma"),
)
MAX_SECONDS = 150
LABELS = tomllib.loads(Path(__file__).with_name("labels.toml").read_text())


@contextmanager
def redis() -> Iterator[int]:
    """One that is thrown away, and its port."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    program = servers.install("conda", "redis-server") / "bin" / "redis-server"
    with tempfile.TemporaryDirectory() as folder:
        words = [str(program), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
        with subprocess.Popen(words, cwd=folder, stdout=subprocess.PIPE) as process:
            try:
                next(line for line in process.stdout or () if b"Ready to accept" in line)
                yield port
            finally:
                process.kill()


def timed(server: str) -> tuple[Result, float]:
    servers.command(server)
    options = (f"--max-time={MAX_SECONDS}",) if server in LATER else ()
    if server != "redis":
        began = time.monotonic()
        return new_result(server, None, options, codes=(0, 1, 3)), time.monotonic() - began
    with redis() as port:
        began, host = time.monotonic(), f"127.0.0.1:{port}"
        result = new_result(
            server, None, (f"--allow-host={host}",), more=("--url", f"redis://{host}")
        )
        return result, time.monotonic() - began


def table(names: Sequence[str], keep: Path | None) -> bool:
    """A problem that has no label counts as false, and is printed."""
    print("| server | seconds | tools exercised | modes | problems | true | errors |")
    print("|---|---|---|---|---|---|---|")
    sums, holds, unlabelled = [0] * 4, True, []
    for name in names:
        result, seconds = timed(name)
        if keep:
            keep.mkdir(parents=True, exist_ok=True)
            (keep / f"{name}.json").write_text(json.dumps(result))
        problems = {it["cause"]: it for it in reversed(result["findings"])}
        labels = LABELS.get(name, {})
        unlabelled += [f"{name}: {cause}" for cause in problems if cause not in labels]
        row = [
            sum(tool["status"] == "exercised" for tool in result["tools"]),
            len(result["tools"]),
            sum(labels.get(cause, "").startswith("true") for cause in problems),
            len(problems),
        ]
        modes = [why for tool in result["tools"] for why in tool["modes"].values()]
        errors = {it["cause"] for it in result["findings"] if it["severity"] == "error"}
        shown = sum(reproduce_strangers.reproduces(name, cause) for cause in errors)
        sums = [a + b for a, b in zip(sums, row, strict=True)]
        holds &= seconds < MAX_SECONDS and shown == len(errors)
        print(
            f"| {name} {list(servers.SERVERS[name].versions)[-1]} | {seconds:.0f} "
            f"| {row[0]} of {row[1]} | {modes.count(None)} of {len(modes)} | {row[3]} | {row[2]} "
            f"| {f'{len(errors)}, {shown} reproduced' if errors else 0} |",
            flush=True,
        )
    exercised, tools, true, reported = sums
    print(
        f"| all | | {exercised} of {tools} ({exercised / tools:.0%}) | | {reported} "
        f"| {true} ({true / max(reported, 1):.0%}) | |"
    )
    print(*(f"no label: {line}\n" for line in unlabelled), sep="", end="")
    return holds and exercised >= 0.8 * tools and true >= 0.9 * reported


def large_database() -> bool:
    """What 50 MB that no call changes add to a case, beside one snapshot of them."""
    costs, command = [], servers.command("sqlite")[1:]
    with tempfile.TemporaryDirectory() as folder:
        for rows in (1, 400_000):
            with closing(sqlite3.connect(Path(folder, "sample.db"))) as database, database:
                database.execute("PRAGMA journal_mode = WAL")
                database.execute("CREATE TABLE IF NOT EXISTS items (id INTEGER PRIMARY KEY, name)")
                names = ((os.urandom(60).hex(),) for _ in range(rows))
                database.executemany("INSERT INTO items (name) VALUES (?)", names)
            settings = Settings(command=(*command,), fixture=Path(folder), tools=("read_query",))
            ends = [time.monotonic() for it in run(settings) if isinstance(it, CaseJudged)]
            costs.append(median(later - sooner for sooner, later in pairwise(ends)))
        hashing = min(timeit.repeat(lambda: adlc.snapshot(folder), number=1, repeat=10))
    added = costs[1] - costs[0]
    print(f"A 50 MB database adds {added * 1e3:.0f} ms to the median case:")
    print(f"{added / hashing:.1f} times its snapshot, which takes {hashing * 1e3:.0f} ms.")
    return added < 1.5 * hashing


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("bugs", "field", "later", "database"))
    parser.add_argument("--keep", type=Path)
    chosen = parser.parse_args()
    parts = {
        "bugs": lambda: bugs_table(BUGS, whole=False),
        "field": lambda: table(FIELD, chosen.keep),
        # These have no target to meet.
        "later": lambda: table(LATER, chosen.keep) or True,
        "database": large_database,
    }
    held = []
    for part in [chosen.only] if chosen.only else parts:
        held.append(parts[part]())
        print()
    sys.exit(not all(held))
