"""Which arguments of a run get every case, and how long a slow tool may take.

In a large server, a few arguments of each treatment lead. The others get only their likeliest
cases, and all those of any strategy by which a leader failed.

Only finished leaders spare the others, so the timing of jobs changes no result.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from math import inf

from adlc.engine.treatments import Treatment
from adlc.ledger.ledger import Ledger
from adlc.mcp.messages import Reply
from adlc.model.effect import BROWSER_USED
from adlc.model.text import counted, printable

ROOM = 700
"""A run with no more than about this many rarer cases makes them all."""

_FOR_ALL_TOOLS, _FOR_ONE_TOOL = 25.0, 1.0
_PROMPT_SECONDS, _SLOW_SECONDS = 0.05, 2.0
_START_SECONDS = 0.2
_NAMED = 12


@dataclass
class Evidence:
    """What leaders have shown. With `enough` of them, further arguments can show little more."""

    enough: int | None = None
    whole: Counter[Treatment] = field(default_factory=Counter)
    faults: set[tuple[Treatment, str]] = field(default_factory=set)

    def covers(self, treatment: Treatment) -> bool:
        return self.enough is not None and self.whole[treatment] >= self.enough


class Sharing:
    """`treatments` are those of each tool's arguments. The smallest tools lead."""

    def __init__(
        self, treatments: Mapping[str, Sequence[Treatment]], *, has_room_for_all: bool
    ) -> None:
        members: dict[Treatment, list[str]] = defaultdict(list)
        for name in sorted(treatments, key=lambda it: (len(treatments[it]), it)):
            for treatment in treatments[name]:
                members[treatment].append(name)
        self._enough = enough = _leaders_that_fit(members, inf if has_room_for_all else ROOM)
        self._leaders = {
            name: {
                it: {*members[it][:enough]} - {name} for it in own if name in members[it][enough:]
            }
            for name, own in treatments.items()
        }
        self._shown: dict[str, Sequence[Evidence]] = {}

    def add(self, tool: str, shown: Sequence[Evidence]) -> None:
        self._shown[tool] = shown

    def is_needed(self, tool: str) -> bool:
        """Whether another waits for it."""
        return any(tool in it for each in self._leaders.values() for it in each.values())

    def evidence_for(self, tool: str) -> Evidence | None:
        """None until its leaders are done. Only they count, so the jobs' timing changes nothing."""
        evidence = Evidence(self._enough)
        for treatment, leaders in self._leaders[tool].items():
            if not leaders <= self._shown.keys():
                return None
            for shown in (it for name in leaders for it in self._shown[name]):
                evidence.whole[treatment] += shown.whole[treatment]
                evidence.faults |= {it for it in shown.faults if it[0] == treatment}
        return evidence


def _leaders_that_fit(members: Mapping[Treatment, Sequence[str]], room: float) -> int:
    most = max(map(len, members.values()), default=1)
    for number in range(1, most):
        if sum(it.cases * min(number + 1, len(members[it])) for it in members) > room:
            return number
    return most


class Allowance:
    """The time that one of a run's `tools` may keep adlc waiting, in each part of its cases.

    A prompt reply costs nothing, so that a busy machine changes no result.
    Hangs have a limit of their own.
    """

    def __init__(self, tools: int | None) -> None:
        self._seconds = max(_FOR_ONE_TOOL, _FOR_ALL_TOOLS / tools) if tools else inf
        self._used, self.has_cut = 0.0, False

    def renew(self) -> None:
        """What one part took beyond its share comes out of the next."""
        self._used = max(0, self._used - self._seconds)

    def charge(self, seen: Ledger) -> None:
        """A browser's page is loaded anew for each case."""
        steps = seen.outcomes if BROWSER_USED in seen.connections else seen.outcomes[-1:]
        seconds = sum(it.reply.seconds for it in steps if it.reply.outcome != "hang")
        self._used += max(0, seconds - _PROMPT_SECONDS)

    def charge_start(self) -> None:
        """For a case that needs a new process. All count alike, however long they take."""
        self._used += _START_SECONDS

    def is_dwarfed_by(self, reply: Reply) -> bool:
        """Whether so few such calls would fit that even the seed should not be repeated."""
        return reply.seconds > max(_SLOW_SECONDS, self._seconds / 3)

    def allows(self) -> bool:
        """Ask only for a case that is then left out if it does not."""
        self.has_cut |= self._used > self._seconds
        return self._used <= self._seconds


def left_out(spared: Mapping[str, int], slow: Sequence[str]) -> Iterator[str]:
    """For the result. `spared` counts each tool's arguments that did not get every case."""
    if names := sorted(name for name in spared if spared[name]):
        yield (
            f"the rarer cases of {counted(sum(spared.values()), 'argument')} in {_some(names)}: "
            "the server treats each as it does another that got them all. --thorough makes them"
        )
    if slow:
        yield (
            f"the remaining cases of {_some(sorted(slow))}: the calls were slow, and took their "
            "share of the run's time. --thorough makes them"
        )


def _some(names: Sequence[str]) -> str:
    return counted(len(names), "tool") if names[_NAMED:] else printable(", ".join(names), 600)
