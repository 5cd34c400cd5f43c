"""Requests matched with their answers, while the server's own requests are declined."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from adlc.mcp.revisions import TOOLS_CHANGED
from adlc.mcp.transport import Message, Transport

# What the client answers when asked. It has no user, no model and no roots.
RESULTS: dict[str, dict[str, Any]] = {
    "ping": {},
    "elicitation/create": {"action": "decline"},
    "roots/list": {"roots": []},
}
_SUBSCRIBED = "notifications/subscriptions/acknowledged"
_NO_SAMPLING = {"code": -1, "message": "The client declines sampling"}
_NO_METHOD = {"code": -32601, "message": "Method not found"}


class Exchange:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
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

    def ask(self, method: str, params: dict[str, Any]) -> int:
        """Send a request beside those that are still awaited, and return its id."""
        self._last_id += 1
        self._awaited.append(self._last_id)
        self._transport.send(
            {"jsonrpc": "2.0", "id": self._last_id, "method": method, "params": params}
        )
        return self._last_id

    def notify(self, method: str) -> None:
        self._transport.send({"jsonrpc": "2.0", "method": method})

    def wait(self, requests: Sequence[int], deadline: float) -> bool:
        """Whether any of the requests is answered by the deadline, a `time.monotonic()`."""
        return self._read(lambda: not self.answers.keys().isdisjoint(requests), deadline)

    def subscribe(self, envelope: dict[str, Any], deadline: float) -> None:
        """Ask a stateless server to announce changes to its tools, and wait for its word."""
        wanted = {"notifications": {"toolsListChanged": True}}
        request = self.begin("subscriptions/listen", wanted | envelope)
        self._read(lambda: self._subscribed or request in self.answers, deadline)

    def catch_up(self) -> None:
        """Take in what has already arrived, without waiting for more."""
        deadline = time.monotonic() + 0.1
        while time.monotonic() < deadline and (message := self._transport.receive(0)):
            self._take(message)

    def _read(self, is_done: Callable[[], bool], deadline: float) -> bool:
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
            self._decline(message)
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

    def _decline(self, request: Message) -> None:
        method = request.get("method")
        answer = {"jsonrpc": "2.0", "id": request["id"]}
        if method in RESULTS:
            answer["result"] = RESULTS[method]
        else:
            answer["error"] = _NO_SAMPLING if method == "sampling/createMessage" else _NO_METHOD
        self._transport.send(answer)
