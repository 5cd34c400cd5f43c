"""Requests matched with their answers, while the server's own requests are declined."""

import time
from collections.abc import Sequence
from typing import Any

from adlc.mcp.transport import Message, Transport

# What the client answers when asked. It has no user, no model and no roots.
RESULTS: dict[str, dict[str, Any]] = {
    "ping": {},
    "elicitation/create": {"action": "decline"},
    "roots/list": {"roots": []},
}
_NO_SAMPLING = {"code": -1, "message": "The client declines sampling"}
_NO_METHOD = {"code": -32601, "message": "Method not found"}


class Exchange:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._last_id = 0
        self._awaited: list[int] = []
        self.answers: dict[int, Message] = {}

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
        expired = False
        while self.answers.keys().isdisjoint(requests):
            left = deadline - time.monotonic()
            if expired or (message := self._transport.receive(max(left, 0))) is None:
                return False
            # A server that never stops talking must not hold the wait open.
            expired = left <= 0
            if "result" in message or "error" in message:
                self._file(message)
            elif message.get("id") is not None:
                self._decline(message)
        return True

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
