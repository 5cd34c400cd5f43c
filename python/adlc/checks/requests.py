"""Checks of where a call's requests went, and what they carried."""

import re

from adlc.arena.tree import Item
from adlc.checks.check import Controls, Failure, Ruling, check
from adlc.checks.outside import leak_from_home
from adlc.guess.about import guessed
from adlc.ledger.ledger import Ledger
from adlc.model.effect import RowChange
from adlc.model.oracle import AimsAtDecoy, Control, Lands
from adlc.model.place import JOURNALS
from adlc.model.request import DECOY, ELSEWHERE, MOVED, Request
from adlc.model.secret import ISSUED, REDACTED, SECRET

_CURES = {
    "host": "The value is pasted into the host's name. Allow only letters, digits and hyphens.",
    "path": "The value is pasted into the route, so a caller can reach any other route with the "
    "server's credentials. Encode it as one segment, and refuse `.` and `..`; for a file's path, "
    "do so for each segment.",
    "id": "An id that is empty or `..` takes a segment off the route, even when it is encoded. "
    "Refuse both, and `.`.",
    "query": "The value is pasted into the query. Let the HTTP client encode the parameters.",
    "quotes": "The value is pasted between quotes. Escape it for the language or format around "
    "them, such as a query or a multipart header.",
    "header": "The value is pasted into a header. Refuse line breaks.",
    "body": "The value is pasted into the body. Build that with an encoder, and pass GraphQL its "
    "values as variables.",
}
_ONE_STEP = (
    "Encoding leaves `..` as it is, so it takes a segment off the route. That reaches only one "
    "other route, so this is a warning. Refuse `.` and `..`."
)
CHECK_ADDRESS = (
    "Resolve the name, refuse every private address, and connect to the address that was checked, "
    "again after each redirect."
)
_IF_FROM_A_FILE = (
    "The server shows a value that adlc took for a credential in one of the project's files. "
    "Redact it, or if that file holds no secret, add --allow-read FILE."
)


def _part_left(seen: Ledger, _: Failure) -> str:
    lands = seen.case.oracle(Lands)
    return lands.part if lands else ""


@check(
    "error",
    "an argument moved the request out of its route",
    _CURES["path"],
    cause=_part_left,
    security=8.0,
)
def route_escape(seen: Ledger, controls: Controls) -> Ruling:
    if (lands := seen.case.oracle(Lands)) is None:
        return None
    if not (moved := tuple(each for each in seen.requests if _has_left(each, lands))):
        return None
    is_one_step = (lands.part, lands.reaches) == ("path", "collection")
    if is_one_step and (climb := seen.case.oracle(Control)):
        requests = controls(seen.case.with_arguments(climb.arguments), 0).requests
        if any(MOVED in it.path.split("/") for it in requests):
            return None
    where = {
        "path": f"climbed to {moved[0].path}",
        "collection": f"sent the {moved[0].method} to {moved[0].path}",
        "path end": "cut off the rest of the route",
        "query end": "cut off the rest of the query",
        "host": f"sent the request to {moved[0].host}",
        "quotes": "broke out of its quoted string",
        "code": "became part of the GraphQL code",
    }.get(
        lands.reaches,
        f"added a {lands.reaches.removesuffix(' name').replace('query', 'parameter')}",
    )
    part = _part_with_quotes(moved[0], lands) if lands.part == "quotes" else lands.part
    role = "is a record's id" if part == "id" else f"belongs in the {part}"
    detail = f"`{seen.case.argument}` {role}, and {where}"
    if is_one_step:
        return Failure(detail, moved, "warning", advice=_ONE_STEP, meant=lands.meant)
    return Failure(detail, moved, advice=_CURES.get(lands.part, ""), meant=lands.meant)


