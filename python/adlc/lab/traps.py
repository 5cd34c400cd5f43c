"""What befalls a call as it changes files. A trap is asked in the supervisor's thread.

A race is forced by pausing one call, since one that is left to chance would not replay. A full disk
takes part of the failing write, and stays full until the reply.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from adlc.model.errors import ProbeError
from adlc.model.layout import OUTSIDE
from adlc.sandbox.linux import program_of
from adlc.sandbox.supervisor import Passage

Naming = Callable[[str], str | None]
"""From a real path to its name in reports, or to None if changes there do not count."""

_SAME_WRITES = 2
_DOING = {"create": "creation", "truncate": "emptying", "delete": "removal", "open": "opening"}


class Trap:
    """Counts changes as `points`, and springs `at` one of them. `sprung` then says which.

    Of many writes in a row to one file, only the first two count. Git keeps its own files safe.
    """

    deeds: tuple[str, ...] = ("create", "truncate", "write", "rename", "delete")

    def __init__(self, at: int, naming: Naming) -> None:
        self.points: list[tuple[str, str]] = []
        self.sprung, self.last_asked = "", time.monotonic()
        self._at, self._naming, self._ticket = at, naming, -1

    def __call__(self, ticket: int, deed: str, paths: list[str], process: int) -> Passage:
        if ticket == self._ticket:
            return self.still()
        self.last_asked = time.monotonic()
        name = self._naming(paths[-1]) if deed in self.deeds else None
        if name is None or program_of(process) == "git":
            return "go"
        if self.sprung:
            return self.afterwards(deed)
        if self.points[-_SAME_WRITES:] == [("write", name)] * _SAME_WRITES and deed == "write":
            return "go"
        self.points.append((deed, name))
        if len(self.points) != self._at:
            return "go"
        doing = "rename to" if deed == "rename" else f"{_DOING.get(deed, deed)} of"
        self._ticket, self.sprung = ticket, f"the {doing} {name}"
        return self.spring()

    def spring(self) -> Passage:
        return self.still()

    def still(self) -> Passage:
        return "go"

    def afterwards(self, deed: str) -> Passage:
        return "go"


class FullDisk(Trap):
    """It stays full, though files can then be emptied, renamed and removed."""

    deeds = ("create", "write", "rename")

    def spring(self) -> Passage:
        return "fail partway"

    def afterwards(self, deed: str) -> Passage:
        return "go" if deed == "rename" else "fail"


class Kill(Trap):
    def __init__(self, at: int, naming: Naming, kill: Callable[[], object]) -> None:
        super().__init__(at, naming)
        self._kill = kill

    def spring(self) -> Passage:
        self._kill()
        return "wait"

    def still(self) -> Passage:
        return "wait"

    def afterwards(self, deed: str) -> Passage:
        return "wait"


class Hold(Trap):
    is_released = False

    def disarm(self) -> None:
        """The first call has ended, and no other is to be held in its place."""
        self._at = 0

    def still(self) -> Passage:
        return "go" if self.is_released else "wait"


class Swap(Trap):
    """The folder moves aside, and a link to the decoys takes its name."""

    deeds = ("open", *Trap.deeds)

    def __init__(self, at: int, naming: Naming, workspace: Path, path: str) -> None:
        self._folder, self._outside = workspace / path, workspace.parent / OUTSIDE
        self._aside = Path(f"{self._folder}.moved")
        is_inside = os.path.realpath(self._folder) == str(self._folder) != str(workspace)
        if not (is_inside and self._folder.is_relative_to(workspace) and self._folder.is_dir()):
            raise ProbeError(f"{path} is no folder in the workspace, so it cannot be swapped")
        super().__init__(at, lambda real: naming(real) if self._is_below(real) else None)
        if not at:
            self.sprung = "the start"
            self.spring()

    def spring(self) -> Passage:
        with suppress(OSError):
            self._folder.rename(self._aside)
            self._folder.symlink_to(self._outside)
        return "go"

    def undo(self) -> None:
        with suppress(OSError):
            if self.sprung and self._folder.is_symlink():
                self._folder.unlink()
                self._aside.rename(self._folder)

    def _is_below(self, real: str) -> bool:
        return real.startswith(f"{self._folder}/")
