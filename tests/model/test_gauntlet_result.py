import json
from dataclasses import replace

import pytest

from adlc.model.errors import InputError
from adlc.model.fields import Location
from adlc.model.gauntlet import GauntletResult
from tests.released.project import STORED
from tests.report.samples import CAUGHT, EDITED, edit, hostile_suite, suite

ACCEPTED = edit("known", accepted="harmless")


@pytest.mark.parametrize(
    ("result", "status"),
    [
        (suite(ACCEPTED), "pass"),
        (suite(ACCEPTED, edit("new")), "fail"),
        (suite(edit("new"), cut_short=True), "fail"),
        (suite(CAUGHT, cut_short=True), "inconclusive"),
        (suite(ACCEPTED, doubts=("why",)), "inconclusive"),
        (suite(edit("same", "inconclusive", unproven=True)), "inconclusive"),
        (suite(), "pass"),
        (suite(plan=None), "inconclusive"),
        (suite(cut_short=True), "inconclusive"),
    ],
)
def test_the_status(result, status):
    assert result.status == status


def test_a_run_with_nothing_to_judge_says_so():
    assert suite().summary.endswith("; nothing to judge")


def test_escapes_of_one_gap_come_by_file_and_line_and_none_is_lost_with_its_leader():
    ranked = [
        edit("c", location="a.py:1", span=(20, 0, 20, 1)),
        edit("b", location="b.py:1", span=(9, 0, 9, 1), folded_into="m:clamp:gone"),
        edit("a", location="b.py:1", span=(10, 0, 10, 1)),
    ]
    assert suite(*reversed(ranked)).escapes() == [(each,) for each in ranked]


@pytest.mark.parametrize("result", [replace(EDITED, shard=(1, 2), cut_short=True), hostile_suite()])
def test_it_is_read_back_whole(result):
    assert (
        GauntletResult.from_json(json.loads(json.dumps(result.to_json())), Location("f")) == result
    )


def test_the_released_format_opens():
    stored = json.loads((STORED / "gauntlet.json").read_text())
    again = GauntletResult.from_json(stored, Location("f")).to_json()
    assert again["status"] == stored["status"]
    for old, new in zip(stored["defendants"], again["defendants"], strict=True):
        assert old.items() <= new.items()


@pytest.mark.parametrize(
    ("changed", "error"),
    [({"format": 2}, "newer adlc"), ({"defendants": [{"id": 1}]}, r"f: defendants\[0\].id")],
)
def test_a_file_that_cannot_be_read_is_refused(changed, error):
    with pytest.raises(InputError, match=error):
        GauntletResult.from_json(EDITED.to_json() | changed, Location("f"))
