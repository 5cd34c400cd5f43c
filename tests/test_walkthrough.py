"""From an empty folder to a gate, on the servers in examples/, which use the official SDKs."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from tests.engine.running import OF_A_BAD_DAY
from tests.support import ROOT, require, run_adlc

pytestmark = pytest.mark.slow

EXAMPLE = ROOT / "examples/notes_server"
BUG, FIX = "if not str(note).startswith(str(ROOT)):", "if not note.is_relative_to(ROOT):"


@pytest.mark.timeout(900)
def test_a_path_bug_is_found_fixed_and_gated(tmp_path):
    def gate():
        return subprocess.run(
            [sys.executable, "-m", "pytest"],
            cwd=tmp_path,
            env={**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
            capture_output=True,
            text=True,
        )

    server = tmp_path / "server.py"
    shutil.copy(EXAMPLE / "server.py", server)
    # A loaded machine must not pass for a hang, and each start of the SDK takes a second.
    settings = f'timeout = "60s"\ntools = ["write_note"]\nwithout = {list(OF_A_BAD_DAY)}\n'
    (tmp_path / "adlc.toml").write_text(settings)
    found = run_adlc("test", "--", sys.executable, "server.py", "{workspace}", cwd=tmp_path)
    assert found.returncode == 1, found.stdout + found.stderr
    assert "write_note(path), by sibling_path" in found.stdout
    replay = shlex.split(re.search(r"adlc (replay \S+write_escape\S+)", found.stdout)[1])
    assert run_adlc(*replay, cwd=tmp_path).returncode == 1

    shutil.copy(EXAMPLE / "test_server.py", tmp_path)
    closed = gate()
    assert closed.returncode == 1 and "error write_escape" in closed.stdout, closed.stdout

    server.write_text(server.read_text().replace(BUG, FIX))
    assert run_adlc(*replay, cwd=tmp_path).returncode == 0
    opened = gate()
    assert opened.returncode == 0 and "1 passed in" in opened.stdout, opened.stdout


@pytest.mark.timeout(900)
def test_a_typescript_servers_bug_is_fixed_and_its_warnings_accepted(tmp_path):
    def npm(*words):
        subprocess.run(["npm", *words], cwd=tmp_path, check=True, capture_output=True)

    def adlc(*words, exits):
        done = run_adlc(*words, cwd=tmp_path)
        assert done.returncode == exits, done.stdout + done.stderr
        return done.stdout

    require(shutil.which("npm"), "Node.js")
    shutil.copytree(ROOT / "examples/node_server", tmp_path, dirs_exist_ok=True)
    npm("install")
    npm("run", "build")
    adlc("init", "--strict", "--", "node", "dist/index.js", "{workspace}", exits=0)
    assert "write_escape-5710b15992" in adlc("test", exits=1)

    source = tmp_path / "src/index.ts"
    source.write_text(source.read_text().replace("startsWith(root)", "startsWith(root + path.sep)"))
    npm("run", "build")
    adlc("replay", ".adlc/findings/write_escape-5710b15992.json", exits=0)

    with (tmp_path / "adlc.toml").open("a") as settings:
        for id in ("torn_write-2999f08445", "torn_write-ec733cfc46"):
            settings.write(
                f'\n[[accept]]\nid = "{id}"\npaths = ["created.txt"]\nreason = "Drafts."\n'
            )
    assert "PASSED" in adlc("test", "--min-exercised", "100", exits=0)
