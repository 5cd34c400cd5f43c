"""The running server: starting it, speaking to it, stopping it."""

import math
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING

from adlc.arena.arena import Arena
from adlc.config.settings import Settings
from adlc.guess.tool import ToolProfile
from adlc.lab import advice
from adlc.lab.stalls import Stalled, StallWatch
from adlc.lab.target import Target
from adlc.mcp.client import Client
from adlc.mcp.stdio import StdioTransport
from adlc.mcp.transport import Transport, Unauthorized, Unreachable
from adlc.mcp.user import User
from adlc.model.errors import ProbeError, ServerError
from adlc.model.request import Request
from adlc.model.result import ServerIdentity
from adlc.model.secret import SECRET
from adlc.model.step import Call
from adlc.sandbox.confinement import choose
from adlc.sandbox.logins import starts_installer
from adlc.sandbox.mentions import fill
from adlc.sandbox.network.reach import Endpoint
from adlc.sandbox.process import ServerProcess, free_port
from adlc.sandbox.supervisor import FileRules

if TYPE_CHECKING:
    from adlc.sandbox.network.downloads import Downloads
    from adlc.sandbox.network.seal import Seal

GRACE_SECONDS = 2.0
"""How long a server gets to end, after its input closes and again after SIGTERM."""

_STDERR_SHOWN = 1_500
_ROOT_SECONDS = 1.0
_POLL_SECONDS = 0.003
# How long a starting server may be idle: if it relays, if it seems to wait for something else, and
# with no such sign. The last two grow with a longer time limit.
_IDLE_IF_RELAYING, _IDLE_IF_WAITING, _IDLE = 1.5, 6.0, 15.0


