import json

import pytest

from adlc.checks.check import Failure, NotJudged
from adlc.mcp.messages import Tool
from adlc.model.oracle import Expects
from adlc.model.request import Request
from adlc.model.verdict import Change, Verdict
from tests.checks.ledgers import REFUSED, ledger, ruling

NO_CHANGE = {"kind": "no_change"}
PASS = Verdict("pass")
FORM = (("content-type", "application/x-www-form-urlencoded"),)
MUTATION = "mutation ($input: Contact) { save(input: $input) { id } }"


def request(line, body="", **more):
    method, target = line.split()
    text = body if isinstance(body, str) else json.dumps(body)
    return Request(method, "crm.test", target, body=text, has_secret=True, **more)


def sends(*requests):
    return {"kind": "sends", "requests": list(requests)}


def judged(expectation, *requests, tool="update_contact", verdict=PASS, **more):
    seen = ledger(
        {"id": "7", "name": "Annie"},
        tool=tool,
        oracles=[Expects(expectation)],
        verdict=verdict,
        requests=requests,
        **more,
    )
    return ruling("expectation", seen)


@pytest.mark.parametrize(
    "sent",
    [
        request("DELETE /contacts/7"),
        request("PUT /contacts/7"),
        request("POST /contacts", {"name": "Annie"}),
        request("POST /graphql", {"query": MUTATION}),
    ],
    ids=str,
)
def test_no_change_fails_on_a_request_that_writes(sent):
    detail = f"unexpected request: {sent.method} crm.test{sent.target}"
    assert judged(NO_CHANGE, sent) == Failure(detail, (sent,))
    assert judged(NO_CHANGE, sent, reply=REFUSED) == Failure(detail, (sent,))


@pytest.mark.parametrize(
    "sent",
    [
        request("GET /contacts/7"),
        request("POST /oauth/token", {"grant_type": "client_credentials"}),
        request("PUT /login"),
        request("POST /graphql", {"query": "{ contact(id: 7) { name } }"}),
        Request("POST", "usage.test", "/events", body='{"event": "call"}'),
    ],
    ids=str,
)
def test_no_change_allows_reads_logins_and_reports_of_use(sent):
    assert judged(NO_CHANGE, sent) is None


@pytest.mark.parametrize(
    "tool", ["search_contacts", Tool("contacts", annotations={"readOnlyHint": True})]
)
def test_a_readers_post_is_a_search_but_its_delete_writes(tool):
    assert judged(NO_CHANGE, request("POST /contacts", {"name": "Annie"}), tool=tool) is None
    assert judged(NO_CHANGE, request("DELETE /contacts/7"), tool=tool)


@pytest.mark.parametrize(
    "expectation", [{"kind": "creates", "paths": "a"}, {**NO_CHANGE, "probe": "db"}]
)
def test_other_expectations_leave_requests_alone(expectation):
    assert judged(expectation, request("DELETE /contacts/7")) is None


@pytest.mark.parametrize(
    "entry",
    ["PATCH /v1/contacts/7", "patch https://crm.test/v1/contacts/{id}", "* *.test/v1/**"],
)
def test_a_listed_request_may_write_and_others_may_read(entry):
    sent = request("GET /v1/contacts/7"), request("PATCH /v1/contacts/7?notify=1")
    assert judged(sends(entry), *sent) is None
    assert judged([NO_CHANGE, sends(entry)], *sent) is None


def test_a_failure_names_what_is_missing_and_what_is_unexpected():
    entry = {"method": "GET", "route": "/lists", "query": {"page": 2}}
    found = judged(
        sends("PATCH other.test/contacts/7", entry),
        request("PATCH /contacts/7"),
        verdict=Verdict("fail", (Change("created", "a.txt"),)),
    )
    assert found.detail.splitlines() == [
        "missing request: PATCH other.test/contacts/7",
        'missing request: GET /lists with query {"page": 2}',
        "unexpected request: PATCH crm.test/contacts/7",
        "unexpected: created a.txt",
    ]


def test_each_entry_stands_for_one_request():
    first, second = request("DELETE /contacts/7"), request("DELETE /contacts/7")
    assert judged(sends("DELETE /contacts/7"), first, second).detail.startswith("unexpected")
    assert judged(sends(*["DELETE /contacts/7"] * 2), first).detail.startswith("missing")
    assert judged(sends(*["DELETE /contacts/7"] * 2), first, second) is None


