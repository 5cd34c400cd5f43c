"""What a request has that its operation forbids. What cannot be decided is not forbidden.

A validator for JSON Schema would not do: text must be read by its schema, `readOnly` lifts
`required`, and nothing could stop its work on a tangled description.
"""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qs

from adlc.api.openapi_routes import Description, Route, is_json, json_schema_in, listed, mapping
from adlc.mcp.schema import Node
from adlc.model.pointer import Pointer, label, walk
from adlc.model.request import Objection, Request
from adlc.model.secret import REDACTED

_FORM = "application/x-www-form-urlencoded"
# The specification says that a parameter for one of these is ignored.
_OWN_HEADERS = ("accept", "content-type", "authorization")
_DELIMITERS = {"spaceDelimited": " ", "pipeDelimited": "|"}
_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
    "null": (type(None),),
}
_OF_OTHER_FIELDS = {"additionalProperties", "patternProperties", "discriminator"}
_MAX_STEPS = 50_000
_MAX_ITEMS = 20


class _Text(str):
    """From a path, a query, a header or a form, where a number or a flag is text too."""


class _TooTangled(Exception):
    pass


def objections_to(
    request: Request, description: Description, route: Route, in_path: Mapping[str, str]
) -> tuple[Objection, ...]:
    """`in_path` are the values of the route's templates."""
    found: list[Objection] = []
    reader = _Reader(description)
    with suppress(_TooTangled, RecursionError):
        found += reader.parameters(request, route, in_path)
        found += reader.body(request, description.resolved(route.operation.get("requestBody")))
    return tuple(found[:_MAX_ITEMS])


def writable_fields(description: Description, route: Route) -> list[str]:
    """The optional fields of its JSON body that a record may also show."""
    reader, body = _Reader(description), description.resolved(route.operation.get("requestBody"))
    with suppress(_TooTangled):
        parts = reader.parts([json_schema_in(body)])
        optional = (it for it in _names(parts) if it not in _required(parts))
        return [it for it in optional if not reader.has_flag(parts, it, "readOnly", "writeOnly")]
    return []


def unlisted_in(request: Request, description: Description, route: Route) -> frozenset[str]:
    """The names in its query and its JSON body that the operation says nothing of."""
    reader, body = _Reader(description), description.resolved(route.operation.get("requestBody"))
    names: set[str] = set()
    with suppress(_TooTangled, RecursionError):
        query = [it for it in description.parameters(route) if it.get("in") == "query"]
        kinds = (
            it["type"] for each in query for it in description.schema.branches(each.get("schema"))
        )
        if "object" not in kinds:
            known = {it["name"].partition("[")[0] for it in query}
            sent = parse_qs(request.target.partition("?")[2], keep_blank_values=True)
            names |= {it for it in sent if it.partition("[")[0] not in known}
        names |= {*reader.unlisted([json_schema_in(body)], request.json, ())}
    return frozenset(names)


