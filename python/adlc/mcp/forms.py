"""Filling in the form of an elicitation, as a user who wants the call to go ahead."""

import re
from typing import Any

from adlc.mcp.wire import member
from adlc.model.names import WORD

_YES = re.compile(r"(?i)(y|yes|true|ok|confirm|accept|approve|allow|proceed|continue)(?![a-z])")
_OF_FORMAT = {
    "email": "user@example.invalid",
    "uri": "https://example.invalid/",
    "date": "2020-02-02",
    "date-time": "2020-02-02T02:02:02Z",
}
_MAX_LENGTH = 1_000


def is_confirmation(form: object) -> bool:
    """Whether it asks for nothing but a yes or a no."""
    fields = [*_fields(form).values()]
    return len(fields) <= 1 and all(_yes(field) is not None for field in fields)


def filled_form(form: object) -> dict[str, Any]:
    """An optional field keeps its default, or is left out, unless it is the only one."""
    fields, required = _fields(form), member(form, "required")
    content = {}
    for name, field in fields.items():
        if len(fields) == 1 or (isinstance(required, list) and name in required):
            content[name] = _value(field)
        elif "default" in field:
            content[name] = field["default"]
    return content


def _fields(form: object) -> dict[str, dict[str, Any]]:
    fields = member(form, "properties")
    if not isinstance(fields, dict):
        return {}
    return {name: field for name, field in fields.items() if isinstance(field, dict)}


def _value(field: dict[str, Any]) -> Any:
    if (yes := _yes(field)) is not None:
        return yes
    if field.get("default") is not None:
        return field["default"]
    if choices := _choices(field):
        return choices[0]
    match field.get("type"):
        case "array":
            return _choices(field.get("items"))[: max(1, int(_number(field, "minItems", 1)))]
        case "number" | "integer":
            return min(max(1, _number(field, "minimum", 1)), _number(field, "maximum", 2**53))
    shortest = int(min(_number(field, "minLength", 0), _MAX_LENGTH))
    plain = WORD.ljust(shortest, "x")[: int(_number(field, "maxLength", _MAX_LENGTH))]
    return _OF_FORMAT.get(str(field.get("format")), plain)


def _yes(field: dict[str, Any]) -> bool | str | None:
    if field.get("type") == "boolean":
        return True
    return next((it for it in _choices(field) if isinstance(it, str) and _YES.match(it)), None)


def _choices(field: object) -> list[Any]:
    if isinstance(plain := member(field, "enum"), list):
        return plain
    titled = member(field, "oneOf") or member(field, "anyOf")
    constants = (member(it, "const") for it in titled) if isinstance(titled, list) else ()
    return [it for it in constants if it is not None]


def _number(field: dict[str, Any], key: str, default: float) -> float:
    value: Any = field.get(key)
    return value if type(value) in (int, float) and abs(value) <= 2**53 else default
