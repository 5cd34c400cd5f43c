"""The rows of a SQLite file, read from its bytes."""

import sqlite3
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from adlc.model.place import JOURNALS
from adlc.probes.database import quoted


def tables_in(
    data: bytes, journals: Sequence[bytes | None]
) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    """From a copy, in which SQLite makes the recovery that the server's own would."""
    with tempfile.TemporaryDirectory() as folder:
        for suffix, content in zip(("", *JOURNALS), (data, *journals), strict=True):
            if content is not None:
                Path(folder, f"copy{suffix}").write_bytes(content)
        with closing(sqlite3.connect(Path(folder, "copy"))) as database:
            database.text_factory = lambda text: text.decode(errors="replace")
            tables = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage"
            for (table,) in database.execute(tables).fetchall():
                rows = database.execute(f"SELECT * FROM {quoted(table)}")
                columns = [column[0] for column in rows.description]
                yield table, [dict(zip(columns, row, strict=True)) for row in rows]
