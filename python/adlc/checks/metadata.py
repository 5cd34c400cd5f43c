"""The check that an edit or a move keeps a file's permissions."""

import posixpath

from adlc.checks.check import Controls, Failure, Ruling, check
from adlc.guess.about import guessed
from adlc.ledger.ledger import Ledger
from adlc.model.oracle import KeepsMode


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
    elif guessed(seen).tool.kind != "moves":
        planted = {posixpath.normpath(plant.path) for plant in seen.case.plants}
        planted -= {*seen.outcomes[-1].changed_by_git}
        for path, new in seen.written():
            old = seen.old(path) if path in planted else None
            if old and old.kind == "file" and old.data != new.data and old.mode != new.mode:
                return Failure(f"{path} went from mode {old.mode:o} to {new.mode:o}")
    return None
