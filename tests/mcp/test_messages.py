import base64

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adlc.mcp.messages import Reply, read_reply

TOKEN = "decoy-27182818"


def replied(**result):
    return read_reply({"id": 1, "result": result}, 0.0)


def test_text_joins_content_resources_and_links():
    blocks = [
        {"type": "text", "text": "a"},
        {"type": "image", "data": "AAAA"},
        {"type": "resource", "resource": {"uri": "note:b", "text": "b"}},
        {"type": "resource_link", "uri": "note:c"},
    ]
    reply = replied(content=blocks, structuredContent={"n": 1}, isError=True)
    assert reply == Reply("error", "a\nb\nnote:c", {"n": 1})


@pytest.mark.parametrize(
    ("error", "text"),
    [({"message": "no", "data": {"try": [1]}}, 'no\n{"try":[1]}'), ("no", "no"), ({}, "{}")],
)
def test_an_error_of_any_shape_is_a_rejection(error, text):
    assert read_reply({"id": 1, "error": error}, 0.0) == Reply("rejected", text)


def test_a_null_error_beside_a_result_is_no_error():
    assert read_reply({"id": 1, "error": None, "result": {}}, 0.0).outcome == "ok"


@pytest.mark.parametrize(
    "reply",
    [
        replied(structuredContent={"a": [{TOKEN: 1}]}),
        replied(_meta={"seen": f"\ud800{TOKEN}"}),
        read_reply({"id": 1, "error": {"data": [TOKEN]}}, 0.0),
        Reply("ok", TOKEN),
    ],
)
def test_a_token_is_found_anywhere(reply):
    assert reply.contains(TOKEN)
    assert not reply.contains(TOKEN + "1")


@given(
    st.binary(max_size=90),
    st.binary(max_size=5),
    st.sampled_from([base64.b64encode, base64.urlsafe_b64encode, base64.encodebytes]),
    st.sampled_from(["", "data:image/png;base64,", "a", "ab", "contents\n"]),
)
def test_a_token_is_found_inside_base64(before, after, encode, prefix):
    blob = prefix + encode(before + TOKEN.encode() + after).decode()
    reply = replied(content=[{"type": "resource", "resource": {"blob": blob}}])
    assert reply.contains(TOKEN)
    assert not reply.contains(TOKEN.upper())
