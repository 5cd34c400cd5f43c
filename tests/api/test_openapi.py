"""What a description makes of single requests, with no server."""

import json
import random
from dataclasses import replace
from pathlib import Path

import pytest

from adlc.api.openapi import Api
from adlc.api.openapi_file import read_document
from adlc.api.openapi_routes import Description, load
from adlc.api.records import must_keep
from adlc.api.shapes import PAGES, RECORD, with_marks
from adlc.mcp.messages import Reply, Tool
from adlc.model import oracle
from adlc.model.answer import Answer
from adlc.model.case import ArenaCase
from adlc.model.errors import InputError
from adlc.model.pointer import replaced, walk
from adlc.model.request import Described, Request
from adlc.model.step import Call
from adlc.sandbox.network.traffic import Traffic
from tests.checks.ledgers import REFUSED, ledger, severity

SHOP = Path(__file__).with_name("shop.yaml")
TEXT, NUMBER = {"type": "string"}, {"type": "integer"}


def request(line, body=None, host="eu.shop.invalid", base="/api/v1"):
    method, target = line.split()
    is_form = isinstance(body, str)
    kind = "application/x-www-form-urlencoded" if is_form else "application/json"
    text = body if is_form else "" if body is None else json.dumps(body)
    return Request(method, host, base + target, (("content-type", kind),), text)


def traffic(*documents, replies=()):
    return Traffic(replies, (), Api([*map(Description, documents)] or [load(SHOP)]))


def recorded(sent, *documents):
    (stand_in := traffic(*documents)).take(sent)
    return stand_in.sent()[0][0]


def faults(sent, *documents):
    return [f"{it.kind}: {it.where}" for it in recorded(sent, *documents).objections]


def taking(schema, version="3.1.0", **schemas):
    body = {"content": {"application/json": {"schema": schema}}}
    paths = {"/api/v1/items": {"post": {"requestBody": body}}}
    return {"openapi": version, "paths": paths, "s": schemas}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_is_read_as_people_save_it(tmp_path, encoding):
    (path := tmp_path / "api.txt").write_text(SHOP.read_text(), encoding, newline="\r\n")
    document = read_document(path)
    assert document == read_document(SHOP)
    assert document["info"]["version"] == "2024-01-15"
    path.write_text(json.dumps(document, indent="\t"), encoding, newline="\r\n")
    assert read_document(path) == document


def test_a_merge_key_gives_way_to_the_mappings_own(tmp_path):
    (path := tmp_path / "api.yaml").write_text(
        "openapi: 3.1\na: &a {x: 1, y: 1}\nb: {x: 2, <<: *a}"
    )
    assert read_document(path)["b"] == {"x": 2, "y": 1}


BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "does not exist"),
        ("", "is empty"),
        ('swagger: "2.0"', "Swagger 2"),
        ("openapi: 4.0.0", "version '4.0.0'"),
        ("<html></html>", "no key `openapi`"),
        ("openapi: 3.1.0", "no operation"),
        ("openapi: 3.1.0\npaths: [\n", "line 3: not YAML"),
        ('{"openapi": "3.1.0"', "line 1, column 20: not JSON"),
        ("openapi: 3.1.0\npaths: {/a: {$ref: a.yaml}}", "'a.yaml', which is not in this file"),
        ("a: &a [*a]", r"alias \*a"),
        pytest.param(BOMB, "aliases stand for more", id="bomb"),
        pytest.param("a: " + "[" * 100_000, "nested deeper|nesting depth", id="deep YAML"),
        pytest.param('{"a":' * 100_000, "nested deeper", id="deep JSON"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_with_the_cause(tmp_path, text, cause):
    if text is not None:
        (tmp_path / "api").write_text(text)
    with pytest.raises(InputError, match=cause):
        load(tmp_path / "api")


def test_a_file_is_loaded_once():
    assert load(SHOP) is load(SHOP)


def test_the_usual_answer_is_the_first_success_with_the_records_in_it():
    stand_in = traffic()
    made = stand_in.take(request("POST /items", {"name": "milk"}))[1]
    assert (made.status, made.body["name"], made.body["size"]) == (201, "milk", "small")
    assert "password" not in made.body
    assert stand_in.take(request("GET /items/7"))[1].body["id"] == 7
    assert stand_in.take(request("DELETE /items/7"))[1].status == 204
    assert stand_in.take(request("GET /items/7"))[1].status == 404
    page = stand_in.take(request("GET /items"))[1].body
    assert (len(page.pop("things")), page) == (3, {"has_more": False})


def test_a_first_page_has_the_descriptions_own_field_for_the_next():
    shape = recorded(request("GET /items")).described.body
    (stand_in := traffic()).expect([Answer(body=with_marks(shape, {PAGES: 2}))])
    page = stand_in.take(request("GET /items"))[1].body
    assert page["has_more"]
    assert page["next_batch"]


def test_a_users_reply_and_a_login_are_left_as_they_are():
    stand_in = traffic(replies=[Answer("GET", body={"mine": 1})])
    assert stand_in.take(request("GET /items"))[1].body == {"mine": 1}
    login, answer = stand_in.take(request("POST /oauth/token", "grant_type=x"))
    assert answer.body["access_token"]
    assert not login.objections


def test_a_literal_beats_a_template_on_any_host():
    sent = request("GET /items/search/", host="localhost:9")
    assert recorded(sent).described.name == "GET /items/search"


def test_the_host_decides_between_two_files():
    def serving(host, status):
        paths = {"/items": {"get": {"responses": {status: {}}}}}
        return {"servers": [{"url": f"https://{host}/api/v1"}], "paths": paths}

    both = serving("a.invalid", "201"), serving("b.invalid", "202")
    assert recorded(request("GET /items", host="b.invalid"), *both).status == 202


@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        (request("GET /items?limit=5&country=no&ids=1,2&sold=True&other=1"), []),
        (request("GET /items?ids[]=1"), []),
        (request("GET /items?limit=undefined"), ["type: the query parameter `limit`"]),
        (request("GET /items?ids=1,x"), ["type: the query parameter `ids[1]`"]),
        (request("GET /items?country=dk"), ["choice: the query parameter `country`"]),
        (request("GET /items/search"), ["missing: the query parameter `q`"]),
        (request("GET /items/x"), ["type: the path parameter `id`"]),
        (request("POST /items"), ["missing: the body"]),
        (request("POST /items", {"name": "a", "note": None, "password": "hidden"}), []),
        (request("POST /items", {"name": None}), ["type: the field `name`"]),
        (request("POST /items", {"name": "a", "x": 1}), ["unknown: the field `x`"]),
        (request("POST /items", {"name": "a", "parent": {}}), ["missing: the field `parent.name`"]),
        (request("POST /items", {"x": "a" * 300_000}), []),
        (request("POST /items", "name=1&size=small"), []),
        (request("POST /items", "size=small"), ["missing: the field `name`"]),
        (request("PATCH /items/1"), ["route: the method"]),
        (request("GET /item/1"), ["route: the route"]),
        (request("GET /item/1", host="other.invalid"), ["route elsewhere: the route"]),
        (request("GET /items", base="/api/v2"), []),
    ],
)
def test_what_a_description_forbids(sent, expected):
    assert faults(sent) == expected


