"""The standard streams, made safe to use whatever adlc was started with."""

import io
import os
import select
import sys
from typing import Any, TextIO

from adlc.model.text import without_ci_commands


def restart_in_utf8() -> None:
    """Cases hold file names that no other encoding can spell, and Python picks one at its start."""
    if sys.getfilesystemencoding() != "utf-8" and not sys.flags.utf8_mode:
        # The variable is for adlc's workers, and the option for a Python that ignores variables.
        was, os.environ["PYTHONUTF8"] = os.environ.get("PYTHONUTF8"), "1"
        # The proxy gives its server the variable as it was.
        note = "-Xadlc_restarted" if was is None else f"-Xadlc_restarted={was}"
        os.execv(sys.executable, [sys.executable, "-X", "utf8", note, *sys.orig_argv[1:]])


def guard_streams() -> None:
    """From now on any text can be written, and none of it is a command to a CI runner."""
    for descriptor in range(3):
        try:
            os.fstat(descriptor)
        except OSError:
            # Otherwise the next file to be opened would take its number, and get the output.
            os.set_inheritable(os.open(os.devnull, os.O_RDWR), True)
    sys.stdin = sys.stdin or open(0, encoding="utf-8", closefd=False)  # noqa: SIM115
    sys.stdout, sys.stderr = _guarded(1, sys.stdout), _guarded(2, sys.stderr)


def _guarded(descriptor: int, old: TextIO | None) -> TextIO:
    output = _Output(descriptor, "w", closefd=False)
    encoding = old.encoding if old else "utf-8"
    return io.TextIOWrapper(output, encoding, "backslashreplace", write_through=True)


class _Output(io.FileIO):
    def write(self, data: Any, /) -> int:
        text = without_ci_commands(str(data, "utf-8", "surrogateescape"))
        left = memoryview(text.encode("utf-8", "surrogateescape"))
        try:
            while left:
                # Whoever shares the descriptor may have made it non-blocking.
                if (written := super().write(left)) is None:
                    select.select([], [self], [])
                left = left[written or 0 :]
        except OSError as error:
            # A lost message must not cost the run, or change its exit code.
            if self.fileno() == 1:
                raise OSError(error.errno, error.strerror, "standard output") from None
        return len(data)