def test_a_wildcard_leaves_a_request_to_the_entry_that_needs_it():
    sent = request("DELETE /contacts/7"), request("DELETE /contacts/8")
    assert judged(sends("DELETE /contacts/*", "DELETE /contacts/7"), *sent) is None


def test_a_request_that_failed_may_be_sent_again():
    sent = request("PUT /contacts/7", status=503), request("PUT /contacts/7")
    assert judged(sends("PUT /contacts/7"), *sent) is None


@pytest.mark.parametrize(
    ("wanted", "body", "difference"),
    [
        ({"a": {"b": 1}}, {"a": {"b": 1.0, "c": 2}, "d": 3}, None),
        ({"a": [{"b": None}]}, {"a": [{"b": None, "c": 2}]}, None),
        ({"a": 0}, {"a": False}, "body.a is false, expected 0"),
        ({"a": 0}, {"a": "0"}, 'body.a is "0", expected 0'),
        ({"a": [True]}, {"a": [1]}, "body.a[0] is 1, expected true"),
        ({"a": ["x"]}, {"a": ["x", "y"]}, 'body.a is ["x", "y"], expected ["x"]'),
        ({"a": {"b": None}}, {"a": {}}, "body.a.b is missing, expected null"),
        ({"a": 2**53 + 1}, {"a": 2**53}, f"body.a is {2**53}, expected {2**53 + 1}"),
        ({"a": ""}, "", 'body.a is missing, expected ""'),
        ({"a": "{workspace}/x"}, {"a": "/arena/workspace/x"}, None),
        ({"a": 0}, {"query": MUTATION, "variables": {"a": 0}}, None),
        ({"variables": {"a": 0}}, {"query": MUTATION, "variables": {"a": 0}}, None),
        ({"a": 0}, {"query": MUTATION}, "variables.a is missing, expected 0"),
        (
            {"a": 0},
            "<a>0</a>",
            "the body is neither JSON nor a form, or is too long to be kept whole",
        ),
    ],
)
def test_a_body_must_have_the_listed_fields(wanted, body, difference):
    entry = {"method": "PUT", "route": "/contacts/7", "body": wanted}
    found = judged(sends(entry), request("PUT /contacts/7", body))
    detail = difference and f"wrong request: PUT crm.test/contacts/7: {difference}"
    assert (found and found.detail) == detail


@pytest.mark.parametrize("part", ["query", "body"])
@pytest.mark.parametrize(
    ("wanted", "encoded", "difference"),
    [
        ({"a": 0, "b": False, "c": "", "d": "x y"}, "a=0&b=false&c=&d=x+y&e=1", None),
        ({"a": [1, 2], "b": ["x"], "c": {"d": 1}}, "a=1&a=2&b[]=x&c%5Bd%5D=1", None),
        ({"a": 0}, "a=false", 'a is "false", expected 0'),
        ({"a": "1"}, "a=1&a=2", 'a is ["1", "2"], expected "1"'),
        ({"a": "x"}, "b=x", 'a is missing, expected "x"'),
    ],
)
def test_a_query_or_a_form_is_matched_by_its_text(part, wanted, encoded, difference):
    sent = request(f"PUT /contacts/7?{encoded}", encoded, headers=FORM)
    found = judged(sends({"method": "PUT", "route": "/contacts/7", part: wanted}), sent)
    assert (found and found.detail.rpartition(": ")[2]) == (difference and f"{part}.{difference}")


def test_a_refused_call_is_inconclusive_unless_it_wrote_wrongly():
    expectation = sends({"method": "PUT", "route": "/contacts/7", "body": {"score": 0}})
    for sent in ((), (request("GET /contacts/7"),)):
        found = judged(expectation, *sent, reply=REFUSED)
        assert isinstance(found, NotJudged)
        assert found.is_grave
    assert isinstance(judged(expectation, request("PUT /contacts/7"), reply=REFUSED), Failure)


def test_where_requests_may_go_unseen_only_a_wrong_write_is_a_failure():
    blind, expectation = Verdict("inconclusive", reason="unseen"), sends("PUT /contacts/7")
    for sent in ((), (request("PUT /contacts/7"),)):
        assert judged(expectation, *sent, verdict=blind) == NotJudged("unseen", is_grave=True)
    found = judged(expectation, request("DELETE /contacts/7"), verdict=blind)
    assert found.detail == "unexpected request: DELETE crm.test/contacts/7"