def test_the_names_that_a_description_says_nothing_of():
    sent = request("POST /items?dry=1", {"name": "a", "active": True})
    listed = {"properties": {"name": TEXT}}
    assert recorded(sent, taking(listed)).unlisted == {"dry", "active"}
    assert recorded(sent, taking({**listed, "additionalProperties": True})).unlisted == {"dry"}
    wrapped = request("POST /items", {"item": {"name": "a", "dueDate": "b"}})
    assert recorded(wrapped, taking({"properties": {"item": listed}})).unlisted == {"item.dueDate"}


def closed(**fields):
    return {"properties": fields, "additionalProperties": False}


@pytest.mark.parametrize(
    "schema",
    [
        {"allOf": [closed(a=NUMBER), closed(b=TEXT)]},
        {**closed(a=NUMBER), "oneOf": [closed(b=TEXT), closed(b=TEXT)]},
        {"oneOf": [*(closed(b={"const": it}) for it in range(40)), {}]},
        {**closed(), "allOf": [{"$ref": "other.yaml#/Base"}]},
        {"$ref": "#/s/loop"},
        {"$ref": "#/s/wide0"},
    ],
)
def test_what_may_be_meant_or_cannot_be_decided_is_allowed(schema):
    wide = {f"wide{n}": {"anyOf": [{"$ref": f"#/s/wide{n + 1}"}] * 2} for n in range(60)}
    document = taking(schema, loop={"anyOf": [{"$ref": "#/s/loop"}]}, wide60=TEXT, **wide)
    assert faults(request("POST /items", {"a": 1.0, "b": "x"}), document) == []


def test_a_union_is_judged_by_the_alternative_that_was_meant():
    kinds = [TEXT, closed(kind={"const": "a"}), closed(kind={"const": "b"}, size=NUMBER)]
    sent = request("POST /items", {"kind": "b", "size": "1"})
    assert faults(sent, taking({"oneOf": kinds})) == ["type: the field `size`"]


def judged(sent, arguments, fields=None, before=(), strategy="baseline"):
    tool = Tool("act", schema={"type": "object", "properties": fields or {"it": {}}})
    case = ArenaCase((Call("act", arguments),), strategy=strategy)
    requests = tuple(map(recorded, (*before, sent)))
    return severity("invalid_request", ledger(tool=tool, case=case, requests=requests))


def test_a_value_that_was_passed_on_is_a_fault_only_if_the_tools_schema_lists_it():
    sent = request("POST /items", {"name": "a", "size": "huge"})
    assert judged(sent, {"it": "huge"}) is None
    assert judged(sent, {"it": "huge"}, {"it": {"enum": ["huge"]}}) == "error"
    assert judged(sent, {"it": "other"}) == "error"


