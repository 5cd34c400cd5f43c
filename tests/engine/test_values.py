import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adlc.guess.seeds import satisfying
from adlc.guess.seeds.examples import examples_in
from adlc.guess.seeds.repairs import Complaint
from adlc.mcp.schema import Schema


@pytest.mark.parametrize(
    "node",
    [
        {"type": "number", "exclusiveMinimum": 0, "maximum": 0.1},
        {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1, "multipleOf": 0.25},
        {"type": "integer", "multipleOf": 7, "minimum": 100},
        {"type": "integer", "exclusiveMaximum": -3},
        {"type": "string", "pattern": "^[A-Z]{3}-[0-9]{4}$"},
        {"type": "string", "pattern": r"^[^/\s]+/\w+$", "minLength": 12},
        {"type": "string", "minLength": 40},
    ],
    ids=str,
)
def test_a_value_is_made_that_the_schema_allows(node):
    make = satisfying.texts if node["type"] == "string" else satisfying.numbers
    assert make(node) == make(node) != []
    assert not Schema(node).forbids(make(node)[0])


@pytest.mark.parametrize("pattern", ["^((a{1000}){1000}){100}$", r"^(?<=\p{Han}", "^a$b"])
def test_a_pattern_that_asks_for_too_much_gives_nothing_that_claims_to_fit(pattern):
    assert [it for it in satisfying.texts({"pattern": pattern}) if it != "s"] == []


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.integers(-50, 50), st.integers(0, 60), st.integers(1, 12))
def test_a_multiple_is_found_whenever_the_range_holds_one(low, width, step):
    node = {"type": "integer", "minimum": low, "maximum": low + width, "multipleOf": step}
    there = [n for n in range(low, low + width + 1) if n % step == 0]
    assert set(satisfying.numbers(node)) <= set(there)
    assert bool(satisfying.numbers(node)) == bool(there)


@pytest.mark.parametrize(
    "text",
    [
        "Invalid kind 'x'. Valid types are: bar, line",
        "kind must be one of ['bar', 'line']",
        "Unknown kind. Use 'bar' or 'line'.",
        "Choose from: bar | line",
        "Unsupported format. Expected 'bar' or 'line'",
        "Invalid format (choose from bar, line)",
    ],
)
def test_the_choices_in_an_error_are_read(text):
    assert Complaint(text, {}).suggestions == ["bar", "line"]


def test_examples_need_no_quotes_if_they_are_codes():
    assert examples_in("A range, e.g. B2:C9. Such as this, or 'red'.") == ["red", "B2:C9"]
