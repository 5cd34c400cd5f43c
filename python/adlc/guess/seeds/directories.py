"""For a client that looks something up in an answer, by an id that only its error names."""

import re
from collections.abc import Iterator
from typing import Any

from adlc.api.shapes import ARGUMENTS, unmarked
from adlc.model.names import WORD
from adlc.model.request import Request

_NOT_FOUND = re.compile(
    r"(?i)(?:\bfind|not found|unknown|no such|missing)\b.{0,120}?"
    r"\b([\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})\b"
)
_ROUTES = ("route", "path", "template", "routeTemplate", "uriTemplate", "urlTemplate")


def with_entry(body: Any, error: str, request: Request) -> Iterator[Any]:
    """`body` with an entry of that id in its lists. An id that was sent is not the client's own."""
    for identity in _NOT_FOUND.findall(error[:1_000])[:1]:
        is_known = identity in f"{request.target}{request.body}{body}"
        if request.may_write or is_known:
            return
        entry, plain = _entry(identity, request), unmarked(body)
        if isinstance(plain, list):
            yield [*plain, entry]
        elif isinstance(plain, dict):
            yield {key: [*it, entry] if isinstance(it, list) else it for key, it in plain.items()}


def _entry(identity: str, request: Request) -> dict[str, str]:
    entry = {"id": identity, "name": WORD}
    if request.method == "OPTIONS":
        # It asks what the API offers, so the entry is a route. A digit would make that an id.
        name = identity[:8].lower().translate(str.maketrans("0123456789", "ghijklmnop"))
        return entry | dict.fromkeys(_ROUTES, f"adlc-route-{name}/{ARGUMENTS}")
    return entry | dict.fromkeys(("url", "href", "locationUrl"), f"https://{request.host}/")
