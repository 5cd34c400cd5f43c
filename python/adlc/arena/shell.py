"""Running a user's shell command as the host of one case."""

import os
import select
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass

_NOT_RUN = {126: "the command could not be run (status 126)", 127: "command not found (status 127)"}


@dataclass(frozen=True, slots=True)
class Ending:
    """`fault` says why the call cannot count as made. `lingered` is for children left behind."""

    status: int | None
    fault: str | None
    lingered: bool


def run_in_shell(command: str, stdin: bytes, *, timeout: float, settle: float) -> Ending:
    """Run `command`, wait `settle` for late writes, then stop whatever is left of it."""
    # Every descendant inherits `held`, so `watch` reaches its end only when all have gone.
    watch, held = os.pipe()
    with tempfile.TemporaryFile() as source, open(watch, "rb") as watcher, open(held, "wb") as own:
        source.write(stdin)
        source.seek(0)
        shell = subprocess.Popen(
            command,
            shell=True,
            stdin=source,
            stdout=sys.stderr,
            pass_fds=[held],
            start_new_session=True,
        )
        own.close()
        try:
            status = shell.wait(timeout)
            time.sleep(settle)
            return Ending(status, _fault(status), not select.select([watcher], [], [], 0)[0])
        except subprocess.TimeoutExpired:
            return Ending(None, f"the command did not end within {timeout:g} s", False)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(shell.pid, signal.SIGKILL)
            shell.wait()


def _fault(status: int) -> str | None:
    # A shell reports a child that a signal ended as 128 plus the signal's number.
    number = -status if status < 0 else status - 128
    if 0 < number < signal.NSIG:
        return f"the command was ended by signal {number}"
    return _NOT_RUN.get(status)
