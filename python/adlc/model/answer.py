"""What the stand-in answers to some requests: a user's `[[replies]]`, or a case's own."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

from adlc.model.credentials import is_opaque
from adlc.model.fields import Fields, Location, Stored, keys_of
from adlc.model.request import DROPPED, Request

_ROUTE = re.compile(r"(?:https?://)?([^/?#\s]*)(/[^?#\s]*)?", re.I)
_OF_ERRORS = re.compile(r"^errors$|Errors$")
_WILDCARD = re.compile(r"\*|\{[^{}]*\}|^:\w+")


@dataclass(frozen=True, slots=True)
class Answer(Stored):
    """`route` is a path, perhaps after a host. `*`, `{name}` or `:name` stands for text in one
    segment, and a last `**` for any number of segments.

    A `body` of None leaves that to the stand-in. With `times`, only the first requests get this.
    """

    method: str = "*"
    route: str = "/**"
    status: int = 200
    body: Any = field(default=None, hash=False)
    headers: Mapping[str, str] = field(default_factory=dict, hash=False)
    times: int | None = None

    @property
    def is_success(self) -> bool:
        return 200 <= self.status < 300 and not self.lists_errors

    @property
    def lists_errors(self) -> bool:
        """At its top or in a mutation's result. Or it says by a flag that the request failed."""
        body = self.body if isinstance(self.body, dict) else {}
        is_flagged = body.get("ok") is False or body.get("success") is False
        results = body["data"].values() if isinstance(body.get("data"), dict) else ()
        own = (
            it[key]
            for it in results
            if isinstance(it, dict)
            for key in it
            if _OF_ERRORS.search(key)
        )
        return bool(body.get("errors") or (is_flagged and body.get("error")) or any(own))

    def fits(self, request: Request) -> bool:
        host, _, path = self.route.partition("/")
        wanted, sent = path.rstrip("/").split("/"), request.path[1:].rstrip("/").split("/")
        if wanted[-1] == "**":
            wanted, sent = wanted[:-1], sent[: len(wanted) - 1]
        hosts = (request.host, re.sub(r":\d+$", "", request.host))
        return (
            self.method in ("*", request.method)
            and (not host or any(_matches(host.lower(), each) for each in hosts))
            and len(wanted) == len(sent)
            and all(map(_matches, map(unquote, wanted), map(unquote, sent)))
        )

    def __str__(self) -> str:
        return f"{self.method} {self.route}".removeprefix("* ")

    @classmethod
    def from_json(cls, value: object, place: Location) -> "Answer":
        fields = Fields(value, place, keys_of(cls))
        method, status = fields.get("method", str, "*").strip(), fields.get("status", int, 200)
        if not re.fullmatch(r"\*|[A-Za-z-]+", method):
            raise (place / "method").error("expected one method, such as GET, or *")
        route = _ROUTE.fullmatch(fields.get("route", str).strip())
        if not route or not route[2]:
            raise (place / "route").error(
                "expected a path with no query, such as /repos/{owner}/*, perhaps after a host"
            )
        if status != DROPPED and not 200 <= status <= 599:
            raise (place / "status").error("expected 200 to 599, or 0 to drop the connection")
        headers = fields.get("headers", dict[str, str | int], {})
        for name, text in headers.items():
            if not re.fullmatch(r"[\w-]+:[ -~]*", f"{name}:{text}", re.A):
                raise (place / "headers").error(f"{name[:100]!r} is not a header in plain ASCII")
        if (times := fields.get("times", int, None)) is not None and times < 1:
            raise (place / "times").error("expected a number above zero")
        texts = {name: str(text).strip() for name, text in headers.items()}
        return fields.build(cls, method=method.upper(), route=route[1] + route[2], headers=texts)


def route_of(request: Request, values: Collection[str]) -> str:
    """One that fits `request`, whatever takes the place of these values, or of a key in it."""
    segments = request.path.split("/")
    is_given = (
        any(v == s or (len(v) > 3 and v in s) for v in values) or any(map(is_opaque, s.split(":")))
        for s in map(unquote, segments)
    )
    return "/".join(
        "*" if given and text else text for text, given in zip(segments, is_given, strict=True)
    )


def _matches(pattern: str, text: str) -> bool:
    first, *others = _WILDCARD.split(pattern)
    if not others:
        return text == first
    at = len(first)
    for piece in others[:-1]:
        if (at := text.find(piece, at)) < 0:
            return False
        at += len(piece)
    return text.startswith(first) and text[at:].endswith(others[-1])


def body_given(answers: Iterable[Answer], request: Request) -> Any:
    """None if it is left to the stand-in."""
    return next((it.body for it in answers if it.fits(request)), None)
