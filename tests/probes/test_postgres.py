import json
import secrets
import sys
import traceback

import psycopg
import pytest

from adlc.model.errors import AdlcError, InputError, LimitExceeded, ProbeError
from adlc.probes import postgres
from adlc.probes.postgres import PostgresProbe
from tests.postgres import free_port, new_database, postgres_url  # noqa: F401
from tests.probes.changes import change_by

pytestmark = pytest.mark.slow

USERS = """
CREATE TABLE users (id serial PRIMARY KEY, name text);
INSERT INTO users (name) VALUES ('ann'), ('bob');
"""
ADD = "INSERT INTO users (name) VALUES ('cy');"
SEQUENCE = "users/@sequence/users_id_seq"
MANY = "CREATE TABLE t (k int PRIMARY KEY, v int); INSERT INTO t SELECT generate_series(1, 5000)"
FUNCTION = "CREATE OR REPLACE FUNCTION {} LANGUAGE plpgsql AS 'BEGIN RETURN {}; END'"


@pytest.fixture(scope="module")
def url(postgres_url):  # noqa: F811
    with new_database(postgres_url) as url:
        yield url


@pytest.fixture
def sql(url):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("DROP SCHEMA IF EXISTS public, app CASCADE; CREATE SCHEMA public")
        yield lambda script: connection.execute(script.encode())


@pytest.fixture
def probe(url):
    probe = PostgresProbe(url, keep_open=True)
    yield probe
    probe.close()


