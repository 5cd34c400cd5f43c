import json
import shutil
import subprocess
import sys
import time

import psycopg
import pytest

from adlc.arena.postgres import ThrowawayDatabase
from adlc.model.errors import AdlcError
from adlc.probes.postgres import PostgresProbe
from benches.servers import install
from tests.postgres import postgres_url  # noqa: F401
from tests.support import require

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def server(postgres_url):  # noqa: F811
    with psycopg.connect(postgres_url, autocommit=True) as admin:
        yield postgres_url, admin


@pytest.fixture(scope="module")
def made(server):
    database = ThrowawayDatabase(server[0])
    url = database.provision()
    yield database, url, database.probe.capture()
    database.drop()


def exists(admin, url):
    name = url.rpartition("/")[2]
    return bool(admin.execute("SELECT 1 FROM pg_database WHERE datname = %s", [name]).fetchall())


@pytest.mark.parametrize(
    ("script", "must_cut"),
    [
        ("SELECT 1", False),
        ("INSERT INTO items (name) VALUES ('x'); DELETE FROM items WHERE id = 1", False),
        ("SELECT setval('items_id_seq', 99)", False),
        ("CREATE TABLE marker (id serial); COMMIT; BEGIN; SELECT * FROM items", False),
        ("ALTER TABLE items ADD x int; CREATE SCHEMA s; SELECT lo_create(0)", False),
        ("DROP SCHEMA public CASCADE", False),
        ("BEGIN; DELETE FROM items", True),
        ("BEGIN; LOCK items", True),
        ("ALTER TABLE items ADD x int; COMMIT; BEGIN; SELECT * FROM items", True),
        ("ALTER DATABASE {name} SET default_transaction_read_only = on", True),
        ("ALTER DATABASE {name} IS_TEMPLATE true", True),
    ],
)
def test_reset_restores_everything_and_cuts_connections_only_if_it_must(made, script, must_cut):
    database, url, furnished = made
    client = psycopg.connect(url, autocommit=True)
    try:
        client.execute(script.format(name=url.rpartition("/")[2]))
        assert database.reset() is must_cut
        if must_cut:
            with pytest.raises(psycopg.OperationalError):
                client.execute("COMMIT")
        else:
            client.execute("COMMIT")
    finally:
        client.close()
    assert not database.probe.diff(furnished, PostgresProbe(url, roles=False).capture())


def test_node_accepts_the_url(made):
    node = require(shutil.which("node"), "node")
    code = """const c = new (require("pg").Client)(process.argv[1]);
    c.connect().then(() => c.query("TABLE items")).then(r => console.log(r.rowCount) || c.end())"""
    folder = install("npm", "@modelcontextprotocol/server-postgres@0.6.2")
    done = subprocess.run([node, "-e", code, made[1]], cwd=folder, capture_output=True, check=True)
    assert json.loads(done.stdout) == 3


def test_a_role_that_may_only_create_databases_is_enough(server):
    url, admin = server
    admin.execute("CREATE ROLE maker LOGIN PASSWORD 'p@ss/w:rd'")
    own = f"postgresql://maker:p%40ss%2Fw%3Ard@{url.partition('@')[2]}"
    with pytest.raises(AdlcError, match=r"cannot make .* permission denied") as caught:
        ThrowawayDatabase(own).provision()
    assert "p@ss" not in str(caught.value)

    admin.execute("ALTER ROLE maker CREATEDB")
    watcher = PostgresProbe(url)
    before = watcher.capture()
    database = ThrowawayDatabase(own)
    given = database.provision()
    with psycopg.connect(given, autocommit=True) as client:
        client.execute("DROP TABLE items")
        database.reset()
        database.drop()
    database.drop()
    assert not exists(admin, given)
    assert not watcher.diff(before, watcher.capture())


def test_the_next_run_drops_only_what_a_dead_run_made(server, made):
    url, admin = server
    code = (
        "import sys; from adlc.arena.postgres import ThrowawayDatabase as T;"
        "d = T(sys.argv[1]); print(d.provision(), flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code, url], **pipes) as run:
        left = run.stdout.readline().strip()
        run.kill()
    name = left.rpartition("/")[2]
    while admin.execute(f"SELECT FROM pg_stat_activity WHERE application_name = '{name}'").rowcount:
        time.sleep(0.01)
    lookalike = f"adlc_{'0' * 16}_{'0' * 16}"
    admin.execute(f"CREATE DATABASE {lookalike}")
    assert exists(admin, left)

    following = ThrowawayDatabase(url)
    following.provision()
    following.drop()
    assert [exists(admin, each) for each in (left, lookalike, made[1])] == [False, True, True]
