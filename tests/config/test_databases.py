import json
import shlex
import socket
import subprocess
import sys
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adlc.config.databases import check_databases
from adlc.config.reached import declared_addresses
from adlc.config.settings import Settings
from adlc.model.errors import InputError
from adlc.model.probe_spec import ProbeSpec
from tests.released.project import STORED, adlc, copy_to, server
from tests.support import write_tree

# Nothing here is connected to: these go only to the function that reads them.
REAL = [
    ("postgresql://me:hunter2@db.invalid/app", "db.invalid:5432"),
    ("--url=POSTGRESQL+asyncpg://DB.invalid:6543/app", "db.invalid:6543"),
    ("postgres:///app", "localhost:5432"),
    ("postgres://%2Frun%2Fpostgresql/app", "localhost:5432"),
    ("'postgres:///app?host=db.invalid&port=7&password=hunter2'", "db.invalid:7"),
    ("postgres://a.invalid/app?hostaddr=b.invalid", "b.invalid:5432 a.invalid:5432"),
    ("rediss://:hunter2@db.invalid/0", "db.invalid:6379"),
    ("redis+unix:///run/cache.sock", "localhost:6379"),
    ("unix:///run/cache.sock?db=1", "localhost:6379"),
    ("mysql+pymysql://me:hunter2@[::1]/app", "[::1]:3306"),
    ("mongodb://a.invalid:1,b.invalid/app?replicaSet=r", "a.invalid:1 b.invalid:27017"),
    ("mongodb+srv://me:hunter2@db.invalid", "db.invalid:27017"),
    ("redis://a.invalid,redis://b.invalid", "a.invalid:6379 b.invalid:6379"),
    ("neo4j+s://db.invalid", "db.invalid:7687"),
    ("clickhouse://db.invalid", "db.invalid"),
    ("jdbc:mysql://db.invalid/app?password=hunter2", "db.invalid:3306"),
    ("'jdbc:sqlserver://db.invalid;databaseName=app;password=hunter2'", "db.invalid:1433"),
    ("jdbc:oracle:thin:me/hunter2@db.invalid:1522:app", "db.invalid:1522"),
    ("'me:hunter2@tcp(db.invalid:3307)/app'", "db.invalid:3307"),
    ("'host=db.invalid dbname=app password=hunter2'", "db.invalid:5432"),
    ("--dsn='host=a.invalid,b.invalid port=1,2 user=me'", "a.invalid:1 b.invalid:2"),
    ("dbname=app", "localhost:5432"),
    ("'Server=tcp:db.invalid,1444;Database=app;Password=hunter2'", "db.invalid:1444"),
    ("""'{"host": "db.invalid", "port": 3306, "password": "hunter2"}'""", "db.invalid:3306"),
    ("""'{"url":"redis://db.invalid"}'""", "db.invalid:6379"),
    ("PGHOST=db.invalid PGPORT=7 PGPASSWORD=hunter2", "db.invalid:7"),
    ("PGDATABASE=app", "localhost:5432"),
    ("REDIS_HOST=db.invalid", "db.invalid:6379"),
    ("{postgres} REDIS_PORT=7", "localhost:7"),
    ("APP_DB_HOST=db.invalid", "db.invalid"),
    ("MYSQL_SOCKET_PATH=/run/db.sock", "localhost:3306"),
    ("QDRANT_URL=https://db.invalid", "db.invalid:443"),
    ("--db-host db.invalid --db-port=7", "db.invalid:7"),
    ("--host db.invalid --port 6379", "db.invalid:6379"),
    ("--host db.invalid --user me --database app", "db.invalid"),
    ("-c 'PGHOST=db.invalid exec server'", "db.invalid:5432"),
    ("""-c "server 'redis://db.invalid'; true" """, "db.invalid:6379"),
]
HARMLESS = [
    "{postgres} PGPASSWORD=x PGDATABASE=app",
    "DATABASE_URL={postgres}?sslmode=disable",
    "DATABASE_URL=sqlite:///{workspace}/a.db DB_NAME=app",
    "jdbc:sqlite://{workspace}/a.db jdbc:h2:mem:test",
    "DB_URL=app.db QDRANT_URL=:memory: DB_HOST=",
    "'Data Source={workspace}/a.db;Password=x'",
    "redis://localhost:{port} redis+unix://{workspace}/a.sock PGHOST={workspace}",
    "--host 0.0.0.0 --port 8000 --database app.db --name notes",
    "--host 127.0.0.1 --port {port} --database app --user me",
    "HOST=0.0.0.0 PORT=3000 API_URL=https://api.invalid/?host=a&user=b",
    "REDIS_DOCS_URL=https://docs.invalid JPG_HOST=images.invalid",
    "--from git+https://example.invalid/postgres.git server-postgres unix:///run/app.sock",
]


