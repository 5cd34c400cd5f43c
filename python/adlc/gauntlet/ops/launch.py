"""`adlc gauntlet ops`: the user's code is loaded and tried in a confined worker, never here."""

import json
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from adlc.arena.site import Site
from adlc.gauntlet import verdict
from adlc.gauntlet.confined import choose_confinement, run_worker
from adlc.gauntlet.network import sealed
from adlc.gauntlet.ops import worker
from adlc.gauntlet.ops.selection import names_a_source
from adlc.model.fields import Location
from adlc.model.gauntlet import GauntletResult

_UNCONFINED = "nothing confines the ops: their defendants can change any file of yours"


@dataclass(frozen=True, slots=True)
class OpsGauntlet:
    """`words` name ops and their sources. What the user's code prints goes to standard error."""

    words: Sequence[str]
    unconfined: bool
    warn: Callable[[str], object]
    network: str = "sealed"

    def listing(self) -> list[str]:
        return list(self._ask(None)[0])

    def run(self, *, seed: int, timeout: float) -> GauntletResult:
        answer, notes = self._ask({"seed": seed, "timeout": timeout})
        return replace(GauntletResult.from_json(answer, Location("the worker")), notes=notes)

    def _ask(self, options: dict[str, Any] | None) -> tuple[Any, tuple[str, ...]]:
        if not names_a_source(self.words):
            # The built-in ops are adlc's own arithmetic, and must run on any system.
            return worker.answer(list(self.words), options), ()
        confinement = choose_confinement("your ops", unconfined=self.unconfined)
        notes = () if confinement.confines else (_UNCONFINED,)
        for note in notes:
            self.warn(note)
        # -P: a file of the user's must not replace a module that adlc imports.
        python = [sys.executable, "-P", "-u", "-X", "faulthandler"]
        command = [*python, "-m", worker.__name__, json.dumps([self.words, options])]
        with Site() as site, sealed(site, self.network, ()) as seal:
            (temporary := site.tree / "tmp").mkdir()
            environment = os.environ | {"TMPDIR": str(temporary)}
            ending = run_worker(command, environment, os.getcwd(), site, confinement, seal=seal)
        sys.stderr.write(ending.output)
        death = (
            f"the process that runs your ops ended early, with status {ending.status}, so "
            "nothing was judged. Look for a defendant, law or module that exits or crashes"
        )
        return verdict.read(ending.verdict, death), notes
