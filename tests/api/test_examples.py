import jsonschema
import pytest

from adlc.api.examples import example_of
from adlc.mcp.schema import Schema

TEXT = {"type": "string"}


def example(document):
    return example_of(Schema(document), document, "api.invalid")


@pytest.mark.parametrize(
    "document",
    [
        {"type": "integer", "minimum": 5, "exclusiveMaximum": 6},
        {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
        {"type": "integer", "multipleOf": 5},
        {"type": "string", "minLength": 10},
        {"type": "string", "maxLength": 2},
        {"type": "string", "pattern": "^A\\d$", "examples": ["A1"]},
        {"type": "array", "minItems": 2, "items": {"enum": [None, "a"]}},
        {"type": "array", "prefixItems": [TEXT, {"type": "boolean"}]},
        {"allOf": [{"required": ["a"]}, {"properties": {"a": {"const": 3}}}]},
        {"properties": {"up": {"$ref": "#"}, "down": {"type": "array", "items": {"$ref": "#"}}}},
        {"required": ["up"], "properties": {"up": {"anyOf": [{"$ref": "#"}, {"type": "null"}]}}},
    ],
)
def test_an_example_fits_its_schema(document):
    jsonschema.validate(example(document), document)


def test_an_example_tells_of_no_error_and_no_next_page():
    fields = {"error": TEXT, "next": {"type": ["string", "null"]}, "nextPageToken": TEXT}
    fields |= {"errors": {"items": TEXT}, "has_more": {"type": "boolean"}}
    document = {"properties": fields, "required": ["next", "errors"]}
    assert example(document) == {"next": None, "errors": [], "has_more": False}


def test_an_example_that_could_have_no_end_is_given_up():
    fields = {f"f{it}": {"$ref": "#"} for it in range(9)}
    assert example({"properties": fields, "required": [*fields]}) is None
