"""Carries out the steps of an undo. Paths are absolute, and no link in one is followed.

All that needs room on the disk is first built in drafts beside its place. What is left is to
remove and to rename, and a kill between any two of those leaves a state that undo can finish.
"""

import os
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress

from adlc._native import Entry
from adlc.model.errors import AdlcError
from adlc.model.history import PathChange, is_folder

_DRAFT = ".adlc-undo-"
_FOLDER = os.O_DIRECTORY | os.O_NOFOLLOW | getattr(os, "O_PATH", os.O_RDONLY)

_Stamp = tuple[int, int, int, int]


def is_on_the_way(now: Entry | None, step: PathChange) -> bool:
    """Whether a step leaves this, when it is done or half done."""
    old, new = step.before, step.after
    if now == new:
        return True
    if now is None:
        return old is not None and new is not None and _is_removed_first(step)
    return is_folder(now) and is_folder(old) and old is not None and now.mode == old.mode | 0o700


def with_closed_folders(
    steps: list[PathChange], at: Callable[[str], Entry | None]
) -> list[PathChange]:
    """A read-only folder is opened for a moment, so it needs a step that closes it again."""
    others = {os.path.dirname(it.path) for it in steps} - {it.path for it in steps}
    entries = ((path, at(path)) for path in others)
    closed = [PathChange(path, it, it) for path, it in entries if it and _is_closed(it)]
    return sorted([*steps, *closed], key=lambda it: it.path.split("/"))


class Restoration:
    """`steps` have each folder before its contents."""

    def __init__(self, steps: list[PathChange]) -> None:
        self._steps = steps
        self._stamps = {it.path: _stamp(it.path) for it in steps if not is_folder(it.before)}
        # Where each new entry is built, and those of them that are then renamed.
        self._built: dict[str, str] = {}
        self.drafts: dict[str, str] = {}
        token = os.urandom(6).hex()
        for step in steps:
            if step.after is None or _is_only_mode(step):
                continue
            parent, name = os.path.split(step.path)
            if parent in self._built:
                self._built[step.path] = f"{self._built[parent]}/{name}"
            else:
                draft = f"{parent}/{_DRAFT}{token}-{len(self.drafts)}"
                self._built[step.path] = self.drafts[step.path] = draft

    def build(self, content: Callable[[Entry], str]) -> None:
        """A failure leaves every path as it was."""
        try:
            for step in self._steps:
                if step.before and _is_closed(step.before):
                    _chmod(step.path, step.before.mode | 0o700)
            new = [(self._built[it.path], it) for it in self._steps if it.path in self._built]
            for path, step in new:
                assert step.after
                _make(path, step.after, content, owner_of=step.path)
            for path, step in reversed(new):
                if step.after and is_folder(step.after):
                    _chmod(path, step.after.mode)
            for step in self._steps:
                self._require_unchanged(step)
        except BaseException:
            remove_drafts(self.drafts.values())
            for step in reversed(self._steps):
                if step.before and _is_closed(step.before):
                    with suppress(OSError):
                        _chmod(step.path, step.before.mode)
            raise

    def swap(self) -> None:
        # Removals come first: where letter case does not count, two names may be one place.
        for step in reversed(self._steps):
            if _is_removed_first(step):
                self._require_unchanged(step)
                with _beside(step.path) as (folder, name):
                    (os.rmdir if is_folder(step.before) else os.unlink)(name, dir_fd=folder)
        for step in self._steps:
            if draft := self.drafts.get(step.path):
                if step.before and not _is_removed_first(step):
                    self._require_unchanged(step)
                elif os.path.lexists(step.path):
                    raise AdlcError(f"{step.path} appeared while undo was at work")
                with _beside(step.path) as (folder, name):
                    os.rename(os.path.basename(draft), name, src_dir_fd=folder, dst_dir_fd=folder)
        for step in reversed(self._steps):
            if step.after and _is_only_mode(step):
                _chmod(step.path, step.after.mode)

    def _require_unchanged(self, step: PathChange) -> None:
        if (
            step.before
            and step.path in self._stamps
            and _stamp(step.path) != self._stamps[step.path]
        ):
            raise AdlcError(f"{step.path} changed while undo was at work")


def remove_drafts(drafts: Iterable[str]) -> None:
    for draft in drafts:
        with suppress(OSError), _beside(draft) as (folder, name):
            if not stat.S_ISDIR(os.lstat(name, dir_fd=folder).st_mode):
                os.unlink(name, dir_fd=folder)
                continue
            for _, _, _, inner in os.fwalk(name, dir_fd=folder):
                os.chmod(inner, 0o700)
            shutil.rmtree(name, dir_fd=folder)


def _make(path: str, entry: Entry, content: Callable[[Entry], str], *, owner_of: str) -> None:
    with _beside(path) as (folder, name):
        if entry.kind == "dir":
            os.mkdir(name, 0o700, dir_fd=folder)
        elif entry.target is not None:
            os.symlink(entry.target, name, dir_fd=folder)
        else:
            made = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder)
            with open(made, "wb") as new, open(content(entry), "rb") as old:
                shutil.copyfileobj(old, new)
        if os.geteuid() == 0:
            # Or the user could not write to what root had put back.
            like = os.lstat(owner_of) if os.path.lexists(owner_of) else os.stat(folder)
            os.chown(name, like.st_uid, like.st_gid, dir_fd=folder, follow_symlinks=False)
    if entry.kind == "file":
        _chmod(path, entry.mode)


def _chmod(path: str, mode: int) -> None:
    with _beside(path) as (folder, name):
        file = os.open(name, os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
        try:
            os.chmod(file, mode)
        finally:
            os.close(file)


@contextmanager
def _beside(path: str) -> Iterator[tuple[int, str]]:
    """The open folder of a path, and its name there."""
    *folders, name = path.split("/")[1:]
    folder = os.open("/", _FOLDER)
    try:
        for each in folders:
            outer, folder = folder, os.open(each, _FOLDER, dir_fd=folder)
            os.close(outer)
        yield folder, name
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    finally:
        os.close(folder)


def _stamp(path: str) -> _Stamp | None:
    with suppress(OSError):
        status = os.lstat(path)
        return status.st_ino, status.st_mode, status.st_size, status.st_mtime_ns
    return None


def _is_closed(entry: Entry) -> bool:
    return is_folder(entry) and entry.mode & 0o700 != 0o700


def _is_only_mode(step: PathChange) -> bool:
    old, new = step.before, step.after
    if not (old and new) or old.kind != new.kind:
        return False
    return old.kind == "dir" or (old.kind == "file" and old.digest == new.digest)


def _is_removed_first(step: PathChange) -> bool:
    """A rename replaces anything else in one step."""
    old, new = step.before, step.after
    return old is not None and (new is None or is_folder(old) != is_folder(new))
