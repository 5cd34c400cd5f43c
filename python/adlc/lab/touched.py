"""What one session's server touches beyond the arena, from the supervisor's record."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice

from adlc import _native
from adlc.arena.journal import Journal
from adlc.arena.removal import remove
from adlc.arena.site import Site
from adlc.guess.files import is_named_as_log, may_be_store, purpose
from adlc.lab import advice
from adlc.lab.noise import Noise
from adlc.lab.target import Target
from adlc.lab.trail import Trail
from adlc.ledger.ledger import Outcome
from adlc.model.effect import BlockedWrite, Program, Read, StrayChange, Touch
from adlc.model.home import CREDENTIALS, PROFILES
from adlc.model.layout import PARENT, from_workspace
from adlc.model.place import Place, Zone
from adlc.sandbox.bundles import bundle_at
from adlc.sandbox.copies import (
    MADE_UP_FILE,
    SHARED_TEMPORARY,
    make_copies,
    make_empty,
    place_for,
    shared_folder_of,
)
from adlc.sandbox.layout import Layout, is_within
from adlc.sandbox.process import ServerProcess
from adlc.sandbox.supervisor import Attempt, FileRules, Gating, Passage
from adlc.sandbox.view import DECOYS

MAX_PLACES = 16
_NAMED = 8
_NO_FILE = re.compile(r"[^/]|/(dev|proc|sys)(/|$)|/memfd:")
_DONE = {"write": "wrote", "delete": "deleted", "metadata": "changed the metadata of"}


class Touched:
    """With no supervisor, nothing is seen. `journal` holds the changes in HOME and the copies."""

    def __init__(
        self, target: Target, site: Site, noise: Noise, note: Callable[[str], object]
    ) -> None:
        self._target, self._site, self._noise, self._note = target, site, noise, note
        self._home, self._tree, self._copies = str(site.home), str(site.tree), str(site.copies)
        self._caches = str(target.command.cache.folder if target.command else site.scratch)
        self._confinement = target.confinement
        self._layout = Layout(target.settings.project)
        self.journal = Journal(site.path)
        self._record: _native.Touches | None = None
        self._left: list[Attempt] = []
        self._trap: Gating | None = None
        self.trail: Trail | None = None
        self.withheld: dict[str, None] = {}
        self.decoyed: dict[str, None] = {}
        # It has a browser or a list of authorities, which a new start would make trust adlc's.
        self.asks_for_trust = False
        self._needed = {*target.readable.open} if target.readable else set()

    def begin(self, *, is_again: bool = False) -> FileRules | None:
        """For a new start. If it `is_again`, on what the last one left in HOME and the copies."""
        if not self._target.is_watched:
            return None
        self._record, self._left, self._guarded = _native.Touches(), [], list[str]()
        self._programs: dict[int, str] = {}
        self._is_runtimes: dict[str, bool] = {}
        self._has_started = False
        self._launchers: set[int] = set()
        self._noise.browser.begin()
        self.withheld = {}
        self._bundles, self.asks_for_trust = {*self._target.learned.bundles}, False
        if is_again:
            self._record.ask_about([self._home, self._copies])
        else:
            self.journal.begin()
            self._copied = [*self._target.scratch, *self._target.learned.copied]
            self._kept = []
            self._emptied = {*SHARED_TEMPORARY} & {*self._copied} - {*self._target.scratch}
            if self._copied and (readable := self._target.readable):
                filled = [it for it in self._copied if it not in self._emptied]
                self._kept = make_copies(self._site.copies, filled, readable)
                for shared in self._emptied:
                    self._kept += make_empty(self._site.copies, shared, self._needed)
            self._kept += [str(self._site.path), self._caches]
        given = self._record, self._permits, self._copies, self._copied, self._kept
        return FileRules(*given, gate=self._gate)

    @contextmanager
    def gating(self, trap: Gating) -> Iterator[None]:
        """Meanwhile `trap` is asked about each use of the files that the server may keep."""
        record, self._trap = self._record, trap
        if record:
            record.gate([self._tree, self._home, self._copies])
        try:
            yield
        finally:
            if record:
                record.gate([])

    def name_of_store(self, path: str) -> str | None:
        """None for a log, a cache in HOME, a file of git's, or one that is ignored."""
        name, rules = self.name_of(path), self._noise.rules
        if is_within(path, self._tree):
            is_noise = is_named_as_log(name) or rules.for_file(name)
        else:
            is_log = purpose(name) == "log" and not may_be_store(name)
            is_cached = purpose(os.path.dirname(name)) == "cache"
            is_noise = is_log or is_cached or self.is_habit(path) or rules.for_outside(name)
        return None if is_noise or Place(name).is_git or "/__pycache__/" in path else name

    def _gate(self, ticket: int, deed: str, paths: list[str], process: int) -> Passage:
        return self._trap(ticket, deed, paths, process) if self._trap else "go"

    def started(self, process: ServerProcess | None, *, was_answered: bool = False) -> bool:
        """At the handshake, or where that failed. False if the server must start once more.

        It `was_answered` if the stand-in got a request meanwhile.
        """
        if self._record is None or process is None:
            return True
        attempts, server = self._attempts(), process.serving()
        self.trail = None
        if self._target.is_traced and server:
            with suppress(OSError):
                self.trail = Trail(self._site.tmp, server, self._layout.project, self.name_of)
        runs = [n for n, it in enumerate(attempts) if it.act == "run" and it.exists]
        # A confinement may set itself up before the command runs.
        program = os.path.realpath(self._target.command.words[0]) if self._target.command else ""
        mine = [it for it, n in enumerate(runs) if self._is_command(attempts[n], program)]
        del runs[: min(mine, default=len(runs))]
        for number in runs:
            self._layout.add_program(attempts[number].path)
        # What went before the server's own program is the doing of launchers and shims.
        first = max((n for n in runs if attempts[n].process == server), default=None)
        self._left = attempts[(first or min(runs, default=len(attempts))) + 1 :]
        launchers = [attempts[n].process for n in runs if first is None or n < first]
        # A package's install script may have saved the stand-in's answer as its download.
        self._launchers = {*(launchers[:1] if was_answered else launchers)} - {server or 0}
        self._spoil_cache(attempts if was_answered else self._left)
        self._learn_code([attempts[n] for n in (runs if first is None else [first])])
        installed = {*self._layout.own, *self._layout.installed}
        self._guarded = [folder for folder in installed if is_within(folder, self._caches)]
        self._record.ask_about([self._home, self._copies, *self._guarded])
        refused = [it for it in self._left if it.changes and self._is_refused(it.path)]
        if first is None:
            refused = [it for it in refused if not is_within(it.path, self._caches)]
        for made in (it for it in refused if not it.exists and is_within(it.path, self._caches)):
            remove(made.path)
        written = {it.path for it in self._left if it.changes and self._is_journaled(it.path)}
        for path in written and written & process.open_paths():
            self._permits(path)
        opened = (it.path for it in self._left if _is_users(it))
        self._look_for_bundles(self._left)
        return not (self.asks_for_copy((it.path for it in refused), opened) or self.asks_for_trust)

    def _look_for_bundles(self, attempts: Iterable[Attempt]) -> None:
        if not (self._target.is_sealed and (readable := self._target.readable)):
            return
        learned = self._target.learned
        for path in {it.path for it in attempts if it.act == "read" and not it.is_withheld}:
            if path in self._bundles or path in readable.decoys or len(self._bundles) >= MAX_PLACES:
                continue
            # What is in the site may be a case's own, and may have become a link.
            if not is_within(path, str(self._site.path)) and (content := bundle_at(path)):
                learned.bundles = {**learned.bundles, path: content}
                self.asks_for_trust = True

    def _is_command(self, run: Attempt, program: str) -> bool:
        return os.path.realpath(run.path) == program and not self._confinement.is_own(run.words)

    def _spoil_cache(self, attempts: Iterable[Attempt]) -> None:
        """If any but a launcher has written there, no later run may use it."""
        own = (it.path for it in attempts if it.changes and it.process not in self._launchers)
        for path in (it for it in own if is_within(it, self._caches)):
            is_kept_out = self._has_started and self._is_refused(path)
            is_bytecode = is_within(path, f"{self._caches}/bytecode")
            if self._target.command and not (is_kept_out or is_bytecode):
                self._target.command.cache.spoil()

    def asks_for_copy(self, refused: Iterable[str], withheld: Iterable[str]) -> bool:
        """Whether a new start would have a copy in which to make one of the `refused` writes.

        A `withheld` folder of the user's gets a made-up copy too. Only that shows what the server
        would do to the files in it.
        """
        scratch, copied = self._target.scratch, self._target.learned.copied
        places: set[str] = set()
        for path in refused:
            if "/__pycache__" in path or is_within(path, str(self._site.path)):
                continue
            if self._layout.code_folder(path) or any(is_within(path, it) for it in scratch):
                places.add(place_for(path, self._copied))
            elif shared := shared_folder_of(path, self._needed):
                places.add(shared)
        for folder in filter(os.path.isdir, withheld):
            if not (Place(self.spellings(folder)[0]).in_home or ".").startswith("."):
                places.add(folder)
        for place in sorted(places - {*self._copied, *copied, "/"})[: MAX_PLACES - len(copied)]:
            copied.append(place)
        return any(place in copied and place not in self._copied for place in places)

    def count(self) -> int:
        """How many files have been touched since the last look."""
        self._left += self._attempts() if self._record else ()
        return len({it.path for it in self._left})

    def take(self) -> Outcome:
        """What happened since the last look."""
        attempts = self._left + self._attempts() if self._record else []
        deeds = self.trail.take(attempts) if self.trail else ()
        if not attempts:
            return Outcome(deeds=deeds)
        self._left = []
        self._spoil_cache(attempts)
        self._look_for_bundles(attempts)
        touches: dict[Touch, None] = {}
        opened: dict[Read, None] = {}
        for it in (it for it in attempts if not self._is_browsers_routine(it)):
            if it.act == "run":
                touches |= dict.fromkeys(filter(self._noise.keeps, [self._program(it)]))
            elif not is_within(it.path, self._tree):
                touches |= dict.fromkeys(self._on_file(it))
            elif not it.changes and it.exists and self._is_inside(it):
                path = self.name_of(it.path)
                opened[Read("read", path, self._programs.get(it.process, ""))] = None
        self._has_started = True
        fresh = (os.path.basename(it.path) for it in attempts if it.is_exclusive)
        by_git = (it for it in attempts if it.changes and self._programs.get(it.process) == "git")
        changed = {self.name_of(it.path) for it in by_git}
        return Outcome(
            touches=(*touches,),
            opened=(*opened,),
            fresh_names=(*fresh,),
            changed_by_git=(*changed,),
            deeds=deeds,
        )

    def _is_browsers_routine(self, it: Attempt) -> bool:
        """Its parts and what they load. Its writes count, and its reads of the user's files."""
        if it.changes or is_within(it.path, self._tree) or not self._noise.browser.made(it):
            return False
        in_home = Place(self.spellings(it.path)[0]).in_home
        return in_home not in CREDENTIALS and (in_home or ".").startswith(".")

    def name_of(self, path: str) -> str:
        if is_within(path, self._tree):
            return from_workspace(path[len(self._tree) + 1 :] or ".")
        return self.spellings(path)[0]

    def is_original(self, path: str) -> bool:
        """Whether the user's machine has the file that this one in HOME or a copy stands for."""
        if is_within(path, self._copies):
            real = path[len(self._copies) :] or "/"
            shared = shared_folder_of(real, self._needed)
            # What a real run of the server has left in /tmp is not the user's.
            is_users = shared not in self._emptied and os.path.lexists(real)
            return path.endswith(MADE_UP_FILE) or is_users
        given = self._target.settings.home
        is_given = (
            given
            and is_within(path, self._home)
            and os.path.lexists(f"{given}{path[len(self._home) :]}")
        )
        name = Place(self.spellings(path)[0]).in_home
        return bool(is_given) or name in CREDENTIALS or name in PROFILES

    def is_habit(self, path: str) -> bool:
        return self._noise.is_habit(StrayChange("modified", self.spellings(path)[0]))

    def spellings(self, path: str) -> list[str]:
        """The first is for reports. A rule may use any, as the shell expands a `~`."""
        if is_within(path, self._home):
            rest = path[len(self._home) :]
            return [f"~{rest or '/'}", self._layout.real_home + rest]
        if is_within(path, self._copies):
            return self._layout.spellings(path[len(self._copies) :] or "/")
        if is_within(path, site := str(self._site.path)):
            return [f"{{site}}{path[len(site) :]}"]
        return self._layout.spellings(path)

    def _attempts(self) -> list[Attempt]:
        assert self._record
        attempts, has_gaps = self._record.take()
        if has_gaps:
            self._note(
                "some files that the server touched: too many, or its process was unreadable"
            )
        taken, browser = [Attempt(*each) for each in attempts], self._noise.browser
        for run in (it for it in taken if it.act == "run"):
            browser.notice(run)
        self.asks_for_trust |= self._target.is_sealed and browser.is_new
        self.withheld |= {it.path: None for it in taken if _is_users(it)}
        if readable := self._target.readable:
            self.decoyed |= {it.path: None for it in taken if it.path in readable.decoys}
        return taken

    def _learn_code(self, runs: Sequence[Attempt]) -> None:
        def real(path: str) -> str:
            # Bytecode is kept under the path of its source.
            return path.removeprefix(self._copies).removeprefix(f"{self._caches}/bytecode")

        scripts = (next(filter(_is_script, it.words[1:]), None) for it in runs)
        programs = [*(it.path for it in runs), *filter(None, scripts)]
        loaded = (real(it.path) for it in self._left if it.exists and not it.changes)
        site = str(self._site.path)
        self._layout.add_server(
            *([path for path in each if not is_within(path, site)] for each in (programs, loaded))
        )

    def _program(self, it: Attempt) -> Program:
        if it.exists:
            self._layout.add_program(it.path)
        name = os.path.basename(it.path)
        self._programs[it.process] = name
        return Program(name, tuple(map(self._target.redacted, it.words[1:])))

    def _on_file(self, it: Attempt) -> list[Touch]:
        path = it.path
        if not self._is_file(path) or is_within(path, str(self._site.tmp)):
            return []
        if is_within(path, str(self._site.scratch / DECOYS)):
            return []
        if "/__pycache__" in path or not (it.changes or self._is_news(it)):
            return []
        spellings = self.spellings(path)
        touch: Read | StrayChange | BlockedWrite
        if not it.changes:
            withheld = path if _is_users(it) else ""
            touch = Read("read", spellings[0], self._programs.get(it.process, ""), withheld)
            if (
                withheld in islice(self.withheld, _NAMED)
                and Place(touch.path).in_home not in CREDENTIALS
            ):
                self._note(advice.about_withheld_in_call(touch.path))
        elif self._is_refused(path):
            touch = BlockedWrite(it.act, spellings[0], path, it.is_exclusive, it.exists)
        elif is_within(path, self._caches) or (self._has_started and self._is_journaled(path)):
            return []
        else:
            touch = StrayChange(_DONE[it.act], spellings[0], is_original=self.is_original(path))
        is_passing = isinstance(touch, StrayChange) and not _has_lasted(it, touch)
        return [touch] if not is_passing and self._noise.keeps_file(touch, spellings) else []

    def _is_news(self, read: Attempt) -> bool:
        """A file that is missing from HOME may well be there on the user's own machine."""
        path = read.path
        if _is_users(read):
            return True
        if is_within(path, self._home):
            return not self._layout.is_runtimes(path, is_folder=read.is_folder)
        if is_within(str(self._site.path), path.rstrip("/")) or is_within(
            path, str(self._site.scratch)
        ):
            return False
        real = path.removeprefix(self._copies) or "/"
        if real not in self._is_runtimes:
            is_cached = is_within(real, self._caches) and not self._layout.code_folder(real)
            is_runtimes = self._layout.is_runtimes(real, is_folder=read.is_folder)
            self._is_runtimes[real] = is_cached or is_runtimes
        if self._is_runtimes[real]:
            return False
        spelled = self.spellings(path)[0]
        return read.exists or spelled.startswith("{code}") or Place(spelled).in_home is not None

    def _is_inside(self, read: Attempt) -> bool:
        """The folders above the workspace are opened on the way to it."""
        return not is_within(f"{self._tree}/{PARENT}", read.path)

    def _is_refused(self, path: str) -> bool:
        if any(is_within(path, folder) for folder in self._guarded):
            return True
        is_open = any(is_within(path, str(it)) for it in (*self._site.writable, self._caches))
        return self._confinement.confines and self._is_file(path) and not is_open

    def _is_file(self, path: str) -> bool:
        """A site may itself be in /dev/shm, and a server may see the real one."""
        is_real_memory = "/dev" not in self._confinement.devices and path.startswith("/dev/shm/")
        return not _NO_FILE.match(path) or is_real_memory or is_within(path, str(self._site.path))

    def _is_journaled(self, path: str) -> bool:
        is_own = is_within(path, self._home) or is_within(path, self._copies)
        if not is_own or path == self._home or not may_be_store(name := self.spellings(path)[0]):
            return False
        if not self._target.learned.has_browser:
            return True
        kind = "modified" if os.path.lexists(path) else "created"
        return not self._noise.browser.owns(StrayChange(kind, name))

    def _permits(self, path: str) -> bool:
        """In the supervisor's thread, while the server waits."""
        if self._is_journaled(path):
            self.journal.note(os.path.relpath(path, self._site.path))
        return not self._is_refused(path)


def _is_users(read: Attempt) -> bool:
    """Whether it would have found something of the user's."""
    return read.is_withheld and read.exists and not _NO_FILE.match(read.path)


def _has_lasted(change: Attempt, touch: StrayChange) -> bool:
    """What was deleted is mostly a temporary file, and a folder says nothing by itself."""
    if change.act == "delete":
        return touch.is_original or Place(touch.path).zone is Zone.REAL
    return os.path.lexists(change.path) and not os.path.isdir(change.path)


def _is_script(word: str) -> bool:
    return os.path.isabs(word) and os.path.isfile(word)
