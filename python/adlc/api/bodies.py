"""What the stand-in answers when nobody has told it: what most clients take for a success."""

import re
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl

from adlc.api.oauth import is_sign_in, issued_tokens
from adlc.api.shapes import RECORD
from adlc.model import graphql
from adlc.model.answer import Answer
from adlc.model.pointer import replaced, walk, words
from adlc.model.request import Request

LISTS = ("data", "items", "results", "value", "values", "records")
OF_RECORDS = {"id", "name", "title"}
TIME = "2024-01-15T10:30:00Z"
FAILED = "the request failed"

_LOGIN = re.compile(r"grant_type|/(token|access_token|login)$")
_AWS_IN_XML = ("s3", "s3express", "s3-outposts", "route53", "cloudfront")
_MAX_ECHO = 4_096
_BY_LAST_WORD: dict[str, Any] = {
    **dict.fromkeys(("count", "number", "total", "size", "iid"), 1),
    **dict.fromkeys(("at", "date", "time", "timestamp"), TIME),
    **dict.fromkeys(("success", "ok", "valid"), True),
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
    if answer.is_success and request.described and request.described.body is not None:
        return replace(answer, body=request.described.body)
    if answer.is_success and (protocol := request.header("smithy-protocol")):
        # No bytes stand for an output with no fields.
        headers = {"smithy-protocol": protocol, "content-type": "application/cbor"}
        return replace(answer, body="", headers={**headers, **answer.headers})
    xml = _aws_xml(request, answer.status)
    return replace(answer, body=xml or usual_body(request, answer.status))


def is_login(request: Request) -> bool:
    return bool(_LOGIN.search(request.path) or _LOGIN.search(request.body[:_MAX_ECHO]))


def _aws_xml(request: Request, status: int) -> str | None:
    """For the protocols query, ec2 and rest-xml. Their clients need no field, only the envelope."""
    is_form = "urlencoded" in request.header("content-type")
    form = dict(parse_qsl(request.body if is_form else request.target.partition("?")[2]))
    action = form.get("Action", "")
    is_query = "Version" in form and re.fullmatch(r"[A-Za-z]\w*", action, re.A)
    # Other clouds take Action and Version too, and answer in JSON.
    is_aws = request.aws_service or "amazonaws.com" in request.host
    if not (is_query and is_aws) and request.aws_service not in _AWS_IN_XML:
        return None
    if status >= 400:
        error = "<Error><Code>RequestFailed</Code><Message>the request failed</Message></Error>"
        if request.aws_service == "ec2":
            return f"<Response><Errors>{error}</Errors></Response>"
        is_bare = request.aws_service.startswith("s3")
        return error if is_bare else f"<ErrorResponse>{error}</ErrorResponse>"
    if not is_query:
        return "<Result></Result>"
    return f"<{action}Response><{action}Result></{action}Result></{action}Response>"


def usual_body(request: Request, status: int = 200) -> Any:
    if status >= 400:
        flags = {"ok": False, "success": False}
        return {**flags, "error": FAILED, "message": FAILED, "errors": [{"message": FAILED}]}
    if request.graphql:
        return {"data": _marked(_selected(graphql.selection(request.graphql), request.host))}
    if request.described and isinstance(request.described.body, dict):
        return request.described.body
    body: dict[str, Any] = {"id": "1", "ok": True, "success": True, RECORD: True}
    body |= {name: [] for name in LISTS} | _echo(request)
    if is_sign_in(request):
        # As a record it would repeat the request's own fields, such as a redacted refresh token.
        del body[RECORD]
    return body | issued_tokens(request) if is_login(request) else body


def _echo(request: Request) -> dict[str, Any]:
    # AWS's clients parse each field by its type, which differs between a request and its answer.
    is_echoed = isinstance(request.json, dict) and len(request.body) < _MAX_ECHO
    return request.json if is_echoed and not request.aws_service else {}


def sample_of(name: str, host: str) -> Any:
    """A likely value for a field. None asks for a next page."""
    named = words(name) or [""]
    if named[0] in ("is", "has", "can"):
        return _BY_LAST_WORD.get(named[-1]) is True
    if named[-1] in ("errors", "warnings"):
        return []
    if named[-1] in ("url", "uri", "href", "link"):
        return f"https://{host}/sample"
    return _BY_LAST_WORD.get(named[-1], "sample")


def _marked(data: dict[str, Any]) -> dict[str, Any]:
    """Of its first field: the nearest object that holds a value of a record's own."""
    for at, value in sorted(walk(data, items=1), key=lambda found: len(found[0])):
        if at[0] == next(iter(data)) and isinstance(value, dict) and value.keys() & OF_RECORDS:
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
