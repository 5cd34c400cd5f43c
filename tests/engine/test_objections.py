import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adlc.guess.seeds.examples import described_urls
from adlc.guess.seeds.objections import corrected, with_missing

ISSUES = [
    {"code": "invalid_type", "expected": "array", "path": ["tags"]},
    {"code": "invalid_type", "expected": "number", "path": ["owner", "id"]},
    {"code": "invalid_enum_value", "options": ["open", "shut"], "path": ["state"]},
]
FIXED = {"tags": [], "owner": {"id": 1}, "state": "open"}
WORDS = st.sampled_from(
    [*'[]{}:,."\n', '"path"', '"expected"', '"errors"', "a.0.b", ": Required", "0", "null", " "]
)


@pytest.mark.parametrize(
    ("error", "wanted"),
    [
        (f"Invalid input: {json.dumps(ISSUES, indent=2)}", FIXED),
        (json.dumps({"error": f"Failed: {json.dumps(ISSUES)}"}), FIXED),
        ("Invalid: a.0.b: Required, n: Expected number", {"a": [{"b": "sample"}], "n": 1}),
        ("1 validation error for T\nweb_url\n  Field required", {"web_url": "https://h/sample"}),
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
@given(st.lists(WORDS, max_size=30).map("".join), st.sampled_from([{}, [], "page", [{"a": 1}]]))
def test_any_error_gives_json_and_leaves_the_answer_as_it_was(error, body):
    before = json.dumps(body)
    assert all(json.loads(json.dumps(each)) == each for each in corrected(body, error, "h", ["a"]))
    assert json.dumps(body) == before


def test_only_public_names_are_taken_from_a_description():
    about = """From docs.cards.com, as in https://docs.cards.com/a/b.html. Not http://localhost/,
        http://10.0.0.1/, http://wiki.internal/, https://metadata.cards.com/ or me@mail.com"""
    assert described_urls(about) == ["https://docs.cards.com/a/b.html", "https://docs.cards.com/"]
