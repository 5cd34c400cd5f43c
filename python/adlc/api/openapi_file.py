"""Reading the file of an OpenAPI description into JSON's own types."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from adlc.model.documents import MAX_NESTING, parse_json, read_text
from adlc.model.errors import InputError

_MAX_ALIASED = 1_000_000
_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,99})(\.\d+)?([eE][-+]?\d{1,2})?", re.A)


def read_document(path: Path) -> dict[str, Any]:
    document = _parsed(read_text(path), str(path))
    fields = document if isinstance(document, dict) else {}
    if "swagger" in fields:
        raise InputError(
            f"{path}: this is Swagger 2, and adlc reads OpenAPI 3. "
            "Convert it, for example with `npx swagger2openapi`"
        )
    if "openapi" not in fields:
        raise InputError(f"{path}: not an OpenAPI description: it has no key `openapi`")
    if not re.match(r"3(\.|$)", version := str(fields["openapi"])):
        raise InputError(f"{path}: adlc reads OpenAPI 3, and this is version {version[:20]!r}")
    return fields


def _parsed(text: str, source: str) -> Any:
    if text.lstrip()[:1] in ("{", ""):
        # This is the faster, and takes the repeated keys that published files have.
        with suppress(ValueError, RecursionError):
            return json.loads(text)
        return parse_json(text, source)
    try:
        return _Yaml(text, source).document()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{source}: line {line}: not YAML: {error.problem}") from None
    except (yaml.YAMLError, UnicodeError):
        raise InputError(f"{source}: not YAML: it holds a control character") from None


class _Yaml:
    """Values from the parser's events, by YAML 1.2, in which keys, dates and `no` are text.

    PyYAML's loader follows 1.1, is several times slower, and bounds neither depth nor aliases.
    """

    def __init__(self, text: str, source: str) -> None:
        parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
        self._events: Iterator[Any] = yaml.parse(text, parser)
        self._source = source
        # Each with the number of values in it.
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._written = self._aliased = 0

    def document(self) -> Any:
        first = next((it for it in self._events if isinstance(it, yaml.NodeEvent)), None)
        return first and self._value(first, 0)

    def _value(self, event: Any, depth: int) -> Any:
        if depth > MAX_NESTING:
            raise self._error(event, f"nested deeper than the limit of {MAX_NESTING} levels")
        kind, before = type(event), self._written + self._aliased
        if kind is yaml.AliasEvent:
            return self._alias(event)
        self._written += 1
        if kind is yaml.ScalarEvent:
            value = _plain(event.value) if event.implicit[0] else event.value
        elif kind is yaml.SequenceStartEvent:
            value = [self._value(it, depth + 1) for it in self._until(yaml.SequenceEndEvent)]
        else:
            value = self._mapping(depth + 1)
        if event.anchor:
            self._anchors[event.anchor] = value, self._written + self._aliased - before
        return value

    def _mapping(self, depth: int) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        for event in self._until(yaml.MappingEndEvent):
            is_text = type(event) is yaml.ScalarEvent and not event.anchor
            key = event.value if is_text else self._value(event, depth)
            if isinstance(key, dict | list):
                raise self._error(event, "a key must be text; put it in quotes")
            value = self._value(next(self._events), depth)
            if key != "<<":
                fields[str(key)] = value
                continue
            for merged in value if isinstance(value, list) else [value]:
                for name, item in merged.items() if isinstance(merged, dict) else ():
                    fields.setdefault(name, item)
        return fields

    def _until(self, end: type) -> Iterator[Any]:
        while type(event := next(self._events)) is not end:
            yield event

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise self._error(event, f"the alias *{event.anchor[:50]} is not defined before it")
        value, size = self._anchors[event.anchor]
        self._aliased += size
        if self._aliased > _MAX_ALIASED:
            raise self._error(event, f"aliases stand for more than {_MAX_ALIASED:,} values")
        return value

    def _error(self, event: Any, cause: str) -> InputError:
        return InputError(f"{self._source}: line {event.start_mark.line + 1}: {cause}")


def _plain(text: str) -> Any:
    return json.loads(text) if _NUMBER.fullmatch(text) else _WORDS.get(text, text)
