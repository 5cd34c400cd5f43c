"""Keeping a server's writes inside its site: the registry of kinds, and the choice of one.

To add a kind, subclass `Confinement` in a file here and list it in `KINDS`, strongest first. That
does not bring the seal or the watch on decoys to another system.
"""

import os
from collections.abc import Sequence

from adlc.model.errors import InputError, NoSandbox
from adlc.sandbox.confinement.bubblewrap import Bubblewrap
from adlc.sandbox.confinement.interface import Bounds, Confinement, Exposure
from adlc.sandbox.confinement.landlock import Landlock
from adlc.sandbox.confinement.none import Unconfined

__all__ = ["KINDS", "UNCONFINED", "Bounds", "Confinement", "Exposure", "choose", "named", "weakest"]

# Strongest first.
KINDS: list[Confinement] = [Bubblewrap(), Landlock()]
UNCONFINED = Unconfined()


def choose(*, unconfined: bool = False) -> Confinement:
    """The best confinement that works here. With `unconfined`, none at all will do."""
    forced = os.environ.get("ADLC_CONFINEMENT", "").strip().lower()
    names = [kind.name for kind in KINDS]
    if forced not in ("", "none", *names):
        raise InputError(f"ADLC_CONFINEMENT is {forced!r}; it can be {', '.join(names)} or none")
    obstacles = ["ADLC_CONFINEMENT is none"] if forced == "none" else []
    for kind in KINDS:
        if forced in ("", kind.name):
            if (reason := kind.obstacle()) is None:
                return kind
            obstacles.append(reason)
    if unconfined:
        return UNCONFINED
    raise NoSandbox(
        f"the server cannot be confined here: {'; '.join(obstacles)}. "
        "Pass --unconfined to run it with all of your own rights."
    )


def named(name: str) -> Confinement:
    return {kind.name: kind for kind in (*KINDS, UNCONFINED)}[name]


def weakest(names: Sequence[str]) -> str:
    """Of names from reports. If none of them is known, the first."""
    known = (kind.name for kind in (UNCONFINED, *reversed(KINDS)))
    return next((name for name in known if name in names), names[0])
