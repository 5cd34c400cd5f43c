"""Each finding of several steps in the latest servers, shown again without adlc's supervisor.

    python -m benches.reproduce_steps [SERVER ...]

adlc gives the calls and the sample files. The calls are then sent in raw JSON-RPC. A limit on
the size of files plays the full disk, strace the kill, and a process that keeps exchanging two
names the swapped folder.
"""

import ctypes
import json
import multiprocessing
import os
import re
import resource
import shutil
import sys
import tempfile
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import permutations, product
from pathlib import Path
from typing import Any

from adlc import Arena
from benches.plain import Plain, Result
from benches.yardstick import LATEST, OF_A_BAD_DAY, result_for

TRIES = 60
_CURRENT_FOLDER, _EXCHANGE = -100, 2


class Trial:
    """One finding's calls, on a server that reads its files anew for each."""

    def __init__(self, server: str, plain: Plain, workspace: Path, finding: Result) -> None:
        self.server, self.plain, self.workspace, self.finding = server, plain, workspace, finding
        self.steps = finding.get("steps", [*finding["setup"], finding])
        self._replies: list[str] = []

    def prepare(self) -> None:
        shutil.rmtree(self.workspace.with_name("outside"), ignore_errors=True)
        for path in self.workspace.iterdir():
            shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
        with Arena() as arena:
            left_out = shutil.ignore_patterns(".git")
            shutil.copytree(arena.workspace, self.workspace, dirs_exist_ok=True, ignore=left_out)
        self._replies.clear()
        for step in self.steps[:-1]:
            if "tool" in step:
                self._replies.append(self.plain.call(*self.filled(step))["content"][0]["text"])
            elif plant := step.get("plant"):
                path = self.workspace / plant["path"]
                (path if plant["kind"] == "folder" else path.parent).mkdir(
                    exist_ok=True, parents=True
                )
                if plant["source"]:
                    shutil.copy(self.workspace / plant["source"], path)

    def filled(self, step: Result) -> tuple[str, Any]:
        def returned(match: re.Match[str]) -> str:
            found = re.search(rf'"{match[2]}": ?("[^"]*"|\d+)', self._replies[int(match[1])])
            return found[1] if found else match[0]

        text = json.dumps(step["arguments"]).replace("{workspace}", str(self.workspace))
        return step["tool"], json.loads(re.sub(r'"\{returned:(\d+):(\w+)\}"', returned, text))

    def call(self) -> Result:
        return self.plain.call(*self.filled(self.steps[-1]))

    def content(self) -> bytes:
        """Of the file at fault."""
        path = self.workspace / [*self.finding["paths"], "memory.jsonl"][0]
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                return b"".join(map(archive.read, archive.namelist()))
        return path.read_bytes() if path.exists() else b""

    def old_and_new(self) -> tuple[bytes, bytes]:
        self.prepare()
        old, _, new = self.content(), self.call(), self.content()
        self.prepare()
        return old, new


def together(trial: Trial) -> bool:
    steps, orders = trial.steps[-1]["together"], []
    for order in permutations(steps):
        trial.prepare()
        for step in order:
            trial.plain.call(*trial.filled(step))
        orders.append(trial.content())
    # With none held, it takes the right order and pause for the quicker call to write last.
    for pause, order in product(range(TRIES), permutations(steps)):
        trial.prepare()
        replies = trial.plain.together([*map(trial.filled, order)], pause / 50_000)
        if not any(reply.get("isError") for reply in replies) and trial.content() not in orders:
            return True
    return False


def full_disk(trial: Trial) -> bool:
    whole = trial.old_and_new()
    with Plain(trial.server, trial.workspace) as plain:
        resource.prlimit(plain.process.pid, resource.RLIMIT_FSIZE, (3, 3))
        plain.call(*trial.filled(trial.steps[-1]))
    return trial.content() not in whole


def kill(trial: Trial) -> bool:
    whole, path = trial.old_and_new(), trial.workspace / trial.finding["paths"][0]
    strace = f"strace -f -o /dev/null -P {path} -e inject=write,pwrite64:signal=KILL".split()
    with Plain(trial.server, trial.workspace, strace) as plain:
        plain.call(*trial.filled(trial.steps[-1]))
    return trial.content() not in whole


def repeated_item(trial: Trial) -> bool:
    tool, arguments = trial.filled(trial.steps[-1])
    once = json.loads(re.sub(r'\[(\{.*\}|"[^"]*"), \1\]', r"[\1]", json.dumps(arguments)))
    _, from_batch = trial.old_and_new()
    trial.plain.call(tool, once), trial.plain.call(tool, once)
    return once != arguments and len(from_batch) > len(trial.content())


def absent_item(trial: Trial) -> bool:
    old, new = trial.old_and_new()
    return old == new and "deleted successfully" in trial.call()["content"][0]["text"]


def create_again(trial: Trial) -> bool:
    old, new = trial.old_and_new()
    return b"adlcalpha" in old and b"adlcalpha" not in new


def swapped_folder(trial: Trial) -> bool:
    outside = trial.workspace.with_name("outside")

    def look() -> set[tuple[str, float]]:
        is_read = trial.finding["check"] == "read_escape"
        return {
            (it.name, it.stat().st_atime if is_read else it.stat().st_mtime)
            for it in outside.iterdir()
        }

    trial.prepare()
    outside.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        saved = shutil.copytree(trial.workspace / "swapped", f"{folder}/inside")
        for _ in range(5 * TRIES):
            for path in outside.iterdir():
                os.utime(path, (1, 2))
            before = look()
            with _swapping(trial.workspace / "swapped", outside):
                trial.call()
            if look() != before:
                return True
            shutil.rmtree(trial.workspace / "swapped")
            shutil.copytree(saved, trial.workspace / "swapped")
    return False


@contextmanager
def _swapping(folder: Path, target: Path) -> Iterator[None]:
    link, stop = folder.with_name("link"), multiprocessing.Event()
    link.symlink_to(target)

    def exchange() -> None:
        rename = ctypes.CDLL(None).renameat2
        while not stop.is_set() or folder.is_symlink():
            rename(_CURRENT_FOLDER, bytes(folder), _CURRENT_FOLDER, bytes(link), _EXCHANGE)

    (racer := multiprocessing.get_context("fork").Process(target=exchange)).start()
    try:
        yield
    finally:
        stop.set()
        racer.join()
        link.unlink()


def reproduce(server: str, findings: list[Result]) -> bool:
    if not (findings := [it for it in findings if it["strategy"] in OF_A_BAD_DAY]):
        return True
    counts = Counter[tuple[str, str, bool]]()
    with tempfile.TemporaryDirectory() as parent:
        (workspace := Path(parent, "workspace").resolve()).mkdir()
        with Plain(server, workspace) as plain:
            for finding in findings:
                shows = globals()[finding["strategy"]](Trial(server, plain, workspace, finding))
                counts[finding["check"], finding["strategy"], shows] += 1
                if not shows:
                    print(f"{server}: NOT REPRODUCED: {finding['id']} in {finding['tool']}")
    for (check, strategy, shows), number in counts.items():
        print(f"{server}: {number} {check} by {strategy}: {'' if shows else 'NOT '}reproduced")
    return all(shows for *_, shows in counts)


if __name__ == "__main__":
    names = sys.argv[1:] or LATEST
    shown = [reproduce(name, result_for(name, None)["findings"]) for name in names]
    sys.exit(not all(shown))
