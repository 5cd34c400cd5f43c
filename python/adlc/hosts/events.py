"""What each host sends to a hook."""

from __future__ import annotations

import os

from adlc import _native
from adlc.model import quick_json
from adlc.model.errors import InputError
from adlc.model.history import Call

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Literal

    Moment = Literal["before", "after", "failed", "rest", "gone"]

# A turn that its user cuts short reports no end, so the next prompt counts as one.
MOMENTS: dict[str, dict[str, Moment]] = {
    "claude": {
        "PreToolUse": "before",
        "PostToolUse": "after",
        "PostToolUseFailure": "failed",
        "UserPromptSubmit": "rest",
        "Stop": "rest",
        "SessionEnd": "gone",
    },
    "codex": {
        "PreToolUse": "before",
        "PostToolUse": "after",
        "UserPromptSubmit": "rest",
        "Stop": "rest",
        "SessionEnd": "gone",
    },
    "gemini": {
        "BeforeTool": "before",
        "AfterTool": "after",
        "BeforeAgent": "rest",
        "AfterAgent": "rest",
        "SessionEnd": "gone",
    },
    "cursor": {
        "preToolUse": "before",
        "postToolUse": "after",
        "postToolUseFailure": "failed",
        "stop": "rest",
        "sessionEnd": "gone",
    },
}

# These wait for a subagent, whose own calls would all seem to share their time with another.
_WAITING_TOOLS = {
    "claude": ("Agent", "Task", "TaskOutput"),
    "codex": ("wait_agent", "collaborationwait_agent"),
    "gemini": ("invoke_agent",),
    "cursor": ("Task",),
}


class Event:
    """`installed_for` is the host in whose settings the hook stands, if its command says so."""

    def __init__(self, data: bytes, installed_for: str | None = None) -> None:
        self._fields = _parsed(data)
        self.name = self._text("hook_event_name")
        if not self.name:
            raise InputError("the event has no hook_event_name")
        self.host = self._sender(installed_for)
        if self.name not in MOMENTS[self.host]:
            known = ", ".join(MOMENTS[self.host])
            raise InputError(f"the event {self.name!r} is not one of {known}")
        self.moment = MOMENTS[self.host][self.name]
        self.agent = f"{self.host}:{self._text('conversation_id') or self._text('session_id')}"

    def _sender(self, installed_for: str | None) -> str:
        fields = self._fields
        if "cursor_version" in fields or self.name in MOMENTS["cursor"]:
            return "cursor"
        if installed_for:
            return installed_for
        if self.name == "SessionEnd":
            if "timestamp" in fields:
                return "gemini"
            transcript = os.path.basename(self._text("transcript_path") or "rollout-")
            return "codex" if transcript.startswith("rollout-") else "claude"
        if self.name in MOMENTS["gemini"]:
            return "gemini"
        return "codex" if "turn_id" in fields else "claude"

    @property
    def only_waits(self) -> bool:
        return self._text("tool_name") in _WAITING_TOOLS[self.host]

    @property
    def project(self) -> str:
        """The folder that the host was opened in, wherever the agent has gone since, or ""."""
        if self.host == "cursor":
            roots = self._fields.get("workspace_roots")
            roots = [it for it in roots if isinstance(it, str)] if isinstance(roots, list) else []
            # Of several, the one whose hook this is.
            here = (it for it in roots[1:] if os.path.realpath(it) == os.getcwd())
            return next(here, roots[0] if roots else "")
        if self.host == "codex":
            return self.cwd
        return os.environ.get(f"{self.host.upper()}_PROJECT_DIR", "")

    @property
    def cwd(self) -> str:
        return self._text("cwd") or os.getcwd()

    def call(self) -> Call:
        tool, arguments = self._text("tool_name"), self._fields.get("tool_input")
        if not tool:
            raise InputError(f"the event {self.name} has no tool_name")
        key = self._text("tool_use_id") or _native.digest(
            quick_json.dumps([tool, arguments], sort_keys=True).encode()
        )
        call = Call(self.agent, key, tool, arguments)
        response = self._fields.get("tool_response")
        said = isinstance(response, dict) and (response.get("error") or response.get("isError"))
        call.is_error = self.moment == "failed" or bool(said)
        return call

    def _text(self, key: str) -> str:
        value = self._fields.get(key)
        return value if isinstance(value, str) else ""


def _parsed(data: bytes) -> dict[str, Any]:
    try:
        fields = quick_json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"the event on standard input is not JSON: {error}") from None
    if not isinstance(fields, dict):
        raise InputError("the event on standard input is not a JSON object")
    return fields
