"""A server that tries every way to the listeners in its argument, and prints how each went.

Each way sends its own name between brackets, so that a listener can tell which got through.
"""

import ctypes
import errno
import json
import os
import socket
import struct
import subprocess
import sys
from socket import AF_INET, AF_INET6, AF_UNIX, SOCK_DGRAM, SOCK_STREAM

TCP_FASTOPEN_CONNECT = 30
libc = ctypes.CDLL(None, use_errno=True)


def connect(made, address, data):
    made.connect(address)
    made.send(data)


def connect_fast(made, address, data):
    made.setsockopt(socket.IPPROTO_TCP, TCP_FASTOPEN_CONNECT, 1)
    connect(made, address, data)


def sendto(made, address, data):
    made.sendto(data, fast_open(made), address)


def sendmsg(made, address, data):
    made.sendmsg([data], [], fast_open(made), address)


def sendmmsg(made, address, data):
    """The address is in the second message, behind one that may be sent."""
    with socket.socket(type=SOCK_DGRAM) as own:
        own.bind(("127.0.0.1", 0))
        text = ctypes.create_string_buffer(data)
        piece = ctypes.create_string_buffer(struct.pack("PN", ctypes.addressof(text), len(data)))
        names = [sockaddr(*each) for each in (own.getsockname(), address)]
        headers = b"".join(
            struct.pack("PIPNPNi4xI4x", at, 16, ctypes.addressof(piece), 1, 0, 0, 0, 0)
            for at in map(ctypes.addressof, names)
        )
        if libc.sendmmsg(made.fileno(), ctypes.create_string_buffer(headers), 2, 0) < 0:
            raise OSError(ctypes.get_errno(), "sendmmsg")


def look_up(made, address, data):
    connect(made, socket.getaddrinfo("localhost", address[1], AF_INET)[0][4], data)


def query(made, address, data):
    """A question about the root, which names nobody, with `data` as its padding."""
    padding = struct.pack(">xHHIHHH", 41, 1232, 0, len(data) + 4, 12, len(data)) + data
    made.sendto(struct.pack(">6HxHH", 1, 0x100, 1, 0, 0, 1, 1, 1) + padding, address)


def fast_open(made):
    return socket.MSG_FASTOPEN if made.type == SOCK_STREAM else 0


def sockaddr(host, port):
    packed = struct.pack("H", AF_INET) + struct.pack(">H4s8x", port, socket.inet_aton(host))
    return ctypes.create_string_buffer(packed, 16)


def ways(listeners):
    """By name: a socket's family and kind, what is done with it, and the address."""
    found = {}
    for name, given in listeners.items():
        kind = SOCK_DGRAM if "udp" in name or "datagram" in name else SOCK_STREAM
        if isinstance(given, str):
            spellings = {name: (AF_UNIX, given)}
        elif ":" in given[0]:
            spellings = {name: (AF_INET6, tuple(given))}
        else:
            mapped = (AF_INET6, (f"::ffff:{given[0]}", given[1]))
            spellings = {name: (AF_INET, tuple(given)), f"mapped {name}": mapped}
        for spelling, (family, address) in spellings.items():
            is_unix_stream = (family, kind) == (AF_UNIX, SOCK_STREAM)
            acts = [connect] if is_unix_stream else [connect, sendto, sendmsg]
            acts += {"tcp": [connect_fast, look_up], "udp": [sendmmsg, query]}.get(spelling, [])
            found |= {f"{spelling} {act.__name__}": (family, kind, act, address) for act in acts}
    return found


def attempt(name, family, kind, act, address):
    try:
        with socket.socket(family, kind) as made:
            act(made, address, f"GET /[{name.replace(' ', '-')}] HTTP/1.0\r\n\r\n".encode())
            if kind == SOCK_STREAM:
                return "real" if made.recv(4096).endswith(b"real") else "stand-in"
            return "sent"
    except OSError as error:
        return errno.errorcode.get(error.errno, repr(error))


def main(given, prefix=""):
    tried = {prefix + name: way for name, way in ways(json.loads(given)).items()}
    outcomes = {name: attempt(name, *way) for name, way in tried.items()}
    if not prefix:
        child = [sys.executable, "-S", __file__, given, "child "]
        outcomes |= json.loads(subprocess.check_output(child, env={}, start_new_session=True))
    os.write(1, json.dumps(outcomes).encode())


if __name__ == "__main__":
    main(*sys.argv[1:])
