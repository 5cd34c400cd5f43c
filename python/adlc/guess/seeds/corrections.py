"""Correcting a JSON value by what an error says of it."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from copy import deepcopy
from typing import Any

from adlc.api.bodies import TIME, sample_of
from adlc.api.records import UNKNOWN_FIELD
from adlc.api.shapes import RECORD, is_marked, lists_in, with_marks
from adlc.guess.seeds.kinds import ANY_HOST, values_for
from adlc.guess.seeds.objections import Objection, objections_in, unwrapped
from adlc.model.names import WORD
from adlc.model.pointer import ABSENT, Pointer, key_of, value_at, walk, with_strings, words

_BRIEF = 200
_MAX_TURNS = 8
_MAX_PARTS = 2
_MISSING = re.compile(
    r"(?:KeyError:|missing (?:required )?field|: |^) ?['\"`](\w+)['\"`]"
    r"(?: *$| at line| is a required)",
    re.M,
)
_SUBSCRIPTS = re.compile(r"(?:\[(?:['\"]\w{1,80}['\"]|0)\]){2,8}")
_OF_NOTHING = re.compile(r"of (?:undefined|null) \(reading '(\w+)'\)|destructure property '(\w+)'")
_NO_LIST = re.compile(
    r"\b(\w+)(?: is not iterable|\)?\.(?:map|filter|find|forEach|slice) is not a f)"
)
_OF_LISTS = re.compile(r"\d+|length|map|filter|find|forEach|slice|some|join|reduce|sort|includes")
_OTHER_VALUE = re.compile(
    r"\b(?P<field>type|kind|status|state|mode|role|version)\b[^,\n]{0,40}"
    r"(?:, (?:not|expected|want)|must be|should be) ['\"]?(?P<value>[\w.-]*\w)"
)
_UNPARSED = {
    "1": re.compile(r"(?:for int\(\) with base 10|to float|Atoi: parsing):? ['\"]([^'\"]+)"),
    TIME: re.compile(r"(?:isoformat string|parsing time):? ['\"]([^'\"]+)"),
}
_IS_OVER = re.compile(r"(?i)completed?|succe(ss|ssful|eded)|done|finished|ready")
_COMMON_PARENTS = ("data", "result", "object")


def corrected(body: Any, error: str, host: str, names: Sequence[str]) -> Iterator[Any]:
    """Copies of `body` that may do better. `names` are guesses at a field that goes unnamed."""
    yield from as_told(body, objections_in(error), host)
    yield from as_hinted(body, error, host, names)
    yield from with_words(body, error, host)


def as_told(
    body: Any, objections: Sequence[Objection], host: str, liked: Collection[str] = ()
) -> Iterator[Any]:
    """Each copy has the next value at every place, for when the complaint stays the same.

    Of the values that a validator offers, those with one of the `liked` words go first.
    """
    whole: list[Pointer] = [()]
    for turn in range(_MAX_TURNS):
        for parts in [*_validated_parts(body, objections)] if turn == 0 else [whole]:
            better = deepcopy(body)
            for part in parts:
                for each in objections:
                    better = _met(better, each._replace(at=(*part, *each.at)), turn, host, liked)
            if better != body:
                yield better


def as_hinted(body: Any, error: str, host: str, names: Sequence[str]) -> Iterator[Any]:
    """For an error of the server's own code, which names a field but not its place."""
    error = unwrapped(error)
    for name in _MISSING.findall(error)[-1:]:
        # A traceback shows the line, as in `me["user"]["login"]`.
        for chain in [it for it in _SUBSCRIPTS.findall(error) if name in it][-1:]:
            at = tuple(0 if it == "0" else it for it in re.findall(r"\w+", chain))
            yield _with(deepcopy(body), at, values_for(key_of(at), "", host)[0])
        yield from (_everywhere(body, {name: value}) for value in _forms(name, host))
    if match := _OF_NOTHING.search(error):
        field = match[1] or match[2]
        usual = values_for(field, "", host)[0]
        value = [] if _OF_LISTS.fullmatch(field) else {field: usual}
        in_source = re.findall(rf"\.(\w+)\.{field}\b", error)[:1]
        parents = [*names, *(name.removesuffix("s") for name in names), *_COMMON_PARENTS]
        yield _everywhere(body, dict.fromkeys(in_source or parents, value))
        yield _everywhere(body, {field: usual})
    for name in _NO_LIST.findall(error)[:1]:
        if isinstance(body, dict):
            yield {**body, name: []}
            # A name with no dot before it is a variable, which may hold the whole answer.
            yield from [] if f".{name}" in error else [[WORD]]
    for better, pattern in _UNPARSED.items():
        for refused in pattern.findall(error)[:1]:
            yield _swapped(body, refused, better)
    if (match := _OTHER_VALUE.search(error[: 5 * _BRIEF])) and not objections_in(error):
        yield _everywhere(body, {match["field"]: match["value"]}, replaces=True)


