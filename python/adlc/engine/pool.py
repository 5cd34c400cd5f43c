"""Worker processes that take tasks from one queue, the most urgent first.

They are forked from a process that has no server, so they inherit users' checks but no pipes.
"""

import gc
import heapq
import os
import select
import signal
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, suppress
from itertools import count
from multiprocessing.connection import Connection, Pipe, wait
from typing import Any, Generic, NoReturn, Self, TypeVar

from adlc.arena.site import Site
from adlc.model.errors import AdlcError

Tools = TypeVar("Tools")
Emit = Callable[[object], None]
Task = Callable[[Tools, Emit], None]
"""Is pickled, and given what its worker opened and a way to send messages back."""

_STOPS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_PATIENCE_SECONDS = 60


class _Stopped(BaseException):
    """Not an `Exception`, so that nothing takes it for the failure of one task."""


def processors() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Pool(Generic[Tools]):
    """Each worker is a fork that enters `opened()` once, and leaves it however the pool ends.

    With `is_inline` there is no fork, and one worker: this process.
    """

    def __init__(
        self, opened: Callable[[], AbstractContextManager[Tools]], *, is_inline: bool = False
    ) -> None:
        self._opened, self._is_inline = opened, is_inline
        self._queue: list[tuple[Any, int, Task[Tools]]] = []
        self._order = count()
        self._pids: dict[Connection, int] = {}
        self._idle: list[Connection] = []
        self._own = ExitStack()

    def __enter__(self) -> Self:
        if self._is_inline:
            self._tools = self._own.enter_context(self._opened())
        return self

    def __exit__(self, *_: object) -> None:
        self._own.close()
        # Every line closes before any worker is waited for, so that all stop at once.
        for line in self._pids:
            line.close()
        for pid in self._pids.values():
            _wait_for(pid)

    @property
    def size(self) -> int:
        return len(self._pids) or 1

    def grow(self, size: int) -> None:
        """Have at least this many workers. This process must have no server of its own."""
        while len(self._pids) < size and not self._is_inline:
            line, theirs = Pipe()
            with theirs, warnings.catch_warnings():
                # The only other threads draw progress, and a worker takes none of their locks.
                warnings.simplefilter("ignore", DeprecationWarning)
                parent = os.getpid()
                if not (pid := os.fork()):
                    _work(theirs, [line, *self._pids], parent, self._opened)
                self._pids[line] = pid

    def submit(self, task: Task[Tools], rank: Any = 0) -> None:
        heapq.heappush(self._queue, (rank, next(self._order), task))

    def submit_to_each(self, task: Task[Tools]) -> None:
        """Once `messages` has ended."""
        if self._is_inline:
            self.submit(task)
        while self._idle:
            self._idle.pop().send(task)

    def messages(self, deadline: float | None = None) -> Iterator[Any]:
        """What the tasks send, until none is left. A task's `AdlcError` is raised here.

        Raises `TimeoutError` at the `deadline`, which is a `time.monotonic()`.
        """
        while self._queue or len(self._idle) < len(self._pids):
            left = None if deadline is None else deadline - time.monotonic()
            if left is not None and left <= 0:
                raise TimeoutError
            if self._is_inline:
                sent: list[object] = []
                heapq.heappop(self._queue)[2](self._tools, sent.append)
                yield from sent
                continue
            while self._queue and self._idle:
                self._idle.pop(0).send(heapq.heappop(self._queue)[2])
            ready = wait([line for line in self._pids if line not in self._idle], left)
            for line in (line for line in list(self._pids) if line in ready):
                if (message := self._heard(line)) is None:
                    self._idle.append(line)
                else:
                    yield message

    def _heard(self, line: Connection) -> Any:
        try:
            message = line.recv()
        except (EOFError, OSError):
            line.close()
            status = _wait_for(self._pids.pop(line))
            raise AdlcError(f"a job ended early, with status {status}") from None
        if isinstance(message, AdlcError):
            raise message
        return message


def _wait_for(pid: int) -> int:
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not (ended := os.waitpid(pid, os.WNOHANG))[0]:
        if time.monotonic() > deadline:
            os.kill(pid, signal.SIGKILL)
        time.sleep(0.002)
    return os.waitstatus_to_exitcode(ended[1])


def _work(
    line: Connection,
    others: list[Connection],
    parent: int,
    opened: Callable[[], AbstractContextManager[Any]],
) -> NoReturn:
    """When the line closes, for whatever reason, the worker closes what it opened."""
    try:
        # A signal to adlc's process group, even SIGKILL, leaves the worker to clean up.
        os.setsid()
        # What it was forked with never becomes garbage, and a case leaves few cycles.
        gc.freeze()
        gc.set_threshold(20_000)
        for other in others:
            other.close()
        with suppress(OSError):
            sys.stderr = open(2, "w", buffering=1, errors="backslashreplace", closefd=False)  # noqa: SIM115
        with ExitStack() as stack:
            try:
                _on_stops(_stop)
                threading.Thread(target=_watch, args=(line, parent), daemon=True).start()
                _serve(line, lambda: stack.enter_context(opened()))
            finally:
                _on_stops(lambda *_: None)
    except _Stopped as stopped:
        # The signal may have cut the making of an arena short. Once no frame holds that, it is
        # deleted, or else swept by a new site.
        stopped.__traceback__ = None
        gc.collect()
        with suppress(AdlcError):
            Site().close()
    finally:
        os._exit(0)


def _serve(line: Connection, opened: Callable[[], object]) -> None:
    try:
        tools = opened()
        while True:
            line.send(None)
            try:
                task = line.recv()
            except EOFError:
                return
            task(tools, line.send)
    except (AdlcError, OSError) as error:
        failure = error if isinstance(error, AdlcError) else AdlcError(str(error))
    except Exception:
        failure = AdlcError(f"internal error in a job\n{traceback.format_exc()}")
    with suppress(OSError):  # If adlc is gone, there is nobody to tell.
        line.send(failure)


def _watch(line: Connection, parent: int) -> None:
    closing = select.poll()
    closing.register(line, select.POLLHUP)
    # Another fork of adlc can keep the line open after adlc has died.
    while not closing.poll(500) and os.getppid() == parent:
        pass
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)


def _stop(*_: object) -> None:
    _on_stops(lambda *_: None)
    raise _Stopped


def _on_stops(handler: Callable[..., None]) -> None:
    for number in _STOPS:
        signal.signal(number, handler)
