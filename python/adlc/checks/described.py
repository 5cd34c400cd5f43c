"""The check that a valid call sends only what the API's OpenAPI description allows.

A value that adlc made up and the tool passed on is no fault, unless the tool's schema lists it.
"""

import json
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from adlc.api.records import UNKNOWN_FIELD
from adlc.checks.check import Controls, Failure, Ruling, check
from adlc.ledger.ledger import Ledger
from adlc.model.case import BASELINE
from adlc.model.names import WORD
from adlc.model.pointer import walk
from adlc.model.request import Objection, Request

_PLAIN = (BASELINE, "optional_argument", "other_choice")
_MAX_ITEMS = 20


def _by_faults(seen: Ledger, found: Failure) -> str:
    return f"{seen.tool.name}: {', '.join(sorted({_outline(*it) for it in _faults(seen)}))}"


def _objections_in(found: Failure) -> set[str]:
    requests = (it for it in found.effects if isinstance(it, Request))
    return {_outline(request, it) for request in requests for it in request.objections}


@check(
    "error",
    "a valid call sent a request that the API's description forbids",
    "Send what the API takes, or narrow the tool's schema to that. If the API does take this "
    "request, correct its description.",
    cause=_by_faults,
    once_for=_by_faults,
    # A call that fails as its seed does may have a fault of its own too.
    differs_by=_objections_in,
    # With fewer arguments, it may be another fault that is left.
    shrinkable=False,
)
def invalid_request(seen: Ledger, controls: Controls) -> Ruling:
    if seen.case.strategy not in _PLAIN or not (faults := [*_faults(seen)]):
        return None
    if seen.tool.schema.forbids(seen.arguments):
        return None
    lines = (f"{_operation(request)}: {it.where} {it.fault}" for request, it in faults)
    return Failure("\n".join(dict.fromkeys(lines)), tuple(dict.fromkeys(it for it, _ in faults)))


def _operation(request: Request) -> str:
    return request.described.name if request.described else request.method


def _outline(request: Request, objection: Objection) -> str:
    """The same whatever values the request had."""
    return f"{_operation(request)} {objection.where} ({objection.kind})"


def _faults(seen: Ledger) -> Iterator[tuple[Request, Objection]]:
    for request in seen.requests:
        if request.objections and not seen.is_habit(request):
            own = (it for it in request.objections if not _is_excused(seen, request, it))
            yield from ((request, it) for it in own)


def _is_excused(seen: Ledger, request: Request, objection: Objection) -> bool:
    free = [*_free_values(seen)]
    if objection.kind == "route elsewhere":
        others = (it for outcome in seen.outcomes for it in outcome.requests)
        if not any(it.described and it.host == request.host for it in others):
            return True
    if objection.kind in ("route", "route elsewhere"):
        # Such a value is a part of the route, or all of it.
        paths = (it for it in free if isinstance(it, str) and ("/" in it or not it))
        url = f"{request.host}{unquote(request.target)}"
        if any(it.rpartition("://")[2].strip("/") in url for it in paths):
            return True
        if unquote(request.path).strip("/") in free:
            return True
    if objection.kind != "missing" and _is_written_back(request, objection):
        return True
    given = [*free, *seen.setting.launch]
    return any(_is_passed_on(value, given, objection) for value in objection.values)


def _free_values(seen: Ledger) -> Iterator[Any]:
    """Those that the tool's schema left to the caller, with the names of the fields that it did."""
    schema = seen.tool.schema
    for at, value in walk(seen.arguments, items=_MAX_ITEMS):
        node = schema.at(seen.arguments, at)
        if isinstance(at[-1], str):
            is_listed = at[-1] in schema.at(seen.arguments, at[:-1]).get("properties", ())
            yield from () if is_listed else (at[-1],)
        is_closed = node.keys() & {"enum", "const", "properties"} or node["type"] == "boolean"
        if not is_closed or node.get("properties") == {}:
            yield value
            yield from _parsed(value)


def _parsed(value: Any) -> Iterator[Any]:
    """What a text holds, where the tool takes JSON as text."""
    if isinstance(value, str) and value[:1] in ("{", "["):
        try:
            inner = json.loads(value)
        except (ValueError, RecursionError):
            return
        yield inner
        yield from (it for at, item in walk(inner, _MAX_ITEMS) for it in (at[-1], item))


def _is_passed_on(value: Any, given: list[Any], objection: Objection) -> bool:
    """The stand-in's answers are made up too, and hold `WORD`."""
    if not isinstance(value, str):
        return any(it == value and isinstance(it, bool) == isinstance(value, bool) for it in given)
    texts = [str(it) for it in given if objection.is_text or isinstance(it, str)]
    if value.lower() in map(str.lower, texts) or value == UNKNOWN_FIELD:
        return True
    # Another text in the same place might have been right, unless no text would be.
    if objection.kind == "type" and not objection.is_text:
        return value == WORD
    return any(len(it) > 3 and it.lower() in value.lower() for it in (*texts, WORD))


def _is_written_back(request: Request, objection: Objection) -> bool:
    """It came from a record of the stand-in's, which need not be as the API would have it."""
    old = request.edit.old if request.edit else None
    fields = walk({name: it for name, it in (old or {}).items() if name != "id"}, _MAX_ITEMS)
    is_of_name = objection.kind == "unknown"
    return any((at[-1] if is_of_name else it) in objection.values for at, it in fields)
