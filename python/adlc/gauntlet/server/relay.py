"""A transport that stands between adlc and the server, and can tamper with one tool's calls."""

from collections import deque
from typing import Any

from adlc.arena.arena import Arena
from adlc.mcp.messages import read_reply
from adlc.mcp.reading import worked
from adlc.mcp.transport import Message, Transport
from adlc.mcp.wire import member

Result = dict[str, Any]


class Relay:
    """Passes everything on untouched, until a subclass overrides one of the three hooks."""

    def __init__(self, inner: Transport, arena: Arena, tool: str) -> None:
        self.arena, self.tool = arena, tool
        self._inner = inner
        self._awaited: dict[str, Any] = {}
        self._tasks: list[Any] = []
        self._own: deque[Message] = deque()

    def instead(self) -> Result | None:
        """A result to answer with, so that the server never hears of the call."""
        return None

    def before(self, arguments: Any) -> Any:
        """The arguments that the server gets."""
        return arguments

    def after(self, arguments: Any, result: Result) -> Result:
        """The result that adlc gets, for a call that worked. `arguments` are as adlc sent them."""
        return result

    def send(self, message: Message) -> None:
        if message.get("method") == "tools/call" and member(message, "params", "name") == self.tool:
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
        if not isinstance(result, dict) or result.get("resultType") == "input_required":
            return message
        if member(result, "task", "taskId") is not None:
            # The work has only begun, and its result comes with a later request.
            self._tasks = [arguments]
            return message
        if not worked(read_reply(message, 0)):
            return message
        return {**message, "result": self.after(arguments, result)}

    def close(self) -> None:
        self._inner.close()
