"""Holding a diff against an expectation. Paths are compared by component, never by prefix."""

from collections.abc import Callable, Collection, Iterator

from adlc.model.diff import Diff
from adlc.model.expectation import Expectation, NoChangeOutside, clean_paths
from adlc.model.verdict import Change, changes_in


def ancestors(path: str) -> Iterator[str]:
    """`a/b`, then `a`, for `a/b/c`."""
    while "/" in path:
        path = path.rpartition("/")[0]
        yield path


def lies_in(path: str, folders: Collection[str]) -> bool:
    """Whether `path` is one of `folders` or below one."""
    return path in folders or any(parent in folders for parent in ancestors(path))


def only(diff: Diff, paths: Collection[str]) -> Diff:
    return _filtered(diff, lambda path: path in paths)


def without(diff: Diff, paths: Collection[str]) -> Diff:
    return _filtered(diff, lambda path: path not in paths) if paths else diff


def _filtered(diff: Diff, keeps: Callable[[str], bool]) -> Diff:
    groups = (diff.created, diff.modified, diff.deleted, diff.mode_only)
    return Diff(*(tuple(filter(keeps, group)) for group in groups))


def match(
    expectation: Expectation, diff: Diff, locate: Callable[[str], str] = str
) -> tuple[list[Change], list[Change]]:
    """The unexpected changes and the missing ones.

    `locate` turns a path of the expectation into a path of the diff.
    """
    probe = expectation.probe
    seen = list(changes_in(diff, probe))
    if isinstance(expectation, NoChangeOutside):
        allowed = {locate(path) for path in allowed_paths(expectation)}
        # An allowed path that is new brings the folders that it needs.
        needed = {
            Change("created", folder, probe)
            for path in allowed.intersection(diff.created)
            for folder in ancestors(path)
        }
        return [c for c in seen if not lies_in(c.path, allowed) and c not in needed], []

    wanted = {
        Change(kind, locate(path), probe)
        for kind, paths in expectation.wanted().items()
        for path in paths
    }
    new_folders = {a for c in wanted if c.kind == "created" for a in ancestors(c.path)}
    removed = {change.path for change in wanted if change.kind == "deleted"}
    chmodded = {Change("modified", path, probe) for path in diff.mode_only}
    met = wanted.intersection(seen) - chmodded

    def is_implied(change: Change) -> bool:
        if change.kind == "created":
            return change.path in new_folders
        return change.kind == "deleted" and lies_in(change.path, removed)

    return [c for c in seen if c not in met and not is_implied(c)], sorted(wanted - met)


def allowed_paths(expectation: NoChangeOutside) -> tuple[str, ...]:
    return (".",) if expectation.allowed is None else clean_paths(expectation.allowed)
