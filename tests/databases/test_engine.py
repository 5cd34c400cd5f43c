import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from adlc.databases.kinds import MONGODB, MYSQL, POSTGRES, REDIS
from adlc.model.errors import ProbeError
from adlc.sandbox import linux
from adlc.sandbox.confinement import named
from adlc.sandbox.network.authority import authority
from tests.databases.engines import client, each_kind, need, served
from tests.support import require

pytestmark = pytest.mark.slow

_SQL = {
    "delete": "DELETE FROM items WHERE name = 'apple'",
    "update": "UPDATE items SET quantity = 0 WHERE name = 'pear'",
    "create": "CREATE TABLE made (id integer PRIMARY KEY)",
    "insert": "INSERT INTO made VALUES (7)",
    "index": "CREATE INDEX by_quantity ON items (quantity)",
    "drop": "DROP TABLE items",
    "read": "SELECT name FROM items WHERE id = 2",
}
COMMANDS = {
    POSTGRES: _SQL,
    MYSQL: _SQL,
    MONGODB: {
        "delete": {"delete": "items", "deletes": [{"q": {"name": "apple"}, "limit": 1}]},
        "update": {"update": "items", "updates": [{"q": {"_id": 3}, "u": {"$set": {"a": 0}}}]},
        "create": {"create": "made"},
        "insert": {"insert": "made", "documents": [{"_id": 7}]},
        "index": {"createIndexes": "items", "indexes": [{"key": {"name": 1}, "name": "by_name"}]},
        "drop": {"dropDatabase": 1},
        "read": {"find": "items", "filter": {"_id": 2}},
    },
    REDIS: {
        "delete": "DEL apple",
        "update": "HSET stock pear 0",
        "create": "SADD made 1",
        "insert": "SADD made 7",
        "index": "MOVE pear 5",
        "drop": "FLUSHALL",
        "read": "HKEYS stock",
    },
}
_OF_TABLES = ["created made", "created made/7", "deleted items/2", "modified items/3"]
_OF_KEYS = ["created keys/made", "deleted keys/apple", "modified keys/stock"]


@pytest.fixture(scope="module")
def engines():
    started = {}

    def engine_of(kind):
        if kind not in started:
            started[kind] = stack.enter_context(served(kind, "app"))
        started[kind][0].put_back(to_sample=True)
        return started[kind]

    with ExitStack() as stack:
        yield engine_of


def changes(engine):
    return sorted(f"{change.kind} {change.path}" for change in engine.changes())


@each_kind
def test_changes_are_seen_by_row_and_put_back_under_an_open_connection(kind, engines):
    (engine, port), commands = engines(kind), COMMANDS[kind]
    sample = engine.capture()
    with client(kind, port) as run:
        assert "apple" in str(run(commands["read"]))
        assert changes(engine) == []
        for name in ("delete", "update", "create", "insert"):
            run(commands[name])
        assert changes(engine) == (_OF_KEYS if kind is REDIS else _OF_TABLES)
        for name in ("read", "index", "drop"):
            run(commands[name])
            assert bool(changes(engine)) == (name != "read")
            with suppress(*engine._adapter.errors):
                run(commands["read"])
            assert changes(engine) == []
            assert engine.put_back(to_sample=False)
            assert engine.capture() == sample
        assert "apple" in str(run(commands["read"]))


@each_kind
def test_what_the_server_wrote_as_it_started_stays_until_it_is_restarted(kind, engines):
    (engine, port), commands = engines(kind), COMMANDS[kind]
    sample = engine.capture()
    with client(kind, port) as run:
        run(commands["create"])
        engine.mark()
        started = engine.capture()
        run(commands["insert"])
        assert engine.put_back(to_sample=False)
        assert engine.capture() == started != sample
    engine.put_back(to_sample=True)
    assert engine.capture() == sample


@each_kind
def test_a_client_that_verifies_the_certificate_gets_tls(kind, engines, tmp_path):
    trusted = authority().variables(tmp_path, {}, keeps_real=False)["SSL_CERT_FILE"]
    with client(kind, engines(kind)[1], trusted) as run:
        assert "apple" in str(run(COMMANDS[kind]["read"]))
        if kind in (POSTGRES, MYSQL):
            assert run(f"SELECT '{'a' * 10**6}'") == [("a" * 10**6,)]


@pytest.mark.parametrize("kind", [POSTGRES, MYSQL], ids=lambda kind: kind.name)
def test_any_name_of_a_database_leads_to_the_sample(kind, engines):
    with client(kind, engines(kind)[1], database="another") as run:
        assert run(_SQL["read"]) == [("apple",)]


@pytest.mark.parametrize("kind", [POSTGRES, MYSQL], ids=lambda kind: kind.name)
def test_a_lock_that_is_left_open_costs_the_server_its_connection(kind, engines):
    engine, port = engines(kind)
    sample = engine.capture()
    with client(kind, port) as run:
        for statement in (_SQL["delete"], "BEGIN", _SQL["update"]):
            run(statement)
        assert changes(engine) == ["deleted items/2"]
        assert not engine.put_back(to_sample=False)
    assert engine.capture() == sample


def test_a_request_that_outlives_its_client_is_waited_for(engines):
    engine, port = engines(REDIS)
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(b"PING\r\n")
        connection.recv(16)
        connection.sendall(b"EVAL 'for i = 1, 2e7 do end' 0\r\nDEL apple\r\n")
    assert changes(engine) == ["deleted keys/apple"]


