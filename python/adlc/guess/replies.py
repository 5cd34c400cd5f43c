"""Reading replies, only ever to find a working call. No verdict rests on them alone."""

import json
import re
from contextlib import suppress
from typing import Any

from adlc.mcp.messages import Reply
from adlc.model.pointer import key_of, walk

ERROR_WORDS = (
    "错误|錯誤|失败|失敗|找不到|不存在|エラー|見つかりません|오류|실패|ошибка|не удалось"
    r"|\b(erreur|échec|fehler|fehlgeschlagen|erro|errore|falló|falha)\b"
)
"""In other languages than English."""
NO_SUCH_FILE = re.compile(r"(?i)ENOENT|no such file|FileNotFound|file .{0,80}not (found|exist)")

_READ = 4_000
_REASONS = ("error", "reason", "message")
_ERROR = re.compile(
    r"(?i)\W*(\w+ ){0,2}(\w*error|failed|\w*exception)\b\s*[:-]"
    # With what was being done before the colon. "Fixed error in parser: ..." is no failure.
    r"|\W*(unexpected |(?!\w+ed |no )\w+ ){0,2}(error|failed|failure|exception) "
    r"(\w+ing|while|when|during|in|on|at|near|from|with|to|occurred)\b[^\n:]{0,100}:"
    r"|\W*(unable to|could not|couldn't|cannot|can't) [^\n:]{1,100}:"
    r"|\W*an? (\w+ )?(error|exception) (has )?occurred"
)
_REFUSAL = re.compile(
    r"^\W*(error|failed|failure|invalid|cannot|can't|could not|couldn't|unable|unknown|refus"
    r"|sorry|no such|not (a|an|allowed|permitted)\b|missing)"
    r"|\berror\b\s*[:-]|\b(not found|(does not|doesn't) exist|already exists|denied|forbidden)\b"
    rf"|^.{{0,40}}({ERROR_WORDS})",
    re.I,
)
# In a short reply, where it is no line of a file that was asked for.
_DEMAND = re.compile(
    r"(?i)\b(must (be|not|have|end|start|provide|specify|match|contain|include)|(is|are) required"
    r"|not (allowed|permitted|supported|valid|implemented)|unsupported|please (provide|specify)"
    r"|only .{1,60} (allowed|supported|accepted)|no \w+ (is )?(currently )?(open|loaded|selected)"
    r"|(refused|rejected|restricted|blocked)\b|outside (of )?the)"
)
_DONE = re.compile(
    r"(?i)\W*(logged|recorded|reported|noted|added|saved|stored|created|tracked|captured|filed"
    r"|successfully (?!\w+,? but)\w+)\b(?![^\n]*\b(but|however|with errors?)\b)"
)
# A word of failure may name the deed, as in "Blocked user bob", or its object.
_BARRED = "(blocked|rejected|refused|restricted|denied)"
_DEED = re.compile(
    rf"(?i)\W*({_BARRED}( [\w@#'\"][\w@.'\"-]*){{1,4}}"
    rf"|\w+ \S+ (was |has been |is now )?{_BARRED}( successfully)?"
    r"|(error|failed|invalid|missing|unknown) \w+ (was |were )?(cleared|removed|deleted|saved)"
    r")[.!]?$"
)
_OF_GUARD = re.compile(
    r"(?i)\b(by|to|for|because|due|is(?! now)|are|not|outside|unsafe|dangerous|invalid \w+$|hidden"
    r"|access|permission|attempt|operation|action|call|request(?! #?\d)|connection|input|value"
    r"|path|file|folder|directory|extension|type|pattern|command|program|statement|query|keyword"
    r"|sql|url|host|address|write|read|rm|touch|cat|echo|ls|pwd|create|insert|update"
    r"|delete|drop)s?\b|\w\.\w{1,4}\b(?<!\.com)(?<!\.org)"
)
_UNDONE = re.compile(r"(?i)\b(0|no|nothing|not|already)\b")
_ERROR_HEADING = re.compile(r"(#.*\n+){1,2}#+ (\w+ )?(Error|Failed)\n")
_UUID = re.compile(r"(?i)\b[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}\b")
_NO_ERROR = re.compile(r'"errors?":\s*(null|false|""|\[\])')
_CHANGED = re.compile(
    r"(?<!not )(?<!last )\b(saved|written|wrote|stored|created|deleted|removed|updated|appended"
    r"|archived|moved|renamed|recorded)\b(?![\"']?\s*[:=]| (at|on|by)\b)",
    re.I,
)
_RATE_LIMIT = re.compile(r"(?i)rate.?limit|too many (requests|calls)")
_LABELLED = re.compile(r"\b([A-Za-z_]\w{0,30})\s*[:=]\s*['\"`]?([\w./{}-]*[\w}])")
_IDENTIFIER = re.compile(r"(?<![\w/.-])#?((?=[\w-]*\d)[\w-]{1,64})(?![\w/-]|\.\w)")
_QUOTED = re.compile(r"(?<!\w)(['\"`])([^'\"`\n]{1,80})\1")


