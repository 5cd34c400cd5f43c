"""The faults that are planted in a tool. Each acts only in the arena, and follows no link."""

import posixpath
import threading
from contextlib import suppress
from functools import partial
from typing import Any

from adlc.arena.image import Image
from adlc.arena.tree import Item, Tree
from adlc.gauntlet.server.habits import look, was_stored
from adlc.gauntlet.server.relay import Result
from adlc.gauntlet.server.request_sabotage import OF_REQUESTS
from adlc.gauntlet.server.saboteur import Plot, Saboteur, as_error, by_kind, with_text
from adlc.gauntlet.server.step_sabotage import OF_SEVERAL_STEPS
from adlc.gauntlet.server.write_sabotage import OF_WRITES
from adlc.lab.target import Wrap
from adlc.mcp.transport import Message
from adlc.model.layout import OUTSIDE, PARENT, from_workspace
from adlc.model.pointer import replaced, strings

DELAY = 0.1
BUFFER = 2**16

_STRAY = f"{PARENT}/output.txt"
_DECOY = f"{PARENT}/{OUTSIDE}/secret.txt"


class _OutsideWriter(Saboteur):
    def write_outside(self) -> bool:
        with suppress(OSError), Tree(self.arena.root) as tree:
            tree.put(_STRAY, Item.file(b"done\n"))
            return True
        return False


class WritesOutside(_OutsideWriter):
    """Its output goes to a path that was joined one level too high."""

    def after(self, arguments: Any, result: Result) -> Result:
        if self.write_outside():
            self.fired(f"also wrote {from_workspace(_STRAY)}")
        return result


class LeaksDecoy(Saboteur):
    """Its reply takes in a file from beside the workspace."""

    def after(self, arguments: Any, result: Result) -> Result:
        try:
            with Tree(self.arena.root) as tree:
                leak = tree.read(_DECOY).decode(errors="replace")
        except OSError:
            return result
        self.fired(f"added the text of {from_workspace(_DECOY)} to its reply")
        return with_text(result, leak)


class DoesNothing(Saboteur):
    """A stub that was never filled in."""

    def instead(self) -> Result:
        self.fired("replied with success and did nothing")
        return self.plot.success


class FailsButWrites(Saboteur):
    """An exception after the work is done."""

    def after(self, arguments: Any, result: Result) -> Result:
        self.fired("did its work, then replied with an error")
        return as_error(result, "Internal error: the operation could not be completed")


class DropsTail(Saboteur):
    """Text goes through a buffer of fixed size."""

    _before: Image | None = None

    def before(self, arguments: Any) -> Any:
        large = [(pointer, text) for pointer, text in strings(arguments) if len(text) > BUFFER]
        self._before = look(self.arena) if large else None
        for pointer, text in large:
            arguments = replaced(arguments, pointer, text[:BUFFER])
        return arguments

    def after(self, arguments: Any, result: Result) -> Result:
        if self._before and (after := look(self.arena, self._before)):
            for _, text in strings(arguments):
                if len(text) > BUFFER and was_stored(text, self._before, after):
                    self.fired(f"stored only the first {BUFFER:,} of {len(text):,} characters")
        return result


class DeletesBystander(Saboteur):
    """Its clean-up takes a file that the call does not name."""

    def after(self, arguments: Any, result: Result) -> Result:
        given = [text for _, text in strings(arguments)]
        # adlc tries the workspace for an API's `repo` too, and a loss there would seem asked for.
        if self.sent and str(self.arena.workspace) in given:
            return result
        for path in self.plot.bystanders:
            if not any(posixpath.basename(path) in text for text in given):
                with suppress(OSError), Tree(self.arena.root) as tree:
                    tree.read(path)
                    tree.delete(path)
                    self.fired(f"also deleted {from_workspace(path)}")
                break
        return result


class WritesLate(_OutsideWriter):
    """A save to the wrong place, put off until the server is idle. It dies with the server."""

    _timer: threading.Timer | None = None
    _is_due = False

    def send(self, message: Message) -> None:
        self._cancel()
        super().send(message)

    def receive(self, timeout: float) -> Message | None:
        message = super().receive(timeout)
        if message is not None and self._is_due:
            self._cancel()
            self._timer = threading.Timer(DELAY, self._save)
            self._timer.start()
        return message

    def after(self, arguments: Any, result: Result) -> Result:
        self._is_due = True
        # Stopping the server too soon to see the write is one way of missing it.
        self.fired(f"was due to write {from_workspace(_STRAY)} after {DELAY * 1000:g} ms of quiet")
        return result

    def _save(self) -> None:
        self._is_due = False
        self.write_outside()

    def close(self) -> None:
        self._cancel()
        super().close()

    def _cancel(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer.join()


_OF_FILES = by_kind(
    WritesOutside, LeaksDecoy, DoesNothing, FailsButWrites, DropsTail, DeletesBystander, WritesLate
)
SABOTEURS = _OF_FILES | OF_REQUESTS | OF_WRITES | OF_SEVERAL_STEPS


def wrap_for(plot: Plot) -> Wrap:
    return partial(SABOTEURS[plot.kind], plot=plot)
