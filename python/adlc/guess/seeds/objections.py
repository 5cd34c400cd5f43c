"""Correcting a JSON value by what an error says of it: a missing field, or a wrong type."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from typing import Any, NamedTuple

from adlc.api.bodies import sample_of, usual_body
from adlc.api.pages import tells_of_pages
from adlc.api.shapes import RECORD, lists_in
from adlc.model.names import WORD
from adlc.model.pointer import ABSENT, Pointer, key_of, strings, value_at, walk, words
from adlc.model.request import Request

_READ = 200_000
_MAX_DEPTH = 8
_BRIEF = 200
_TYPES: tuple[tuple[str, Any], ...] = (
    (r"array|list|sequence|\[\]", []),
    (r"bool", False),
    (r"number|u?int|float|[iuf]\d\d", 1),
    (r"date|time", "2024-01-15T10:30:00Z"),
    (r"str", ""),
    (r"null", None),
)
# Each has the place of the value, and perhaps the type that was wanted there.
_PLACED = tuple(
    re.compile(pattern, re.M)
    for pattern in (
        r"(?:^|[:,;] )(?P<at>[\w.]*): (?:Required|(?:Invalid input: )?[Ee]xpected (?P<type>\w+))",
        r"(?:^|[:,;] )(?P<at>[\w.]+): [\w .:]{0,30}xpected (?:one of )?['\"](?P<choice>[^'\"]+)",
        r"(?:^|[:,;] )(?P<at>[\w.]+): (?P<invalid>Invalid input)(?=,|;|$)",
        r"^(?P<at>[\w.]*)\n +(?:Field required|Input should be an? (?:valid )?(?P<type>\w+))",
        r"unmarshal \w+ into Go (?:value|struct field \w*\.?(?P<at>[\w.]*)) of type (?P<type>\S+)",
        r"invalid type: [^,]*, expected an? (?P<type>sequence)(?P<at>)",
    )
)
_MISSING = re.compile(
    r"""(?:KeyError:|missing field|: |^)\s*['"`](\w+)['"`](?:\s*$| at line| is a required)""", re.M
)
_OF_NOTHING = re.compile(r"of (?:undefined|null) \(reading '(\w+)'\)|destructure property '(\w+)'")
_NO_LIST = re.compile(
    r"(\w+)(?: is not iterable|\)?\.(?:map|filter|find|forEach|slice) is not a f)"
)
_OF_LISTS = re.compile(r"\d+|length|map|filter|find|forEach|slice|some|join|reduce|sort|includes")
_TIME = re.compile(r"\d{4}-\d\d-\d\dT")
_PAGE = f"<!doctype html><html><body><main><h1>{WORD}</h1><p>{WORD}</p></main></body></html>"


class Objection(NamedTuple):
    """`wanted` is a value of the right type, or `ABSENT` if the error does not say."""

    at: Pointer
    wanted: Any


def corrected(body: Any, error: str, host: str, names: Sequence[str]) -> Iterator[Any]:
    """Copies of `body` that may do better. `names` are guesses at a field that goes unnamed."""
    error = _unwrapped(error[:_READ])
    otherwise: Any
    for otherwise in (ABSENT, [], {}):
        better = deepcopy(body)
        for at, wanted in (*_of_validator(error), *_in_words(error, otherwise)):
            better = _with(better, at, _value(at, wanted, host, value_at(body, at)))
        if better != body:
            yield better
    for name in _MISSING.findall(error)[:1]:
        item = {"id": "1", "name": "sample"}
        values = [sample_of(name, host), [item], item]
        for value in values[:: -1 if name.endswith("s") else 1]:
            yield _everywhere(body, {name: value})
    for match in [*_OF_NOTHING.finditer(error)][:1]:
        field = match[1] or match[2]
        value = [] if _OF_LISTS.fullmatch(field) else {field: sample_of(field, host)}
        parents = [*names, *(name.removesuffix("s") for name in names), "data", "result", "object"]
        yield _everywhere(body, dict.fromkeys(parents, value))
        yield _everywhere(body, {field: sample_of(field, host)})
    for name in _NO_LIST.findall(error)[:1]:
        if isinstance(body, dict):
            yield {**body, name: []}
    # As in "no key in the response".
    if len(error) < _BRIEF:
        named = dict.fromkeys(word for word in words(error) if word.isalpha() and len(word) > 2)
        yield _everywhere(
            body, {word: sample_of(word, host) for word in named if word[:5] != "error"}
        )


def with_missing(arguments: dict[str, Any], error: str) -> dict[str, Any]:
    """A copy with a plain value for each field that a validator misses in a nested object."""
    completed = deepcopy(arguments)
    for at, wanted in _of_validator(_unwrapped(error)):
        is_nested = len(at) > 1 and isinstance(value_at(arguments, at[:-1]), dict)
        if is_nested and value_at(arguments, at) is ABSENT and not wanted:
            _with(completed, at, "sample" if wanted == "" else deepcopy(wanted))
    return completed


def _unwrapped(error: str) -> str:
    """An error is often a string inside some JSON."""
    with suppress(ValueError, RecursionError):
        if isinstance(wrapped := json.loads(error), dict):
            return "\n".join(text for _, text in strings(wrapped, items=3))
    return error


