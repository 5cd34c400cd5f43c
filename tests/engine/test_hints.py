"""The annotations that a real run supports, and what else it keeps for a reader."""

from dataclasses import replace

import pytest

from adlc.config.settings import Settings
from adlc.engine.hints import Conduct, in_whole_run
from adlc.engine.merge import merge
from adlc.guess.tool import ToolProfile
from adlc.lab.target import Target
from adlc.mcp.messages import Tool
from adlc.model.footprint import Effects
from adlc.model.hints import DEFAULTS, Hint, to_declare
from adlc.model.result import ToolResult
from adlc.strategies.strategy import strategies
from tests.engine.running import command, result_of
from tests.formats.schemas import validate
from tests.report import samples

READS, CLOSED = Hint("readOnlyHint", True, ""), Hint("openWorldHint", False, "")
WRITES, DESTROYS = Hint("readOnlyHint", False, ""), Hint("destructiveHint", True, "")
WITHOUT = (*strategies(), "together", "full_disk", "kill", "restart", "corrupt_store")


@pytest.fixture(scope="module")
def result():
    return result_of("hinted", env={"TOKEN": "{secret}"}, without=WITHOUT)


@pytest.fixture(scope="module")
def tools(result):
    return {tool.name: tool for tool in result.tools}


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("read_note", (True, None, None, False)),
        ("write_note", (False, True, True, False)),
        ("append_line", (False, False, False, False)),
        ("view_note", (False, True, None, False)),
        ("list_issues", (True, None, None, True)),
        ("clear_issues", (False, True, None, True)),
    ],
)
def test_a_tool_gets_the_annotations_that_its_effects_support(tools, name, values):
    wanted = {hint: it for hint, it in zip(DEFAULTS, values, strict=True) if it is not None}
    assert tools[name].suggested_annotations == wanted


@pytest.mark.parametrize("name", ["get_ticket", "search_and_replace", "select_rows", "get_broken"])
def test_seeing_no_change_does_not_make_a_tool_read_only(tools, name):
    assert tools[name].suggested_annotations.get("readOnlyHint") is not True


def test_the_result_says_what_a_hint_rests_on_and_why_one_is_held_back(result, tools):
    validate("test-result", result.to_json())
    examples = {hint.name: hint.example for hint in tools["clear_issues"].supported_hints}
    assert examples["destructiveHint"] == "DELETE api.tracker.invalid/issues"
    assert tools["get_broken"].hints_limited_by == "it was not exercised"


@pytest.mark.parametrize(
    ("settings", "modes", "is_cut", "why"),
    [
        ({"ignore": ("*.log",)}, {}, False, "an ignore rule"),
        ({"network": "open"}, {}, False, "could not see"),
        ({}, {"mode=purge": "no call worked"}, False, "modes"),
        ({}, {}, True, "left out"),
    ],
)
def test_a_gap_holds_reassuring_hints_back(settings, modes, is_cut, why):
    target = Target.of(Settings(command=command("hinted"), **settings))
    tool = ToolResult("read_note", "exercised", modes=modes)
    conduct = Conduct(ToolProfile(Tool("read_note")))
    assert why in conduct.with_hints(tool, target, is_cut=is_cut).hints_limited_by


def test_descriptions_are_kept_without_the_arenas_path(tools):
    assert tools["read_note"].descriptions == {"": "Read a note.", "path": "A file in {workspace}."}


def test_the_credentials_hosts_are_kept_and_merged(result):
    assert result.credentials == {"{secret}": ("api.tracker.invalid",)}
    first, second = sorted(result.tools, key=lambda it: it.name)[:2]
    shards = {
        "1": replace(result, shard=(1, 2), tools=(first,)),
        "2": replace(result, shard=(2, 2), tools=(second,), credentials={"{secret}": ("b.test",)}),
    }
    assert merge(shards).credentials == {"{secret}": ("api.tracker.invalid", "b.test")}


@pytest.mark.parametrize(
    ("supported", "declared", "wanted"),
    [
        ([READS, CLOSED], {"readOnlyHint": True}, [CLOSED]),
        ([READS, CLOSED], {"readOnlyHint": False, "openWorldHint": True}, []),
        ([READS, CLOSED], DEFAULTS, [READS, CLOSED]),
        ([WRITES, DESTROYS], {"readOnlyHint": True}, [WRITES, DESTROYS]),
        ([DESTROYS], {"readOnlyHint": True}, []),
    ],
)
def test_only_what_is_missing_or_wrong_is_to_be_declared(supported, declared, wanted):
    assert to_declare(supported, declared) == wanted


@pytest.mark.parametrize(
    ("findings", "own", "stray", "is_sure", "kept"),
    [
        ((), Effects(), Effects(), True, (READS, DESTROYS, CLOSED)),
        ((), Effects(), Effects(), False, (DESTROYS,)),
        ((samples.finding(),), Effects(), Effects(), True, (DESTROYS,)),
        ((), Effects(), Effects(writes=("~/late",)), True, (DESTROYS,)),
        ((), Effects(requests=("GET h/",)), Effects(), True, (READS, DESTROYS)),
    ],
)
def test_the_rest_of_a_run_can_take_a_reassuring_hint_back(findings, own, stray, is_sure, kept):
    tool = ToolResult("write_file", "exercised", supported_hints=(READS, DESTROYS, CLOSED))
    assert in_whole_run(tool, findings, own, stray, is_sure=is_sure).supported_hints == kept
