"""Notice the writes that confinement refused. A test that fails on one has caught nothing."""

import errno
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from functools import wraps
from os.path import realpath
from typing import IO, Any

from adlc.gauntlet.suite.fence import CHANGES, changed_by

_REFUSALS = (errno.EACCES, errno.EPERM, errno.EROFS, errno.EXDEV)
_NO_DATA = re.compile(r"^/(proc|dev(?!/shm))/|/__pycache__")
_COMPLAINT = re.compile("|".join(map(os.strerror, _REFUSALS)), re.IGNORECASE)
# In quotes, or else up to a space or a colon.
_PATH = re.compile(r"""['"\u2018]([^'"\u2019]*/[^'"\u2019]*)['"\u2019]|([^\s:]*/[^\s:]*)""")
_MOST_READ = 1 << 20


class RefusedWrites:
    """Those outside `top`. `usual` are the ones of the clean run, which passed all the same."""

    def __init__(self, top: str) -> None:
        self.usual: list[str] = []
        self._top = top
        self._refused: list[str] = []
        self._stderr: IO[bytes] | None = None

    def listen(self) -> None:
        """For good. What a subprocess prints as errors is all that tells why it failed."""
        sys.addaudithook(self._note_attempt)
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115
        os.dup2(self._stderr.fileno(), 2)
        communicate = subprocess.Popen.communicate

        @wraps(communicate)
        def overheard(*args: Any, **kwargs: Any) -> Any:
            output, errors = communicate(*args, **kwargs)
            if args[0].returncode:
                self._note_complaints(output if errors is None else errors)
            return output, errors

        subprocess.Popen.communicate = overheard  # type: ignore[method-assign]

    def _note_attempt(self, event: str, args: tuple[Any, ...]) -> None:
        """The code may swallow the error, so the attempt itself counts."""
        if event in CHANGES:
            self._note(changed_by(event, args))

    def _note(self, paths: Iterable[str]) -> None:
        with suppress(OSError, TypeError, ValueError):
            self._refused += [
                it for it in paths if not it.startswith(self._top) and not _NO_DATA.search(it)
            ]

    def paths(self) -> list[str]:
        if self._stderr:
            with suppress(OSError):
                self._note_complaints(os.pread(self._stderr.fileno(), _MOST_READ, 0))
        # By folder, since a temporary file has a new name each time.
        usual = set(map(os.path.dirname, self.usual))
        return [p for p in self._refused if os.path.dirname(p) not in usual]

    def _note_complaints(self, printed: object) -> None:
        if isinstance(printed, str | bytes):
            for line in filter(_COMPLAINT.search, os.fsdecode(printed[-_MOST_READ:]).splitlines()):
                # The first path on a line may be the program's own.
                for quoted, bare in _PATH.findall(line[:4096])[-1:]:
                    self._note(map(realpath, [quoted or bare]))