def test_a_new_row_gets_the_same_id_after_each_restore(engines):
    engine, port = engines(POSTGRES)
    with client(POSTGRES, port) as run:
        for _ in range(2):
            assert run("INSERT INTO items (name) VALUES ('fig') RETURNING id") == [(6,)]
            assert engine.put_back(to_sample=False)


def test_a_collection_whose_name_the_driver_refuses_is_read_and_removed(engines):
    engine, port = engines(MONGODB)
    sample = engine.capture()
    with client(MONGODB, port) as run:
        run({"insert": "items.", "documents": [{"_id": number} for number in range(300)]})
    assert len(engine.changes()) == 301
    assert engine.put_back(to_sample=False)
    assert engine.capture() == sample


@pytest.mark.parametrize("mechanism", ["SCRAM-SHA-1", "SCRAM-SHA-256"])
def test_mongodb_takes_each_password_of_the_settings_and_says_so_of_another(mechanism, engines):
    port = engines(MONGODB)[1]
    with client(MONGODB, port, authMechanism=mechanism) as run:
        assert run("ping")["ok"]
    refusal = pytest.raises(Exception, match="in the server's command or variables")
    with client(MONGODB, port, authMechanism=mechanism, password="unknown") as run, refusal:
        run("ping")


@pytest.mark.parametrize("protocol", [2, 3])
def test_a_key_that_expires_is_no_change(protocol, engines):
    engine, port = engines(REDIS)
    with client(REDIS, port, protocol=protocol) as run:
        run("PEXPIRE apple 300")
        assert changes(engine) == ["modified keys/apple"]
        time.sleep(0.35)
        assert run("GET apple") is None
        assert changes(engine) == []


def test_an_engine_that_was_shut_down_is_started_again(engines):
    engine, port = engines(REDIS)
    sample = engine.capture()
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(b"SHUTDOWN NOSAVE\r\n")
        assert connection.recv(16) == b""
    with pytest.raises(ProbeError, match="cannot read the throw-away Redis"):
        engine.changes()
    assert not engine.put_back(to_sample=False)
    assert engine.capture() == sample


@pytest.mark.parametrize("confinement", ["bubblewrap", "landlock"])
@pytest.mark.parametrize("kind", [POSTGRES, MYSQL], ids=lambda kind: kind.name)
def test_sql_reaches_no_file_and_no_port_beyond_the_engine(kind, confinement, monkeypatch, shared):
    require(named(confinement).obstacle() is None, confinement)
    monkeypatch.setenv("ADLC_CONFINEMENT", confinement)
    write, read = {
        POSTGRES: ("COPY (SELECT 1) TO '{}'", "SELECT pg_read_file('{}')"),
        MYSQL: ("SELECT 1 INTO OUTFILE '{}'", "SELECT CAST(load_file('{}') AS char)"),
    }[kind]
    with served(kind) as (engine, port), client(kind, port) as run:
        assert engine.database == "app"
        run(write.format(own := engine._site.tree / "own"))
        assert run(read.format(own)) == [("1\n",)]
        with pytest.raises(Exception, match=r"(?i)read-only file system|permission denied"):
            run(write.format(shared / "written"))
        with suppress(*engine._adapter.errors):
            assert run(read.format(shared / "kept")) == [(None,)]
        if kind is POSTGRES:
            with socket.create_server(("127.0.0.1", 0)) as listener:
                connect = f"echo >/dev/tcp/127.0.0.1/{listener.getsockname()[1]}"
                for line in (f"touch {shared}/written", f'bash -c "{connect}"'):
                    with pytest.raises(Exception, match="exit code 1"):
                        run(f"COPY (SELECT 1 WHERE false) TO PROGRAM '{line}'")
                listener.setblocking(False)
                with pytest.raises(BlockingIOError):
                    listener.accept()
    assert os.listdir(shared) == ["kept"]


@pytest.fixture
def shared():
    """Any user may read and write here, so that only confinement stops an engine."""
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o777)
        (folder / "kept").write_text("private")
        (folder / "kept").chmod(0o666)
        yield folder


@each_kind
def test_an_engine_listens_only_in_a_private_folder(kind, engines):
    folder = engines(kind)[0]._site.tree
    inodes = {link[8:-1] for pid in processes_in(folder) for link in linux.descriptors_of(pid)}
    assert inodes
    for table in ("tcp", "tcp6", "udp", "udp6"):
        with suppress(FileNotFoundError), open(f"/proc/net/{table}") as lines:
            assert inodes.isdisjoint(line.split()[9] for line in lines)
    assert folder.stat().st_mode & 0o077 == 0


def test_an_engine_ends_when_adlc_is_killed():
    need(POSTGRES)
    code = """if True:
        from adlc.databases import engine, kinds
        from adlc.sandbox.confinement import choose
        started = engine.Engine(kinds.POSTGRES, choose())
        print(started._site.tree, flush=True)
        input()
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], text=True, **pipes) as owner:
        folder = owner.stdout.readline().strip()
        assert folder and processes_in(folder)
        owner.kill()
    deadline = time.monotonic() + 10
    while processes_in(folder) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert processes_in(folder) == []


def processes_in(folder):
    found = []
    for pid in linux.processes():
        with suppress(OSError):
            if os.readlink(f"/proc/{pid}/cwd").startswith(str(folder)):
                found.append(pid)
    return found
