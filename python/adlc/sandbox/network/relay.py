"""Passing traffic on to a real host."""

import socket
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from adlc.sandbox.network.reach import Endpoint

MAX_BODY = 16 * 2**20
_PATIENCE_SECONDS = 30
_OF_ONE_HOP = ("connection", "keep-alive", "transfer-encoding", "content-length", "upgrade")

Response = tuple[int, Sequence[tuple[str, str]], bytes]


def relay(
    client: socket.socket,
    to: Endpoint | socket.socket,
    start: bytes = b"",
    on_data: Callable[[], object] = str,
) -> None:
    """Every byte in both directions, until either side ends. Raises `OSError`.

    `on_data` is called whenever the client sends some.
    """
    with connect(to) if isinstance(to, Endpoint) else to as real:
        for side in (real, client):
            side.settimeout(None)
        real.sendall(start)
        back = threading.Thread(target=_pump, args=(real, client), daemon=True)
        back.start()
        _pump(client, real, on_data)
        back.join()


def connect(to: Endpoint) -> socket.socket:
    real = socket.create_connection((to.host, to.port or 0), _PATIENCE_SECONDS)
    real.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return real


def relay_once(client: socket.socket, to: Endpoint, request: Iterable[bytes]) -> None:
    """One request, which must ask to close the connection, and all that comes back."""
    with connect(to) as real:
        for piece in request:
            real.sendall(piece)
        _pump(real, client)


def end_to_end(headers: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    return [(name, value) for name, value in headers if name.lower() not in _OF_ONE_HOP]


def _pump(source: socket.socket, sink: socket.socket, on_data: Callable[[], object] = str) -> None:
    with suppress(OSError):
        while data := source.recv(2**16):
            on_data()
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)
