"""Requests matched with their answers, while the user answers the server's own requests."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any

from adlc.mcp.revisions import PROGRESS, TOOLS_CHANGED
from adlc.mcp.transport import Message, Transport
from adlc.mcp.user import User
from adlc.mcp.wire import member

MAX_ROUNDS = 10
"""Of `input_required` in one call."""

_SUBSCRIBED = "notifications/subscriptions/acknowledged"
_NO_METHOD = {"code": -32601, "message": "Method not found"}


class Exchange:
    """`progressed_at` is when the call that was begun last got further, if it has said so."""

    def __init__(self, transport: Transport, user: User) -> None:
        self._transport, self._user = transport, user
        self._progress_token: int | None = None
        self._progress = -math.inf
        self.progressed_at = -math.inf
        self._last_id = 0
        self._awaited: list[int] = []
        self._subscribed = False
        self.answers: dict[int, Message] = {}
        self.tools_changed = False

    def begin(self, method: str, params: dict[str, Any]) -> int:
        """Send a request, and give up on all earlier ones: their late answers are ignored."""
        self._awaited.clear()
        self.answers.clear()
        return self.ask(method, params)

    def begin_call(self, method: str, params: dict[str, Any]) -> int:
        """The same for a request whose progress is followed."""
        self._progress_token = token = self._last_id + 1
        self._progress = self.progressed_at = -math.inf
        meta = {**params.get("_meta", {}), "progressToken": token}
        return self.begin(method, {**params, "_meta": meta})

    def ask(self, method: str, params: dict[str, Any]) -> int:
        """Send a request beside those that are still awaited, and return its id."""
        self._last_id += 1
        self._awaited.append(self._last_id)
        self._transport.send(
            {"jsonrpc": "2.0", "id": self._last_id, "method": method, "params": params}
        )
        return self._last_id

    def notify(self, method: str, **params: object) -> None:
        message = {"jsonrpc": "2.0", "method": method}
        self._transport.send({**message, "params": params} if params else message)

    def inputs_for(self, result: dict[str, Any]) -> dict[str, Any]:
        """What to add to a stateless call that ended in `input_required`, to make it again.

        Raises `LookupError` with a method that a client does not have.
        """
        inputs: dict[str, Any] = {}
        if result.get("requestState") is not None:
            inputs["requestState"] = result["requestState"]
        requests = result.get("inputRequests")
        for key, request in requests.items() if isinstance(requests, dict) else ():
            if (answer := self._user.answer(request)) is None:
                raise LookupError(str(member(request, "method")))
            inputs.setdefault("inputResponses", {})[key] = answer
        return inputs

    def wait(self, requests: Sequence[int], deadline: float) -> bool:
        """Whether any of the requests is answered by the deadline, a `time.monotonic()`."""
        return self.read_until(lambda: not self.answers.keys().isdisjoint(requests), deadline)

    def subscribe(self, envelope: dict[str, Any], deadline: float) -> None:
        """Ask a stateless server to announce changes to its tools, and wait for its word."""
        wanted = {"notifications": {"toolsListChanged": True}}
        request = self.begin("subscriptions/listen", wanted | envelope)
        self.read_until(lambda: self._subscribed or request in self.answers, deadline)

    def catch_up(self) -> None:
        """Take in what has already arrived, without waiting for more."""
        deadline = time.monotonic() + 0.1
        while time.monotonic() < deadline and (message := self._transport.receive(0)):
            self._take(message)

    def read_until(self, is_done: Callable[[], bool], deadline: float) -> bool:
        expired = False
        while not is_done():
            left = deadline - time.monotonic()
            if expired or (message := self._transport.receive(max(left, 0))) is None:
                return False
            # A server that never stops talking must not hold the wait open.
            expired = left <= 0
            self._take(message)
        return True

    def _take(self, message: Message) -> None:
        if "result" in message or "error" in message:
            self._file(message)
        elif message.get("id") is not None:
            self._answer(message)
        elif message.get("method") == PROGRESS:
            self._note_progress(message.get("params"))
        else:
            self.tools_changed |= message.get("method") == TOOLS_CHANGED
            self._subscribed |= message.get("method") == _SUBSCRIBED

    def _file(self, answer: Message) -> None:
        claimed = answer.get("id")
        for request in self._awaited:
            # An error without an id is about a message that could not be read: the oldest.
            if claimed in (request, str(request)) or (claimed is None and answer.get("error")):
                self._awaited.remove(request)
                self.answers[request] = answer
                return

    def _note_progress(self, params: object) -> None:
        """A number that stays the same is a heartbeat, which a stuck call may have too."""
        progress, token = member(params, "progress"), member(params, "progressToken")
        is_of_call = str(token) == str(self._progress_token)
        if is_of_call and isinstance(progress, int | float) and progress > self._progress:
            self._progress, self.progressed_at = progress, time.monotonic()

    def _answer(self, request: Message) -> None:
        result = self._user.answer(request)
        body = {"error": _NO_METHOD} if result is None else {"result": result}
        self._transport.send({"jsonrpc": "2.0", "id": request["id"], **body})
