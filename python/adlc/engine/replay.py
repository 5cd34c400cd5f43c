"""Repeating one saved finding."""

from dataclasses import replace

from adlc.config.settings import Settings
from adlc.engine.confirm import Bench, patiently
from adlc.engine.observation import Notes
from adlc.engine.replies import LOST
from adlc.engine.server import Launcher
from adlc.engine.session import Session
from adlc.model.errors import ServerError
from adlc.model.finding import Finding


def replay(finding: Finding, settings: Settings) -> Finding | None:
    """The finding as it happens now, or None if it does not. Raises if there is no telling."""
    launcher, notes, trial = Launcher.of(settings), Notes(), finding.trial
    with Session(launcher, notes) as session:
        natures = {nature.name: nature for nature in session.server.natures()}
        for call in (*trial.setup, trial.call):
            if call.tool not in natures:
                raise ServerError(f"the server no longer has the tool {call.tool!r}")
        bench = Bench(launcher, natures, notes)
        is_set_up = session.prepare(trial.setup, trial.plants).is_sound
        seen, found = bench.judge(session, patiently(trial))
        for suspicion in found:
            if suspicion.check == finding.check:
                return replace(bench.finding(session, seen, suspicion), replay=finding.replay)
        if seen.reply.outcome in LOST:
            raise session.server.explained(f"the call now ends in a {seen.reply.outcome}")
        if not is_set_up:
            raise ServerError("the calls that lead up to the finding no longer work")
        if finding.check == "read_escape" and notes.unseen:
            raise ServerError(f"adlc cannot see {next(iter(notes.unseen))}")
    return None
