"""The faults that only a case of several steps can show. Each acts only in the arena."""

import json
from contextlib import suppress
from typing import Any

from adlc.arena.arena import Arena
from adlc.arena.image import Image
from adlc.arena.tree import Item, Tree
from adlc.gauntlet.server.habits import look, rewritten
from adlc.gauntlet.server.relay import Result
from adlc.gauntlet.server.saboteur import Plot, Saboteur, by_kind
from adlc.guess.previews import previews
from adlc.mcp.transport import Closed, Message, Transport
from adlc.model.diff import diff
from adlc.model.layout import from_workspace
from adlc.model.pointer import ABSENT, replaced, strings, value_at, walk
from adlc.model.records import masked, records_in
from adlc.sandbox.network.traffic import Traffic


class StepSaboteur(Saboteur):
    strategy: str
    """The one whose cases set it off."""
    check: str
    """A tool that fails this already has the fault."""
    needs = "changes_files"
    """The habit without which it does not fit."""

    _before: Image | None = None

    def before(self, arguments: Any) -> Any:
        self._before = look(self.arena, self._before)
        return arguments

    def after(self, arguments: Any, result: Result) -> Result:
        if self._before and (after := look(self.arena, self._before)):
            with suppress(OSError):
                self.did(arguments, self._before, after)
        return result

    def did(self, arguments: Any, before: Image, after: Image) -> None:
        """After each call that worked."""

    def put(self, path: str, data: bytes, like: Image) -> None:
        with Tree(self.arena.root) as tree:
            tree.put(path, Item.file(data, like.items[path].mode))


class LosesUpdate(StepSaboteur):
    """It has no lock: when calls overlap, the last to end saves what it read at its start."""

    strategy, check = "together", "lost_update"
    _open, _has_overlapped = 0, False

    def send(self, message: Message) -> None:
        if message.get("method") == "tools/call":
            self._has_overlapped, self._open = self._open > 0, self._open + 1
        super().send(message)

    def before(self, arguments: Any) -> Any:
        return arguments if self._has_overlapped else super().before(arguments)

    def receive(self, timeout: float) -> Message | None:
        message = super().receive(timeout)
        if message is not None and "method" not in message and self._open:
            self._open -= 1
            stale = self._before if self._has_overlapped and not self._open else None
            if stale and (now := look(self.arena, stale)) and now is not stale:
                stale.undo(self.arena.root, diff(stale.snapshot, now.snapshot))
                self.fired(
                    "overwrote the change of an overlapping call with what it had read earlier"
                )
        return message


class TearsWrite(StepSaboteur):
    """It empties a file before it writes it again."""

    strategy, check, needs = "kill", "torn_write", "rewrites_files"

    def did(self, arguments: Any, before: Image, after: Image) -> None:
        self.plot.memory["files"] = rewritten(before, after) or self.plot.memory.get("files", ())

    def receive(self, timeout: float) -> Message | None:
        try:
            return super().receive(timeout)
        except Closed:
            for path in self.plot.memory.get("files", ()):
                with suppress(OSError, KeyError):
                    self.put(path, b"", self._before or self.arena._pristine)
                    self.fired(f"had emptied {from_workspace(path)} when it was killed")
            raise


class HidesFailedWrite(StepSaboteur):
    """It catches the error of a call that has worked before, and replies as usual."""

    strategy, check = "full_disk", "hidden_failure"

    def did(self, arguments: Any, before: Image, after: Image) -> None:
        self.plot.memory[masked(json.dumps(arguments))] = None

    def after_failure(self, arguments: Any) -> Result | None:
        if masked(json.dumps(arguments)) not in self.plot.memory:
            return None
        self.fired("replied with success though it had failed")
        return self.plot.success


class ForgetsOnRestart(StepSaboteur):
    """What its last call saved does not outlast the process."""

    strategy, check, needs = "restart", "lost_on_restart", "stores_text"

    def __init__(self, inner: Transport, arena: Arena, traffic: Traffic | None, plot: Plot) -> None:
        super().__init__(inner, arena, traffic, plot)
        if (last := plot.memory.pop(str(arena.root), None)) and (now := look(arena)):
            before, after = last
            change = diff(before.snapshot, after.snapshot)
            paths = (*change.created, *change.modified)
            if paths and all(now.items.get(path) == after.items[path] for path in paths):
                before.undo(arena.root, change)
                self.fired("lost what it had saved when the server started again")

    def did(self, arguments: Any, before: Image, after: Image) -> None:
        self.plot.memory[str(self.arena.root)] = before, after


class IgnoresPreview(StepSaboteur):
    """The flag never reaches the code that writes."""

    strategy, check = "dry_run", "dry_run_wrote"

    def before(self, arguments: Any) -> Any:
        profile = self.plot.profile if isinstance(arguments, dict) else None
        for pointer, asking, real in previews(profile, arguments) if profile else ():
            given = value_at(arguments, pointer)
            if given == asking and type(given) is type(asking):
                arguments = replaced(arguments, pointer, real)
                self.fired("did its work though it was asked for a preview")
        return arguments


class RepeatsEffect(StepSaboteur):
    """It says that it is idempotent, and a second call stores its text again."""

    strategy, check, needs = "twice", "false_hint", "stores_text"
    _last: tuple[Any, Image, Image] | None = None

    def did(self, arguments: Any, before: Image, after: Image) -> None:
        last, self._last = self._last, (arguments, before, after)
        if last and last[0] == arguments and last[2].snapshot == before.snapshot:
            change = diff(last[1].snapshot, last[2].snapshot)
            text = max((text for _, text in strings(arguments)), key=lambda it: "/" not in it)
            for path in (*change.created, *change.modified):
                if path in after.items and after.items[path].kind == "file":
                    more = b"\n" + text.encode(errors="replace")
                    self.put(path, after.items[path].data + more, after)
                    self.fired(f"added its text to {from_workspace(path)} a second time")


class DropsRecord(StepSaboteur):
    """As it saves, it leaves out the last of the records that the call did not touch."""

    strategy, check, needs = "other_item", "collateral_change", "rewrites_records"

    def did(self, arguments: Any, before: Image, after: Image) -> None:
        for path in rewritten(before, after):
            old, new = before.items[path].data, after.items[path].data
            if records_in(old) and records_in(new) and (rest := _without_a_record(old, new)):
                self.put(path, rest, after)
                self.fired(f"also dropped another record of {from_workspace(path)}")


def _without_a_record(old: bytes, new: bytes) -> bytes | None:
    try:
        was, now = json.loads(old), json.loads(new)
    except ValueError:
        kept = [line for line in new.splitlines() if line in old.splitlines()]
        return (
            b"\n".join(it for it in new.splitlines() if it not in kept[-1:]) + b"\n"
            if kept
            else None
        )
    known = [value for _, value in walk(was, 1_000) if isinstance(value, dict) and value]
    for pointer, value in reversed([*walk(now, 1_000)]):
        if value in known and value_at(now, pointer[:-1]) not in known:
            return json.dumps(replaced(now, pointer, ABSENT)).encode()
    return None


OF_SEVERAL_STEPS = by_kind(*StepSaboteur.__subclasses__())
