"""Answers one event. No answer holds a decision, so the host goes on as it would have."""

import os
from contextlib import suppress

from adlc.guard.checkout import history_of, root_for, upwards
from adlc.guard.recorder import Recorder
from adlc.guard.store import Store
from adlc.guard.telling import Report
from adlc.hosts.events import MOMENTS, Event
from adlc.model import quick_json
from adlc.model.errors import AdlcError, InputError
from adlc.model.history import Call

# Every host shows this as a warning, and goes on. 2 would block the call.
_WARNING = 1


def run(words: list[str]) -> int:
    """Reads the event and writes the answer, unbuffered. Gives the exit code."""
    try:
        with open(0, "rb", closefd=False) as stream:
            data = stream.read()
        answer, for_user = respond(data, _installed_for(words))
        _write(2, for_user)
        _write(1, answer)
    except BaseException as error:  # A panic in Rust is no Exception.
        report = Report()
        is_known = isinstance(error, AdlcError | OSError)
        report.add_fault(str(error) if is_known else f"internal error: {error!r}")
        _write(2, report.for_user)
        return _WARNING
    return 0


def respond(data: bytes, installed_for: str | None = None) -> tuple[str, str]:
    """What goes to standard output, and to standard error."""
    event = Event(data, installed_for)
    # Cursor runs the hooks in Claude Code's settings as well as its own.
    if event.only_waits or installed_for not in (None, event.host):
        return "", ""
    report = _record(event)
    answer = _for_cursor(event, report) if event.host == "cursor" else _for_others(event, report)
    return quick_json.dumps(answer) if answer else "", report.for_user


def _installed_for(words: list[str]) -> str | None:
    match words:
        case []:
            return None
        case ["--host", host] if host in MOMENTS:
            return host
    raise InputError(f"`adlc hook` does not take {' '.join(words)!r}. See `adlc hook --help`")


def _record(event: Event) -> Report:
    root = _root(event)
    if event.moment == "before":
        return _begin(root, event.host, event.call())
    if event.moment in ("after", "failed"):
        return _end(root, event.host, event.call())
    return Recorder(root).rest(event.agent, is_gone=event.moment == "gone")


def _begin(root: str, host: str, call: Call) -> Report:
    earlier = ""
    # Codex reports no end of a patch that failed. It runs a patch alone, so that one is over.
    if host == "codex" and {it.tool for it in _running(root, call.agent)} == {"apply_patch"}:
        earlier = Recorder(root).rest(call.agent).for_user
    report = Recorder(root).begin(call)
    report.for_user = "\n".join(filter(None, [earlier, report.for_user]))
    return report


def _end(root: str, host: str, call: Call) -> Report:
    # Gemini CLI's calls are known by their arguments, which another hook may have rewritten.
    if host == "gemini":
        keys = [it.key for it in _running(root, call.agent) if it.tool == call.tool]
        if keys and call.key not in keys:
            call.key = keys[-1]
    return Recorder(root).end(call)


def _running(root: str, agent: str) -> list[Call]:
    # The recorder meets the same fault next, and reports it.
    with suppress(AdlcError, OSError):
        if state := Store(root).state():
            return [it for it in state.open if it.agent == agent]
    return []


def _root(event: Event) -> str:
    if project := event.project:
        return root_for(project)
    # The agent may be in a submodule, which `root_for` would take for a checkout of its own.
    watched = (it for it in upwards(event.cwd) if os.path.isdir(history_of(it)))
    return next(watched, None) or root_for(event.cwd)


def _for_others(event: Event, report: Report) -> dict[str, object]:
    answer: dict[str, object] = {}
    if report.for_user:
        answer["systemMessage"] = report.for_user
    if report.for_agent:
        answer["hookSpecificOutput"] = {
            "hookEventName": event.name,
            "additionalContext": report.for_agent,
        }
    return answer


def _for_cursor(event: Event, report: Report) -> dict[str, object]:
    """Its user hears only through the agent. Before a call, any answer would allow or block it."""
    text = report.for_agent or (report.for_user and f"Tell the user:\n{report.for_user}")
    return {"additional_context": text} if text and event.moment in ("after", "failed") else {}


def _write(descriptor: int, text: str) -> None:
    if text:
        with suppress(OSError), open(descriptor, "wb", closefd=False) as stream:
            stream.write(f"{text}\n".encode(errors="backslashreplace"))