class _Reader:
    def __init__(self, description: Description) -> None:
        self._description, self._left = description, _MAX_STEPS

    def parameters(
        self, request: Request, route: Route, in_path: Mapping[str, str]
    ) -> Iterator[Objection]:
        sent = {
            "path": {name: [value] for name, value in in_path.items()},
            "query": parse_qs(request.target.partition("?")[2], keep_blank_values=True),
            "header": {name: [value] for name, value in request.headers},
        }
        for parameter in self._description.parameters(route):
            place, name = str(parameter.get("in")), parameter["name"]
            key = name.lower() if place == "header" else name
            is_ignored = place == "header" and key in _OWN_HEADERS
            if place in sent and not is_ignored and (place != "path" or name in in_path):
                yield from self._parameter(parameter, key, sent[place], f"the {place} parameter")

    def _parameter(
        self, parameter: Node, key: str, sent: Mapping[str, list[str]], noun: str
    ) -> Iterator[Objection]:
        name, node = parameter["name"], parameter.get("schema")
        branches = self._description.schema.branches(node)
        kinds = {it["type"] for it in branches} - {"null"}
        # An object's fields go under their own names, and many APIs take `name[]` for a list.
        if "object" in kinds or (key not in sent and any(it.startswith(f"{key}[") for it in sent)):
            return
        if key not in sent:
            if parameter.get("required") is True and not any("default" in it for it in branches):
                yield Objection("missing", f"{noun} `{name}`", "is required, and missing")
            return
        texts = [it for it in sent[key] if it or not parameter.get("allowEmptyValue")]
        style = str(parameter.get("style", "form" if parameter.get("in") == "query" else "simple"))
        values: list[Any] = [*map(_Text, texts)]
        if style in ("label", "matrix") or ("array" in kinds and len(kinds) > 1):
            return
        if "array" in kinds:
            if style == "simple" or not parameter.get("explode", style == "form"):
                texts = [part for it in texts for part in it.split(_DELIMITERS.get(style, ","))]
            values = [[_Text(it.strip()) for it in texts if it]]
        for value in values[:_MAX_ITEMS]:
            yield from self._value([node], value, (name,), noun)

    def body(self, request: Request, described: Node) -> Iterator[Objection]:
        kind = request.header("content-type").lower()
        if not request.body:
            # A body has no defined meaning with the other methods.
            if described.get("required") is True and request.method in ("POST", "PUT", "PATCH"):
                yield Objection("missing", "the body", "is required, and missing")
        elif kind.startswith(_FORM) and request.json is None:
            yield from self._form(request, mapping(mapping(described.get("content")).get(_FORM)))
        elif is_json(kind) and request.json is not None:
            content = mapping(described.get("content"))
            own = mapping(content.get(kind.partition(";")[0].strip())).get("schema")
            # A list of patches has another schema than the record.
            if own is not None or "patch" not in kind + "".join(content):
                yield from self._value([own or json_schema_in(described)], request.json, ())

    def _form(self, request: Request, media: Node) -> Iterator[Objection]:
        sent = parse_qs(request.body, keep_blank_values=True)
        parts = self.parts([media.get("schema")])
        for name in _names(parts):
            parameter = {
                **mapping(mapping(media.get("encoding")).get(name)),
                "name": name,
                "in": "query",
                "schema": _children(parts, name)[0],
                "required": name in _required(parts) and not self.has_flag(parts, name, "readOnly"),
            }
            yield from self._parameter(parameter, name, sent, "the field")

    def parts(self, nodes: list[Any]) -> list[Node]:
        """These schemas, and all that hold along with them by `$ref` and `allOf`."""
        found: dict[int, Node] = {}
        waiting = nodes[::-1]
        while waiting:
            self._left -= 1
            if self._left < 0:
                raise _TooTangled
            if not isinstance(node := waiting.pop(), dict) or id(node) in found:
                continue
            found[id(node)] = node
            if "$ref" in node:
                # What is in another file may have any field.
                target = self._description.target(node)
                waiting.append({"patternProperties": {}} if target is None else target)
                if self._description.is_3_0:
                    # There a reference's siblings mean nothing. Those that allow more are meant.
                    found[id(node)] = {it: node.get(it) for it in ("nullable", "readOnly")}
            waiting += listed(found[id(node)].get("allOf"))
        return [*found.values()]

    def unlisted(self, nodes: list[Any], value: Any, at: Pointer) -> Iterator[str]:
        parts = self.parts(nodes)
        parts += self.parts([it for options in _unions(parts) for it in options])
        is_open = not _names(parts) or any(it.keys() & _OF_OTHER_FIELDS for it in parts)
        for name, item in value.items() if isinstance(value, dict) else ():
            if name in _names(parts):
                yield from self.unlisted(_children(parts, name), item, (*at, name))
            elif not is_open:
                inside = (pointer for pointer, _ in walk(item, 0, (*at, name)))
                yield from map(label, ((*at, name), *inside))

    def has_flag(self, parts: list[Node], name: str, *flags: str) -> bool:
        inner = self.parts(_children(parts, name))
        return any(it.get(flag) is True for it in inner for flag in flags)

    def _value(
        self,
        nodes: list[Any],
        value: Any,
        at: Pointer,
        noun: str = "the field",
        around: tuple[Node, ...] = (),
    ) -> Iterator[Objection]:
        """`around` are the schemas of the same value, of which these are one alternative."""
        parts = self.parts(nodes)
        every = [*around, *parts]
        is_hidden = isinstance(value, str) and REDACTED in value
        if is_hidden or (value is None and any(it.get("nullable") is True for it in every)):
            return
        where = f"{noun} `{label(at)}`" if at else "the body"
        for part in parts:
            if objection := _of_type(part, value, where) or _of_choices(part, value, where):
                yield objection
                return
        if isinstance(value, dict):
            yield from self._fields(parts, every, value, at)
        elif isinstance(value, list) and not any("prefixItems" in it for it in parts):
            for number, item in enumerate(value[:_MAX_ITEMS]):
                yield from self._value([it.get("items") for it in parts], item, (*at, number), noun)
        for options in _unions(parts):
            tried = []
            for option in options:
                tried.append([*self._value([option], value, at, noun, tuple(every))])
                if not tried[-1]:
                    break
            else:
                yield _nearest(tried, where)

    def _fields(
        self, parts: list[Node], every: list[Node], value: Node, at: Pointer
    ) -> Iterator[Objection]:
        for name in _required(parts):
            if name not in value and not self.has_flag(every, name, "readOnly"):
                where = f"the field `{label((*at, name))}`"
                yield Objection("missing", where, "is required, and missing", (value,))
        # Authors mean the fields of the parts to add up, though each part is closed.
        beside = [*every, *self.parts([it for options in _unions(parts) for it in options])]
        is_open = any(it.keys() & {"patternProperties", "discriminator"} for it in parts)
        known, others = _names(beside), [it.get("additionalProperties") for it in parts]
        for name, item in value.items():
            if name in known or is_open:
                yield from self._value(_children(parts, name), item, (*at, name))
            elif any(it is False for it in others):
                where = f"the field `{label((*at, name))}`"
                yield Objection("unknown", where, "is not allowed", (name,))
            else:
                yield from self._value(others, item, (*at, name))


