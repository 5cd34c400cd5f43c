"""The log of judged cases: JSON Lines that hold no arguments, contents or paths."""

import fcntl
import json
import os
from contextlib import suppress
from pathlib import Path

from adlc.model.errors import AdlcError, InputError
from adlc.model.outputs import make_folder_for, obstacle_to_replacing
from adlc.model.result import RunResult
from adlc.model.verdict import Completion, Verdict


class ReportLog:
    """Appends one whole line for each judged case.

    Any number of threads and processes may share the file. It is open only while a line is
    written, so there is nothing to close. Every line of one `ReportLog` has the same `run`.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._run = os.urandom(8).hex()
        try:
            self.path = Path(os.path.abspath(os.path.expanduser(path)))
            self._is_stream = self.path.exists() and not self.path.is_file()
            if obstacle := obstacle_to_replacing(self.path, "log"):
                raise ValueError(obstacle)
            if not self.path.parent.exists():
                make_folder_for(self.path)
            os.close(self._open())
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or error
            raise InputError(f"cannot write the log {os.fspath(path)}: {cause}") from None

    def __repr__(self) -> str:
        return f"ReportLog({str(self.path)!r})"

    def append(self, completion: Completion) -> None:
        """Add a line. If that fails, as on a full disk, the log stays as it was and this raises."""
        self._append(completion, {})

    def _append(self, completion: Completion, more: dict[str, object]) -> None:
        kinds = [change.kind for change in completion.changes]
        entry = {
            "format": 1,
            "run": self._run,
            "case_id": completion.case_id,
            "strategy": completion.strategy,
            "verdict": completion.verdict.status,
            **{kind: kinds.count(kind) for kind in ("created", "modified", "deleted")},
            "unexpected": len(completion.verdict.unexpected),
            "missing": len(completion.verdict.missing),
            **more,
        }
        line = json.dumps(entry).encode() + b"\n"
        try:
            descriptor = self._open()
            try:
                (_write if self._is_stream else _append)(descriptor, line)
            finally:
                os.close(descriptor)
        except OSError as error:
            raise AdlcError(f"cannot write the log {self.path}: {error.strerror}") from None

    def _open(self) -> int:
        if not self._is_stream:
            return os.open(self.path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o666)
        # A pipe that nobody reads must fail, not wait.
        descriptor = os.open(self.path, os.O_WRONLY | os.O_NONBLOCK)
        os.set_blocking(descriptor, True)
        return descriptor


class RunLog:
    """The log of one `adlc test`. The last line has its verdict, so each waits for the next."""

    def __init__(self, log: ReportLog) -> None:
        self._log = log
        self._last: Completion | None = None

    def append(self, completion: Completion) -> None:
        last, self._last = self._last, completion
        if last:
            self._log._append(last, {"run_status": None})

    def close(self, result: RunResult) -> None:
        last = self._last or Completion("(the run)", "(none)", Verdict(result.status))
        status = "partial" if result.is_partial else result.status
        self._log._append(last, {"run_status": status, "run_has_warnings": result.has_warnings})


def _append(descriptor: int, line: bytes) -> None:
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    try:
        size = os.lseek(descriptor, 0, os.SEEK_END)
        is_cut = size > 0 and os.pread(descriptor, 1, size - 1) != b"\n"
        try:
            _write(descriptor, b"\n" + line if is_cut else line)
        except OSError:
            with suppress(OSError):
                os.ftruncate(descriptor, size)
            raise
    finally:
        # Closing is not enough: a child forked meanwhile would keep the lock.
        fcntl.flock(descriptor, fcntl.LOCK_UN)


def _write(descriptor: int, data: bytes) -> None:
    while data:
        data = data[os.write(descriptor, data) :]
