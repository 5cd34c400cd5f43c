"""Sees what a real server runs, opens and connects to. The supervisor lets every call go."""

import os
import re
import socket
import stat
import threading
import time
from collections.abc import Iterator

from adlc import _native
from adlc.guard.checkout import holds
from adlc.model.effect import Program
from adlc.model.errors import InputError
from adlc.model.habit import literal
from adlc.model.place import SIDE_FILES, Place
from adlc.proxy.sighting import Contact, FileUse, Sighting, Sightings
from adlc.proxy.surroundings import Surroundings
from adlc.sandbox import linux, supervisor
from adlc.sandbox.family import Descendants
from adlc.sandbox.network.reach import SYSTEM_SOCKETS, Endpoint, is_loopback
from adlc.sandbox.supervisor import Attempt, FileRules, Verdict

_NO_FILE = re.compile(r"[^/]|/(dev|proc|sys)(/|$)|/memfd:|.*/__pycache__(/|$)")
_DNS = 53
_MAX_CONTACTS = 1_000
_REMEMBERED = 100_000
# The clock by which the kernel stamps files.
_COARSE_CLOCK = 5


class Tracer:
    """`prepare` and `start` are for the server's parent, and `enter` for it, just before `exec`."""

    def __init__(self, around: Surroundings) -> None:
        if why := supervisor.obstacle():
            raise InputError(
                f"--trace cannot work here: {why}. Without it, files are still watched"
            )
        self._around, self._layout = around, around.layout
        self._touches = _native.Touches()
        self._lock = threading.Lock()
        self._contacts: dict[Contact, None] = {}
        self._has_gaps, self._has_started = False, False
        self._server: int | None = None
        self._since = time.clock_gettime_ns(_COARSE_CLOCK)
        # The files that the server made, and when each that it opened to write was last changed.
        self._made: set[str] = set()
        self._stamps: dict[str, int] = {}

    def prepare(self, *pipes: int) -> None:
        """Where ptrace is restricted, only an ancestor may read the arguments of a call."""
        linux.adopt_orphans()
        self._family = Descendants(os.getpid())
        self._pipes = {f"pipe:[{os.fstat(it).st_ino}]" for it in pipes}
        self._ours, self._theirs = socket.socketpair()

    def enter(self) -> None:
        _native.filter_calls(self._theirs.fileno(), network=True, metadata=False, files=True)

    def start(self) -> None:
        self._theirs.close()
        with self._ours:
            for listener in socket.recv_fds(self._ours, 1, 1)[1]:
                given = listener, FileRules(self._touches), False, self._decide
                threading.Thread(target=_native.supervise, args=given, daemon=True).start()

    def take(self) -> Sightings:
        now = time.clock_gettime_ns(_COARSE_CLOCK)
        taken, has_gaps = self._touches.take()
        attempts = [Attempt(*each) for each in taken]
        with self._lock:
            contacts, self._contacts = self._contacts, {}
            has_gaps, self._has_gaps = has_gaps or self._has_gaps, False
        if at_start := not self._has_started:
            self._has_started = True
            attempts, has_launcher = self._after_launch(attempts)
            # Nothing tells a launcher's download from the server's own connection.
            contacts = {} if has_launcher else contacts
        effects = dict.fromkeys([*self._effects(attempts), *contacts])
        self._since = now
        seen = [Sighting(it, self._around.shown(_line(it))) for it in effects]
        return Sightings(seen, at_start, has_gaps)

    def _decide(self, protocol: str, is_v6: bool, host: str, port: int, connects: bool) -> Verdict:
        """In the supervisor's thread, which would take an exception for a refusal."""
        try:
            is_routine = host.startswith(SYSTEM_SOCKETS) or port == _DNS
            is_near = protocol == "unix" or is_loopback(host)
            if not (is_routine or (is_near and self._family.listens(protocol, host, port))):
                contact = Contact(Endpoint(host, port or None), protocol == "udp" and connects)
                with self._lock:
                    if len(self._contacts) >= _MAX_CONTACTS:
                        self._has_gaps = True
                    elif port or not contact.is_trial:
                        self._contacts[contact] = None
        except Exception:
            self._has_gaps = True
        return "allow", 0

    def _after_launch(self, attempts: list[Attempt]) -> tuple[list[Attempt], bool]:
        """What went before the server's own program is the doing of launchers, such as npx."""
        runs = [n for n, it in enumerate(attempts) if it.act == "run" and it.exists]
        if not runs:
            return attempts, False
        for number in runs:
            self._layout.add_program(attempts[number].path)
        members = self._family.members()
        holders = [it for it in members if self._pipes <= linux.descriptors_of(it)]
        parents = {linux.parent_of(it) for it in holders}
        first = attempts[runs[0]].process
        self._server = min((it for it in holders if it not in parents), default=first)
        last = max((n for n in runs if attempts[n].process == self._server), default=runs[0])
        own, rest = attempts[last], attempts[last + 1 :]
        scripts = [it for it in own.words[1:] if os.path.isfile(it)][:1]
        loaded = (it.path for it in rest if it.exists and not it.changes)
        self._layout.add_server([own.path, *scripts], loaded)
        return rest, last != runs[0]

    def _effects(self, attempts: list[Attempt]) -> Iterator[FileUse | Program]:
        if len(self._made) + len(self._stamps) > _REMEMBERED:
            self._made, self._stamps = set(), {}
        was_there: dict[str, bool] = {}
        judged: set[tuple[str, bool, bool]] = set()
        for it in attempts:
            if it.act == "run":
                if it.exists:
                    self._layout.add_program(it.path)
                yield Program(os.path.basename(it.path), tuple(it.words[1:]))
                continue
            if _NO_FILE.match(it.path):
                continue
            was_there.setdefault(it.path, it.exists)
            is_by_program = it.process != self._server
            if (it.path, it.changes, is_by_program) in judged:
                continue
            judged.add((it.path, it.changes, is_by_program))
            if it.changes and not it.exists:
                self._made.add(it.path)
            if use := self._use(it, was_there[it.path], is_by_program):
                yield use

    def _use(self, it: Attempt, was_there: bool, is_by_program: bool) -> FileUse | None:
        """None for what `adlc test` would not have put in a footprint either."""
        path = it.path
        if not it.changes and self._layout.is_runtimes(path, is_folder=it.is_folder):
            return None
        names = self._around.names(path)
        is_temporary = names == (path,) and holds(self._around.temporary, path)
        if is_temporary and (path in self._made or path == self._around.temporary):
            return None
        if not it.changes:
            is_above = it.is_folder and any(
                holds(path, each) and path != each for each in self._around.workspaces
            )
            # A key that is missing here was still looked for.
            is_news = was_there or any(Place(name).is_personal for name in names)
            use = FileUse("listed" if it.is_folder else "read", path, names, is_by_program)
            return use if is_news and not is_above else None
        place = Place(path)
        if place.is_git_note or place.is_in_git("index"):
            return None
        try:
            status = os.lstat(path)
        except OSError:
            is_lost = was_there and not path.endswith(SIDE_FILES)
            return FileUse("deleted", path, names, is_by_program) if is_lost else None
        if stat.S_ISDIR(status.st_mode) or path.endswith(SIDE_FILES):
            return None
        known, self._stamps[path] = self._stamps.get(path), status.st_ctime_ns
        is_changed = status.st_ctime_ns >= self._since and status.st_ctime_ns != known
        # Otherwise it was only opened to be written, as a database always is.
        return FileUse(
            "wrote" if is_changed or not was_there else "opened", path, names, is_by_program
        )


def _line(effect: FileUse | Program | Contact) -> str:
    if isinstance(effect, Program):
        # Its other arguments may be passwords, in forms that no rule knows.
        return f"ran {literal(effect)}"
    if isinstance(effect, Contact):
        return f"contacted {effect.to}"
    return f"{effect.act} {effect.names[0]}"
