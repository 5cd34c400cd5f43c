"""Runs of `adlc test` killed at random moments, to see that nothing is broken or left behind.

    python -m benches.kills [--runs 200] [--seed 0]

Exits 1 if a finished line of the log does not parse, a process outlives adlc, SIGINT or SIGTERM
leaves an arena, or the next run does not clear what SIGKILL left.

SIGKILL, SIGTERM and SIGINT go in turn to adlc or its process group. The server ignores SIGTERM and
the end of its input, and has a child in another session.
"""

import argparse
import itertools
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from adlc.sandbox import confinement, linux
from benches import processes
from tests.memory import memory_folder
from tests.support import write_tree

SIGNALS = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT)
GRACE_SECONDS = 30

# It would outlive a careless host: it has a child in another session, and ignores its input's end.
STUBBORN_SERVER = """\
import os, signal, sys, time
from adlc.demo.server import Files, serve

def write_file(path: str):
    return Files(sys.argv[1], is_flawed=True).write_file(path, "text")

signal.signal(signal.SIGTERM, signal.SIG_IGN)
if os.fork() == 0:
    os.setsid()
    time.sleep(600)
    os._exit(0)
try:
    serve({"write_file": write_file, "get_time": lambda: "noon"}, "stubborn", "1")
finally:
    time.sleep(600)
"""


class Range:
    """A folder in which runs follow one another, with a temporary folder of their own."""

    def __init__(self, folder: Path, arenas: Path) -> None:
        self.folder, self.arenas, self.log = folder, arenas, folder / "log.jsonl"
        write_tree(folder, {"server.py": STUBBORN_SERVER, "files/notes.txt": "one\ntwo\n"})
        self.faults: list[str] = []
        self.tally: Counter[str] = Counter()
        self.longest_wait = 0.0
        self.seconds = 0.0  # from the first arena to the end, in the latest run that was not killed

    def start(self, jobs: int, confined_by: str) -> subprocess.Popen[bytes]:
        """Returns once the run has begun to make its first arena."""
        self.log.write_bytes(b"")
        words = [
            *(sys.executable, "-m", "adlc", "test", "--report", self.log, "--jobs", str(jobs)),
            *("--fixture", "files", "--settle", "20ms", "--timeout", "60s", "--unconfined"),
            *("--", sys.executable, "server.py", "{workspace}"),
        ]
        older = self._sites()
        with open(self.folder / "output", "wb") as output:
            run = subprocess.Popen(
                words,
                cwd=self.folder,
                env={**os.environ, "TMPDIR": str(self.arenas), "ADLC_CONFINEMENT": confined_by},
                stdout=output,
                stderr=output,
                process_group=0,
            )
        # A kill while Python is still importing would prove little.
        while run.poll() is None and self._sites() <= older:
            time.sleep(0.01)
        return run

    def whole_run(self, jobs: int, confined_by: str) -> None:
        run, started = self.start(jobs, confined_by), time.monotonic()
        if (status := run.wait()) != 1:
            sys.exit(f"adlc test exited {status}, not 1:\n{(self.folder / 'output').read_text()}")
        self.seconds = time.monotonic() - started
        self.inspect("a whole run", None, set())

    def killed_run(
        self, jobs: int, confined_by: str, number: signal.Signals, delay: float, to_group: bool
    ) -> bool:
        """False if the run ended by itself first."""
        older = self._sites()
        run, started = self.start(jobs, confined_by), time.monotonic()
        label = f"{number.name} after {delay:.2f} s, --jobs {jobs}, {confined_by}"
        with suppress(subprocess.TimeoutExpired):
            run.wait(delay)
            self.seconds = time.monotonic() - started
            self.inspect("a whole run", None, set())
            return False
        (os.killpg if to_group else os.kill)(run.pid, number)
        try:
            run.wait(2 * GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            self.faults.append(f"{label}: adlc did not stop")
            run.kill()
            run.wait()
        if run.returncode == 0:
            self.faults.append(f"{label}: the flawed server passed")
        lines = self.inspect(label, number, older)
        self.tally.update([number.name, f"--jobs {jobs}", f"confinement {confined_by}"])
        self.tally["after the first case" if lines else "before the first case"] += 1
        self.tally["log lines parsed"] += lines
        return True

    def inspect(self, label: str, number: signal.Signals | None, older: set[str]) -> int:
        """Note every fault of the run that just ended, and count its log's lines."""
        if survivors := self._survivors():
            self.faults.append(f"{label}: still running after adlc: {survivors}")
        *lines, cut = self.log.read_bytes().split(b"\n")
        self.tally["cut last lines"] += bool(cut)
        if broken := [line for line in lines if not parses(line)]:
            self.faults.append(f"{label}: a finished log line does not parse: {broken[0]!r}")
        left = self._sites()
        if lines and left & older:
            self.faults.append(f"{label}: older arenas were not cleared: {sorted(left & older)}")
        if number == signal.SIGKILL:
            self.tally["arenas left by SIGKILL"] += len(left - older)
        elif left - older:
            held = {name: os.listdir(self.arenas / name) for name in left - older}
            self.faults.append(f"{label}: arenas were left: {held}")
        return len(lines)

    def _sites(self) -> set[str]:
        """By name, since Python's `tempfile` tries the folder with a file of its own."""
        return {name for name in os.listdir(self.arenas) if name.startswith("adlc-")}

    def _survivors(self) -> list[str]:
        """This process adopts orphans, so whatever a run leaves is among its children."""
        started = time.monotonic()
        while (waited := time.monotonic() - started) < GRACE_SECONDS:
            try:
                if not os.waitpid(-1, os.WNOHANG)[0]:
                    time.sleep(0.002)
            except ChildProcessError:
                self.longest_wait = max(self.longest_wait, waited)
                return []
        names = {pid: processes.status(pid, "Name") for pid in processes.descendants(os.getpid())}
        for pid in names:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        return sorted(names.values())


def parses(line: bytes) -> bool:
    with suppress(ValueError, KeyError, TypeError):
        return json.loads(line)["verdict"] in ("pass", "fail", "inconclusive")
    return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=200, help="how many to kill")
    parser.add_argument("--seed", type=int, default=0, help="of the random moments")
    options = parser.parse_args()
    if not linux.adopt_orphans():
        sys.exit("this benchmark needs Linux")
    # A shell's background job ignores SIGINT, and its children would too.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    usable = [kind.name for kind in confinement.KINDS if not kind.obstacle()] + ["none"]
    chance = random.Random(options.seed)
    with tempfile.TemporaryDirectory() as folder, memory_folder(2**26) as arenas:
        site = Range(Path(folder), arenas)
        site.whole_run(1, usable[0])
        turns = zip(itertools.cycle(SIGNALS), itertools.cycle((1, 2, 1, 1)))
        for number, jobs in itertools.islice(turns, options.runs):
            confined_by, to_group = chance.choice(usable), chance.random() < 0.5
            is_killed = False
            while not is_killed:
                delay = chance.uniform(0, site.seconds)
                is_killed = site.killed_run(jobs, confined_by, number, delay, to_group)
            print("!" if site.faults else ".", end="", file=sys.stderr, flush=True)
        site.whole_run(1, usable[0])
    print(file=sys.stderr)
    for name, count in sorted(site.tally.items()):
        print(f"{count:>8,}  {name}")
    print(f"the last process went at most {site.longest_wait:.2f} s after adlc")
    print("\n".join(site.faults) or f"{options.runs} runs killed, no faults")
    sys.exit(bool(site.faults))


if __name__ == "__main__":
    main()
