"""The stand-in's records, request by request."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adlc.api.bodies import with_body
from adlc.api.operations import operation_of
from adlc.api.pages import CURSOR
from adlc.api.records import TWIN_IDS, TWIN_NAME, UNKNOWN_FIELD, Records
from adlc.api.shapes import PAGES, RECORD
from adlc.model.answer import Answer
from adlc.model.request import Request

ITEM = {"id": "1", "name": "sample", RECORD: True}


def request(method, target, body=None):
    return Request(method, "api.invalid", target, body="" if body is None else json.dumps(body))


def graphql(document, **variables):
    return request("POST", "/graphql", {"query": document, "variables": variables})


def ask(records, *asked, shape=None):
    sent = asked[0] if isinstance(asked[0], Request) else request(*asked)
    return records.answer(sent, with_body(Answer(body=shape), sent))


@pytest.mark.parametrize(
    ("sent", "verb", "path"),
    [
        (request("GET", "/v2/cards"), "read", "v2/cards"),
        (request("POST", "/v2/cards", {}), "create", "v2/cards"),
        (request("POST", "/v2/cards/17", {}), "update", "v2/cards/17"),
        (request("PUT", "/cards/a%20b", {}), "replace", "cards/a b"),
        (request("DELETE", "/cards/17"), "delete", "cards/17"),
        (request("POST", "/api/cards.update", {"card_id": 5}), "update", "api/card/5"),
        (request("POST", "/cards/search", {}), "read", "cards"),
        (graphql('mutation { deleteCard(id: "7") { id } }'), "delete", "card/7"),
        (
            graphql("mutation ($i: I) { cardUpdate(input: $i) { id } }", i={"id": 7}),
            "update",
            "card/7",
        ),
        (graphql("query { deleteCard(id: 7) { id } }"), "read", "card/7"),
        (graphql("mutation { broken("), "read", ""),
    ],
)
def test_a_route_or_a_field_implies_a_collection(sent, verb, path):
    operation = operation_of(sent, {"a b"})
    assert (operation.verb, operation.path) == (verb, path)


def test_what_is_written_is_read_back_until_it_is_deleted():
    records = Records({}, {})
    made, edit = ask(records, "POST", "/cards", {"title": "one", "size": {"w": 1}})
    route = f"/cards/{made.body['id']}"
    assert (edit.old, edit.new["title"]) == (None, "one")
    ask(records, "PATCH", route, {"size": {"h": 2}})
    card = ask(records, "GET", route)[0].body
    assert (card["title"], card["size"]) == ("one", {"w": 1, "h": 2})
    assert ask(records, "DELETE", route)[1].new is None
    assert ask(records, "GET", route)[0].status == 404


def test_the_records_that_a_call_starts_from_are_left_as_they_were():
    first = Records({}, {})
    ask(first, "PATCH", "/cards/5", {"title": "one"})
    ask(Records(first.stored, {}), "PATCH", "/cards/5", {"title": "two"})
    assert ask(Records(first.stored, {}), "GET", "/cards/5")[0].body["title"] == "one"


def test_a_list_has_the_sample_two_of_one_name_and_what_was_made():
    records = Records({}, {})
    ask(records, "GET", "/cards", shape=[ITEM])
    ask(records, "POST", "/cards", {"name": "new"})
    ask(records, "DELETE", "/cards/1")
    listed = ask(records, "GET", "/cards", shape=[ITEM])[0].body
    assert [it["name"] for it in listed] == [TWIN_NAME, TWIN_NAME, "new"]
    assert tuple(it["id"] for it in listed[:2]) == TWIN_IDS


def test_an_answer_with_no_mark_is_sent_as_it_is():
    shape = {"data": [{"id": 9}], "id": "x"}
    assert ask(Records({}, {}), "GET", "/cards/5", shape=shape)[0].body == shape


@pytest.mark.parametrize(
    ("written", "is_kept"),
    [
        ({"name": "new"}, True),
        ({"name": "new", "version": 1, "id": "5"}, True),
        ({"name": "new", "size": 1, "id": "5"}, False),
    ],
)
def test_a_put_replaces_only_a_record_that_is_written_back(written, is_kept):
    records = Records({}, {"name": "new"})
    ask(records, "GET", "/cards/5", shape={**ITEM, "size": 1, "version": 1})
    assert (UNKNOWN_FIELD in ask(records, "PUT", "/cards/5", written)[1].new) is is_kept


def test_the_first_page_is_as_full_as_asked_and_the_last_points_nowhere():
    records, shape = Records({}, {}), {"data": [{**ITEM, PAGES: 2}], "next_cursor": None}
    targets = ("/cards?limit=50", f"/cards?limit=50&cursor={CURSOR}", "/cards?limit=50&page=3")
    first, second, third = (ask(records, "GET", it, shape=shape)[0] for it in targets)
    assert [len(it.body["data"]) for it in (first, second, third)] == [50, 1, 0]
    assert (first.body["next_cursor"], second.body["next_cursor"]) == (CURSOR, None)
    assert (CURSOR in first.headers["link"], "link" in second.headers) == (True, False)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["1", "sample", "", "70001"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(
                [
                    "id",
                    "name",
                    "next",
                    "limit",
                    "query",
                    "variables",
                    "operationName",
                    RECORD,
                    PAGES,
                ]
            ),
            inner,
        )
    ),
    max_leaves=8,
)
REQUESTS = st.builds(
    request,
    st.sampled_from(["GET", "POST", "PUT", "PATCH", "DELETE"]),
    st.lists(st.sampled_from(["/a", "/1", "/70001", "/", "/..", "/a.update", "?limit=2"])).map(
        "".join
    ),
    VALUES,
) | st.builds(
    lambda parts, rest: request("POST", "/", {**rest, "query": "mutation { a" + " ".join(parts)}),
    st.lists(st.sampled_from(["{", "}", "(id:", "$v", "1", ")", "...", "b", '"'])),
    st.dictionaries(st.sampled_from(["variables", "operationName"]), VALUES),
)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(st.tuples(REQUESTS, VALUES), max_size=4))
def test_any_requests_get_answers_in_json(exchanges):
    records = Records({}, {})
    for sent, shape in exchanges:
        answer, _ = ask(records, sent, shape=shape)
        assert json.loads(json.dumps(answer.body)) == answer.body
