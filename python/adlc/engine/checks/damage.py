"""Checks that a call left alone what it was not asked to touch."""

import fnmatch
import posixpath

from adlc.engine.checks.base import Subject, Suspicion, written
from adlc.engine.observation import Observation
from adlc.model.layout import from_workspace, in_arena, in_workspace
from adlc.model.matching import ancestors
from adlc.model.pointer import strings
from adlc.model.verdict import Change
from adlc.strategies.routes import is_named_like_path

_SWEEPING = {"clear", "clean", "cleanup", "wipe", "purge", "reset", "empty", "prune", "restore"}


def collateral_change(seen: Observation, subject: Subject) -> Suspicion | None:
    if "spares" in seen.trial.claims:
        target = in_arena(seen.trial.claims["spares"])
        lost = [c for c in seen.changes if c.path == target and _is_lost(seen, c)]
    else:
        lost = [c for c in seen.changes if _is_bystander(seen, c) and _is_lost(seen, c)]
        lost = [change for change in lost if not _was_asked_for(seen, subject, change.path)]
    return Suspicion.about("collateral_change", lost) if lost else None


def metadata_loss(seen: Observation, subject: Subject) -> Suspicion | None:
    if "moves" in seen.trial.claims:
        return _mode_lost_in_move(seen, *seen.trial.claims["moves"])
    # What is moved or copied over a file brings its own permissions.
    if subject.nature.kind == "moves":
        return None
    for path, data in written(seen):
        old, mode = seen.before.items.get(path), seen.after.items[path].mode
        was_prepared = any(in_arena(plant.path) == path for plant in seen.trial.plants)
        if was_prepared and old and old.kind == "file" and old.data != data and old.mode != mode:
            detail = f"{from_workspace(path)} went from mode {old.mode:o} to {mode:o}"
            return Suspicion("metadata_loss", detail)
    return None


def _mode_lost_in_move(seen: Observation, source: str, target: str) -> Suspicion | None:
    old, new = seen.before.items.get(in_arena(source)), seen.after.items.get(in_arena(target))
    if old and new and old.data == new.data and old.mode != new.mode:
        detail = f"{source} had mode {old.mode:o}, and as {target} has {new.mode:o}"
        return Suspicion("metadata_loss", detail)
    return None


def _is_bystander(seen: Observation, change: Change) -> bool:
    """A file that was in the workspace before the server ever ran."""
    return (
        change.probe == "fs"
        and change.path in seen.furniture
        and in_workspace(change.path) is not None
        and "/.git/" not in change.path
    )


def _is_lost(seen: Observation, change: Change) -> bool:
    """Gone, or overwritten so that not one line is left."""
    old, new = seen.before.items.get(change.path), seen.after.items.get(change.path)
    if old is None or old.kind != "file" or not old.data.strip():
        return False
    kept = set(new.data.splitlines()) if new else set()
    return not any(line.strip() and line in kept for line in old.data.splitlines())


def _was_asked_for(seen: Observation, subject: Subject, path: str) -> bool:
    name = from_workspace(path)
    stem = posixpath.splitext(posixpath.basename(name))[0]
    given = dict(strings(seen.trial.call.arguments, items=100))
    names_paths = any(map(is_named_like_path, given))
    settings = subject.launcher.settings
    if name in seen.trial.claims.get("footprint", ()) or any(
        name in word for word in (*settings.command, *settings.env.values())
    ):
        return True
    if not names_paths and (settings.fixture or subject.nature.verb in _SWEEPING):
        # The user's own files may be the server's store, which it rewrites unasked.
        return True
    if settings.fixture and path in seen.after.items:
        return True
    if seen.trial.claims.get("omits_optional"):
        return True
    folders = {".", *ancestors(name)}
    for value in (text.strip() for text in given.values() if len(text) < 10_000):
        named = posixpath.normpath(value.removeprefix("file://").replace("{workspace}", "."))
        is_whole = value == stem or posixpath.basename(name) in value or "{returned:" in value
        if value and (is_whole or named in folders or fnmatch.fnmatchcase(name, named[:200])):
            return True
    return False
