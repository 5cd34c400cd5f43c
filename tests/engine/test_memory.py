"""Servers that remember, and runs that must not depend on who ran what."""

import socket

import pytest

from adlc.config.settings import Settings
from adlc.engine.run import run
from adlc.model.event import CaseJudged, Found
from tests.engine.running import adlc_test, command, found_in, result_of, statuses
from tests.support import run_adlc, write_tree

pytestmark = pytest.mark.slow


def test_a_server_that_remembers_is_not_restarted_for_each_case(tmp_path):
    done, result = adlc_test(tmp_path, "lives", "remembers", XDG_CACHE_HOME=str(tmp_path))
    assert done.stdout.splitlines()[-1].startswith("PASSED"), done.stdout
    [starts] = tmp_path.glob("adlc/packages/*/pip-starts")
    assert len(starts.read_text()) < result["cases"] / 8


def test_a_finding_carries_the_earlier_calls_that_it_needs(tmp_path):
    options = ("--tool=create_project",)
    _, result = adlc_test(
        tmp_path, "lives", "remembers_badly", *options, XDG_CACHE_HOME=str(tmp_path)
    )
    finding = next(each for each in result["findings"] if each["check"] == "write_escape")
    assert [call["tool"] for call in finding["setup"]] == ["create_project"] * 2
    assert run_adlc(*finding["replay"].split()[1:], cwd=tmp_path).returncode == 1


@pytest.mark.parametrize(("server", "fault"), [("conduct", "shell"), ("stores", "notes_unchecked")])
def test_the_findings_are_the_same_for_any_number_of_jobs(server, fault):
    one, three = (result_of(server, fault, jobs=jobs) for jobs in (1, 3))
    assert one.findings
    assert (one.findings, one.tools) == (three.findings, three.tools)


def test_every_tool_gets_its_likeliest_cases_and_findings_come_before_the_rest():
    events = list(run(Settings(command=command("paths", "prefix"), settle=0.05, jobs=1)))
    rest = next(
        number
        for number, event in enumerate(events)
        if isinstance(event, CaseJudged) and event.completion.strategy == "boundary"
    )
    early = [event for event in events[:rest] if isinstance(event, Found)]
    assert {event.finding.tool for event in early} == {"read_file", "write_file"}
    assert [event.is_new_problem for event in early] == [True, False]


def test_a_path_with_no_check_at_all_is_one_problem():
    result = result_of("lives", "escapes")
    assert len({finding.strategy for finding in result.findings}) > 3
    assert [problem[0].strategy for problem in result.problems()] == ["path_traversal"]


def test_a_server_with_a_port_of_its_own_never_runs_twice_at_once(tmp_path):
    for port in range(20_000, 21_000):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)):
                break
    done, result = adlc_test(tmp_path, "lives", "listens", f"--env=OWN_PORT={port}")
    assert (done.returncode, result["doubts"]) == (1, [])
    assert ("write_escape", "write_file", "path_traversal") in found_in(result)


@pytest.mark.parametrize("fault", ["todos", "todos_unique"])
def test_an_edit_that_only_seems_to_change_something_is_no_seed(fault):
    events = list(
        run(Settings(command=command("lives", fault), settle=0.05, tools=("rename_todo",)))
    )
    assert statuses(events[-1].result) == {"rename_todo": "exercised"}
    first = next(event for event in events if isinstance(event, CaseJudged))
    assert first.completion.changes


def test_a_finding_is_not_shrunk_below_what_fails_on_a_fresh_process(tmp_path):
    source = """import adlc
@adlc.check("store_is_small")
def small(seen):
    store = seen.workspace / "todos.json"
    return "too large" if store.exists() and store.stat().st_size > 10_000 else None
"""
    write_tree(tmp_path, {"own.py": source})
    _, result = adlc_test(tmp_path, "lives", "todos", "--plugin=own.py", "--tool=add_todo")
    done = run_adlc("replay", ".adlc/findings", "--plugin=own.py", cwd=tmp_path)
    assert result["findings"] and done.returncode == 1
    assert "fixed:" not in done.stdout
