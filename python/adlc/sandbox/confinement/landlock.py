"""The kernel's own rules on where a process may write, which need no privilege."""

import os
from collections.abc import Sequence
from pathlib import Path

from adlc.sandbox.confinement.none import Unconfined

_DEVICES = [f"/dev/{name}" for name in ("null", "zero", "full", "random", "urandom", "ptmx", "pts")]
_SHARED_MEMORY = Path("/dev/shm")


class Landlock(Unconfined):
    def obstacle(self) -> str | None:
        # The first version forbids every move between folders, which would fail correct servers.
        if version() < 2:
            return f"Landlock is {'too old' if version() else 'off'} (it takes Linux 5.19)"
        return None

    def landlock_paths(self, writable: Sequence[Path]) -> list[str]:
        paths = [*map(str, writable), *_DEVICES]
        # Semaphores live in /dev/shm, but opening it must not open the rest of a site inside it.
        if not any(path.is_relative_to(_SHARED_MEMORY) for path in writable):
            paths.append(str(_SHARED_MEMORY))
        return [path for path in paths if os.path.exists(path)]


def version() -> int:
    """That of the kernel's Landlock, or 0 if it is off."""
    from adlc import _native

    return _native.landlock_abi()
