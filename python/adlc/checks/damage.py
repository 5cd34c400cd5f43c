"""Checks that a call left alone what it was not asked to touch."""

import posixpath
from collections.abc import Mapping
from typing import Any

from adlc.checks.check import Controls, Failure, Ruling, about, check, places
from adlc.checks.promises import lost_records
from adlc.guess.about import guessed
from adlc.ledger.ledger import Ledger
from adlc.model.effect import Program
from adlc.model.globs import is_named_by
from adlc.model.matching import ancestors
from adlc.model.oracle import Footprint, KeepsMode, OmitsOptional, Spares, SparesStep
from adlc.model.place import Place, looks_like_path
from adlc.model.placeholders import is_returned
from adlc.model.pointer import key_of, strings, words

_SWEEPING = {"clear", "clean", "cleanup", "wipe", "purge", "reset", "empty", "prune", "restore"}
_CHECKOUTS = set("checkout restore reset stash merge cherry-pick revert rebase pull switch".split())
_LONGEST_NAME = 10_000
_NAMES = {"name", "names", "title", "id", "ids", "key", "slug", "stem"}
_UNASKED = "The server does this as it starts or ends. Touch only the files that it made itself."


@check(
    "warning",
    "something that the call did not ask for was overwritten or lost",
    "The tool does not look at what is already there. Refuse an existing target or an empty name, "
    "or say in the description that it overwrites.",
    differs_by=places,
    judges_start_and_stop=True,
    judges="both",
)
def collateral_change(seen: Ledger, controls: Controls) -> Ruling:
    if (records := lost_records(seen, controls)) or seen.case.is_timeline:
        return records
    lost = [change for change in seen.files if _is_lost(seen, change.path)]
    if spares := seen.case.oracle(Spares):
        return about(change for change in lost if change.path == spares.path)
    unasked = [c for c in lost if _is_bystander(seen, c.path) and not _is_asked_for(seen, c.path)]
    if seen.tool.name:
        return about(unasked)
    # A call that breaks the promise of --read-only is reported as that.
    return about(unasked, severity="error" if seen.tool.is_read_only else None, advice=_UNASKED)


@check(
    "warning",
    "an edit changed permissions",
    "The file is replaced by a new one. Copy the old mode to it before the rename.",
    # The mode that files end up with tells one way of saving them from another.
    cause=lambda _, found: f"to mode {found.detail.rpartition(' ')[2]}",
)
def metadata_loss(seen: Ledger, controls: Controls) -> Ruling:
    if move := seen.case.oracle(KeepsMode):
        old, new = seen.old(move.source), seen.new(move.target)
        if old and new and old.data == new.data and old.mode != new.mode:
            detail = f"{move.source} had mode {old.mode:o}, and as {move.target} has {new.mode:o}"
            return Failure(detail)
    # What is moved, copied or checked out over a file brings its own permissions.
    elif guessed(seen).tool.kind != "moves" and not _is_checkout(seen):
        planted = {posixpath.normpath(plant.path) for plant in seen.case.plants}
        for path, new in seen.written():
            old = seen.old(path) if path in planted else None
            if old and old.kind == "file" and old.data != new.data and old.mode != new.mode:
                return Failure(f"{path} went from mode {old.mode:o} to {new.mode:o}")
    return None


def _is_checkout(seen: Ledger) -> bool:
    runs = (it for it in seen.touches if isinstance(it, Program) and it.name == "git")
    return any(not _CHECKOUTS.isdisjoint(it.arguments) for it in runs)


def _is_lost(seen: Ledger, path: str) -> bool:
    """Gone, or overwritten so that not one line is left."""
    old, new = seen.old(path), seen.new(path)
    if old is None or old.kind != "file" or not old.data.strip():
        return False
    kept = set(new.data.splitlines()) if new else set()
    return not any(line.strip() and line in kept for line in old.data.splitlines())


def _is_bystander(seen: Ledger, path: str) -> bool:
    """A file that was in the workspace before the server ever ran, or that holds another item."""
    if path.startswith("../"):
        return False
    if Place(path).is_git:
        # Git rewrites and removes its other files in the course of its work.
        is_vital = Place(path).is_in_git("HEAD|config")
        return is_vital and seen.is_original(path) and not seen.new(path)
    if (other := seen.case.oracle(SparesStep)) and not seen.new(path):
        made = (c for each in seen.outcomes[other.step :][:1] for c in each.changes)
        return any((change.kind, change.place) == ("created", path) for change in made)
    return seen.is_original(path)


def _is_asked_for(seen: Ledger, path: str) -> bool:
    case, setting, new = seen.case, seen.setting, seen.new(path)
    footprint = case.oracle(Footprint) or Footprint(())
    if path in footprint.paths or case.oracle(OmitsOptional):
        return True
    if any(path in word for word in setting.launch):
        return True
    # A server may put off saving until it ends.
    if new and new.data and any(_names_file(arguments, path) for arguments in seen.earlier):
        return True
    given = dict(strings(seen.arguments, items=100))
    names_paths = any(map(looks_like_path, given.values()))
    if not names_paths and guessed(seen).tool.verb in _SWEEPING:
        return True
    # The user's own files may be the server's store, in which a name can stand for any file.
    # An id that the setup returned cannot.
    may_name_any = seen.tool.name and not names_paths and not is_returned(case.call)
    if setting.has_fixture and (new or may_name_any):
        return True
    folders = {".", *ancestors(path)}
    for value in (text.strip() for text in given.values() if len(text) < _LONGEST_NAME):
        named = value.removeprefix("file://").replace(str(setting.workspace), ".")
        named = posixpath.normpath(named)
        if value and (named in folders or is_named_by(path, [named[:200]])):
            return True
    return _names_file(seen.arguments, path)


def _names_file(arguments: Mapping[str, Any], path: str) -> bool:
    """By its whole name or by its stem. Beside a path, only a name can be a stem, not a content."""
    given, name = dict(strings(arguments, items=100)), posixpath.basename(path)
    names_paths = any(map(looks_like_path, given.values()))
    for pointer, text in given.items():
        is_name = looks_like_path(text) or _NAMES.intersection(words(key_of(pointer)))
        is_stem = (is_name or not names_paths) and text.strip() == posixpath.splitext(name)[0]
        if is_stem or (len(text) < _LONGEST_NAME and name in text):
            return True
    return False