def with_words(body: Any, error: str, host: str) -> Iterator[Any]:
    """For an error such as "no key in the response"."""
    if len(error := unwrapped(error)) < _BRIEF:
        named = [it for it in words(error) if it.isalpha() and len(it) > 2 and it[:5] != "error"]
        yield _everywhere(body, {word: sample_of(word, host) for word in named})
        yield _everywhere(body, {word: _forms(word, host)[word[-1] != "s"] for word in named})


def with_missing(arguments: dict[str, Any], error: str) -> dict[str, Any]:
    """A copy with a plain value for each field that a validator misses in a nested object."""
    completed = deepcopy(arguments)
    for at, _, kind, _ in objections_in(error):
        is_nested = len(at) > 1 and isinstance(value_at(arguments, at[:-1]), dict)
        is_plain = kind in ("string", "array", "object", "boolean")
        if is_nested and is_plain and value_at(arguments, at) is ABSENT:
            _with(completed, at, WORD if kind == "string" else values_for("", kind, "")[0])
    return completed


def _swapped(body: Any, old: str, new: str) -> Any:
    return with_strings(body, lambda text: new if text == old else text)


def _forms(name: str, host: str) -> list[Any]:
    item = {"id": "1", "name": WORD}
    plain = values_for(name, "", host)[0]
    return [[item], item, plain] if name.endswith("s") and plain == WORD else [plain, item, [item]]


def _validated_parts(body: Any, objections: Sequence[Objection]) -> Iterator[list[Pointer]]:
    """A server may validate a part of the answer, and its error then counts from there."""
    lists = [at for at in lists_in(body) if at]
    if lists and all(it.at[:1] == (0,) for it in objections):
        yield lists
    yield [()]
    if isinstance(body, dict) and all(it.at and it.at[0] != 0 for it in objections):
        objects = [(name,) for name, value in body.items() if isinstance(value, dict)]
        yield from filter(None, ([(*at, 0) for at in lists], [*objects[-_MAX_PARTS:]]))


def _met(body: Any, objection: Objection, turn: int, host: str, liked: Collection[str]) -> Any:
    at, _, kind, choices = objection
    if key_of(at) == UNKNOWN_FIELD:
        return with_marks(body, {RECORD: False})
    if ABSENT in choices:
        return _with(body, at, ABSENT)
    refused = value_at(body, at)
    # A tool may ask again and again until the work is over.
    offered = sorted(choices, key=lambda it: not _IS_OVER.fullmatch(str(it)))
    offered.sort(key=lambda it: not any(word in liked for word in words(str(it))))
    values = with_strings(offered, lambda text: text.replace(ANY_HOST, host))
    values = values or (values_for(key_of(at), kind, host) if at or kind else [[], {}])
    # Those up to the refused one have had their turn.
    same = (n for n, it in enumerate(values) if type(it) is type(refused) and it == refused)
    left = values[next(same, -1) + 1 :]
    return _with(body, at, _keeping(refused, deepcopy(left[turn]))) if left[turn:] else body


def _keeping(refused: Any, value: Any) -> Any:
    """A record stays one when it goes into a list, or comes out of one."""
    if value == [] and isinstance(refused, dict) and refused.get("name"):
        return [refused]
    if isinstance(value, dict) and isinstance(refused, list) and refused and is_marked(refused[0]):
        return {**refused[0], **value}
    return value


def _with(body: Any, at: Pointer, value: Any) -> Any:
    """`body` itself, changed. An error may leave out the lists on the way."""
    if not at:
        return body if value is ABSENT else value
    step, rest = at[0], at[1:]
    if isinstance(step, int) or (isinstance(body, list) and body):
        first = body[0] if isinstance(body, list) and body else {}
        return [_with(first, rest if isinstance(step, int) else at, value)]
    body = body if isinstance(body, dict) else {}
    body[step] = _with(body.get(step), rest, value)
    if value is ABSENT and not rest:
        del body[step]
    return body


def _everywhere(body: Any, fields: dict[str, Any], *, replaces: bool = False) -> Any:
    """A copy in which every object near the top has these fields."""
    copy = json.loads(json.dumps(body))
    places = [(), *(at for at, _ in walk(copy, 1) if len(at) <= 3)]
    for place in [value for at in places if isinstance(value := value_at(copy, at), dict)]:
        for name, value in fields.items():
            is_nested = isinstance(value, dict | list)
            if isinstance(value, dict) and isinstance(place.get(name), dict):
                place[name] |= value
            elif replaces or place.get(name) is None or (place[name] == [] and is_nested):
                place[name] = deepcopy(value)
    return copy
