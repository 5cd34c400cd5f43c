"""Reading a validator's error: which places in a JSON value it refuses, and what it wants there."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from adlc.guess.seeds.kinds import kind_named, of_go_struct
from adlc.model.pointer import ABSENT, Pointer, label, strings

_READ = 200_000
_MAX_DEPTH = 8
_MAX_OBJECTIONS = 300
_MAX_CHOICES = 60
_SHOWN = 4
_MISSING, _INVALID, _UNKNOWN = "missing", "invalid", "not allowed"
_AT = r"(?P<at>[\w.$@\[\]-]{0,200})"
# Each has the place of the value, and what is said of it.
_PLACED = tuple(
    re.compile(pattern, re.M)
    for pattern in (
        # zod's issues, joined into a line
        rf"(?:^|[:,;] ){_AT}: (?=(?P<said>(?:Required|Invalid|Expected|Unrecognized key)"
        r"(?:(?![,;] [\w.]{0,200}: ).){0,600}))",
        # zod's own way to print them
        rf"^✖ (?P<said>.{{1,600}})\n +→ at {_AT}",
        # pydantic
        rf"^(?:{_AT}\n)?  (?P<said>\S.{{0,600}}?) [\[(]type=",
        # Go's encoding/json
        rf"unmarshal [\w .-]{{1,40}} into Go "
        rf"(?:value|struct field \w*\.(?:[A-Z]\w*\.)?{_AT}) (?P<said>of type .{{1,2000}})",
        # msgspec
        rf"(?P<said>Expected `[^`]{{1,80}}`), got `\w+`(?: - at `\${_AT}`)?",
        # serde
        r"invalid type: [^,]{0,200}, (?P<said>expected an? sequence)(?P<at>)",
    )
)
_TYPE = re.compile(
    r"(?:[Ee]xpected|should be an?|is not an?|of type|^Invalid(?! input| option| enum| literal))"
    r" (?:valid |ISO )?`?([\w\[\]*.]+)"
)
_CHOICES = re.compile(r"(?:[Ee]xpected|should be)(?: one of)? (['\"].*?)(?:, received|$)")
_QUOTED = re.compile(r"['\"]([^'\"]{1,200})['\"]")
_ISSUES = re.compile(r"\[\s*\{\s*\"")
# pydantic adds the member of a union to the place.
_MEMBER = re.compile(r"\.(?:str|int|float|bool|(?:list|dict|literal|function-\w+)\[.*)$")


class Objection(NamedTuple):
    at: Pointer
    # For the user, such as "expected date".
    said: str
    # One of those in `kinds`, if the error names it.
    kind: str = ""
    # The values that the error itself offers. `ABSENT` says that the field must go.
    choices: tuple[Any, ...] = ()


def objections_in(error: str) -> list[Objection]:
    """The first for each place. An answer's lists have one item, which stands for all."""
    error, found = unwrapped(error), dict[Pointer, Objection]()
    for each in [*_of_issues(_issues(error))] or _in_words(error):
        at = tuple(0 if isinstance(step, int) else step for step in each.at[:_MAX_DEPTH])
        found.setdefault(at, each._replace(at=at))
        if len(found) == _MAX_OBJECTIONS:
            break
    return list(found.values())


def briefly(error: str) -> str:
    """A validator's error as "close_date: expected date". Any other is left as it is."""
    placed = [f"{label(it.at)}: {it.said}" for it in objections_in(error) if it.at]
    more = f", and {len(placed) - _SHOWN} more" if placed[_SHOWN:] else ""
    return "; ".join(placed[:_SHOWN]) + more or error


def unwrapped(error: str) -> str:
    """An error is often a string inside some JSON."""
    with suppress(ValueError, RecursionError):
        if isinstance(wrapped := json.loads(error[:_READ]), dict):
            return "\n".join(text for _, text in strings(wrapped, items=3))
    return error[:_READ]


def _issues(error: str) -> Any:
    if start := _ISSUES.search(error):
        with suppress(ValueError, RecursionError):
            return json.JSONDecoder().raw_decode(error, start.start())[0]
    return []


