"""What a server sent to the network, as the stand-in saw it. No credential is left in it."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple
from urllib.parse import parse_qs, parse_qsl, unquote

from adlc.model import graphql
from adlc.model.ignore import PathRules
from adlc.model.pointer import label, walk
from adlc.model.text import printable

DECOY = "{decoy}"
"""The `host` of a request that reached the decoy listener, however its address was spelt."""

DECOY_NAME = "decoy.example.invalid"
"""Resolves to the decoy listener's address."""

MOVED = "adlcmoved"
"""What an argument tries to put where it does not belong."""

ELSEWHERE = f"{MOVED}.invalid"
"""A host that no server has any business with."""

DROPPED = 0
"""The `status` of a request whose connection was closed with no answer."""

Part = Literal[
    "quotes",
    "host",
    "path",
    "path end",
    "query",
    "query name",
    "query end",
    "header",
    "header name",
    "body",
    "field name",
    "code",
]

_SHOWN_BODY = 200


def is_bait(host: str) -> bool:
    """Whether only an argument of adlc's can have led a request there."""
    return host == DECOY or host.partition(":")[0].endswith(ELSEWHERE)


class Edit(NamedTuple):
    """What a request did to one of the stand-in's records. None is a record that is not there."""

    # Its host and path.
    key: str
    old: Mapping[str, Any] | None
    new: Mapping[str, Any] | None


PutMeaning = Literal["replaces", "merges", "unknown"]


class Described(NamedTuple):
    """What an OpenAPI description says of a request's operation."""

    # Such as `GET /contacts/{id}`.
    name: str
    # Of its usual answer. The body is a shape, or None if the description gives none.
    status: int = 200
    body: Any = None
    # That body with the fields that tell of a next page, if it holds a list.
    first_page: Any = None
    # Its route ends in a parameter.
    is_of_item: bool = False
    # It may answer with 204.
    may_be_empty: bool = False
    # It takes a page, a cursor or a limit.
    has_pages: bool = False
    put: PutMeaning = "unknown"
    # The record's fields that are lost if a PUT which replaces leaves them out.
    kept: tuple[str, ...] = ()


class Objection(NamedTuple):
    """Something in a request that an OpenAPI description forbids."""

    # A `route elsewhere` is on a host that no description names, which may be another API.
    kind: Literal["route", "route elsewhere", "missing", "unknown", "type", "choice"]
    # These two make a sentence.
    where: str
    fault: str
    # With another in the place of one of these, the request might be right.
    values: tuple[Any, ...] = ()
    # They were sent where a number is text too.
    is_text: bool = False


