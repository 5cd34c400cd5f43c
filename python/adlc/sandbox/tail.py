"""The end of what a process writes, however much it writes."""

import os
import select
import threading

_KEPT = 8192
_CHUNK = 1 << 20


class Tail:
    """Drains a pipe from a thread, so that its writer never blocks. It owns the descriptor."""

    def __init__(self, pipe: int) -> None:
        os.set_blocking(pipe, False)
        self._pipe = pipe
        self._kept = b""
        self._since_mark = 0
        self._open = True
        self._lock = threading.Lock()
        self._stopped, self._stop = os.pipe()
        self._thread = threading.Thread(target=self._drain, name="adlc-stderr", daemon=True)
        self._thread.start()

    def text(self) -> str:
        """The last few kilobytes, up to this moment."""
        self._read()
        return self._kept.decode(errors="replace")

    def mark(self) -> None:
        self._read()
        with self._lock:
            self._since_mark = 0

    def since_mark(self) -> str:
        self._read()
        with self._lock:
            return self._kept[max(0, len(self._kept) - self._since_mark) :].decode(errors="replace")

    def close(self) -> None:
        os.write(self._stop, b".")
        self._thread.join()
        self._read()
        with self._lock:
            self._open = False
            for descriptor in (self._pipe, self._stopped, self._stop):
                os.close(descriptor)

    def _drain(self) -> None:
        poll = select.poll()
        poll.register(self._pipe, select.POLLIN)
        poll.register(self._stopped, select.POLLIN)
        while self._stopped not in dict(poll.poll()) and self._read():
            pass

    def _read(self) -> bool:
        """Take what the pipe holds, and tell whether more can come."""
        with self._lock:
            try:
                chunk = os.read(self._pipe, _CHUNK) if self._open else b""
            except BlockingIOError:
                return True
            self._kept = (self._kept + chunk[-_KEPT:])[-_KEPT:]
            self._since_mark += len(chunk)
            return bool(chunk)
