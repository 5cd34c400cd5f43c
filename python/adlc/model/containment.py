"""The rule of `no_change_outside`, which also guards an agent's checkout."""

from collections.abc import Callable, Iterable

from adlc.model.path_patterns import ancestors, covering, split


class Containment:
    """`locate` turns the start of a pattern into a path like those of the changes."""

    def __init__(
        self, allowed: Iterable[str], protected: Iterable[str], locate: Callable[[str], str]
    ) -> None:
        protected = tuple(protected)
        self._is_allowed = covering(allowed, locate)
        self._is_protected = covering(protected, locate)
        self._parents = {it for each in protected for it in ancestors(locate(split(each)[0]))}

    def breaks_protection(self, kind: str, path: str) -> bool:
        """Whether a change is to a protected path, or removes a parent of one."""
        return self._is_protected(path) or (kind == "deleted" and path in self._parents)

    def outside(self, changes: Iterable[tuple[str, str]]) -> set[str]:
        """The paths of those that are not allowed. A change is a kind and a path."""
        outside, needed = {}, set[str]()
        for kind, path in changes:
            if not self._is_allowed(path):
                outside[path] = kind
            elif kind == "created":
                # An allowed path that is new brings the folders that it needs.
                needed.update(ancestors(path))
        return {path for path, kind in outside.items() if kind != "created" or path not in needed}
