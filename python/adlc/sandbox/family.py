"""A keeper, the processes below it and where they listen. Only Linux tells of those."""

import ipaddress
import os
import socket
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress

from adlc.sandbox import keeper, linux

_LISTENING = "0A"
_FIRST_RANDOM = 32_768


class Descendants:
    """The processes below one that adopts orphans."""

    def __init__(self, top: int) -> None:
        self._top = top
        # For each process, when it started and whether it is one of them.
        self._known: dict[int, tuple[int, bool]] = {}

    def members(self) -> list[int]:
        """Only new processes are looked up: orphans are adopted, so kinship never changes."""
        running = linux.processes()
        known = {pid: it for pid, it in self._known.items() if running.get(pid) == it[0]}
        for pid in running:
            lineage = []
            ancestor: int | None = pid
            while ancestor in running and ancestor not in known and ancestor != self._top:
                lineage.append(ancestor)
                ancestor = linux.parent_of(ancestor)
            if ancestor in known or ancestor in (0, self._top):
                kin = ancestor == self._top or (ancestor != 0 and known[ancestor][1])
                known.update({member: (running[member], kin) for member in lineage})
        self._known = known
        return [pid for pid, (_, kin) in known.items() if kin]

    def fixed_ports(self) -> set[int]:
        """Those that they chose themselves, and a second start would find taken."""
        return {port for _, port in _listeners(self._sockets(), "tcp") if port < _FIRST_RANDOM}

    def is_connected(self) -> bool:
        """Whether one of them has a TCP connection, or is making one."""
        sockets = self._sockets()
        rows = (row for table in ("tcp", "tcp6") if sockets for row in _rows(table))
        return any(row[9] in sockets and row[3] != _LISTENING for row in rows)

    def listens(self, protocol: str, host: str, port: int) -> bool:
        """Whether one of them would get what is sent to a loopback or Unix address."""
        sockets = self._sockets()
        if protocol == "unix":
            listed = host.replace("\0", "@")
            return any(row[6] in sockets and row[7:] == [listed] for row in _rows("unix", 7))
        asked = ipaddress.ip_address({"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host))
        return any(
            bound == port
            and (address == asked or (address.is_unspecified and address.version >= asked.version))
            for address, bound in _listeners(sockets, protocol)
        )

    def _sockets(self) -> set[str]:
        """Their inodes."""
        links = (link for pid in self.members() for link in linux.descriptors_of(pid))
        return {link[8:-1] for link in links if link.startswith("socket:[")}


class Family(Descendants):
    """Starts a keeper, which waits on `line` for its plan and hands its descriptors down."""

    def __init__(
        self, line: socket.socket, stdin: int, stdout: int, stderr: int, more: Sequence[int] = ()
    ) -> None:
        self.keeper = subprocess.Popen(
            [sys.executable, "-I", "-S", keeper.__file__, str(line.fileno()), str(os.getpid())],
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            cwd="/",
            # The server can read its parent's environment, so that holds no secrets either.
            env={n: v for n, v in os.environ.items() if n == "LD_LIBRARY_PATH"},
            pass_fds=[line.fileno(), *more],
            start_new_session=True,
        )
        super().__init__(self.keeper.pid)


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
