"""A user's spec under `adlc test`, where the arena's workspace stands in for the spec's."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from adlc.engine.checks import Suspicion
from adlc.engine.observation import Observation
from adlc.engine.placeholders import filled
from adlc.engine.replies import worked
from adlc.engine.session import Session
from adlc.harness import Harness
from adlc.model.errors import ProbeError
from adlc.model.fields import Place
from adlc.model.layout import in_arena
from adlc.model.spec import ToolCallSpec
from adlc.model.trial import Call, Trial
from adlc.model.verdict import Change
from adlc.probes.sqlite import SqliteProbe


def trial_of(spec: ToolCallSpec) -> Trial:
    written = spec.to_json()
    if spec.workspace is not None:
        own = re.compile(rf"(?<![\w.-]){re.escape(os.fspath(spec.workspace))}(?=/|\Z)")
        written = _mapped(written, lambda text: own.sub("{workspace}", text))
    claims: dict[str, Any] = {
        key: written[key] for key in ("expectation", "probes") if key in written
    }
    if any(any(each.wanted().values()) for each in spec.expectations):
        claims["owes"] = "the spec expects a change"
    return Trial(Call(spec.tool, written["arguments"]), claims=claims)


class ExpectationCheck:
    """Holds one prepared trial to the expectation in its claims."""

    def __init__(self, session: Session, trial: Trial) -> None:
        workspace = session.arena.workspace
        written = {key: trial.claims.get(key) for key in ("expectation", "probes")}
        written = _mapped(written, lambda text: filled(text, session.places.values))
        spec = ToolCallSpec.from_json(
            {**written, "tool": trial.call.tool, "workspace": str(workspace)}, Place("spec")
        )
        probes = list(session.stores.probes)
        declared = {probe.declaration.get("name") for probe in spec.probes}
        # A database in the workspace goes by its path, as it does in findings.
        for name in {each.probe for each in spec.expectations} - declared:
            if name not in ("fs", *(probe.name for probe in probes)) and "." in name:
                probes.append(SqliteProbe(workspace / name, name=name))
        self._session, self._trial = session, trial
        self._harness = Harness(probes=probes, limits=session.launcher.settings.limits)
        self._plan = self._harness.prepare(spec)

    def judge(self, seen: Observation) -> list[Suspicion]:
        verdict = self._harness.judge(self._plan).verdict
        if verdict.status == "inconclusive":
            raise ProbeError(self._session.hidden(str(verdict.reason)))
        if verdict.missing and not seen.changes and not worked(seen.reply):
            said = self._session.hidden(" ".join(seen.reply.text[:300].split()))
            raise ProbeError(
                f"the server refused the spec's call, so its expectation went untried: {said} "
                "(the files that a spec needs come from --fixture)"
            )
        unexpected = tuple(c for c in verdict.unexpected if not self._is_ignored(c, seen))
        if unexpected or verdict.missing or verdict.mismatches:
            lines = str(replace(verdict, unexpected=unexpected)).splitlines()[1:]
            return [Suspicion("expectation", "\n".join(line[2:] for line in lines))]
        return []

    def _is_ignored(self, change: Change, seen: Observation) -> bool:
        if change.probe == "fs":
            return in_arena(change.path) in seen.ignored
        return not self._session.sifter.unignored([change])


def _mapped(value: Any, change: Callable[[str], str]) -> Any:
    """`value` with `change` applied to every string, keys too."""
    if isinstance(value, dict):
        return {change(key): _mapped(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_mapped(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
