"""A store in a watched folder is seen by two probes. Its rows or records speak for its bytes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from adlc.model.diff import Diff
from adlc.probes.base import StateProbe
from adlc.probes.filesystem import TreeState
from adlc.probes.scope import Scope


@dataclass(frozen=True, slots=True)
class DatabaseFiles:
    """A probe's database, and the journals that SQLite keeps beside it."""

    probe: str
    main: Path
    journals: tuple[Path, ...]


def database_files(probes: Iterable[StateProbe]) -> tuple[DatabaseFiles, ...]:
    candidates = [probe for probe in probes if hasattr(probe, "files")]
    if not candidates:
        return ()
    from adlc.probes.records import RecordsProbe
    from adlc.probes.sqlite import SqliteProbe

    return tuple(
        DatabaseFiles(probe.name, probe.files[0], probe.files[1:])
        for probe in candidates
        if isinstance(probe, SqliteProbe | RecordsProbe)
    )


def judged_by_rows(
    databases: Iterable[DatabaseFiles],
    diffs: Mapping[str, Diff],
    scope: Scope,
    before: Any,
    after: Any,
) -> set[str]:
    """The paths in `scope` whose changes the databases' own `diffs` account for.

    Rows say nothing of a file that is deleted, swapped for a link or given other permissions.
    """
    if not (isinstance(before, TreeState) and isinstance(after, TreeState)):
        return set()
    covered = set()
    for database in databases:
        for path in scope.within([database.main]):
            was, now = before.entries.get(path), after.entries.get(path)
            is_first_write = was is None and diffs.get(database.probe)
            if now and now.kind == "file" and (is_first_write or (was and was.mode == now.mode)):
                covered.add(path)
        for path in scope.within(database.journals):
            if (now := after.entries.get(path)) is None or now.kind == "file":
                covered.add(path)
    return covered.difference(map(scope.locate, scope.named()))