def settings_of(line, allowed=(), **more):
    return Settings(command=("server", *shlex.split(line)), allow_hosts=tuple(allowed), **more)


def check(*arguments, is_sealed=False, **more):
    return check_databases(settings_of(*arguments, **more), is_sealed=is_sealed)


def refusal(*arguments, **more):
    with pytest.raises(InputError) as raised:
        check(*arguments, **more)
    return str(raised.value)


@pytest.mark.parametrize(("line", "hosts"), REAL)
def test_a_real_database_is_refused_until_each_of_its_hosts_is_allowed(line, hosts):
    hosts = hosts.split()
    for number, host in enumerate(hosts):
        message = refusal(line, hosts[:number])
        assert message.endswith(f"--allow-host {host}")
        assert "hunter2" not in message
    notes = check(line, hosts)
    assert all(f"at {host}." in note for host, note in zip(hosts, notes, strict=True))


@pytest.mark.parametrize("line", [line for line, _ in REAL])
def test_under_the_seal_it_is_neither_refused_nor_reached(line):
    assert check(line, is_sealed=True) == []
    assert [*declared_addresses(settings_of(line))] == []


def test_under_the_seal_another_database_on_a_declared_server_is_still_refused():
    probes = (ProbeSpec({"kind": "postgres", "url": "postgresql://127.0.0.1/app"}),)
    for declared in ({"probes": probes}, {"postgres": "postgresql://localhost/app"}):
        for other in ("postgres://localhost/other", "PGHOST=/run/postgresql", "DB_HOST=127.0.0.1"):
            assert refusal(other, is_sealed=True, **declared)
        assert check("redis://localhost", is_sealed=True, **declared) == []


def test_only_a_socket_that_is_allowed_is_reached():
    [reached] = declared_addresses(settings_of("MYSQL_SOCKET=/run/a.sock", ["localhost:3306"]))
    assert reached.host == "/run/a.sock"


def test_an_address_with_no_port_is_allowed_by_the_usual_port_of_a_database():
    line = "--host 127.0.0.1 --database app --user me"
    assert check(line, ["127.0.0.1:5432"]) == check(line, ["127.0.0.1"]) != []
    assert refusal(line, ["127.0.0.1:8080"])


@pytest.mark.parametrize("line", HARMLESS)
def test_what_names_no_real_database_is_let_through(line):
    assert check(line) == []


def test_variables_headers_and_the_url_are_read_too():
    url = "redis://db.invalid"
    assert "the variable CACHE" in refusal("", env={"CACHE": url})
    assert "the variable PGHOST" in refusal("", env={"PGHOST": "db.invalid"})
    assert "db.invalid:6379" in refusal("-c 'server redis://$H'", env={"H": "db.invalid"})
    assert "the header X-Db" in refusal("", headers={"X-Db": url})
    assert "the server's URL" in refusal("", url=f"http://a.invalid/?db={quote(url, safe='')}")


def test_a_host_allows_every_port_and_a_port_only_itself():
    assert check("redis://db.invalid:7", ["db.invalid"])
    assert check("redis://127.0.0.1:7", ["localhost:7"])
    assert refusal("redis://db.invalid:7", ["db.invalid:6379", "invalid", "a.db.invalid"])