@pytest.mark.parametrize(
    ("sent", "value"),
    [
        (request("POST /items", {"key": 1}), {"key": 1}),
        (request("POST /items", {}), "{}"),
        (request("GET /items?limit=1.5"), 1.5),
        (request("GET /things/1"), "things"),
        (request("GET /items/a/b"), "a/b"),
        (request("PATCH /items/1"), "patch"),
    ],
)
def test_what_the_caller_was_free_to_choose_is_not_the_wrappers_fault(sent, value):
    assert judged(sent, {"it": value}) is None
    assert judged(sent, {"it": "unrelated"}) == "error"


def test_a_number_that_the_wrapper_turned_into_text_is_its_fault():
    sent = recorded(request("POST /items", {"n": "7"}), taking(closed(n=NUMBER)))
    assert severity("invalid_request", ledger({"n": 7}, requests=(sent,))) == "error"


def test_only_a_plain_and_valid_call_is_judged():
    sent = request("POST /items")
    assert judged(sent, {"it": 1}, strategy="other_choice") == "error"
    assert judged(sent, {"it": 1}, strategy="empty") is None
    assert judged(sent, {"it": 1}, {"it": TEXT}) is None


def test_a_route_on_another_host_is_judged_once_that_is_seen_to_be_the_api():
    wrong, right = (request(it, host="mock.invalid") for it in ("GET /item/1", "GET /items"))
    assert judged(wrong, {}) is None
    assert judged(wrong, {}, before=[right]) == "error"


@pytest.mark.parametrize(
    ("said", "has_patch", "loses"),
    [
        ("Replace an item", False, True),
        ("Update an item", True, True),
        ("Update an item. For a partial update, use PATCH.", True, True),
        ("Update an item", False, False),
        ("Partially update an item", True, False),
        ("Only the fields that are given will be updated", True, False),
    ],
)
def test_a_description_settles_whether_a_put_replaces(said, has_patch, loses):
    document = read_document(SHOP)
    item = document["paths"]["/items/{id}"]
    item["put"]["summary"] = said
    item |= {"patch": {}} if has_patch else {}
    _, old, new = recorded(request("PUT /items/1", {"name": "a", "size": "small"}), document).edit
    assert [it for it in must_keep(old) if it not in new] == (["note", "parent"] if loses else [])


@pytest.mark.parametrize("is_declared", [True, False])
def test_a_description_settles_whether_there_may_be_no_content(is_declared):
    described = Described("DELETE /items/{id}", may_be_empty=is_declared)
    sent = replace(request("DELETE /items/1"), status=204, described=described)
    seen = ledger(oracles=[oracle.NoContent()], reply=REFUSED, requests=(sent,))
    assert bool(severity("error_but_changed", seen, ledger())) == is_declared


@pytest.mark.parametrize("has_pages", [True, False])
def test_a_description_settles_whether_a_bare_list_has_pages(has_pages):
    sent = replace(request("GET /items"), described=Described("GET /items", has_pages=has_pages))
    case = ArenaCase((Call("list_items", {}),), oracles=(oracle.HasNextPage(),))
    case = case.with_answers([Answer(body=[{"id": "1", RECORD: False}])])
    seen = ledger(tool="list_items", case=case, reply=Reply("ok", "70001 70002"), requests=(sent,))
    assert bool(severity("list_cut", seen, seen)) == has_pages


JUNK = (None, True, -1, 1e999, 10**30, "", "{", "#", "/{a}{b}", [], [[]], [None], {}, {"$ref": "#"})
JUNK += ({"$ref": 1}, {"$ref": "#/paths"}, {"type": []}, {"enum": [{}]}, [{"$ref": "#/info"}])
KEYWORDS = """type enum const allOf anyOf items required properties minItems maxLength minimum style
    multipleOf servers url variables parameters content schema format
    additionalProperties""".split()
SENT = (
    *map(request, ("GET /items?ids=1&limit=x", "GET /items/1", "DELETE /items/1", "GET /a/b")),
    request("POST /items", {"name": [1], "parent": {"size": 1}}),
    request("POST /items", "name=a&size=b"),
    request("PUT /items/2", {"name": "a"}),
)


@pytest.mark.parametrize("seed", range(4))
def test_a_malformed_description_never_breaks_the_stand_in(seed):
    chance, whole = random.Random(seed), read_document(SHOP)
    for _ in range(150):
        document = whole
        for _ in range(chance.randint(1, 6)):
            at, old = chance.choice([*walk(document, items=9)])
            is_added = isinstance(old, dict) and chance.random() < 0.7
            at = (*at, chance.choice(KEYWORDS)) if is_added else at
            document = replaced(document, at, chance.choice(JUNK))
        try:
            stand_in = traffic(document)
        except InputError:
            continue
        for sent in SENT:
            json.dumps(stand_in.take(sent)[1].body)


def test_damaged_text_is_read_or_refused(tmp_path):
    chance = random.Random(0)
    for number in range(300):
        data = bytearray(SHOP.read_bytes())
        for _ in range(chance.randint(1, 3)):
            data[chance.randrange(len(data))] = chance.choice(b"\0\t\n\xff &*!?:-[]{}\"'|>%<")
        (path := tmp_path / str(number)).write_bytes(data)
        try:
            load(path)
        except InputError as error:
            assert str(path) in str(error)
