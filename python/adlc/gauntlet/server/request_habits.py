"""What a tool's requests are like when nobody tampers with them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from adlc.model.pointer import Pointer, key_of, strings, walk, words
from adlc.model.request import Request
from adlc.model.secret import holds_secret

_CREDENTIAL = re.compile(r"authorization|secret|api[-_]?key|(?<!page.)token$")
_KEY = re.compile(r"(?i)idempot|request[-_]?id|nonce|[\da-f]{8}(-[\da-f]{4}){3}-")
_PLAIN = re.compile(r"\w[\w.-]{0,63}", re.A)
_WHOLE_ROUTES = {"endpoint", "route", "url", "uri"}
_MAX_CALLS = 2_000
_MAX_CALL_SIZE = 2_000


class Exchange(NamedTuple):
    """A call that succeeded, and the requests that it sent."""

    arguments: Mapping[str, Any]
    sent: Sequence[Request]


@dataclass
class RequestHabits:
    """It `does_work` by request unless all that it `sends` is a login or a report of use.

    `in_route` has the arguments that go into a path, each with a plain value that did. It `posts`
    if its last write is a POST that only a header could tell from a repeat.
    """

    sends: bool = False
    does_work: bool = False
    gets: bool = False
    posts: bool = False
    has_credential: bool = False
    in_route: dict[Pointer, str] = field(default_factory=dict)
    successes: list[Exchange] = field(default_factory=list)

    def note_success(self, arguments: Any, sent: Sequence[Request]) -> None:
        self.note(arguments, sent)
        is_small = isinstance(arguments, dict) and len(str(arguments)) < _MAX_CALL_SIZE
        if sent and is_small and len(self.successes) < _MAX_CALLS:
            self.successes.append(Exchange(arguments, sent))

    def note(self, arguments: Any, sent: Sequence[Request]) -> None:
        if not sent:
            return
        values = [str(it)[:200] for _, it in walk(arguments, 1) if type(it) in (str, int, float)]
        own = [it for it in sent if not values or _does_work(it, values)]
        self.sends = True
        self.does_work |= bool(own)
        self.gets |= any(it.method == "GET" for it in sent)
        for last in [it for it in own if it.may_write][-1:]:
            self.posts |= last.method == "POST" and not _KEY.search(last.target + last.body)
        for pointer, text in strings(arguments, items=1):
            is_part = _WHOLE_ROUTES.isdisjoint(words(key_of(pointer)))
            # A value that two arguments share could have come from either.
            is_telling = is_part and _PLAIN.fullmatch(text) and values.count(text) == 1
            if is_telling and any(len(alone(text).findall(it.path)) == 1 for it in own):
                self.in_route.setdefault(pointer, text)


def alone(text: str) -> re.Pattern[str]:
    """Finds `text`, but not as part of a longer word."""
    return re.compile(rf"(?<![^\W_]){re.escape(text)}(?![^\W_])")


def credentials(request: Request) -> dict[str, str]:
    """The headers that hold one, in a request as it came from the server."""
    return {k: v for k, v in request.headers if _CREDENTIAL.search(k) or holds_secret(v)}


def _does_work(request: Request, values: Sequence[str]) -> bool:
    texts = (text for part, text in request.pieces if part in ("host", "path", "query", "body"))
    is_carried = any(
        value and (value in text or value.startswith(f"https://{text}"))
        for text in texts
        for value in values
    )
    return is_carried or request.surely_writes or (request.may_write and request.has_secret)
