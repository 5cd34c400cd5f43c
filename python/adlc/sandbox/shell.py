"""Running a user's shell command as the host of one case."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from dataclasses import dataclass
from typing import IO

from adlc.sandbox import linux

_SHELL = "/bin/sh"
_STDERR = 2
_NOT_RUN = {126: "the command could not be run (status 126)", 127: "command not found (status 127)"}


@dataclass(frozen=True, slots=True)
class Ending:
    """`fault` says why the call cannot count as made. `lingered` is for children left behind."""

    status: int | None
    fault: str | None
    lingered: bool


def run_in_shell(command: str, stdin: bytes, *, timeout: float, settle: float) -> Ending:
    """Run `command`, wait `settle` for late writes, then stop whatever is left of it.

    From then on this process adopts orphans, so it is for a command line, not for a library.
    """
    # The status for bad syntax is 2, which a command that really ran could give as well.
    if subprocess.run([_SHELL, "-nc", command], stdin=subprocess.DEVNULL).returncode:
        return Ending(None, "the shell could not parse the command", False)
    linux.adopt_orphans()
    strangers = linux.children()
    with ExitStack() as undo:
        # A signal may come just as the shell starts.
        undo.callback(linux.kill_children, spared=strangers)
        source = undo.enter_context(tempfile.TemporaryFile())
        source.write(stdin)
        source.seek(0)
        shell = subprocess.Popen(
            [_SHELL, "-c", command],
            stdin=source,
            stdout=_STDERR if os.isatty(_STDERR) else subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        relay = threading.Thread(target=_relay, args=[shell.stdout], daemon=True)
        relay.start()
        undo.callback(_stop, shell, strangers, relay)
        try:
            status = shell.wait(timeout)
        except subprocess.TimeoutExpired:
            return Ending(None, f"the command did not end within {timeout:g} s", False)
        time.sleep(settle)
        lingered = bool(_orphans(strangers)) or _signal_group(shell.pid, 0)
        return Ending(status, _fault(status), lingered)


def _stop(shell: subprocess.Popen[bytes], strangers: set[int], relay: threading.Thread) -> None:
    _signal_group(shell.pid, signal.SIGKILL)
    shell.wait()
    linux.kill_children(spared=strangers)
    # A process that could not be stopped may hold the pipe open for ever.
    relay.join(5)


def _relay(output: IO[bytes] | None) -> None:
    """A log gets the command's output through `sys.stderr`, since it may quote a server."""
    if output:
        with output:
            while line := output.readline(2**20):
                sys.stderr.buffer.write(line)


def _orphans(strangers: set[int]) -> set[int]:
    """The command's descendants that still run, wherever they have detached themselves to."""
    while True:
        found = linux.children() - strangers
        if not [pid for pid in found if os.waitpid(pid, os.WNOHANG)[0]]:
            return found


def _signal_group(leader: int, number: int) -> bool:
    try:
        os.killpg(leader, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def _fault(status: int) -> str | None:
    # A shell reports a child that a signal ended as 128 plus the signal's number.
    number = -status if status < 0 else status - 128
    if 0 < number < signal.NSIG:
        return f"the command was ended by signal {number}"
    return _NOT_RUN.get(status)
