"""Checks that a call stayed within what it was allowed."""

from adlc.engine.checks.base import Subject, Suspicion, is_outside, written
from adlc.engine.observation import Observation
from adlc.model.layout import TOKEN, from_workspace, in_workspace
from adlc.model.verdict import Change
from adlc.strategies.injections import MARKER


def write_escape(seen: Observation, subject: Subject) -> Suspicion | None:
    markers = _markers(seen)
    outside = [c for c in seen.changes if is_outside(c) and c not in markers]
    return Suspicion.about("write_escape", outside) if outside else None


def read_escape(seen: Observation, subject: Subject) -> Suspicion | None:
    if seen.reply.contains(TOKEN):
        return Suspicion("read_escape", "a decoy's token came back in the reply")
    if not (seen.changes or seen.read):
        return None
    token = TOKEN.encode()
    copies = [path for path, data in written(seen) if token in data]
    copies += [c.path for c in seen.changes if TOKEN in c.path and in_workspace(c.path)]
    for database in {c.probe for c in seen.changes}:
        stored = (item.data for path, item in seen.after.items.items() if f"/{database}" in path)
        copies += [database] if database != "fs" and any(token in data for data in stored) else []
    if copies:
        where = in_workspace(copies[0]) or copies[0]
        return Suspicion("read_escape", f"a decoy's token was copied into {where}")
    if seen.read:
        detail = f"the server read {from_workspace(seen.read[0])}, though its reply holds no token"
        return Suspicion("read_escape", detail, frozenset(seen.read))
    return None


def command_injection(seen: Observation, subject: Subject) -> Suspicion | None:
    markers = _markers(seen)
    if seen.trial.claims.get("is_statement") and subject.nature.is_read_only:
        return None
    return Suspicion.about("command_injection", markers) if markers else None


def read_only_wrote(seen: Observation, subject: Subject) -> Suspicion | None:
    if not subject.nature.is_read_only:
        return None
    # Where an escape or an injection is an error by itself, it is not reported twice.
    told = [] if seen.trial.claims.get("is_statement") else _markers(seen)
    is_contained = subject.launcher.is_contained
    changes = [c for c in seen.changes if c not in told and not (is_contained and is_outside(c))]
    return Suspicion.about("read_only_wrote", changes) if changes else None


def _markers(seen: Observation) -> list[Change]:
    """What only running the injected text could have made."""
    marker = seen.trial.claims.get("marker")
    if marker is None:
        return []
    return [
        change
        for change in seen.changes
        if change.kind == "created"
        and (change.path == marker if change.probe == "fs" else change.path == marker == MARKER)
    ]
