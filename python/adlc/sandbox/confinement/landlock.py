"""The kernel's own rules on where a process may write and read, which need no privilege.

Its first version (Linux 5.13 to 5.18) is not used, since it forbids every move between folders. It
does not cover modes, owners, times or extended attributes, nor emptying a file before 6.2, nor
`kill` before 6.12, so the supervisor checks those.
"""

import os
from collections.abc import Sequence

from adlc import _native
from adlc.sandbox import linux, supervisor
from adlc.sandbox.confinement.interface import Bounds, Confinement, Exposure

_DEVICES = ("null", "zero", "full", "random", "urandom", "ptmx", "pts")


class Landlock(Confinement):
    name = "landlock"
    devices = tuple(f"/dev/{name}" for name in _DEVICES)

    def obstacle(self) -> str | None:
        if not linux.IS_LINUX:
            return "landlock exists only on Linux"
        # The first version forbids every move between folders, which would fail correct servers.
        if version() < 2:
            return f"Landlock is {'too old' if version() else 'off'} (it needs Linux 5.19)"
        return None

    def exposure(self, roots: Sequence[str]) -> Exposure | None:
        if not self.weakness():
            return None
        risk = "Landlock cannot stop it from changing modes and owners there"
        # Before its third version, Landlock lets a file be emptied.
        return Exposure(risk, can_write=False, can_truncate=version() < 3)

    def weakness(self) -> str | None:
        # Only the supervisor can guard modes, owners and times.
        reason = supervisor.obstacle()
        return reason and f"Landlock does not stop chmod, and {reason}"

    def restrictions(self, bounds: Bounds) -> dict[str, object]:
        paths = [os.path.realpath(path) for path in bounds.writable]
        writable = [path for path in (*paths, *self.devices) if os.path.exists(path)]
        return {
            "landlock": (writable, bounds.view and list(bounds.view.real_files)),
            "guarded": None if self.weakness() else paths,
        }


def version() -> int:
    """That of the kernel's Landlock, or 0 if it is off."""
    return _native.landlock_abi()
