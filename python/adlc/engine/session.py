"""One arena and one server, in which trials run one after another."""

import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from adlc.arena.arena import Arena
from adlc.arena.image import Image
from adlc.arena.linux import may_be_open
from adlc.arena.plants import plant
from adlc.arena.watch import ReadWatch
from adlc.engine.observation import Notes, Observation, Stray
from adlc.engine.placeholders import Places, filled, returned
from adlc.engine.replies import LOST, returned_values, worked
from adlc.engine.server import Launcher, Server
from adlc.engine.sifter import Sifted, Sifter
from adlc.engine.stores import Stores
from adlc.mcp.messages import Reply
from adlc.model.diff import Diff, diff
from adlc.model.errors import ProbeError, ServerError
from adlc.model.layout import WORKSPACE, from_workspace, in_workspace
from adlc.model.matching import only, without
from adlc.model.trial import Call, Plant, Trial
from adlc.model.verdict import Change, changes_in
from adlc.sandbox.linux import IS_LINUX

REMEMBERED = 1_000
"""How many of the latest trials may be blamed for a late change."""

Waits = Literal["always", "after_success"] | None
"""When to give a call the settle time before looking."""

_NOTHING = Sifted()
_POLL_SECONDS = 0.01


@dataclass(frozen=True, slots=True)
class Stage:
    """The state that a trial starts from. `values` fill its placeholders."""

    image: Image
    values: Mapping[str, Any]
    setup: tuple[Call, ...] = ()
    plants: tuple[Plant, ...] = ()
    decoys: tuple[str, ...] = ()
    is_sound: bool = True
    has_rows: bool = False


