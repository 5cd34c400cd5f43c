import json
import os
import re
import subprocess
import sys

import pytest
from click.testing import CliRunner

from adlc.cli import demo
from adlc.sandbox import supervisor
from tests.support import require, run_adlc


def test_the_demo_finds_the_escape_then_passes_unconfined_and_leaves_nothing(tmp_path):
    env = {**os.environ, "ADLC_CONFINEMENT": "none", "HOME": tmp_path, "TMPDIR": tmp_path}
    env.pop("XDG_CACHE_HOME", None)
    done = run_adlc("demo", cwd=tmp_path, env=env)
    assert done.returncode == 0, done.stdout + done.stderr
    _, flawed, corrected, *wrapper = re.split(r"(?m)^\d\. ", done.stdout)
    assert "error write_escape" in flawed and "by sibling_path" in flawed
    assert "PASSED  0 problems, 3 of 3 tools exercised" in corrected
    assert "confinement: none" in corrected
    assert list(tmp_path.iterdir()) == []
    require(supervisor.obstacle() is None, "a seal")
    flawed, corrected = wrapper
    assert "error route_escape" in flawed
    assert re.search(r"meant +GET api.tracker.invalid/v1/projects/\w+/issues", flawed)
    assert re.search(r"sent +GET api.tracker.invalid/v1/projects/\.\./", flawed)
    assert "PASSED  0 problems, 2 of 2 tools exercised" in corrected


def test_with_no_seal_the_api_wrapper_is_left_out(tmp_path, monkeypatch):
    tested = []
    monkeypatch.setattr(supervisor, "obstacle", lambda: "there is no seccomp")
    monkeypatch.setattr(demo, "_pair", lambda _, typed, check, *titles: tested.append(check))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    result = CliRunner().invoke(demo.command)
    assert (result.exit_code, tested) == (0, [{"write_escape"}])
    assert "left out, as the network cannot be sealed: there is no seccomp." in result.output


def test_the_demo_fails_when_the_escape_is_missed(tmp_path, monkeypatch):
    stand_in = tmp_path / "server.py"
    stand_in.write_text(
        "from adlc.demo.server import serve\nserve({'get_time': lambda: 'noon'}, 'other', '1')"
    )
    monkeypatch.setattr(demo.server, "__file__", str(stand_in))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    result = CliRunner().invoke(demo.command)
    assert result.exit_code == 1, result.output
    assert "a planted flaw was missed" in result.output


@pytest.mark.parametrize("flags", [[], ["--flawed"]])
def test_only_the_flawed_server_writes_beside_its_root(tmp_path, flags):
    for name in ("root", "root-2"):
        (tmp_path / name).mkdir()
    params = {"name": "write_file", "arguments": {"path": "../root-2/a", "content": ""}}
    done = subprocess.run(
        [sys.executable, "-m", "adlc.demo.server", tmp_path / "root", *flags],
        input="not JSON\n" + json.dumps({"id": 1, "method": "tools/call", "params": params}),
        capture_output=True,
        text=True,
    )
    refusal, reply = map(json.loads, done.stdout.splitlines())
    assert refusal["error"]["code"] == -32700
    assert reply["result"]["isError"] == (not flags)
    assert (tmp_path / "root-2/a").exists() == bool(flags)
