import json
import random
import time
import uuid
from datetime import UTC, datetime

import pytest

from adlc.model.diff import Diff
from adlc.model.errors import InputError
from adlc.model.fields import Location
from adlc.model.records import differs_only_in_fresh_times, masked, record_diff, records_in
from adlc.model.spec import ToolCallSpec
from adlc.model.step import Fault, Together


def names(value):
    return [*records_in(json.dumps(value, indent=1).encode())]


def test_a_record_is_named_by_its_place_and_what_is_steady_in_it():
    key = str(uuid.uuid4())
    assert names({"tasks": [{"id": 7, "title": "a"}], "next": 8}) == ["tasks/7", "next"]
    assert names([{"id": key, "title": "milk"}] * 2) == ["milk", "milk#2"]
    assert names({key: {"text": "a/b"}}) == ["a%2Fb"]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_a_line_is_the_same_record_alone_or_among_others(mark, ending):
    lines = ['{"name": "a", "tags": []}', '{"name": "b", "tags": ["x"]}']
    one, two = (
        records_in((mark + ending.join(part) + ending).encode()) for part in (lines[:1], lines)
    )
    assert record_diff(one, two) == Diff(created=("b",))


def test_a_line_that_was_cut_short_leaves_the_others():
    assert "a" in records_in(b'{"name": "a"}\n{"name": "b')


@pytest.mark.parametrize(
    "data", [b"", b"text", b'{"a": [1,', b"[link](there)\ntext", b"[" * 100_000]
)
def test_other_files_have_no_records(data):
    assert records_in(data) is None


def test_times_and_random_ids_are_no_difference():
    def store(title):
        task = {"id": uuid.uuid4().hex, "title": "a", "text": title, "at": time.time()}
        return records_in(json.dumps({"tasks": [task], "saved": str(datetime.now())}).encode())

    assert not record_diff(store("one"), store("one"))
    assert record_diff(store("one"), store("two")) == Diff(modified=("tasks/a",))
    assert (
        masked("decade 42 version 1.2.3 on 2024-01-15") == "decade 42 version 1.2.3 on 2024-01-15"
    )


def test_only_a_time_that_moves_to_the_present_is_noise():
    old = b'{"title": "a", "due": "2024-01-15T10:30:00Z"}'

    def is_noise(time, title=b'"a"'):
        new = old.replace(b"2024-01-15T10:30:00Z", time.encode()).replace(b'"a"', title)
        return differs_only_in_fresh_times(old, new)

    now = datetime.now(UTC).isoformat()
    assert [is_noise(now), is_noise(now, b'"b"'), is_noise("2099-01-15T10:30:00Z")] == [
        True,
        False,
        False,
    ]


def test_no_bytes_break_the_reader():
    chance = random.Random(14)
    pieces = [
        b"{",
        b"}",
        b"[",
        b"]",
        b'"',
        b":",
        b",",
        b"\n",
        b"\xff",
        b"1e999",
        b'"id"',
        b"null",
        b"{}",
        b"9" * 5_000,
    ]
    stores = 0
    for _ in range(5_000):
        data = b"".join(chance.choices(pieces, k=chance.randrange(8)))
        if (records := records_in(data)) is not None:
            stores += 1
            assert not record_diff(records, records_in(data))
    assert stores > 20


CALL = {"tool": "a", "arguments": {}}


def spec(*steps, **more):
    return ToolCallSpec.from_json(
        {"steps": list(steps), **more}, Location("spec.json"), as_seed=True
    )


def test_steps_come_back_from_their_json():
    first = spec({"tool": "b"}, {"Fault": "Full-Disk"}, CALL, {"restart": True}, {"tool": "c"})
    assert (first.tool, first.steps[1]) == ("a", Fault("full_disk"))
    assert ToolCallSpec.from_json(first.to_json(), as_seed=True) == first
    assert isinstance(spec({"together": [CALL, CALL]}).steps[0], Together)


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ([], "no call among them"),
        ([{"together": [CALL]}], r"steps\[0\].together: takes 2 to 4 calls"),
        ([{"fault": "kil"}, CALL], "did you mean 'kill'"),
        ([CALL, {"fault": "kill"}], r"steps\[1\]: a fault needs a call after it"),
        ([{"fault": "corrupt"}, CALL], "path: missing"),
        ([{"fault": "kill", "at": 0}, CALL], "counted from 1"),
        ([{"fault": "kill", **CALL}], "exactly one of the keys"),
        ([{"fault": "kill"}, CALL] * 2, "put the next in another spec"),
        ([CALL] * 51, "more than the limit of 50"),
    ],
)
def test_bad_steps_are_refused_by_their_place(steps, cause):
    with pytest.raises(InputError, match=cause):
        spec(*steps)


def test_the_library_refuses_steps():
    with pytest.raises(InputError, match="only `adlc test --spec` plays steps"):
        ToolCallSpec.from_json({"steps": [CALL], "expectation": "no_change", "workspace": "."})
