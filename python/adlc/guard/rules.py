"""What is watched for a checkout, and what may change. It is stored with the history."""

from __future__ import annotations

import functools
import os

from adlc import __version__, _native
from adlc.guard.checkout import holds

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    # An absolute path, the names with wildcards that follow it, and whether its content is kept.
    Name = tuple[str, tuple[str, ...], bool]


class Rules:
    """All paths are absolute, but for the patterns of `allowed` and `protected`."""

    def __init__(self, max_store: int) -> None:
        self.allowed: list[str] = []
        self.protected: list[str] = []
        self.max_store = max_store
        # The checkout and the folders of `watch`, each with what is ignored in it.
        self.folders: dict[str, list[str]] = {}
        # What is looked up by name, since it lies outside those or may be ignored.
        self.names: list[Name] = []
        # The folders of a repository that lies outside the checkout, as a linked worktree's does.
        self.git_folders: list[str] = []
        # What git's `core.hooksPath` names.
        self.hook_folders: list[str] = []
        # The files that all this was read from, and their digest then.
        self.sources: list[str] = []
        self.digest = ""
        # Why no call can pass by these rules, and what else the user should know of them.
        self.fault = ""
        self.hints: list[str] = []

    @property
    def is_stale(self) -> bool:
        return self.digest != digest_of(self.sources)

    def is_walked(self, path: str) -> bool:
        """Whether it lies in one of the folders, and is not ignored."""
        top = max((it for it in self.folders if holds(it, path)), key=len, default=None)
        if top is None or not self.folders[top]:
            return top is not None
        return not _globs(*self.folders[top]).covering(os.fsencode(path.removeprefix(top + "/")))

    def to_json(self) -> dict[str, Any]:
        return vars(self)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Rules:
        rules = cls(0)
        vars(rules).update(fields, names=names_from_json(fields["names"]))
        return rules


@functools.cache
def _globs(*rules: str) -> _native.Globs:
    return _native.Globs(rules)


def names_from_json(names: list[Any]) -> list[Name]:
    return [(start, tuple(rest), is_kept) for start, rest, is_kept in names]


def digest_of(sources: list[str]) -> str:
    parts = [__version__]
    for path in sources:
        try:
            parts.append(
                _native.measure(os.path.realpath(path) if os.path.islink(path) else path)[1]
            )
        except OSError:
            parts.append(str(os.path.lexists(path)))
    return _native.digest(" ".join(parts).encode())
