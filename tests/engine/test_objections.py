import json
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adlc.api.examples import UUID
from adlc.guess.seeds.corrections import corrected, with_missing
from adlc.guess.seeds.examples import described_urls
from adlc.guess.seeds.objections import briefly

ISSUES = [
    {"code": "invalid_type", "expected": "array", "path": ["tags"]},
    {"code": "invalid_type", "expected": "number", "path": ["owner", "id"]},
    {"code": "invalid_enum_value", "options": ["open", "shut"], "path": ["state"]},
]
FIXED = {"tags": [], "owner": {"id": 1}, "state": "open"}
UNION = {
    "path": ["a"],
    "errors": [
        [{"path": ["b"], "expected": "string"}, {"path": ["c"], "expected": "string"}],
        [{"path": ["type"], "values": ["x"]}],
    ],
}
STRUCT = r'struct { A []struct { URL string "json:\"url\"" } "json:\"a,omitempty\"" }'
ISSUE = st.recursive(
    st.sampled_from([None, 0, -1, "a", "string", "too_small", "unrecognized_keys", [], ["a", 0]]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(
                "path code errors unionErrors issues options keys minimum expected".split()
            ),
            inner,
        )
    ),
    max_leaves=12,
)
WORDS = st.sampled_from(
    [
        *('"path"', '"expected"', '"errors"', "a.0.b", ": Required", "0", "null", *' []{}:,."\n'),
        *("cannot unmarshal x into Go value of type ", "struct {", r'"json:\"a\""', "['a'][0]"),
        *("\n  Extra x [type=", ": Unrecognized key 'a'", ": Invalid input", "KeyError: 'a'"),
        *("✖ ", "→ at "),
    ]
)
ISSUES_IN_JSON = st.builds(
    lambda path, rest: json.dumps([{"path": path, **(rest if isinstance(rest, dict) else {})}]),
    st.lists(st.sampled_from(["a", 0, -3, None]), max_size=3),
    ISSUE,
)


@pytest.mark.parametrize(
    ("error", "wanted"),
    [
        (f"Invalid input: {json.dumps(ISSUES, indent=2)}", FIXED),
        (json.dumps({"error": f"Failed: {json.dumps(ISSUES)}"}), FIXED),
        ("Invalid: a.0.b: Required, n: Expected number", {"a": [{"b": "sample"}], "n": 1}),
        ("for T\nweb_url\n  Field required [type=missing]", {"web_url": "https://h/sample"}),
        ("for T\nn.int\n  Input should be a valid integer [type=int_type]", {"n": 1}),
        ("for T\nday\n  field required (type=value_error.missing)", {"day": "sample"}),
        ("Bad: iid: Invalid input: expected nonoptional, received undefined", {"iid": 1}),
        ("Bad: a: Invalid uuid, b: Invalid url", {"a": UUID, "b": "https://h/sample"}),
        ('Bad: a: Invalid option: expected one of "x"|"y"', {"a": "x"}),
        ("✖ Invalid ISO date\n  → at a[0].b", {"a": [{"b": "2024-01-15"}]}),
        ("Expected `int`, got `str` - at `$.a[2].b`", {"a": [{"b": 1}]}),
        ("Bad: nextPageToken: Required, isLast: Required", {"nextPageToken": None, "isLast": True}),
        (json.dumps([UNION]), {"a": {"type": "x"}}),
        (
            f"cannot unmarshal array into Go value of type {STRUCT}",
            {"a": [{"url": "https://h/sample"}]},
        ),
        ("cannot unmarshal array into Go struct field Card.by of type api.User", {"by": {}}),
        ("  me['user']['login']\nKeyError: 'user'", {"user": {"login": "sample"}}),
        (
            "me.user.login\nCannot read properties of undefined (reading 'login')",
            {"user": {"login": "sample"}},
        ),
        ("cannot unmarshal object into Go struct field .a.b of type bool", {"a": {"b": False}}),
        ("source 7 is of type , not ledger", {"type": "ledger"}),
        ("json: cannot unmarshal object into Go value of type []*api.Card", []),
        ("cannot unmarshal string into Go struct field Card.id of type int64", {"id": 1}),
        ("Error executing tool get: 'owner'", {"owner": "sample"}),
        ("missing field `count` at line 1", {"count": 1}),
        ("data.cards.map is not a function", {"cards": []}),
    ],
)
def test_an_answer_is_corrected_by_what_the_error_says(error, wanted):
    assert next(corrected({}, error, "h", [])) == wanted


def test_a_field_that_the_error_does_not_name_is_guessed_from_the_route():
    error = "Cannot read properties of undefined (reading 'sha')"
    assert next(corrected({}, error, "h", ["commits"]))["commit"] == {"sha": "sample"}


def test_arguments_get_the_nested_fields_that_a_validator_misses():
    error = json.dumps([{"expected": "string", "path": at} for at in (["meta", "body"], ["top"])])
    assert with_missing({"meta": {}}, error) == {"meta": {"body": "sample"}}


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(
    st.lists(WORDS, max_size=30).map("".join) | ISSUES_IN_JSON,
    st.sampled_from([{}, [], "page", [{"a": 1}]]),
)
def test_any_error_gives_json_and_leaves_the_answer_as_it_was(error, body):
    before = json.dumps(body)
    assert all(json.loads(json.dumps(each)) == each for each in corrected(body, error, "h", ["a"]))
    assert json.dumps(body) == before
    assert briefly(error) or not error


def test_a_validators_error_is_told_briefly_and_any_other_whole():
    told = "tags: expected array; owner.id: expected number; state: expected open or shut"
    assert briefly(json.dumps(ISSUES, indent=2)) == told
    assert briefly("the quota is used up") == "the quota is used up"


def test_a_value_that_could_not_be_parsed_is_replaced():
    error = "invalid literal for int() with base 10: 'A-1'"
    assert next(corrected({"id": "A-1"}, error, "h", [])) == {"id": "1"}


@pytest.mark.parametrize("piece", [": ", "a", " ", "\n  ", "a: Invalid ", "['a']", "type ", "a."])
def test_a_long_error_is_read_quickly(piece):
    began = time.process_time()
    [*corrected({}, piece * 100_000, "h", [])]
    assert time.process_time() - began < 3


def test_only_public_names_are_taken_from_a_description():
    about = """From docs.cards.com, as in https://docs.cards.com/a/b.html. Not http://localhost/,
        http://10.0.0.1/, http://wiki.internal/, https://metadata.cards.com/ or me@mail.com"""
    assert described_urls(about) == ["https://docs.cards.com/a/b.html", "https://docs.cards.com/"]