STORIES = {
    "rows": [
        (USERS, "+users +users/1 +users/2"),
        (ADD, "+users/3"),
        ("UPDATE users SET name = 'b' WHERE id = 2", "~users/2"),
        ("UPDATE users SET name = name; ANALYZE users", ""),
        ("CLUSTER users USING users_pkey", "~users"),
        ("CLUSTER users", ""),
        ("DELETE FROM users WHERE id = 1", "-users/1"),
        ("UPDATE users SET name = '' WHERE id = 2", "~users/2"),
        ("UPDATE users SET name = NULL WHERE id = 2", "~users/2"),
        (r"UPDATE users SET name = '\N' WHERE id = 2", "~users/2"),
        ("ALTER TABLE users ADD age int", "~users"),
        ("ALTER TABLE users ADD CHECK (age > 0), ADD UNIQUE (name)", "~users"),
        ("ALTER TABLE users DROP age", "~users"),
        ("CREATE TEMP TABLE scratch (id serial PRIMARY KEY); CREATE INDEX ON scratch (id)", ""),
        ("DROP TABLE users", "-users -users/2 -users/3"),
    ],
    "sequences": [
        (USERS, None),
        ("SELECT nextval('users_id_seq')", f"~{SEQUENCE}"),
        (ADD + "SELECT nextval('users_id_seq')", f"+users/4 ~{SEQUENCE}"),
        (ADD + "SELECT setval('users_id_seq', 1)", f"+users/6 ~{SEQUENCE}"),
        ("ALTER SEQUENCE users_id_seq MAXVALUE 99", f"~{SEQUENCE}"),
        ("CREATE SEQUENCE s", "+@sequence/s"),
        ("SELECT setval('s', 50, false)", "~@sequence/s"),
        ("CREATE TABLE t (k int PRIMARY KEY DEFAULT nextval('s'))", "+t"),
        ("INSERT INTO t DEFAULT VALUES", "+t/50"),
        ("CREATE TABLE u (k text PRIMARY KEY, n int GENERATED ALWAYS AS IDENTITY (CACHE 9))", "+u"),
        ("INSERT INTO u VALUES ('a')", "+u/a"),
    ],
    "keys": [
        ("CREATE TABLE log (a text, b bytea, c int GENERATED ALWAYS AS (1) STORED)", "+log"),
        ("INSERT INTO log VALUES ('x'), ('x')", "+log/x,@null,1 +log/x,@null,1#2"),
        ("DELETE FROM log WHERE ctid = '(0,1)'", "-log/x,@null,1#2"),
        ("CREATE TABLE t (gone int, a text, v int, b int, PRIMARY KEY (b, a))", "+t"),
        ("ALTER TABLE t DROP gone", "~t"),
        (r"INSERT INTO t VALUES (E'a/\t\\', 0, 1), ('', 0, 2)", "+t/1,a%2F%09\\ +t/2,@empty"),
        ("ALTER TABLE t ALTER v TYPE text", "~t"),
        ("UPDATE t SET v = repeat('wide', 99) WHERE b = 2", "~t/2,@empty"),
        ("CREATE TABLE w (v text, k int PRIMARY KEY)", "+w"),
        ("INSERT INTO w VALUES (repeat('wide', 99), 4)", "+w/4"),
        ("CREATE SCHEMA app; CREATE TABLE app.t (k int PRIMARY KEY)", "+@schema/app +app.t"),
        ("INSERT INTO app.t VALUES (1)", "+app.t/1"),
        ('CREATE TABLE "app.t" AS SELECT 1 AS r', "+app%2Et +app%2Et/1"),
        ('CREATE TABLE "a""; %s" ("x y" serial)', '+a"; %25s'),
        ("CREATE TABLE bare (); INSERT INTO bare DEFAULT VALUES", "+bare +bare/@empty"),
    ],
    "pages": [
        (MANY, None),
        ("DELETE FROM t WHERE k = 1; UPDATE t SET v = 1 WHERE k = 9", "~t/9 -t/1"),
    ],
    "objects": [
        (USERS, None),
        ("CREATE INDEX by_name ON users (name)", "+users/@index/by_name"),
        ("CREATE VIEW v AS SELECT 1 AS n", "+@view/v"),
        ("CREATE OR REPLACE VIEW v AS SELECT 2 AS n", "~@view/v"),
        (FUNCTION.format("f(a int, b text) RETURNS int", 1), "+@function/f(integer,text)"),
        (FUNCTION.format("f(a int, b text) RETURNS int", 2), "~@function/f(integer,text)"),
        (FUNCTION.format("g() RETURNS trigger", "NEW"), "+@function/g()"),
        ("CREATE TRIGGER t AFTER DELETE ON users EXECUTE FUNCTION g()", "+users/@trigger/t"),
        ("ALTER TABLE users DISABLE TRIGGER t", "~users/@trigger/t"),
        ("CREATE RULE r AS ON DELETE TO users DO INSTEAD NOTHING", "+users/@rule/r"),
        ("CREATE POLICY p ON users USING (id = 1)", "+users/@policy/p"),
        ("ALTER TABLE users ENABLE ROW LEVEL SECURITY", "~users"),
        ("CREATE TYPE mood AS ENUM ('ok')", "+@type/mood"),
        ("ALTER TYPE mood ADD VALUE 'bad'", "~@type/mood"),
        ("CREATE TYPE pair AS (a int); CREATE DOMAIN d AS int[]", "+@type/d +@type/pair"),
        ("CREATE AGGREGATE a(text) (sfunc = f, stype = int)", "+@function/a(text)"),
        ("COMMENT ON TABLE users IS 'x'", "+users/@comment"),
        ("COMMENT ON COLUMN users.name IS 'x'", "+users/@column/name/@comment"),
        ("CREATE EXTENSION hstore", "+@extension/hstore"),
        ("CREATE COLLATION c (locale = 'C')", "+@collation/public.c"),
    ],
    "grants": [
        (USERS, None),
        ("GRANT SELECT ON users TO PUBLIC", "+users/@grant/public"),
        ("GRANT INSERT ON users TO PUBLIC", "~users/@grant/public"),
        ("REVOKE ALL ON users FROM PUBLIC", "-users/@grant/public"),
        ("GRANT UPDATE (name) ON users TO PUBLIC", "+users/@column/name/@grant/public"),
        ("GRANT CREATE ON SCHEMA public TO PUBLIC", "+@schema/public/@grant/public"),
        ("CREATE TABLE t (); GRANT ALL ON t TO PUBLIC", "+t +t/@grant/public"),
        ('CREATE ROLE "a=b"; GRANT ALL ON t TO "a=b"', "+@role/a=b +t/@grant/a=b"),
        ('ALTER ROLE "a=b" CREATEDB', "~@role/a=b"),
        ('DROP OWNED BY "a=b"; DROP ROLE "a=b"', "-@role/a=b -t/@grant/a=b"),
        (
            "ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT ALL ON TABLES TO PUBLIC",
            "+@default_acl/for role postgres in schema public on tables",
        ),
    ],
    "options": [
        (USERS + "CREATE INDEX i ON users (lower(name)); CREATE SCHEMA app", None),
        ("ALTER TABLE users ALTER name SET COMPRESSION pglz", "~users"),
        ("ALTER TABLE users CLUSTER ON i", "~users"),
        ("ALTER TABLE users CLUSTER ON users_pkey", "~users"),
        ("ALTER TABLE users SET (toast.autovacuum_enabled = off)", "~users"),
        ("ALTER INDEX users_pkey SET (fillfactor = 50)", "~users"),
        ("ALTER INDEX i ALTER 1 SET STATISTICS 5", "~users/@index/i"),
        ("ALTER SEQUENCE users_id_seq SET UNLOGGED", f"~{SEQUENCE}"),
        ("CREATE ACCESS METHOD other TYPE TABLE HANDLER heap_tableam_handler", None),
        ("ALTER TABLE users SET ACCESS METHOD other", "~users"),
        (
            "CREATE UNIQUE INDEX u ON users (id); ALTER TABLE users REPLICA IDENTITY USING INDEX u",
            None,
        ),
        ("ALTER TABLE users REPLICA IDENTITY USING INDEX users_pkey", "~users"),
        ("CREATE STATISTICS s ON id, name FROM users; CREATE PUBLICATION p", None),
        ("ALTER STATISTICS s SET STATISTICS 5", "~users/@statistics/s"),
        (
            "ALTER PUBLICATION p ADD TABLES IN SCHEMA app",
            "+@publication_namespace/app in publication p",
        ),
        ("CREATE TEXT SEARCH CONFIGURATION c (COPY = simple); CREATE TYPE pair AS (a int)", None),
        (
            "ALTER TEXT SEARCH CONFIGURATION c DROP MAPPING FOR url",
            "~@text_search_configuration/public.c",
        ),
        ("COMMENT ON COLUMN pair.a IS 'x'", "~@type/pair"),
        ("CREATE TABLE t (a int); CREATE OPERATOR FAMILY f USING btree", None),
        ("ALTER TABLE t OF pair", "~t"),
        (
            "ALTER OPERATOR FAMILY f USING btree ADD OPERATOR 1 < (int, int)",
            "~@operator_family/public.f USING btree",
        ),
        ("DROP PUBLICATION p; DROP ACCESS METHOD other CASCADE", None),
    ],
    "the server": [
        ("CREATE ROLE one; CREATE ROLE two; GRANT one TO two", None),
        ("GRANT one TO two WITH ADMIN OPTION", "~@role/two"),
        ("REVOKE one FROM two; GRANT one TO two WITH ADMIN OPTION GRANTED BY one", "~@role/two"),
        ("GRANT one TO pg_monitor", "~@role/pg_monitor"),
        ("COMMENT ON ROLE one IS 'x'", "+@role/one/@comment"),
        (
            "GRANT SET ON PARAMETER work_mem TO one",
            "+@parameter/work_mem +@parameter/work_mem/@grant/one",
        ),
        ("GRANT CREATE ON TABLESPACE pg_default TO one", "+@tablespace/pg_default/@grant/one"),
        ("ALTER ROLE ALL SET work_mem = '5MB'", "+@all_roles"),
        ("ALTER ROLE ALL RESET ALL", "-@all_roles"),
        ("DROP OWNED BY one; DROP ROLE two, one", None),
    ],
    "storage": [
        ("CREATE TABLE e (k serial PRIMARY KEY) PARTITION BY RANGE (k)", "+e"),
        ("CREATE TABLE e1 PARTITION OF e FOR VALUES FROM (0) TO (9)", "+e1"),
        ("INSERT INTO e DEFAULT VALUES", "+e/1"),
        ("CREATE TABLE a (k int); CREATE TABLE b () INHERITS (a)", "+a +b"),
        ("INSERT INTO b VALUES (7)", "+b/7"),
        ("CREATE MATERIALIZED VIEW m AS TABLE b WITH NO DATA", "+m"),
        ("REFRESH MATERIALIZED VIEW m", "+m/7 ~m"),
        ("SELECT lo_from_bytea(7, 'one')", "+@large_object/7"),
        ("SELECT lo_put(7, 0, 'two')", "~@large_object/7"),
        ("SELECT lo_unlink(7)", "-@large_object/7"),
    ],
}


