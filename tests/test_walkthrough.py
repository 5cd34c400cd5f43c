"""From an empty folder to a gate in pytest, on a server written with the official SDK."""

import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest

from tests.engine.running import OF_A_BAD_DAY
from tests.support import ROOT, run_adlc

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
