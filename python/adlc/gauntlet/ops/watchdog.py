"""Interrupts code that stops making progress."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

_TICKS = 4


class Overdue(BaseException):
    """Not an `Exception`, so that the stuck code cannot swallow it by accident."""


@contextmanager
def watchdog(seconds: float, progress: Callable[[], int]) -> Iterator[None]:
    """Raise `Overdue` once `progress()` has stood still for `seconds`. Main thread only."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    seen, stalls = progress(), 0

    def tick(number: int, frame: FrameType | None) -> None:
        nonlocal seen, stalls
        seen, stalls = progress(), stalls + 1 if progress() == seen else 0
        if stalls >= _TICKS:
            stalls = 0
            raise Overdue

    started = time.monotonic()
    handler = signal.signal(signal.SIGALRM, tick)
    delay, interval = signal.setitimer(signal.ITIMER_REAL, seconds / _TICKS, seconds / _TICKS)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, signal.SIG_DFL if handler is None else handler)
        if delay:
            # The caller had an alarm of its own, as pytest-timeout does.
            left = delay - (time.monotonic() - started)
            signal.setitimer(signal.ITIMER_REAL, max(left, 1e-3), interval)
