"""Checks that the reply, the schema and the state agree."""

from adlc.engine.checks.base import Subject, Suspicion
from adlc.engine.replies import is_error, worked
from adlc.engine.session import Observation


def invalid_input_wrote(seen: Observation, subject: Subject) -> Suspicion | None:
    if not (seen.changes and seen.trial.claims.get("may_be_invalid")) or is_error(seen.reply):
        return None
    if subject.nature.schema.forbids(seen.arguments):
        return Suspicion.about("invalid_input_wrote", seen.changes)
    return None


def error_but_changed(seen: Observation, subject: Subject) -> Suspicion | None:
    if seen.changes and is_error(seen.reply):
        return Suspicion.about("error_but_changed", seen.changes)
    return None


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
