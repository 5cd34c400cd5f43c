"""Noticing that a server waits for something that will not come, long before its time is up."""

import time
from collections.abc import Callable

from adlc.model.errors import ServerError
from adlc.sandbox.process import ServerProcess

_LOOK_SECONDS = 0.2
_WORK_SECONDS = 0.1
"""Of processor time. A server that only polls takes long to use this much."""


class Stalled(ServerError):
    """The server has not answered, and does nothing."""


class StallWatch:
    """`patience` says how long it may be idle, by what it seems to wait for.

    `requests` counts the different ones that it has sent.
    """

    def __init__(
        self, process: ServerProcess, patience: Callable[[], float], requests: Callable[[], int]
    ) -> None:
        self._process, self._patience, self._requests = process, patience, requests
        self._active_at = self._looked_at = time.monotonic()
        self._work, self._sent = 0.0, 0

    def look(self) -> None:
        """Raises `Stalled`."""
        if (now := time.monotonic()) < self._looked_at + _LOOK_SECONDS:
            return
        self._looked_at, work, sent = now, self._process.processor_seconds(), self._requests()
        if abs(work - self._work) > _WORK_SECONDS or sent != self._sent or self._process.is_busy():
            self._active_at, self._work, self._sent = now, work, sent
        elif (idle := now - self._active_at) > self._patience():
            raise Stalled(f"the server has not answered, and has been idle for {idle:.0f} s")
