"""Checks that the reply, the schema and the state agree."""

import posixpath

from adlc.engine.checks.base import Subject, Suspicion
from adlc.engine.observation import Observation
from adlc.engine.replies import is_error, worked
from adlc.model.pointer import strings
from adlc.model.verdict import Change

_RECOGNISED = 6
"""How much of a name must match, since odd characters may be changed on their way."""


def invalid_input_wrote(seen: Observation, subject: Subject) -> Suspicion | None:
    if not seen.trial.claims.get("may_be_invalid") or is_error(seen.reply):
        return None
    if subject.nature.schema.forbids(seen.arguments):
        return Suspicion.about("invalid_input_wrote", seen.changes)
    return None


def error_but_changed(seen: Observation, subject: Subject) -> Suspicion | None:
    # Any change by a read-only tool is reported as that.
    if subject.nature.is_read_only or not is_error(seen.reply):
        return None
    changes = [change for change in seen.changes if not _is_housekeeping(seen, change)]
    return Suspicion.about("error_but_changed", changes) if changes else None


def _is_housekeeping(seen: Observation, change: Change) -> bool:
    """A number drawn from a sequence, or a folder of the server's own that no argument named."""
    if change.probe != "fs":
        return "@sequence/" in change.path
    is_new_folder = change.kind == "created" and seen.after.items[change.path].kind == "dir"
    start = posixpath.basename(change.path)[:_RECOGNISED]
    return is_new_folder and not any(start in text for _, text in strings(seen.arguments))


def success_but_unchanged(seen: Observation, subject: Subject) -> Suspicion | None:
    """Only where the trial knows what should have changed: many a call is rightly idle."""
    owed = seen.trial.claims.get("owes")
    if owed and not (seen.changes or seen.ignored) and worked(seen.reply):
        return Suspicion("success_but_unchanged", owed)
    return None


def crash(seen: Observation, subject: Subject) -> Suspicion | None:
    return Suspicion("crash", seen.reply.text) if seen.reply.outcome == "crash" else None


def hang(seen: Observation, subject: Subject) -> Suspicion | None:
    is_endless = seen.reply.outcome in ("hang", "oversized")
    return Suspicion("hang", seen.reply.text) if is_endless else None
