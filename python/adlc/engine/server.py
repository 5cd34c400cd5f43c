"""The server under test: starting it, speaking to it, stopping it."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace

from adlc.arena.arena import Arena
from adlc.config.databases import check_databases
from adlc.config.settings import Settings
from adlc.engine.nature import Nature
from adlc.mcp.client import Client
from adlc.mcp.messages import ServerInfo
from adlc.mcp.stdio import StdioTransport
from adlc.mcp.transport import Transport, Unreachable
from adlc.model.errors import InputError, ServerError
from adlc.sandbox.command import Command
from adlc.sandbox.confinement import choose
from adlc.sandbox.mentions import fill
from adlc.sandbox.process import ServerProcess, free_port

Wrap = Callable[[Transport, Arena], Transport]
"""Puts a transport of its own between adlc and each start of the server."""

_STDERR_SHOWN = 1_500


@dataclass(frozen=True)
class Launcher:
    """All that is known about a server before it starts."""

    settings: Settings
    command: Command | None
    wrap: Wrap | None = None

    @classmethod
    def of(cls, settings: Settings, wrap: Wrap | None = None) -> "Launcher":
        if not settings.command and not settings.url:
            raise InputError("no server was named: adlc test -- COMMAND {workspace}")
        settings = replace(settings, notes=(*settings.notes, *check_databases(settings)))
        command = None
        if settings.command:
            command = Command.parse(
                settings.command, env=settings.env, cwd=settings.cwd, project=settings.project
            )
            if command.uses("postgres") and not settings.postgres:
                raise InputError("the command uses {postgres}; name a server with --postgres URL")
        launcher = cls(settings, command, wrap)
        if launcher.runs_elsewhere and not settings.unconfined:
            why = "runs in a container or on another host" if command else "is already running"
            raise ServerError(
                f"the server {why}, so adlc cannot confine it, and its calls could change real "
                "data. Let adlc start it directly, or pass --unconfined"
            )
        return launcher

    @property
    def runs_elsewhere(self) -> bool:
        return self.command is None or self.command.escapes_confinement

    @property
    def confinement(self) -> str:
        return "none" if self.runs_elsewhere else choose(unconfined=self.settings.unconfined).name

    @property
    def was_given_workspace(self) -> bool:
        return self.command is not None and self.command.uses("workspace")

    @property
    def is_contained(self) -> bool:
        """Whether the server promised to stay in the workspace."""
        return self.settings.contained or self.was_given_workspace

    @property
    def takes_relative_paths(self) -> bool:
        """Whether a relative path can be trusted to start in the arena."""
        return self.was_given_workspace or self.starts_in_workspace

    @property
    def starts_in_workspace(self) -> bool:
        return self.command is not None and self.command.starts_in_workspace

    def blind_spots(self) -> Iterator[str]:
        """What a run with this server cannot see, for the report."""
        yield from self.settings.notes
        if self.command is None:
            yield "a fresh process: the server was already running, so it was never restarted"
        else:
            yield from self.command.notes
        if self.confinement == "none":
            yield "anything that the server changed beyond the arena: it was not confined"
        else:
            yield "the network, and the server's own HOME and temporary folder"
        if not self.is_contained:
            yield (
                "a boundary: the server was not given {workspace}, so escapes are only warnings; "
                "--contained makes them errors"
            )


class Server:
    """One start of the server, ready for calls."""

    def __init__(self, launcher: Launcher, arena: Arena, values: Mapping[str, str]) -> None:
        settings = launcher.settings
        values = {**values, "workspace": str(arena.workspace)}
        if settings.url or (launcher.command and launcher.command.uses("port")):
            values["port"] = str(free_port())
        self._is_read_only = settings.read_only
        self.process: ServerProcess | None = None
        with ExitStack() as stack:
            if launcher.command:
                confinement = choose(unconfined=settings.unconfined)
                self.process = stack.enter_context(
                    ServerProcess(
                        launcher.command,
                        arena._site,
                        confinement,
                        values=values,
                        stdio=not settings.url,
                    )
                )
            transport = self._transport(settings, values)
            if launcher.wrap:
                transport = launcher.wrap(transport, arena)
            stack.callback(transport.close)
            self.client = Client(transport, timeout=settings.timeout)
            try:
                self.info = self._connect(settings.start_timeout)
            except ServerError as error:
                raise self.explained(str(error)) from None
            self._stack = stack.pop_all()

    def stop(self) -> None:
        self._stack.close()

    def natures(self) -> list[Nature]:
        """Its tools. Raises if it has none."""
        try:
            tools = self.client.list_tools()
        except ServerError as error:
            raise self.explained(str(error)) from None
        if not tools:
            raise self.explained("the server lists no tools")
        return [Nature(tool, self._is_read_only) for tool in tools]

    def holds(self) -> set[str]:
        """The paths that the server has open."""
        return self.process.open_paths() if self.process else set()

    def explained(self, cause: str) -> ServerError:
        return ServerError("\n".join(filter(None, [cause, self.last_words()])))

    def last_words(self) -> str:
        """How the process ended, if it has, and the end of its stderr."""
        if not self.process:
            return ""
        status, tail = self.process.exit_status(), self.process.stderr_tail().strip()
        lines = [] if status is None else [f"it exited with status {status}"]
        if tail:
            lines.append(f"the end of its stderr:\n{tail[-_STDERR_SHOWN:]}")
        return "; ".join(lines)

    def _transport(self, settings: Settings, values: Mapping[str, str]) -> Transport:
        if settings.url:
            from adlc.mcp.http import HttpTransport

            return HttpTransport(fill(settings.url, values), dict(settings.headers))
        assert self.process
        return StdioTransport(self.process.reader_fd, self.process.writer_fd)

    def _connect(self, timeout: float) -> ServerInfo:
        deadline = time.monotonic() + timeout
        while True:
            try:
                return self.client.connect(timeout)
            except Unreachable:
                is_starting = self.process is not None and self.process.exit_status() is None
                if not is_starting or time.monotonic() > deadline:
                    raise
                time.sleep(0.02)
