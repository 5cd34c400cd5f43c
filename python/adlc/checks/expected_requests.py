"""Holding a call's requests to its spec's `sends` or `no_change`."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qs

from adlc.checks.requests import writing_requests
from adlc.guess.about import guessed
from adlc.ledger.ledger import Ledger
from adlc.model.expectation import NoChange, Sends, expectations_from
from adlc.model.expected_request import ExpectedRequest
from adlc.model.oracle import Expects
from adlc.model.placeholders import filled
from adlc.model.request import Request
from adlc.model.text import printable
from adlc.model.verdict import FILES

_SHOWN_LINES = 20
_SHOWN_VALUE = 100


@dataclass(frozen=True, slots=True)
class NearMiss:
    """A request with the method and the route of an entry, but not its fields."""

    request: Request
    differences: tuple[str, ...]
    writes: bool


@dataclass(frozen=True, slots=True)
class RequestFaults:
    """How a call's requests differ from what its spec allows."""

    unexpected: tuple[Request, ...] = ()
    missing: tuple[ExpectedRequest, ...] = ()
    near_misses: tuple[NearMiss, ...] = ()

    @property
    def wrong_writes(self) -> "RequestFaults":
        """These are faults whatever else the call did, or was kept from doing."""
        return RequestFaults(self.unexpected, (), tuple(it for it in self.near_misses if it.writes))

    @property
    def requests(self) -> tuple[Request, ...]:
        return (*self.unexpected, *(it.request for it in self.near_misses))

    def lines(self) -> list[str]:
        lines = [f"missing request: {_described(entry)}" for entry in self.missing]
        lines += [
            f"wrong request: {_named(it.request)}: {difference}"
            for it in self.near_misses
            for difference in it.differences
        ]
        lines += [f"unexpected request: {_named(request)}" for request in self.unexpected]
        if len(lines) > _SHOWN_LINES:
            lines[_SHOWN_LINES:] = [f"and {len(lines) - _SHOWN_LINES:,} more"]
        return lines


def request_faults(seen: Ledger) -> RequestFaults:
    if (entries := _entries(seen)) is None:
        return RequestFaults()
    writes = _writes(seen)
    # A write that was answered has the first claim to an entry, as nothing else excuses it.
    ordered = sorted(seen.requests, key=lambda it: (not _is_among(it, writes), it.has_failed))
    fitting = [[n for n, entry in enumerate(entries) if _fits(entry, it)] for it in ordered]
    paired = _pairs(fitting)
    # A request that the API refused may be sent again.
    spare = [
        request
        for number, request in enumerate(ordered)
        if number not in paired.values() and not (request.has_failed and fitting[number])
    ]
    missing, near_misses = [], []
    for entry in (entry for n, entry in enumerate(entries) if n not in paired):
        close = [
            NearMiss(it, _differences(entry, it), _is_among(it, writes))
            for it in spare
            if entry.has_route_of(it)
        ]
        if not close:
            missing.append(entry)
            continue
        near_misses.append(min(close, key=lambda it: len(it.differences)))
        spare = [it for it in spare if it is not near_misses[-1].request]
    unexpected = tuple(it for it in spare if _is_among(it, writes))
    return RequestFaults(unexpected, tuple(missing), tuple(near_misses))


def _entries(seen: Ledger) -> Sequence[ExpectedRequest] | None:
    """None if the spec says nothing of requests."""
    if (expects := seen.case.oracle(Expects)) is None:
        return None
    written = filled(expects.expectation, {"{workspace}": str(seen.setting.workspace)}, keys=True)
    expectations = expectations_from(written)
    for each in expectations:
        if isinstance(each, Sends):
            return each.requests
    forbids = any(isinstance(it, NoChange) and it.probe == FILES for it in expectations)
    return () if forbids else None


def _writes(seen: Ledger) -> list[Request]:
    """Those that surely write, and the POSTs that do the work of a tool that is no reader."""
    guess, own = guessed(seen), seen.own_requests

    def is_login(request: Request) -> bool:
        return guess.is_of_session(request) and (guess.logs_in or not seen.is_carried_by(request))

    found = writing_requests(seen)
    if not (guess.tool.is_read_only or guess.tool.kind == "reads"):
        posts = (it for it in guess.carrying if it.may_write and not it.surely_writes)
        found += [it for it in posts if not is_login(it)]
    return [it for it in found if _is_among(it, own)]


def _is_among(request: Request, others: Sequence[Request]) -> bool:
    """Requests that differ only in their bodies are equal, so `in` will not do."""
    return any(request is other for other in others)


