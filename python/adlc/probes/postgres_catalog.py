"""A PostgreSQL database's schema objects, each with its path."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from adlc.probes.addresses import escape
from adlc.probes.budget import Budget
from adlc.probes.database import Counter, SchemaObject, quoted
from adlc.probes.postgres_connection import Connection

_RARE = (
    "am cast collation conversion default_acl event_trigger foreign_data_wrapper foreign_server "
    "language opclass operator publication publication_rel transform ts_dict ts_parser ts_template"
)
_GRANT = re.compile(r'("(?:[^"]|"")*"|[^=]*)=(.*)', re.DOTALL)
_SEQUENCES_A_QUERY = 100
# Objects are bounded apart from rows, with room to spare so that a small `max_rows` works.
_SPARE_ENTRIES = 10_000


class Entry(NamedTuple):
    """A row of postgres_catalog.sql."""

    catalog: int
    id: int
    part: int
    kind: str
    schema: str | None
    name: str | None
    home: int | None
    definition: str | None
    grants: list[str] | None
    usual_grants: list[str] | None
    more: Any
    comment: str | None
    maker: list[int] | None

    @property
    def sql_name(self) -> str:
        return f"{quoted(self.schema or '')}.{quoted(self.name or '')}"


def read_catalog(connection: Connection, budget: Budget, *, roles: bool) -> list[Entry]:
    limit = min(budget.left("max_rows"), 2**62) + _SPARE_ENTRIES + 1
    query = _query(roles, connection.info.server_version // 10_000)
    entries = [Entry(*row) for row in connection.execute(f"{query} LIMIT {limit}".encode())]
    budget.fresh().spend("max_rows", len(entries) - _SPARE_ENTRIES)
    homes = {None, *(entry.id for entry in entries if entry.kind in ("table", "view"))}
    # What belongs to a temporary table or schema is one session's own.
    return [e for e in entries if e.home in homes and not (e.schema or "").startswith("pg_temp_")]


def tables_in(entries: Sequence[Entry]) -> dict[str, Entry]:
    return {_path(entry, ""): entry for entry in entries if entry.kind == "table"}


def objects_in(connection: Connection, entries: Sequence[Entry]) -> dict[str, SchemaObject]:
    """Every object by its path, with each sequence's value as it is now."""
    homes = {e.id: _path(e, "") for e in entries if e.kind in ("table", "view")}
    paths = {(e.catalog, e.id, e.part): _path(e, homes.get(e.home or 0, "")) for e in entries}
    values = _last_values(connection, [entry for entry in entries if entry.kind == "sequence"])
    objects: dict[str, SchemaObject] = {}
    for entry in entries:
        path = paths[entry.catalog, entry.id, entry.part]
        maker = paths.get((entry.maker[0], entry.maker[1], 0)) if entry.maker else None
        counter = None
        if entry.kind == "sequence":
            maker = maker or homes.get(entry.home or 0)
            fed = {homes[table] for table in (entry.home, *entry.more["feeds"]) if table in homes}
            start, step, cached = (entry.more[key] for key in ("start", "step", "cache"))
            counter = Counter(values[entry.id], tuple(fed), start - step, step, cached)
        if entry.definition is not None:
            objects[path] = SchemaObject(entry.definition, maker, counter)
        objects.update(_attachments(entry, path, maker))
    return objects


@cache
def _query(roles: bool, version: int) -> str:
    rare = "".join(
        f"SELECT tableoid, oid, to_jsonb(x) FROM pg_{name} x WHERE oid >= 16384 UNION ALL "
        for name in _RARE.split()
    )
    text = Path(__file__).with_suffix(".sql").read_text(encoding="utf-8")
    text = re.sub(r"(?m)^.*-- since (\d+)$", lambda m: m[0] if version >= int(m[1]) else "", text)
    return text.replace(":rare", rare).replace(":roles", str(roles))


def _path(entry: Entry, home: str) -> str:
    if entry.name is None:
        return f"@{entry.kind}"
    if home:
        return f"{home}/@{entry.kind}/{escape(entry.name)}"
    name = escape(entry.name, "." if entry.schema else "")
    if entry.schema not in (None, "public"):
        name = f"{escape(entry.schema or '', '.')}.{name}"
    if entry.kind == "function":
        name += f"({','.join(escape(kind) for kind in entry.more.split(', ') if kind)})"
    return name if entry.kind == "table" else f"@{entry.kind}/{name}"


def _attachments(entry: Entry, path: str, maker: str | None) -> Iterator[tuple[str, SchemaObject]]:
    """An object's comment, and one grant for each grantee."""
    extension = maker if maker and maker.startswith("@extension/") else None
    if entry.comment is not None:
        made_by = path if entry.kind == "extension" else extension
        yield f"{path}/@comment", SchemaObject(entry.comment, made_by)
    by_grantee: dict[str, list[str]] = {}
    for grant in sorted(entry.grants or ()):
        grantee = _GRANT.sub(r"\1", grant)
        if grantee.startswith('"'):
            grantee = grantee[1:-1].replace('""', '"')
        by_grantee.setdefault(grantee or "public", []).append(grant)
    for grantee, grants in by_grantee.items():
        is_usual = set(grants) <= set(entry.usual_grants or ())
        grant_path = f"{path}/@grant/{escape(grantee)}"
        yield grant_path, SchemaObject(" ".join(grants), path if is_usual else extension)


def _last_values(connection: Connection, sequences: Sequence[Entry]) -> dict[int, int]:
    """Read from each sequence itself, since pg_sequences misses `setval(…, false)`."""
    values = {}
    for start in range(0, len(sequences), _SEQUENCES_A_QUERY):
        batch = sequences[start : start + _SEQUENCES_A_QUERY]
        query = " UNION ALL ".join(
            f"SELECT {n}, last_value, is_called FROM {entry.sql_name}"
            for n, entry in enumerate(batch)
        )
        for n, value, is_called in connection.execute(query.encode()):
            values[batch[n].id] = value if is_called else value - batch[n].more["step"]
    return values
