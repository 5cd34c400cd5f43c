"""Whether a server reads its store anew for each call, or goes by what it remembers."""

from adlc.guess.about import guessed
from adlc.lab.lab import Lab
from adlc.lab.wear import Reuse
from adlc.model.case import ArenaCase
from adlc.model.errors import ProbeError
from adlc.model.names import named

MARK = "adlcfirst"


def marked(case: ArenaCase, suffix: str = "") -> ArenaCase:
    """With a name that no other case has."""
    return ArenaCase(tuple(named(call, MARK + suffix) for call in case.calls), waits=case.waits)


def remembers(lab: Lab, case: ArenaCase) -> bool:
    """`case` has just changed files. They are put back, so only memory can carry anything over."""
    try:
        first, again = (lab.run(each, Reuse.EXACT) for each in (marked(case), case))
    except ProbeError:
        return False
    paths = {fact.path for fact in again.delta.facts}
    is_carried = any(MARK.encode() in (again.moments[1].data(path) or b"") for path in paths)
    return is_carried or not guessed(again).works or bool(first.delta) > bool(again.delta)
