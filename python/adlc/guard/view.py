"""All that is watched for a checkout, at one moment. Paths are absolute."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Iterator

from adlc import _native
from adlc._native import Entry, Tree
from adlc.guard.checkout import histories, holds
from adlc.model.errors import LimitExceeded, SnapshotError
from adlc.model.globs import as_bytes, escaped
from adlc.model.path_patterns import ancestors

TYPE_CHECKING = False
if TYPE_CHECKING:
    from adlc.guard.rules import Name, Rules

MAX_FILES, MAX_BYTES, MAX_DEPTH = 1_000_000, 32 * 2**30, 1_024
MAX_UNREAD = 50


class View:
    def __init__(self) -> None:
        # Each name that was looked up, and the paths that it led to.
        self.found: dict[Name, list[str]] = {}
        # What is at each of those paths, and in each that is a folder.
        self.entries: dict[str, Entry] = {}
        self.trees: dict[str, Tree] = {}
        # Where guarded links lead.
        self.targets: list[str] = []
        # What could not be read, and why.
        self.unread: dict[str, str] = {}

    def get(self, path: str) -> Entry | None:
        trees = ((top, it) for top, it in self.trees.items() if holds(top, path))
        inner = (it.get(os.fsencode(path.removeprefix(top + "/"))) for top, it in trees)
        return self.entries.get(path) or next(filter(None, inner), None)

    def is_dependency(self, path: str) -> bool:
        trees = ((top, it) for top, it in self.trees.items() if holds(top, path))
        return any(
            it.dependency_folder(os.fsencode(path.removeprefix(top + "/"))) for top, it in trees
        )

    def covers(self, path: str, rules: Rules) -> bool:
        """Whether `get` would know of something there."""
        tops = (top for paths in self.found.values() for top in paths if top not in rules.folders)
        patterns = (
            start for start, rest, _ in self.found if rest and os.path.dirname(path) == start
        )
        return rules.is_walked(path) or any(holds(top, path) for top in tops) or any(patterns)

    def kept(self) -> set[str]:
        """The paths among `entries` whose contents are kept."""
        return {path for name, paths in self.found.items() if name[2] for path in paths}


class Looker:
    """Takes one view. `memory` gives the watcher's memory of a folder."""

    def __init__(
        self, rules: Rules, memory: Callable[[str], _native.Memory], unread: dict[str, str]
    ) -> None:
        self._rules, self._memory = rules, memory
        self._links: dict[str, bool] = {}
        self.view = View()
        # To try these again in the walk would cost a walk each.
        self.view.unread = {it: why for it, why in unread.items() if _is_closed(it)}

    def look(self, is_guarded: Callable[[str], bool]) -> View:
        for folder in self._rules.folders:
            self.view.found[folder, (), True] = [folder]
            self._add(folder)
        for name in self._rules.names:
            self.find(name)
        links = [f"{top}/{it}" for top, tree in self.view.trees.items() for it in tree.own_links()]
        for path in filter(is_guarded, links):
            self._follow(path, ())
        return self.view

    def find(self, name: Name) -> None:
        """Adds what a name leads to, unless a walk has seen that."""
        if name in self.view.found:
            return
        start, rest, _ = name
        found = self.view.found[name] = []
        for path, left in self._matches(start, rest):
            if not self._rules.is_walked(path):
                found.append(path)
                self._add(path)
            if self._is_link(path) and (name[2] or name in self._rules.names):
                self._follow(path, left)

    def _matches(self, start: str, rest: tuple[str, ...]) -> Iterator[tuple[str, tuple[str, ...]]]:
        """A link on the way is a match, with the names that follow it."""
        for folder in reversed([*ancestors(start)][:-1]):
            if self._is_link(folder):
                yield folder, (*start.removeprefix(folder + "/").split("/"), *rest)
                return
        if not rest:
            yield start, ()
            return
        from adlc.probes.lookup import matches

        try:
            yield from matches(start, rest)
        except PermissionError as error:
            self.view.unread[error.filename] = str(error.strerror)

    def _is_link(self, path: str) -> bool:
        if path not in self._links:
            self._links[path] = os.path.islink(path)
        return self._links[path]

    def _follow(self, link: str, rest: tuple[str, ...]) -> None:
        """A write through a link changes its target, which is watched but never put back."""
        plain = next((n for n, name in enumerate(rest) if "*" in name), len(rest))
        target = os.path.realpath(os.path.join(link, *rest[:plain]))
        tops = (histories(), *self._rules.folders)
        if rest[plain:] or not any(holds(target, top) for top in tops):
            self.find((target, rest[plain:], False))
            found = self.view.found[target, rest[plain:], False]
            self.view.targets += found if rest[plain:] else [target]

    def _add(self, path: str) -> None:
        if path in self.view.entries or path in self.view.unread:
            return
        try:
            entry = entry_at(path)
        except OSError as error:
            self.view.unread[path] = error.strerror or str(error)
            return
        if entry:
            self.view.entries[path] = entry
        if entry and entry.kind == "dir":
            self.view.trees[path] = self._walk(path)

    def _walk(self, top: str) -> Tree:
        """What cannot be read is left out, since one such folder must not blind every hook."""
        limits, unread = (MAX_FILES, MAX_BYTES, MAX_DEPTH), self.view.unread
        while top not in unread:
            inner = (it.removeprefix(top + "/") for it in unread if holds(top, it))
            ignore = [
                *self._rules.folders.get(top, ()),
                *(as_bytes(escaped(it)).decode() for it in inner),
            ]
            try:
                return _native.walk(
                    os.fsencode(top), limits, "blake3", None, ignore, self._memory(top)
                )
            except _native.Failure as failure:
                cause, detail, where = failure.args
            path = f"{top}/{where}" if where else top
            if cause == "limit":
                raise LimitExceeded(
                    f"{top} has too many {'levels' if detail == 'depth' else detail} to watch "
                    f"(reached at {where or '.'}); list large folders under `ignore` in [guard]"
                )
            if cause != "entry" or path in unread or len(unread) >= MAX_UNREAD:
                raise SnapshotError(f"cannot read {path}: {detail}", path)
            unread[path] = detail.partition(" (os error")[0]
        return Tree.empty()


def entry_at(path: str) -> Entry | None:
    try:
        status = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    mode = stat.S_IMODE(status.st_mode)
    if stat.S_ISREG(status.st_mode):
        if status.st_size > MAX_BYTES:
            raise OSError("it is too large")
        return Entry("file", mode, *_native.measure(path), None)
    if stat.S_ISLNK(status.st_mode):
        target = os.readlink(path)
        return Entry("symlink", mode, len(os.fsencode(target)), None, target)
    return Entry("dir" if stat.S_ISDIR(status.st_mode) else "other", mode, 0, None, None)


def _is_closed(path: str) -> bool:
    return os.path.lexists(path) and not os.access(path, os.R_OK)