def _pairs(fitting: Sequence[Sequence[int]]) -> dict[int, int]:
    """From as many entries as can be to a request each, given the entries that each request fits.

    A request gives up an entry with a wildcard if it can have another.
    """
    paired: dict[int, int] = {}

    def place(request: int, tried: set[int]) -> bool:
        for entry in fitting[request]:
            if entry not in tried:
                tried.add(entry)
                if entry not in paired or place(paired[entry], tried):
                    paired[entry] = request
                    return True
        return False

    for request in range(len(fitting)):
        place(request, set())
    return paired


def _fits(entry: ExpectedRequest, request: Request) -> bool:
    return entry.has_route_of(request) and not _differences(entry, request)


def _differences(entry: ExpectedRequest, request: Request) -> tuple[str, ...]:
    in_query = _in_form(entry.query, request.target.partition("?")[2], "query")
    return (*in_query, *(_in_body(entry.body, request) if entry.body else ()))


def _in_body(wanted: Mapping[str, Any], request: Request) -> list[str]:
    if request.graphql is not None:
        in_variables = [*_in_json(wanted, request.json.get("variables") or {}, "variables")]
        return min(in_variables, [*_in_json(wanted, request.json, "body")], key=len)
    if request.json is not None:
        return [*_in_json(wanted, request.json, "body")]
    if not request.body or "urlencoded" in request.header("content-type"):
        return [*_in_form(wanted, request.body, "body")]
    return ["the body is neither JSON nor a form, or is too long to be kept whole"]


def _in_json(wanted: Any, sent: Any, where: str) -> Iterator[str]:
    if isinstance(wanted, Mapping) and isinstance(sent, dict):
        for name, value in wanted.items():
            if name in sent:
                yield from _in_json(value, sent[name], f"{where}.{name}")
            else:
                yield _absent(f"{where}.{name}", value)
    elif isinstance(wanted, list) and isinstance(sent, list) and len(wanted) == len(sent):
        for number, (value, item) in enumerate(zip(wanted, sent, strict=True)):
            yield from _in_json(value, item, f"{where}[{number}]")
    elif not _is_same(wanted, sent):
        yield _other(where, wanted, sent)


def _in_form(wanted: Mapping[str, Any], encoded: str, where: str) -> Iterator[str]:
    sent = parse_qs(encoded, keep_blank_values=True)
    for name, value in _form_fields(wanted):
        texts = sent.get(name) or sent.get(f"{name}[]", [])
        values = value if isinstance(value, list) else [value]
        if values and not texts:
            yield _absent(f"{where}.{name}", value)
        elif len(values) != len(texts) or not all(map(_is_spelt, values, texts)):
            yield _other(f"{where}.{name}", value, texts if texts[1:] else texts[0])


def _form_fields(fields: Mapping[str, Any], outer: str = "") -> Iterator[tuple[str, Any]]:
    """A form has `{"a": {"b": 1}}` as `a[b]=1`."""
    for name, value in fields.items():
        whole = f"{outer}[{name}]" if outer else name
        if isinstance(value, Mapping):
            yield from _form_fields(value, whole)
        else:
            yield whole, value


def _is_spelt(value: Any, text: str) -> bool:
    if isinstance(value, str):
        return value == text
    try:
        return _is_same(value, json.loads(text))
    except (ValueError, RecursionError):
        return False


def _is_same(wanted: Any, sent: Any) -> bool:
    """Python holds `0 == False`, and JSON does not."""
    return bool(wanted == sent) and isinstance(wanted, bool) == isinstance(sent, bool)


def _absent(where: str, wanted: Any) -> str:
    return f"{printable(where, _SHOWN_VALUE)} is missing, expected {_shown(wanted)}"


def _other(where: str, wanted: Any, sent: Any) -> str:
    return f"{printable(where, _SHOWN_VALUE)} is {_shown(sent)}, expected {_shown(wanted)}"


def _shown(value: Any) -> str:
    return printable(json.dumps(value, ensure_ascii=False), _SHOWN_VALUE)


def _named(request: Request) -> str:
    return printable(f"{request.method} {request.host}{request.target}", 400)


def _described(entry: ExpectedRequest) -> str:
    parts = {"query": entry.query, "body": entry.body}
    fields = " and ".join(f"{part} {_shown(it)}" for part, it in parts.items() if it)
    return printable(str(entry), 400) + (fields and f" with {fields}")
