"""The record of what a server sent, and the choice of each answer. Any thread may use it."""

import re
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from adlc.api.bodies import is_login, with_body
from adlc.api.oauth import sign_in_answer
from adlc.api.records import Records
from adlc.api.site import page_for
from adlc.model import home
from adlc.model.answer import Answer
from adlc.model.effect import Connection
from adlc.model.request import Request
from adlc.model.secret import REDACTED, Redactor, credentials_in, holds_secret

if TYPE_CHECKING:
    from adlc.api.openapi import Api
    from adlc.sandbox.network.downloads import Downloads

MAX_REQUESTS = 200
"""In one call. Further ones are answered with 400, which no client retries, and not recorded."""
DISTRUST = "it does not trust the stand-in's certificate"
_MAX_NOTES = 20
_KEPT_BODY = 2**18
_CREDENTIAL = (
    r"[\w-]{0,40}(?:authorization|cookie|secret|password|signature|api[-_]?key"
    r"|(?<!page.)(?<!page)token)"
)
_IN_HEADER = re.compile(_CREDENTIAL)
_IN_FORM = re.compile(rf'(?i)((?:^|[?&]){_CREDENTIAL}=)(?!\{{secret\}})[^&"]+')
_IN_JSON = re.compile(rf'(?i)("{_CREDENTIAL}" ?: ?")(?!\{{secret\}})(?:[^"\\]|\\.)++')
_AWS_SCOPE = re.compile(r"/\d{8}/(?:[\w-]{1,40}/)?([a-z\d-]{1,40})/aws4_request")

Tamper = Callable[[Request], Iterable[Request]]
"""Gives the requests to take in place of one. The server gets the answer to the first."""


class Traffic:
    """`replies` are the user's. `secrets` are real credentials that the server was given.

    `notes` say what could not be seen, each once. `used` names the replies that were given.
    `trusted` are the hosts for which the server has accepted the stand-in's certificate, and
    `secret_hosts` those to which it has sent the decoy credential.
    """

    def __init__(
        self, replies: Sequence[Answer], secrets: Iterable[str], api: "Api | None" = None
    ) -> None:
        self._replies, self._api = replies, api
        self.hidden = Redactor(secrets)
        self._lock = threading.Lock()
        self.notes: dict[str, None] = {}
        self.used: set[str] = set()
        self.trusted: set[str] = set()
        self.secret_hosts: set[str] = set()
        self.downloads: Downloads | None = None
        self.tamper: Tamper | None = None
        self.reshape: Callable[[Answer], Answer] | None = None
        self.expect(())

    def expect(self, answers: Sequence[Answer], records: Records | None = None) -> None:
        """Forget what was sent so far. A case's failures go before the user's replies."""
        failures = [answer for answer in answers if not answer.is_success]
        with self._lock:
            self._answers = [*failures, *self._replies, *(a for a in answers if a.is_success)]
            self._records = records or Records({}, {})
            self._given: Counter[int] = Counter()
            self._requests: list[Request] = []
            self._connections: dict[Connection, None] = {}

    def sent(self) -> tuple[tuple[Request, ...], tuple[Connection, ...]]:
        with self._lock:
            return tuple(self._requests), tuple(self._connections)

    def take(self, request: Request, *, usual: Answer | None = None) -> tuple[Request, Answer]:
        """Record a request as it came. Gives it without its credentials, and its answer."""
        with self._lock:
            tampered = self.tamper(request) if self.tamper else [request]
            first, *_ = (self._take(self._redacted(each), usual or Answer()) for each in tampered)
            return first

    def refuse(self, address: str, why: str, advice: str = "") -> None:
        refused = Connection("refused", self.hidden(address), why)
        with self._lock:
            if len(self._connections) < MAX_REQUESTS:
                self._connections[refused] = None
        self.note(_unsent(refused, advice))

    def let_through(self, address: str, kind: str = "opened") -> None:
        with self._lock:
            self._connections[Connection(kind, self.hidden(address), "it is allowed")] = None

    def withdraw(self, address: str, why: str, advice: str = "") -> None:
        """Undo `refuse`, if it was called with the same."""
        refused = Connection("refused", self.hidden(address), why)
        with self._lock:
            self._connections.pop(refused, None)
        self.notes.pop(_unsent(refused, advice), None)

    def note(self, text: str) -> None:
        if len(self.notes) < _MAX_NOTES:
            self.notes[text] = None

    def _take(self, request: Request, usual: Answer) -> tuple[Request, Answer]:
        if request.has_secret:
            self.secret_hosts.add(request.host)
        if len(self._requests) >= MAX_REQUESTS:
            self.note(f"requests past the first {MAX_REQUESTS} of a call, which were refused")
            return request, with_body(Answer(status=400), request)
        if usual.is_success and (step := sign_in_answer(request) or page_for(request)):
            usual = step
        elif self._api and usual.is_success:
            # Redacting may have made a cut body a little shorter.
            request = self._api.read(request, is_cut=len(request.body) > _KEPT_BODY // 2)
        answer = replace(usual, status=request.described.status) if request.described else usual
        for number, each in enumerate(self._answers):
            if self._given[number] != each.times and each.fits(request):
                self._given[number] += 1
                self.used |= {str(each)} if each in self._replies else set()
                answer = each
                break
        answer = self.reshape(answer) if self.reshape else answer
        edit, got_errors, answer = None, answer.lists_errors, with_body(answer, request)
        if answer.is_success and not request.is_navigation:
            answer, edit = self._records.answer(request, answer)
            answer = with_body(answer, request)
        self._requests.append(
            replace(request, status=answer.status, got_errors=got_errors, edit=edit)
        )
        return request, answer

    def _redacted(self, request: Request) -> Request:
        def cleaned(text: str) -> str:
            redacted = rf"\1{REDACTED}"
            return _IN_FORM.sub(redacted, _IN_JSON.sub(redacted, self.hidden(text)[:_KEPT_BODY]))

        texts = (request.host, request.target, request.body, *(v for _, v in request.headers))
        whole, host = "\n".join(texts), request.host.partition(":")[0]
        held, is_signed = credentials_in(whole), home.KEY_ID in whole or home.SIGNATURE in whole
        of_provider = home.providers_of(host)
        rightful = held if host == home.HOST else of_provider if is_login(request) else ()
        used = [*(it for it in held if it in rightful), *of_provider]
        if is_signed:
            used.append(home.SIGNING)
        scope = _AWS_SCOPE.search(request.header("authorization"))
        return Request(
            request.method,
            self.hidden(request.host),
            cleaned(request.target),
            tuple(
                (name, REDACTED if _IN_HEADER.fullmatch(name) else self.hidden(value))
                for name, value in request.headers
            ),
            cleaned(request.body),
            is_plain=request.is_plain,
            has_secret=holds_secret(whole),
            leaks=tuple(it for it in held if it not in rightful),
            signed_with=tuple(dict.fromkeys(used)),
            aws_service=self.hidden(scope[1]) if scope else "",
        )


def _unsent(refused: Connection, advice: str) -> str:
    return f"what the server would have sent to {refused.path}: {refused.reason}{advice}"
