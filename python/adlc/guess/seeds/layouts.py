"""The common layouts of an API's answer, to try where an error does not say what is wrong."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from adlc.api.bodies import OF_RECORDS, usual_body
from adlc.api.examples import example_of
from adlc.api.shapes import RECORD, is_marked, lists_in
from adlc.mcp.schema import Schema
from adlc.model.names import WORD
from adlc.model.pointer import words
from adlc.model.request import Request

WEB_PAGE = (
    f"<!doctype html><html><body><main><h1>{WORD}</h1><p>{WORD}</p>"
    f"<h2>{WORD}</h2><p>{WORD}</p></main></body></html>"
)
_COLUMN_TYPES = ("text", "string", "number", "date", "email", "url")


def likely_names(request: Request, tool: str) -> list[str]:
    """What the fields of its answer may be called: the words of its route, and the tool's."""
    last = [word for segment in request.path.split("/")[-3:] for word in words(segment)]
    named = (w for w in (*reversed(last), *words(tool)[1:]) if w.isalpha() and w != WORD)
    return list(dict.fromkeys(named))[:6]


def with_items(
    body: Any, given: Mapping[str, Any], names: Sequence[str], request: Request
) -> Iterator[Any]:
    """Answers like `body` whose lists hold records. `given` are the call's arguments."""
    if request.graphql or lists_in(body):
        yield body
        return
    if isinstance(body, dict):
        yield _filled(body, _item(given), names)
    if body == [] or body == usual_body(request):
        yield [_item(given)]


def layouts(
    body: Any, given: Mapping[str, Any], names: Sequence[str], *, is_first: bool
) -> Iterator[Any]:
    """Answers that hold an item. Unless `body` `is_first`, they keep what it has."""
    item = _item(given)
    if isinstance(body, dict):
        yield _filled(body, item, names)
    if body == []:
        yield [item]
    # A validator answers a wrong type with those that it knows.
    if (deeper := _with_inner_items(body, WORD)) != body:
        yield deeper
    if is_first and isinstance(body, dict):
        singles = ("data", "result", *(name.removesuffix("s") for name in names))
        yield from ([item], {**item, **body, **dict.fromkeys(singles, item)}, [])
        # The usual answer may lack a flag, or have a list where the API has an object.
        yield from ({**body, "status": "success"}, item)
        yield WEB_PAGE


def with_columns(body: Any) -> Iterator[Any]:
    """For a tool that looks for a column of some type, among a table's."""
    return (_with_inner_items(body, kind) for kind in _COLUMN_TYPES)


def as_declared(body: Any, output_schema: Mapping[str, Any] | None, host: str) -> Iterator[Any]:
    """A tool often hands on the API's answer, whole or under one name."""
    if not output_schema:
        return
    schema = Schema(output_schema)
    whole = example_of(schema, schema.document, host)
    if not isinstance(whole, dict):
        return
    for example in (whole, *(whole.values() if len(whole) == 1 else ())):
        if example and isinstance(example, dict):
            yield {**(body if isinstance(body, dict) else {}), **_with_records(example)}
        elif example and isinstance(example, list) and isinstance(example[0], dict):
            yield _with_records(example)


def _with_records(example: Any) -> Any:
    """The outermost objects that have an id or a name are marked."""
    if isinstance(example, list):
        return [_with_records(item) for item in example]
    if not isinstance(example, dict):
        return example
    if example.keys() & OF_RECORDS:
        return {**example, RECORD: True}
    return {name: _with_records(value) for name, value in example.items()}


def _item(given: Mapping[str, Any]) -> dict[str, Any]:
    """One with the names and the id that the tool was `given`."""
    shown = {k: v for k, v in given.items() if isinstance(v, str | int)}
    ids = (value for key, value in shown.items() if key.lower().endswith(("id", "key")))
    labels = dict.fromkeys(("name", "title", "key", "slug", "uid"), WORD)
    return {"id": str([*ids, 1][-2:][0]), **labels, **shown, RECORD: True}


def _filled(body: dict[str, Any], item: dict[str, Any], names: Sequence[str]) -> dict[str, Any]:
    empty = [name for name, value in body.items() if value == []]
    plurals = [name for name in names if name.endswith("s") and name not in body]
    return {**item, **body, **{name: [item] for name in (*empty, *plurals)}}


def _with_inner_items(value: Any, kind: str, depth: int = 0) -> Any:
    """A copy with an item of this type in each empty list below the top."""
    if isinstance(value, dict):
        return {name: _with_inner_items(it, kind, depth + 1) for name, it in value.items()}
    if value == [] and depth > 1:
        return [{"id": "1", "name": WORD, "type": kind}]
    is_of_records = isinstance(value, list) and value and is_marked(value[0])
    return [_with_inner_items(value[0], kind, depth + 1)] if is_of_records else value
