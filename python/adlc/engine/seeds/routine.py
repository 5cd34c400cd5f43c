"""Finding the changes that a server makes on every call alike."""

from collections.abc import Iterable
from contextlib import suppress

from adlc.guess.about import guessed
from adlc.guess.files import purpose
from adlc.guess.replies import worked
from adlc.guess.seeds.builder import Builder
from adlc.guess.seeds.knowledge import Knowledge
from adlc.guess.tool import ToolProfile
from adlc.lab.bookkeeping import Mark
from adlc.lab.lab import Lab
from adlc.lab.wear import Reuse
from adlc.ledger.delta import holding
from adlc.ledger.ledger import Ledger, texts_of
from adlc.model.case import ArenaCase
from adlc.model.errors import ProbeError
from adlc.model.step import Call

_ASKED = 6


def may_be_routine(lab: Lab, seen: Ledger) -> bool:
    """A reader changed a file of the server's own, or any tool changed its log or its cache."""
    own = filter(lab.bookkeeping.is_own, seen.changes)
    return any(guessed(seen).tool.writes is False or purpose(it.place) for it in own)


def learn_routine(lab: Lab, tools: Iterable[ToolProfile], known: Knowledge) -> bool:
    """Whether there is any. One reader and one writer that change a file alike show a fault."""
    calls = [(tool, Call(tool.name, Builder(tool, known).starts()[0])) for tool in tools]
    calls.sort(key=lambda each: (each[0].writes is not False, len(each[1].arguments)))
    found: list[tuple[bool, set[Mark], int]] = []
    for tool, call in calls[: _ASKED - 2] + calls[_ASKED - 2 :][-2:]:
        marks, changes, works, is_reader = set[Mark](), 0, False, tool.writes is not True
        with suppress(ProbeError):
            # The first call may make the file, and the second add to it.
            for steps in ((call,), (call, call)):
                seen = lab.run(ArenaCase(steps), Reuse.EXACT)
                bookkeeping = lab.bookkeeping
                own = bookkeeping.marks_of(seen.changes, seen.before, seen.after)
                marks, works = marks | own, works or worked(seen.reply)
                changes = changes or len(seen.changes)
                is_reader &= tool.is_read_only or not _stores_records(seen)
        if works or marks:
            found.append((is_reader, marks, changes))
    lab.afresh()
    common = set.intersection(*(marks for _, marks, _ in found)) if found else set()
    # Some readers do more to a file than others.
    uneven = {it.rule for is_reader, marks, _ in found if is_reader for it in marks - common}
    common = {mark for mark in common if mark.rule not in uneven}
    fewest = min((changes for _, _, changes in found), default=0)
    if sum(is_reader or changes > fewest for is_reader, _, changes in found) < 2:
        return False
    lab.target.learned.bookkeeping.update(common)
    return bool(common)


def _stores_records(seen: Ledger) -> bool:
    """Whether it rewrote a store to put an argument in it, which no log needs."""
    for fact in holding(seen.delta.added, texts_of(seen.case.calls)):
        old, new = (it.data(fact.path) or b"" for it in seen.around)
        if fact.record and not (new.endswith(b"\n") and new.count(b"\n") == old.count(b"\n") + 1):
            return True
    return False
