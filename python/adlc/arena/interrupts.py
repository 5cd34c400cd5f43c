"""For the few steps that a signal must not cut in half."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Put off the handlers that raise. A signal mask would not, while other threads run."""
    put_off: list[int] = []
    is_main = threading.current_thread() is threading.main_thread()
    handlers = {
        number: signal.signal(number, lambda caught, _: put_off.append(caught))
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        if is_main and callable(signal.getsignal(number))
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for caught in put_off:
            signal.raise_signal(caught)
