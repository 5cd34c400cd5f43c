"""An example of what a schema describes, as a successful answer would have it."""

import math
from contextlib import suppress
from typing import Any

from adlc.api.bodies import TIME, sample_of
from adlc.mcp.schema import Node, Schema
from adlc.model.names import WORD
from adlc.model.pointer import words

UUID = "00000000-0000-4000-8000-000000000001"

_BY_FORMAT = {
    "date-time": TIME,
    "date": "2024-01-15",
    "time": "10:30:00Z",
    "duration": "PT1H",
    "email": "sample@example.invalid",
    "hostname": "example.invalid",
    "ipv4": "192.0.2.1",
    "ipv6": "2001:db8::1",
    "uuid": UUID,
    "byte": "c2FtcGxl",
}
_OF_FAILURE = {"error", "errors", "warning", "warnings"}
_OF_OTHER_PAGES = {"next", "prev", "previous", "cursor", "continuation", "marker", "after"}
# How deep optional fields go. The first that gives a small enough example is taken.
_DEPTHS = (5, 3, 2, 1, 0)
_MAX_DEPTH = 20
_MAX_VALUES = 1_000
_MAX_LENGTH = 1_000


class _TooLarge(Exception):
    pass


def example_of(schema: Schema, node: Any, host: str, *, has_next: bool = False) -> Any:
    """Its links lead to `host`. It tells of no error and, unless it `has_next`, of no other page.

    It is None if even the required fields are too many.
    """
    for depth in _DEPTHS:
        with suppress(_TooLarge):
            return _Builder(schema, host, depth, has_next).value(node, "", ())
    return None


class _Builder:
    def __init__(self, schema: Schema, host: str, depth: int, has_next: bool) -> None:
        self._schema, self._host, self._depth, self._has_next = schema, host, depth, has_next
        self._left = _MAX_VALUES

    def value(self, node: Any, name: str, above: tuple[int, ...]) -> Any:
        """`above` are the ids of the nodes that hold this one."""
        self._left -= 1
        if self._left < 0:
            raise _TooLarge
        branches = self._schema.branches(node)
        if not branches or len(above) > _MAX_DEPTH:
            return None
        is_unwanted = self._is_unwanted(name, branches[0]) or id(node) in above
        if is_unwanted and any(it["type"] == "null" or it.get("nullable") for it in branches):
            return None
        plain, above = branches[0], (*above, id(node))
        if "const" in plain:
            return plain["const"]
        if choices := plain.get("enum"):
            return next((it for it in choices if it is not None), None)
        match plain["type"]:
            case "object":
                return self._object(plain, above)
            case "array":
                return self._array(plain, name, above, is_unwanted)
            case "integer" | "number":
                return _number(plain, 0 if is_unwanted else 1)
            case "boolean":
                return sample_of(name, self._host) is True
            case "null":
                return None
        return self._text(plain, name, is_unwanted)

    def _is_unwanted(self, name: str, plain: Node) -> bool:
        named = words(name)
        if _OF_FAILURE.intersection(named[-1:] + named[:1]):
            return True
        is_of_pages = _OF_OTHER_PAGES.intersection(named) or named[-2:] == ["page", "token"]
        # Some APIs give their cursor as a text named offset.
        is_cursor = named == ["offset"] and plain["type"] == "string"
        return bool(is_of_pages or is_cursor) and not self._has_next

    def _object(self, plain: Node, above: tuple[int, ...]) -> dict[str, Any]:
        required = [it for it in plain.get("required", ()) if isinstance(it, str)]
        fields = {}
        for name in dict.fromkeys([*plain.get("properties", ()), *required]):
            node = self._schema.child(plain, name)
            inner = next(iter(self._schema.branches(node)), None)
            if inner is None or inner.get("writeOnly") is True:
                continue
            is_extra = len(above) > self._depth or id(node) in above or node is False
            if name in required or not (is_extra or self._is_unwanted(name, inner)):
                fields[name] = self.value(node, name, above)
        return fields

    def _array(
        self, plain: Node, name: str, above: tuple[int, ...], is_unwanted: bool
    ) -> list[Any]:
        is_extra = is_unwanted or len(above) > self._depth + 1 or not plain.get("items")
        usual = max(len(plain.get("prefixItems", ())), 0 if is_extra else 1)
        count = max(plain.get("minItems", 0), min(usual, plain.get("maxItems", usual)))
        nodes = (self._schema.child(plain, at) for at in range(min(count, _MAX_VALUES)))
        return [self.value(it, name.removesuffix("s"), above) for it in nodes]

    def _text(self, plain: Node, name: str, is_unwanted: bool) -> str:
        form, link = plain.get("format", ""), f"https://{self._host}/{WORD}"
        if form in _BY_FORMAT:
            return _BY_FORMAT[form]
        if is_unwanted:
            return ""
        if form.startswith(("uri", "url", "iri")):
            return link
        if "pattern" in plain:
            for given in (*plain.get("examples", ()), plain.get("example"), plain.get("default")):
                if isinstance(given, str):
                    return given
        likely = sample_of(name, self._host)
        text = str(likely) if type(likely) in (str, int) else WORD
        shortest = max(0, min(plain.get("minLength", 0), _MAX_LENGTH))
        return text.ljust(shortest, "x")[: plain.get("maxLength")]


def _number(plain: Node, usual: int) -> int | float:
    low, high = _bound(plain, "minimum", -math.inf), _bound(plain, "maximum", math.inf)
    above, below = (
        _bound(plain, "exclusiveMinimum", -math.inf),
        _bound(plain, "exclusiveMaximum", math.inf),
    )
    # In OpenAPI 3.0 these two are flags on the other two.
    above = low if plain.get("exclusiveMinimum") is True else above
    below = high if plain.get("exclusiveMaximum") is True else below
    first, last = max(low, above), min(high, below)
    step = _bound(plain, "multipleOf", 0)
    near = [
        math.floor(it) + more for it in (first, last) if math.isfinite(it) for more in (0, 1, -1)
    ]
    tried: list[int | float] = [*([step] if step > 1 else []), usual, *near, (first + last) / 2]
    return next((it for it in tried if low <= it <= high and above < it < below), usual)


def _bound(plain: Node, keyword: str, otherwise: float) -> float:
    value: Any = plain.get(keyword)
    return value if type(value) in (int, float) and abs(value) < 1e300 else otherwise
