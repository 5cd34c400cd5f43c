import json
import subprocess
import sys

import pytest

COUNTING = """\
from adlc._pytest_plugin import runs

def counted(settings, run=runs.run):
    with open("runs.txt", "a") as file:
        print(*settings.tools, file=file)
    return run(settings)

runs.run = counted
"""


def test_the_plugin_loads_nothing_of_adlc_until_it_is_used():
    code = (
        "import pytest, sys; known = set(sys.modules); import adlc.pytest_plugin\n"
        "print(*sorted(set(sys.modules) - known))"
    )
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert loaded.split() == ["adlc", "adlc.pytest_plugin"]


def test_the_workspace_is_fresh_furnished_from_the_settings_and_removed(suite):
    session = suite(
        """
seen = []

def test_exact(adlc_workspace, adlc_arena):
    assert adlc_workspace == adlc_arena.workspace
    assert (adlc_workspace / "own.txt").read_text() == "mine"
    seen.append(adlc_workspace)
    with adlc.expect(adlc.Creates(["a.txt"]), adlc_workspace):
        (adlc_workspace / "a.txt").touch()

def test_fresh(adlc_workspace):
    assert not seen[0].exists() and not (adlc_workspace / "a.txt").exists()

def test_escape(adlc_workspace):
    with adlc.expect(adlc.NoChangeOutside(), adlc_workspace):
        (adlc_workspace.parent / "beside.txt").touch()
""",
        settings="fixture = 'data'\nenv = ['A_VARIABLE_THAT_IS_NOT_SET']",
        files={"data/own.txt": "mine"},
    )
    assert list(session.outcomes.values()) == ["passed", "passed", "failure"]
    assert "unexpected: created ../beside.txt" in session.texts["test_escape"]


@pytest.mark.slow
def test_a_server_is_a_test_for_each_tool_from_one_run(suite, tmp_path):
    session = suite(
        'any_name = server_tests(*SERVER, "write_loosely", "get_time", "get_time2", '
        '"get_refusal", "create_then_fail")',
        settings="skip = ['get_time2']",
        files={"conftest.py": COUNTING},
    )
    assert session.outcomes == {
        "any_name[create_then_fail]": "skipped",
        "any_name[get_refusal]": "skipped",
        "any_name[get_time]": "passed",
        "any_name[get_time2]": "skipped",
        "any_name[write_loosely]": "failure",
    }
    failure = session.texts["any_name[write_loosely]"]
    assert "error write_escape: something changed outside the workspace" in failure
    assert "replay   adlc replay .adlc/findings/write_escape-" in failure
    assert "UntestedWarning: untested get_refusal" in session.output
    assert "FindingWarning: warning error_but_changed" in session.output
    assert (tmp_path / "runs.txt").read_text() == "\n"


def test_only_selected_tools_run_whatever_the_current_folder(suite, tmp_path):
    session = suite(
        'test_server = server_tests("python", "server.py", "{workspace}", "get_time", "get_time2")',
        *("-k", "time2"),
        files={"conftest.py": COUNTING},
        cwd=tmp_path / "tests",
    )
    assert session.outcomes == {"test_server[get_time2]": "passed"}
    assert (tmp_path / "tests/runs.txt").read_text() == "get_time2\n"


@pytest.mark.slow
@pytest.mark.parametrize("seeds", ["", "[[seeds]]\ntool = 'delete_marked'\narguments = {x = 1}"])
def test_a_tool_run_apart_still_gets_the_setup_that_a_whole_run_finds(suite, seeds):
    source = 'test_server = server_tests(*SERVER, "create_stamp", "mark_stamp", "delete_marked")'
    outcomes = suite(source, "-k", "delete", settings=seeds).outcomes
    assert outcomes == {"test_server[delete_marked]": "passed"}


@pytest.mark.slow
def test_what_proves_nothing_fails_and_spares_the_other_tests(suite):
    session = suite(
        """
test_dead = server_tests(*SERVER, "no_such_tool")
test_idle = server_tests(*SERVER, "get_refusal")
test_left_out = server_tests(*SERVER, "get_time", skip="get_time")
test_misspelt = server_tests(*SERVER, "get_time", strickt=True)
test_nameless = server_tests()
test_strict = server_tests(*SERVER, "create_then_fail", "get_time", strict=True)
test_marked = pytest.mark.skip(server_tests("no-such-program"))

def test_other():
    pass
"""
    )
    causes = {
        "test_dead[start]": "KeyError: 'no_such_tool'",
        "test_idle[get_refusal]": "not today",
        "test_left_out[get_time]": "nothing was proved",
        "test_misspelt[start]": "did you mean 'strict'?",
        "test_nameless[start]": "no server to test",
        "test_strict[create_then_fail]": "warning error_but_changed",
    }
    assert session.outcomes == {
        **dict.fromkeys(causes, "failure"),
        "test_strict[get_time]": "passed",
        "test_marked[start]": "skipped",
        "test_other": "passed",
    }
    for name, cause in causes.items():
        assert cause in session.texts[name]


@pytest.mark.slow
def test_a_spec_is_held_to_its_expectation_on_the_server_of_the_settings(suite):
    tools = ["create_stamp", "get_refusal", "get_time"]
    spec = {"tool": "create_stamp", "expectation": {"kind": "creates", "paths": ["stamp.txt"]}}
    session = suite(
        """
test_file = spec_tests("spec.json")
test_wrong = spec_tests(adlc.ToolCallSpec(tool="create_stamp", expectation=adlc.Creates(["x"])))
test_refused = spec_tests([{"tool": "get_refusal"}, {"tool": "get_time"}])
""",
        settings=f"command = {json.dumps([sys.executable, 'server.py', '{workspace}', *tools])}",
        files={"tests/spec.json": json.dumps(spec)},
    )
    assert session.outcomes == {
        "test_file[create_stamp]": "passed",
        "test_wrong[create_stamp]": "failure",
        "test_refused[get_refusal]": "failure",
        "test_refused[get_time]": "passed",
    }
    assert "missing: created x" in session.texts["test_wrong[create_stamp]"]