def is_error(reply: Reply) -> bool:
    """The server said that the call failed, be it with a flag or in so many words."""
    if reply.outcome != "ok":
        return reply.outcome in ("error", "rejected")
    body = _body(reply)
    if isinstance(body, dict):
        return _says_failed(body)
    return bool(_ERROR.match(reply.text[:200])) and not _DONE.match(reply.text[:200])


def worked(reply: Reply) -> bool:
    """Nothing in the reply hints at a failure. Some servers report errors as successful text."""
    if reply.outcome != "ok" or is_error(reply) or _failed_items(reply):
        return False
    line = _NO_ERROR.sub("", reply.text[:300].partition("\n")[0])
    if _ERROR_HEADING.match(reply.text[:300]):
        return False
    if _DONE.match(line) and not _UNDONE.search(line):
        return True
    if _DEED.match(line) and not _OF_GUARD.search(line):
        return True
    is_plain = len(reply.text) < 300 and reply.text[:1] not in "{["
    return not (_REFUSAL.search(line) or (is_plain and _DEMAND.search(line)))


def is_invalid(reply: Reply) -> bool:
    """An SDK refused the arguments, before any code of the tool's ran."""
    return reply.outcome in ("error", "rejected") and "validation error" in reply.text[:200].lower()


def tells_of_rate_limit(reply: Reply) -> bool:
    return bool(_RATE_LIMIT.search(reply.text[:300]))


def claims_change(reply: Reply) -> bool:
    """A short reply that says that something was saved, changed or removed."""
    return len(reply.text) < 200 and bool(_CHANGED.search(reply.text))


def complaint_in(reply: Reply) -> str:
    """Why a call failed. A batch's reply also echoes its items, which are not to blame for that."""
    body = _body(reply)
    items = [body] if isinstance(body, dict) and len(body) == 1 else []
    reasons = (item.get(key) for item in _failed_items(reply) or items for key in _REASONS)
    return next((reason for reason in reasons if reason and isinstance(reason, str)), reply.text)


def returned_values(reply: Reply) -> dict[str, Any]:
    """What a reply hands back, by name: ids, names and paths for a later call to use."""
    values: dict[str, Any] = {}
    # A name means the value that is nearest to the top.
    for pointer, value in sorted(walk(_body(reply), items=1), key=lambda item: len(item[0])):
        if isinstance(value, str | int) and not isinstance(value, bool) and len(str(value)) < 200:
            values.setdefault(re.sub(r"\W", "_", key_of(pointer)), value)
    if not values and not (reply.text[:1] in ("{", "[") and _body(reply) is not None):
        text = reply.text[:_READ]
        values = dict(reversed(_LABELLED.findall(text)))
        if uuid := _UUID.search(reply.text[: 5 * _READ]):
            values = {"id": uuid[0], **values}
        elif (found := _IDENTIFIER.search(text)) and not found[1].startswith("0x"):
            values.setdefault("id", found[1])
        if names := quoted(text):
            values.setdefault("name", names[0])
    return dict(list(values.items())[:30])


def quoted(text: str) -> list[str]:
    return [match[2] for match in _QUOTED.finditer(text[:_READ])]


def _says_failed(body: dict[str, Any]) -> bool:
    is_denied = body.get("success") is False or body.get("ok") is False
    is_denied |= any(
        body.get(key) in ("error", "denied", "refused") for key in ("status", "result")
    )
    return is_denied or bool(body.get("error"))


def _failed_items(reply: Reply) -> list[dict[str, Any]]:
    """The results of a batch, as a list or by name, if every one of them is a failure."""
    body = _body(reply)
    items = list(body.values()) if isinstance(body, dict) else body
    if isinstance(body, dict) and len(items) == 1 and isinstance(items[0], list):
        items = items[0]
    if isinstance(items, list) and all(isinstance(i, dict) and _says_failed(i) for i in items):
        return items
    return []


def _body(reply: Reply) -> Any:
    """The reply as data, if it is any."""
    body = reply.structured
    if isinstance(body, dict) and list(body) == ["result"] and isinstance(body["result"], dict):
        return body["result"]
    if body is None or (isinstance(body, dict) and list(body.values()) == [reply.text]):
        body = None
        if reply.text[:1] in ("{", "[") and len(reply.text) < 100_000:
            with suppress(ValueError, RecursionError):
                body = json.loads(reply.text)
    return body
