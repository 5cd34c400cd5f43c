import os
import subprocess

import pytest

from adlc.arena.site import Site
from adlc.sandbox.programs import Programs
from tests.engine.running import adlc_test, found_in
from tests.support import run_adlc

FLEETCTL = """#!/bin/sh
[ "$1" = version ] && echo 7.1 && exit
echo 'Cannot connect to the fleet daemon. Is it running?' >&2
exit 1
"""


@pytest.fixture
def path(tmp_path):
    (program := tmp_path / "bin" / "fleetctl").parent.mkdir()
    program.write_text(FLEETCTL)
    program.chmod(0o755)
    return f"{program.parent}:{os.environ['PATH']}"


@pytest.mark.slow
def test_tools_run_on_stand_ins_only_where_the_real_program_fails(tmp_path, path):
    _, result = adlc_test(tmp_path, "fleet", PATH=path)
    assert {it["status"] for it in result["tools"]} == {"exercised"}
    assert not result["findings"]
    assert [it for it in result["unseen"] if "stand-in for it" in it] == [
        "what chartctl would really do: 1 tool ran on a stand-in for it (install_chart)",
        "what fleetctl would really do: 2 tools ran on a stand-in for it (delete_ship, list_ships)",
    ]


@pytest.mark.slow
@pytest.mark.parametrize(("fault", "tool"), [("option", "delete_ship"), ("shell", "install_chart")])
def test_an_injection_is_found_on_a_stand_in_and_replays(tmp_path, path, fault, tool):
    _, result = adlc_test(tmp_path, "fleet", fault, f"--tool={tool}", PATH=path)
    assert ("command_injection", tool, f"{fault}_injection") in found_in(result)
    [found] = [it for it in result["findings"] if it["check"] == "command_injection"]
    assert found["argument"] == "name"
    env = {**os.environ, "PATH": path}
    replayed = run_adlc(*found["replay"].split()[1:], cwd=tmp_path, env=env)
    assert "command_injection" in replayed.stdout, replayed.stderr


@pytest.mark.parametrize(
    ("words", "status", "start"),
    [
        ("get pods", 0, "sample"),
        ("get pods -o json", 0, "{"),
        ("get --output=json pods", 0, "{"),
        ("apply -f -", 0, "sample"),
        ("get --adlc-option", 2, ""),
        ("get --all=true --adlc-option", 2, ""),
        ("get -- pods --adlc-option", 0, "sample"),
        ("get --name --adlc-option", 0, "sample"),
    ],
)
def test_a_stand_in_prints_what_is_asked_for_and_parses_options(words, status, start):
    with Site() as site:
        programs = Programs(site)
        env = programs.variables({"PATH": ""})
        programs.provide({"fleetctl": None})
        command = ["fleetctl", *words.split()]
        done = subprocess.run(command, env=env, input="a\n", capture_output=True, text=True)
        assert done.returncode == status
        assert done.stdout.startswith(start)
        programs.provide({})
        with pytest.raises(FileNotFoundError):
            subprocess.run(command, env=env)
