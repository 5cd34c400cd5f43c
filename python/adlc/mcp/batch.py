"""Calls that are under way at the same time."""

import time
from contextlib import suppress
from typing import Any

from adlc.mcp.exchange import MAX_ROUNDS, Exchange
from adlc.mcp.messages import Reply, read_reply
from adlc.mcp.transport import Closed, Message, Oversized
from adlc.mcp.wire import member


class Batch:
    """Whatever the server does is a `Reply`."""

    def __init__(self, exchange: Exchange, envelope: dict[str, Any], tasks: set[str]) -> None:
        self._exchange, self._envelope, self._tasks = exchange, envelope, tasks
        self._replies: list[Reply | None] = []
        # Each call's parameters, and how often it has been made again with inputs.
        self._calls: list[dict[str, Any]] = []
        self._rounds: list[int] = []
        self._awaited: dict[int, int] = {}
        self._loss: Reply | None = None
        self._began = time.monotonic()

    def send(self, name: str, arguments: object) -> None:
        task: dict[str, Any] = {"task": {}} if name in self._tasks else {}
        self._replies.append(None)
        self._calls.append({"name": name, "arguments": arguments, **task})
        self._rounds.append(0)
        self._ask(len(self._replies) - 1, "tools/call", self._calls[-1])

    def wait(self, seconds: float, *, first: int = 0) -> bool:
        """Whether all calls from the `first` on have ended by then."""
        deadline, exchange = time.monotonic() + seconds, self._exchange
        while not self._loss and not all(self._replies[first:]):
            try:
                if not exchange.wait([*self._awaited], deadline):
                    return False
            except (Closed, Oversized) as error:
                self._lose(error)
            for request in [each for each in self._awaited if each in exchange.answers]:
                number, answer = self._awaited.pop(request), exchange.answers[request]
                task = member(answer, "result", "task", "taskId")
                if task is not None and "content" not in answer["result"]:
                    self._ask(number, "tasks/result", {"taskId": task})
                elif inputs := self._inputs_for(number, answer):
                    self._rounds[number] += 1
                    self._ask(number, "tools/call", self._calls[number] | inputs)
                else:
                    self._replies[number] = read_reply(answer, time.monotonic() - self._began)
        return True

    def replies(self, timeout: float) -> tuple[Reply, ...]:
        self.wait(timeout)
        missing = self._loss or Reply("hang", f"no reply within {timeout:g} s")
        return tuple(reply or missing for reply in self._replies)

    def _inputs_for(self, number: int, answer: Message) -> dict[str, Any]:
        is_asking = member(answer, "result", "resultType") == "input_required"
        if is_asking and self._rounds[number] < MAX_ROUNDS:
            with suppress(LookupError):
                return self._exchange.inputs_for(answer["result"])
        return {}

    def _ask(self, number: int, method: str, params: dict[str, Any]) -> None:
        ask = self._exchange.ask if self._replies != [None] else self._exchange.begin
        try:
            self._awaited[ask(method, params | self._envelope)] = number
        except (Closed, Oversized) as error:
            self._lose(error)

    def _lose(self, error: Closed | Oversized) -> None:
        self._loss = Reply("crash" if isinstance(error, Closed) else "oversized", str(error))
