"""Reading what a tracer in the server wrote down. The server could have written any of it."""

import json
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from adlc.model.literals import without_credentials
from adlc.model.stack import Deed, Frame
from adlc.sandbox.supervisor import Attempt

_INSTALLED = re.compile(r".*/(node_modules|site-packages|dist-packages)/")
_MOST_READ = 2**25
_MOST_FRAMES, _LONGEST = 8, 2_000


class Trail:
    """Of the server's `process`, while it runs. `name_of` spells a path as reports do.

    Raises `OSError` if there is no tracer in that process.
    """

    def __init__(
        self, folder: Path, process: int, project: str, name_of: Callable[[str], str]
    ) -> None:
        # It may have another number in its own namespace.
        status = Path(f"/proc/{process}/status").read_text()
        own = re.findall(r"^NSpid:.*\b(\d+)$", status, re.MULTILINE) or [process]
        self._path = folder / f".adlc-trail-{own[0]}"
        self._project, self._name_of = project, name_of
        self._taken, self._since = 0, 0.0
        self._path.lstat()

    def take(self, attempts: Sequence[Attempt]) -> tuple[Deed, ...]:
        """Those since the last look, with what the programs among them did in their turn."""
        deeds: list[Deed] = []
        with suppress(OSError):
            for line in self._new_lines():
                with suppress(ValueError, TypeError, LookupError, OverflowError, RecursionError):
                    deeds.append(self._deed(json.loads(line)))
        # Node tells the time in whole milliseconds.
        self._since = time.time() - 0.001
        return (*deeds, *self._of_programs(deeds, attempts))

    def _new_lines(self) -> list[bytes]:
        with open(os.open(self._path, os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            data = os.pread(file.fileno(), _MOST_READ, self._taken)
        self._taken += data.rfind(b"\n") + 1
        return data.split(b"\n")[:-1]

    def _deed(self, written: Mapping[str, Any]) -> Deed:
        words: Iterable[str] = map(str, written["words"])
        if written["kind"] in ("change", "mode", "read"):
            words = (self._name_of(real) for it in words for real in _meanings(it))
        # Work that an earlier call handed over does not tell this call's line.
        frames = (it for it in written["stack"][:_MOST_FRAMES] if it["since"] >= self._since)
        return Deed(written["kind"], tuple(words), tuple(map(self._frame, frames)))

    def _frame(self, written: Mapping[str, Any]) -> Frame:
        path = os.path.realpath(written["path"])
        if _INSTALLED.match(path):
            name = _INSTALLED.sub("", path)
        elif path.startswith(f"{self._project}/"):
            name = os.path.relpath(path, self._project)
        else:
            name = self._name_of(path)
        lines = [
            it.rstrip() if len(it) <= _LONGEST else "" for it in map(str, written["lines"][:4])
        ]
        *before, source, after = without_credentials(lines)
        function = str(written["function"])[:200]
        return Frame(name, max(1, int(written["line"])), function, source, (*before,), (after,))

    def _of_programs(self, deeds: Sequence[Deed], attempts: Iterable[Attempt]) -> Iterator[Deed]:
        """What a program touches is the doing of the line that started it, or its parent."""
        runs = [it for it in deeds if it.kind == "run"]
        stacks: dict[int, tuple[Frame, ...]] = {}
        latest: tuple[Frame, ...] = ()
        for it in attempts:
            if it.act == "run" and it.process not in stacks:
                if run := next((run for run in runs if _starts(run, it.words)), None):
                    runs.remove(run)
                    latest = run.stack
                stacks[it.process] = latest
            if stack := stacks.get(it.process):
                if it.act == "run":
                    yield Deed("run", (*it.words,), stack)
                else:
                    yield Deed("change" if it.changes else "read", (self._name_of(it.path),), stack)


def _starts(run: Deed, words: Sequence[str]) -> bool:
    """Whether these are the words of that program, or of a shell that is to run it."""
    return [*run.words] == [*words] or [" ".join(run.words)] == [*words[-1:]]


def _meanings(path: str) -> set[str]:
    """A call may act on a link, or on what it leads to."""
    folder, name = os.path.split(path)
    return {os.path.realpath(path), os.path.normpath(f"{os.path.realpath(folder)}/{name}")}
