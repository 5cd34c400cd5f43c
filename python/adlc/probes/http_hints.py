"""Signs that a page is not the last one. A missed page could hide any change."""

import re
from collections.abc import Collection, Iterator
from typing import Any

from adlc.probes.http_fetch import Response

# Each is matched with a name's letters alone, in lower case.
_LEADS_ON = re.compile(
    r"(odata)?next(page|records?|results?|batch)?"
    r"(ur[il]|link|href|path|query|cursor|token|marker|key|id|offset|start|range|number)?"
    r"|(next)?continu(e|ation)(token|key|cursor)?|lastevaluatedkey|remaining(item)?count"
)
_MORE = re.compile(
    r"(has|is)?(more\w*|next(page)?|truncated|incomplete(results)?)|exceededtransferlimit"
)
_LAST = re.compile(r"(is)?(done|last(page)?|complete)")
_TOTAL = re.compile(
    r"(odata)?count|numfound"
    r"|total(count|size|items|results|records|elements|entries|rows|hits)?"
)
_PAGES = re.compile(r"(total|num|nb)?pages|pagecount|lastpage")
# A last page may hold these too, so they count only if nothing else says where the list ends.
_PLACE = re.compile(r"(end)?cursor|after|marker|bookmark|offset|scrollid|(page|pagination)token")
_SIZE = re.compile(r"limit|perpage|pagesize|maxresults")


def sign_of_more(
    reply: Response, ignore: Collection[str], *, count: int | None = None, pages: int = 1
) -> str | None:
    """The field or header that speaks of more, after `pages` that held `count` items."""
    guess, is_settled = None, pages > 1 or not count
    for path, name, value in _fields(reply):
        if f"$.{path}" in ignore:
            continue
        name = re.sub(r"[^a-z]", "", name.lower())
        if isinstance(value, str) and value.lower() in ("true", "false"):
            value = value.lower() == "true"
        if isinstance(value, bool) and (_MORE.fullmatch(name) or _LAST.fullmatch(name)):
            if value == bool(_MORE.fullmatch(name)):
                return path
            is_settled = True
        elif _LEADS_ON.fullmatch(name) or re.fullmatch("has(more|next|nextpage)", name):
            if _is_set(value):
                return path
            is_settled = True
        elif count is not None and re.fullmatch(r"[0-9]{1,18}", str(value)):
            read = count if _TOTAL.fullmatch(name) else pages if _PAGES.fullmatch(name) else None
            if read is not None and int(value) > read:
                return path
            # A bare `count` may be that of this page alone.
            is_settled |= read is not None and name != "count"
            if _SIZE.fullmatch(name) and int(value) == count:
                guess = path
        elif _PLACE.fullmatch(name) and isinstance(value, str) and value:
            guess = path
    return None if is_settled else guess


def _is_set(value: Any) -> bool:
    if isinstance(value, dict):
        return any(value.values())
    return bool(value) and value not in ("0", -1)


def _fields(reply: Response) -> Iterator[tuple[str, str, Any]]:
    """The path, name and value of all that stands beside the items."""
    yield from _members(reply.body, "", 4)
    for header, value in reply.headers.items():
        yield header, re.sub(r"^(x-)?(wp-|ms-|pagination-)?", "", header), value


def _members(value: Any, prefix: str, depth: int) -> Iterator[tuple[str, str, Any]]:
    for key, inner in value.items() if isinstance(value, dict) and depth else ():
        yield prefix + key, key, inner
        yield from _members(inner, f"{prefix}{key}.", depth - 1)
        if key.strip("_").lower() in ("link", "links") and isinstance(inner, list):
            for link in (each for each in inner if isinstance(each, dict)):
                relation = link.get("rel", link.get("relation"))
                yield prefix + key, str(relation), link.get("href", link.get("url"))
