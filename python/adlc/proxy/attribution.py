"""Gives what the trace saw to the calls that were running, and judges it by their footprints."""

from collections import deque
from collections.abc import Callable

from adlc.model.history import Call
from adlc.proxy.approval import Approval, Fit, Footprint, Ruling
from adlc.proxy.sighting import FileUse, Sighting, Sightings

_MAX_EFFECTS = 100
_MAX_REMARKS = 20
_KEPT_CANCELLED = 8
_UNAPPROVED = "not in the approved footprint"
_GAPS = "the trace missed some effects: there were too many, or a process could not be read"


class Attribution:
    def __init__(self, take: Callable[[], Sightings], approval: Approval | None) -> None:
        self._take, self._approval = take, approval
        self._running: dict[Call, Footprint | None] = {}
        # Those of calls that ended with no reply, which the server may still be working on.
        self._unfinished: deque[Footprint] = deque(maxlen=_KEPT_CANCELLED)
        # About what was done while no call was running. The next call carries them.
        self._unclaimed: list[str] = []

    def begin(self, call: Call) -> None:
        call.doubts += self._unclaimed
        self._unclaimed = []
        self._running[call] = self._approval.of_call(call) if self._approval else None

    def end(self, call: Call, *, may_go_on: bool = False) -> None:
        try:
            self.look()
        finally:
            footprint = self._running.pop(call, None)
        if footprint and may_go_on:
            self._unfinished.append(footprint)

    def unclaimed(self) -> list[str]:
        self.look()
        doubts, self._unclaimed = self._unclaimed, []
        return doubts

    def look(self) -> None:
        sightings = self._take()
        if sightings.has_gaps:
            for doubts in [it.doubts for it in self._running] or [self._unclaimed]:
                _add(doubts, _GAPS)
        # If there are too many to list, programs and hosts matter most.
        seen = sorted(sightings.seen, key=lambda it: isinstance(it.effect, FileUse))
        if self._running:
            self._list(seen)
            for sighting in seen:
                self._judge(sighting, at_start=sightings.at_start)
        elif self._approval and seen:
            footprint = self._approval.of_server()
            when = "as it started" if sightings.at_start else "between calls"
            for sighting in seen:
                if (ruling := footprint.rule(sighting.effect)).fit is not Fit.INSIDE:
                    why = ruling.why or _UNAPPROVED
                    _add(self._unclaimed, f"{when}, the server {sighting.line} ({why})")

    def _list(self, seen: list[Sighting]) -> None:
        ending = " (or another running call did)" if len(self._running) > 1 else ""
        for call in self._running:
            lines = [*dict.fromkeys([*call.effects, *(it.line + ending for it in seen)])]
            if len(lines) > _MAX_EFFECTS + 1:
                lines[_MAX_EFFECTS:] = ["and more"]
            call.effects = lines

    def _judge(self, sighting: Sighting, *, at_start: bool) -> None:
        rulings = [it.rule(sighting.effect) for it in self._running.values() if it]
        if not rulings or max(rulings).fit is Fit.INSIDE:
            return
        ruling = min(rulings)
        if ruling.fit is Fit.INSIDE:
            ruling = Ruling(Fit.UNSURE, "it is approved for only one of the running calls")
        elif ruling.fit is Fit.OUTSIDE and at_start:
            ruling = Ruling(Fit.UNSURE, f"{_UNAPPROVED}, but the server was still starting")
        elif ruling.fit is Fit.OUTSIDE and any(
            it.rule(sighting.effect).fit is Fit.INSIDE for it in self._unfinished
        ):
            ruling = Ruling(Fit.UNSURE, "it may be the work of a call that was cancelled")
        for call, own in zip(self._running, rulings, strict=True):
            if ruling.fit is Fit.OUTSIDE:
                shared = ", and it may be another running call's" if len(rulings) > 1 else ""
                _add(call.breaches, f"{sighting.line} ({_UNAPPROVED}{shared})")
            elif own.fit is not Fit.INSIDE:
                _add(call.doubts, f"{sighting.line} ({ruling.why})")


def _add(remarks: list[str], line: str) -> None:
    if line not in remarks and len(remarks) <= _MAX_REMARKS:
        remarks.append(line if len(remarks) < _MAX_REMARKS else "and more of the kind")
