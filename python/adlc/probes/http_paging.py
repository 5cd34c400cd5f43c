"""Reading a collection to its last page, and checking that none of it was missed."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import httpx

from adlc.model.errors import InputError
from adlc.probes.http_fetch import NotFound, Origin, Response
from adlc.probes.http_hints import sign_of_more

ABSENT: Any = object()
# As in `items 0-24/319`. The unit may be missing, and the total unknown.
_RANGE = re.compile(r"(?!bytes)(?:([A-Za-z]+)[ =])?(?:\d+-(\d{1,18})|\*)/(\d{1,18}|\*)", re.ASCII)


def field_at(value: Any, path: str) -> Any:
    """The value at a path such as `meta.next`, or `ABSENT`. A key may itself hold a dot."""
    if not isinstance(value, dict):
        return ABSENT
    if path in value:
        return value[path]
    head, dot, rest = path.partition(".")
    return field_at(value.get(head), rest) if dot else ABSENT


@dataclass(frozen=True, slots=True, kw_only=True)
class Paging:
    """Where a page keeps its items, and how it leads on. By default that is a Link header."""

    items: str | None
    next_url: str | None
    cursor: str | None
    cursor_param: str | None
    page_param: str | None
    first_page: int
    offset_param: str | None
    total: str | None
    total_header: str | None
    ignore: tuple[str, ...]

    def __post_init__(self) -> None:
        if sum(map(bool, (self.next_url, self.cursor, self.page_param, self.offset_param))) > 1:
            raise InputError("give only one of next_url, cursor, page_param and offset_param")
        if bool(self.cursor) != bool(self.cursor_param):
            raise InputError("cursor (a field of the page) and cursor_param go together")

    def walk(
        self, origin: Origin, start: httpx.URL, get: Callable[[httpx.URL, str], Response]
    ) -> Iterator[Any]:
        """Every item. The last step raises if they are not all that the server claims."""
        count, total = 0, None
        visited: set[tuple[httpx.URL, str]] = set()
        url, part = self._counted(start, 0, 0) or start, ""
        while True:
            if (url, part) in visited:
                raise origin.failure(start, f"page {len(visited)} leads back to an earlier page")
            visited.add((url, part))
            try:
                reply = get(url, part)
            except NotFound as error:
                # Some servers answer so for the page after the last.
                is_past_the_end = error.status == 416 and (part or self.offset_param)
                if (is_past_the_end and total in (None, count)) or (
                    self.page_param and count == total
                ):
                    return
                raise
            try:
                items, claimed = self._items(reply), self._total(reply)
                if total is not None and claimed not in (None, total):
                    raise ValueError(f"the total went from {total} to {claimed} between pages")
                total = total if claimed is None else claimed
                count += len(items)
                following = self._counted(start, len(visited), count) if items else None
                following, part = following or self._linked(origin, start, reply), ""
                if following is None and items and count != total:
                    # A list that was paged in another way has ended in that way.
                    part = _rest(reply) if url == start else ""
                    following = url if part else None
                    if not part and total is None and reply.is_partial:
                        raise ValueError("the status is 206, and nothing says where the list ends")
            except ValueError as error:
                raise origin.failure(reply.url, str(error)) from None
            yield from items
            if following is None:
                break
            url = following
        if total not in (None, count):
            raise origin.failure(start, f"the total is {total}, but the pages hold {count}")
        read = count if total is None else None
        if sign := sign_of_more(reply, self.ignore, count=read, pages=len(visited)):
            advice = "set next_url, cursor, page_param or offset_param"
            raise origin.failure(reply.url, _more(sign, advice))

    def document(self, origin: Origin, reply: Response) -> Any:
        """The body, unless it is only a part of something."""
        if reply.is_partial:
            raise origin.failure(reply.url, "the status is 206, not 200")
        body, advice = reply.body, "list it in collections"
        if isinstance(body, list) and reply.next_link:
            raise origin.failure(reply.url, f"its Link header says that there is more; {advice}")
        members = body.values() if isinstance(body, dict) else [body]
        holds_list = any(isinstance(member, list) for member in members)
        if holds_list and (sign := sign_of_more(reply, self.ignore)):
            raise origin.failure(reply.url, _more(sign, advice))
        return body

    def _items(self, reply: Response) -> list[Any]:
        items = field_at(reply.body, self.items) if self.items else reply.body
        if isinstance(items, list):
            return items
        if self.items:
            raise ValueError(f"the page has no array at {self.items!r}")
        raise ValueError(
            "the page is not an array; name its array in items, or list it in documents"
        )

    def _total(self, reply: Response) -> int | None:
        if self.total:
            claimed = field_at(reply.body, self.total)
        else:
            claimed = reply.headers.get(self.total_header or "X-Total-Count")
            if claimed is None and not self.total_header:
                span = _RANGE.fullmatch(reply.headers.get("Content-Range", ""))
                return int(span[3]) if span and span[3] != "*" else None
        # Content-Range gives it as `0-24/319`.
        digits = str(claimed).rpartition("/")[2]
        if not digits.isdecimal():
            raise ValueError(f"no total in {self.total or self.total_header or 'X-Total-Count'!r}")
        return int(digits)

    def _counted(self, start: httpx.URL, pages: int, items: int) -> httpx.URL | None:
        if self.page_param:
            return start.copy_set_param(self.page_param, self.first_page + pages)
        return start.copy_set_param(self.offset_param, items) if self.offset_param else None

    def _linked(self, origin: Origin, start: httpx.URL, reply: Response) -> httpx.URL | None:
        path = self.next_url or self.cursor
        onward = field_at(reply.body, path) if path else ABSENT
        if onward is ABSENT:
            if reply.next_link is not None and not (self.page_param or self.offset_param):
                return origin.follow(reply.url, reply.next_link)
            return None
        if onward is None or onward is False or onward == "":
            return None
        if self.cursor_param and type(onward) in (str, int):
            return start.copy_set_param(self.cursor_param, onward)
        if self.next_url and isinstance(onward, str):
            return origin.follow(reply.url, onward)
        raise ValueError(f"{path!r} holds no {'URL' if self.next_url else 'cursor'}")


def _rest(reply: Response) -> str:
    """The Range header that asks for the items after this page's, if it says which it holds."""
    span = _RANGE.fullmatch(reply.headers.get("Content-Range", ""))
    if not span or span[2] is None:
        return ""
    return f"{span[1] + '=' if span[1] else ''}{int(span[2]) + 1}-"


def _more(sign: str, advice: str) -> str:
    return f"{sign!r} says that there is more; {advice}, or if not, add '$.{sign}' to ignore"
