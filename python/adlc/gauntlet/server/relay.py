"""A transport that stands between adlc and the server, and can tamper with one tool's calls."""

from collections import deque
from typing import Any

from adlc.arena.arena import Arena
from adlc.guess.replies import worked
from adlc.mcp.messages import read_reply
from adlc.mcp.transport import Message, Transport
from adlc.mcp.wire import member
from adlc.model.answer import Answer
from adlc.model.request import Request
from adlc.sandbox.network.traffic import Traffic

Result = dict[str, Any]


class Relay:
    """Passes everything on untouched, until a subclass overrides one of the hooks."""

    def __init__(self, inner: Transport, arena: Arena, traffic: Traffic | None, tool: str) -> None:
        self.arena, self.traffic, self.tool = arena, traffic, tool
        self._inner = inner
        self._awaited: dict[str, Any] = {}
        self._tasks: list[Any] = []
        self._own: deque[Message] = deque()
        self._is_its_turn = False

    @property
    def sent(self) -> tuple[Request, ...]:
        """The call's requests so far, ignored or not. `tamper` holds the lock that this needs."""
        return self.traffic.sent()[0] if self.traffic else ()

    def instead(self) -> Result | None:
        """A result to answer with, so that the server never hears of the call."""
        return None

    def before(self, arguments: Any) -> Any:
        """The arguments that the server gets."""
        return arguments

    def after(self, arguments: Any, result: Result) -> Result:
        """The result that adlc gets, for a call that worked. `arguments` are as adlc sent them."""
        return result

    def after_failure(self, arguments: Any) -> Result | None:
        """A result that adlc gets in place of a call's failure."""
        return None

    def tamper(self, request: Request) -> list[Request]:
        """What the stand-in gets for one of the tool's requests, which has its credentials."""
        return [request]

    def reshape(self, answer: Answer) -> Answer:
        """What the stand-in answers to one of the tool's requests, before it fills in records."""
        return answer

    def send(self, message: Message) -> None:
        if is_call := message.get("method") == "tools/call":
            self._take_turn(member(message, "params", "name") == self.tool)
        if is_call and self._is_its_turn:
            if (result := self.instead()) is not None:
                self._own.append({"jsonrpc": "2.0", "id": message["id"], "result": result})
                return
            params = message["params"]
            self._awaited[str(message["id"])] = params["arguments"]
            message = {
                **message,
                "params": {**params, "arguments": self.before(params["arguments"])},
            }
        elif message.get("method") == "tasks/result" and self._tasks:
            self._awaited[str(message["id"])] = self._tasks.pop()
        self._inner.send(message)

    def receive(self, timeout: float) -> Message | None:
        if self._own:
            return self._own.popleft()
        message = self._inner.receive(timeout)
        # The server numbers its own requests, so their ids may equal adlc's.
        if message is None or "method" in message or str(message.get("id")) not in self._awaited:
            return message
        arguments, result = self._awaited.pop(str(message["id"])), message.get("result")
        if member(result, "resultType") == "input_required":
            return message
        if member(result, "task", "taskId") is not None:
            # The work has only begun, and its result comes with a later request.
            self._tasks = [arguments]
            return message
        if isinstance(result, dict) and worked(read_reply(message, 0)):
            return {**message, "result": self.after(arguments, result)}
        if (result := self.after_failure(arguments)) is None:
            return message
        return {"jsonrpc": "2.0", "id": message["id"], "result": result}

    def close(self) -> None:
        # The traffic outlives this start of the server.
        if self._is_its_turn:
            self._take_turn(False)
        self._inner.close()

    def _take_turn(self, is_its_turn: bool) -> None:
        self._is_its_turn = is_its_turn
        if self.traffic:
            self.traffic.tamper = self.tamper if is_its_turn else None
            self.traffic.reshape = self.reshape if is_its_turn else None
