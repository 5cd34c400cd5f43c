"""What a sealed server still really reaches."""

import ipaddress
import os
import socket
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

SYSTEM_SOCKETS = ("/run/nscd/", "/run/systemd/", "/var/lib/sss/", "/run/avahi-daemon/")
"""The C library asks these daemons first, and does well without them."""


class Endpoint(NamedTuple):
    """A name or an IP address, in lower case. With no `port`, any of its ports."""

    host: str
    port: int | None = None

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return host if self.port is None else f"{host}:{self.port}"

    @classmethod
    def parse(cls, text: str, usual_port: int | None = None) -> "Endpoint":
        """From `HOST`, `HOST:PORT` or `[IPv6]:PORT`."""
        host, colon, port = text.lower().rpartition(":")
        if not (colon and port.isascii() and port.isdecimal() and len(port) < 6):
            host, port = text.lower(), ""
        return cls(host.strip("[]").rstrip("."), int(port) if port else usual_port)


@dataclass(frozen=True, slots=True)
class Reach:
    """`hosts` and `sockets` (Unix ones, or their folders) are reached unseen.

    `registries` are open until the handshake.
    `relayed` are those `hosts` whose state no probe sees, so that their use is worth noting.
    Any other host `is_answered` by the stand-in, or else refused.
    """

    hosts: tuple[Endpoint, ...] = ()
    sockets: tuple[str, ...] = ()
    registries: tuple[Endpoint, ...] = ()
    relayed: tuple[Endpoint, ...] = ()
    is_answered: bool = True

    def has_socket(self, path: str) -> bool:
        """PostgreSQL's clients take a socket in any of several folders for a port of this host."""
        folder, name = os.path.split(path)
        port = name.removeprefix(".s.PGSQL.")
        if port != name and port.isdecimal() and is_among("127.0.0.1", int(port), self.hosts):
            return True
        return not {path, folder}.isdisjoint(map(os.path.realpath, self.sockets))


def is_among(host: str, port: int, endpoints: Iterable[Endpoint]) -> bool:
    """`host` is a name, or an address that one of the `endpoints` may resolve to."""
    is_address = _address(host) is not None
    return any(
        each.host == host
        or (_is_this_machine(host) and _is_this_machine(each.host))
        or (is_address and host in real_addresses(each.host))
        for each in endpoints
        if each.port in (None, port)
    )


def is_loopback(host: str) -> bool:
    address = _address(host)
    return host == "localhost" if address is None else address.is_loopback or address.is_unspecified


@cache
def real_addresses(host: str) -> tuple[str, ...]:
    with suppress(OSError, UnicodeError):
        found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
        return tuple(dict.fromkeys(str(each[4][0]) for each in found))
    return ()


def _is_this_machine(host: str) -> bool:
    return host in ("localhost", "127.0.0.1", "::1", "0.0.0.0", "::")


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None
