"""Notice the writes that confinement refused. A test that fails on one has caught nothing."""

import errno
import os
import re
import subprocess
import tempfile
from contextlib import suppress
from functools import wraps
from typing import IO, Any

_REFUSALS = (errno.EACCES, errno.EPERM, errno.EROFS, errno.EXDEV)
_NAMES = (str, bytes, os.PathLike)
_COMPLAINT = re.compile("|".join(map(os.strerror, _REFUSALS)), re.IGNORECASE)
# In quotes, or else up to a space or a colon.
_PATH = re.compile(r"""['"\u2018]([^'"\u2019]*/[^'"\u2019]*)['"\u2019]|([^\s:]*/[^\s:]*)""")
_MOST_READ = 1 << 20


class RefusedWrites:
    """Those outside `top`. `usual` are the ones of the clean run, which passed all the same."""

    def __init__(self, top: str) -> None:
        self.usual: list[str] = []
        self._top = top
        self._raised: list[str] = []
        self._printed: list[str] = []
        self._stderr: IO[bytes] | None = None

    def listen(self) -> None:
        """For good, see what subprocesses print as errors: all that tells why one failed."""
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

    def note_error(self, error: BaseException | None) -> None:
        seen = set()
        while error is not None and id(error) not in seen:
            seen.add(id(error))
            if isinstance(error, OSError) and error.errno in _REFUSALS:
                self._raised += self._outside(error.filename) + self._outside(error.filename2)
            error = error.__cause__ or error.__context__

    def paths(self) -> list[str]:
        if self._stderr:
            with suppress(OSError):
                self._note_complaints(os.pread(self._stderr.fileno(), _MOST_READ, 0))
        # By folder, since a temporary file has a new name each time.
        usual = set(map(os.path.dirname, self.usual))
        return self._raised + [p for p in self._printed if os.path.dirname(p) not in usual]

    def _note_complaints(self, printed: object) -> None:
        if isinstance(printed, str | bytes):
            for line in filter(_COMPLAINT.search, os.fsdecode(printed[-_MOST_READ:]).splitlines()):
                # The first path on a line may be the program's own.
                for quoted, bare in _PATH.findall(line[:4096])[-1:]:
                    self._printed += self._outside(quoted or bare)

    def _outside(self, name: object) -> list[str]:
        if isinstance(name, _NAMES):
            with suppress(OSError, ValueError):
                path = os.path.realpath(os.fsdecode(name))
                return [] if path.startswith(self._top) else [path]
        return []
