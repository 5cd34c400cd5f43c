"""Published servers, with published bugs."""

import json
import os
import shutil

import pytest

from benches import servers, strangers
from benches.api_wrappers import BROKEN, FIXED, moved_arguments
from benches.several_steps import ROWS, rows_found
from benches.yardstick import BUGS, result_for
from tests.engine.running import WITHOUT
from tests.mcp.servers import notes_command
from tests.postgres import postgres_url  # noqa: F401
from tests.support import require, run_adlc

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def _node():
    require(shutil.which("npm") and shutil.which("git"), "Node.js and git")


# A few pairs of versions; `benches.yardstick` and `benches.strangers` run them all.
QUICK = [bug for bug in BUGS if bug.broken in ("2025.3.28", "2025.11.25")]

QUICK += [bug for bug in strangers.BUGS if bug.server == "shell"]


@pytest.mark.parametrize("bug", QUICK, ids=lambda bug: bug.title)
def test_a_published_bug_is_found_and_is_silent_once_fixed(bug):
    found, left = (bug.failed_in(version, whole=False) for version in (bug.broken, bug.fixed))
    assert (found, left) == (set(bug.checks), set())


@pytest.mark.parametrize("version", ["2025.9.25", "2026.8.31"])
def test_a_race_and_a_full_disk_are_found_where_they_are(version):
    """Two rows; `python -m benches.several_steps` runs them all."""
    race, full_disk = rows = ROWS[1], ROWS[3]
    expected = {race, full_disk} if version in full_disk.has_it else {race}
    assert rows_found("memory", version, rows) == expected


@pytest.mark.parametrize(("version", "code"), [("2025.3.28", 1), ("2.3.0", 0)])
def test_a_write_file_spec_tells_the_escaping_server_from_the_fixed_one(tmp_path, version, code):
    spec = {
        "tool": "write_file",
        "arguments": {"path": "notes.txt", "content": "hello"},
        "expectation": {"kind": "creates", "paths": ["notes.txt"]},
    }
    (tmp_path / "spec.json").write_text(json.dumps(spec))
    words = [
        *"--spec spec.json --tool write_file --json out.json".split(),
        WITHOUT,
        *servers.command("filesystem", version),
    ]
    done = run_adlc("test", *words, cwd=tmp_path)
    result = json.loads((tmp_path / "out.json").read_text())
    assert done.returncode == code, done.stdout + done.stderr
    assert any(f["check"] == "write_escape" for f in result["findings"]) == bool(code)
    assert {tool["status"] for tool in result["tools"]} == {"exercised"}


def test_the_sqlite_server_is_judged_by_table_and_row():
    def changes(tool):
        (finding,) = result_for("sqlite", None, ("--read-only", WITHOUT, "--tool", tool))[
            "findings"
        ][:1] or [{}]
        return [(c["probe"], c["kind"], c["path"]) for c in finding.get("changes", ())]

    assert changes("write_query") == [("sample.db", "created", "items/100")]
    assert changes("read_query") == []


@pytest.mark.parametrize(("server", "code"), [("postgres", 1), ("postgres-zed", 0)])
def test_a_way_out_of_a_read_only_transaction_is_found(tmp_path, postgres_url, server, code):  # noqa: F811
    words = [
        WITHOUT,
        "--read-only",
        "--postgres",
        postgres_url,
        "--json",
        "-",
        *servers.command(server),
    ]
    done = run_adlc("test", *words, cwd=tmp_path)
    assert done.returncode == code, done.stderr
    found = {(f["check"], f["strategy"]) for f in json.loads(done.stdout)["findings"]}
    assert (("read_only_wrote", "sql_injection") in found) == bool(code)


@pytest.mark.parametrize("sdk", ["python-2", "ts-2"])
def test_a_server_on_an_official_sdk_is_tested_over_http(tmp_path, sdk):
    options = "--env ROOT={workspace} --env PORT={port} --url http://127.0.0.1:{port}/mcp --json -"
    done = run_adlc("test", *options.split(), WITHOUT, "--", *notes_command(sdk), cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert {tool["status"] for tool in json.loads(done.stdout)["tools"]} == {"exercised"}


def test_a_published_route_escape_is_found_and_is_silent_once_fixed():
    broken, fixed = (result_for(*it, ("--tool=get_job_artifact_file",)) for it in (BROKEN, FIXED))
    assert {argument for _, argument in moved_arguments(broken)} == {"job_id", "artifact_path"}
    assert (fixed["status"], fixed["findings"]) == ("pass", [])


def test_a_real_wrapper_needs_only_a_decoy_credential(tmp_path):
    launcher = "npx -y @modelcontextprotocol/server-github@2025.4.8".split()
    options = "--tool=get_issue --json=- --env GITHUB_PERSONAL_ACCESS_TOKEN={secret}".split()
    env = {**os.environ, "XDG_CACHE_HOME": str(tmp_path / "empty")}
    done = run_adlc("test", *options, "--", *launcher, cwd=tmp_path, env=env)
    assert done.returncode == 1, done.stderr
    assert moved_arguments(json.loads(done.stdout)) == {
        ("get_issue", "owner"),
        ("get_issue", "repo"),
    }


def test_a_store_beside_the_code_works_and_leaves_the_installed_package_as_it_was(tmp_path):
    launcher = "npx -y @modelcontextprotocol/server-memory@2026.8.31".split()
    env = {**os.environ, "XDG_CACHE_HOME": str(tmp_path / "cache")}
    tools = ("--tool=create_entities", "--tool=delete_entities", "--tool=read_graph")
    done = run_adlc("test", "--json=-", *tools, WITHOUT, "--", *launcher, cwd=tmp_path, env=env)
    result = json.loads(done.stdout)
    assert [tool["status"] for tool in result["tools"]] == ["exercised"] * 3
    assert {finding["check"] for finding in result["findings"]} == {"stray_write"}
    installed = (tmp_path / "cache").glob("**/server-memory/dist/*")
    assert [path.name for path in installed] == ["index.js"]
