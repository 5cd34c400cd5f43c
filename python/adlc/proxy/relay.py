"""Starts the server, and carries its bytes. Each is passed on as it comes, and none is changed."""

import array
import fcntl
import os
import select
import signal
import socket
import sys
import termios
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, NoReturn

from adlc.model.text import printable
from adlc.proxy.calls import Calls
from adlc.proxy.messages import Message, Reader
from adlc.proxy.recording import Recording

if TYPE_CHECKING:
    from adlc.proxy.tracer import Tracer

_CHUNK = 2**16


class Relay:
    """Runs in a process of its own, with its signals blocked. It ends when the server has."""

    def __init__(
        self,
        words: Sequence[str],
        env: Mapping[bytes, bytes],
        recording: Recording,
        tracer: "Tracer | None",
    ) -> None:
        self._words, self._env, self._recording, self._tracer = words, env, recording, tracer
        self._calls = Calls(recording, words[0])
        self._code: int | None = None

    def run(self, front: socket.socket, mask: Iterable[int]) -> None:
        (stdin, to_server), (from_server, stdout) = os.pipe(), os.pipe()
        on_child = signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        if self._tracer:
            self._tracer.prepare(stdin, stdout)
        if (server := os.fork()) == 0:
            signal.signal(signal.SIGCHLD, on_child)
            self._become_server(stdin, stdout, mask)
        os.close(stdin)
        os.close(stdout)
        # The server stays in the host's group. A kill of that must leave someone to record it.
        os.setsid()
        _tell(front, server)
        if self._tracer:
            self._tracer.start()
        self._recording.prepare()
        requests = _Stream(0, to_server, self._calls.from_host, self._recording)
        replies = _Stream(from_server, 1, self._calls.from_server, self._recording)
        ended, tell_ended = os.pipe()
        reaper = _thread(lambda: self._reap(server, front, tell_ended))
        _thread(lambda: self._follow_front(front, server))
        _thread(requests.carry_all)

        while replies.is_open and ended not in _readable([from_server, ended]):
            replies.carry()
        os.read(ended, 1)
        replies.carry_waiting()
        with requests.reading:
            self._close()
        with suppress(OSError):
            front.shutdown(socket.SHUT_WR)

        # A process that the server left behind may go on with its streams, and needs its tracer.
        replies.carry_all()
        with requests.reading:
            requests.is_read = False
            if self._recording.has_calls_since_rest:
                self._close()
        self._recording.finish()
        let_go(2)
        reaper.join()

    def _close(self) -> None:
        code = self._code or 0
        how = f"was killed by signal {-code}" if code < 0 else f"exited with {code}"
        self._calls.close(f"the server {how} before it replied")
        self._recording.rest()

    def _become_server(self, stdin: int, stdout: int, mask: Iterable[int]) -> NoReturn:
        code = 126
        try:
            os.dup2(stdin, 0)
            os.dup2(stdout, 1)
            if self._tracer:
                self._tracer.enter()
            for number in signal.valid_signals():
                # Python ignores these two by itself, and nothing tells what the host had set.
                is_pythons = number in (signal.SIGPIPE, signal.SIGXFSZ)
                if is_pythons or callable(signal.getsignal(number)):
                    signal.signal(number, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            os.execvpe(self._words[0], [*self._words], self._env)
        except (OSError, ValueError) as error:
            code = 127 if isinstance(error, FileNotFoundError) else 126
            why = getattr(error, "strerror", None) or error
            sys.stderr.write(printable(f"adlc: cannot run {self._words[0]}: {why}") + "\n")
        finally:
            os._exit(code)

    def _reap(self, server: int, front: socket.socket, tell_ended: int) -> None:
        with suppress(ChildProcessError):
            while True:
                pid, status = os.wait()
                if pid == server and self._code is None:
                    self._code = os.waitstatus_to_exitcode(status)
                    _tell(front, self._code)
                    os.close(tell_ended)

    def _follow_front(self, front: socket.socket, server: int) -> None:
        """Only SIGKILL ends the front before the server."""
        with suppress(OSError):
            front.recv(1)
        if self._code is None:
            with suppress(ProcessLookupError):
                os.kill(server, signal.SIGKILL)


class _Stream:
    """One direction. When either end closes, so does the other."""

    def __init__(
        self, source: int, sink: int, notice: Callable[[Message | None], None], recording: Recording
    ) -> None:
        self._source, self._sink, self._notice, self._recording = source, sink, notice, recording
        self._reader = Reader()
        self.is_open = True
        # Held while messages are noticed, so that no call begins as the last are being ended.
        self.reading = threading.Lock()
        self.is_read = True

    def carry_all(self) -> None:
        while self.is_open:
            _readable([self._source])
            self.carry()

    def carry_waiting(self) -> None:
        """What has been written so far, however much more is to come."""
        waiting = array.array("i", [0])
        if self.is_open:
            fcntl.ioctl(self._source, termios.FIONREAD, waiting)
        while self.is_open and waiting[0] > 0:
            waiting[0] -= self.carry()

    def carry(self) -> int:
        try:
            if chunk := os.read(self._source, _CHUNK):
                self._read_messages(chunk)
                _write(self._sink, chunk)
                return len(chunk)
        except BlockingIOError:
            return 0
        except OSError:
            pass
        self.is_open = False
        let_go(self._source, self._sink)
        return 0

    def _read_messages(self, chunk: bytes) -> None:
        try:
            with self.reading:
                for message in self._reader.feed(chunk) if self.is_read else ():
                    self._notice(message)
        except Exception as error:
            self._reader = Reader()
            self._recording.doubt(f"internal error, so a call may be unjudged: {type(error)}")


def let_go(*descriptors: int) -> None:
    """Closes what they lead to, and keeps their numbers from going to other files."""
    null = os.open(os.devnull, os.O_RDWR)
    for descriptor in descriptors:
        os.dup2(null, descriptor)
    os.close(null)


def _write(descriptor: int, data: bytes) -> None:
    left = memoryview(data)
    while left:
        try:
            left = left[os.write(descriptor, left) :]
        except BlockingIOError:
            select.select([], [descriptor], [])


def _readable(descriptors: list[int]) -> list[int]:
    return select.select(descriptors, [], [])[0]


def _tell(front: socket.socket, number: int) -> None:
    with suppress(OSError):
        front.sendall(b"%d\n" % number)


def _thread(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    return thread
