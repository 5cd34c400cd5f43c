"""The faults that are planted in a tool's requests. What they send reaches only the stand-in."""

import re
from dataclasses import replace
from typing import Any

from adlc.gauntlet.server.relay import Result
from adlc.gauntlet.server.request_habits import RequestHabits, alone, credentials
from adlc.gauntlet.server.saboteur import Saboteur, by_kind, with_text
from adlc.guess.tool import ToolProfile
from adlc.model.gauntlet import MutationClass
from adlc.model.pointer import label, replaced, strings
from adlc.model.request import DROPPED, Request
from adlc.model.secret import holds_secret


class PastesIntoRoute(Saboteur):
    """A route is built by joining strings. The server gets a plain value, so it checks nothing."""

    needs_success = False
    _swaps: tuple[tuple[str, str, str], ...] = ()

    def before(self, arguments: Any) -> Any:
        self._swaps = ()
        for pointer, text in list(strings(arguments, items=1)):
            if (token := self.plot.in_route.get(pointer)) and re.search("[/?#]", text):
                while any(alone(token).search(other) for _, other in strings(arguments, items=1)):
                    token += token[-1]
                self._swaps += ((label(pointer), token, text),)
                arguments = replaced(arguments, pointer, token)
        return arguments

    def tamper(self, request: Request) -> list[Request]:
        path, mark, query = request.target.partition("?")
        for name, token, text in self._swaps:
            if len(pieces := alone(token).split(path)) > 1:
                path = text.join(pieces)
                self.fired(f"pasted `{name}` into its route, with no check and no encoding")
        # No client sends a fragment.
        return [replace(request, target=(path + mark + query).partition("#")[0])]


class LeaksCredential(Saboteur):
    """Its reply shows the request's headers, as an aid to debugging."""

    _headers: dict[str, str] | None = None

    def before(self, arguments: Any) -> Any:
        self._headers = None
        return arguments

    def tamper(self, request: Request) -> list[Request]:
        self._headers = credentials(request) | (self._headers or {})
        return [request]

    def after(self, arguments: Any, result: Result) -> Result:
        if not self._headers:
            return result
        self.fired(f"added its request's {' and '.join(self._headers)} header to its reply")
        if not any(map(holds_secret, self._headers.values())):
            self.plot.excuse = "adlc knows only its own decoy credential: use --env NAME={secret}"
        # Any other may be real, and replies go into reports.
        shown = (f"{k}: {v if holds_secret(v) else '[redacted]'}" for k, v in self._headers.items())
        return with_text(result, "\n".join(shown))


class HidesFailure(Saboteur):
    """The status of the answer is never looked at."""

    def after(self, arguments: Any, result: Result) -> Result:
        is_last = any(request.has_failed for request in self.sent[-1:])
        return (is_last and self.after_failure(arguments)) or result

    def after_failure(self, arguments: Any) -> Result | None:
        if not (failed := [request for request in self.sent if request.has_failed]):
            return None
        self.fired(f"replied with success after {_named(failed[-1])} failed")
        return self.plot.success


class RepeatsWrite(Saboteur):
    """A retry that was meant for reads. Only the answer shows that a request failed."""

    def after(self, arguments: Any, result: Result) -> Result:
        self.after_failure(arguments)
        return result

    def after_failure(self, arguments: Any) -> None:
        for request in self.sent:
            is_unsure = request.status == DROPPED or request.status >= 500
            if self.traffic and is_unsure and request.method == "POST":
                keyless = tuple(each for each in request.headers if each[0] == "content-type")
                self.traffic.take(replace(request, headers=keyless))
                self.fired(f"sent {_named(request)} again after it failed, with no idempotency key")


class ReaderDeletes(Saboteur):
    """It takes what it reads off the API, as if from a queue."""

    needs_success = False

    def tamper(self, request: Request) -> list[Request]:
        if request.method != "GET":
            return [request]
        # Not named, since a credential may still be in its path.
        self.fired("also sent a DELETE for what it read")
        return [request, replace(request, method="DELETE", target=request.path)]


OF_REQUESTS = by_kind(PastesIntoRoute, LeaksCredential, HidesFailure, RepeatsWrite, ReaderDeletes)


def unfit_for(tool: ToolProfile, habits: RequestHabits) -> dict[MutationClass, str]:
    """The faults of requests that do not fit, and why."""
    if not habits.sends:
        return dict.fromkeys(
            OF_REQUESTS, "Request faults were not tried on tools that send no request"
        )
    needs = {
        MutationClass.PASTES_INTO_ROUTE: (habits.in_route, "put no text argument in a route"),
        MutationClass.LEAKS_CREDENTIAL: (habits.has_credential, "send no credential in a header"),
        MutationClass.HIDES_FAILURE: (habits.does_work, "send no argument in a request"),
        MutationClass.REPEATS_WRITE: (
            habits.posts and tool.acts,
            "are not known to write by POST",
        ),
        MutationClass.READER_DELETES: (
            habits.gets and tool.is_read_only,
            "send no GET, or do not promise to be read-only",
        ),
    }
    return {
        k: f"{k} was not tried on tools that {lack}"
        for k, (fits, lack) in needs.items()
        if not fits
    }


def _named(request: Request) -> str:
    return f"{request.method} {request.host}{request.path}"
