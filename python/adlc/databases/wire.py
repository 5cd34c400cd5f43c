"""Reading from the server's connection to an engine, and taking TLS off it."""

import select
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import suppress

_PIECE = 2**16
_MAX_MESSAGE = 64 * 2**20
_TLS_HELLO = b"\x16\x03"


def exactly(connection: socket.socket, size: int) -> bytes:
    """Raises `OSError` if the connection ends first, or if no message could have that size."""
    if not 0 <= size <= _MAX_MESSAGE:
        raise ConnectionError("not the protocol of this database")
    data = bytearray()
    while len(data) < size:
        if not (piece := connection.recv(min(size - len(data), _PIECE))):
            raise ConnectionError("the connection has ended")
        data += piece
    return bytes(data)


def rest_of(connection: socket.socket) -> Iterator[bytes]:
    while piece := connection.recv(_PIECE):
        yield piece


def has_hung_up(connection: socket.socket) -> bool:
    """Even if some of what it sent is still unread."""
    poll = select.poll()
    poll.register(connection, select.POLLRDHUP)
    return bool(poll.poll(0))


def starts_tls(connection: socket.socket) -> bool:
    return connection.recv(2, socket.MSG_PEEK) == _TLS_HELLO


def decrypted(context: ssl.SSLContext, connection: socket.socket) -> socket.socket:
    """Two threads cannot share a TLS socket, so one serves it, and others get a plain one."""
    secure = context.wrap_socket(connection.dup(), server_side=True)
    ours, theirs = socket.socketpair()
    threading.Thread(target=_translate, args=(secure, ours), daemon=True).start()
    return theirs


def _translate(secure: socket.socket, plain: socket.socket) -> None:
    other = {secure: plain, plain: secure}
    unsent = dict.fromkeys(other, b"")
    with secure, plain, suppress(OSError):
        for side in other:
            side.setblocking(False)
        while True:
            has_moved = False
            for source, sink in other.items():
                with suppress(BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError):
                    if not unsent[sink]:
                        unsent[sink] = source.recv(_PIECE)
                        if not unsent[sink]:
                            return
                    unsent[sink] = unsent[sink][sink.send(unsent[sink]) :]
                    has_moved = True
            if not has_moved:
                sources = [side for side in other if not unsent[other[side]]]
                select.select(sources, [side for side in other if unsent[side]], [])
