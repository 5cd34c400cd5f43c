"""Every report gives a run the same word."""

import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from adlc.engine.merge import merge
from adlc.model.fields import Location
from adlc.model.result import RunResult
from adlc.report import html, junit, sarif
from adlc.report.terminal import describe_run
from tests.report.samples import CLEAN, UNTESTED, WARNING, exercised

WARNED = replace(CLEAN, findings=(WARNING,))
GAPS = (*CLEAN.tools, UNTESTED)
A_THIRD = replace(CLEAN, tools=(exercised("add"), UNTESTED, replace(UNTESTED, name="undo")))


def last_line(result):
    return describe_run(result).splitlines()[-1]


@pytest.mark.parametrize(
    ("result", "word", "status"),
    [
        (CLEAN, "PASSED", "pass"),
        (replace(CLEAN, findings=(replace(WARNING, accepted="meant"),)), "PASSED", "pass"),
        (replace(CLEAN, tools=GAPS), "PARTIAL", "pass"),
        (WARNED, "WARNINGS", "pass"),
        (replace(WARNED, tools=GAPS), "WARNINGS", "pass"),
        (replace(WARNED, doubts=("why",)), "INCONCLUSIVE", "inconclusive"),
        (replace(WARNED, strict=True), "FAILED", "fail"),
    ],
)
def test_each_report_has_the_word_and_the_status(result, word, status):
    assert (last_line(result).split()[0], result.to_json()["status"]) == (word, status)
    assert f"<title>{word.capitalize()}: " in html.render(result)
    suite = ElementTree.fromstring(junit.render(result))
    assert suite.find(".//property[@name='verdict']").get("value") == word
    assert json.loads(sarif.render(result))["runs"][0]["properties"]["verdict"] == word


def test_warnings_do_not_hide_a_gap():
    assert last_line(replace(WARNED, tools=GAPS)).endswith("3 of 4 tools exercised, 1 untested")


def test_a_warning_of_one_shard_is_in_the_merged_verdict():
    first = replace(WARNED, tools=(exercised("move_file"),), shard=(1, 2))
    second = replace(CLEAN, tools=(exercised("write_file"),), shard=(2, 2))
    assert last_line(merge({"1": first, "2": second})).startswith("WARNINGS")


def test_a_stored_result_that_asked_for_no_share_still_passes():
    stored = json.loads(json.dumps(A_THIRD.to_json()))
    del stored["min_exercised"]
    assert RunResult.from_json(stored, Location("old.json")).status == "pass"
    assert replace(A_THIRD, min_exercised=50).status == "inconclusive"


def test_a_lower_share_is_not_suggested_where_it_would_not_help():
    nothing = replace(CLEAN, tools=(UNTESTED,), min_exercised=50)
    assert (nothing.status, nothing.shortfall) == ("inconclusive", None)
