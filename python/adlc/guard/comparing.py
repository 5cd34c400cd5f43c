"""The changes between two views."""

from collections import Counter
from collections.abc import Callable, Iterator
from os import fsencode

from adlc._native import Tree
from adlc.guard.judging import OUTSIDE
from adlc.guard.view import View
from adlc.model.history import PathChange
from adlc.model.path_patterns import lies_in


class Comparison:
    """`new` must have looked up every name that `old` did. Paths are absolute.

    `old_tree` loads a folder's old snapshot, and is not asked if `is_same` says that it is the new.
    """

    def __init__(
        self,
        old: View,
        new: View,
        is_same: Callable[[str], bool],
        old_tree: Callable[[str], Tree],
    ) -> None:
        # The dependency folder of each changed path that lies in one, with its own entries.
        self._folders: dict[str, PathChange] = {}
        kept, unread = old.kept() | new.kept(), {*old.unread, *new.unread}
        found: dict[str, PathChange] = {}
        # A name that was not looked up before has no past, and what it leads to is not new.
        tops = {path for name in old.found for path in (*old.found[name], *new.found[name])}
        # Where names overlap, one that is kept has the last word.
        for top in sorted(tops, key=lambda it: (it in kept, it)):
            changes = [PathChange(top, old.entries.get(top), new.entries.get(top))]
            if not is_same(top):
                changes += self._in_tree(top, old_tree(top), new.trees.get(top) or Tree.empty())
            for change in changes:
                if change.before != change.after and not (unread and lies_in(change.path, unread)):
                    if top not in kept:
                        change.left = "watched only"
                    elif any(it and it.kind == "other" for it in (change.before, change.after)):
                        change.left = change.left or "special"
                    found[change.path] = change
        self.changes = [found[path] for path in sorted(found)]

    def _in_tree(self, top: str, old: Tree, new: Tree) -> Iterator[PathChange]:

        for path in old.differing(new):
            encoded = fsencode(path)
            change = PathChange(f"{top}/{path}", old.get(encoded), new.get(encoded))
            folder = old.dependency_folder(encoded)
            # A folder of the user's does not become one by a tag that this very call put there.
            if not folder and (fresh := new.dependency_folder(encoded)):
                folder = None if old.get(fsencode(fresh)) else fresh
            if folder:
                change.left = "dependencies"
                entries = old.get(fsencode(folder)), new.get(fsencode(folder))
                self._folders[change.path] = PathChange(f"{top}/{folder}", *entries)
            yield change

    def folded(self, changes: list[PathChange]) -> list[PathChange]:
        """With one change for each dependency folder, apart from what is protected in it."""
        folded, counts = dict[str, PathChange](), Counter[str]()
        for change in changes:
            folder = self._folders.get(change.path)
            if folder is None or change.breach not in ("", OUTSIDE):
                folded[change.path] = change
                continue
            whole = folded.setdefault(folder.path, folder)
            counts[folder.path] += 1
            whole.left, whole.count = "dependencies", counts[folder.path]
            whole.breach = whole.breach or change.breach
        return list(folded.values())
