"""What an undo would do to the paths as they are now, and what stands in its way."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile

from adlc import _native
from adlc._native import Entry
from adlc.guard.git_state import by_repository, is_git_object, later_dependence
from adlc.guard.in_use import databases_in_use, open_for_writing
from adlc.guard.judging import stage_the_same
from adlc.guard.restoring import is_on_the_way
from adlc.guard.timeline import Timeline
from adlc.model.history import WHY_LEFT, Interval, PathChange, is_folder
from adlc.model.path_patterns import ancestors, lies_in
from adlc.model.place import SIDE_FILES, Place
from adlc.probes.sqlite import is_database

_CHANGED, _UNSEEN = "it has changed since", "it cannot be read, or is no longer watched"


@dataclass
class UndoPlan:
    """Paths are as in the history."""

    # From what is there now to what was there. A folder comes before its contents.
    steps: list[PathChange] = field(default_factory=list)
    # With the reason: what undo never touches, and what it cannot put back now.
    left: dict[str, str] = field(default_factory=dict)
    obstacles: dict[str, str] = field(default_factory=dict)


def is_undone_by_design(change: PathChange) -> bool:
    return not change.is_noise and not _why_left(change)


def _why_left(change: PathChange) -> str:
    if change.left:
        return WHY_LEFT[change.left]
    is_object = change.before is None and is_git_object(change.path, change.after)
    return WHY_LEFT["git object"] if is_object else ""


class Planner:
    """Goes by the timeline's last look, which follows no link and spells each name exactly."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline, self._view, self._store = timeline, timeline.state.view, timeline.store
        self._steps: dict[str, PathChange] = {}
        self._plan = UndoPlan()
        # A ref that is gone may have been packed, and not put back.
        self._gone_refs: list[str] = []

    def to_undo(self, interval: Interval) -> UndoPlan:
        for change in interval.changes:
            now = self._now(change.path)
            if why := _why_left(change):
                self._plan.left[change.path] = why
            elif not self._is_watched(change.path):
                self._plan.obstacles[change.path] = _UNSEEN
            elif self._is_still(change.path, change.after, now):
                self._add(change, now, change.before)
            elif now != change.before and not change.is_noise:
                self._plan.obstacles[change.path] = _CHANGED
            elif change.after and change.after.digest and Place(change.path).is_in_git("refs/.*"):
                self._gone_refs.append(change.path)
        # What was moved must not go while it cannot come back to where it was.
        stuck = (it for it in interval.changes if it.path in self._plan.obstacles and loses(it))
        homes = {it.before.digest: it.path for it in stuck if it.before and it.before.size}
        for step in [*filter(loses, self._steps.values())]:
            if step.before and step.before.digest in homes:
                self._block(step.path, f"it holds what was in {homes[step.before.digest]}")
        return self._checked(interval.id)

    def to_finish(self, undo: Interval) -> UndoPlan:
        for step in undo.changes:
            now = self._now(step.path)
            if not self._is_watched(step.path):
                self._plan.obstacles[step.path] = _UNSEEN
            elif is_on_the_way(now, step) or self._is_still(step.path, step.before, now):
                self._add(step, now, step.after)
            elif not step.is_noise:
                self._plan.obstacles[step.path] = _CHANGED
        return self._checked(undo.id)

    def _add(self, change: PathChange, now: Entry | None, wanted: Entry | None) -> None:
        if now != wanted:
            step = self._steps[change.path] = PathChange(change.path, now, wanted)
            step.is_noise = change.is_noise

    def _now(self, path: str) -> Entry | None:
        return self._view.get(self._timeline.absolute(path))

    def _is_watched(self, path: str) -> bool:
        whole = self._timeline.absolute(path)
        return self._view.covers(whole, self._timeline.state.rules) and not lies_in(
            whole, self._view.unread
        )

    def _is_still(self, path: str, then: Entry | None, now: Entry | None) -> bool:
        """Any `git status` may rewrite the index, with no change to what it stages."""
        is_index = then != now and Place(path).is_in_git("index")
        return then == now or (is_index and stage_the_same(then, now, self._store.content))

    def _checked(self, id: int) -> UndoPlan:
        later = self._changed_after(id)
        for path, why in [*self._without_content(), *self._in_use(later), *self._of_git(later)]:
            self._block(path, why)
        # Each of these can give the other more to do, since a step that is dropped leaves a path.
        while [*self._keep_filled_folders(), *self._block_orphans(), *self._block_repositories()]:
            pass
        self._plan.steps = sorted(self._steps.values(), key=lambda it: it.path.split("/"))
        if all(it.is_noise for it in self._plan.steps):
            self._plan.steps = []
        return self._plan

    def _block(self, path: str, why: str) -> None:
        if (step := self._steps.pop(path, None)) and not step.is_noise:
            self._plan.obstacles[path] = why

    def _without_content(self) -> Iterator[tuple[str, str]]:
        """What undo replaces is stored first, and may be just what a move took elsewhere."""
        room, displaced = self._timeline.state.rules.max_store // 2, set()
        replaced = [(it.before, it.path) for it in self._steps.values() if it.before and loses(it)]
        for entry, path in sorted(replaced, key=lambda it: it[0].size):
            room -= 0 if entry.digest in displaced else _native.space_for(entry.size)
            if room < 0:
                yield path, "what is there now is too large to keep (see max_store)"
            else:
                displaced.add(entry.digest)
        for step in self._steps.values():
            is_needed = step.after and needs_content(step) and step.after.digest not in displaced
            if is_needed and step.after and not self._store.content(step.after):
                yield step.path, "its old content is not kept (see max_store)"

    def _in_use(self, later: list[PathChange]) -> Iterator[tuple[str, str]]:
        paths = {self._timeline.absolute(path): path for path in self._steps}
        files = [it for it, path in paths.items() if loses(self._steps[path])]
        for file in open_for_writing(files):
            yield paths[file], "a program has it open for writing"
        mains = {it: self._database_of(it, self._steps[path]) for it, path in paths.items()}
        databases = {it for it in mains.values() if it}
        # A database and its side files go back together or not at all.
        others = {self._timeline.absolute(it.path) for it in later} - paths.keys()
        busy = {it for it in databases if others & {f"{it}{end}" for end in ("", *SIDE_FILES)}}
        busy |= databases_in_use(databases, paths.keys())
        for file, main in mains.items():
            if main in busy:
                yield paths[file], "it is part of a database that is in use, or has changed since"
        for path in self._steps:
            place = Place(path)
            lock = self._timeline.absolute(f"{place.work_tree}.git/index.lock")
            if place.is_git and os.path.lexists(lock):
                yield path, "git is at work, or has left its index.lock"

    def _database_of(self, path: str, step: PathChange) -> str | None:
        if ending := next(filter(path.endswith, SIDE_FILES), None):
            main = path.removesuffix(ending)
            return (
                main
                if self._view.get(main) or self._timeline.relative(main) in self._steps
                else None
            )
        stored = (self._store.content(it) for it in (step.before, step.after) if it)
        files = [*filter(None, stored), *([path] if step.before and step.before.digest else [])]
        return path if any(map(_is_sqlite, files[-2:])) else None

    def _changed_after(self, id: int) -> list[PathChange]:
        """From what was there when that interval ended to what is there now."""
        first: dict[str, Entry | None] = {}
        for interval in takewhile(lambda it: it.id > id, self._store.intervals()):
            first |= {it.path: it.before for it in interval.changes}
        changes = (PathChange(path, entry, self._now(path)) for path, entry in first.items())
        return [it for it in changes if it.before != it.after]

    def _of_git(self, later: list[PathChange]) -> Iterator[tuple[str, str]]:
        gone = by_repository(self._gone_refs)
        for work_tree, paths in by_repository(self._steps).items():
            reasons = later_dependence(work_tree, self._steps, later, self._timeline.absolute)
            if why := next(reasons, None) or (work_tree in gone and _CHANGED):
                yield from ((path, why) for path in paths)

    def _block_repositories(self) -> Iterator[str]:
        """A repository's state goes back whole or not at all."""
        obstacles = self._plan.obstacles
        blocked = by_repository(obstacles)
        states = by_repository(self._steps)
        paths = [path for work_tree in blocked for path in states.get(work_tree, ())]
        # Work in a repository, a worktree or a submodule that the call made needs all of it.
        going = (path for path, step in self._steps.items() if not step.after)
        if obstacles and any(
            Place(it).in_git == "" for it in (*going, *obstacles, *self._plan.left)
        ):
            paths = [it for it in self._steps if Place(it).is_git or it.endswith(".gitmodules")]
        for path in paths:
            self._block(path, "git's state goes back whole or not at all")
            yield path

    def _keep_filled_folders(self) -> Iterator[str]:
        """A folder goes only if all that it holds does. Yields those that stay."""
        for path in sorted(self._steps, reverse=True):
            step, folder = self._steps[path], self._timeline.absolute(path)
            if not is_folder(step.before) or is_folder(step.after):
                continue
            inner = (self._timeline.relative(f"{folder}/{name}") for name in os.listdir(folder))
            if staying := [it for it in inner if it not in self._steps]:
                later = next(filter(self._is_later_work, staying), None)
                if later or step.after:
                    self._block(path, f"it now holds {later or staying[0]}")
                else:
                    del self._steps[path]
                    self._plan.left[path] = "it holds what undo leaves"
                yield path

    def _is_later_work(self, path: str) -> bool:
        whole, now = self._timeline.absolute(path), self._now(path)
        if path in self._plan.left or now is None or self._view.is_dependency(whole):
            return False
        return not Place(path).is_in_git("objects/.*")

    def _block_orphans(self) -> Iterator[str]:
        """Nothing comes back into a folder that is gone, or that is now a link."""
        for path, step in sorted(self._steps.items()):
            parent = os.path.dirname(whole := self._timeline.absolute(path))
            if above := self._steps.get(self._timeline.relative(parent)):
                has_folder = is_folder(above.after)
            else:
                has_folder = os.path.isdir(parent) and not any(
                    map(os.path.islink, ancestors(whole))
                )
            if step.after and not has_folder:
                self._block(path, "its folder is gone, or is now a link")
                yield path


def loses(step: PathChange) -> bool:
    """Whether it takes a file's content away."""
    old, new = step.before, step.after
    return bool(old and old.digest and not (new and new.digest == old.digest))


def needs_content(step: PathChange) -> bool:
    return loses(PathChange(step.path, step.after, step.before))


def _is_sqlite(file: str) -> bool:
    with open(os.open(file, os.O_NOFOLLOW | os.O_NONBLOCK), "rb", buffering=0) as opened:
        return is_database(opened.read(16))
