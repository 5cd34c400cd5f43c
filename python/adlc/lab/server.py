"""The running server: starting it, speaking to it, stopping it."""

import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import TYPE_CHECKING

from adlc.arena.arena import Arena
from adlc.config.settings import Settings
from adlc.guess.tool import ToolProfile
from adlc.lab import advice
from adlc.lab.target import Target
from adlc.mcp.client import Client
from adlc.mcp.stdio import StdioTransport
from adlc.mcp.transport import Transport, Unreachable
from adlc.model.errors import ServerError
from adlc.model.result import ServerIdentity
from adlc.model.secret import SECRET
from adlc.sandbox.confinement import choose
from adlc.sandbox.mentions import fill
from adlc.sandbox.process import ServerProcess, free_port
from adlc.sandbox.supervisor import FileRules

if TYPE_CHECKING:
    from adlc.sandbox.network.seal import Seal

GRACE_SECONDS = 2.0
"""How long a server gets to end, after its input closes and again after SIGTERM."""

_STDERR_SHOWN = 1_500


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
        self._settings = settings = target.settings
        values = {**values, "workspace": str(arena.workspace), "secret": SECRET}
        if settings.url or (target.command and target.command.uses("port")):
            values["port"] = str(free_port())
        self.process: ServerProcess | None = None
        # All that it said of its last failure, uncut and with no advice.
        self.complaint = ""
        with ExitStack() as stack:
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
                    )
                )
            transport = self._new_transport(settings, values)
            self._transport = (
                target.wrap(transport, arena, seal.traffic if seal else None)
                if target.wrap
                else transport
            )
            stack.callback(self._transport.close)
            self.client = Client(self._transport, timeout=settings.timeout)
            self._stack = stack.pop_all()

    def connect(self) -> ServerIdentity:
        deadline = time.monotonic() + self._settings.start_timeout
        while True:
            try:
                info = self.client.connect(self._settings.start_timeout)
            except ServerError as error:
                is_starting = self.process is not None and self.process.exit_status() is None
                if (
                    not (isinstance(error, Unreachable) and is_starting)
                    or time.monotonic() > deadline
                ):
                    raise self.explained(str(error)) from None
                time.sleep(0.02)
            else:
                if self._seal:
                    self._seal.close_registries()
                return info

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
            raise self.explained(str(error)) from None

    def holds(self) -> set[str]:
        """The paths that the server has open."""
        return self.process.open_paths() if self.process else set()

    def explained(self, cause: str) -> ServerError:
        stderr = self.process.stderr_tail().strip() if self.process else ""
        has_ended = self.process is not None and self.process.exit_status() is not None
        self.complaint = self._redacted(stderr if has_ended else f"{cause}\n{stderr}".strip())
        lines = [self._redacted(cause), self.last_words()]
        lines.append(advice.about_credentials("\n".join(lines), self._settings.env))
        if self._seal:
            requests, refused = self._seal.traffic.sent()
            lines += [advice.about_refusals(refused), advice.about_start(requests, self.complaint)]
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

    def _new_transport(self, settings: Settings, values: Mapping[str, str]) -> Transport:
        if settings.url:
            from adlc.mcp.http import HttpTransport

            return HttpTransport(
                fill(settings.url, values),
                {name: fill(text, {"secret": SECRET}) for name, text in settings.headers.items()},
            )
        assert self.process
        return StdioTransport(self.process.reader_fd, self.process.writer_fd)
