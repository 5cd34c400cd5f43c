"""A running server, with every process that it starts.

It is stopped as MCP says: its input is closed, then it gets SIGTERM, then SIGKILL. Children get
SIGTERM before their parents, so that a launcher's exit does not end the server early.
"""

import os
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from adlc.arena.site import Site
from adlc.model.errors import InputError, ServerError
from adlc.sandbox import java, linux
from adlc.sandbox.command import Command
from adlc.sandbox.confinement import Bounds, Confinement
from adlc.sandbox.environment import server_environment
from adlc.sandbox.family import Family
from adlc.sandbox.home import Home
from adlc.sandbox.mentions import fill
from adlc.sandbox.readable import Readable
from adlc.sandbox.supervisor import FileRules, send_plan
from adlc.sandbox.tail import Tail
from adlc.sandbox.view import lay_out

if TYPE_CHECKING:
    from adlc.sandbox.network.seal import Seal

_PATIENCE_SECONDS = 30
_POLL_SECONDS = 0.004


def free_port() -> int:
    """A loopback port that nothing was using a moment ago."""
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return int(listener.getsockname()[1])


class ServerProcess(AbstractContextManager["ServerProcess"]):
    """Starts `command`, with `values` for its placeholders. A site serves one at a time.

    `reader_fd` is the server's stdout and `writer_fd` its stdin. They belong to this object, and
    `stop` closes them. Without `stdio`, stdout joins stderr and `reader_fd` is -1. Without a
    `seal`, the network is open. `furnish` prepares the site's HOME. Unless it is told what is
    `readable`, the server reads only what its command calls for. It finds the files in
    `replaced` with the content given there.
    """

    def __init__(
        self,
        command: Command,
        site: Site,
        confinement: Confinement,
        *,
        values: Mapping[str, str],
        stdio: bool = True,
        seal: "Seal | None" = None,
        files: FileRules | None = None,
        furnish: Callable[[], object] | None = None,
        readable: Readable | None = None,
        replaced: Mapping[str, bytes] | None = None,
    ) -> None:
        for name in sorted(command.used - {"project", *values}):
            raise InputError(f"the server's command uses {{{name}}}, which has no value here")
        self._lock = threading.RLock()
        self._confinement = confinement
        self._decide = partial(seal.decide, self._listens) if seal else None
        self._files = files and files._replace(writable=[*map(str, site.writable)])
        self._status: int | None = None
        self._heard = b""
        self._server: int | None = None
        self._stopped = False
        try:
            with ExitStack() as resources:
                caches = resources.enter_context(command.cache.open(site.path / "caches"))
                (furnish or Home(site, command).furnish)()
                words, env, cwd = _invocation(command, site, values, caches)
                env = seal.begin(env) if seal else env
                bounds = Bounds([*site.writable, caches], site.scratch)
                if not command.escapes_confinement:
                    own = [str(caches), *confinement.devices]
                    readable, program = readable or Readable(command), os.path.join(cwd, words[0])
                    view = lay_out(readable, command, program, site, env, own, replaced or {})
                    bounds = bounds._replace(view=view)
                if self._files and self._files.touches is not None:
                    bounds = bounds._replace(shared=site.path)
                    memory = _shared_memory(site, confinement)
                    self._files = self._files._replace(view=bounds.view, shared_memory=memory)
                plan = confinement.plan(words, env, cwd, bounds)
                self._start(plan, resources, stdio)
                self._resources = resources.pop_all()
        except OSError as error:
            raise ServerError(f"cannot start {command.words[0]}: {error}") from error

    def stderr_tail(self) -> str:
        return self._tail.text()

    def mark_stderr(self) -> None:
        self._tail.mark()

    def stderr_since_mark(self) -> str:
        return self._tail.since_mark()

    def exit_status(self) -> int | None:
        """None while the server runs, and -N if signal N ended it. Set before its stdout ends."""
        with self._lock:
            if self._status is None and not self._stopped:
                with suppress(BlockingIOError):
                    self._hear_status()
            return self._status

    def open_paths(self) -> set[str]:
        """What any of the server's processes has open, mapped, or as its working directory.

        A deleted file has the path that it had. Only Linux tells; elsewhere the set is empty.
        """
        if self._stopped:
            return set()
        # A library may leave a `git cat-file` behind in each repository that it has looked at.
        members = (pid for pid in self._family.members() if linux.program_of(pid) != "git")
        return {path for pid in members for path in linux.paths_held_by(pid)}

    def is_busy(self) -> bool:
        """Whether any thread is at work, beside one that the supervisor holds."""
        states = [state for pid in self._family.members() for state in linux.thread_states(pid)]
        return b"R" in states or states.count(b"D") > 1

    def processor_seconds(self) -> float:
        return sum(map(linux.processor_seconds, self._family.members()))

    def is_connected(self) -> bool:
        return self._family.is_connected()

    def runs_alone(self) -> bool:
        """Whether the command's first process is the only one, beside the confinement's."""
        names = map(linux.program_of, self._family.members())
        return sum(name not in self._confinement.programs for name in names) == 1

    def serving(self) -> int | None:
        """The process that reads adlc's messages: of those with its pipes, the last in line."""
        pipes = {
            f"pipe:[{os.fstat(fd).st_ino}]" for fd in (self.writer_fd, self.reader_fd) if fd >= 0
        }
        holders = [pid for pid in self._family.members() if pipes <= linux.descriptors_of(pid)]
        parents = {linux.parent_of(pid) for pid in holders}
        return min((pid for pid in holders if pid not in parents), default=None)

    def fixed_ports(self) -> set[int]:
        return self._family.fixed_ports()

    def close_input(self, patience: float) -> bool:
        """The first way to ask the server to end. True if it has, within `patience` seconds."""
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), self.writer_fd, inheritable=False)
        return _until(lambda: self.exit_status() is not None, time.monotonic() + patience)

    def terminate(self, patience: float) -> None:
        """The second way: SIGTERM.

        Children get it before their parents, since a launcher that died first would take the
        server with it.
        """
        deadline = time.monotonic() + patience
        parents = {pid: linux.parent_of(pid) for pid in self._family.members()}
        if not linux.IS_LINUX and self._server is not None:
            parents = {self._server: None}
        while parents and self.exit_status() is None and time.monotonic() < deadline:
            youngest = parents.keys() - set(parents.values())
            for pid in youngest:
                del parents[pid]
                with suppress(OSError):
                    os.kill(pid, signal.SIGTERM)
            # A helper that will not end must leave the server some time.
            _until(partial(_have_ended, youngest), (time.monotonic() + deadline) / 2)
        _until(lambda: self.exit_status() is not None, deadline)

    def kill(self) -> None:
        """Have the keeper kill everything. Unlike `stop`, it is safe while another thread reads."""
        with suppress(OSError):
            self._line.shutdown(socket.SHUT_WR)

    def stop(self) -> None:
        """Kill the server and all that it started, and wait until they are gone."""
        with self._lock:
            if not self._stopped:
                self._stopped = True
                self._resources.close()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _start(self, plan: dict[str, object], resources: ExitStack, stdio: bool) -> None:
        with ExitStack() as theirs:
            stderr, drained = _pipe(theirs, None)
            self._tail = Tail(drained)
            resources.callback(self._tail.close)
            self.writer_fd, stdin = _pipe(resources, theirs)
            stdout, self.reader_fd = _pipe(theirs, resources) if stdio else (stderr, -1)
            self._line, line = socket.socketpair()
            resources.enter_context(self._line)
            theirs.enter_context(line)
            self._family = Family(line, stdin, stdout, stderr)
            resources.callback(self._end_keeper)
        self._line.settimeout(_PATIENCE_SECONDS)
        send_plan(self._line, plan, self._decide, self._files)
        server, _, failure = (self._hear() or f" {self.stderr_tail()}.").partition(" ")
        if failure:
            raise OSError(failure)
        self._server = int(server)
        self._line.setblocking(False)

    def _hear(self) -> str | None:
        """The keeper's next message, or None if it has gone."""
        while b"\n" not in self._heard:
            try:
                chunk = self._line.recv(4096)
            except ConnectionError:
                return None
            if not chunk:
                return None
            self._heard += chunk
        message, _, self._heard = self._heard.partition(b"\n")
        return message.decode()

    def _hear_status(self) -> None:
        if (message := self._hear()) is not None:
            self._status = self._confinement.exit_status(int(message))
            return
        # Something killed the keeper, and the server with it. Its process group is all that
        # can still be found.
        self._status = -signal.SIGKILL
        if self._server is not None:
            with suppress(OSError):
                os.killpg(self._server, signal.SIGKILL)

    def _end_keeper(self) -> None:
        self.kill()
        self._line.settimeout(_PATIENCE_SECONDS)
        try:
            if self._status is None and self._server is not None:
                self._hear_status()
        except TimeoutError:
            self._family.keeper.kill()
            self._hear_status()
        self._family.keeper.wait()

    def _listens(self, protocol: str, host: str, port: int) -> bool:
        return not self._stopped and self._family.listens(protocol, host, port)


