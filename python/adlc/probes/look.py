"""One look at a probe: its state now, and what changed since an earlier one."""

from typing import Any, NamedTuple

from adlc.model.diff import Diff
from adlc.model.errors import ProbeError
from adlc.probes.base import StateProbe


class Look(NamedTuple):
    state: Any
    change: Diff


def look(probe: StateProbe, before: Any) -> Look:
    after = probe.capture()
    if before is after and isinstance(after, dict | list | set | bytearray):
        raise ProbeError("capture() gave the same object twice, so it sees no change; copy it")
    change = probe.diff(before, after)
    if not isinstance(change, Diff):
        raise ProbeError(f"diff() must return an adlc.Diff, not {type(change).__name__}")
    return Look(after, change)
