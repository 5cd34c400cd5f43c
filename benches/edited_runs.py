"""Plain pytest on a project with one edit really written to its source, a fork for each run.

This file is also the script that makes the forks. It runs in the project's environment, so it
imports nothing of adlc's.
"""

import importlib.util
import json
import os
import resource
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

SECONDS_FOR_A_TEST = 20
MEMORY = 4 * 2**30
# Edited code has only loopback, and can write only in its project and its TMPDIR.
_BOX = "bwrap --ro-bind / / --dev /dev --proc /proc --unshare-net --unshare-pid --cap-drop ALL"


@dataclass(frozen=True)
class Edit:
    """`span` is a line from 1 and a column in characters from 0, for its start and its end."""

    path: str
    span: Sequence[int]
    instead: str

    def applied_to(self, source: str) -> str:
        line, column, end_line, end_column = self.span
        lines = source.split("\n")
        before = "\n".join([*lines[: line - 1], lines[line - 1][:column]])
        after = "\n".join([lines[end_line - 1][end_column:], *lines[end_line:]])
        return before + self.instead + after


@dataclass(frozen=True)
class Run:
    arguments: Sequence[str]
    edit: Edit | None = None


@dataclass(frozen=True)
class Result:
    """`status` is pytest's, or negative if it was killed. `passed` holds ids of tests."""

    status: int
    passed: frozenset[str]


def run_all(
    python: Path, folder: Path, environment: Mapping[str, str], runs: Sequence[Run]
) -> list[Result]:
    request = json.dumps([asdict(run) for run in runs])
    # -P: the names of the benchmarks must not hide the project's modules.
    pipes = {"input": request, "stdout": subprocess.PIPE, "text": True}
    scratch = environment.get("TMPDIR", tempfile.gettempdir())
    writable = [it for path in (scratch, folder) for it in ("--bind", path, path)]
    words = [*_BOX.split(), "--die-with-parent", *writable, "--", python, "-P", __file__]
    done = subprocess.run(words, cwd=folder, env=environment, check=True, **pipes)
    answers = map(json.loads, done.stdout.splitlines())
    return [Result(status, frozenset(passed)) for status, passed in answers]


class _Recorder:
    def __init__(self) -> None:
        self.passed: set[str] = set()

    def pytest_runtest_logstart(self) -> None:
        signal.alarm(SECONDS_FOR_A_TEST)

    def pytest_runtest_logreport(self, report) -> None:
        if report.failed:
            self.passed.discard(report.nodeid)
        elif report.passed and report.when == "call":
            self.passed.add(report.nodeid)


@contextmanager
def _written(edit: Edit | None) -> Iterator[None]:
    # Bytecode is checked by size and whole seconds, which an edit can leave as they were.
    sys.dont_write_bytecode = edit is not None
    if edit is None:
        yield
        return
    path = Path(edit.path)
    original = path.read_bytes()
    edited = edit.applied_to(path.read_text("utf-8"))
    # An edit that does not compile would fail every test, and pass for one that was caught.
    compile(edited, edit.path, "exec", dont_inherit=True)
    Path(importlib.util.cache_from_source(edit.path)).unlink(missing_ok=True)
    path.write_text(edited, "utf-8")
    try:
        yield
    finally:
        path.write_bytes(original)


def _in_a_fork(pytest, arguments: list[str]) -> tuple[int, list[str]]:
    with tempfile.TemporaryFile("w+") as passed:
        if not (child := os.fork()):
            status, recorder = 3, _Recorder()
            try:
                os.dup2(1, 2)
                resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
                signal.alarm(3 * SECONDS_FOR_A_TEST)
                options = ["-qq", "--tb=no", "--rootdir=."]
                # Code under test may read these too.
                sys.argv = ["pytest", *arguments, *options]
                status = pytest.main(sys.argv[1:], plugins=[recorder])
                json.dump(sorted(recorder.passed), passed)
                passed.flush()
            finally:
                os._exit(status)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        passed.seek(0)
        return status, json.loads(passed.read() or "[]")


def _serve() -> None:
    import gc

    import pytest

    runs = json.load(sys.stdin)
    with os.fdopen(os.dup(1), "w") as answers, open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), 1)
        # A run of no tests loads the plugins, and nothing of the project.
        with tempfile.TemporaryDirectory() as empty:
            pytest.main(["-p", "no:cacheprovider", empty])
        gc.freeze()
        sys.path.insert(0, os.getcwd())
        for run in runs:
            with _written(run["edit"] and Edit(**run["edit"])):
                print(json.dumps(_in_a_fork(pytest, run["arguments"])), file=answers, flush=True)


if __name__ == "__main__":
    _serve()
