"""Deciding where each connection and datagram of a server goes.

Loopback is no exception, since adlc cannot tell a mock from an application with real data. So a
server that waits for its own subprocess to listen is answered by the stand-in, and may go on too
early. A socket that was added to epoll before it connected gets no events.
"""

import errno
import os
import re
import socket
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Protocol

from adlc.arena.site import Site
from adlc.model.request import DECOY_NAME
from adlc.sandbox.network.authority import authority
from adlc.sandbox.network.names import Names
from adlc.sandbox.network.reach import SYSTEM_SOCKETS, Endpoint, Reach, is_among, is_loopback
from adlc.sandbox.network.relay import connect, relay
from adlc.sandbox.network.stand_in import NOT_HTTP, StandIn, Surroundings, allowing
from adlc.sandbox.network.traffic import Traffic
from adlc.sandbox.programs import Programs
from adlc.sandbox.supervisor import Verdict

Owns = Callable[[str, str, int], bool]
"""Whether one of the server's own processes listens there: a protocol, a host or path, a port."""

_ALLOW: Verdict = ("allow", 0)
_PROXY = re.compile(r"(?i)(\w+_)?(https?|all|no|socks|ftp|grpc)_?proxy|npm_config_proxy")
_DNS = 53
_MAX_CONNECTIONS = 256
# Mail, file transfer and databases. Their clients give a clearer error if they cannot connect.
_NEVER_HTTP = {21, 22, 25, 110, 143, 465, 587, 993, 995, 1433, 1521, 3306, 5432, 5672, 6379, 27017}


class Databases(Protocol):
    def expects(self, to: Endpoint) -> bool:
        """Whether a connection to there may be for a throw-away engine."""

    def serve(self, connection: socket.socket, to: Endpoint) -> bool:
        """False if it turns out to be for none."""


