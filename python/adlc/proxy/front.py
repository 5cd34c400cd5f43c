"""The process that the host started. It takes the server's signals, and ends as the server did.

The relay is its child, and the server's parent. So when a host kills this process outright, the
relay is left to kill the server and to record the calls that were running.
"""

import os
import resource
import signal
import socket
import sys
import threading
import traceback
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NoReturn

from adlc.model.errors import AdlcError
from adlc.proxy.relay import let_go

_FORWARDED = signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP, signal.SIGCHLD}
_STOPS = (signal.SIGTSTP, signal.SIGTTIN, signal.SIGTTOU)
_HARMLESS = (signal.SIGCONT, signal.SIGWINCH, signal.SIGURG, *_STOPS)


def stand_for_server(relay: Callable[[socket.socket, Iterable[int]], None]) -> NoReturn:
    """`relay` gets a line and the host's signal mask.

    It writes the server's process id there, then its exit code, and closes it once all is said.
    """
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, _FORWARDED)
    ours, theirs = socket.socketpair()
    if os.fork() == 0:
        try:
            ours.close()
            relay(theirs, mask)
        except BaseException:
            sys.stderr.write(f"adlc: internal error\n{traceback.format_exc()}")
        finally:
            os._exit(0)
    theirs.close()
    let_go(0, 1)
    # Some systems drop a signal that is ignored, even if it is blocked.
    for number in (*_FORWARDED, signal.SIGCHLD):
        signal.signal(number, signal.SIG_DFL)
    _Front(ours).run()


class _Front:
    def __init__(self, line: socket.socket) -> None:
        self._said = line.makefile()
        self._witness = _Witness()
        self._code: int | None = None

    def run(self) -> NoReturn:
        if not (pid := self._said.readline()):
            raise AdlcError("the proxy failed before it had started the server")
        threading.Thread(target=self._forward, args=(int(pid),), daemon=True).start()
        if not (code := self._said.readline()):
            sys.stderr.write("adlc: the proxy's relay was killed, so its server is killed too\n")
            with suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)
        self._code = int(code or -signal.SIGKILL)
        self._said.read()
        _end_with(self._code)

    def _forward(self, server: int) -> None:
        while True:
            number = signal.sigwait(_FORWARDED)
            was_for_group = number not in _HARMLESS and self._witness.got(number)
            if self._code is None and not was_for_group:
                with suppress(ProcessLookupError):
                    os.kill(server, number)
            elif self._code is not None and not was_for_group and number not in _HARMLESS:
                # The host will wait no longer for the last bytes.
                _end_with(self._code)
            if number in _STOPS:
                os.kill(os.getpid(), signal.SIGSTOP)


class _Witness:
    """An idle process in this group, to tell a signal that the server has had already.

    Nothing in a signal says whether it was sent to the group, and many servers take a second
    Ctrl-C as an order not to clean up.
    """

    def __init__(self) -> None:
        self._start()

    def got(self, number: int) -> bool:
        with suppress(OSError):
            self._line.sendall(b".")
            if self._line.recv(1):
                return False
        self._line.close()
        code = self._pid and os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        self._start()
        return code == -number

    def _start(self) -> None:
        self._line, theirs = socket.socketpair()
        self._pid = 0
        # A container may have no shell. Its server then gets every signal that this process does.
        with theirs, suppress(OSError):
            streams = [(os.POSIX_SPAWN_DUP2, theirs.fileno(), it) for it in range(3)]
            words = ["sh", "-c", "ulimit -c 0; exec cat 2>/dev/null"]
            env = {"PATH": os.defpath}
            self._pid = os.posix_spawn("/bin/sh", words, env, file_actions=streams, setsigmask=())


def _end_with(code: int) -> NoReturn:
    if code < 0:
        # This process's core would replace the server's.
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [-code])
        signal.raise_signal(-code)
    # The first process of a container cannot die of its own signal.
    os._exit(code if code >= 0 else 128 - code)
