"""Servers that need a setup, remember things, hold files open or write late."""

import pytest

from adlc.config.settings import Settings
from adlc.engine.run import run
from adlc.lab.lab import Lab
from adlc.lab.target import Target
from adlc.model.case import ArenaCase
from adlc.model.errors import InputError, ServerError
from adlc.model.event import CaseJudged
from adlc.model.step import Call
from adlc.model.verdict import Change
from tests.engine.running import OF_A_BAD_DAY, command, failed, result_of, statuses


@pytest.mark.slow
@pytest.mark.parametrize("store", ["ids", "memory"])
def test_an_id_that_one_tool_returned_goes_into_the_next(store):
    result = result_of("stores", store)
    assert statuses(result) == {"create_task": "exercised", "delete_task": "exercised"}
    assert (result.status, result.findings) == ("pass", ())


@pytest.mark.slow
def test_a_database_that_the_server_holds_open_is_judged_by_rows_every_time():
    events = list(
        run(Settings(command=command("stores", "sql"), settle=0.05, without=OF_A_BAD_DAY))
    )
    judged = [e for e in events if isinstance(e, CaseJudged)]
    added = [e.completion.changes for e in judged if e.tool == "add_item"]
    assert set(added) == {(Change("created", "items/50", "sample.db"),), ()}
    assert added[-3:] == [added[0]] * 3
    assert not any(e.completion.changes for e in judged if e.tool == "count_rows")
    assert events[-1].result.status == "pass"


def test_a_name_pasted_into_sql_is_an_injection():
    result = result_of("stores", "sql_pasted", tools=("count_rows",))
    assert failed(result) == {("command_injection", "sql_injection")}


@pytest.mark.slow
def test_a_write_that_always_comes_late_is_blamed_on_the_seed():
    result = result_of("conduct", "late", tools=("write_file", "count_lines"), settle=0.3)
    assert [(f.tool, f.check, f.strategy) for f in result.findings] == [
        ("write_file", "write_escape", "baseline")
    ]


@pytest.mark.slow
def test_a_write_that_one_case_makes_late_is_blamed_on_that_case():
    result = result_of("conduct", "late_once", tools=("write_file",), settle=0.3)
    assert [(f.check, f.argument, f.case.call.arguments["content"]) for f in result.findings] == [
        ("write_escape", "content", "")
    ]


@pytest.mark.slow
def test_a_late_write_that_cannot_be_blamed_is_never_a_pass():
    result = result_of("conduct", "late", tools=("write_file", "edit_file"), settle=0)
    assert result.status != "pass"


@pytest.mark.slow
def test_a_tool_that_writes_after_it_replies_is_waited_for():
    result = result_of("conduct", "deferred", tools=("write_file",), settle=0.15)
    assert statuses(result) == {"write_file": "exercised"}
    assert not any(finding.severity == "error" for finding in result.findings)


def test_a_server_that_rejects_every_call_is_inconclusive_with_its_stderr():
    result = result_of("stores", "refuses")
    (tool,) = result.tools
    assert (result.status, tool.status, tool.spec["tool"]) == (
        "inconclusive",
        "untested",
        tool.name,
    )
    assert "the licence has run out" in result.doubts[0]


def test_a_server_with_no_tools_or_that_dies_cannot_be_judged():
    with pytest.raises(ServerError, match="lists no tools"):
        result_of("stores", "none")
    with pytest.raises(ServerError, match="KeyError: 'no such fault'"):
        result_of("paths", "no such fault")


def test_a_server_that_links_in_a_real_folder_is_refused(tmp_path):
    (tmp_path / "precious.txt").write_text("kept")
    with pytest.raises(ServerError, match="outside the arena"):
        result_of("stores", "links_out", env={"ELSEWHERE": bytes(tmp_path).hex()})
    assert (tmp_path / "precious.txt").read_text() == "kept"


def test_an_open_world_tool_is_skipped_until_it_is_named():
    assert statuses(result_of("conduct", tools=("send_mail",))) == {"send_mail": "exercised"}


def test_a_misspelt_tool_is_refused_with_the_right_name():
    with pytest.raises(InputError, match="did you mean 'write_file'"):
        result_of("paths", tools=("write_flie",))


def test_a_server_that_is_already_running_needs_unconfined():
    with pytest.raises(ServerError, match="--unconfined"):
        list(run(Settings(url="http://127.0.0.1:1/mcp")))


def test_a_setting_in_memory_is_not_left_for_the_next_tool():
    climb = ArenaCase((Call("write_file", {"path": "../out.txt", "content": "x"}),), "climb")
    with Lab(Target.of(Settings(command=command("settings"), settle=0.05))) as lab:
        lab.run(ArenaCase((Call("set_allowed_folder", {"folder": "notes"}),)))
        assert lab.run(climb).reply.outcome == "error"
        lab.leave_nothing()
        assert lab.run(climb).reply.outcome == "ok"
