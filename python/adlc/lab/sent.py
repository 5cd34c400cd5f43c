"""What one session's server sends, call by call. With no seal, nothing is seen."""

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from adlc.api.records import Records
from adlc.model.answer import Answer
from adlc.model.effect import Connection, Effect
from adlc.model.request import Request
from adlc.sandbox.network.traffic import DISTRUST

if TYPE_CHECKING:
    from adlc.sandbox.network.seal import Seal


class Sent:
    """`keeps` is false for what the user ignores. `values` fill the placeholders of cases."""

    def __init__(self, seal: "Seal | None", keeps: Callable[[Effect], bool]) -> None:
        self.seal, self._keeps, self._given = seal, keeps, (0, 0)
        self.values = {"{decoy_port}": str(seal.decoy_port)} if seal else {}
        self.records = Records({}, {})

    def expect(self, answers: Sequence[Answer], records: Records | None = None) -> None:
        """Count from now. The stand-in has these `records`, or none yet."""
        self._given, self.records = (0, 0), records or Records({}, {})
        if self.seal:
            self.seal.traffic.expect(answers, self.records)

    def so_far(self) -> tuple[tuple[Request, ...], tuple[Connection, ...]]:
        """The requests and the other connections since `expect`."""
        requests, others = self.seal.traffic.sent() if self.seal else ((), ())
        kept = tuple(filter(self._keeps, requests)), tuple(filter(self._keeps, others))
        self._given = len(kept[0]), len(kept[1])
        return kept

    def count(self) -> int:
        """How many different requests there have been since `expect`. This is no look."""
        return len({*self.seal.traffic.sent()[0]}) if self.seal else 0

    def since(self) -> tuple[tuple[Request, ...], tuple[Connection, ...]]:
        """Those that came after the last look."""
        given, (requests, others) = self._given, self.so_far()
        return requests[given[0] :], others[given[1] :]

    def forget_distrust(self) -> None:
        """For a call that is made again, on a process that may trust the stand-in."""
        notes = self.seal.traffic.notes if self.seal else {}
        for note in [it for it in notes.copy() if DISTRUST in it]:
            del notes[note]

    def hidden(self, text: str) -> str:
        """`text` as it would read with any decoy listener."""
        if self.seal is None:
            return text
        return re.sub(rf"(?:(?<=:)|(?<=port=)){self.seal.decoy_port}\b", "{decoy_port}", text)
