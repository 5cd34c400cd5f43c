"""Reading a tool's input schema, however it is put together. No `$ref` is ever fetched."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any
from urllib.parse import unquote

from adlc.model.pointer import Pointer

Node = dict[str, Any]

_MAX_HOPS = 12
_MAX_BRANCHES = 16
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
    **dict.fromkeys(("properties",), dict),
    **dict.fromkeys(("required", "enum", "examples", "prefixItems"), list),
    **dict.fromkeys(("allOf", "anyOf", "oneOf"), list),
    **dict.fromkeys(("description", "title", "pattern", "format", "$ref"), str),
    **dict.fromkeys(("minLength", "maxLength", "minItems", "maxItems"), int),
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), (int, float)),
    "type": (str, list),
}


class Schema:
    def __init__(self, document: Mapping[str, Any] | None) -> None:
        self.document = dict(document or {})
        self._branches: dict[int, tuple[Any, list[Node]]] = {}

    def branches(self, node: Any, hops: int = _MAX_HOPS) -> list[Node]:
        """The plain alternatives of `node`: each has one `type`, and no reference or combinator."""
        if id(node) not in self._branches:
            # Noted first, so that a cycle ends here. The node is kept so that its id stays its own.
            self._branches[id(node)] = node, [{"type": "string"}]
            found = [typed for plain in self._plain(node, hops) for typed in _one_type_each(plain)]
            found.sort(key=lambda branch: branch["type"] == "null")
            self._branches[id(node)] = node, found[:_MAX_BRANCHES]
        return self._branches[id(node)][1]

    def forget(self) -> None:
        """Free what was worked out, so that a long run does not grow with each tool."""
        self._branches.clear()
        vars(self).pop("_validator", None)

    def _plain(self, node: Any, hops: int) -> list[Node]:
        if not isinstance(node, dict) or not hops:
            return [{}]
        own = {k: v for k, v in node.items() if isinstance(v, _KEYWORDS.get(k, object))}
        parts = own.pop("allOf", [])[:_MAX_BRANCHES]
        if "$ref" in own:
            parts = [self._follow(own.pop("$ref")), *parts]
        choices = [[part] for part in parts]
        choices += [options for key in ("anyOf", "oneOf") if (options := own.pop(key, None))]
        results = [own]
        for options in choices:
            # Halving the depth for each choice bounds the work that a tangled schema can cause.
            depth = hops - 1 if sum(map(len, choices)) == 1 else hops // 2
            others = [p for option in options[:_MAX_BRANCHES] for p in self._plain(option, depth)]
            results = [_merged(other, mine) for mine in results for other in others][:_MAX_BRANCHES]
        return results

    def _follow(self, reference: str) -> Any:
        if not reference.startswith("#"):
            return {}
        node: Any = self.document
        for step in unquote(reference).split("/")[1:]:
            try:
                node = node[int(step) if isinstance(node, list) else _unescaped(step)]
            except (LookupError, TypeError, ValueError):
                return {}
        return node

    def child(self, node: Node, step: str | int) -> Any:
        """The schema of a property or an item of a plain `node`."""
        if isinstance(step, str):
            return node.get("properties", {}).get(step, node.get("additionalProperties"))
        listed = node.get("prefixItems", node.get("items"))
        if isinstance(listed, list) and step < len(listed):
            return listed[step]
        return node.get("items")

    def at(self, arguments: Any, pointer: Pointer) -> Node:
        """The plain schema that the value at `pointer` follows."""
        node, value = self._fitting(self.document, arguments), arguments
        for step in pointer:
            value = value[step]
            node = self._fitting(self.child(node, step), value)
        return node

    def _fitting(self, node: Any, value: Any) -> Node:
        def fit(branch: Node) -> tuple[bool, int]:
            keys = value.keys() & branch.get("properties", {}) if isinstance(value, dict) else ()
            return branch["type"] == _JSON_TYPES.get(type(value)), len(keys)

        return max(self.branches(node), key=fit)

    def forbids(self, arguments: Any) -> bool:
        """Whether the schema surely rejects these. What cannot be decided is not forbidden."""
        if self._validator is not None:
            with suppress(ValueError, TypeError, OverflowError):
                return not self._validator.is_valid(arguments)
        return False

    @cached_property
    def _validator(self) -> Any:
        import jsonschema_rs

        try:
            document = _lenient(self.document)
            return jsonschema_rs.validator_for(
                document, retriever=lambda uri: {}, validate_formats=False
            )
        except Exception:
            # Whatever is wrong with a schema, it then promises nothing.
            return None


def _lenient(node: Any) -> Any:
    """The schema as its author meant it, erring on the side of allowing."""
    if isinstance(node, list):
        return [_lenient(item) for item in node]
    if not isinstance(node, dict):
        return node
    own = {key: item if key in ("enum", "const") else _lenient(item) for key, item in node.items()}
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


def _unescaped(step: str) -> str:
    return step.replace("~1", "/").replace("~0", "~")
