import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adlc.mcp import wire
from adlc.mcp.transport import Oversized

TEXT = st.text(st.characters(exclude_categories=()), max_size=8)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=10,
)


def test_sends_what_json_forbids_as_it_is():
    odd = [float("nan"), float("inf"), float("-inf"), "\ud800\0\n"]
    assert wire.encode(odd) == rb'[NaN,Infinity,-Infinity,"\ud800\u0000\n"]'


def test_sends_any_depth_and_any_integer():
    value = -(10**5000)
    for _ in range(20_000):
        value = [value]
    assert wire.encode(value) == b"[" * 20_000 + b"-1" + b"0" * 5000 + b"]" * 20_000


@given(VALUES)
def test_the_unlimited_encoder_writes_what_json_writes(value):
    plain = json.dumps(value, separators=(",", ":")).encode()
    assert wire.encode([value, 10**5000]) == b"[" + plain + b",1" + b"0" * 5000 + b"]"


@given(VALUES)
def test_a_message_comes_back_as_it_was_sent(value):
    line = wire.encode({"id": 1, "result": value})
    assert [wire.encode(message) for message in wire.decode(line)] == [line]


def test_nesting_is_read_up_to_the_limit_and_no_further():
    def reply(depth):
        return b'{"id":1,"result":' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}"

    assert len(wire.decode(reply(wire.MAX_DEPTH))) == 1
    for depth in (wire.MAX_DEPTH + 1, 1_000_000):
        with pytest.raises(Oversized, match="nested"):
            wire.decode(reply(depth))


def test_brackets_in_text_huge_numbers_and_broken_utf8_do_not_lose_a_reply():
    line = b'{"id":1,"result":["' + b"[" * 999 + b'","\xff\t",' + b"9" * 10**6 + b"]}"
    assert wire.decode(line)[0]["result"] == ["[" * 999, "\ufffd\t", float("inf")]


@pytest.mark.parametrize(
    "value", [float("nan"), float("-inf"), 2**64, {"\udc00": 1}, json.loads("[" * 64 + "]" * 64)]
)
def test_values_that_some_parsers_refuse_are_not_ordinary(value):
    assert not wire.is_ordinary({"a": [value]})


def test_everyday_values_are_ordinary():
    assert wire.is_ordinary({"a": ["\U0001f600\u00e9", 2**31, -1.5, None, True, {"b": []}]})
