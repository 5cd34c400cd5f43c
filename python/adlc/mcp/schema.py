"""Reading a tool's input schema, however it is put together. No `$ref` is ever fetched."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from adlc.mcp.references import NAMED, VALUES, References
from adlc.model.pointer import KEY, Pointer, label, value_at

Node = dict[str, Any]

_MAX_HOPS = 12
_MAX_BRANCHES = 16
_REFERENCES = ("$ref", "$dynamicRef")
# Under these, a schema that allows more may make the whole allow less.
_TESTS = ("not", "if", "contains")
_IMPLIED_TYPES = {"properties": "object", "items": "array", "minimum": "number"}
_JSON_TYPES = {
    bool: "boolean",
    int: "integer",
    float: "number",
    str: "string",
    list: "array",
    dict: "object",
    type(None): "null",
}
# A keyword of another type than this is malformed, and is dropped.
_KEYWORDS: dict[str, Any] = {
    **dict.fromkeys(("properties", "patternProperties"), dict),
    **dict.fromkeys(("required", "enum", "examples", "prefixItems"), list),
    **dict.fromkeys(("allOf", "anyOf", "oneOf"), list),
    **dict.fromkeys(("description", "title", "pattern", "format", *_REFERENCES), str),
    **dict.fromkeys(("minLength", "maxLength", "minItems", "maxItems"), int),
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), (int, float)),
    "type": (str, list),
}


class Schema:
    def __init__(self, document: Mapping[str, Any] | None) -> None:
        self.document = dict(document or {})
        self._branches: dict[int, tuple[Any, list[Node]]] = {}

    def branches(self, node: Any) -> list[Node]:
        """The plain alternatives of `node`: each has one `type`, and no reference or combinator."""
        if id(node) not in self._branches:
            # Noted first, so that a cycle ends here. The node is kept so that its id stays its own.
            self._branches[id(node)] = node, [{"type": "string"}]
            found = [it for plain in self._plain(node, _MAX_HOPS) for it in _one_type_each(plain)]
            found.sort(key=lambda branch: branch["type"] == "null")
            self._branches[id(node)] = node, found[:_MAX_BRANCHES]
        return self._branches[id(node)][1]

    def _plain(self, node: Any, hops: int) -> list[Node]:
        if not isinstance(node, dict) or not hops:
            return [{}]
        own = {k: v for k, v in node.items() if isinstance(v, _KEYWORDS.get(k, object))}
        parts = [self._references.target(node, key) for key in _REFERENCES if own.pop(key, None)]
        parts += own.pop("allOf", [])[:_MAX_BRANCHES]
        choices = [[part] for part in parts]
        choices += [options for key in ("anyOf", "oneOf") if (options := own.pop(key, None))]
        results = [own]
        for options in choices:
            # Halving the depth for each choice bounds the work that a tangled schema can cause.
            depth = hops - 1 if sum(map(len, choices)) == 1 else hops // 2
            others = [p for option in options[:_MAX_BRANCHES] for p in self._plain(option, depth)]
            results = [_merged(other, mine) for mine in results for other in others][:_MAX_BRANCHES]
        return results

    @cached_property
    def _references(self) -> References:
        return References(self.document)

    def child(self, node: Node, step: str | int) -> Any:
        """The schema of a property or an item of a plain `node`."""
        if step == KEY:
            return node.get("propertyNames")
        if isinstance(step, str):
            others = (*node.get("patternProperties", {}).values(), node.get("additionalProperties"))
            return node.get("properties", {}).get(step, others[0])
        listed = node.get("prefixItems", node.get("items"))
        if isinstance(listed, list) and step < len(listed):
            return listed[step]
        return node.get("items")

    def at(self, arguments: Any, pointer: Pointer) -> Node:
        """The plain schema that the value at `pointer` follows."""
        node, value = self._fitting(self.document, arguments), arguments
        for step in pointer:
            value = value_at(value, (step,))
            node = self._fitting(self.child(node, step), value)
        return node

    def requires(self, arguments: Any, pointer: Pointer) -> bool:
        """Whether the object that holds the value at `pointer` must have it."""
        return pointer[-1] in self.at(arguments, pointer[:-1]).get("required", ())

    def _fitting(self, node: Any, value: Any) -> Node:
        def fit(branch: Node) -> tuple[bool, bool, bool, int]:
            listed, given = branch.get("properties", {}), value if isinstance(value, dict) else {}
            keys = given.keys() & listed
            return (
                branch["type"] == _JSON_TYPES.get(type(value)),
                all(self._may_be(listed[key], given[key]) for key in keys),
                all(key in given for key in branch.get("required", ()) if isinstance(key, str)),
                len(keys),
            )

        branches = self.branches(node)
        return max(branches, key=fit) if branches[1:] else branches[0]

    def _may_be(self, node: Any, value: Any) -> bool:
        """By the values that `node` lists, which tell the branches of a tagged union apart."""
        listed = ([it["const"]] if "const" in it else it.get("enum") for it in self.branches(node))
        return any(not choices or value in choices for choices in listed)

    def forbids(self, arguments: Any) -> bool:
        """Whether the schema surely rejects these. What cannot be decided is not forbidden."""
        with suppress(ValueError, TypeError, OverflowError):
            verdicts = [validator.is_valid(arguments) for validator in self._validators]
            return bool(verdicts) and not any(verdicts)
        return False

    def objection(self, value: Any) -> str | None:
        """Why the schema `forbids` it, if it does."""
        if not self.forbids(value):
            return None
        error = next(self._validators[0].iter_errors(value))
        return f"{label(tuple(error.instance_path))}: {error.message[:300]}".removeprefix(": ")

    @cached_property
    def _validators(self) -> list[Any]:
        """Of the schema as it is written, and as its author may have meant it."""
        import jsonschema_rs

        missing: list[str] = []

        def allow_all(uri: str) -> Node:
            missing.append(uri)
            return {}

        try:
            validators = [
                jsonschema_rs.validator_for(each, retriever=allow_all, validate_formats=False)
                for each in (self.document, _lenient(self.document))
            ]
        except Exception:
            # Whatever is wrong with a schema, it then promises nothing.
            return []
        if missing and any(node.keys() & _TESTS for node in self._references.schemas):
            return []
        return validators


def _lenient(node: Any) -> Any:
    """The schema as its author meant it, erring on the side of allowing."""
    if isinstance(node, list):
        return [_lenient(item) for item in node]
    if not isinstance(node, dict):
        return node
    own = dict(node)
    for key, item in node.items():
        if key in NAMED and isinstance(item, dict):
            own[key] = {name: _lenient(inner) for name, inner in item.items()}
        elif key not in (*VALUES, *_TESTS):
            own[key] = _lenient(item)
    if isinstance(own.get("oneOf"), list) and "anyOf" not in own:
        own["anyOf"] = own.pop("oneOf")
    # OpenAPI's way to allow null.
    return {"anyOf": [own, {"type": "null"}]} if own.get("nullable") is True else own


def _merged(base: Node, over: Node) -> Node:
    merged = {**base, **over}
    if "properties" in base and "properties" in over:
        one, other = base["properties"], over["properties"]
        both = {name: {"allOf": [one[name], other[name]]} for name in one if name in other}
        merged["properties"] = {**one, **other, **both}
    if "required" in base and "required" in over:
        merged["required"] = [*base["required"], *over["required"]]
    return merged


def _one_type_each(node: Node) -> list[Node]:
    kinds = node.get("type")
    if not kinds:
        given = [node["const"]] if "const" in node else node.get("enum", [])
        implied = [_JSON_TYPES[type(value)] for value in given[:1]]
        implied += [kind for keyword, kind in _IMPLIED_TYPES.items() if keyword in node]
        kinds = next(iter(implied), "string")
    return [{**node, "type": str(kind)} for kind in (kinds if isinstance(kinds, list) else [kinds])]
