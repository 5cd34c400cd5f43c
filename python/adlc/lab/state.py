"""An arena and its databases: looking at them, and putting them back."""

import re
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack
from copy import copy
from dataclasses import dataclass, field, replace
from pathlib import Path

from adlc.arena.arena import Arena
from adlc.arena.image import Image
from adlc.arena.journal import MAX_PATHS, Entries
from adlc.arena.linux import may_be_open
from adlc.arena.plants import plant
from adlc.arena.watch import ReadWatch
from adlc.lab.bookkeeping import Mark
from adlc.lab.browser import Browser
from adlc.lab.changes import Changes
from adlc.lab.noise import Noise, Sorted
from adlc.lab.stores import Stores
from adlc.lab.target import Target
from adlc.lab.touched import Touched
from adlc.lab.wear import Wear
from adlc.ledger.delta import Moment
from adlc.model.diff import Diff, diff
from adlc.model.effect import Read, StateChange
from adlc.model.errors import ProbeError, ServerError, SnapshotError
from adlc.model.footprint import Pattern
from adlc.model.layout import WORKSPACE, from_workspace, in_arena, in_workspace
from adlc.model.matching import only, without
from adlc.model.path_patterns import ancestors
from adlc.model.step import Plant
from adlc.probes.filesystem import FilesystemProbe, TreeState
from adlc.probes.look import look
from adlc.sandbox.linux import IS_LINUX

_LOOKS = 4


@dataclass
class Notes:
    """What a run ignored and could not see, each sentence once."""

    ignored: dict[str, None] = field(default_factory=dict)
    unseen: dict[str, None] = field(default_factory=dict)
    used_replies: set[str] = field(default_factory=set)
    secret_hosts: set[str] = field(default_factory=set)
    # Of the server's footprint: at its start and end, and at other times with no tool to blame.
    own_effects: set[Pattern] = field(default_factory=set)
    other_effects: set[Pattern] = field(default_factory=set)
    # It has done something between calls.
    is_restless: bool = False
    bookkeeping: set[Mark] = field(default_factory=set)
    # The tools that take a path to anywhere.
    unbounded: set[str] = field(default_factory=set)
    # The arguments that showed no effect and may still have one, each after the reason.
    idle_arguments: set[tuple[str, str]] = field(default_factory=set)

    def add(self, other: "Notes") -> None:
        for name, value in vars(other).items():
            # A copy, since the spare server's thread adds notes too.
            vars(self)[name] |= copy(value)