class Seal:
    """Serves one start of the server after another. The decoy listener is on `decoy_port`."""

    def __init__(
        self, reach: Reach, traffic: Traffic, site: Site, databases: Databases | None = None
    ) -> None:
        self.reach, self.traffic, self._site, self._databases = reach, traffic, site, databases
        self._names, self.programs = Names(reach), Programs(site)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.settimeout(10)
        self.decoy_port: int = self._listener.getsockname()[1]
        self._around = Surroundings(traffic, self._is_decoy, self._opens)
        self._lock = threading.Lock()
        # Each open connection, and whether it leads to a registry.
        self._open: dict[socket.socket, bool] = {}
        self._is_starting = False

    def begin(self, env: Mapping[str, str]) -> dict[str, str]:
        """The environment for a new start. The registries are open from now."""
        self._is_starting = True
        is_real = bool(self.reach.hosts or self.reach.registries)
        trust = authority().variables(self._site.scratch, env, keeps_real=is_real)
        # Behind a proxy, an address would be resolved where adlc cannot see it.
        kept = {
            name: value
            for name, value in env.items()
            if not _PROXY.fullmatch(name) or (is_real and not value.startswith("socks"))
        }
        return kept | trust | self.programs.variables(env)

    def close_registries(self) -> None:
        with self._lock:
            self._is_starting = False
            _shut([each for each, is_registry in self._open.items() if is_registry])

    def close(self) -> None:
        self.close_registries()
        self._listener.close()
        self._names.close()
        with self._lock:
            _shut(list(self._open))

    def decide(
        self, owns: Owns, protocol: str, is_v6: bool, host: str, port: int, connects: bool
    ) -> Verdict:
        try:
            if protocol == "unix":
                return self._to_socket(host, owns)
            to = Endpoint(self._names.name_of(host), port)
            is_dns = port == _DNS or (
                protocol == "udp" and is_loopback(host) and self._names.is_own(port)
            )
            if not is_dns and not self._is_decoy(to):
                if is_among(to.host, port, self.reach.hosts) and to.host == host:
                    self.traffic.let_through(str(to))
                    is_near = protocol == "tcp" and is_loopback(host)
                    if is_near and self._is_relayed(to) and not owns(protocol, host, port):
                        # Connected at once, so that the server learns if nothing listens there.
                        return self._hand_over(to, is_v6, connect(to))
                    return _ALLOW
                if is_loopback(host) and owns(protocol, host, port):
                    return _ALLOW
            if protocol == "tcp":
                return self._over_tcp(to, is_v6)
            return self._to_name_server(is_v6, connects) if is_dns else self._over_udp(to, connects)
        except OSError as error:
            return "refuse", error.errno or errno.ECONNREFUSED

    def _to_socket(self, path: str, owns: Owns) -> Verdict:
        is_inside = path.startswith(f"{self._site.path}/")
        if is_inside or self.reach.has_socket(path) or owns("unix", path, 0):
            return _ALLOW
        if not path.startswith(SYSTEM_SOCKETS):
            self.traffic.refuse(path, "it is a Unix socket outside the sandbox")
        return "refuse", errno.EACCES

    def _to_name_server(self, is_v6: bool, connects: bool) -> Verdict:
        if not connects:
            return "redirect", self._names.port
        return "hand over", _connected(socket.SOCK_DGRAM, is_v6, self._names.port).detach()

    def _over_udp(self, to: Endpoint, connects: bool) -> Verdict:
        # A resolver connects, and sends nothing, to learn which of several addresses it prefers.
        on_any_port = (Endpoint(each.host) for each in self.reach.hosts)
        is_known = is_loopback(to.host) or is_among(to.host, 0, on_any_port)
        if not (connects and (is_known or not to.port)):
            self.traffic.refuse(f"{to} (UDP)", NOT_HTTP, allowing(to))
        return "refuse", errno.ENETUNREACH

    def _over_tcp(self, to: Endpoint, is_v6: bool) -> Verdict:
        # What went before over UDP was then a resolver's trial, or HTTP/3, and nothing was lost.
        self.traffic.withdraw(f"{to} (UDP)", NOT_HTTP, allowing(to))
        is_wanted = to.port == _DNS or is_among(to.host, to.port or 0, self.reach.hosts)
        is_answered = self.reach.is_answered and to.port not in _NEVER_HTTP
        is_database = self._databases is not None and self._databases.expects(to)
        if not (is_answered or is_wanted or is_database):
            self.traffic.refuse(str(to), NOT_HTTP, allowing(to))
            return "refuse", errno.ECONNREFUSED
        if len(self._open) >= _MAX_CONNECTIONS:
            self.traffic.note(f"connections past {_MAX_CONNECTIONS} at once, which were refused")
            return "refuse", errno.ECONNREFUSED
        return self._hand_over(to, is_v6)

    def _hand_over(self, to: Endpoint, is_v6: bool, real: socket.socket | None = None) -> Verdict:
        with _connected(socket.SOCK_STREAM, is_v6, self.decoy_port) as theirs:
            # Any process of this machine could have connected to the listener meanwhile.
            while (accepted := self._listener.accept())[1][1] != theirs.getsockname()[1]:
                accepted[0].close()
            for end in (theirs, ours := accepted[0]):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            with self._lock:
                self._open[ours] = False
            threading.Thread(target=self._serve, args=(ours, to, real), daemon=True).start()
            return "hand over", theirs.detach()

    def _serve(self, connection: socket.socket, to: Endpoint, real: socket.socket | None) -> None:
        serve = StandIn(connection, to, self._around).serve
        if to.port == _DNS:
            serve = partial(self._names.serve_stream, connection)
        elif not self._is_decoy(to) and self._opens(to, connection):
            used = partial(self.traffic.let_through, str(to), "used")
            serve = partial(
                relay, connection, real or to, b"", used if self._is_relayed(to) else str
            )
        elif self._databases and self._databases.expects(to):
            serve = partial(_serve_database, self._databases, connection, to, serve)
        try:
            with suppress(OSError):
                serve()
        finally:
            with self._lock:
                del self._open[connection]
            connection.close()

    def _opens(self, to: Endpoint, connection: socket.socket) -> bool:
        if is_among(to.host, to.port or 0, self.reach.hosts):
            self.traffic.let_through(str(to))
            return True
        is_registry = self._is_starting and is_among(to.host, to.port or 0, self.reach.registries)
        with self._lock:
            self._open[connection] = is_registry and self._is_starting
            return self._open[connection]

    def _is_relayed(self, to: Endpoint) -> bool:
        return is_among(to.host, to.port or 0, self.reach.relayed)

    def _is_decoy(self, to: Endpoint) -> bool:
        host = to.host.removeprefix("::ffff:")
        return to.port == self.decoy_port and (is_loopback(host) or host in (DECOY_NAME, "7f00:1"))


def _serve_database(
    databases: Databases, connection: socket.socket, to: Endpoint, otherwise: Callable[[], None]
) -> None:
    if not databases.serve(connection, to):
        otherwise()


def _connected(kind: int, is_v6: bool, port: int) -> socket.socket:
    made = socket.socket(socket.AF_INET6 if is_v6 else socket.AF_INET, kind)
    if failure := made.connect_ex(("::ffff:127.0.0.1" if is_v6 else "127.0.0.1", port)):
        made.close()
        raise OSError(failure, os.strerror(failure))
    return made


def _shut(connections: list[socket.socket]) -> None:
    for connection in connections:
        with suppress(OSError):
            connection.shutdown(socket.SHUT_RDWR)
