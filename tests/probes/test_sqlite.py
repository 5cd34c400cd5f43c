import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest

from adlc.expecting import expect
from adlc.model.diff import diff
from adlc.model.errors import InputError, LimitExceeded, ProbeError
from adlc.model.expectation import Creates, Deletes, Modifies
from adlc.model.snapshot import snapshot
from adlc.probes import sqlite_file
from adlc.probes.sqlite import SqliteProbe, is_database
from tests.probes.changes import change_by, signed

USERS = """
CREATE TABLE users (id INTEGER PRIMARY KEY AUTOINCREMENT, name);
INSERT INTO users (name) VALUES ('ann'), ('bob');
"""
LOG = "CREATE TABLE log (a TEXT, b); INSERT INTO log VALUES ('x', 1), ('x', 1);"
FTS = "CREATE VIRTUAL TABLE f USING fts5(body); INSERT INTO f VALUES ('one');"
WAL = "PRAGMA journal_mode = WAL;"
COUNT = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {})"
MANY = f"CREATE TABLE t (k INTEGER PRIMARY KEY, v); {COUNT.format(5000)} "
MANY += "INSERT INTO t SELECT i, hex(zeroblob(50)) FROM n;"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "app ?#%é.db"


def run(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.create_function("own", 1, str, deterministic=True)
        connection.create_collation("backwards", lambda a, b: (a < b) - (a > b))
        connection.executescript(f"PRAGMA synchronous = OFF; {script}")


def change(path, setup, script):
    run(path, setup)
    return change_by(SqliteProbe(path), run, path, script)


@contextmanager
def server(path, script):
    """Another process that has run `script` and holds its connection."""
    code = (
        "import sqlite3, sys; c = sqlite3.connect(sys.argv[1], isolation_level=None);"
        "c.executescript(sys.argv[2]); print(flush=True); input()"
    )
    command = [sys.executable, "-S", "-c", code, path, script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline()
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("setup", "script", "expected"),
    [
        (USERS, "INSERT INTO users (name) VALUES ('cy')", "+users/3"),
        (USERS, "INSERT INTO users VALUES (100, 'cy')", "+users/100"),
        (USERS, "UPDATE users SET name = 'b' WHERE id = 2", "~users/2"),
        (USERS, "UPDATE users SET id = 0 WHERE id = 2", "+users/0 -users/2"),
        (USERS, "DELETE FROM users WHERE id = 1", "-users/1"),
        (USERS, "UPDATE users SET name = name; VACUUM; ANALYZE;" + WAL, ""),
        (USERS, "UPDATE sqlite_sequence SET seq = 9", "~users/@sequence"),
        (USERS, "UPDATE sqlite_sequence SET seq = 'x'", "~users/@sequence"),
        (USERS, "DELETE FROM sqlite_sequence", "~users/@sequence"),
        (USERS, "INSERT INTO sqlite_sequence VALUES ('other', 1)", "+other/@sequence"),
        (
            USERS,
            "INSERT INTO users (name) VALUES ('cy'); UPDATE sqlite_sequence SET seq = 9",
            "+users/3 ~users/@sequence",
        ),
        ("", USERS, "+users +users/1 +users/2"),
        (USERS, "DROP TABLE users", "-users -users/1 -users/2"),
        (USERS, "ALTER TABLE users ADD age", "~users"),
        (USERS, "ALTER TABLE users ADD age DEFAULT 1", "~users ~users/1 ~users/2"),
        (USERS, "CREATE INDEX by_name ON USERS (name)", "+users/@index/by_name"),
        (USERS, "CREATE VIEW v AS SELECT 1", "+@view/v"),
        (USERS, "CREATE TRIGGER t AFTER DELETE ON USERS BEGIN SELECT 1; END", "+users/@trigger/t"),
        ("", "PRAGMA user_version = 4", "~@pragma/user_version"),
        (USERS, "PRAGMA application_id = 4", "~@pragma/application_id"),
        (LOG, "INSERT INTO log VALUES ('x', 1)", "+log/x,1#3"),
        (LOG, "DELETE FROM log WHERE rowid = 1", "-log/x,1#2"),
        (LOG, "UPDATE log SET b = NULL WHERE rowid = 1", "+log/x -log/x,1#2"),
        (
            LOG,
            "INSERT INTO log VALUES (NULL, ''), ('', x'00')",
            "+log/@empty,@x00 +log/@null,@empty",
        ),
        (LOG, "UPDATE log SET rowid = rowid + 5; VACUUM", ""),
        (
            "CREATE TABLE t (a TEXT, b INT, c, PRIMARY KEY (b, a)) WITHOUT ROWID",
            "INSERT INTO t VALUES ('a/b,c', 1, 0), ('..', 2, 0), ('me@x.org', 3, 0), ('7', 4, 0)",
            "+t/1,a%2Fb%2Cc +t/2,%2E. +t/3,me@x.org +t/4,7",
        ),
        (
            "CREATE TABLE t (k PRIMARY KEY)",
            "INSERT INTO t VALUES (1), ('1'), (x'31'), (1.5), (cast(x'ff' AS TEXT))",
            "+t/%31 +t/%FF +t/1 +t/1.5 +t/@x31",
        ),
        (
            "",
            """CREATE TABLE "a/b ""c"";" ("select" TEXT PRIMARY KEY); CREATE TABLE "@view" (x);
            INSERT INTO "a/b ""c"";" VALUES ('k')""",
            '+%40view +a%2Fb "c"; +a%2Fb "c";/k',
        ),
        (
            "CREATE TABLE t (k INTEGER PRIMARY KEY, v, a AS (own(v)), b AS (own(v)) STORED);"
            "INSERT INTO t VALUES (1, 1)",
            "UPDATE t SET v = 2",
            "~t/1",
        ),
        ("", FTS, "+f +f/1"),
        (FTS, "INSERT INTO f VALUES ('two')", "+f/2"),
        (FTS, "DROP TABLE f", "-f -f/1"),
        (FTS, "DELETE FROM f_docsize", "-f_docsize/1"),
        (MANY, "DELETE FROM t WHERE k = 1; UPDATE t SET v = 0 WHERE k = 4999", "~t/4999 -t/1"),
        (MANY, "UPDATE t SET v = cast(x'ff' AS TEXT) WHERE k = 4000", "~t/4000"),
    ],
    ids=lambda text: text[-40:],
)
def test_a_change_is_named_by_table_and_key(path, setup, script, expected):
    assert change(path, setup, script) == expected


def test_values_that_look_alike_all_differ(path):
    values = "NULL '' x'' 0 1 1.0 '1' x'31' -1 -2 'N' 'NN' 78 char(0) 9e999 0.1+0.2 0.3"
    values += " cast(x'ff'as\ttext) cast(x'fe'as\ttext) x'ff' 9007199254740993 9007199254740992"
    run(path, USERS)
    probe, states = SqliteProbe(path), []
    for value in values.split(" "):
        run(path, f"UPDATE users SET name = {value} WHERE id = 1")
        state = probe.capture()
        assert all(signed(probe.diff(earlier, state)) == "~users/1" for earlier in states), value
        states.append(state)


def test_rows_with_a_null_key_or_long_values_go_by_digest(path):
    setup = "CREATE TABLE t (k TEXT PRIMARY KEY); INSERT INTO t VALUES (NULL); CREATE TABLE u (v)"
    script = "INSERT INTO t VALUES (NULL); INSERT INTO u VALUES (zeroblob(999))"
    null, long = change(path, setup, script).split()
    assert (null[:4], null[-2:], long[:4], len(long)) == ("+t/@", "#2", "+u/@", 36)


def test_a_virtual_table_without_its_module_is_judged_by_its_storage(path):
    lose = "PRAGMA writable_schema = ON; UPDATE sqlite_master SET sql = replace(sql, 'fts5', 'x')"
    assert change(path, FTS + lose, "UPDATE f_content SET c0 = 'two'") == "~f_content/1"
    probe = SqliteProbe(path)
    with pytest.raises(InputError, match="virtual table"):
        probe.check_path(probe.capture(), "f/1")


def test_a_missing_file_is_empty_and_stays_missing(path, tmp_path):
    probe = SqliteProbe(path)
    missing = probe.capture()
    assert not list(tmp_path.iterdir())
    path.touch()
    assert not probe.diff(missing, probe.capture())


def test_a_state_does_not_depend_on_where_the_file_is(path, tmp_path):
    run(path, USERS + LOG + FTS)
    copy = SqliteProbe(shutil.copy(path, tmp_path / "copy"))
    assert not copy.diff(SqliteProbe(path).capture(), copy.capture())


SPILL = f"PRAGMA cache_size = 1; BEGIN; DELETE FROM users; {MANY}"


@pytest.mark.parametrize(
    ("script", "fate"),
    [
        (USERS, "lives"),
        (USERS + "BEGIN; DELETE FROM users", "lives"),
        (USERS + SPILL, "is killed"),
        (WAL + USERS, "closes"),
        (WAL + USERS, "lives"),
        (WAL + USERS + "BEGIN EXCLUSIVE; DELETE FROM users", "lives"),
        (WAL + USERS + SPILL, "is killed"),
        ("PRAGMA locking_mode = EXCLUSIVE;" + WAL + USERS, "lives"),
    ],
    ids=range(8),
)
def test_only_committed_rows_are_seen_and_no_trace_is_left(path, tmp_path, script, fate):
    probe = SqliteProbe(path)
    empty = probe.capture()
    with server(path, script) as process:
        if fate == "closes":
            process.communicate(b"\n")
        elif fate == "is killed":
            process.kill()
            process.wait()
        files = snapshot(tmp_path)
        assert signed(probe.diff(empty, probe.capture())) == "+users +users/1 +users/2"
        assert not diff(files, snapshot(tmp_path))
        assert set(tmp_path.iterdir()) <= set(probe.files)


def test_a_lock_that_is_not_released_is_an_error(path):
    with server(path, USERS + "BEGIN EXCLUSIVE"), pytest.raises(ProbeError, match="still locked"):
        SqliteProbe(path, timeout=0.05).capture()


def test_a_capture_keeps_the_locks_of_its_own_process(path):
    run(path, USERS)
    with closing(sqlite3.connect(path)) as own:
        own.execute("BEGIN IMMEDIATE")
        SqliteProbe(path).capture()
        code = "import sqlite3, sys; sqlite3.connect(sys.argv[1], 0).execute('BEGIN IMMEDIATE')"
        rival = subprocess.run([sys.executable, "-S", "-c", code, path], capture_output=True)
        assert b"locked" in rival.stderr


def test_a_write_during_a_capture_without_locks_starts_it_again(path):
    run(path, WAL + USERS)
    counts = []

    def count(connection):
        counts.append(connection.execute("SELECT count(*) FROM users").fetchone()[0])
        if len(counts) == 1:
            run(path, "INSERT INTO users (name) VALUES (zeroblob(9999))")
        return counts[-1]

    assert sqlite_file.read_database(str(path), count, 1, None) == 3


@pytest.mark.parametrize("bound", [{"max_rows": 4999}, {"max_bytes": 100_000}], ids=str)
def test_past_a_bound_is_an_error(path, bound):
    run(path, MANY + "UPDATE t SET v = cast(x'ff' AS TEXT) WHERE k = 4000")
    SqliteProbe(path, max_rows=5000).capture()
    with pytest.raises(LimitExceeded, match=next(iter(bound))):
        SqliteProbe(path, **bound).capture()


def test_what_is_not_a_whole_database_is_an_error(path, tmp_path):
    run(path, MANY)
    data = path.read_bytes()
    assert is_database(data[:16]) and not is_database(b"SQLite format 3 notes")
    for broken in (data[: len(data) // 2], b"plain text" * 100):
        path.write_bytes(broken)
        with pytest.raises(ProbeError, match=r"malformed|not a database"):
            SqliteProbe(path).capture()
    with pytest.raises(ProbeError, match="not a regular file"):
        SqliteProbe(tmp_path).capture()


def test_a_row_reads_as_json_until_it_changes(path):
    run(path, USERS + LOG + "UPDATE users SET name = x'00ff' WHERE id = 2")
    probe = SqliteProbe(path)
    state = probe.capture()
    assert json.loads(probe.read(state, "users/2")) == {"id": 2, "name": {"$blob": "00ff"}}
    assert json.loads(probe.read(state, "log/x,1#2")) == {"a": "x", "b": 1}
    assert probe.read(state, "users").startswith(b"CREATE TABLE users")
    assert probe.read(state, "users/@sequence") == b"2"
    assert [probe.read(state, each) for each in ("users/3", "log/x,1#3", "no/1")] == [None] * 3
    run(path, "UPDATE users SET name = 0")
    with pytest.raises(ProbeError, match="changed after"):
        probe.read(state, "users/2")


def test_expectations_work_unchanged(path, tmp_path):
    def judged(kind, paths, script, **more):
        with expect(kind(paths, probe="db", **more), tmp_path, probes=[SqliteProbe(path)]):
            run(path, script)

    judged(Creates, ["users/1", "users/2"], WAL + USERS)
    judged(Creates, "users/@index/i", "CREATE INDEX i ON users (name)")
    rename = "UPDATE users SET name = name || '!' WHERE id = 1"
    judged(Modifies, "users/1", rename, content={"users/1": {"json": {"id": 1, "name": "ann!"}}})
    with pytest.raises(AssertionError, match="users/2"):
        judged(Modifies, "users/1", "UPDATE users SET name = 0")
    judged(Deletes, "users", "DROP TABLE users")


@pytest.mark.parametrize(
    "schema",
    [
        "CREATE TABLE t (k TEXT COLLATE backwards PRIMARY KEY, v) WITHOUT ROWID",
        "CREATE TABLE t (k TEXT PRIMARY KEY, v COLLATE backwards); CREATE INDEX i ON t (v, k)",
        "CREATE TABLE t (k TEXT PRIMARY KEY CHECK (own(k) > ''), v,"
        " w AS (own(v)) STORED, x AS (own(v)));"
        "CREATE INDEX i ON t (own(v)) WHERE own(k) > ''; CREATE VIEW w AS SELECT own(k) FROM t",
    ],
    ids=["key", "index", "function"],
)
def test_a_table_that_needs_the_applications_own_code_is_read(path, schema):
    run(path, f"{schema}; INSERT INTO t (k, v) VALUES ('a', 1), ('b', 1), ('c', 1)")
    probe = SqliteProbe(path)
    assert change_by(probe, run, path, "UPDATE t SET v = 2 WHERE k = 'b'") == "~t/b"
    assert json.loads(probe.read(probe.capture(), "t/b"))["v"] == 2
