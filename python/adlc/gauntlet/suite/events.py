"""What the worker tells adlc as it goes, so that a run cut short has its results so far.

Each is a line of JSON, since adlc must not unpickle what sabotaged code could have written.
"""

import os
import time
from collections import Counter
from collections.abc import Callable, Sequence
from json import dumps, loads
from typing import IO, Any

from adlc.model.errors import AdlcError
from adlc.model.fields import Location, read, write
from adlc.model.gauntlet import GauntletProgress, GauntletResult, Ruling
from adlc.model.text import counted


class Events:
    """The worker's end."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def doing(self, activity: str) -> None:
        self._tell({"activity": activity})

    def planned(
        self, plan: str, ids: Sequence[str], notes: Sequence[str], doubts: Sequence[str]
    ) -> None:
        self._tell({"plan": plan, "ids": ids, "notes": notes, "doubts": doubts})

    def doubted(self, doubt: str) -> None:
        self._tell({"doubt": doubt})

    def ruled(self, ruling: Ruling) -> None:
        """It replaces any earlier ruling on that defendant."""
        self._tell({"ruling": write(ruling)})

    def _tell(self, event: dict[str, Any]) -> None:
        data = dumps(event).encode() + b"\n"
        while data:
            data = data[os.write(self._descriptor, data) :]


class EventReader:
    """adlc's end. `real` puts the user's own paths into a line."""

    def __init__(self, file: IO[bytes], real: Callable[[str], str]) -> None:
        self._file, self._real, self._unread = file, real, b""
        self._told: dict[str, Any] = {"activity": "Collecting the tests", "plan": None}
        self._told |= dict.fromkeys(("ids", "notes", "doubts"), ())
        self._rulings: dict[str, Ruling] = {}
        self._began = time.monotonic()

    def progress(self) -> GauntletProgress:
        self._read()
        done, total = len(self._rulings), len(self._told["ids"])
        escaped = sum(ruling.outcome == "escaped" for ruling in self._rulings.values())
        # The first few say little of the rest. The survivors come last, and take longest.
        spent, is_early = time.monotonic() - self._began, done < total / 5
        left = None if is_early or not 0 < done < total else spent * ((total / done) ** 2 - 1)
        return GauntletProgress(self._told["activity"], done, total, escaped, left)

    def result(self, cut_by: str | None = None) -> GauntletResult:
        self._read()
        ids, doubts = self._told["ids"], tuple(self._told["doubts"])
        if cut_by:
            left = counted(len(ids) - len(self._rulings), "defendant") if ids else "every defendant"
            ending = "before the last check of its escapes"
            doubts += (f"{cut_by} ended the run with {left} left to judge, {ending}",)
            rest = Counter(it.rpartition(":")[0] for it in ids if it not in self._rulings)
            named = ", ".join(f"{function} ({number:,})" for function, number in rest.items())
            doubts += (f"not judged: {named}",) * bool(rest)
        return GauntletResult(
            prosecutor="tests",
            rulings=tuple(self._rulings[name] for name in ids if name in self._rulings),
            notes=tuple(self._told["notes"]),
            doubts=doubts,
            plan=self._told["plan"],
            cut_short=bool(cut_by),
        )

    def _read(self) -> None:
        *lines, self._unread = (self._unread + self._file.read()).split(b"\n")
        for line in lines:
            try:
                event = loads(self._real(line.decode()))
                if "ruling" in event:
                    ruling = read(Ruling, event["ruling"], Location("the worker"))
                    self._rulings[ruling.id] = ruling
                    continue
            except (ValueError, TypeError):
                raise AdlcError("a test wrote to a file descriptor that is adlc's") from None
            if "doubt" in event:
                self._told["doubts"] = [*self._told["doubts"], event["doubt"]]
            self._told |= event
            if "plan" in event:
                self._began = time.monotonic()