def _until(holds: Callable[[], bool], deadline: float) -> bool:
    while not (held := holds()) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    return held


def _have_ended(pids: Iterable[int]) -> bool:
    """One that was not waited for yet is still listed, but has no working folder."""
    return not any(os.path.exists(f"/proc/{pid}/cwd") for pid in pids)


def _pipe(writer: ExitStack, reader: ExitStack | None) -> tuple[int, int]:
    """A pipe's writing and reading ends, each closed with its owner."""
    read_end, write_end = os.pipe()
    writer.callback(os.close, write_end)
    if reader is not None:
        reader.callback(os.close, read_end)
    return write_end, read_end


def _invocation(
    command: Command, site: Site, values: Mapping[str, str], caches: Path
) -> tuple[list[str], dict[str, str], str]:
    cwd = fill(command.cwd or "{workspace}", values)
    env = server_environment(command, site, caches) | {"PWD": cwd}
    env |= {name: fill(value, values) for name, value in command.env.items()}
    env[java.VARIABLE] = java.folder_options(env)
    return [fill(word, values) for word in command.words], env, cwd


def _shared_memory(site: Site, confinement: Confinement) -> str | None:
    """Semaphores live in /dev/shm. Where that is the real one, the server's go to its site."""
    if "/dev" in confinement.devices or site.path.is_relative_to("/dev/shm"):
        return None
    (folder := site.tmp / ".shm").mkdir(exist_ok=True)
    return str(folder)
