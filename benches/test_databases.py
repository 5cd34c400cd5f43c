"""Each database probe against merely fetching the same rows with the same driver.

pytest benches/test_databases.py -s
"""

import sqlite3
import time
import tracemalloc
from contextlib import closing, contextmanager

import psycopg
import pytest

from adlc.arena.postgres import ThrowawayDatabase
from adlc.probes.postgres import PostgresProbe
from adlc.probes.sqlite import SqliteProbe
from tests.postgres import new_database, postgres_url  # noqa: F401

MAX_RATIO = 3.0
MAX_BYTES_A_ROW = 200
MAX_GROWTH = 1.5

_ORDERS = "(id {} PRIMARY KEY, customer text, quantity integer, price double precision, note text)"
_VALUES = "'customer ' || i, i % 100, i * 0.25, CASE WHEN i % 2 = 0 THEN 'leave at the door' END"
_TEXT_KEY = "'0f8fad5b-d9cb-469f-a165-' || (100000000000 + i)"
SHAPES = {
    "integer-key": (_ORDERS.format("integer"), f"i, {_VALUES}"),
    "text-key": (_ORDERS.format("text"), f"{_TEXT_KEY}, {_VALUES}"),
    "no-key": (_ORDERS.format("integer").replace(" PRIMARY KEY", ""), f"i, {_VALUES}"),
    "narrow": ("(id integer PRIMARY KEY, customer text)", "i, 'customer ' || i"),
    "wide": (_ORDERS.format("integer"), f"i, 'customer ' || i, i, i, '{'word ' * 100}' || i"),
}
LARGE = ("integer-key", "narrow")


def _script(shape, rows):
    columns, values = SHAPES[shape]
    numbers = f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {rows})"
    return f"CREATE TABLE t {columns}; {numbers} INSERT INTO t SELECT {values} FROM n"


@contextmanager
def _sqlite(request, script):
    path = request.getfixturevalue("tmp_path_factory").mktemp("sqlite") / "bench.db"
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.executescript(script)
        yield SqliteProbe(path), connection
    path.unlink()


@contextmanager
def _postgres(request, script):
    with (
        new_database(request.getfixturevalue("postgres_url")) as url,
        psycopg.connect(url, autocommit=True) as connection,
    ):
        connection.execute(script.replace("CREATE", "CREATE UNLOGGED"))
        connection.execute("VACUUM t")
        yield PostgresProbe(url), connection


def _seconds(job):
    start = time.perf_counter()
    result = job()
    elapsed = time.perf_counter() - start
    del result  # Freeing the fetched rows is not part of fetching them.
    return elapsed


def _measure(probe, connection, rows, rounds):
    """The two take turns, so that both meet the same load, and the best round of each counts."""
    jobs = (probe.capture, lambda: connection.execute("SELECT * FROM t").fetchall())
    capture, fetch = map(min, zip(*([*map(_seconds, jobs)] for _ in range(rounds)), strict=True))

    before = probe.capture()
    # Every later row moves up by one, which is the hard case for the diff.
    connection.execute("DELETE FROM t WHERE customer = 'customer 1'")
    tracemalloc.start()
    after = probe.capture()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    start = time.perf_counter()
    change = probe.diff(before, after)
    assert (len(change.deleted), change.created, change.modified) == (1, (), ())
    return {
        "capture_s": round(capture, 3),
        "fetch_s": round(fetch, 3),
        "ratio": round(capture / fetch, 2),
        "bytes_a_row": round(peak / rows),
        "diff_s": round(time.perf_counter() - start, 3),
    }


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("database", [_sqlite, _postgres], ids=["sqlite", "postgres"])
def test_a_capture_is_linear_small_and_near_a_plain_fetch(
    request, benchmark, brief, database, shape
):
    if brief and shape != "integer-key":
        pytest.skip("a brief run takes one shape")
    figures = {}
    for rows in (100_000, 1_000_000) if shape in LARGE and not brief else (100_000,):
        with database(request, _script(shape, rows)) as (probe, connection):
            if rows == 100_000:
                benchmark.pedantic(probe.capture, rounds=3)
            figures[rows] = _measure(probe, connection, rows, rounds=5 if rows == 100_000 else 3)
        print(f"\n{request.node.callspec.id}, {rows:,} rows: {figures[rows]}")
    benchmark.extra_info.update({str(rows): found for rows, found in figures.items()})

    for rows, found in figures.items():
        assert found["bytes_a_row"] <= MAX_BYTES_A_ROW
        if not brief:
            assert found["ratio"] <= MAX_RATIO
            assert found["capture_s"] / figures[100_000]["capture_s"] <= MAX_GROWTH * rows / 100_000


def test_a_tiny_sqlite_database(request, benchmark):
    with _sqlite(request, _script("integer-key", 3)) as (probe, _):
        benchmark(probe.capture)


@pytest.mark.parametrize("committed", [False, True], ids=["idle", "after-a-commit"])
def test_the_throwaway_database(benchmark, postgres_url, committed):  # noqa: F811
    database = ThrowawayDatabase(postgres_url)
    try:
        with psycopg.connect(database.provision(), autocommit=True) as client:

            def call():
                client.execute("UPDATE items SET quantity = 0" if committed else "TABLE items")

            benchmark.pedantic(database.probe.capture, setup=call, rounds=50)
    finally:
        database.drop()