def _value(at: Pointer, wanted: Any, host: str, refused: Any) -> Any:
    usual = sample_of(key_of(at), host)
    if usual is None and wanted in (ABSENT, "") and tells_of_pages(key_of(at)):
        return "" if refused is None else None  # Any other cursor would lead on for ever.
    if refused == usual and isinstance(usual, str) and _TIME.match(usual) and wanted is ABSENT:
        return usual[:10]
    if wanted is ABSENT or wanted == "":
        return usual if isinstance(usual, str) or (wanted is ABSENT and usual) else "sample"
    return deepcopy(wanted)


def _of_validator(error: str) -> Iterator[Objection]:
    """From a list of issues in JSON, each with a `path`. Of a union, the first branch is met."""
    issues: list[Any] = []
    if start := re.search(r"\[\s*\{\s*\"", error):
        with suppress(ValueError, RecursionError):
            issues = json.JSONDecoder().raw_decode(error, start.start())[0]
    pending: list[tuple[Pointer, Any]] = [((), issue) for issue in issues]
    for above, issue in pending:
        if not isinstance(issue, dict) or not isinstance(path := issue.get("path"), list):
            continue
        at = (*above, *(step for step in path if isinstance(step, str | int)))[:_MAX_DEPTH]
        match issue:
            case {"unionErrors": [{"issues": list(inner)}, *_]}:
                pending += [(above, each) for each in inner]
            case {"errors": [list(inner), *_]}:
                pending += [(at, each) for each in inner]
            case {"options": [first, *_]} | {"values": [first, *_]}:
                yield Objection(at, first)
            case {"code": "invalid_literal", "expected": literal}:
                yield Objection(at, literal)
            case {"code": "too_small", "minimum": int(least)} if "string" in issue.values():
                yield Objection(at, ("sample " * min(least, 1_000))[: least + 6].strip())
            case {"expected": str(kind)}:
                choice = re.match(r"'([^']*)'", kind)
                yield Objection(at, choice[1] if choice else _of_type(kind))
            case {"validation": str(form)} | {"format": str(form)}:
                usual = sample_of(form.replace("datetime", "time"), "example.invalid")
                yield Objection(at, usual[:10] if form == "date" else usual)


def _in_words(error: str, otherwise: Any) -> Iterator[Objection]:
    """`otherwise` is for a value that is there, and is only called invalid."""
    for pattern in _PLACED:
        for match in pattern.finditer(error):
            said = match.groupdict()
            steps = [*filter(None, (said["at"] or "").split("."))][:_MAX_DEPTH]
            at = tuple(int(step) if step.isdecimal() and len(step) < 3 else step for step in steps)
            if said.get("choice") or said.get("type"):
                yield Objection(at, said.get("choice") or _of_type(said["type"]))
            elif at:
                yield Objection(at, otherwise if "invalid" in said else ABSENT)


def _of_type(name: str) -> Any:
    return next((value for pattern, value in _TYPES if re.match(pattern, name.lstrip("*"))), {})


def _with(body: Any, at: Pointer, value: Any) -> Any:
    """`body` itself, changed. An error may leave out the lists on the way."""
    if not at:
        return [body] if value == [] and isinstance(body, dict) and body.get("name") else value
    step, rest = at[0], at[1:]
    if isinstance(step, int) or (isinstance(body, list) and body):
        first = body[0] if isinstance(body, list) and body else {}
        return [_with(first, rest if isinstance(step, int) else at, value)]
    body = body if isinstance(body, dict) else {}
    body[step] = _with(body.get(step), rest, value)
    return body


def _everywhere(body: Any, fields: dict[str, Any]) -> Any:
    """A copy in which every object near the top has these fields."""
    copy = json.loads(json.dumps(body))
    places = [(), *(at for at, _ in walk(copy, 1) if len(at) <= 3)]
    for place in [value for at in places if isinstance(value := value_at(copy, at), dict)]:
        for name, value in fields.items():
            if isinstance(value, dict) and isinstance(place.get(name), dict):
                place[name] |= value
            elif place.get(name) in (None, []):
                place[name] = deepcopy(value)
    return copy


def _item(given: Mapping[str, Any]) -> dict[str, Any]:
    """One with the names and the id that the tool was `given`."""
    shown = {k: v for k, v in given.items() if isinstance(v, str | int)}
    ids = (value for key, value in shown.items() if key.lower().endswith(("id", "key")))
    labels = dict.fromkeys(("name", "title", "key", "slug", "uid"), WORD)
    return {"id": str([*ids, 1][-2:][0]), **labels, **shown, RECORD: True}


def with_items(
    body: Any, given: Mapping[str, Any], names: list[str], request: Request
) -> Iterator[Any]:
    """Answers like `body` whose lists hold records."""
    if request.graphql or lists_in(body):
        yield body
        return
    if isinstance(body, dict):
        yield next(shapes(body, given, names, is_first=False))
    if body == [] or body == usual_body(request):
        yield [_item(given)]


def shapes(body: Any, given: Mapping[str, Any], names: list[str], is_first: bool) -> Iterator[Any]:
    """Answers that hold an item."""
    item = _item(given)
    if isinstance(body, dict):
        empty = [name for name, value in body.items() if value == []]
        plurals = [name for name in names if name.endswith("s") and name not in body]
        yield {**item, **body, **{name: [item] for name in (*empty, *plurals)}}
    if is_first:
        singles = ("data", "result", *(name.removesuffix("s") for name in names))
        yield from ([item], {**item, **body, **dict.fromkeys(singles, item)}, [], _PAGE)
