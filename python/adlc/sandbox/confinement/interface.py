"""What a kind of confinement does, and what the rest of adlc may ask of it."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, NamedTuple

if TYPE_CHECKING:
    from adlc.sandbox.view import View


@dataclass(frozen=True)
class Exposure:
    """What a server can still do to real files. Modes and owners are always open to it."""

    risk: str = "nothing stops it from changing or deleting files there"
    can_write: bool = True
    can_truncate: bool = True


class Bounds(NamedTuple):
    """Where a command may write, and with a `view`, what it may read.

    Files can be renamed between those `writable` folders that are directly in `shared`. `own_shm`
    takes the place of /dev/shm if it can. `scratch` is a folder for the confinement's own files.
    """

    writable: Sequence[Path]
    scratch: Path
    own_shm: Path | None = None
    shared: Path | None = None
    view: "View | None" = None


class Confinement(ABC):
    """A kind restricts a command by `wrap`, by `restrictions`, or by both."""

    # In reports and in ADLC_CONFINEMENT.
    name: ClassVar[str]
    confines: ClassVar[bool] = True
    # What a command may use in /dev, if it does not have a /dev of its own.
    devices: ClassVar[tuple[str, ...]] = ("/dev",)
    # Its own, which keep running beside the command.
    programs: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def obstacle(self) -> str | None:
        """Why it does not work here, or None if it does."""

    @abstractmethod
    def exposure(self, roots: Sequence[str]) -> Exposure | None:
        """What it leaves open in these real folders, or None if it guards them fully."""

    def weakness(self) -> str | None:
        """Why it works only in part here, or None if it works fully."""
        return None

    def wrap(
        self, words: Sequence[str], env: Mapping[str, str], cwd: str, bounds: Bounds
    ) -> list[str]:
        """The command that runs `words`."""
        return list(words)

    def as_user(self, wrapped: Sequence[bytes], user: int) -> list[bytes] | None:
        """What `wrap` gave, so changed that root passes for `user`. None if it cannot."""
        return None

    def is_own(self, words: Sequence[str]) -> bool:
        """Whether this is a step of `wrap`, which may run on the server's own interpreter."""
        return False

    def restrictions(self, bounds: Bounds) -> dict[str, object]:
        """The paths that Landlock leaves open, and those whose metadata the supervisor does."""
        return {"landlock": None, "guarded": None}

    def exit_status(self, status: int) -> int:
        """The server's own, from that of the keeper's child: -N if signal N ended it."""
        return status

    def plan(
        self, words: Sequence[str], env: Mapping[str, str], cwd: str, bounds: Bounds
    ) -> dict[str, object]:
        """What a keeper needs to run `words`."""
        return {
            "words": [os.fsencode(word) for word in self.wrap(words, env, cwd, bounds)],
            "env": {os.fsencode(name): os.fsencode(value) for name, value in env.items()},
            "cwd": os.fsencode(cwd),
            **self.restrictions(bounds),
        }
