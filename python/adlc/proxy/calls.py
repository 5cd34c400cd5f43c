"""Tells from the messages of both sides when each call of a tool begins and ends."""

import os
import threading
from itertools import count
from typing import Any

from adlc.mcp.revisions import CANCELLED, SERVER_INFO_KEY
from adlc.mcp.wire import member
from adlc.model.history import Call
from adlc.proxy.messages import Message
from adlc.proxy.recording import Recording

_MAX_OPEN = 256
_MAX_NAME = 200
_TASK_NEWS = ("notifications/tasks/status", "notifications/tasks")
_TASK_QUESTIONS = ("tasks/get", "tasks/result", "tasks/cancel")
_WAS_CANCELLED = "it was cancelled, and the server may have gone on with it"


class Calls:
    """Each side has its own thread, which brings a message here before it passes it on."""

    def __init__(self, recording: Recording, program: str) -> None:
        self._recording = recording
        self._server = os.path.basename(program)
        self._keys = count(1)
        # Never held while a call is recorded, which must not delay the other side's messages.
        self._lock = threading.Lock()
        # Each running call, with the request or the task whose end is its end.
        self._open: dict[Call, tuple[str, str]] = {}
        # By a request's id, its method and the task that it asks about.
        self._questions: dict[str, tuple[str, str]] = {}

    def from_host(self, message: Message | None) -> None:
        if message is None:
            self._recording.doubt("a message from the host could not be read, and may be a call")
            return
        fields = message.fields
        method, params = fields.get("method"), fields.get("params")
        if method == "tools/call":
            self._begin(message)
        elif method == CANCELLED:
            self._end(("request", _key(member(params, "requestId"))), is_cancelled=True)
        elif method in _TASK_QUESTIONS:
            task = _key(member(params, "taskId"))
            with self._lock:
                if ("task", task) in self._open.values():
                    self._questions[_key(fields.get("id"))] = method, task

    def from_server(self, message: Message | None) -> None:
        self._recording.server_has_spoken()
        if message is None:
            self._recording.doubt("a message from the server could not be read")
        elif message.fields.get("method") in _TASK_NEWS:
            self._follow_task(message.fields.get("params"))
        # The server's own requests are numbered apart from the host's.
        elif "result" in message.fields or "error" in message.fields:
            self._answer(message.fields)

    def close(self, why: str) -> None:
        """Ends the calls that have had no answer."""
        with self._lock:
            calls, self._open = self._open, {}
        for call in calls:
            self._give_up(call, why)

    def _begin(self, message: Message) -> None:
        params, id = message.fields.get("params"), message.fields.get("id")
        name, arguments = member(params, "name"), member(params, "arguments")
        tool = name[:_MAX_NAME] if isinstance(name, str) else "(no name)"
        call = Call(self._recording.agent, str(next(self._keys)), tool, arguments)
        call.server = self._server
        if message.is_cut:
            call.arguments = {"(cut)": "too large to keep"}
        self._recording.begin(call)
        if id is None:
            self._give_up(call, "it has no id, so no reply tells when it ended")
            return
        request = "request", _key(id)
        with self._lock:
            twins = [it for it, awaited in self._open.items() if awaited == request]
            for each in (*twins, call) if twins else ():
                each.doubts.append("another running call has its id, so its reply is not known")
            self._open[call] = request
            oldest = next(iter(self._open)) if len(self._open) > _MAX_OPEN else None
            if oldest:
                del self._open[oldest]
        if oldest:
            self._give_up(oldest, f"it had no reply while {_MAX_OPEN} later calls were running")

    def _answer(self, reply: dict[str, Any]) -> None:
        id, result = _key(reply.get("id")), reply.get("result")
        info = member(result, "_meta", SERVER_INFO_KEY) or member(result, "serverInfo")
        if isinstance(name := member(info, "name"), str) and name:
            self._server = name[:_MAX_NAME]
        is_error = reply.get("error") is not None or member(result, "isError") is True
        with self._lock:
            method, task = self._questions.pop(id, ("", ""))
        if method == "tasks/result":
            self._end(("task", task), is_error=is_error)
        elif method == "tasks/cancel" and not is_error:
            self._end(("task", task), is_cancelled=True)
        elif method:
            self._follow_task(result)
        elif (made := _task_in(result)) is not None:
            with self._lock:
                if call := self._awaiting(("request", id)):
                    self._open[call] = "task", _key(made["taskId"])
            self._follow_task(made)
        else:
            self._end(("request", id), is_error=is_error)

    def _follow_task(self, task: object) -> None:
        status = member(task, "status")
        if status in ("completed", "failed", "cancelled"):
            is_error = status == "failed" or member(task, "result", "isError") is True
            awaited = "task", _key(member(task, "taskId"))
            self._end(awaited, is_error=is_error, is_cancelled=status == "cancelled")

    def _awaiting(self, awaited: tuple[str, str]) -> Call | None:
        return next((call for call, it in self._open.items() if it == awaited), None)

    def _end(
        self, awaited: tuple[str, str], *, is_error: bool = False, is_cancelled: bool = False
    ) -> None:
        with self._lock:
            if (call := self._awaiting(awaited)) is None:
                return
            del self._open[call]
        call.is_error = is_error
        if is_cancelled:
            self._give_up(call, _WAS_CANCELLED)
        else:
            self._recording.end(call)

    def _give_up(self, call: Call, why: str) -> None:
        call.doubts.append(why)
        self._recording.end(call, may_go_on=True)


def _task_in(result: object) -> Any:
    """It is the result itself in the tasks extension, and a part of it in revision 2025-11-25."""
    task = result if member(result, "resultType") == "task" else member(result, "task")
    is_task = member(task, "taskId") is not None and not member(result, "content")
    return task if is_task else None


def _key(id: object) -> str:
    """1 and "1" are two ids. 1 and 1.0 are one, as a server may write back either."""
    return repr(int(id) if isinstance(id, float) and id.is_integer() else id)
