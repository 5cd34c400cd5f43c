"""An MCP client that sends whatever it is given, and survives whatever comes back.

The SDKs' clients refuse or rewrite NaN, lone surrogates, huge integers and extreme nesting.

It opens with `initialize`, although the specification suggests `server/discover`: a stateless
server refuses the first at once, while an older one may ignore the second or crash on it.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from adlc.mcp import resources, revisions
from adlc.mcp.batch import Batch
from adlc.mcp.drops import was_dropped
from adlc.mcp.exchange import MAX_ROUNDS, Exchange
from adlc.mcp.messages import LOST, Outcome, Reply, Tool, error_text, invalid_result, read_reply
from adlc.mcp.transport import Closed, Message, Oversized, Transport
from adlc.mcp.user import User
from adlc.mcp.wire import is_ordinary, member
from adlc.model.errors import ServerError
from adlc.model.result import RESOURCE, ServerIdentity
from adlc.model.text import printable

MAX_PAGES = 1_000
MAX_TOOLS = 10_000

_LOOK_SECONDS = 0.25
_HEADER_MISMATCH = -32020
_NO_METHOD = -32601
_RESOURCE_LISTS = (
    ("resources/templates/list", "resourceTemplates"),
    ("resources/list", "resources"),
)


class _Unanswered(Exception):
    def __init__(self, outcome: Outcome, why: str) -> None:
        super().__init__(why)
        self.outcome = outcome


class Client:
    """One conversation with a server. `timeout` bounds each call and each page of tools.

    `notes` gathers what was odd about the server, in sentences that are safe to show.
    """

    def __init__(self, transport: Transport, *, timeout: float, user: User | None = None) -> None:
        self.timeout, self.user = timeout, user or User()
        self.notes: list[str] = []
        self._exchange = Exchange(transport, self.user)
        self._envelope: dict[str, Any] = {}
        self._runs_tasks = False
        self._task_tools: set[str] = set()
        self._has_listed = self._has_resources = self.has_tools = self.has_called = False

    @property
    def tools_changed(self) -> bool:
        """Whether the server has announced a change to its tools since `list_tools` began."""
        # An announcement may follow the reply to the call that caused it.
        self._catch_up()
        return self._exchange.tools_changed

    def _catch_up(self) -> None:
        with suppress(Closed, Oversized):
            self._exchange.catch_up()

    def listen_until(self, is_done: Callable[[], bool], seconds: float) -> None:
        """Answer the server's own requests meanwhile."""
        with suppress(Closed, Oversized):
            self._exchange.read_until(is_done, time.monotonic() + seconds)

    def connect(
        self,
        timeout: float,
        *,
        protocol: str | None = None,
        meanwhile: Callable[[], object] | None = None,
    ) -> ServerIdentity:
        """Agree on a revision, or offer only `protocol`. After `Unreachable`, call it again.

        `meanwhile` is called now and then while there is no answer, and may raise to give up.
        """
        deadline, capabilities = time.monotonic() + timeout, self.user.capabilities
        # `initialize` goes first: a stateless server refuses it at once, whereas an old one may
        # ignore `server/discover` or die of it.
        offers = [protocol] if protocol else [*revisions.HANDSHAKE, *revisions.STATELESS]
        refusals = []
        while offers:
            offer = offers.pop(0)
            self._envelope = revisions.envelope(offer, capabilities)
            opening = ("initialize", revisions.greeting(offer, capabilities))
            method, params = ("server/discover", {}) if self._envelope else opening
            answer = self._request(method, params, deadline, timeout, meanwhile)
            if isinstance(result := answer.get("result"), dict):
                return self._accept(offer, result)
            refusals.append(_refusal(method, answer))
            if isinstance(supported := member(answer, "error", "data", "supported"), list):
                offers = [offer for offer in offers if offer in supported]
        raise ServerError("; ".join(dict.fromkeys(refusals)))

    def _accept(self, offer: str, result: dict[str, Any]) -> ServerIdentity:
        protocol = offer
        offered = result.get("capabilities")
        self.has_tools = member(offered, "tools") is not None
        self._has_resources = member(offered, "resources") is not None
        if not self._envelope:
            self._runs_tasks = member(offered, "tasks", "requests", "tools", "call") is not None
            protocol = _string(result.get("protocolVersion")) or offer
            if protocol not in revisions.HANDSHAKE:
                self._note(f"the server chose the unknown protocol revision {_quoted(protocol)}")
            self._exchange.notify("notifications/initialized")
        elif member(offered, "tools", "listChanged"):
            self._exchange.subscribe(self._envelope, time.monotonic() + 1)
        info = member(result, "_meta", revisions.SERVER_INFO_KEY) or result.get("serverInfo")
        return ServerIdentity(
            _string(member(info, "name")), _string(member(info, "version")), protocol
        )

    def list_tools(self) -> list[Tool]:
        """Every tool, in the server's order. Raises `ServerError` if a page cannot be had."""
        if self.tools_changed:
            self._exchange.tools_changed = False
        return self._list()

    def _list(self) -> list[Tool]:
        self._has_listed = True
        self._task_tools.clear()
        tools: dict[str, Tool] = {}
        cursors: list[object] = []
        while len(cursors) < MAX_PAGES and len(tools) <= MAX_TOOLS:
            params = {"cursor": cursors[-1]} if cursors else {}
            deadline = time.monotonic() + self.timeout
            answer = self._request("tools/list", params, deadline, self.timeout)
            entries = member(answer, "result", "tools")
            if not isinstance(entries, list) or invalid_result(answer):
                raise ServerError(_refusal("tools/list", answer))
            for entry in entries[: MAX_TOOLS + 1]:
                tool = self._read_tool(entry)
                if tool and tools.setdefault(tool.name, tool) is not tool:
                    self._note(f"{_quoted(tool.name)} is listed more than once; the first is used")
            cursor = answer["result"].get("nextCursor")
            # Before the stateless revision, servers also ended the list with an empty cursor.
            if cursor is None or (cursor == "" and not self._envelope):
                break
            if cursor in cursors:
                self._note("the tool list repeats a cursor, so it was read no further")
                break
            cursors.append(cursor)
        if len(cursors) >= MAX_PAGES or len(tools) > MAX_TOOLS:
            self._note(f"the tool list was cut at {MAX_PAGES:,} pages or {MAX_TOOLS:,} tools")
        return list(tools.values())[:MAX_TOOLS]

    def _read_tool(self, entry: Any) -> Tool | None:
        if not (name := _string(member(entry, "name"))):
            self._note("an entry of the tool list has no name, and was left out")
            return None
        schema, annotations = entry.get("inputSchema"), entry.get("annotations")
        if not isinstance(schema, dict):
            self._note(f"{_quoted(name)} has no input schema")
            schema = {}
        annotations = annotations if isinstance(annotations, dict) else {}
        if member(entry, "execution", "taskSupport") == "required":
            if self._runs_tasks:
                self._task_tools.add(name)
            else:
                self._note(f"{_quoted(name)} must run as a task, but the server offers no tasks")
        output = entry.get("outputSchema")
        output = output if isinstance(output, dict) else None
        return Tool(name, _string(entry.get("description")), schema, annotations, output)

    def list_resources(self, workspace: str) -> list[Tool]:
        """As tools to `call`, from the first page of each list."""
        pages: list[Any] = []
        for method, key in _RESOURCE_LISTS if self._has_resources else ():
            try:
                answer = self._request(method, {}, time.monotonic() + self.timeout, self.timeout)
            except ServerError as error:
                self._note(f"its resources: {error}")
                return []
            pages.append(it if isinstance(it := member(answer, "result", key), list) else [])
        return resources.as_tools(pages[0], pages[1], workspace) if pages else []

    def batch(self) -> Batch:
        """For calls that do not wait for each other."""
        self._know_tools()
        self.has_called = True
        return Batch(self._exchange, self._envelope, self._task_tools)

    def _know_tools(self) -> None:
        if not self._has_listed and (self._envelope or self._runs_tasks):
            self._learn_tools()

    def call(self, name: str, arguments: object) -> Reply:
        """Call a tool. Whatever the server does is a `Reply`, never an exception.

        After an outcome in `LOST` the server's state is unknown: start a new one.
        """
        if not self.has_called:
            # What it has asked since the handshake is not this call's doing.
            self._catch_up()
            self.has_called = True
        asked_before, samples = len(self.user.questions), self.user.samples
        reply = self._call_or_read(name, arguments)
        questions = tuple(self.user.questions[asked_before:])
        has_asked = bool(questions) or self.user.samples > samples
        return replace(reply, questions=questions, has_asked=True) if has_asked else reply

    def _call_or_read(self, name: str, arguments: object) -> Reply:
        if not name.startswith(RESOURCE):
            self._know_tools()
            return self._reply(name, "tools/call", {"name": name, "arguments": arguments})
        for uri in resources.uris_of(name, arguments):
            reply = self._reply(name, "resources/read", {"uri": uri})
            if reply.outcome == "ok" or reply.outcome in LOST:
                break
        return reply

    def _reply(self, name: str, method: str, params: dict[str, Any]) -> Reply:
        started = time.monotonic()
        try:
            answer = self._call(name, method, params, started + self.timeout)
            if self._should_retry(name, member(answer, "error", "code")):
                answer = self._call(name, method, params, time.monotonic() + self.timeout)
        except _Unanswered as failure:
            return Reply(failure.outcome, str(failure), None, time.monotonic() - started)
        except (Closed, Oversized) as error:
            outcome: Outcome = "crash" if isinstance(error, Closed) else "oversized"
            return Reply(outcome, str(error), None, time.monotonic() - started)
        return read_reply(answer, time.monotonic() - started)

    def _learn_tools(self) -> None:
        """The list says which arguments go in headers too, and which tools run as tasks."""
        # Without it the call is still made, and shows what is wrong with the server.
        with suppress(ServerError):
            self._list()

    def _should_retry(self, name: str, code: object) -> bool:
        """List the tools again if the call was refused, unmade, for a stale idea of its tool."""
        if self._envelope and code == _HEADER_MISMATCH:
            self._learn_tools()
            return True
        if self._runs_tasks and code == _NO_METHOD:
            was_task = name in self._task_tools
            self._learn_tools()
            return was_task != (name in self._task_tools)
        return False

    def _call(self, name: str, method: str, params: dict[str, Any], deadline: float) -> Message:
        exchange, arguments, params = (
            self._exchange,
            params.get("arguments"),
            params | self._envelope,
        )
        if name in self._task_tools:
            params["task"] = {}
        inputs: dict[str, Any] = {}
        for attempt in range(MAX_ROUNDS):
            call = exchange.begin_call(method, params | inputs)
            if not is_ordinary(arguments) and was_dropped(
                exchange, call, arguments, self._envelope, deadline
            ):
                raise _Unanswered("dropped", "the server discarded the message without a reply")
            answer = self._answer(call, deadline)
            task = member(answer, "result", "task", "taskId")
            if task is not None and ("task" in params or "content" not in answer["result"]):
                # The server holds this answer back until the task has ended.
                request = exchange.begin("tasks/result", {"taskId": task, **self._envelope})
                answer = self._answer(request, deadline, task)
            if member(answer, "result", "resultType") != "input_required":
                return answer
            try:
                inputs = exchange.inputs_for(answer["result"])
            except LookupError as unknown:
                why = f"the tool needs {_quoted(str(unknown))}, which a client does not have"
                raise _Unanswered("rejected", why) from None
            if "inputResponses" not in inputs:
                # The server only asks to be called again later.
                time.sleep(max(0, min(0.02 * 2**attempt, deadline - time.monotonic())))
                if time.monotonic() >= deadline:
                    raise _Unanswered("hang", f"no result within {self.timeout:g} s")
        raise _Unanswered("rejected", f"the server still asked for input after {MAX_ROUNDS} rounds")

    def _answer(self, request: int, deadline: float, task: object = None) -> Message:
        """Progress starts the time limit again, up to twice its length in all."""
        exchange, latest = self._exchange, deadline + self.timeout
        while not exchange.wait([request], deadline):
            extended, now = exchange.progressed_at + self.timeout, time.monotonic()
            if extended <= now:
                raise _Unanswered("hang", f"no reply within {self.timeout:g} s")
            if latest <= now:
                if task is None:
                    exchange.notify(revisions.CANCELLED, requestId=request, reason="time limit")
                else:
                    exchange.ask("tasks/cancel", {"taskId": task})
                why = f"it still reported progress after {2 * self.timeout:g} s, and was cancelled"
                raise _Unanswered("cancelled", why)
            deadline = min(extended, latest)
        return exchange.answers[request]

    def _request(
        self,
        method: str,
        params: dict[str, Any],
        deadline: float,
        limit: float,
        meanwhile: Callable[[], object] | None = None,
    ) -> Message:
        pause = _LOOK_SECONDS if meanwhile else limit
        try:
            request = self._exchange.begin(method, params | self._envelope)
            while not self._exchange.wait([request], min(deadline, time.monotonic() + pause)):
                if not meanwhile or time.monotonic() >= deadline:
                    raise ServerError(f"the server did not answer {method} within {limit:g} s")
                meanwhile()
        except (Closed, Oversized) as error:
            raise type(error)(f"no answer to {method}: {error}") from None
        return self._exchange.answers[request]

    def _note(self, sentence: str) -> None:
        if len(self.notes) < 100 and sentence not in self.notes:
            self.notes.append(sentence)


def _refusal(method: str, answer: Message) -> str:
    if answer.get("error") is None:
        return f"the server's answer to {method} is malformed"
    reason = " ".join(error_text(answer).split())
    return f"the server refused {method}: {printable(reason, 300)}"


def _string(value: object) -> str:
    return value if isinstance(value, str) else ""


def _quoted(text: str) -> str:
    return f"`{printable(text, 80)}`"