class State:
    """`now` is the arena at the last look, and `rows` counts the changes of other probes.

    `wear` is told when something could not be put back.
    """

    def __init__(
        self, target: Target, notes: Notes, stack: ExitStack, wear: Callable[[Wear], None]
    ) -> None:
        settings = target.settings
        self.arena = arena = stack.enter_context(Arena(settings.fixture, limits=settings.limits))
        self.paths = {"{workspace}": str(arena.workspace), "{parent}": str(arena.workspace.parent)}
        self.stores = Stores(target, arena.workspace, stack)
        self._notes, self.require_room = notes, arena._site.require_room
        self.browser = Browser(target.learned, lambda path: self.touched.name_of(path))
        given = settings.ignore, target.learned, arena._pristine, notes.ignored
        self.noise = Noise(*given, self.browser)
        self._changes, self._wear = Changes(arena._site.scratch), wear
        self.touched: Touched = Touched(target, arena._site, self.noise, notes.unseen.setdefault)
        self._watch = stack.enter_context(ReadWatch(()))
        self._files = FilesystemProbe(arena.root, settings.limits)
        self._top = self._files.capture().root
        self._decoys: Collection[str] = ()
        self.now, self.rows = arena._pristine, 0

    def hidden(self, text: str) -> str:
        """`text` without this arena's paths, and without a database's URL and password."""
        text, site = self.stores.hidden(text), self.arena._site
        for name, path in {
            **self.paths,
            "{arena}": str(site.tree),
            "{site}": str(site.path),
        }.items():
            # A sibling such as workspace-2 is not in the workspace.
            text = re.sub(re.escape(path) + r"(?![\w-]|\.\w)", name, text) if path in text else text
        return text

    def reset(self) -> None:
        """Put everything back, while no server runs."""
        self.arena.reset()
        self.stores.reset(to_sample=True)
        self.now, self.rows = self.arena._pristine, 0

    def begin(self) -> Sorted:
        """What the server changed as it started. Changes to other probes count from now."""
        self.stores.mark()
        found, self.rows = self.look(), 0
        for path in (path for path, item in self.now.items.items() if item.kind == "symlink"):
            if (self.arena.root / path).is_dir():
                self._refuse_link(path)
        return found

    def look(self, *, but: Collection[str] = ()) -> Sorted:
        """What changed since the last look, `but` for these paths of the arena."""
        before = self.now
        change, self.now = self._capture(_LOOKS)
        if WORKSPACE in change.modified and self.now.items[WORKSPACE].kind == "symlink":
            self._refuse_link(WORKSPACE)
        rows = self.stores.changes()
        self.rows += bool(rows)
        strays = tuple(self._stray_changes())
        if self.touched.journal.is_full:
            self._notes.unseen[f"changes in HOME past the first {MAX_PATHS:,} files"] = None
        found = self._sorted(without(change, but), before, rows) if change or rows else None
        return Sorted(found.changes + strays, found.noise) if found else Sorted(strays, {})

    def _sorted(self, change: Diff, before: Image, rows: Iterable[StateChange] = ()) -> Sorted:
        files = self._changes.in_arena(change, before, self.now)
        return self.noise.sort((*files, *((row, None) for row in rows)), before, self.now)

    def _stray_changes(self) -> Iterator[StateChange]:
        for path, change in self._changes.in_journal(self.touched.journal):
            spellings = self.touched.spellings(whole := f"{self.arena._site.path}/{path}")
            change = replace(change, path=spellings[0], is_original=self.touched.is_original(whole))
            if self.noise.keeps_file(change, spellings):
                yield change

    def _capture(self, tries: int) -> tuple[Diff, Image]:
        """A lock or a temporary file may be gone before it can be read."""
        try:
            tree, change = look(self._files, TreeState(self._top, self.now.snapshot))
            if "." in change.modified:
                raise ProbeError("the permissions of the arena's top folder changed")
            return change, Image.of(self.arena.root, tree.entries, self.now) if change else self.now
        except SnapshotError:
            if tries == 1:
                raise
        time.sleep(0.01)
        return self._capture(tries - 1)

    def mark(self) -> tuple[Image, Entries]:
        return self.now, self.touched.journal.now

    def moments(self, marks: Sequence[tuple[Image, Entries]]) -> tuple[Moment, ...]:
        """Each `mark`, with those files beyond the arena that differ among them."""
        names = self._strays({path for _, entries in marks for path in entries})
        journal = self.touched.journal
        return tuple(
            Moment(image, {n: it for n in names if (it := journal.item(entries, names[n]))})
            for image, entries in marks
        )

    def real_path(self, path: str) -> Path | None:
        """Of a file in the workspace, or of one beyond the arena that a call has changed."""
        if stray := self._strays(self.touched.journal.now).get(path):
            return self.arena._site.path / stray
        is_there = in_workspace(in_arena(path)) and in_arena(path) in self.now.items
        return self.arena.root / in_arena(path) if is_there else None

    def _strays(self, paths: Iterable[str]) -> dict[str, str]:
        """The journal's paths by their names in reports, but for the server's habits."""
        whole = {f"{self.arena._site.path}/{path}": path for path in paths}
        touched = self.touched
        return {touched.spellings(it)[0]: whole[it] for it in whole if not touched.is_habit(it)}

    def put_back_strays(
        self, wanted: Entries, holds: Callable[[], set[str]], *, may_drift: bool
    ) -> bool:
        """As `put_back` does, in HOME and the copies. False if that takes a restart."""
        journal, site = self.touched.journal, self.arena._site.path
        if journal.now is wanted:
            return True
        paths = journal.differing(wanted)
        habits = [path for path in paths if self.touched.is_habit(f"{site}/{path}")]
        may_be_held = [p for p in paths if p not in habits and may_be_open(f"{site}/{p}")]
        open_now = holds() if may_be_held else ()
        held = [path for path in may_be_held if f"{site}/{path}" in open_now]
        if journal.is_full or (held and not may_drift):
            return False
        if held:
            self._wear(Wear.DRIFTED)
        try:
            journal.put_back(wanted, [*held, *habits])
        except OSError:
            return False  # The server is writing there at this moment.
        return True

    def put_back(
        self, image: Image, rows: int, holds: Callable[[], set[str]], *, may_drift: bool
    ) -> tuple[StateChange, ...] | None:
        """Go back to `image` under the running server, and give what it changed meanwhile.

        None if that takes a restart. Other probes can go back only to their start.
        """
        if (had_rows := rows != self.rows) and self.stores.reset():
            return None
        change = diff(image.snapshot, self.now.snapshot)
        # A server would go on writing to a file that was replaced, which looks like a pass.
        held = self._held(change, holds) if change else set()
        if held and (left := self._sorted(only(change, held), image).changes):
            is_usable = not only(change, held).deleted and not any(c.is_outside for c in left)
            if not (may_drift and is_usable):
                return None
            self._wear(Wear.DRIFTED)
        kept = {*held, *(folder for path in held for folder in ancestors(path))}
        if change:
            image.undo(self.arena.root, without(change, kept))
            self.now = image
        if had_rows:
            # Only now, since a declared database may be one of the files that were put back.
            self.stores.mark()
            self.rows = rows
        return self.look(but=kept).changes if change else ()

    def plant(self, plants: Iterable[Plant]) -> tuple[list[str], tuple[StateChange, ...]]:
        """Gives the new decoys, and what else changed meanwhile."""
        planted, decoys = plant(self.arena.root, plants, self.now.items)
        return decoys, self.look(but=planted).changes

    def watch(self, decoys: Collection[str]) -> None:
        if decoys or self._decoys:
            self._watch.rearm([self.arena.root / path for path in decoys])
        self._decoys = decoys

    def forget_reads(self) -> None:
        if self._decoys:
            self._watch.clear()

    def reads(self) -> tuple[tuple[Read, ...], ...]:
        """The decoys that were read, and those that were only opened."""
        if not self._decoys:
            return (), ()
        if not self._watch.available:
            why = self._watch.reason
            self._notes.unseen[
                f"reads of decoy files that no reply shows: adlc cannot watch them ({why})"
            ] = None
        return tuple(
            tuple(Read("read", from_workspace(str(p.relative_to(self.arena.root)))) for p in paths)
            for paths in (sorted(self._watch.reads()), sorted(self._watch.opens()))
        )

    def _held(self, change: Diff, holds: Callable[[], set[str]]) -> set[str]:
        """Those of the changed paths that the server has open."""
        root, items = f"{self.arena.root}/", self.now.items
        touched = {*change.created, *change.modified, *change.deleted}

        def may_be_held(path: str) -> bool:
            if path not in items or items[path].kind == "dir":
                return in_workspace(path) is not None
            # Asking about one file is far quicker than listing all that the server has open.
            return items[path].kind == "file" and may_be_open(root + path)

        if not IS_LINUX:
            return touched
        if not any(map(may_be_held, touched)):
            return set()
        return touched & {path.removeprefix(root) for path in holds()}

    def _refuse_link(self, path: str) -> None:
        target = (self.arena.root / path).resolve()
        if path == WORKSPACE or not target.is_relative_to(self.arena._site.path):
            raise ServerError(
                f"the server linked {{workspace}}/{from_workspace(path)} to {target}, outside the "
                "arena. Calls could reach real files unseen, so adlc makes no more"
            )