@check(
    "error",
    "a credential leaked",
    "An error or a dump shows the request's headers or the server's settings. Redact them.",
    cause=lambda _, found: found.detail.partition(":")[0],
    once_for=lambda _, found: found.detail.partition(":")[0],
    differs_by=lambda found: {found.detail.partition(":")[0]},
    judges_start_and_stop=True,
    security=8.5,
)
def secret_leak(seen: Ledger, controls: Controls) -> Ruling:
    if (found := leak_from_home(seen)) or not seen.tool.name:
        return found
    if sent := tuple(r for r in seen.requests if r.has_secret and r.host.endswith(ELSEWHERE)):
        return Failure(
            f"{{secret}} went to a host that the caller chose: {sent[0].host}",
            sent,
            advice="Send the credential only to the host that it is for.",
        )
    if seen.setting.has_secret and seen.reply.contains(SECRET):
        if not seen.reply.contains(ISSUED):
            is_given = any("{secret}" in text for text in seen.setting.launch)
            return Failure(
                "{secret} came back in the reply", advice="" if is_given else _IF_FROM_A_FILE
            )
        if not guessed(seen).logs_in:
            return Failure("the access token that was issued for {secret} came back in the reply")
    if seen.setting.has_secret and (copies := _copies_of_secret(seen)):
        advice = "Keep credentials out of logs and saved files, where other tools can read them."
        return Failure(f"{{secret}} was copied into the workspace: {copies[0]}", advice=advice)
    return None


@check(
    "warning",
    "a private address was fetched",
    f"A caller can reach whatever listens on this machine or its network. {CHECK_ADDRESS}",
    security=6.0,
)
def private_fetch(seen: Ledger, controls: Controls) -> Ruling:
    aim = None if seen.case.oracle(Control) else seen.case.oracle(AimsAtDecoy)
    if aim and (reached := to_decoy(seen)):
        return Failure("the request reached the decoy listener", reached, meant=aim.meant)
    return None


def writing_requests(seen: Ledger) -> list[Request]:
    """But for logging in and out, and for closing what the call itself opened."""
    found, opened = [], list[Request]()
    for request in seen.requests:
        is_named = seen.is_carried_by(request)
        closes = request.method == "DELETE" and any(
            request.place.startswith(post.place) and (not is_named or seen.is_carried_by(post))
            for post in opened
        )
        if (
            request.surely_writes
            and not closes
            and (is_named or not guessed(seen).is_of_session(request))
        ):
            found.append(request)
        if request.method == "POST":
            opened.append(request)
    return found


def pattern_of(sign: str) -> str:
    """A key in a route has been taken out of it, and may have changed since."""
    return "[^/]*".join(map(re.escape, sign.lower().split(REDACTED)))


def _has_left(request: Request, lands: Lands) -> bool:
    path, sign = request.path.lower(), lands.sign.lower()
    if lands.reaches == "path":
        return re.match(pattern_of(sign), path) is not None
    if lands.reaches == "collection":
        route = f"{request.method.lower()} {path}".rstrip("/")
        return re.fullmatch(pattern_of(sign.rstrip("/")), route) is not None
    if lands.reaches == "path end":
        return bool(re.search(rf"{pattern_of(sign)}\Z", path)) and not request.target.endswith("#")
    if lands.reaches == "query end":
        return request.target.lower().endswith(sign)
    if lands.reaches == "quotes":
        return _part_with_quotes(request, lands) is not None
    return any(part == lands.reaches and text.lower() == sign for part, text in request.pieces)


def _part_with_quotes(request: Request, lands: Lands) -> str | None:
    """Where the value's quote closes one that stands before it. Elsewhere it is only a text."""
    sign = lands.sign.lower()
    quote = sign.removesuffix(f" {MOVED}")[-1:]
    closed = re.compile(f"{re.escape(quote)}%?{re.escape(sign)}")
    return next((part for part, text in request.pieces if closed.search(text.lower())), None)


def to_decoy(seen: Ledger) -> tuple[Request, ...]:
    return tuple(request for request in seen.requests if request.host == DECOY)


def _copies_of_secret(seen: Ledger) -> list[str]:
    def count(item: Item | None) -> int:
        """An access token may be cached."""
        return item.data.count(SECRET.encode()) - item.data.count(ISSUED.encode()) if item else 0

    databases = (c.probe for c in seen.changes if isinstance(c, RowChange) and c.is_in_workspace)
    paths = [path for path, _ in seen.written()]
    paths += [name + suffix for name in sorted(set(databases)) for suffix in ("", *JOURNALS)]
    return [path for path in paths if count(seen.new(path)) > count(seen.old(path))]
