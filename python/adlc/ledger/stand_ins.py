"""The stand-in programs that a call ran."""

from adlc.ledger.ledger import Ledger
from adlc.model.effect import Program
from adlc.model.programs import stand_ins_among


def stand_ins_run(seen: Ledger) -> list[Program]:
    given = stand_ins_among(seen.case.call.answers)
    return [it for it in seen.touches if isinstance(it, Program) and it.name in given]
