"""The stdio transport: one JSON-RPC message a line, over a pair of pipes."""

import os
import select
import time
from collections import deque

from adlc.mcp import wire
from adlc.mcp.transport import Closed, Message, Oversized

_CHUNK = 2**16


class StdioTransport:
    """Speaks over pipes that the caller owns and closes. It makes both non-blocking.

    `skipped` counts the lines that held no JSON-RPC message, and `chatter` has the last few.
    """

    def __init__(self, reader_fd: int, writer_fd: int) -> None:
        os.set_blocking(reader_fd, False)
        os.set_blocking(writer_fd, False)
        self.skipped = 0
        self.chatter: deque[bytes] = deque(maxlen=20)
        self._reader = reader_fd
        self._writer = writer_fd
        self._readable = select.poll()
        self._readable.register(reader_fd, select.POLLIN)
        self._either = select.poll()
        self._either.register(writer_fd, select.POLLOUT)
        self._either.register(reader_fd, select.POLLIN | select.POLLOUT * (reader_fd == writer_fd))
        self._unsent = bytearray()
        self._partial = bytearray()
        self._lines: deque[bytes] = deque()
        self._messages: deque[Message] = deque()
        self._discarding = False
        self._heard = False
        self._deaf = False
        self._ended = False

    def send(self, message: Message) -> None:
        if self._ended:
            raise Closed("the server closed its output")
        # What the pipe will not take now goes out during `receive`, so neither side can block.
        self._unsent += wire.encode(message) + b"\n"
        self._write()

    def receive(self, timeout: float) -> Message | None:
        deadline = time.monotonic() + timeout
        expired = False
        while True:
            while self._lines and not self._messages:
                self._parse(self._lines.popleft())
            if self._messages:
                return self._messages.popleft()
            if self._ended:
                raise Closed("the server closed its output")
            if expired:
                return None
            left = deadline - time.monotonic()
            expired = left <= 0
            wait = 0 if expired or self._deaf else min(left, 3600) * 1000
            if (self._either if self._unsent else self._readable).poll(wait):
                self._write()
                self._read()
            elif self._deaf:
                raise Closed("the server closed its input")

    def close(self) -> None:
        self._ended = True
        self._unsent.clear()

    def _write(self) -> None:
        try:
            while self._unsent:
                del self._unsent[: os.write(self._writer, self._unsent)]
        except BlockingIOError:
            pass
        except OSError:
            # Its last words may still be in the other pipe.
            self._deaf = True
            self._unsent.clear()

    def _read(self) -> None:
        try:
            chunk = os.read(self._reader, _CHUNK)
        except BlockingIOError:
            return
        except OSError:
            chunk = b""
        self._ended = not chunk
        *lines, rest = (chunk or b"\n").split(b"\n")
        if lines:
            if self._discarding:
                del lines[0]
            elif self._partial:
                lines[0] = b"".join((self._partial, lines[0]))
            self._discarding = False
            self._partial.clear()
            self._lines += lines
        if not self._discarding:
            self._partial += rest
            try:
                wire.check_size(len(self._partial))
            except Oversized:
                self._discarding = True
                self._partial.clear()
                raise

    def _parse(self, line: bytes) -> None:
        messages = wire.decode(line)
        if not messages and line.strip():
            self.skipped += 1
            self.chatter.append(line[:2_000])
            if not self._heard:
                # A banner without a newline of its own runs into the first reply.
                glued = wire.decode(line[max(line.find(b'{"'), 0) :])
                messages = [message for message in glued if "method" not in message]
        if messages:
            self._heard = True
            self._messages += messages
