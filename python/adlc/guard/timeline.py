"""One turn at a checkout's history: look, keep what is new, and write the state."""

from __future__ import annotations

import os
import time
from contextlib import suppress

from adlc import _native
from adlc._native import Tree
from adlc.guard.checkout import holds
from adlc.guard.judging import Judge
from adlc.guard.state import State
from adlc.guard.store import Store
from adlc.guard.view import Looker, View
from adlc.model.history import Interval, PathChange

# The tree's files may take this much of the store. So may their old contents, if one call
# replaces them all.
_SHARE = 0.4


class Timeline:
    """Make one under the store's lock. Nothing counts until `commit`."""

    def __init__(self, store: Store) -> None:
        self.store, self._root = store, store.root
        self._must_count = store.is_growing
        self.state = store.state() or self._first_state()
        self._saved_trees = set(self.state.trees.values())
        # Why the last look may have missed a change, and what the user has not yet been told.
        self.doubts: list[str] = []
        self.news: list[str] = []

    def _first_state(self) -> State:
        from adlc.guard.reading import read_rules

        self._must_count = True
        return State(self._root, read_rules(self._root, None), max(self.store.ids(), default=0) + 1)

    def look(self) -> Interval:
        """The changes since the last look, judged, in an interval that is not yet recorded."""
        state, self.doubts = self.state, []
        if state.drafts:
            from adlc.guard.restoring import remove_drafts

            remove_drafts(state.drafts)
            state.drafts = []
        interval = Interval(state.next_id, "between", state.time or time.time(), time.time())
        if not state.time:
            self.news += filter(None, [state.rules.fault, *state.rules.hints])
        old, judge = state.view, Judge(self._root, state.rules, self.store.content)
        looker = Looker(state.rules, self.store.memory, old.unread)
        new = looker.look(judge.is_guarded)
        names = set(new.found)
        for name in old.found:
            looker.find(name)
        digests = {top: tree.digest for top, tree in new.trees.items()}
        changes: list[PathChange] = []
        if (digests, new.entries, new.unread) != (state.trees, old.entries, old.unread):
            changes = self._changes(old, new, digests, judge)
        elif not state.size_limit:
            self._keep(new, [])
        new.found = {name: paths for name, paths in new.found.items() if name in names}
        tops = {path for paths in new.found.values() for path in paths}
        new.entries = {path: it for path, it in new.entries.items() if path in tops}
        new.trees = {path: it for path, it in new.trees.items() if path in tops}
        state.view, state.time = new, interval.ended
        state.trees = {top: digests[top] for top in new.trees}
        for change in changes:
            change.path = self.relative(change.path)
        interval.changes = changes
        interval.notes = [
            f"{self.relative(it)} is not watched: {new.unread[it]}" for it in new.unread
        ]
        return interval

    def _changes(
        self, old: View, new: View, digests: dict[str, str], judge: Judge
    ) -> list[PathChange]:
        from adlc.guard.comparing import Comparison

        state, lost = self.state, []

        def old_tree(top: str) -> Tree:
            if top not in state.trees:
                return Tree.empty()
            if (tree := old.trees.get(top)) is None and (
                tree := self.store.tree(state.trees[top])
            ) is None:
                lost.append(top)
                self._saved_trees.discard(state.trees[top])
                return new.trees.get(top) or Tree.empty()
            return tree

        found = Comparison(old, new, lambda top: state.trees.get(top) == digests.get(top), old_tree)
        self.doubts += [f"the last snapshot of {top} is lost" for top in lost]
        for path in old.unread.keys() ^ new.unread.keys():
            said = f"{self.relative(path)} could not be read: {(old.unread | new.unread)[path]}"
            (self.doubts if state.time else self.news).append(said)
        if lost or old.unread.keys() - new.unread.keys() or digests.keys() - state.trees.keys():
            state.size_limit = 0
        self._keep(new, found.changes)
        return found.folded(judge.judged(self._without_undo(found.changes), old.targets))

    def _without_undo(self, changes: list[PathChange]) -> list[PathChange]:
        """What an unfinished undo has done so far is in its own interval."""
        undo = self.store.interval(self.state.undoing) if self.state.undoing else None
        if undo is None:
            return changes
        from adlc.guard.restoring import is_on_the_way

        steps = {self.absolute(it.path): it for it in undo.changes}
        return [
            it
            for it in changes
            if not (it.path in steps and is_on_the_way(it.after, steps[it.path]))
        ]

    def _keep(self, view: View, changes: list[PathChange]) -> None:
        """A full disk must not keep the call from being judged. The next look tries again."""
        state, store, kept = self.state, self.store, view.kept()
        trees = {top: tree for top, tree in view.trees.items() if top in kept}
        limit = _native.size_limit([*trees.values()], int(state.rules.max_store * _SHARE))
        if any(it.path.endswith("/CACHEDIR.TAG") and not it.after for it in changes):
            state.size_limit = 0
        limits, state.size_limit = (state.size_limit, limit), 0
        try:
            store.begin_growing()
            # First, so that a first look which its host cuts short need not read it all again.
            store.save_memories()
            for change in changes:
                if change.before and change.before.digest and not change.left:
                    store.contents.touch(change.before.digest)
            for path in kept & view.entries.keys():
                entry = view.entries[path]
                is_wanted = entry.digest and entry.size < min(limit, state.rules.max_store // 8)
                if is_wanted and not store.content(entry):
                    store.add(path, entry)
            for top, tree in trees.items():
                inner = [it.path.removeprefix(top + "/") for it in changes if holds(top, it.path)]
                if inner or limits[0] < limit:
                    added, failure = store.contents.keep(top, tree, inner, limits)
                    store.added += added
                    if failure:
                        raise OSError(failure)
        except OSError as error:
            if changes or not state.time:
                self.news.append(f"some files are not kept, and cannot be put back: {error}")
            return
        state.size_limit = limit

    def follow_rules(self) -> None:
        """Takes up rules that have changed, unless a call is running under the old ones."""
        state = self.state
        if state.open or not state.rules.is_stale:
            return
        from adlc.guard.reading import read_rules

        before = vars(state.rules).copy()
        state.rules = rules = read_rules(self._root, state.rules)
        if (rules.fault, rules.hints) != (before["fault"], before["hints"]):
            self.news += filter(None, [rules.fault, *rules.hints])
        if (rules.folders, rules.names) != (before["folders"], before["names"]):
            # What only one of the two watches has not changed.
            state.view, state.trees = View(), {}
            doubts = self.doubts
            self.look()
            self.doubts = doubts

    def record(self, interval: Interval, *, is_durable: bool = False) -> None:
        interval.id = self.state.next_id
        self.store.save_interval(interval, is_durable=is_durable)
        self.state.next_id += 1

    def commit(self, *, is_durable: bool = False) -> None:
        state, store = self.state, self.store
        for tree in state.view.trees.values():
            if tree.digest not in self._saved_trees:
                store.save_tree(tree)
        store.save_memories()
        unused = self._saved_trees - set(state.trees.values())
        store.added -= sum(map(store.space_of_tree, unused))
        store.save_state(state, is_durable=is_durable)
        self._saved_trees = set(state.trees.values())
        with suppress(OSError):
            self._tidy(unused)

    def _tidy(self, unused_trees: set[str]) -> None:
        state, store = self.state, self.store
        for digest in unused_trees:
            with suppress(FileNotFoundError):
                store.drop_tree(digest)
        if self._must_count or store.is_too_large(state):
            undo = store.interval(state.undoing) if state.undoing else None
            entries = (
                it for step in (undo.changes if undo else ()) for it in (step.before, step.after)
            )
            store.trim(state, [it.digest for it in entries if it and it.digest])
            store.save_state(state)
            self._must_count = False
        store.end_growing()

    def relative(self, path: str) -> str:
        return "." if path == self._root else path.removeprefix(self._root + "/")

    def absolute(self, path: str) -> str:
        return self._root if path == "." else os.path.join(self._root, path)