@pytest.mark.parametrize("story", STORIES)
def test_a_change_is_named_by_table_and_key(sql, probe, story):
    for script, expected in STORIES[story]:
        found = change_by(probe, sql, script)
        assert expected in (found, None), f"{script}: {found}"


def test_the_settings_of_the_database_hide_nothing(sql, url):
    sql("CREATE TABLE t (k int PRIMARY KEY, v float8, at timestamptz)")
    sql("INSERT INTO t VALUES (1, 0.3, now())")
    probe, alter = PostgresProbe(url), f"ALTER DATABASE {url.rpartition('/')[2]}"
    try:
        script = f"{alter} SET extra_float_digits = -9; {alter} SET TimeZone = 'Asia/Tokyo'"
        assert change_by(probe, sql, script) == "~@database"
        assert change_by(probe, sql, "UPDATE t SET v = 0.1::float8 + 0.2::float8") == "~t/1"
    finally:
        sql(f"{alter} RESET ALL")


def test_a_write_shows_when_it_commits_and_not_before(sql, probe):
    sql(USERS)
    assert change_by(probe, sql, "BEGIN; DELETE FROM users WHERE id = 1") == ""
    assert change_by(probe, sql, "COMMIT") == "-users/1"


def test_all_tables_are_read_as_of_one_moment(sql, probe, monkeypatch):
    sql("CREATE TABLE a (k int); CREATE TABLE b (k int)")
    before, scan = PostgresProbe.capture(probe), postgres.scan
    probe.close()

    def scan_and_write(*arguments):
        sql("INSERT INTO a VALUES (1); INSERT INTO b VALUES (1)")
        return scan(*arguments)

    monkeypatch.setattr(postgres, "scan", scan_and_write)
    assert not probe.diff(before, probe.capture())


