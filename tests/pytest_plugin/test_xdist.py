import os
import re
import subprocess
import sys
from contextlib import ExitStack

import pytest

SOURCE = """

from pathlib import Path

test_server = server_tests(*SERVER, "write_loosely", "get_time", "get_refusal")

@pytest.mark.parametrize("me", "ab")
def test_own_arena(adlc_workspace, me):
    with adlc.expect(adlc.Creates([me]), adlc_workspace):
        (adlc_workspace / me).touch()
    Path(__file__).with_name(me).write_text(str(adlc_workspace))
"""
EXPECTED = {
    "test_server[get_refusal]": "skipped",
    "test_server[get_time]": "passed",
    "test_server[write_loosely]": "failure",
    "test_own_arena[a]": "passed",
    "test_own_arena[b]": "passed",
}


@pytest.fixture(params=["processes", "sockets"])
def workers(request, tmp_path):
    """pytest's arguments for two workers."""
    if request.param == "processes":
        yield ["-n", "2"]
        return
    arguments = ["--dist", "load"]
    with ExitStack() as stack:
        for _ in range(2):
            server = subprocess.Popen(
                [sys.executable, "-u", "-m", "execnet.script.socketserver", "127.0.0.1:0"],
                cwd=tmp_path,
                env={**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
                stdout=subprocess.PIPE,
                text=True,
            )
            stack.enter_context(server)
            stack.callback(server.kill)
            port = re.search(r"(\d+)\)", server.stdout.readline())[1]
            arguments += ["--tx", f"socket=127.0.0.1:{port}//chdir={tmp_path}"]
        yield arguments


@pytest.mark.slow
def test_workers_give_the_outcomes_of_one_process(suite, workers, tmp_path):
    session = suite(SOURCE, "-v", *workers)
    assert session.outcomes == EXPECTED, session.output
    assert set(re.findall(r"\[(gw\d)\].*test_server", session.output)) == {"gw0", "gw1"}
    assert "error write_escape" in session.texts["test_server[write_loosely]"]
    assert "UntestedWarning: untested get_refusal" in session.output
    assert (tmp_path / "tests/a").read_text() != (tmp_path / "tests/b").read_text()


def test_workers_refuse_to_share_what_a_probe_watches(suite, tmp_path):
    (tmp_path / "common").mkdir()
    probe = f"[[probes]]\nkind = 'filesystem'\nname = 'common'\npath = '{tmp_path}/common'"
    session = suite('test_server = server_tests(*SERVER, "get_time")', "-n", "2", settings=probe)
    assert session.outcomes == {"test_server[get_time]": "failure"}
    assert "workers would share the state that the probe common" in session.output
