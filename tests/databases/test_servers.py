"""Whole runs on servers that connect to a database."""

import json
import shutil
import subprocess
import sys

import pytest

from adlc.databases.kinds import MONGODB, POSTGRES, REDIS
from adlc.sandbox.confinement import named
from benches import servers
from tests.databases.engines import each_kind, need
from tests.engine.running import SERVERS, WITHOUT, found_in
from tests.safety.running import adlc, run_test, server
from tests.support import ADLC, ROOT, require

pytestmark = pytest.mark.slow


def sample_server(kind, fault, host="db.example.com", name="databases"):
    database = "2" if kind is REDIS else "app"
    url = f"DATABASE_URL={kind.name}://me:{{secret}}@{host}/{database}"
    program = [sys.executable, str(SERVERS / f"{name}.py"), "{workspace}"]
    return ["--jobs=1", "--env", url, "--", *program, *[fault] * bool(fault)]


@each_kind
def test_a_leaking_read_only_mode_and_a_greedy_delete_are_found(kind, tmp_path):
    need(kind)
    done, result = run_test(tmp_path, *sample_server(kind, "faulty"))
    assert done.returncode == 1
    assert {check for check, _, _ in found_in(result)} == {"read_only_wrote", "collateral_change"}
    if kind is REDIS:
        replay = [*tmp_path.glob(".adlc/findings/collateral_change-*")][:1]
        assert adlc(tmp_path, "replay", *replay, *sample_server(kind, "faulty")[1:]).returncode == 1


@each_kind
def test_the_twin_is_silent_and_a_real_engine_on_the_usual_port_gets_nothing(kind, tmp_path):
    need(kind)
    require(named("bubblewrap").obstacle() is None, "bubblewrap")
    test = ["test", "--settle=50ms", WITHOUT, "--json=result.json"]
    words = [*ADLC, *test, *sample_server(kind, "", "127.0.0.1")]
    beside = [sys.executable, "-m", "tests.databases.real_engine", kind.name, str(tmp_path), *words]
    done = subprocess.run(servers.offline(beside), cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.splitlines()[-1] == "connections: 0"
    result = json.loads((tmp_path / "result.json").read_text())
    assert result["findings"] == []
    assert [tool["status"] for tool in result["tools"]] == ["exercised"] * 2


@pytest.mark.parametrize("fault", ["faulty", ""])
@pytest.mark.parametrize(
    ("kind", "tools"), [(POSTGRES, ["delete_note", "update_note"]), (REDIS, ["delete_field"])]
)
def test_a_servers_own_rows_and_a_keys_entries_are_bystanders(kind, tools, fault, tmp_path):
    need(kind)
    chosen = (f"--tool={it}" for it in tools)
    _, result = run_test(tmp_path, "--env=MORE_TOOLS=1", *chosen, *sample_server(kind, fault))
    assert {it["status"] for it in result["tools"]} == {"exercised"}
    expected = {("collateral_change", it) for it in tools if fault}
    assert {(check, tool) for check, tool, _ in found_in(result)} == expected


@pytest.mark.parametrize("fault", ["faulty", ""])
@pytest.mark.parametrize(
    ("kind", "tools"),
    [
        (POSTGRES, ["complete_task", "delete_task", "remove_task"]),
        (REDIS, ["cancel_job", "list_remove"]),
    ],
)
def test_a_parent_or_a_queue_explains_no_harm_to_its_other_items(kind, tools, fault, tmp_path):
    need(kind)
    _, result = run_test(tmp_path, *sample_server(kind, fault, name="projects"))
    assert {it["status"] for it in result["tools"]} == {"exercised"}
    expected = {("collateral_change", it) for it in tools if fault}
    assert {(check, tool) for check, tool, _ in found_in(result)} == expected


OWN_TABLE = """
    import psycopg
    options = dict(zip(sys.argv[2::2], sys.argv[3::2]))
    host, port = options.get("--host", "localhost"), options.get("--port", "5432")
    connection = psycopg.connect(host=host, port=port, dbname="notes", user="me", autocommit=True)
    connection.execute("CREATE TABLE notes (title text)")

    @tool(readOnlyHint=True)
    def count_notes(title: str):
        connection.execute("INSERT INTO notes VALUES (current_database())")
"""


@pytest.mark.parametrize("options", ["", "--host db.test --port 6543 --database notes --user me"])
def test_a_default_address_and_one_in_parts_lead_to_an_engine(options, tmp_path):
    need(POSTGRES)
    python, _, *rest = server(tmp_path, OWN_TABLE)
    done, _ = run_test(tmp_path, "--jobs=1", "--", python, *rest, *options.split())
    assert done.returncode == 1
    assert "created postgres:notes/notes" in done.stdout
    assert "your own data in PostgreSQL" in done.stdout


@pytest.mark.parametrize("is_named", [True, False])
def test_a_missing_engine_ends_the_run_with_the_line_that_installs_it(is_named, tmp_path):
    code = 'socket.create_connection(("localhost", 27017)).recv(1); sys.exit(1)'
    (folder := tmp_path / "bin").mkdir()
    if bwrap := shutil.which("bwrap"):
        (folder / "bwrap").symlink_to(bwrap)
    given = ["--env", "URL=mongodb://db.test"] if is_named else []
    (home := tmp_path / "home").mkdir()
    (project := tmp_path / "project").mkdir()
    words = ["test", *given, "--", *server(project, code)]
    done = adlc(project, *words, PATH=str(folder), HOME=str(home))
    assert done.returncode == 3
    assert MONGODB.install in " ".join(done.stderr.split())


def test_the_reference_server_for_postgresql_takes_an_ordinary_url(tmp_path):
    need(POSTGRES)
    require(shutil.which("npm"), "Node.js")
    *words, _ = servers.command("postgres")
    url = "postgresql://me:{secret}@db.example.com/mydb?sslmode=require"
    _, result = run_test(tmp_path, "--jobs=1", "--tool=query", *words, url)
    assert found_in(result) == {("command_injection", "query", "sql_injection")}