class Session:
    """Puts the state back between trials, as cheaply as the server allows.

    Files are restored under the running server, and one trial's after is the next one's before.
    """

    _base: Stage  # as the server started
    _set_up: Stage  # after the latest setup
    _stage: Stage  # with the latest plants too
    _now: Image  # at the last look
    _is_spent: bool  # the next trial cannot start from here
    _needs_restart: bool
    _rows_changed: bool  # in a probe other than the files, since the stage was made
    _was_used: bool  # the server may have opened something since the last restore
    _remembers: bool  # the server may hold something that the stage does not

    def __init__(self, launcher: Launcher, notes: Notes) -> None:
        self.launcher, self.notes = launcher, notes
        self._is_stateful = False
        self.stray: Stray | None = None
        self.history: deque[Trial] = deque(maxlen=REMEMBERED)
        self._settle = launcher.settings.settle
        self._last_call = -self._settle
        with ExitStack() as stack:
            self._open(stack)
            self._stack = stack.pop_all()

    def _open(self, stack: ExitStack) -> None:
        settings = self.launcher.settings
        self.arena = stack.enter_context(Arena(settings.fixture, limits=settings.limits))
        self.places = Places(self.arena.workspace, self.arena._site)
        self.sifter = Sifter(settings.ignore, self.arena._site.scratch, self.notes.ignored)
        self._watch = stack.enter_context(ReadWatch(()))
        self.stores = Stores(settings, self.arena.workspace, stack)
        self._start()
        stack.callback(lambda: self.server.stop())

    def close(self) -> None:
        self._stack.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def hidden(self, text: str) -> str:
        """`text` without this arena's paths, and without a database's URL and password."""
        return self.places.hidden(self.stores.hidden(text))

    def treat_as_stateful(self, is_stateful: bool) -> None:
        """Whether to start the server again after each call that it may remember."""
        if is_stateful and not self._is_stateful:
            self._remembers = self._is_spent = True
        self._is_stateful = is_stateful

    def run(self, trial: Trial, *, waits: Waits = None) -> Observation:
        self.prepare(trial.setup, trial.plants)
        return self.call(trial, waits=waits)

    def prepare(self, setup: tuple[Call, ...], plants: tuple[Plant, ...] = ()) -> Stage:
        """Bring the arena to the state after `setup` and `plants`."""
        stage = self._stage
        if not self._is_spent and stage.setup == setup and stage.plants == plants:
            return stage
        with self._restarting_on_failure():
            if self._rows_changed or self._set_up.setup != setup:
                self._rows_changed |= self._set_up.has_rows
                self._remembers |= bool(self._set_up.setup)
                self._set_up = stage = self._base
            elif stage.plants != plants:
                stage = self._set_up
            if self._needs_restart or not self._restore(stage):
                self.restart()
            if self._stage.setup != setup:
                self._run_setup(setup)
            if self._stage.plants != plants:
                self._plant(plants)
            self._watch.rearm([self.arena.root / path for path in self._stage.decoys])
            self._is_spent = False
        return self._stage

    def call(self, trial: Trial, *, waits: Waits = None) -> Observation:
        """Make the call of a trial that was prepared."""
        stage, before = self._stage, self._now
        arguments = filled(trial.call.arguments, stage.values)
        self.history.append(trial)
        if stage.decoys:
            self._watch.clear()
        reply = self._send(trial.call.tool, arguments)
        late: tuple[str, ...] = ()
        with self._restarting_on_failure():
            read, opened = self._watched()
            is_patient = waits == "always" or (waits is not None and reply.outcome == "ok")
            if is_patient:
                early = self.arena._look()
                self._watch.clear()
                time.sleep(self._settle)
                read += self._watched()[0]
            sifted = self._look()
            if is_patient:
                late = tuple(c.path for c in changes_in(diff(early, self._now.snapshot), "fs"))
        # A read through mmap shows only as an open. So does a write, and so does a careful
        # server that opens a file, sees where it is, and refuses.
        if opened and not read and worked(reply) and not sifted.changes:
            read = opened
        furniture = self.arena._pristine.items
        return Observation(
            trial,
            arguments,
            reply,
            sifted.changes,
            sifted.ignored,
            read,
            late,
            before,
            self._now,
            furniture,
        )

    def settle(self) -> None:
        """Give the last call time to finish, and note whatever it changes meanwhile."""
        time.sleep(max(0, self._last_call + self._settle - time.monotonic()))
        with self._restarting_on_failure():
            self._note_stray(self._look().changes)

    def restart(self) -> None:
        if not self._needs_restart:
            # Stopping the server would also stop a write that it still owes.
            self.settle()
        self.server.stop()
        self.arena.reset()
        self.stores.reset()
        self._start()

    def _start(self) -> None:
        self.server = Server(self.launcher, self.arena, self.stores.values)
        try:
            pristine = self.arena._pristine
            self._now = Image.of(self.arena.root, self.arena._look(), pristine)
            self._check_start(diff(pristine.snapshot, self._now.snapshot))
            self.stores.mark()
        except BaseException:
            self.server.stop()
            raise
        self._base = self._set_up = self._stage = Stage(self._now, self.places.values)
        self._is_spent = self._needs_restart = self._rows_changed = False
        self._was_used = self._remembers = False

    def _check_start(self, change: Diff) -> None:
        for each in changes_in(change, "fs"):
            path = self.arena.root / each.path
            if path.is_symlink() and path.is_dir():
                self._refuse_link(each.path)
            if in_workspace(each.path) is None and len(self.notes.ignored) < 20:
                shown = from_workspace(each.path)
                self.notes.ignored[f"{shown}: {each.kind} as the server started"] = None

    def _refuse_link(self, path: str) -> None:
        target = (self.arena.root / path).resolve()
        if path == WORKSPACE or not target.is_relative_to(self.arena._site.path):
            raise ServerError(
                f"the server linked {{workspace}}/{from_workspace(path)} to {target}, outside the "
                "arena. Calls could reach real files unseen, so adlc makes no more"
            )

    def _send(self, tool: str, arguments: Any) -> Reply:
        reply = self.server.client.call(tool, arguments)
        self._last_call = time.monotonic()
        if reply.outcome in LOST:
            self._needs_restart = self._is_spent = True
        elif reply.outcome == "ok":
            self._was_used = self._remembers = True
            self._is_spent |= self._is_stateful
        return reply

    def _look(self) -> Sifted:
        """What changed since the last look."""
        before, now = self._now, self.arena._look()
        sifted = _NOTHING
        if change := diff(before.snapshot, now):
            self._now = Image.of(self.arena.root, now, before)
            self._is_spent = self._was_used = True
            if WORKSPACE in change.modified and now[WORKSPACE].kind == "symlink":
                self._refuse_link(WORKSPACE)
            sifted = self.sifter.sift(change, before, self._now)
        if self.stores.probes and (rows := self.stores.changes()):
            self._is_spent = self._rows_changed = True
            sifted = replace(sifted, changes=(*sifted.changes, *self.sifter.unignored(rows)))
        return sifted

    def _restore(self, stage: Stage) -> bool:
        """Go back to `stage` under the running server. False if it must be started again."""
        if self._is_stateful and self._remembers:
            return False
        had_rows, self._rows_changed = self._rows_changed, False
        if had_rows:
            if self.stores.reset():
                return False
            self.stores.mark()
        if change := diff(stage.image.snapshot, self._now.snapshot):
            # A server would go on writing to a file that was replaced, which looks like a pass.
            # Only what means nothing, such as an ignored log, can be left as it is.
            held = self._held(change) if self._was_used else set()
            if held and self.sifter.sift(only(change, held), stage.image, self._now).changes:
                return False
            stage.image.undo(self.arena.root, without(change, held))
            self._now = stage.image
            if had_rows:
                # A declared database may be one of the files that were just put back.
                self.stores.mark()
            if late := self._look().changes:
                self._note_stray(late)
                return False
        self._stage, self._was_used = stage, False
        return True

    def _held(self, change: Diff) -> set[str]:
        """The paths in the arena that the server has open, if `change` may touch any."""
        root, items = f"{self.arena.root}/", self._now.items
        if not IS_LINUX:
            return {*change.created, *change.modified, *change.deleted}

        def is_suspect(path: str) -> bool:
            kind = (items.get(path) or self._stage.image.items[path]).kind
            if kind == "dir":
                return in_workspace(path) is not None
            # Asking about one file is far quicker than listing all that the server has open.
            return kind == "file" and path in items and may_be_open(root + path)

        touched = (*change.created, *change.modified, *change.deleted)
        if not any(is_suspect(p) for p in touched if p in items or p in self._stage.image.items):
            return set()
        return {held[len(root) :] for held in self.server.holds() if held.startswith(root)}

    def _run_setup(self, setup: tuple[Call, ...]) -> None:
        values, is_sound = dict[str, Any](self.places.values), True
        for step, call in enumerate(setup):
            reply = self._send(call.tool, filled(call.arguments, values))
            is_sound &= worked(reply)
            for name, value in returned_values(reply, reply.text).items():
                values[returned(step, name)] = value
            if self._needs_restart:
                raise ProbeError(f"the setup call to {call.tool} ended in a {reply.outcome}")
        changes = self._look().changes
        while is_sound and not changes and time.monotonic() < self._last_call + self._settle:
            time.sleep(_POLL_SECONDS)
            changes = self._look().changes
        self._note_stray(tuple(c for c in changes if c.probe == "fs" and not in_workspace(c.path)))
        self._set_up = self._stage = Stage(
            self._now, values, setup, is_sound=is_sound, has_rows=self._rows_changed
        )
        self._rows_changed = self._remembers = False

    def _plant(self, plants: tuple[Plant, ...]) -> None:
        values = self.places.values
        real = (
            replace(p, source=filled(p.source, values)) if p.kind == "link" else p for p in plants
        )
        before = self._now
        planted, decoys = plant(self.arena.root, real, before.items)
        self._now = Image.of(self.arena.root, self.arena._look(), before)
        if others := without(diff(before.snapshot, self._now.snapshot), planted):
            self._note_stray(self.sifter.sift(others, before, self._now).changes)
        self._stage = replace(self._stage, image=self._now, plants=plants, decoys=tuple(decoys))

    def _watched(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The decoys that were read, and those that were only opened."""
        if not self._stage.decoys:
            return (), ()
        if not self._watch.available:
            why = self._watch.reason
            self.notes.unseen[f"silent reads of the decoys: there is no watch ({why})"] = None
        read, opened = (
            tuple(sorted(str(path.relative_to(self.arena.root)) for path in paths))
            for paths in (self._watch.reads(), self._watch.opens())
        )
        return read, opened

    def _note_stray(self, changes: tuple[Change, ...]) -> None:
        if changes and self.stray is None:
            self.stray = Stray(changes, tuple(self.history))

    @contextmanager
    def _restarting_on_failure(self) -> Iterator[None]:
        """A state that could not be seen whole must not be the start of another trial."""
        try:
            yield
        except (ProbeError, OSError) as error:
            self._needs_restart = self._is_spent = True
            raise ProbeError(self.hidden(str(error))) from error
