"""The name server. Every name gets an address of its own, which exists only in the sandbox.

The addresses are in 11.128.0.0/16, because many servers refuse private and reserved ones. No packet
is sent there. A resolver that checks who answered, such as dnspython, times out.
"""

import ipaddress
import re
import socket
import threading
from contextlib import suppress
from functools import cache

from adlc.model.request import DECOY_NAME
from adlc.sandbox.network.reach import Reach, real_addresses

# Servers refuse private and reserved ranges, so this one must pass for public. No packet is ever
# sent to it: a call that connects there is given another socket.
_FIRST = ipaddress.IPv4Address("11.128.0.1")
_MAX_NAMES = 2**16
_MAX_MESSAGE = 4_096
# With a mongodb+srv address, a client first asks which hosts are in the cluster.
_MONGODB = "_mongodb._tcp."


class Names:
    def __init__(self, reach: Reach) -> None:
        self._real = {each.host for each in reach.hosts}
        self._addresses: dict[str, str] = {}
        self._names: dict[str, str] = {}
        self._lock = threading.Lock()
        self._socket: socket.socket | None = None

    @property
    def port(self) -> int:
        """On 127.0.0.1. Most servers never ask, so the thread starts only now."""
        with self._lock:
            if self._socket is None:
                self._socket = socket.socket(type=socket.SOCK_DGRAM)
                self._socket.bind(("127.0.0.1", 0))
                threading.Thread(target=self._serve, args=(self._socket,), daemon=True).start()
            return int(self._socket.getsockname()[1])

    def is_own(self, port: int) -> bool:
        return self._socket is not None and port == self.port

    def name_of(self, address: str) -> str:
        """The name that got this address, or else the address."""
        return self._names.get(address, address)

    def serve_stream(self, connection: socket.socket) -> None:
        with connection.makefile("rb") as stream:
            while size := int.from_bytes(stream.read(2)):
                reply = self.answer(stream.read(size))
                connection.sendall(len(reply).to_bytes(2) + reply)

    def answer(self, question: bytes) -> bytes:
        """Empty if it is no question."""
        from dns import exception, flags, message, rcode, rdatatype, rrset

        try:
            query = message.from_wire(question)
            [asked], reply = query.question, message.make_response(query, recursion_available=True)
        except (exception.DNSException, ValueError):
            return b""
        reply.flags |= flags.AA
        name = asked.name.to_text(omit_final_dot=True).lower()
        addresses = self._addresses_of(name)
        if addresses and asked.rdtype == rdatatype.SRV and name.startswith(_MONGODB):
            member = f"0 0 27017 member.{name.removeprefix(_MONGODB)}."
            reply.answer.append(rrset.from_text(asked.name, 3_600, "IN", "SRV", member))
        if not addresses:
            reply.set_rcode(rcode.NXDOMAIN)
        if fitting := [
            a for a in addresses if asked.rdtype == (rdatatype.AAAA if ":" in a else rdatatype.A)
        ]:
            reply.answer.append(
                rrset.from_text_list(asked.name, 3_600, "IN", asked.rdtype, fitting[:8])
            )
        return reply.to_wire()

    def close(self) -> None:
        if self._socket is not None:
            # It reports an error for a socket with no peer, and still wakes the reader.
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)

    def _serve(self, listener: socket.socket) -> None:
        with listener:
            while (received := listener.recvfrom(_MAX_MESSAGE))[1]:
                if reply := self.answer(received[0]):
                    with suppress(OSError):
                        listener.sendto(reply, received[1])

    def _addresses_of(self, name: str) -> tuple[str, ...]:
        if name in self._real:
            return real_addresses(name)
        if name in (DECOY_NAME, "localhost") or name.endswith(".localhost"):
            return ("127.0.0.1",)
        # A resolver may try a name in its search domains first, and must go on to the name itself.
        # For a name that really is in one, it also tries that name with the domain added again.
        if (asked := _without_search_domain(name)) != name:
            if _without_search_domain(asked) == asked:
                return ()
            name = asked
        with self._lock:
            if name not in self._addresses and len(self._addresses) < _MAX_NAMES:
                self._addresses[name] = address = str(_FIRST + len(self._addresses))
                self._names[address] = name
            return (self._addresses[name],) if name in self._addresses else ()


def _without_search_domain(name: str) -> str:
    return min((name.removesuffix(f".{each}") for each in _search_domains()), key=len, default=name)


@cache
def _search_domains() -> list[str]:
    with suppress(OSError), open("/etc/resolv.conf", errors="replace") as file:
        listed = re.findall(r"(?m)^(?:search|domain)\s(.*)", file.read().lower())
        return [domain.strip(".") for domain in " ".join(listed).split()]
    return []