def _of_issues(issues: Any, above: Pointer = (), depth: int = 0) -> Iterator[Objection]:
    """From zod's list of issues in JSON, each with a `path`."""
    for issue in issues if isinstance(issues, list) and depth < _MAX_DEPTH else ():
        if not isinstance(issue, dict) or not isinstance(path := issue.get("path"), list):
            continue
        at = (*above, *(step for step in path if isinstance(step, str | int)))
        match issue:
            case {"unionErrors": [_, *_] as errors}:
                lists = (it.get("issues") for it in errors if isinstance(it, dict))
                yield from _of_union([[*_of_issues(it, above, depth + 1)] for it in lists])
            case {"errors": [_, *_] as errors}:
                yield from _of_union([[*_of_issues(it, at, depth + 1)] for it in errors])
            case {"options": [_, *_] as choices} | {"values": [_, *_] as choices}:
                yield _one_of(at, choices)
            case {"code": "invalid_literal", "expected": literal}:
                yield _one_of(at, [literal])
            case {"code": "unrecognized_keys", "keys": list(keys)}:
                yield from (Objection((*at, str(key)), _UNKNOWN, "", (ABSENT,)) for key in keys)
            case {"code": "too_small", "minimum": int(least)}:
                yield Objection(at, f"expected at least {least}", "", (_at_least(least, issue),))
            case {"validation": str(name)} | {"format": str(name)} | {"expected": str(name)}:
                yield from _of_sentence(at, f"expected {name}")
            case _:
                yield Objection(at, _INVALID)


def _of_union(branches: list[list[Objection]]) -> list[Objection]:
    """The branch that is nearest to being met. Those as near offer their values too."""
    nearest = min(filter(None, branches), key=len, default=[])
    if len(nearest) != 1 or not nearest[0].choices:
        return nearest
    alike = (it[0] for it in branches if len(it) == 1 and it[0].at == nearest[0].at)
    return [_one_of(nearest[0].at, [choice for it in alike for choice in it.choices])]


def _one_of(at: Pointer, choices: list[Any]) -> Objection:
    shown = " or ".join(str(it) for it in choices[:3] if it is not ABSENT)
    return Objection(at, f"expected {shown}", "", tuple(choices[:_MAX_CHOICES]))


def _at_least(least: int, issue: dict[str, Any]) -> Any:
    if "string" in issue.values():
        return ("sample " * min(least, 1_000))[: least + 6].strip()
    return [{}] if "array" in issue.values() else least + 1


def _in_words(error: str) -> Iterator[Objection]:
    for pattern in _PLACED:
        for match in pattern.finditer(error):
            place = match["at"] or ""
            place = _MEMBER.sub("", place) if "type=" in match[0] else place
            steps = re.findall(r"[^.\[\]]+", place)
            at = tuple(0 if step.isdecimal() and len(step) < 4 else step for step in steps)
            yield from _of_sentence(at, match["said"])


def _of_sentence(at: Pointer, said: str) -> Iterator[Objection]:
    if said.startswith("Unrecognized key"):
        keys = _QUOTED.findall(said)
        yield from (Objection((*at, key), _UNKNOWN, "", (ABSENT,)) for key in keys)
    elif said.lower().startswith("extra "):
        yield Objection(at, _UNKNOWN, "", (ABSENT,))
    elif said.startswith("of type") and (fields := of_go_struct(said)):
        yield Objection(at, "expected object", "object", (fields,))
    elif (listed := _CHOICES.search(said)) and (choices := _QUOTED.findall(listed[1])):
        yield _one_of(at, choices)
    elif kind := _kind_in(said):
        yield Objection(at, f"expected {kind}", kind)
    elif re.search("(?i)required|undefined|nonoptional", said):
        yield Objection(at, _MISSING)
    else:
        yield Objection(at, _INVALID if said.startswith("Invalid") else said[:80])


def _kind_in(said: str) -> str:
    if "exact dates" in said:
        return "date"
    named = _TYPE.search(said)
    kind = kind_named(named[1]) if named else ""
    # Go names a struct by its package.
    return kind or ("object" if said.startswith("of type") else "")
