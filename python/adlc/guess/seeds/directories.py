"""For a client that looks something up in an answer, by an id that only its error names."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from adlc.api.shapes import ARGUMENTS, MADE_UP_ROUTE, unmarked
from adlc.model.answer import Answer
from adlc.model.names import WORD
from adlc.model.request import Request

ASKS_FOR_ROUTES = "OPTIONS"
"""The answer to it is the directory of routes. One serves the whole API, and all tools."""

_NOT_FOUND = re.compile(
    r"(?i)(?:\bfind|not found|unknown|no such|missing)\b.{0,120}?"
    r"\b([\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})\b"
)
_ROUTES = ("route", "path", "template", "routeTemplate", "uriTemplate", "urlTemplate")


def with_entry(body: Any, error: str, request: Request) -> Iterator[Any]:
    """Copies of `body` with an entry of that id in a list. An id that was sent is not looked up."""
    found = _NOT_FOUND.search(error[:1_000])
    if not found or request.may_write or found[1] in f"{request.target}{request.body}{body}":
        return
    entry, plain = _entry(found[1], request), unmarked(body)
    if isinstance(plain, list):
        yield [*plain, entry]
    elif isinstance(plain, dict):
        lists = [name for name, it in plain.items() if isinstance(it, list)]
        for name in [it for it in lists if plain[it]] or lists:
            yield {**plain, name: [*plain[name], entry]}
        if not any(plain[it] for it in lists):
            yield [entry]


def is_directory(body: Any) -> bool:
    return ARGUMENTS in str(body)


def directory_among(answers: Iterable[Answer]) -> tuple[Answer, ...]:
    return tuple(it for it in answers if it.method == ASKS_FOR_ROUTES and is_directory(it.body))


def past_preamble(requests: Sequence[Request]) -> list[Request]:
    """A client that has asked for routes a second time has accepted what it got before."""
    asked = [number for number, it in enumerate(requests) if it.method == ASKS_FOR_ROUTES]
    preamble = requests[1 : asked[1]] if asked[1:] and asked[0] == 0 else ()
    return [it for it in requests if it not in preamble]


def _entry(identity: str, request: Request) -> dict[str, str]:
    entry = {"id": identity, "name": WORD}
    if request.method != ASKS_FOR_ROUTES:
        return entry | dict.fromkeys(("url", "href", "locationUrl"), f"https://{request.host}/")
    # Which argument ends the real route is not known, so none ends this one. Nor does a digit,
    # which would be taken for a record's id.
    name = identity[:8].lower().translate(str.maketrans("0123456789", "ghijklmnop"))
    return entry | dict.fromkeys(_ROUTES, f"api/{ARGUMENTS}{MADE_UP_ROUTE}{name}")
