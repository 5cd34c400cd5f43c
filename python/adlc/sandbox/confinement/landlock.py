"""The kernel's own rules on where a process may write, which need no privilege."""

import os
from collections.abc import Sequence
from pathlib import Path

from adlc.sandbox import supervisor
from adlc.sandbox.confinement.none import Unconfined

_DEVICES = [f"/dev/{name}" for name in ("null", "zero", "full", "random", "urandom", "ptmx", "pts")]
_SHARED_MEMORY = Path("/dev/shm")


class Landlock(Unconfined):
    def obstacle(self) -> str | None:
        # The first version forbids every move between folders, which would fail correct servers.
        if version() < 2:
            return f"Landlock is {'too old' if version() else 'off'} (it takes Linux 5.19)"
        return None

    def restrictions(self, writable: Sequence[Path], own_shm: Path | None) -> dict[str, object]:
        # Semaphores live in /dev/shm, but opening it must not open the rest of a site inside it.
        if not own_shm and not any(path.is_relative_to(_SHARED_MEMORY) for path in writable):
            writable = [*writable, _SHARED_MEMORY]
        paths = [os.path.realpath(path) for path in writable]
        return {
            "landlock": [path for path in (*paths, *_DEVICES) if os.path.exists(path)],
            "guarded": None if guard_obstacle() else paths,
        }


def guard_obstacle() -> str | None:
    """Why no supervisor can guard modes, owners and times here, or None if one can."""
    reason = supervisor.obstacle()
    return reason and f"Landlock does not stop chmod, and {reason}"


def version() -> int:
    """That of the kernel's Landlock, or 0 if it is off."""
    from adlc import _native

    return _native.landlock_abi()