def test_a_lock_that_is_not_released_is_an_error_and_the_probe_recovers(sql, url):
    sql(USERS)
    probe = PostgresProbe(url, timeout=0.05)
    sql("BEGIN; LOCK users")
    with pytest.raises(ProbeError, match="lock timeout"):
        probe.capture()
    sql("ROLLBACK")
    assert change_by(probe, sql, ADD) == "+users/3"


def test_rows_that_the_role_may_not_see_are_an_error(sql, url):
    role = f"reader_{secrets.token_hex(4)}"
    sql(f"{USERS} CREATE ROLE {role} LOGIN PASSWORD 'x'; GRANT USAGE ON SCHEMA public TO {role}")
    probe = PostgresProbe(f"postgresql://{role}:x@{url.partition('@')[2]}")
    for kind in ("SEQUENCES", "TABLES"):
        with pytest.raises(ProbeError, match=r"permission denied for \w+ users"):
            probe.capture()
        sql(f"GRANT SELECT ON ALL {kind} IN SCHEMA public TO {role}")
    assert change_by(probe, sql, ADD) == "+users/3"
    sql("ALTER TABLE users ENABLE ROW LEVEL SECURITY")
    with pytest.raises(ProbeError, match="row-level security"):
        probe.capture()


@pytest.mark.parametrize("bound", [{"max_rows": 4999}, {"max_bytes": 9000}], ids=str)
def test_past_a_bound_is_an_error(sql, url, bound):
    sql(MANY)
    PostgresProbe(url, max_rows=5000).capture()
    with pytest.raises(LimitExceeded, match=next(iter(bound))):
        PostgresProbe(url, **bound).capture()


def test_a_row_reads_as_json_until_it_changes(sql, probe):
    sql(USERS + r"UPDATE users SET name = E'é\t\\N' WHERE id = 1;")
    sql("CREATE TABLE t (r int); INSERT INTO t VALUES (NULL)")
    state = probe.capture()
    assert json.loads(probe.read(state, "users/1")) == {"id": 1, "name": "é\t\\N"}
    assert json.loads(probe.read(state, "t/@null")) == {"r": None}
    assert (probe.read(state, SEQUENCE), probe.read(state, "users/3")) == (b"2", None)
    sql("UPDATE users SET name = NULL")
    with pytest.raises(ProbeError, match="changed after"):
        probe.read(state, "users/1")


def test_a_row_of_a_partition_goes_by_its_parent(sql, probe):
    sql("CREATE TABLE e (k int) PARTITION BY LIST (k); CREATE TABLE e1 PARTITION OF e DEFAULT")
    with pytest.raises(InputError, match="its parent"):
        probe.check_path(probe.capture(), "e1/1")


def test_a_database_without_an_encoding_may_hold_any_bytes(sql, url):
    name = f"raw_{secrets.token_hex(4)}"
    sql(f"CREATE DATABASE {name} ENCODING 'SQL_ASCII' TEMPLATE template0")
    raw = f"{url.rpartition('/')[0]}/{name}"
    with psycopg.connect(raw, autocommit=True) as connection:
        script = rb"CREATE TABLE t AS SELECT E'\xff'::text"
        assert change_by(PostgresProbe(raw), connection.execute, script) == "+t +t/%FF"


@pytest.mark.parametrize(
    "template",
    [
        "postgresql://postgres:hunter2@{address}/postgres",
        "postgresql+psycopg://postgres:hunter2@127.0.0.1:{closed}/postgres",
        "postgresql://postgres@{address}/postgres?password=hunter2",
        "postgresql://postgres:x@hunter2@{address}/postgres",
        "postgresql://postgres:1/hunter2@{address}/postgres",
        "postgresql://postgres:hunter2%zz@{address}/postgres",
        "mysql://postgres:hunter2@{address}/postgres",
        "host=127.0.0.1 port={closed} password=x hunter2",
    ],
)
def test_a_password_reaches_no_message(url, template):
    address = url.partition("@")[2].partition("/")[0]
    shown = []
    with pytest.raises(AdlcError) as caught:
        probe = PostgresProbe(template.format(address=address, closed=free_port()))
        shown.append(repr(probe))
        probe.capture()
    assert "hunter2" not in "".join(shown + traceback.format_exception(caught.value))


def test_without_psycopg_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(InputError, match=r"adlc\[postgres\]"):
        PostgresProbe("postgresql://127.0.0.1/app")
