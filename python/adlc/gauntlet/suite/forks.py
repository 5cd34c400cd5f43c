"""Run a task in a fork of this process, within its time limits."""

import os
import pickle
import random
import resource
import select
import signal
import tempfile
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal, NoReturn

from adlc.sandbox import linux

Ending = Literal["done", "timed out", "died", "broken"]
_GRACE = 120.0
_TICK = 0.03


class Channel:
    """A task's line to its parent."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor

    def send(self, message: Any) -> None:
        self._write("message", message)

    def limit(self, seconds: float, *, processor: float = 0, step: int = -1) -> None:
        """Begin `step`, and end this task unless it begins another in time."""
        self._write("limit", (seconds, step))
        signal.setitimer(signal.ITIMER_PROF, processor)

    def serve(self, task: "Task") -> NoReturn:
        """Run `task` as the rest of this process."""
        try:
            task(self)
            self._write("done", None)
        except Exception:
            self._write("broken", traceback.format_exc())
        finally:
            os._exit(0)

    def _write(self, kind: str, payload: Any) -> None:
        body = pickle.dumps((kind, payload))
        data = memoryview(len(body).to_bytes(8) + body)
        try:
            while data:
                data = data[os.write(self.descriptor, data) :]
        except OSError:
            os._exit(1)


Task = Callable[[Channel], None]


@dataclass(slots=True)
class TaskReport:
    messages: list[Any] = field(default_factory=list)
    ending: Ending = "died"
    step: int = -1
    error: str | None = None
    changed_copy: bool = False


@dataclass(slots=True)
class _Fork:
    pid: int
    report: TaskReport
    deadline: float
    queued: float = 0
    naps: int = 0
    unread: bytearray = field(default_factory=bytearray)


def run_fork(task: Task, folder: str, waits: Callable[[], object] = lambda: None) -> TaskReport:
    """Give it a process group, and `folder` as TMPDIR. `waits` is told once if it falls asleep.

    Nothing that it started is still running when this returns.
    """
    linux.adopt_orphans()
    spared = linux.children()
    reader, pid = _start(task, folder)
    fork = _Fork(pid, TaskReport(), _now() + _GRACE)
    readable = select.poll()
    readable.register(reader)
    try:
        while True:
            if readable.poll(_TICK * 1000 * (1 if fork.naps < 4 else 8)):
                if _advance(fork, reader):
                    break
            elif _is_over(fork, reader):
                break
            else:
                linux.reap_children(spared={pid})
                if set(linux.thread_states(pid)) == {b"S"}:
                    fork.naps += 1
                    if fork.naps == 2:
                        waits()
    finally:
        _end(fork, reader)
        linux.kill_children(spared)
    return fork.report


# Bound here, in case a conftest freezes the clock.
def _now(clock: Callable[[], float] = time.monotonic) -> float:
    return clock()


def _start(task: Task, folder: str) -> tuple[int, int]:
    reader, writer = os.pipe()
    chance = random.getstate()

    def prepared(channel: Channel) -> None:
        os.setpgid(0, 0)
        linux.signal_on_parent_death(signal.SIGKILL)
        os.close(reader)
        random.setstate(chance)
        for output in (1, 2):
            os.dup2(nowhere := os.open(os.devnull, os.O_WRONLY), output)
            os.close(nowhere)
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGPROF):
            signal.signal(number, signal.SIG_DFL)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        tempfile.tempdir = os.environ["TMPDIR"] = folder
        task(channel)

    if not (pid := os.fork()):
        Channel(writer).serve(prepared)
    os.close(writer)
    os.set_blocking(reader, False)
    with suppress(OSError):
        os.setpgid(pid, pid)
    return reader, pid


def _advance(fork: _Fork, reader: int) -> bool:
    """Take in what the fork wrote, and say whether that was all."""
    try:
        chunk = os.read(reader, 1 << 20)
    except BlockingIOError:
        return False
    fork.unread += chunk
    while len(fork.unread) >= (end := 8 + int.from_bytes(fork.unread[:8])):
        kind, payload = pickle.loads(fork.unread[8:end])
        del fork.unread[:end]
        if kind in ("done", "broken"):
            fork.report.ending, fork.report.error = kind, payload
            return True
        if kind == "limit":
            fork.deadline, fork.report.step = _now() + payload[0], payload[1]
        else:
            fork.report.messages.append(payload)
    return not chunk


def _is_over(fork: _Fork, reader: int) -> bool:
    if _now() > fork.deadline:
        # A busy machine is no hang, and must not pass for a catch.
        queued, fork.queued = fork.queued, _seconds_queued(fork.pid)
        fork.deadline += max(fork.queued - queued, 0)
    if _now() > fork.deadline or (fork.naps > 3 and linux.is_deadlocked(fork.pid)):
        fork.report.ending = "timed out"
        return True
    # A child of the fork may hold the pipe open after the fork itself has gone.
    if os.waitid(os.P_PID, fork.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
        _advance(fork, reader)
        return True
    return False


def _seconds_queued(pid: int) -> float:
    """How long the process has waited for a processor, where the kernel says."""
    with suppress(OSError), open(f"/proc/{pid}/schedstat") as figures:
        return int(figures.read().split()[1]) / 1e9
    return 0


def _end(fork: _Fork, reader: int) -> None:
    for kill in (os.killpg, os.kill):
        with suppress(OSError):
            kill(fork.pid, signal.SIGKILL)
    _, status = os.waitpid(fork.pid, 0)
    os.close(reader)
    if os.waitstatus_to_exitcode(status) == -signal.SIGPROF:
        fork.report.ending = "timed out"
