"""Speaking to the stand-in with no server in between."""

import socket
import threading
from contextlib import contextmanager, suppress

from adlc.sandbox.network.reach import Endpoint
from adlc.sandbox.network.stand_in import StandIn, Surroundings

API = Endpoint("api.test", 80)


@contextmanager
def connected(traffic, to=API):
    """A socket with a stand-in at its other end, which must end soon after the socket does."""
    ours, theirs = socket.socketpair()
    around = Surroundings(traffic, lambda _: False, lambda *_: False)

    def serve():
        with theirs:
            StandIn(theirs, to, around).serve()

    (thread := threading.Thread(target=serve, daemon=True)).start()
    with ours:
        ours.settimeout(20)
        yield ours
    thread.join(20)
    assert not thread.is_alive()


def exchange(traffic, data, *given, **named):
    """All that the stand-in says to these bytes."""
    said = b""
    with connected(traffic, *given, **named) as line:
        with suppress(ConnectionError):
            line.sendall(data)
            line.shutdown(socket.SHUT_WR)
        with suppress(ConnectionError):
            while piece := line.recv(2**16):
                said += piece
    return said


def request(line, *headers, body=b""):
    length = [f"Content-Length: {len(body)}"] if body else []
    head = [f"{line} HTTP/1.1", "Host: api.test", *headers, *length, "", ""]
    return "\r\n".join(head).encode() + body
