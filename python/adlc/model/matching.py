"""Holding a diff against an expectation. Paths are compared by component, never by prefix."""

from collections.abc import Callable, Collection

from adlc.model.containment import Containment
from adlc.model.diff import Diff
from adlc.model.expectation import Expectation, NoChangeOutside, clean_paths
from adlc.model.path_patterns import ancestors, lies_in
from adlc.model.verdict import Change, changes_in


def only(diff: Diff, paths: Collection[str]) -> Diff:
    return _filtered(diff, lambda path: path in paths)


def without(diff: Diff, paths: Collection[str]) -> Diff:
    return _filtered(diff, lambda path: path not in paths) if paths else diff


def renamed(diff: Diff, name: Callable[[str], str]) -> Diff:
    return Diff(*(tuple(map(name, group)) for group in _groups(diff)))


def _groups(diff: Diff) -> tuple[tuple[str, ...], ...]:
    return diff.created, diff.modified, diff.deleted, diff.mode_only


def _filtered(diff: Diff, keeps: Callable[[str], bool]) -> Diff:
    return Diff(*(tuple(filter(keeps, group)) for group in _groups(diff)))


def match(
    expectation: Expectation, diff: Diff, locate: Callable[[str], str] = str
) -> tuple[list[Change], list[Change]]:
    """The unexpected changes and the missing ones.

    `locate` turns a path of the expectation into a path of the diff.
    """
    probe = expectation.probe
    seen = list(changes_in(diff, probe))
    if isinstance(expectation, NoChangeOutside):
        rule = Containment(allowed_paths(expectation), protected_paths(expectation), locate)
        outside = rule.outside((c.kind, c.path) for c in seen)
        return [c for c in seen if c.path in outside or rule.breaks_protection(c.kind, c.path)], []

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


def breaks_protection(
    expectation: Expectation, locate: Callable[[str], str]
) -> Callable[[Change], bool]:
    """A test of whether a change is to a protected path, or removes a parent of one."""
    rule = Containment((), protected_paths(expectation), locate)
    return lambda change: rule.breaks_protection(change.kind, change.path)


def protected_paths(expectation: Expectation) -> tuple[str, ...]:
    return clean_paths(getattr(expectation, "protected", None) or ())


def allowed_paths(expectation: NoChangeOutside) -> tuple[str, ...]:
    return (".",) if expectation.allowed is None else clean_paths(expectation.allowed)