def _names(parts: list[Node]) -> dict[str, None]:
    return dict.fromkeys(name for it in parts for name in mapping(it.get("properties")))


def _required(parts: list[Node]) -> dict[str, None]:
    names = (name for it in parts for name in listed(it.get("required")))
    return dict.fromkeys(it for it in names if isinstance(it, str))


def _children(parts: list[Node], name: str) -> list[Any]:
    return [it["properties"][name] for it in parts if name in mapping(it.get("properties"))]


def _unions(parts: list[Node]) -> list[list[Any]]:
    """A value may fit several of a `oneOf`, since its author seldom means otherwise."""
    return [it[key] for it in parts for key in ("anyOf", "oneOf") if listed(it.get(key))]


def _nearest(tried: list[list[Objection]], where: str) -> Objection:
    """Of the alternative that was most likely meant. Any value at fault may be the cause."""

    def distance(found: list[Objection]) -> tuple[bool, bool, int]:
        return found[0].where == where, any(it.kind == "choice" for it in found), len(found)

    values = tuple(value for found in tried for it in found for value in it.values)
    return min(tried, key=distance)[0]._replace(values=values)


def _readings(value: Any) -> list[Any]:
    if type(value) is float and value.is_integer():
        return [value, int(value)]
    if not isinstance(value, _Text):
        return [value]
    readings: list[Any] = [str(value)]
    if re.fullmatch(r"[-+]?\d{1,99}(\.\d+)?([eE][-+]?\d{1,2})?", value, re.A):
        readings += _readings(float(value))
    flags = {"true": True, "1": True, "false": False, "0": False, "null": None, "": None}
    return [*readings, flags[value.lower()]] if value.lower() in flags else readings


def _of_type(part: Node, value: Any, where: str) -> Objection | None:
    kinds = [str(it) for it in listed(part.get("type")) or [part.get("type")]]
    if not all(it in _TYPES for it in kinds):
        return None
    if any(type(it) in _TYPES[kind] for it in _readings(value) for kind in kinds):
        return None
    fault = f"is {_shown(value)}, and must be of type {' or '.join(kinds)}"
    return Objection("type", where, fault, (value,), isinstance(value, _Text))


def _of_choices(part: Node, value: Any, where: str) -> Objection | None:
    choices = [part["const"]] if "const" in part else listed(part.get("enum"))
    # YAML makes a number of an unquoted choice, and some put the choices of items on their list.
    if not choices or isinstance(value, list) or value in map(_shown, choices):
        return None
    if any(it in choices for it in _readings(value)):
        return None
    shown = ", ".join(map(_shown, choices[:8])) + (", ..." if choices[8:] else "")
    fault = f"is {_shown(value)}, and must be one of {shown}"
    return Objection("choice", where, fault, (value,), isinstance(value, _Text))


def _shown(value: Any) -> str:
    text = json.dumps(value)
    return text if len(text) <= 60 else f"{text[:57]}..."
