"""Listeners outside the sandbox, which remember all that reaches them."""

import select
import socket
import threading
from contextlib import suppress

from adlc.sandbox.network.reach import Endpoint

ANSWER = b"HTTP/1.1 200 OK\r\ncontent-length: 4\r\n\r\nreal"


class Listener:
    """Over a stream it answers each request with "real", and grants each CONNECT."""

    def __init__(self, address=("127.0.0.1", 0), kind=socket.SOCK_STREAM):
        internet = socket.AF_INET6 if ":" in address[0] else socket.AF_INET
        self._socket = socket.socket(socket.AF_UNIX if isinstance(address, str) else internet, kind)
        try:
            self._socket.bind(address)
        except OSError:
            self._socket.close()
            raise
        self.address = address if isinstance(address, str) else self._socket.getsockname()[:2]
        self.open = set()
        self._heard = []
        self._is_stream = kind == socket.SOCK_STREAM
        if self._is_stream:
            self._socket.listen()
            threading.Thread(target=self._accept, daemon=True).start()

    @property
    def endpoint(self):
        return Endpoint(*self.address)

    @property
    def url(self):
        return f"http://{self.endpoint}"

    def heard(self):
        """Each datagram or piece of a stream, and an empty piece for each connection."""
        while not self._is_stream and select.select([self._socket], [], [], 0)[0]:
            self._heard.append(self._socket.recv(4096))
        return list(self._heard)

    def request_lines(self):
        return [piece.split(b" HTTP/")[0].decode() for piece in self.heard() if b" HTTP/" in piece]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for each in (self._socket, *self.open):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
        self._socket.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                self.open.add(connection := self._socket.accept()[0])
                self._heard.append(b"")
                threading.Thread(target=self._answer, args=(connection,), daemon=True).start()

    def _answer(self, connection):
        with connection, suppress(OSError):
            while piece := connection.recv(2**16):
                self._heard.append(piece)
                if piece.startswith(b"CONNECT"):
                    connection.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                elif b" HTTP/" in piece:
                    connection.sendall(ANSWER[:-4] if piece.startswith(b"HEAD") else ANSWER)
                    if b"connection: close" in piece.lower():
                        break
        self.open.discard(connection)
