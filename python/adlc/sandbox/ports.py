"""Where a server's own processes listen. Only Linux tells."""

import ipaddress
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress

from adlc.sandbox.linux import descriptors_of

_LISTENING = "0A"
_FIRST_RANDOM = 32_768


def fixed_ports(pids: Iterable[int]) -> set[int]:
    """Those that these processes chose themselves, and a second start would find taken."""
    return {port for _, port in _listeners(_sockets(pids), "tcp") if port < _FIRST_RANDOM}


def listens(pids: Iterable[int], protocol: str, host: str, port: int) -> bool:
    """Whether one of these processes would get what is sent to a loopback or Unix address."""
    sockets = _sockets(pids)
    if protocol == "unix":
        listed = host.replace("\0", "@")
        return any(row[6] in sockets and row[7:] == [listed] for row in _rows("unix", 7))
    asked = ipaddress.ip_address({"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host))
    return any(
        bound == port
        and (address == asked or (address.is_unspecified and address.version >= asked.version))
        for address, bound in _listeners(sockets, protocol)
    )


def _sockets(pids: Iterable[int]) -> set[str]:
    """Their inodes."""
    links = (link for pid in pids for link in descriptors_of(pid))
    return {link[8:-1] for link in links if link.startswith("socket:[")}


def _listeners(
    sockets: set[str], protocol: str
) -> Iterator[tuple[ipaddress.IPv4Address | ipaddress.IPv6Address, int]]:
    for table in (protocol, f"{protocol}6") if sockets else ():
        for row in _rows(table):
            # The listeners come first, and there may be tens of thousands of other rows.
            if protocol == "tcp" and row[3] != _LISTENING:
                break
            if row[9] in sockets:
                digits, _, port = row[1].partition(":")
                groups = (int(digits[at : at + 8], 16) for at in range(0, len(digits), 8))
                address = ipaddress.ip_address(
                    b"".join(n.to_bytes(4, sys.byteorder) for n in groups)
                )
                yield getattr(address, "ipv4_mapped", None) or address, int(port, 16)


def _rows(table: str, splits: int = -1) -> Iterator[list[str]]:
    with suppress(OSError), open(f"/proc/net/{table}", errors="surrogateescape") as rows:
        next(rows, None)
        yield from (
            fields for row in rows if len(fields := row.rstrip("\n").split(None, splits)) > 6
        )
