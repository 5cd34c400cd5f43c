import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adlc.api.bodies import usual_body
from adlc.api.shapes import unmarked
from adlc.model import graphql
from adlc.model.answer import Answer, route_of
from adlc.model.errors import InputError
from adlc.model.fields import Location
from adlc.model.request import Request

SEEDED = settings(derandomize=True, max_examples=300, deadline=None, database=None)
PIECES = st.sampled_from(
    [*'{}():@,"#\\\n', '"""', "...", "on", "query", "mutation", "fragment", "F", "a", "nodes", " "]
)


def posted(document):
    return Request("POST", "api.test", "/graphql", body=json.dumps({"query": document}))


@pytest.mark.parametrize(
    ("target", "path"),
    [
        ("/a/b/../c?x=../y", "/a/c"),
        ("/a/%2E%2e/c", "/c"),
        ("/a/..%2Fc", "/a/..%2Fc"),
        ("/../../c/./d", "/c/d"),
        ("/a//b#c", "/a//b"),
        ("*", "/"),
    ],
)
def test_a_path_is_resolved_as_a_web_server_does(target, path):
    assert Request("GET", "api.test", target).path == path


@pytest.mark.parametrize(
    ("document", "writes"),
    [
        ("mutation { a }", True),
        ("# note\nfragment F on T { a } mutation M($x: In = {a: 1}) { ...F }", True),
        ('query { search(text: "} mutation { a") { mutation } }', False),
        ("{ a }", False),
    ],
)
def test_only_a_mutation_is_a_graphql_write(document, writes):
    assert (posted(document).surely_writes, posted(document).may_write) == (writes, writes)


def test_a_search_for_the_word_mutation_is_no_graphql():
    assert not posted("mutation rates").surely_writes


def test_a_graphql_query_gets_the_fields_that_it_selects():
    document = """
        query Q($n: Int = 1) { me: viewer @live { ...Name teams(first: $n) { nodes { id } } } }
        fragment Name on User { url ... on Admin { isRoot } }
    """
    me = {"url": "https://api.test/sample", "isRoot": False, "teams": {"nodes": [{"id": "1"}]}}
    assert unmarked(usual_body(posted(document))) == {"data": {"me": me}}


@SEEDED
@given(st.lists(PIECES, max_size=60).map(" ".join))
def test_any_document_is_answered_with_json(text):
    request = posted("{ a " + text)
    assert isinstance(json.loads(json.dumps(usual_body(request)))["data"], dict)
    assert all('"' not in token for part, token in request.pieces if part == "code")


def test_fragments_that_multiply_or_nest_without_end_are_bounded():
    bomb = "{ ...F } fragment F on T { a { ...F } b { ...F } c { ...F } }"
    assert len(json.dumps(graphql.selection(bomb))) < 200_000
    assert "a" in graphql.selection("{ a " * 50_000 + "}" * 50_000)


@SEEDED
@given(st.text(), st.text(), st.sampled_from(["", "text/xml", "application/x-www-form-urlencoded"]))
def test_any_request_has_pieces_and_fits_its_own_route(target, body, kind):
    request = Request("PUT", "api.test", f"/{target}", (("content-type", kind),), body)
    assert ("host", "api.test") in request.pieces
    assert str(request).isprintable()
    assert Answer("PUT", route_of(request, [target])).fits(request)


@pytest.mark.parametrize(
    ("route", "fits"),
    [
        ("/repos/{owner}/*", True),
        ("/repos/a%20b/c.json/", True),
        ("/repos/*/*.json", True),
        ("/repos/**", True),
        ("https://API.test/repos/*/*", True),
        ("*.test/**", True),
        ("api.test:8443/**", True),
        ("other.test/**", False),
        ("/repos/*", False),
        ("/repos/*/*/*", False),
        ("/repos/*/*.xml", False),
    ],
)
def test_a_route_fits_by_host_and_segment(route, fits):
    answer = Answer.from_json({"Method": "get", "route": route}, Location("adlc.toml"))
    assert answer.fits(Request("GET", "api.test:8443", "/repos/a%20b/c.json?page=2")) is fits
    assert not answer.fits(Request("PUT", "api.test:8443", "/repos/a%20b/c.json"))


@pytest.mark.parametrize(
    ("written", "error"),
    [
        ({}, "route: missing"),
        ({"route": "repos"}, "route: expected a path"),
        ({"route": "/a?b=1"}, "route: expected a path with no query"),
        ({"route": "/", "status": 99}, "status: expected 200 to 599"),
        ({"route": "/", "method": "GET, POST"}, "method: expected one method"),
        ({"route": "/", "headers": {"a": "b\r\nc: d"}}, "headers: 'a' is not a header"),
        ({"route": "/", "times": 0}, "times: expected a number above zero"),
        ({"rout": "/"}, "did you mean 'route'"),
    ],
)
def test_a_bad_reply_is_refused_with_its_key(written, error):
    with pytest.raises(InputError, match=error):
        Answer.from_json(written, Location("adlc.toml"))