@pytest.mark.parametrize("key", ["url", "url_env"])
def test_a_probe_covers_its_own_database_and_no_other(key, monkeypatch):
    url = "postgresql://reader@db.invalid:5432/app"
    monkeypatch.setenv("WATCHED", url)
    probes = (ProbeSpec({"kind": "postgres", key: url if key == "url" else "WATCHED"}),)
    assert check("postgres+psycopg://me:x@db.invalid/app?sslmode=require", probes=probes) == []
    assert check("PGHOST=db.invalid PGDATABASE=app", probes=probes) == []
    for other in ("db.invalid/other", "db.invalid:7/app", "db.invalid/app?dbname=other"):
        assert refusal(f"postgres://{other}", probes=probes)


@given(*[st.text("@/:?#,;&%'[]\\ 1a", max_size=4)] * 2)
def test_no_part_of_a_password_is_shown_however_it_is_spelt(before, after):
    url = f"mysql://me:{before}hunter2{after}@db.invalid/app"
    assert "hunter2" not in refusal(shlex.quote(url))
    if " " not in url:
        assert "hunter2" not in check(shlex.quote(url), ["db.invalid"])[0]


PIECES = """postgres:// jdbc:oracle:thin: @tcp( )/ host= dbname= port= PGHOST= --host -c {port}
    @ : / ? , ; ' " [ ] % $ \\ = a 5432 \0 \udc80"""


@given(st.lists(st.lists(st.sampled_from([*PIECES.split(), " "])).map("".join), max_size=4))
def test_any_words_give_a_refusal_or_nothing(words):
    try:
        assert check_databases(Settings(command=tuple(words))) == []
    except InputError as error:
        assert "--allow-host" in str(error)


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as made:
        made.setblocking(False)
        yield made


@pytest.fixture
def project(tmp_path, listener):
    """Its server connects to the database as it starts."""
    where = listener.getsockname()
    code = f"import socket; socket.create_connection({where})\nimport paths"
    write_tree(copy_to(tmp_path), {"servers/connects.py": code})
    return tmp_path, f"127.0.0.1:{where[1]}"


@pytest.mark.parametrize("way", ["test", "init", "gauntlet server", "replay", "config", "pytest"])
def test_no_way_in_starts_an_unsealed_server_on_a_real_database(way, project, listener):
    folder, host = project
    words = [
        "env",
        f"DB=postgresql://me:hunter2@{host}/app",
        sys.executable,
        *server("connects")[1:],
    ]
    if way == "config":
        entry = {"command": words[0], "args": words[1:]}
        write_tree(folder, {".mcp.json": json.dumps({"mcpServers": {"db": entry}})})
        done = adlc(folder, "test", "--network=open", "--config", ".mcp.json")
    elif way == "pytest":
        code = "from adlc.pytest_plugin import server_tests\n"
        code += f"test = server_tests(*{words}, network='open')"
        write_tree(folder, {"test_it.py": code})
        pytest_words = [sys.executable, "-m", "pytest", "--tb=line"]
        done = subprocess.run(pytest_words, cwd=folder, capture_output=True, text=True)
    else:
        saved = [STORED / "findings/write_escape-prefix.json"] * (way == "replay")
        done = adlc(folder, *way.split(), *saved, "--network=open", "--", *words)
    assert done.returncode in ((1, 2) if way == "pytest" else (2,))
    assert f"--allow-host {host}" in done.stdout + done.stderr
    assert "hunter2" not in done.stdout + done.stderr
    with pytest.raises(BlockingIOError):
        listener.accept()


def test_an_allowed_host_is_reached_kept_by_init_and_named_in_the_report(project, listener):
    folder, host = project
    options = ["--env", f"CACHE=redis://{host}", "--allow-host", host, "--tool", "read_file"]
    assert adlc(folder, "init", *options, "--", *server("connects")).returncode == 0
    done = adlc(folder, "test", "--settle", "0", "--json", "-")
    assert done.returncode == 0, done.stderr
    assert f"real database at {host}" in done.stdout
    listener.accept()[0].close()