class Server:
    """One start of the server. Call `connect` next, and in the end `kill`."""

    def __init__(
        self,
        target: Target,
        arena: Arena,
        values: Mapping[str, str],
        seal: "Seal | None",
        files: FileRules | None,
        furnish: Callable[[], object],
    ) -> None:
        self._seal, self._redacted = seal, target.redacted
        self._target, self._home = target, str(arena._site.home)
        self._settings = settings = target.settings
        values = {**values, "workspace": str(arena.workspace), "secret": SECRET}
        if settings.url or (target.command and target.command.uses("port")):
            values["port"] = str(free_port())
        self.process: ServerProcess | None = None
        # All that it said of its last failure, uncut and with no advice.
        self.complaint = ""
        self.has_stalled = self._has_root = self._has_greeted = False
        self._stdio: StdioTransport | None = None
        with ExitStack() as stack:
            self._downloads = self._open_downloads(arena, stack)
            if target.command:
                confinement = choose(unconfined=settings.unconfined)
                self.process = stack.enter_context(
                    ServerProcess(
                        target.command,
                        arena._site,
                        confinement,
                        values=values,
                        stdio=not settings.url,
                        seal=seal,
                        files=files,
                        furnish=furnish,
                        readable=target.readable,
                        replaced=self._bundles(),
                    )
                )
            transport = self._new_transport(settings, values)
            self._transport = (
                target.wrap(transport, arena, seal.traffic if seal else None)
                if target.wrap
                else transport
            )
            stack.callback(self._transport.close)
            user = User(None if target.runs_elsewhere else arena.workspace, self._gave_root)
            self.client = Client(self._transport, timeout=settings.timeout, user=user)
            self._stack = stack.pop_all()

    def connect(self) -> ServerIdentity:
        try:
            info = self._shake_hands()
        except ServerError as error:
            raise self._explained(error) from None
        self._has_greeted = True
        if self._seal and self._downloads:
            self._seal.close_registries()
            self._downloads.close(has_started=True)
        if (wanted := self._settings.protocol) and info.protocol != wanted:
            raise ServerError(
                f"the server answered --protocol {wanted} with {info.protocol[:40]!r}"
            )
        if self._target.learned.asks_for_root_first:
            self._await_root()
        return info

    def expect(self, calls: Iterable[Call]) -> None:
        """Tell the user how to answer the server's questions during these."""
        if (accepts := sum(call.accepts for call in calls)) and not self._target.may_accept:
            raise ProbeError("adlc accepts no question while a call could reach real data")
        self.client.user.expect(accepts)
        if self.process:
            self.process.mark_stderr()

    def stderr_of_call(self) -> str:
        """What it has written there since `expect`."""
        return self._redacted(self.process.stderr_since_mark()) if self.process else ""

    def stop(self, patience: float) -> bool:
        """End it as the specification says. False if it did not end when its input did."""
        self._transport.close()
        is_prompt = True
        if self.process and (self._settings.url or not self.process.close_input(patience)):
            is_prompt = bool(self._settings.url)
            self.process.terminate(GRACE_SECONDS)
        self.kill()
        return is_prompt

    def kill(self) -> None:
        self._stack.close()

    def tools(self) -> list[ToolProfile]:
        try:
            return [
                ToolProfile(tool, self._settings.read_only) for tool in self.client.list_tools()
            ]
        except ServerError as error:
            raise self._explained(error) from None

    def holds(self) -> set[str]:
        """The paths that the server has open."""
        return self.process.open_paths() if self.process else set()

    def explained(self, cause: str) -> ServerError:
        stderr = self.process.stderr_tail().strip() if self.process else ""
        has_ended = self.process is not None and self.process.exit_status() is not None
        self.complaint = self._redacted(stderr if has_ended else f"{cause}\n{stderr}".strip())
        if relay := advice.about_relay(self._requests()):
            # What it says of the stand-in's answer is beside the point.
            lines = [self._redacted(cause), self.last_words() if has_ended else "", relay]
            return ServerError("\n".join(filter(None, lines)))
        lines = [self._redacted(cause), self.last_words()]
        lines.append(advice.about_credentials("\n".join(lines), self._settings.env))
        if self._seal and self._downloads:
            requests, refused = self._seal.traffic.sent()
            lines += [advice.about_refusals(refused), advice.about_start(requests, self.complaint)]
            lines += self._downloads.failures.copy()
        lines.append(self._wait_advice() or (advice.ABOUT_WAITING if self.has_stalled else ""))
        return ServerError("\n".join(filter(None, lines)))

    def last_words(self) -> str:
        """How the process ended, if it has, and the end of its stderr."""
        if not self.process:
            return ""
        status, tail = (
            self.process.exit_status(),
            self._redacted(self.process.stderr_tail().strip()),
        )
        lines = [] if status is None else [f"it exited with status {status}"]
        if tail:
            lines.append(f"the end of its stderr:\n{tail[-_STDERR_SHOWN:]}")
        return "; ".join(lines)

    def _explained(self, error: ServerError) -> ServerError:
        self.has_stalled = isinstance(error, Stalled)
        hint = f"\n{advice.ABOUT_HEADER}" if isinstance(error, Unauthorized) else ""
        return self.explained(f"{error}{hint}")

    def _shake_hands(self) -> ServerIdentity:
        limit, protocol, look = self._settings.start_timeout, self._settings.protocol, None
        if self.process and self._seal and not self._target.learned.has_started:
            look = StallWatch(self.process, self._patience, lambda: len({*self._requests()})).look
        deadline = time.monotonic() + limit
        while True:
            try:
                return self.client.connect(limit, protocol=protocol, meanwhile=look)
            except Unreachable:
                is_starting = self.process is not None and self.process.exit_status() is None
                if not is_starting or time.monotonic() > deadline:
                    raise
            if look:
                look()
            time.sleep(0.02)

    def _patience(self) -> float:
        assert self._seal and self.process
        settings = self._settings
        scale = max(1, settings.start_timeout / Settings().start_timeout)
        if advice.about_relay(self._requests()):
            return _IDLE_IF_RELAYING * scale
        reaches_host = self._target.reaches_outside or settings.download
        if (reaches_host or self._seal.reach.registries) and self.process.is_connected():
            # A real host may be slow.
            return math.inf
        return (_IDLE_IF_WAITING if self._wait_advice() else _IDLE) * scale

    def _wait_advice(self) -> str:
        """By what the server seems to wait for."""
        if not self.process:
            return ""
        chatter = b"\n".join(self._stdio.chatter if self._stdio else ()).decode(errors="replace")
        said = self._redacted(f"{chatter}\n{self.process.stderr_tail()}")
        is_past_start = self._has_greeted or self.process.exit_status() is not None
        ports = () if is_past_start or self._settings.url else self.process.fixed_ports()
        home = advice.about_home(said, self._home)
        return home or advice.about_sign_in(said) or advice.about_ports(ports)

    def _requests(self) -> tuple[Request, ...]:
        return self._seal.traffic.sent()[0] if self._seal else ()

    def _gave_root(self) -> None:
        learned, self._has_root = self._target.learned, True
        learned.takes_root = True
        learned.asks_for_root_first |= not self.client.has_called

    def _await_root(self) -> None:
        """A call must not overtake the root, nor the server's work on it."""
        deadline = time.monotonic() + _ROOT_SECONDS
        self.client.listen_until(lambda: self._has_root, _ROOT_SECONDS)
        idle_looks = 0
        while self.process and idle_looks < 2 and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
            idle_looks = 0 if self.process.is_busy() else idle_looks + 1

    def _bundles(self) -> dict[str, bytes]:
        """The server's own lists of authorities, with the stand-in's added."""
        if not self._seal:
            return {}
        from adlc.sandbox.network.authority import authority

        return {at: authority().added_to(it) for at, it in self._target.learned.bundles.items()}

    def _open_downloads(self, arena: Arena, stack: ExitStack) -> "Downloads | None":
        if not (self._seal and (command := self._target.command)):
            return None
        from adlc.sandbox.network.downloads import Downloads

        hosts, folder = self._settings.download, None
        cache = command.cache.of_downloads(command.project)
        if hosts or cache.folder.exists():
            folder = stack.enter_context(cache.open(arena._site.path / "downloads"))

        def is_installing() -> bool:
            return starts_installer(command) and bool(self.process and self.process.runs_alone())

        downloads = Downloads(map(Endpoint.parse, hosts), folder, self._redacted, is_installing)
        stack.callback(downloads.close)
        self._seal.traffic.downloads = downloads
        return downloads

    def _new_transport(self, settings: Settings, values: Mapping[str, str]) -> Transport:
        if settings.url:
            from adlc.mcp.http import HttpTransport

            return HttpTransport(
                fill(settings.url, values),
                {name: fill(text, {"secret": SECRET}) for name, text in settings.headers.items()},
            )
        assert self.process
        self._stdio = StdioTransport(self.process.reader_fd, self.process.writer_fd)
        return self._stdio
