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
