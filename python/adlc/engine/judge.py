"""Running one trial and putting it to every check."""

from dataclasses import replace

from adlc.engine.checks import Subject, Suspicion, suspicions
from adlc.engine.observation import Observation
from adlc.engine.session import Session
from adlc.engine.specs import ExpectationCheck
from adlc.model.trial import Call, Trial


def judge(session: Session, subject: Subject, trial: Trial) -> tuple[Observation, list[Suspicion]]:
    """Raises `ProbeError` if what the trial did could not be seen whole."""
    session.prepare(trial.setup, trial.plants)
    expectation = ExpectationCheck(session, trial) if "expectation" in trial.claims else None
    seen = session.call(trial, waits=trial.claims.get("waits"))
    found = suspicions(seen, subject)
    if expectation:
        found += expectation.judge(seen)
    if found and "control" in trial.claims:
        found = [each for each in found if not _happens_anyway(session, subject, trial, each)]
    return seen, found


def _happens_anyway(session: Session, subject: Subject, trial: Trial, found: Suspicion) -> bool:
    """Whether the control call, which holds no attack, does the same."""
    is_silent_read = found.check == "read_escape" and found.paths
    if found.check != "command_injection" and not is_silent_read:
        return False
    plants = tuple(plant for plant in trial.plants if plant.kind != "link")
    control = replace(trial, call=Call(trial.call.tool, trial.claims["control"]), plants=plants)
    seen = session.run(control, waits=trial.claims.get("waits"))
    if is_silent_read:
        return found.paths <= set(seen.read)
    if any(each.check == found.check for each in suspicions(seen, subject)):
        why = f"{trial.call.tool}: `{trial.argument}` is run as given, so that is no injection"
        session.notes.ignored[why] = None
        return True
    return False
