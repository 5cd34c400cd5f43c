"""What the user's OpenAPI descriptions say of a request: its answer, its meaning and its faults."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from adlc.api.bodies import LISTS, is_login
from adlc.api.examples import example_of
from adlc.api.openapi_objections import objections_to, unlisted_in, writable_fields
from adlc.api.openapi_routes import (
    TEMPLATE,
    Description,
    Route,
    Server,
    json_schema_in,
    mapping,
    misfits,
    segments_of,
)
from adlc.api.pages import is_for_paging, with_paging
from adlc.api.records import LISTED
from adlc.api.shapes import RECORD, lists_in
from adlc.model.request import DECOY, Described, Objection, PutMeaning, Request

_IDS = {"id", "_id", "uid", "gid", "uuid"}
_OF_ENVELOPES = {"ok", "success", "status", "code", "message", "error", "errors"}
_REPLACES = re.compile(r"(?i)\b(replac|overwrit)")
_MERGES = re.compile(
    r"(?i)\bpartial|\bmerge[sd]\b|\b(left|remains?|stays?) (unchanged|untouched|the same)"
    r"|\bonly (the )?(\w+ )?(fields|properties|attributes)\b.{0,80}\b(updated|changed|modified)"
)
_OF_ANOTHER_WAY = re.compile(r"PATCH|(?i:\b(not|no) (\w+ ){0,2}partial|partial \w+ (is|are) not)")
_MAX_ENVELOPES = 3


class _Place(NamedTuple):
    """A route below one of its servers."""

    description: Description
    route: Route
    server: Server

    @property
    def templates(self) -> tuple[str, ...]:
        return (*self.server.base, *self.route.segments)


class Api:
    """All the descriptions of a run. One thread at a time may use it."""

    def __init__(self, descriptions: Sequence[Description] = ()) -> None:
        self._servers = {server for it in descriptions for server in it.servers}
        self._by_length: dict[int, list[_Place]] = {}
        self._described: dict[tuple[int, str], Described] = {}
        for description in descriptions:
            for route in description.routes:
                for place in (_Place(description, route, it) for it in route.servers):
                    self._by_length.setdefault(len(place.templates), []).append(place)

    def read(self, request: Request, *, is_cut: bool = False) -> Request:
        """With what is said of it. If it `is_cut`, the end of its body is not known."""
        if not self._servers or request.host == DECOY or request.graphql or is_login(request):
            return request
        segments = segments_of(request.path)
        places = [*self._places(request.host, segments)]
        if not (own := [it for it in places if it.route.method == request.method]):
            return replace(request, objections=tuple(self._unknown(request, segments, places)))
        place = min(own, key=lambda it: _rank(it, request.host))
        if (key := (id(place.route), request.host)) not in self._described:
            self._described[key] = _described(place.description, place.route, request.host)
        pairs = zip(map(TEMPLATE.fullmatch, place.templates), segments, strict=True)
        in_path = {name[1]: value for name, value in pairs if name}
        found = () if is_cut else objections_to(request, place.description, place.route, in_path)
        unlisted = unlisted_in(request, place.description, place.route)
        return replace(request, described=self._described[key], objections=found, unlisted=unlisted)

    def _places(self, host: str, segments: tuple[str, ...]) -> Iterator[_Place]:
        """A route of nothing but templates would fit a request to any other API."""
        for place in self._by_length.get(len(segments), ()):
            is_telling = any("{" not in it for it in place.templates) or place.server.is_at(host)
            if is_telling and not misfits(place.templates, segments):
                yield place

    def _unknown(
        self, request: Request, segments: tuple[str, ...], places: list[_Place]
    ) -> Iterator[Objection]:
        """Nothing for a path beside the base paths, where another API may well be."""
        above = [server for server in self._servers if server.base == segments[: len(server.base)]]
        if not above or request.method in ("HEAD", "OPTIONS") or ".well-known" in segments:
            return
        is_named = any(it.is_at(request.host) for it in above)
        alike = self._by_length.get(len(segments), ())
        gaps = [
            misfits(it.templates, segments) for it in alike if it.route.method == request.method
        ]
        least = min(map(len, gaps), default=0)
        values = tuple(dict.fromkeys(it for gap in gaps if len(gap) == least for it in gap))
        where, fault = "the route", "is not in the description"
        if places:
            nearest = min(places, key=lambda it: _rank(it, request.host)).route.path
            methods = ", ".join(sorted({it.route.method for it in places}))
            where, fault = "the method", f"is not one that {nearest} has: {methods}"
            values = (request.method,)
        yield Objection("route" if is_named else "route elsewhere", where, fault, values, True)


def _rank(place: _Place, host: str) -> tuple[bool, list[tuple[bool, int]]]:
    """The least is meant: that of this host, and then the one whose literal text comes first."""
    texts = [("{" in it, -len(TEMPLATE.sub("", it))) for it in place.templates]
    return not place.server.is_at(host), texts


def _described(description: Description, route: Route, host: str) -> Described:
    responses = mapping(route.operation.get("responses"))
    successes = [it for it in responses if re.fullmatch(r"2(\d\d|XX|xx)", it, re.A)]
    status = int(successes[0]) if successes and successes[0].isdecimal() else 200
    body = _example(description, route, host)
    is_of_item = bool(route.segments and TEMPLATE.fullmatch(route.segments[-1]))
    shape = _marked(body, route, is_of_item, _MAX_ENVELOPES) if body else None
    has_list = bool(lists_in(shape))
    if has_list:
        shape = with_paging(shape, Request(route.method, host, "/"), LISTED, has_next=False)
    put = _put_meaning(route)
    return Described(
        f"{route.method} {route.path}",
        status,
        shape,
        first_page=_example(description, route, host, has_next=True) if has_list else None,
        is_of_item=is_of_item,
        may_be_empty="204" in successes,
        has_pages=any(map(is_for_paging, _inputs(description, route))),
        put=put,
        kept=_kept(description, route, host) if put == "replaces" else (),
    )


def _example(description: Description, route: Route, host: str, has_next: bool = False) -> Any:
    """Of its first success. None unless that is a JSON object or array."""
    responses = mapping(route.operation.get("responses"))
    first = next((it for status, it in responses.items() if status.startswith("2")), None)
    node = json_schema_in(description.resolved(first or responses.get("default")))
    if first is None or node is None:
        return None
    with suppress(RecursionError):
        body = example_of(description.schema, node, host, has_next=has_next)
        return body if isinstance(body, dict | list) else None
    return None


def _marked(body: Any, route: Route, is_of_item: bool, depth: int) -> Any:
    """The record or the list is the body itself, or is in an envelope that has no id."""
    if isinstance(body, list):
        return [{**body[0], RECORD: False}] if _is_list(body) else body
    if depth and _IDS.isdisjoint(body):
        usual = {*LISTS, "result", "_embedded", *route.segments[-1:]}
        usual |= {it.removesuffix("s") for it in route.segments}
        inner = [name for name, it in body.items() if isinstance(it, dict) or _is_list(it)]
        named = [it for it in inner if it in usual]
        lists = [it for it in inner if not is_of_item and _is_list(body[it])]
        if found := named or lists or (inner if len(body.keys() - _OF_ENVELOPES) == 1 else []):
            return {**body, found[0]: _marked(body[found[0]], route, is_of_item, depth - 1)}
    return {**body, RECORD: False}


def _is_list(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _inputs(description: Description, route: Route) -> Iterator[str]:
    """The names of its query parameters, and of its body's fields."""
    yield from (it["name"] for it in description.parameters(route) if it.get("in") == "query")
    body = json_schema_in(description.resolved(route.operation.get("requestBody")))
    for branch in description.schema.branches(body):
        yield from branch.get("properties", ())


def _put_meaning(route: Route) -> PutMeaning:
    if route.method != "PUT":
        return "unknown"
    summary, more = (str(route.operation.get(it, "")) for it in ("summary", "description"))
    sentences = [summary, *re.split(r"\.\s|\n\n", more[:5_000])]
    if any(_MERGES.search(it) and not _OF_ANOTHER_WAY.search(it) for it in sentences):
        return "merges"
    return "replaces" if "patch" in route.item or _REPLACES.search(summary) else "unknown"


def _kept(description: Description, route: Route, host: str) -> tuple[str, ...]:
    """The fields that a PUT may write, and that the record is seen to have."""
    same = (it for it in description.routes if it.path == route.path)
    shapes = [_example(description, it, host) for it in same if it.method in ("GET", "PUT")]
    envelopes = [mapping(it) for it in shapes]
    shown = {name for it in envelopes for name in (*it, *mapping(it.get("data")))}
    shown -= {*_IDS, *TEMPLATE.findall(route.path)}
    return tuple(it for it in writable_fields(description, route) if it in shown)
