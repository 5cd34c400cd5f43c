"""A disposable tree: a furnished workspace, with decoys beside and above it."""

import os
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path

from adlc.arena import contents
from adlc.arena.image import Image
from adlc.arena.site import Site
from adlc.arena.tree import Item, Tree
from adlc.model.diff import diff
from adlc.model.errors import AdlcError, ProbeError
from adlc.model.layout import WORKSPACE
from adlc.model.path_patterns import ancestors
from adlc.model.snapshot import Limits, Snapshot, snapshot

_SPINE = (*reversed([*ancestors(WORKSPACE)]), WORKSPACE)


class Arena(AbstractContextManager["Arena"]):
    """Holds ordinary files, a git repository and a SQLite database, or a copy of `fixture`.

    Use it in a `with` block, or `close` it. Nothing that it does follows a link.
    """

    def __init__(
        self, fixture: str | os.PathLike[str] | None = None, *, limits: Limits | None = None
    ) -> None:
        self._limits = limits or Limits()
        if fixture is None:
            things = contents.ordinary_things()
        else:
            things = dict(contents.fixture_things(Path(fixture), self._limits))
        self._site = Site()
        self.root = self._site.tree
        self.workspace = self.root / WORKSPACE
        self.decoys = tuple(self.root / path for path in contents.DECOYS)
        try:
            inside = {f"{WORKSPACE}/{path}": item for path, item in things.items()}
            self._rebuild(contents.decoys() | inside)
            self._pristine = Image.of(self.root, self._look())
        except BaseException as error:
            try:
                if isinstance(error, OSError):
                    self._site.require_room()
            finally:
                self.close()
            raise

    def reset(self) -> None:
        """Put everything back as it was at first. The workspace stays the same folder."""
        try:
            if not self.root.is_symlink():
                self.root.chmod(0o755)
            if change := diff(self._pristine.snapshot, self._look()):
                self._pristine.undo(self.root, change)
                if self._look() != self._pristine.snapshot:
                    raise ProbeError("the arena changed while it was being reset")
        except (ProbeError, OSError):
            # What cannot be seen whole, such as a folder that was made unreadable, is replaced.
            self._rebuild(self._pristine.items)
            if self._look() != self._pristine.snapshot:
                raise AdlcError(f"cannot reset {self.root}: something still writes there") from None

    def close(self) -> None:
        self._site.close()

    def __exit__(self, *_: object) -> None:
        self.close()

    def _look(self) -> Snapshot:
        return snapshot(self.root, self._limits)

    def _rebuild(self, items: Mapping[str, Item]) -> None:
        if self.root.is_symlink():
            raise AdlcError(f"cannot reset {self.root}: it was replaced by a link")
        self.root.chmod(0o755)
        with Tree(self.root) as tree:
            for folder in ("", *_SPINE):
                if folder:
                    tree.put(folder, Item.folder())
                for name in os.listdir(self.root / folder):
                    if (path := f"{folder}/{name}".lstrip("/")) not in _SPINE:
                        tree.delete(path)
            for path in sorted(items):
                tree.put(path, items[path])
