"""What the database probes share: the captured state, and how two of them differ.

A table's counter may advance unreported by as many steps as rows were created or modified there, or
to a new row's key. Any other move is a change, as is the number that a failed INSERT uses up.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field

from adlc.model.diff import Diff
from adlc.model.errors import InputError, ProbeError
from adlc.model.text import printable
from adlc.probes.budget import Budget, checked_timeout
from adlc.probes.rows import Rows, diff_rows

MAX_ROWS = 1_000_000
MAX_BYTES = 2**30
TIMEOUT = 5.0


@dataclass(frozen=True, slots=True)
class Counter:
    """A sequence. `value` is the last number given out, and `origin` its value when new."""

    value: int
    tables: tuple[str, ...]
    origin: int = 0
    step: int = 1
    cache: int = 1


@dataclass(frozen=True, slots=True)
class SchemaObject:
    """`comes_with` is the path of an object that makes and drops this one unasked."""

    definition: str
    comes_with: str | None = None
    counter: Counter | None = None


@dataclass(frozen=True, slots=True)
class Table:
    """`source` finds the rows again in SQL. `backs` is the table whose storage this one is."""

    rows: Rows
    source: str = ""
    columns: tuple[str, ...] = ()
    backs: str | None = None


@dataclass(frozen=True, slots=True, repr=False)
class DatabaseState:
    """Everything by path. `unread` gives the reason for each table whose rows are not here."""

    objects: Mapping[str, SchemaObject]
    tables: Mapping[str, Table] = field(default_factory=dict)
    unread: Mapping[str, str] = field(default_factory=dict)


class DatabaseProbe(ABC):
    def __init__(
        self, subject: str, name: str, max_rows: int, max_bytes: int, timeout: float
    ) -> None:
        self.name = name
        self._subject = printable(subject)
        self._budget = Budget(self._subject, max_rows=max_rows, max_bytes=max_bytes)
        self._timeout = checked_timeout(timeout)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r} of {self._subject}>"

    @abstractmethod
    def capture(self) -> DatabaseState:
        """Every schema object and row, as of one moment."""

    @abstractmethod
    def _row_json(self, table: Table, digest: bytes) -> str | None:
        """The row that has this digest now."""

    def diff(self, before: DatabaseState, after: DatabaseState) -> Diff:
        """The schema objects and rows that were created, modified and deleted."""
        rows = {
            path: diff_rows(
                path, before.tables.get(path, _EMPTY).rows, after.tables.get(path, _EMPTY).rows
            )
            for path in before.tables.keys() | after.tables.keys()
        }
        parts = [_diff_objects(before.objects, after.objects, rows)]
        for path, change in rows.items():
            # Storage that follows its table's rows says nothing new, but alone it does.
            backed = (after.tables.get(path) or before.tables[path]).backs
            replaced = (path in before.tables) != (path in after.tables)
            if backed is None or not (replaced or rows.get(backed)):
                parts.append(change)
        return Diff(
            tuple(sorted(path for part in parts for path in part.created)),
            tuple(sorted(path for part in parts for path in part.modified)),
            tuple(sorted(path for part in parts for path in part.deleted)),
        )

    def read(self, state: DatabaseState, path: str) -> bytes | None:
        """A row as a JSON object, a sequence's last value, or any other object's definition."""
        if found := state.objects.get(path):
            text = str(found.counter.value) if found.counter else found.definition
            return text.encode("utf-8", "surrogateescape")
        name, _, key = path.partition("/")
        table = state.tables.get(name, _EMPTY)
        digest = table.rows.find(key)
        if digest is None:
            return None
        row = self._row_json(table, digest)
        if row is None:
            raise ProbeError(f"{printable(path)} in {self._subject} changed after it was captured")
        return row.encode("utf-8", "backslashreplace")

    def check_path(self, state: DatabaseState, path: str) -> None:
        """Refuse a row of a table whose rows are out of sight."""
        table, _, key = path.partition("/")
        if table in state.unread and key and not key.startswith("@"):
            raise InputError(printable(f"{table} is {state.unread[table]}"))

    def _failure(self, cause: object) -> ProbeError:
        return ProbeError(f"cannot read {self._subject}: {printable(str(cause), 500)}")


def quoted(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'


_EMPTY = Table(Rows())


def _diff_objects(
    old: Mapping[str, SchemaObject], new: Mapping[str, SchemaObject], rows: Mapping[str, Diff]
) -> Diff:
    come, gone = new.keys() - old.keys(), old.keys() - new.keys()

    def is_new(made: SchemaObject) -> bool:
        counter = made.counter
        return made.comes_with not in come or bool(
            counter and _strayed(counter.origin, counter, rows)
        )

    def differs(was: SchemaObject, now: SchemaObject) -> bool:
        return was.definition != now.definition or bool(
            was.counter and now.counter and _strayed(was.counter.value, now.counter, rows)
        )

    return Diff(
        tuple(path for path in come if is_new(new[path])),
        tuple(path for path in new if path in old and differs(old[path], new[path])),
        tuple(path for path in gone if old[path].comes_with not in gone),
    )


def _strayed(start: int, counter: Counter, rows: Mapping[str, Diff]) -> bool:
    """Whether a counter moved in a way that the rows written to its tables do not account for."""
    steps = (counter.value - start) / counter.step
    if steps <= 0:
        return steps < 0
    fed = {table: rows[table] for table in counter.tables if table in rows}
    # An upsert draws a number even when it ends up modifying a row.
    written = sum(len(change.created) + len(change.modified) for change in fed.values())
    if steps <= -(-written // counter.cache) * counter.cache:
        return False
    return not any(f"{table}/{counter.value}" in change.created for table, change in fed.items())
