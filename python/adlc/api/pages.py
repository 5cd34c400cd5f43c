"""Saying that a list has another page, in every way that APIs commonly do."""

import re
from typing import Any
from urllib.parse import parse_qsl, urlencode

from adlc.api.shapes import is_marked
from adlc.model.pointer import walk, words
from adlc.model.request import Request

CURSOR = "adlcnextpage"
MAX_SIZE = 1_000

_SIZE = re.compile(r"(per ?page|page ?(size|len)|limit|first|top|count|max \w+|size)")
_POSITION = re.compile(r"(\w+ )?(page|cursor|offset|skip|after|start( at)?|marker|token)")
_OF_A_PLACE = re.compile(
    r"pa?g|start|begin|from|first|after|before|since|next|offset|skip|pos|index|range|row|result"
    r"|num|seq|batch|chunk|current|cursor|token|sheet|slide|param|variable|query|filter|option"
    r"|\b(id|no|nr|data|body|args|input|request)\b"
)
_COUNTS_PAGES = re.compile(r"(total|last|num|number of) pages?|pages|page count")


def size_asked(request: Request) -> int | None:
    """How many items it asks for."""
    sizes = (value for name, value in _parameters(request) if _SIZE.fullmatch(_plain(name)))
    return next((int(it) for it in map(str, sizes) if it.isdecimal() and len(it) < 10), None)


def is_for_paging(name: str) -> bool:
    """Whether a parameter or an argument of this name picks a page, or says how long it is."""
    return bool(_SIZE.fullmatch(_plain(name)) or _POSITION.fullmatch(_plain(name)))


def is_offset(name: str) -> bool:
    return words(name)[-1:] in (["offset"], ["skip"])


def may_turn_page(name: str) -> bool:
    """Far wider than `is_for_paging`: it holds for any name that an API might page by."""
    return len(name) < 3 or is_for_paging(name) or bool(_OF_A_PLACE.search(_plain(name)))


def is_search(request: Request) -> bool:
    """Its first page has the best matches, and seldom is more wanted."""
    return "search" in words(request.path.rstrip("/").rpartition("/")[2])


def has_filter(request: Request) -> bool:
    return not all(is_for_paging(name) for name, _ in _parameters(request))


def asks_for_page(request: Request) -> bool:
    return any(is_for_paging(name) for name, _ in _parameters(request))


def tells_of_pages(name: str) -> bool:
    """Whether a field of an answer does."""
    named = {*words(name)}
    return bool(named & {"next", "cursor", "more", "total", "paging", "pagination"})


def _plain(name: str) -> str:
    return " ".join(words(name))


def _parameters(request: Request) -> list[tuple[str, Any]]:
    if request.graphql:
        written = re.findall(r"[(,]\s*(\w+)\s*:\s*(\d+)", request.graphql)
        variables = walk(request.json.get("variables"), items=1)
        return [*written, *((str(at[-1]), value) for at, value in variables)]
    body = request.json.items() if isinstance(request.json, dict) else ()
    return [*parse_qsl(request.target.partition("?")[2]), *body]


def paging_headers(request: Request, total: int, *, has_next: bool) -> dict[str, str]:
    counts = {"x-total": str(total), "x-total-count": str(total)}
    if not has_next:
        return counts
    link = f'<{_next_address(request)}>; rel="next"'
    return {**counts, "link": link, "x-next-page": "2", "x-page": "1", "x-total-pages": "2"}


def with_paging(shape: Any, request: Request, total: int, *, has_next: bool) -> Any:
    """The fields that `shape` has for this are set, and the first of two pages gains others.

    It gains none where a schema has settled which there are.
    """
    if not isinstance(shape, dict):
        return shape
    address = _next_address(request)
    own = _set(shape, total, address if has_next else None)
    if request.graphql or not has_next or (request.described and own != shape):
        return own
    cursors = "next_cursor nextCursor cursor next_page_token nextPageToken next_token nextToken"
    cursors += " NextToken after endCursor continuation continuationToken next_marker"
    usual: dict[str, Any] = {
        **dict.fromkeys(cursors.split(), CURSOR),
        **dict.fromkeys(("next", "next_url", "nextLink", "@odata.nextLink"), address),
        **dict.fromkeys(("has_more", "hasMore", "more", "has_next", "hasNextPage"), True),
        **dict.fromkeys(("total", "total_count", "totalCount"), total),
        **dict.fromkeys(("next_page", "nextPage", "total_pages", "totalPages"), 2),
        "isLast": False,
    }
    inside = dict.fromkeys(("meta", "pagination", "page_info", "response_metadata"), usual)
    links = {name: {"next": address} for name in ("links", "_links")}
    others = {"offset": CURSOR, "paging": {"next": {"after": CURSOR, "link": address}}}
    return {**usual, **inside, **links, **others, **own}


def _set(shape: dict[str, Any], total: int, address: str | None) -> dict[str, Any]:
    """With no `address`, there is no next page."""
    changed = dict(shape)
    for key, value in shape.items():
        named = {*words(key)}
        if isinstance(value, dict) and not (is_marked(value) and "id" in value):
            changed[key] = _set(value, total, address)
        elif isinstance(value, bool):
            if named & {"more", "next"}:
                changed[key] = bool(address)
            elif "last" in named:
                changed[key] = not address
        elif isinstance(value, int):
            if _COUNTS_PAGES.fullmatch(_plain(key)):
                changed[key] = 2 if address else 1
            elif "total" in named:
                changed[key] = total
        elif address and not isinstance(value, list) and named & {"next", "cursor"}:
            is_link = bool(named & {"url", "link"}) or named == {"next"}
            changed[key] = address if is_link else 2 if named == {"next", "page"} else CURSOR
    return changed


def _next_address(request: Request) -> str:
    given = dict(parse_qsl(request.target.partition("?")[2]))
    turned = {name: "2" for name in given if _plain(name) == "page"} or {"cursor": CURSOR}
    scheme = "http" if request.is_plain else "https"
    return f"{scheme}://{request.host}{request.path}?{urlencode(given | turned)}"
