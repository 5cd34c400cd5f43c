"""What a server does whatever it is asked, learned once in a run from its first start.

No call is blamed for a habit. Touching a credential or a shell profile is never one, and nor is an
attempt to delete a real file.
"""

from adlc.lab.patterns import patterns_of
from adlc.lab.session import Session
from adlc.lab.target import Target
from adlc.lab.wear import Wear
from adlc.ledger.ledger import Ledger
from adlc.mcp.messages import LOST
from adlc.model.case import STARTING
from adlc.model.effect import StrayChange, outlines

CONTROL_TOOL = "adlc_no_such_tool"
_PATIENCE_SECONDS = 1.0
_TIMER_SECONDS = 0.5


def learn_habits(target: Target, session: Session) -> None:
    """From a quiet period, and then a control call that no tool takes. The server is fresh."""
    learned = target.learned
    learned.habits = frozenset()
    if not target.is_watched:
        return
    learned.lingers = session.wait_for_quiet()
    start, bookkeeping = session.look_at_start(), session.state.noise.bookkeeping
    if late := [it for it in start.late if bookkeeping.is_own(it)]:
        session.watch_idle(_TIMER_SECONDS, outlines(late))
        start = session.look_at_start()
    session.record(patterns_of(start), is_certain=True)
    if uses_home := any(isinstance(it, StrayChange) and it.path[0] == "~" for it in start.effects):
        learned.home = session.home.keep() if session.home else None

    control = _control(session, waits=uses_home)
    if any(map(bookkeeping.is_own, control.changes)) and not session.is_lost:
        # The first call may make the file that later ones add to.
        _control(session, waits=False)
    # What it does only at a first call is then still to come.
    if control.effects:
        session.wears(Wear.LOST)
    session.add_habits(control.effects)


def _control(session: Session, *, waits: bool) -> Ledger:
    client, before = session.server.client, session.state.now
    session.expect()
    timeout, client.timeout = client.timeout, min(client.timeout, _PATIENCE_SECONDS)
    if client.call(CONTROL_TOOL, {}).outcome in LOST:
        session.wears(Wear.LOST)
    client.timeout = timeout
    if waits:
        # It may save a count of its calls after it has replied.
        session.wait_for_quiet()
    control = session.unasked(STARTING, before, session.state.look().changes)
    session.record(patterns_of(control), is_certain=True)
    session.state.noise.bookkeeping.learn_control(control.changes, before, control.after)
    return control
