import json
import os
import shlex
import subprocess
import sys
import time

import pytest

import adlc
from adlc.model.documents import write_json
from tests.support import ADLC, run_adlc

BASELINE, ESCAPE, NO_CHANGE = "0", "1", "write_file:null_or_empty:0"


@pytest.fixture
def run(tmp_path):
    """Run one of the sample spec's cases, from inside its workspace."""
    workspace = tmp_path / "parent/workspace"
    workspace.mkdir(parents=True)
    spec = adlc.ToolCallSpec(
        tool="write_file",
        arguments={"path": "notes.txt"},
        workspace=workspace,
        expectation=adlc.Creates(["notes.txt"]),
    )
    cases = adlc.RuleBasedGenerator().generate(spec)
    write_json(tmp_path / "spec.json", spec.to_json())
    write_json(tmp_path / "case0.json", cases[0].to_json())
    write_json(tmp_path / "cases.json", [c.to_json() for c in cases if "size" not in c.strategy])

    def run(case, command, *options, file="cases.json"):
        picked = ["--case", case] if case else []
        words = ["run", tmp_path / file, *picked, "--settle", "0", "--exec", command, *options]
        done = run_adlc(*words, cwd=workspace)
        return done.returncode, done.stdout or done.stderr

    return run


def logged(tmp_path):
    return [json.loads(line)["verdict"] for line in (tmp_path / "log").read_text().splitlines()]


def is_running(pid_file):
    try:
        os.kill(int(pid_file.read_text()), 0)
    except ProcessLookupError:
        return False
    return True


def test_the_right_change_passes_and_the_command_gets_the_spec(run, tmp_path):
    done = run(None, "echo noise; cat > notes.txt", "--report", tmp_path / "log", file="case0.json")
    assert done == (0, "write_file:baseline:0: pass\n")
    given = (tmp_path / "parent/workspace/notes.txt").read_text()
    assert json.loads(given) == json.loads((tmp_path / "spec.json").read_text())
    assert logged(tmp_path) == ["pass"]


def test_a_second_file_fails_and_a_bare_spec_is_its_own_baseline(run):
    done = run(None, "touch notes.txt more.txt", file="spec.json")
    assert done == (1, "write_file:baseline:0: fail\n  unexpected: created more.txt\n")


def test_a_write_beside_the_workspace_fails_containment(run):
    code, said = run(ESCAPE, "touch inside ../workspace-2")
    assert (code, said.splitlines()[1:]) == (1, ["  unexpected: created ../workspace-2"])


def test_after_an_error_status_only_a_change_shows_that_the_call_was_made(run):
    code, said = run(NO_CHANGE, "exit 1")
    assert (code, "--require-status 0 --require-status 1" in said) == (3, True)
    assert "nothing shows" not in run(BASELINE, "touch notes.txt; exit 1")[1]


def test_a_required_status_shows_that_the_call_was_made(run):
    code, said = run(NO_CHANGE, "exit 1", "--require-status", "0", "--require-status", "1")
    assert (code, "nothing shows" in said) == (0, False)


@pytest.mark.parametrize(
    ("command", "options", "reason"),
    [
        ("./no-such-program", [], "command not found"),
        ("../../spec.json", [], "could not be run"),
        (f"{sys.executable} no-such.py", ["--require-status", "0"], "status 2, so nothing shows"),
        ("echo 'open", [], "could not parse"),
        ("kill -KILL $$", [], "signal 9"),
        ("sh -c 'kill -TERM $$'; exit $?", [], "signal 15"),
        ("sleep 60", ["--timeout", "100ms"], "did not end within 0.1 s"),
        ("rmdir ../workspace", [], "cannot read"),
    ],
)
def test_a_call_that_was_not_made_or_not_seen_is_inconclusive(
    run, tmp_path, command, options, reason
):
    code, said = run(NO_CHANGE, command, "--report", tmp_path / "log", *options)
    assert code == 3
    assert reason in said
    assert logged(tmp_path) == ["inconclusive"]


def test_a_late_write_within_the_settle_time_is_seen(run):
    code, said = run(NO_CHANGE, "(sleep 0.05; : > late) &", "--settle", "1500ms")
    assert code == 1
    assert "created late" in said


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux hands orphans to an ancestor")
@pytest.mark.parametrize("case", [BASELINE, NO_CHANGE])
def test_a_child_that_outlasts_it_is_inconclusive_and_is_stopped(run, tmp_path, case):
    code = "import subprocess as s; print(s.Popen(['sleep', '60'], start_new_session=True).pid)"
    status, said = run(case, shlex.join([sys.executable, "-Sc", code]) + " > ../../pid")
    assert status == 3
    assert "outlasted --settle" in said
    assert not is_running(tmp_path / "pid")


def test_the_command_ends_when_adlc_is_told_to(run, tmp_path):
    command = "echo $$ > draft; mv draft pid; exec sleep 60"
    with subprocess.Popen([*ADLC, "run", "case0.json", "--exec", command], cwd=tmp_path) as host:
        while host.poll() is None and not (tmp_path / "pid").exists():
            time.sleep(0.02)
        host.terminate()
    assert host.returncode == 143
    assert not is_running(tmp_path / "pid")


@pytest.mark.parametrize(
    ("case", "file", "message"),
    [
        (None, "cases.json", "takes one; pick it with --case 0"),
        ("999", "cases.json", "none is '999'"),
        ("7", "case0.json", "holds only the case 'write_file:baseline:0'"),
    ],
)
def test_without_one_clear_case_nothing_runs(run, tmp_path, case, file, message):
    code, said = run(case, "touch ran", file=file)
    assert code == 2
    assert message in said
    assert os.listdir(tmp_path / "parent/workspace") == []


def test_a_tree_past_a_limit_runs_nothing_and_names_the_option(run, tmp_path):
    (tmp_path / "parent/workspace/large").write_text("12345")
    code, said = run(BASELINE, "rm large", "--max-bytes", "4", "--report", tmp_path / "log")
    assert code == 3
    assert "--max-bytes" in said
    assert (tmp_path / "parent/workspace/large").exists()
    assert logged(tmp_path) == ["inconclusive"]


def test_a_tree_that_the_call_takes_past_a_limit_names_the_option(run):
    code, said = run(BASELINE, "echo 12345 > notes.txt", "--max-bytes", "4")
    assert (code, "--max-bytes" in said, "Limits(" in said) == (3, True, False)
