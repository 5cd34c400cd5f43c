"""The ports that a server listens on. Only Linux tells."""

import os
from collections.abc import Iterable
from contextlib import suppress

_LISTENING = "0A"
_FIRST_RANDOM = 32_768


def fixed_ports(pids: Iterable[int]) -> set[int]:
    """Those that these processes chose themselves, and a second start would find taken."""
    sockets, ports = set(), set()
    for pid in pids:
        with suppress(OSError):
            for name in os.listdir(f"/proc/{pid}/fd"):
                with suppress(OSError):
                    sockets.add(os.readlink(f"/proc/{pid}/fd/{name}"))
    for table in ("tcp", "tcp6"):
        with suppress(OSError), open(f"/proc/net/{table}", encoding="ascii") as rows:
            for row in map(str.split, rows):
                if row[3] == _LISTENING and f"socket:[{row[9]}]" in sockets:
                    ports.add(int(row[1].rpartition(":")[2], 16))
    return {port for port in ports if port < _FIRST_RANDOM}
