import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adlc.mcp.forms import filled_form, is_confirmation
from adlc.mcp.user import User
from tests.mcp.peers import greeted, result, said, scripted

SURE = {"method": "elicitation/create", "params": {"message": "Sure?"}}


@pytest.mark.parametrize(
    ("field", "value", "confirms"),
    [
        ({"type": "boolean", "default": False}, True, True),
        ({"type": "string", "enum": ["No", "Yes"], "default": "No"}, "Yes", True),
        ({"type": "string", "oneOf": [{"const": "red"}, {"const": "yellow"}]}, "red", False),
        ({"type": "array", "minItems": 2, "items": {"enum": [*"abc"]}}, ["a", "b"], False),
        ({"type": "integer", "minimum": 18}, 18, False),
        ({"type": "number", "maximum": 0.5}, 0.5, False),
        ({"type": "string", "minLength": 8}, "samplexx", False),
        ({"type": "string", "format": "date"}, "2020-02-02", False),
    ],
)
def test_a_form_is_filled_in_so_that_the_call_goes_ahead(field, value, confirms):
    form = {"properties": {"a": field}}
    assert (filled_form(form), is_confirmation(form)) == ({"a": value}, confirms)


def test_an_optional_switch_is_not_turned_on():
    fields = {"sure": {"type": "boolean"}, "force": {"type": "boolean"}, "n": {"default": 2}}
    assert filled_form({"properties": fields, "required": ["sure"]}) == {"sure": True, "n": 2}


KEYS = (
    "type enum oneOf anyOf const items default format minimum maximum minItems minLength maxLength"
)
VALUES = st.recursive(
    st.none() | st.floats() | st.integers() | st.sampled_from(["array", "number", "yes"]),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(KEYS.split()), inner),
    max_leaves=8,
)


@given(st.dictionaries(st.sampled_from(KEYS.split()), VALUES))
def test_any_field_gets_a_value(field):
    assert [*filled_form({"properties": {"a": field}})] == ["a"]


def test_only_as_many_questions_are_accepted_as_were_expected_and_never_a_page():
    (user := User()).expect(1)
    page = {"method": "elicitation/create", "params": {"mode": "url"}}
    actions = [user.answer(it)["action"] for it in (page, SURE, SURE)]
    assert actions == ["decline", "accept", "decline"]


def test_the_root_is_a_file_url():
    [root] = User(Path("/a b")).answer({"method": "roots/list"})["roots"]
    assert root["uri"] == "file:///a%20b"


def test_stateless_calls_together_each_get_their_inputs():
    def script(pipes):
        pipes.write(result(pipes.read(), {}))
        pipes.write(result(pipes.read(), {"tools": []}))
        while request := pipes.read():
            if inputs := request["params"].get("inputResponses"):
                pipes.write(said(request, inputs["k"]["action"]))
            else:
                asked = {"resultType": "input_required", "inputRequests": {"k": SURE}}
                pipes.write(result(request, asked))

    with scripted(script) as (client, _):
        client.connect(20, protocol="2026-07-28")
        client.user.expect(2)
        batch = client.batch()
        batch.send("a", {})
        batch.send("b", {})
        assert [it.text for it in batch.replies(20)] == ["accept", "accept"]


def reporting(steps, step=1):
    """It answers after `steps` reports, or with None goes on until it is cancelled."""

    def script(pipes):
        call = pipes.read()
        token = call["params"]["_meta"]["progressToken"]
        for number in range(steps or 24):
            params = {"progressToken": token, "progress": number * step}
            pipes.write({"jsonrpc": "2.0", "method": "notifications/progress", "params": params})
            time.sleep(0.05)
        if steps:
            pipes.write(said(call, "done"))
        else:
            script.cancelled = pipes.read()["params"]["requestId"] == call["id"]
        pipes.idle()

    return script


def test_progress_extends_the_time_limit():
    with greeted(reporting(21), timeout=1) as client:
        reply = client.call("t", {})
    assert (reply.text, reply.seconds > 1) == ("done", True)


def test_a_call_that_is_still_going_at_twice_the_limit_is_cancelled():
    script = reporting(None)
    with greeted(script, timeout=0.5) as client:
        assert client.call("t", {}).outcome == "cancelled"
        time.sleep(0.6)
    assert script.cancelled


def test_progress_that_stays_the_same_is_a_hang():
    with greeted(reporting(24, step=0), timeout=0.4) as client:
        assert client.call("t", {}).outcome == "hang"
