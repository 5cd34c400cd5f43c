"""What one hook leaves for the next. Writing it is what makes the rest of a look count."""

from __future__ import annotations

from adlc.guard.rules import Rules, names_from_json
from adlc.guard.view import View
from adlc.model.history import FORMAT, Call, entry_from_json, entry_to_json

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class State:
    def __init__(self, root: str, rules: Rules, next_id: int) -> None:
        self.root, self.rules, self.next_id = root, rules, next_id
        # The last view, when it was taken, and the digests of its trees, which are stored apart.
        self.view = View()
        self.time = 0.0
        self.trees: dict[str, str] = {}
        # The calls that have begun and not ended, and when each agent was last heard of.
        self.open: list[Call] = []
        self.agents: dict[str, float] = {}
        # The space that the store takes. Every file of the view below `size_limit` is in it.
        self.used = 0
        self.size_limit = 0
        # The id of an undo that has not finished, and the drafts that it may have left.
        self.undoing: int | None = None
        self.drafts: list[str] = []

    def to_json(self) -> dict[str, Any]:
        view = {
            "found": [*self.view.found.items()],
            "entries": {path: entry_to_json(it) for path, it in self.view.entries.items()},
            "targets": self.view.targets,
            "unread": self.view.unread,
        }
        calls = [it.to_json() for it in self.open]
        parts = {"rules": self.rules.to_json(), "view": view, "open": calls}
        return {"format": FORMAT, **vars(self), **parts}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> State:
        state = cls(fields["root"], Rules.from_json(fields["rules"]), 0)
        view, written = state.view, fields["view"]
        names = names_from_json([name for name, _ in written["found"]])
        view.found = dict(zip(names, (paths for _, paths in written["found"]), strict=True))
        entries = ((path, entry_from_json(it)) for path, it in written["entries"].items())
        view.entries = {path: entry for path, entry in entries if entry}
        view.targets, view.unread = written["targets"], written["unread"]
        state.open = [*map(Call.from_json, fields["open"])]
        parts = ("format", "rules", "view", "open")
        vars(state).update({key: value for key, value in fields.items() if key not in parts})
        return state
