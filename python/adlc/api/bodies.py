"""What the stand-in answers when nobody has told it: what most clients take for a success."""

import re
from dataclasses import replace
from typing import Any

from adlc.api.shapes import RECORD
from adlc.model import graphql
from adlc.model.answer import Answer
from adlc.model.pointer import replaced, walk, words
from adlc.model.request import Request
from adlc.model.secret import ISSUED

_LISTS = ("data", "items", "results", "value", "values", "records")
_LOGIN = re.compile(r"grant_type|/(token|access_token|login)$")
_MAX_ECHO = 4_096
_OF_RECORDS = {"id", "name", "title"}
_BY_LAST_WORD: dict[str, Any] = {
    **dict.fromkeys(("count", "number", "total", "size", "iid"), 1),
    **dict.fromkeys(("at", "date", "time", "timestamp"), "2024-01-15T10:30:00Z"),
    **dict.fromkeys(("success", "ok"), True),
    **dict.fromkeys(("cursor", "next", "error"), None),
    "email": "sample@example.invalid",
    "id": "1",
}


def with_body(answer: Answer, request: Request) -> Answer:
    """With the usual one, unless it has its own."""
    if answer.body is not None:
        return answer
    if answer.is_success and "proto" in (kind := request.header("content-type")):
        # No bytes are a valid protocol buffer of any type.
        return replace(answer, body="", headers={"content-type": kind, **answer.headers})
    return replace(answer, body=usual_body(request, answer.status))


def usual_body(request: Request, status: int = 200) -> Any:
    if status >= 400:
        told = "the request failed"
        flags = {"ok": False, "success": False}
        return {**flags, "error": told, "message": told, "errors": [{"message": told}]}
    if request.graphql:
        return {"data": _marked(_selected(graphql.selection(request.graphql), request.host))}
    body: dict[str, Any] = {"id": "1", "ok": True, "success": True, RECORD: True}
    if _LOGIN.search(request.path) or _LOGIN.search(request.body[:_MAX_ECHO]):
        is_exchange = request.has_secret and "grant_type" in request.target + request.body
        issued = ISSUED if is_exchange else "adlcissued"
        body |= {
            "access_token": issued,
            "token": issued,
            "token_type": "Bearer",
            "expires_in": 3600,
        }
    body |= {name: [] for name in _LISTS}
    is_echoed = isinstance(request.json, dict) and len(request.body) < _MAX_ECHO
    return {**body, **request.json} if is_echoed else body


def sample_of(name: str, host: str) -> Any:
    """A likely value for a field. None asks for a next page."""
    named = words(name) or [""]
    if named[0] in ("is", "has", "can"):
        return False
    if named[-1] in ("errors", "warnings"):
        return []
    if named[-1] in ("url", "uri", "href", "link"):
        return f"https://{host}/sample"
    return _BY_LAST_WORD.get(named[-1], "sample")


def _marked(data: dict[str, Any]) -> dict[str, Any]:
    """Of its first field: the nearest object that holds a value of a record's own."""
    for at, value in sorted(walk(data, items=1), key=lambda found: len(found[0])):
        if at[0] == next(iter(data)) and isinstance(value, dict) and value.keys() & _OF_RECORDS:
            return dict(replaced(data, at, {**value, RECORD: False}))
    return data


def _selected(fields: dict[str, Any], host: str) -> dict[str, Any]:
    body = {}
    for name, inner in fields.items():
        if inner is None or (words(name) or [""])[-1] == "errors":
            body[name] = sample_of(name, host)
        else:
            is_list = name.endswith("s") and not inner.keys() & {"nodes", "edges"}
            body[name] = [_selected(inner, host)] if is_list else _selected(inner, host)
    return body
