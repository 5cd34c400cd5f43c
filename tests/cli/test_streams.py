"""The command line under an odd locale, with odd streams, and in a CI runner's log."""

import json
import os
import re
import subprocess
import sys

import pytest

from adlc.demo import server as demo
from adlc.report.layout import plain, prose, row
from tests.engine.running import WITHOUT
from tests.support import ADLC, run_adlc, write_tree

ASCII = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
OBEYED = re.compile(r"^\s*::.*::|##\w*\[", re.MULTILINE)
COMMANDS = "::error::a\n  ::stop-commands::b\nc ##[error]d ##vso[task.complete] ##teamcity[e]"
SPEC = {"tool": "café", "arguments": {"path": "é.txt"}, "expectation": {"kind": "no_change"}}
REFUSER = f"""
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    result = {{"serverInfo": {{"name": {COMMANDS!r}}}, "protocolVersion": "2025-06-18",
              "tools": [{{"name": "##[error]t", "inputSchema": {{}}}}],
              "isError": True, "content": [{{"text": {COMMANDS!r}}}]}}
    if "id" in request:
        print(json.dumps({{"jsonrpc": "2.0", "id": request["id"], "result": result}}), flush=True)
"""
DIER = f"import sys; sys.exit({COMMANDS!r})"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    spec = json.dumps({**SPEC, "workspace": "é/w"})
    files = {"é/w/☃": "", "empty": None, "spec.json": spec, "refuser.py": REFUSER, "dier.py": DIER}
    monkeypatch.chdir(write_tree(tmp_path, files))


def redirected(redirection, *words):
    command = ["sh", "-c", f'exec "$@" {redirection}', "sh", *ADLC, *words]
    return subprocess.run(command, capture_output=True, text=True, timeout=240)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "code", "said"),
    [
        (["diff", "empty", "é/w"], 1, "☃"),
        (["generate", "spec.json"], 0, "baseline"),
        (["run", "spec.json", "--settle", "0", "--exec", "touch é/w/ü"], 1, "created ü"),
        (
            ["test", "--jobs", "2", "--", sys.executable, demo.__file__, "{workspace}"],
            0,
            "PASSED",
        ),
    ],
    ids=["diff", "generate", "run", "test"],
)
def test_an_ascii_locale_changes_no_result(words, code, said):
    done = run_adlc(*words, env=ASCII)
    assert (done.returncode, said in done.stdout) == (code, True), done.stderr


def test_a_snapshot_in_a_library_finds_its_own_keys_under_an_ascii_locale():
    code = "import adlc; print(len(dict(adlc.snapshot('.')).keys() & {'\\xe9/w/\\u2603'}))"
    assert subprocess.check_output([sys.executable, "-c", code], env=ASCII) == b"1\n"


def test_what_the_output_cannot_encode_is_spelled_out():
    done = run_adlc("diff", "empty", "é/w", env={**os.environ, "PYTHONIOENCODING": "latin-1"})
    assert (done.returncode, done.stdout) == (1, "created   \\u2603\n")


@pytest.mark.slow
@pytest.mark.parametrize("redirection", [">&-", "2>&-", "<&- >&- 2>&-", "2>/dev/full"])
def test_a_run_keeps_its_result_without_its_streams(redirection, tmp_path):
    done = redirected(redirection, "test", "--json", "out", "--", sys.executable, "refuser.py")
    assert (done.returncode, "Traceback" in done.stderr) == (3, False)
    assert json.loads((tmp_path / "out").read_text())["tools"]


def test_a_command_is_run_although_its_output_has_nowhere_to_go():
    words = ["run", "spec.json", "--settle", "0", "--exec", "echo hello && touch é/w/new"]
    assert "created new" in redirected("2>&-", *words).stdout


def test_a_full_output_is_named():
    done = redirected(">/dev/full", "snapshot", "empty")
    assert done.returncode == 3
    assert re.fullmatch("adlc: .*No space left.*standard output.*\n", done.stderr)


@pytest.mark.slow
@pytest.mark.parametrize(
    "words",
    [
        ["test", "--", sys.executable, "refuser.py"],
        ["test", "--junit", "-", "--", sys.executable, "refuser.py"],
        ["test", "--", sys.executable, "dier.py"],
        ["run", "spec.json", "--settle", "0", "--exec", f"{sys.executable} dier.py"],
    ],
    ids=["replies", "a report", "stderr", "run"],
)
def test_a_servers_words_are_no_commands_to_a_ci_runner(words):
    done = run_adlc(*words)
    assert "task.complete" in done.stdout + done.stderr
    assert not OBEYED.search(f"{done.stdout}\n{done.stderr}")


def test_json_keeps_its_meaning_where_a_command_is_spelled_out(tmp_path):
    (tmp_path / "empty/##[error]").touch()
    done = run_adlc("snapshot", "empty", "--json")
    assert not OBEYED.search(done.stdout)
    assert list(json.loads(done.stdout)["entries"]) == ["##[error]"]


def test_wrapping_starts_no_line_with_a_command():
    text = plain(row("reply", prose(["x" * 30 + " ::error::y"], 0)))
    assert text.splitlines()[1].strip() == r"\u003a:error::y"


def test_the_pytest_plugin_fails_without_a_command_to_the_runner(tmp_path):
    source = "import sys\nfrom adlc.pytest_plugin import server_tests\n"
    for name in ("dier", "refuser"):
        source += f"test_{name} = server_tests(sys.executable, '{name}.py')\n"
    (tmp_path / "test_server.py").write_text(source)
    done = subprocess.run([sys.executable, "-m", "pytest", "-ra"], capture_output=True, text=True)
    assert "2 failed" in done.stdout
    assert "task.complete" in done.stdout
    assert not OBEYED.search(done.stdout)


def test_a_fixture_past_a_limit_names_the_option_in_the_report_too(tmp_path):
    options = ["--fixture", "é", "--max-files", "0", "--json", "out"]
    done = run_adlc("test", WITHOUT, *options, "--", sys.executable, demo.__file__, "{workspace}")
    for said in (done.stderr, (tmp_path / "out").read_text()):
        assert "--max-files" in said
        assert "Limits(" not in said
