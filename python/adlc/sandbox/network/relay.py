"""Passing traffic on to a real host."""

import http.client
import socket
import ssl
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress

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


def forward(
    to: Endpoint, method: str, target: str, headers: Sequence[tuple[str, str]], *, is_secure: bool
) -> Response | None:
    """One request with no body. None if nothing answers there."""
    connection = http.client.HTTPConnection(to.host, to.port, _PATIENCE_SECONDS)
    if is_secure:
        # Only this machine is asked so, and a mock has a certificate of its own making.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        connection = http.client.HTTPSConnection(
            to.host, to.port, timeout=_PATIENCE_SECONDS, context=context
        )
    with closing(connection), suppress(OSError, ValueError, http.client.HTTPException):
        connection.request(method, target, headers=dict(end_to_end(headers)))
        response = connection.getresponse()
        if len(body := response.read(MAX_BODY + 1)) <= MAX_BODY:
            kept = end_to_end(response.getheaders())
            if method == "HEAD" and (length := response.getheader("content-length")):
                kept.append(("content-length", length))
            return response.status, kept, body
    return None


def end_to_end(headers: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    return [(name, value) for name, value in headers if name.lower() not in _OF_ONE_HOP]


def _pump(source: socket.socket, sink: socket.socket, on_data: Callable[[], object] = str) -> None:
    with suppress(OSError):
        while data := source.recv(2**16):
            on_data()
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)
