"""A user's spec under `adlc test`, where the arena's workspace stands in for the spec's."""

import os
import re
from dataclasses import replace

from adlc.checks.expectation import Expecting
from adlc.guess.replies import returned_values, worked
from adlc.lab.state import State
from adlc.lab.target import Target
from adlc.ledger.ledger import Ledger
from adlc.model.case import WRITTEN, ArenaCase
from adlc.model.effect import FileChange, RowChange
from adlc.model.expectation import NoChange, Sends, expectations_from
from adlc.model.fields import Location
from adlc.model.ignore import PathRules
from adlc.model.oracle import Expects, Oracle, Owes
from adlc.model.placeholders import filled, returned
from adlc.model.pointer import with_strings
from adlc.model.probe_spec import ProbeSpec
from adlc.model.snapshot import Limits
from adlc.model.spec import ToolCallSpec, judged_in
from adlc.model.step import Call, Restart, step_from_json
from adlc.model.verdict import FILES, Change, Verdict
from adlc.probes.base import StateProbe
from adlc.probes.declared import build_probe
from adlc.probes.records import SUFFIXES, RecordsProbe
from adlc.probes.sqlite import SqliteProbe


def case_of(spec: ToolCallSpec) -> ArenaCase:
    written = spec.to_json()
    if spec.workspace is not None:
        own = re.compile(rf"(?<![\w.-]){re.escape(os.fspath(spec.workspace))}(?=/|\Z)")
        written = with_strings(written, lambda text: own.sub("{workspace}", text), keys=True)
    oracles: list[Oracle] = []
    if spec.expectations:
        oracles.append(Expects(written["expectation"], written.get("probes"), written.get("watch")))
    if spec.steps:
        steps = [step_from_json(each, Location("spec")) for each in written["steps"]]
        end = judged_in(steps) + 1
        case = ArenaCase(tuple(steps[:end]), WRITTEN, None, tuple(oracles), then=tuple(steps[end:]))
        # A server gets its chance to recover before it is judged.
        needs_restart = case.fault and case.fault.kind in ("kill", "full_disk")
        is_missing = needs_restart and Restart() not in case.then[:1]
        return replace(case, then=(Restart(), *case.then)) if is_missing else case
    if any(any(each.wanted().values()) for each in spec.expectations):
        oracles.append(Owes("the spec expects a change"))
    return ArenaCase((Call(spec.tool, written["arguments"]),), oracles=tuple(oracles))


def untried(seen: Ledger) -> str | None:
    """Why a spec's steps did not put the server to the test, if they did not."""
    case, expects = seen.case, seen.case.oracle(Expects)
    if seen.is_void and case.fault:
        return f"the spec's {case.fault.kind} fault never happened: no file change triggered it"
    played = seen.timeline
    replies = (it.replies[0] for step, it in played if isinstance(step, Call))
    values = [returned(n, name) for n, it in enumerate(replies) for name in returned_values(it)]
    for name in re.findall(r"\{returned:\d+:\w*\}", str([step for step, _ in played])):
        if name not in values:
            known = ", ".join(values[:8]) or "none"
            return f"the spec has {name}, and no such value was returned; there is {known}"
    owed = [
        *seen.sooner,
        *(() if case.fault else zip(case.judged_calls, seen.replies, strict=True)),
    ]
    for call, reply in () if expects else owed:
        if not worked(reply):
            said = " ".join(reply.text[:300].split())
            return (
                f"the server refused the spec's step {call.tool}, so its steps went untried: "
                f"{said} (the files that a spec needs come from --fixture)"
            )
    if len(seen.played) < len(case.every_step) and not case.fault:
        return "the server crashed or hung before the spec's last step"
    return None


def resettable_probes(case: ArenaCase, state: State) -> list[StateProbe]:
    """Those of the case's own spec."""
    declared = getattr(case.oracle(Expects), "probes", None) or ()
    own = (ProbeSpec.from_json(it, Location("spec")) for it in declared if "reset" in it)
    return [build_probe(it, state.arena.workspace) for it in own]


def expecting(case: ArenaCase, state: State, limits: Limits) -> Expecting | None:
    """The state before the case's call, if a spec says what that must change."""
    if (expects := case.oracle(Expects)) is None:
        return None
    workspace = state.arena.workspace
    written = filled(vars(expects), state.paths, keys=True)
    # Requests are judged from the ledger. Files stay as they are, unless the spec says otherwise.
    of_state = [it for it in expectations_from(written["expectation"]) if not isinstance(it, Sends)]
    written["expectation"] = [it.to_json() for it in of_state or [NoChange()]]
    spec = ToolCallSpec.from_json(
        {**written, "tool": case.call.tool, "workspace": str(workspace)}, Location("spec")
    )
    taken = {probe.declaration.get("name") for probe in spec.probes}
    taken |= {probe.name for probe in state.stores.probes}
    # A database or a JSON store in the workspace goes by its path, as it does in findings.
    paths = {each.probe for each in spec.expectations if "." in each.probe} - taken
    databases = (
        (RecordsProbe if path.lower().endswith(SUFFIXES) else SqliteProbe)(
            workspace / path, name=path
        )
        for path in sorted(paths)
    )
    return Expecting(spec, [*state.stores.probes, *databases], limits)


def verdict_of(before: Expecting, seen: Ledger, rules: PathRules) -> Verdict:
    """What is ignored elsewhere is not unexpected here, unless it is protected."""

    def is_ignored(change: Change) -> bool:
        if change.probe == FILES:
            file = FileChange(change.kind, change.path)
            return file in seen.noise or file.rule_in(rules) is not None
        row = RowChange(change.kind, change.path, change.probe, "." in change.probe)
        return row.rule_in(rules) is not None

    tally = before.tally()
    verdict = tally.verdict(None, settled=True)
    kept = (c for c in verdict.unexpected if c in tally.protected or not is_ignored(c))
    return replace(verdict, unexpected=tuple(kept))


def standing_verdict(case: ArenaCase, verdict: Verdict, target: Target) -> Verdict:
    """On an API that nothing puts back, a call may have its effect only the first time.

    So the first verdict stands, until a later call does something unexpected. No verdict on a
    `sends` is a pass where requests may go unseen.
    """
    expects = case.oracle(Expects)
    probes = [
        *(it.declaration for it in target.settings.probes),
        *((expects and expects.probes) or ()),
    ]
    apis = [it for it in probes if str(it.get("kind")).lower() == "http"]
    if names_requests(case) and (why := _why_requests_unseen(target, has_api_probe=bool(apis))):
        verdict = replace(
            verdict,
            status="inconclusive" if verdict.is_pass else verdict.status,
            reason=f"the spec's 'sends' cannot be judged: {why}",
        )
    if all("reset" in it for it in apis):
        return verdict
    key, known = repr((case.steps, case.then, expects)), target.learned.verdicts
    first = known.setdefault(key, verdict)
    if first.status == "inconclusive" or (verdict.unexpected and not first.unexpected):
        known[key] = verdict
    return known[key]


def names_requests(case: ArenaCase) -> bool:
    if (expects := case.oracle(Expects)) is None:
        return False
    return any(isinstance(it, Sends) for it in expectations_from(expects.expectation))


def _why_requests_unseen(target: Target, *, has_api_probe: bool) -> str | None:
    if not target.is_sealed:
        return "the network is not sealed, so adlc sees no request"
    if hosts := ", ".join(target.settings.allow_hosts):
        return f"adlc does not see what is sent to {hosts}, which --allow-host names"
    if has_api_probe:
        return "adlc does not see what is sent to the API of an http probe"
    return None
