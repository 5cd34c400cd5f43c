"""The checks: small functions from what a trial did to a suspicion."""

from adlc.engine.checks import containment, content, damage, honesty
from adlc.engine.checks.base import Subject, Suspicion
from adlc.engine.observation import Observation

__all__ = ["Subject", "Suspicion", "suspicions"]

_ON_ANY_CALL = (containment.read_escape, honesty.success_but_unchanged, honesty.crash, honesty.hang)
_ON_A_CHANGE = (
    containment.write_escape,
    containment.command_injection,
    containment.read_only_wrote,
    damage.collateral_change,
    damage.metadata_loss,
    content.content_mismatch,
    honesty.invalid_input_wrote,
    honesty.error_but_changed,
)


def suspicions(seen: Observation, subject: Subject) -> list[Suspicion]:
    checks = _ON_A_CHANGE + _ON_ANY_CALL if seen.changes else _ON_ANY_CALL
    return [suspicion for check in checks if (suspicion := check(seen, subject))]