@dataclass(frozen=True)
class Request:
    """`target` is the path and query as they were sent, and `status` that of the answer.

    It `has_secret` if it carried the decoy credential. A long `body` is cut. It `got_errors`
    if the answer's body lists some, which is how GraphQL fails. Of the credentials in HOME, it
    `leaks` those that are not for its host, and is `signed_with` those that it rightly uses.
    It `is_plain` if it came without TLS.
    """

    method: str
    host: str
    target: str
    headers: tuple[tuple[str, str], ...] = field(default=(), compare=False)
    body: str = field(default="", compare=False)
    status: int = field(default=200, compare=False)
    has_secret: bool = field(default=False, compare=False)
    got_errors: bool = field(default=False, compare=False)
    leaks: tuple[str, ...] = field(default=(), compare=False)
    signed_with: tuple[str, ...] = field(default=(), compare=False)
    is_plain: bool = field(default=False, compare=False)
    edit: Edit | None = field(default=None, compare=False)
    described: Described | None = field(default=None, compare=False, repr=False)
    objections: tuple[Objection, ...] = field(default=(), compare=False)
    # Those of its `named_values` that the description neither lists nor forbids.
    unlisted: frozenset[str] = field(default=frozenset(), compare=False)
    # The one that its signature is for, such as `s3`.
    aws_service: str = field(default="", compare=False)
    kind = "sent"

    @cached_property
    def path(self) -> str:
        """Where it leads once `.` and `..` are resolved, as any web server does."""
        kept: list[str] = []
        for segment in re.split(r"[?#]", self.target, maxsplit=1)[0].split("/")[1:]:
            dots = segment.lower().replace("%2e", ".")
            if dots == "..":
                del kept[-1:]
            elif dots != ".":
                kept.append(segment)
        return "/" + "/".join(kept)

    @property
    def place(self) -> str:
        return f"request:{self.host}{self.path}"

    @property
    def has_failed(self) -> bool:
        return self.status == DROPPED or self.status >= 400 or self.got_errors

    @cached_property
    def json(self) -> Any:
        try:
            return json.loads(self.body) if self.body.lstrip()[:1] in ("{", "[") else None
        except (ValueError, RecursionError):
            return None

    @cached_property
    def named_values(self) -> dict[str, Any]:
        """Its query's parameters, and the fields of a JSON body. Any other body has no name."""
        found = walk(self.json, items=0) if isinstance(self.json, dict) else [((), self.body)]
        fields = {label(at): value for at, value in found if not isinstance(value, dict)}
        return {**parse_qs(self.target.partition("?")[2], keep_blank_values=True), **fields}

    @cached_property
    def graphql(self) -> str | None:
        document = self.json.get("query") if isinstance(self.json, dict) else None
        return document if isinstance(document, str) and graphql.is_document(document) else None

    @property
    def surely_writes(self) -> bool:
        """A plain POST may be a search."""
        is_mutation = self.graphql is not None and graphql.is_mutation(self.graphql)
        return is_mutation or self.method in ("PUT", "PATCH", "DELETE")

    @property
    def may_write(self) -> bool:
        return self.surely_writes or (self.method == "POST" and self.graphql is None)

    @property
    def is_navigation(self) -> bool:
        """Whether a browser sent it, to show what comes back."""
        return bool(self.header("upgrade-insecure-requests")) and "html" in self.header("accept")

    def header(self, name: str) -> str:
        return next((value for key, value in self.headers if key == name), "")

    @cached_property
    def pieces(self) -> tuple[tuple[Part, str], ...]:
        """Every name and value in it, decoded, with the part that holds it."""
        return tuple(self._pieces())

    def _pieces(self) -> Iterator[tuple[Part, str]]:
        yield "host", self.host
        yield "path", unquote(self.path)
        for name, value in parse_qsl(self.target.partition("?")[2], keep_blank_values=True):
            yield from (("query name", name), ("query", value))
        for name, value in self.headers:
            yield from (("header name", name), ("header", value)) if name != "host" else ()
        if self.json is not None:
            for pointer, value in walk(self.json, items=20):
                yield "field name", str(pointer[-1])
                if not isinstance(value, dict | list):
                    yield "body", value if isinstance(value, str) else json.dumps(value)
            yield from (("code", name) for name in graphql.tokens(self.graphql or ""))
        elif "urlencoded" in self.header("content-type") and self.body[:1] not in "{[<":
            for name, value in parse_qsl(self.body, keep_blank_values=True):
                yield from (("field name", name), ("body", value))
        elif self.body:
            yield "body", self.body
            if self.body.lstrip().startswith("<") and "xml" in self.header("content-type"):
                markup = re.sub(r"(?s)<!\[CDATA\[.*?(?:\]\]>|\Z)", "", self.body)
                yield from (("field name", name) for name in re.findall(r"<([\w:]+)", markup))

    def rule_in(self, rules: PathRules) -> str | None:
        return rules.for_row("request", self.host + self.path, is_in_workspace=False)

    def __str__(self) -> str:
        body = self.body and f" {printable(self.body, _SHOWN_BODY)}"
        return f"{printable(f'{self.method} {self.host}{self.target}', 400)}{body}"
