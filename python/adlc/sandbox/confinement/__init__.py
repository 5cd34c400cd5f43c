"""Keeping a server's writes inside its site."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from adlc.model.errors import InputError, ServerError
from adlc.sandbox import linux
from adlc.sandbox.confinement.bubblewrap import Bubblewrap
from adlc.sandbox.confinement.landlock import Landlock
from adlc.sandbox.confinement.none import Unconfined

Name = Literal["bubblewrap", "landlock", "none"]

_KINDS = {"bubblewrap": Bubblewrap(), "landlock": Landlock(), "none": Unconfined()}


@dataclass(frozen=True)
class Confinement:
    name: Name

    def plan(
        self,
        words: Sequence[str],
        env: Mapping[str, str],
        cwd: str,
        writable: Sequence[Path],
        *,
        own_shm: Path | None = None,
        shared: Path | None = None,
    ) -> dict[str, object]:
        """What a keeper needs to run `words`.

        With `own_shm`, the real /dev/shm is closed, and that folder takes its place if it can.
        Files can be renamed between those `writable` folders that are directly in `shared`.
        """
        kind = _KINDS[self.name]
        return {
            "words": [
                os.fsencode(word) for word in kind.wrap(words, writable, cwd, own_shm, shared)
            ],
            "env": {os.fsencode(name): os.fsencode(value) for name, value in env.items()},
            "cwd": os.fsencode(cwd),
            **kind.restrictions(writable, own_shm),
        }

    def exit_status(self, status: int) -> int:
        """The server's own, from that of the keeper's child: -N if signal N ended it."""
        return _KINDS[self.name].exit_status(status)


def choose(*, unconfined: bool = False) -> Confinement:
    """The best confinement that works here. With `unconfined`, none at all will do."""
    forced = os.environ.get("ADLC_CONFINEMENT", "").strip().lower()
    candidates: list[Name] = ["bubblewrap", "landlock"]
    if forced not in ("", "none", *candidates):
        raise InputError(f"ADLC_CONFINEMENT is {forced!r}; it can be bubblewrap, landlock or none")
    obstacles = ["ADLC_CONFINEMENT is none"] if forced == "none" else []
    for name in candidates:
        if forced in ("", name):
            if (reason := obstacle(name)) is None:
                return Confinement(name)
            obstacles.append(reason)
    if unconfined:
        return Confinement("none")
    raise ServerError(
        f"the server cannot be confined here: {'; '.join(obstacles)}. "
        "Pass --unconfined to run it with all of your own rights."
    )


def obstacle(name: Name) -> str | None:
    """Why a confinement does not work here, or None if it does."""
    if name != "none" and not linux.IS_LINUX:
        return f"{name} exists only on Linux"
    return _KINDS[name].obstacle()
