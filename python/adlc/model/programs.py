"""An answer that is for a program: the call finds a stand-in of that name on its PATH.

It is kept among a call's other answers, so every case made from a seed has it, as has a finding.
"""

import re
from collections.abc import Iterable
from typing import Any

from adlc.model.answer import Answer

RUN = "RUN"
NAME = re.compile(r"[A-Za-z\d][\w.+-]{0,63}", re.A)


def stand_in_for(name: str, output: Any = None) -> Answer:
    """With no `output`, the program prints what its arguments seem to ask for."""
    return Answer(RUN, f"/{name}", body=output)


def stand_ins_among(answers: Iterable[Answer]) -> dict[str, Any]:
    """What each prints, by its name. The first answer for a name counts."""
    found: dict[str, Any] = {}
    for it in answers:
        if it.method == RUN and NAME.fullmatch(name := it.route.removeprefix("/")):
            found.setdefault(name, it.body)
    return found
