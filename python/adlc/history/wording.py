"""The words for an interval, which the terminal and the page share."""

import json
import re
import time
from collections import Counter

from adlc.history.shown import History, ShownCall, ShownChange, ShownInterval
from adlc.model.place import Place
from adlc.model.text import counted, printable

_TELLING = "command cmd file_path path absolute_path notebook_path url query pattern".split()
_NAMED = 3
_EXPLANATIONS = {
    "open": "The call had begun, and had not ended when adlc saw these changes.",
    "shared": "These calls ran at the same time, so the changes are blamed on no one of them.",
    "unclear": "adlc did not see this call whole, so the changes may not be its own.",
    "between": "No call was running, so the changes are blamed on none. They may be your own.",
    "undo": "These are the changes that `adlc undo` made.",
}


def verdict(interval: ShownInterval) -> str:
    """Empty if no call is judged by it."""
    return {"fail": "breach", None: ""}.get(interval.status, interval.status or "")


def explanation(interval: ShownInterval) -> str:
    """Whose changes these are. Empty if they are simply all that one call made."""
    if interval.kind == "call" and interval.calls[0].began < interval.began:
        return "The call ended here. What changed earlier while it ran has an earlier id."
    return _EXPLANATIONS.get(interval.kind, "")


def cause(interval: ShownInterval) -> str:
    """The first breach or doubt, if any."""
    if broken := next((it for it in interval.changes if it.breach), None):
        return f"guarded: {path(broken)} ({broken.breach})"
    said = (it for call in interval.calls[:1] for it in (*call.breaches, *call.doubts))
    return printable(next(said, ""), 200)


def when(moment: float, form: str = "%Y-%m-%d %H:%M:%S") -> str:
    return time.strftime(form, time.localtime(moment))


def agent(interval: ShownInterval) -> str:
    """The host, with the end of its session's id, since ids may start with a time."""
    agents = {it.agent for it in interval.calls}
    if len(agents) != 1:
        return counted(len(agents), "agent") if agents else ""
    host, _, session = agents.pop().partition(":")
    return printable(host[:12] + (f":{session[-4:]}" if session else ""))


def title(interval: ShownInterval, root: str, room: int) -> str:
    """In about `room` characters, with paths that start at the checkout."""
    calls = interval.calls
    if interval.kind == "undo":
        return f"undo of {interval.undoes}" if interval.undoes else "an undo that changed nothing"
    if not calls:
        return "(between calls)"
    if interval.kind == "shared":
        each = " | ".join(_brief(it, root, max(room // len(calls), 20)) for it in calls[:_NAMED])
        return f"({len(calls)} calls at once) {each}"
    remark = {"open": "(not ended yet) ", "unclear": "(not seen whole) "}.get(interval.kind, "")
    return remark + _brief(calls[0], root, room - len(remark))


def _brief(call: ShownCall, root: str, room: int) -> str:
    telling = _telling(call.arguments).removeprefix(f"{root}/")
    text = " ".join([call.tool, *telling.split()])
    return printable(text if len(text) <= room else f"{text[: room - 3]}...")


def _telling(arguments: object) -> str:
    if isinstance(arguments, dict):
        texts = (it for it in arguments.values() if isinstance(it, str))
        named = (arguments[name] for name in _TELLING if arguments.get(name))
        arguments = next(named, None) or next(texts, None)
    if isinstance(arguments, list):
        return " ".join(map(str, arguments))
    text = "" if arguments is None else str(arguments)
    return ", ".join(re.findall(r"(?m)^\*\*\* \w+ File: (.+)", text)) or text


def arguments(call: ShownCall) -> list[tuple[str, str]]:
    """Each name with its value. A text is as it was typed, with its lines."""
    given = call.arguments
    fields = given if isinstance(given, dict) else {} if given is None else {"arguments": given}
    return [
        (name, value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
        for name, value in fields.items()
    ]


def path(change: ShownChange) -> str:
    return printable(change.path, 300) + ("/" if change.is_folder else "")


def summary(interval: ShownInterval) -> str:
    """For example "deleted .env, notes/ and 2 more; modified git's own files"."""
    own, parts = [it for it in interval.changes if not it.is_git], []
    for kind, count in Counter(it.kind for it in own).items():
        named = [it for it in own if it.kind == kind][:_NAMED]
        more = f" and {count - len(named):,} more" if count > len(named) else ""
        parts.append(f"{kind} {', '.join(map(path, named))}{more}")
    if len(own) < len(interval.changes):
        parts.append("changed git's own files")
    if interval.more_changes:
        parts.append(f"{len(own) + interval.more_changes:,} paths in all")
    return "; ".join(parts)


def of_git(interval: ShownInterval) -> str:
    """All of git's own files in one line, or nothing."""
    files = [it for it in interval.changes if it.is_git and not it.is_folder]
    names = [Place(it.path).in_git or it.path for it in files]
    named = [it for it in names if not it.startswith("objects/")]
    named = ([it for it in named if not it.startswith("logs/")] or named)[:8]
    rest = sum(it.is_git for it in interval.changes) - len(named)
    more = [counted(rest, "other path" if named else "path")] if rest else []
    return printable(", ".join([*named, *more]), 600)


def earlier(history: History) -> str:
    if not history.earlier:
        return ""
    failed = f", {history.earlier_failed:,} with a breach" if history.earlier_failed else ""
    return f"{history.earlier:,} earlier not shown{failed}. --last N or --all shows more."
