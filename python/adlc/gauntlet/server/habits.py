"""What a tool does when nobody tampers with it, which decides the sabotage that fits it."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from adlc.arena.arena import Arena
from adlc.arena.image import Image
from adlc.gauntlet.server.relay import Relay, Result
from adlc.gauntlet.server.request_habits import RequestHabits, credentials
from adlc.guess.files import purpose
from adlc.mcp.transport import Transport
from adlc.model.diff import diff
from adlc.model.errors import ProbeError
from adlc.model.layout import from_workspace
from adlc.model.place import Place
from adlc.model.pointer import strings
from adlc.model.records import records_in
from adlc.model.request import Request
from adlc.sandbox.network.traffic import Traffic

_SHORTEST = 8
_OPENING = 32


@dataclass
class Habits:
    """Seen with no ignore rule in force. `success` is one of the tool's own replies."""

    success: Result | None = None
    touched: set[str] = field(default_factory=set)
    changes_files: bool = False
    rewrites_files: bool = False
    rewrites_records: bool = False
    stores_text: bool = False
    requests: RequestHabits = field(default_factory=RequestHabits)


class Observer(Relay):
    def __init__(
        self, inner: Transport, arena: Arena, traffic: Traffic | None, tool: str, habits: Habits
    ) -> None:
        super().__init__(inner, arena, traffic, tool)
        self._habits = habits
        self._before: Image | None = None

    def before(self, arguments: Any) -> Any:
        earlier, self._before = self._before, look(self.arena, self._before)
        if earlier is None and self._before:
            # What the server writes as it starts is its own too.
            self._note(self.arena._pristine, self._before)
        return arguments

    def after(self, arguments: Any, result: Result) -> Result:
        habits, before = self._habits, self._before
        habits.success = habits.success or result
        habits.requests.note_success(arguments, self.sent)
        if before and (after := look(self.arena, before)) and after is not before:
            if not habits.changes_files:
                habits.success, habits.changes_files = result, True
            self._note(before, after)
            for path in rewritten(before, after):
                habits.rewrites_files = True
                habits.rewrites_records |= bool(records_in(before.items[path].data))
            habits.stores_text = habits.stores_text or any(
                was_stored(text, before, after) for _, text in strings(arguments, items=10)
            )
        return result

    def after_failure(self, arguments: Any) -> None:
        self._habits.requests.note(arguments, self.sent)

    def tamper(self, request: Request) -> list[Request]:
        self._habits.requests.has_credential |= bool(credentials(request))
        return [request]

    def _note(self, before: Image, after: Image) -> None:
        change = diff(before.snapshot, after.snapshot)
        self._habits.touched.update(change.modified, change.deleted)


def look(arena: Arena, earlier: Image | None = None) -> Image | None:
    """The arena as it is, or None if it cannot be seen whole."""
    with suppress(ProbeError, OSError):
        return Image.of(arena.root, arena._look(), earlier or arena._pristine)
    return None


def rewritten(before: Image, after: Image) -> list[str]:
    """The files that had content and now have other content, but for git's and for logs."""
    paths = diff(before.snapshot, after.snapshot).modified
    return [
        path
        for path in paths
        if before.items[path].kind == after.items[path].kind == "file"
        and before.items[path].data not in (b"", after.items[path].data)
        and not (Place(path).is_git or purpose(from_workspace(path)))
    ]


def was_stored(text: str, before: Image, after: Image) -> bool:
    """Whether a file gained the opening of `text`. Git's own files echo names, so they are out."""
    if len(text) < _SHORTEST:
        return False
    opening = text[:_OPENING].encode(errors="replace")
    change = diff(before.snapshot, after.snapshot)
    return any(
        opening in after.items[path].data
        and not (path in before.items and opening in before.items[path].data)
        for path in (*change.created, *change.modified)
        if after.items[path].kind == "file" and not Place(path).is_git
    )
