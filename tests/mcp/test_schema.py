import socket

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adlc.mcp.schema import Schema

NUMBER = {"type": "integer", "maximum": 5}


def of_x(node, **more):
    return Schema({"type": "object", "properties": {"x": node}, **more})


@pytest.mark.parametrize(
    "schema",
    [
        of_x(NUMBER),
        of_x({"$ref": "#/$defs/a~1b%20c"}, **{"$defs": {"a/b c": NUMBER}}),
        of_x({"anyOf": [{"type": "null"}, {"type": "string"}, NUMBER]}),
        of_x({"allOf": [{"type": "integer"}, {"maximum": 5}]}),
        of_x({"type": ["null", "integer"], "maximum": 5}),
        Schema({"oneOf": [{"properties": {"y": {}}}, {"properties": {"x": NUMBER}}]}),
        Schema({"type": "object", "additionalProperties": NUMBER}),
        pytest.param(
            Schema(
                {"allOf": [{"properties": {"x": p}} for p in ({"type": "integer"}, {"maximum": 5})]}
            ),
        ),
    ],
)
def test_a_values_schema_is_found_however_it_is_put(schema):
    assert schema.at({"x": 1}, ("x",)) == NUMBER


def test_items_and_cycles_are_followed():
    tree = Schema({"properties": {"n": NUMBER, "kids": {"items": {"$ref": "#"}}}})
    assert tree.at({"kids": [{"kids": [{"n": 1}]}]}, ("kids", 0, "kids", 0, "n")) == NUMBER
    pair = of_x({"type": "array", "prefixItems": [{"type": "string"}, NUMBER]})
    assert pair.at({"x": ["a", 1]}, ("x", 1)) == NUMBER


def test_what_the_schema_rejects_is_forbidden():
    schema = of_x(NUMBER, required=["x"])
    assert all(map(schema.forbids, [{}, {"x": 6}, {"x": "1"}, {"x": None}, {"x": 10**30}]))
    assert not any(map(schema.forbids, [{"x": 5}, {"x": -(10**30)}, {"x": 1, "more": 1}]))


@pytest.mark.parametrize(
    ("node", "value"),
    [
        ({"type": "string", "format": "email"}, "no address"),
        ({"type": "string"}, "\ud800"),
        ({"type": "integer"}, 10**400),
        ({"type": "text"}, 1),
        ({"type": "string", "pattern": "("}, "a"),
        ({"$ref": "#/nowhere"}, 1),
        ({"$ref": "#/properties/x"}, 1),
        pytest.param(
            {"oneOf": [{"$ref": "urn:example:a"}, {"$ref": "urn:example:b"}]},
            1,
        ),
        pytest.param(
            {"type": "string", "nullable": True},
            None,
        ),
    ],
    ids="format surrogate huge type pattern dangling cycle remote nullable".split(),
)
def test_what_cannot_be_decided_is_not_forbidden(node, value):
    assert not of_x(node).forbids({"x": value})


def test_no_reference_is_fetched(tmp_path):
    (tmp_path / "never.json").write_text("false")
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        for url in (f"http://127.0.0.1:{server.getsockname()[1]}", tmp_path.as_uri()):
            schema = of_x({"$ref": f"{url}/never.json"})
            assert not schema.forbids({"x": 1})
            assert schema.at({"x": 1}, ("x",))
        with pytest.raises(BlockingIOError):
            server.accept()


keywords = st.sampled_from(
    "type properties items prefixItems anyOf oneOf allOf $ref enum const required x".split()
)
tangles = st.recursive(
    st.sampled_from([None, True, 1, "#", "#/anyOf/0", "#/properties/x", "object", "array"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keywords, inner, max_size=4),
    max_leaves=12,
)


@given(st.dictionaries(keywords, tangles, max_size=4))
def test_any_document_gives_a_plain_schema(document):
    node = Schema(document).at({"x": [{"x": 1}]}, ("x", 0, "x"))
    assert isinstance(node["type"], str)
    assert not {"$ref", "anyOf", "oneOf", "allOf"} & node.keys()


@pytest.mark.parametrize(
    ("node", "definition"),
    [
        ({"$ref": "#n"}, {"$anchor": "n", **NUMBER}),
        ({"$dynamicRef": "#n"}, {"$dynamicAnchor": "n", **NUMBER}),
        ({"$ref": "urn:example:n"}, {"$id": "urn:example:n", **NUMBER}),
        ({"$ref": "n.json#a"}, {"$id": "n.json", "$defs": {"enum": {"$anchor": "a", **NUMBER}}}),
        ({"$ref": "#/$defs/d"}, {"$id": "urn:x:d", "$ref": "#/$defs/d", "$defs": {"d": NUMBER}}),
    ],
)
def test_a_reference_finds_an_anchor_or_an_id(node, definition):
    schema = of_x(node, **{"$defs": {"d": definition}})
    assert schema.at({"x": 1}, ("x",)).items() >= NUMBER.items()
    assert (schema.forbids({"x": 5}), schema.forbids({"x": 6})) == (False, True)


def test_an_anchor_of_an_older_draft_is_found():
    schema = of_x({"$ref": "#n"}, definitions={"d": {"$id": "#n", **NUMBER}})
    assert schema.at({"x": 1}, ("x",)).items() >= NUMBER.items()


def test_the_outermost_dynamic_anchor_wins():
    inner = {"$id": "urn:x:i", "$dynamicRef": "#n", "$defs": {"n": {"$dynamicAnchor": "n"}}}
    schema = of_x(inner, **{"$defs": {"n": {"$dynamicAnchor": "n", **NUMBER}}})
    assert schema.at({"x": 1}, ("x",)).items() >= NUMBER.items()


EITHER = {"oneOf": [{"minimum": 0}, {"maximum": 5}]}


@pytest.mark.parametrize(
    "node", [{"not": EITHER}, {"if": EITHER, "then": False}, {"not": {"$ref": "#/$defs/either"}}]
)
def test_one_of_keeps_its_meaning_where_it_is_a_test(node):
    schema = of_x(node, **{"$defs": {"either": EITHER}})
    assert (schema.forbids({"x": 3}), schema.forbids({"x": 9})) == (False, True)


def test_a_negated_schema_that_is_elsewhere_forbids_nothing():
    assert not of_x({"not": {"$ref": "urn:example:elsewhere"}}).forbids({"x": 1})


@pytest.mark.parametrize("name", ["enum", "const", "not"])
def test_a_property_named_like_a_keyword_is_a_property(name):
    schema = Schema({"properties": {name: {"type": "string", "nullable": True}, "nullable": True}})
    assert (schema.forbids({name: None}), schema.forbids({name: 1})) == (False, True)
