"""Repeating one saved finding."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import takewhile

from adlc.checks.check import Check
from adlc.checks.requests import pattern_of
from adlc.engine.disguises import by_other_values
from adlc.engine.judge import failures, finding_of, judge
from adlc.engine.locate import located
from adlc.engine.real_files import RealFiles
from adlc.engine.seeds.seeder import Seeder
from adlc.guess.about import guessed
from adlc.guess.replies import worked
from adlc.guess.seeds.seed import UNCHANGED
from adlc.lab.controls import timed_at
from adlc.lab.lab import Lab
from adlc.lab.target import Target
from adlc.lab.wear import Reuse
from adlc.ledger.ledger import Ledger
from adlc.mcp.messages import LOST
from adlc.model.errors import InputError, ProbeError, ServerError
from adlc.model.finding import Finding
from adlc.model.oracle import Expects, Keeps, Lands, Works

_PATIENCE_SECONDS = 1.0
"""Beyond the settle time, before a fault is called fixed."""


def replay(finding: Finding, target: Target, warn: Callable[[str], object]) -> Finding | None:
    """The finding as it happens now, or None if it is fixed. Raises if there is no telling."""
    if (check := target.checks.get(finding.check)) is None:
        raise InputError(f"there is no check {finding.check}; give its file with --plugin")
    hosts = {request.split()[1].partition("/")[0] for request in finding.sent if " " in request}
    if hosts and (not target.is_sealed or any(map(target.allows, hosts))):
        raise InputError(
            "the finding has requests, which would really be sent, and adlc would not see them. "
            "Replay it with the network sealed, and without --allow-host for their host"
        )
    real_files = RealFiles(target, ())
    if real_files.warning:
        warn(real_files.warning)
    # An escape that was a write and is now a read is not fixed.
    kin = [
        c for c in target.checks.values() if c is check or (c.family and c.family == check.family)
    ]
    if again := _replayed(finding, check, kin, target):
        again = next(iter([*located([again], target)]), again)
    else:
        again = by_other_values(finding, {it.name for it in kin}, target)
    return next(iter(real_files.findings()), again)


def _replayed(finding: Finding, check: Check, kin: list[Check], target: Target) -> Finding | None:
    with Lab(target) as lab:
        if finding.case.is_timeline:
            return _replayed_steps(finding, lab, kin)
        case = replace(finding.case, waits="always")
        seen, found, doubts = judge(lab, case, Reuse.EXACT, kin)
        if doubts:
            raise ProbeError(doubts[0])
        for call in (*finding.case.setup, finding.case.call):
            if call.tool and call.tool not in lab.tools.known:
                raise ServerError(f"the server no longer has the tool {call.tool!r}")
        if not found:
            whole = lab.with_late_changes(seen, _PATIENCE_SECONDS, finding.paths)
            found = [] if whole is seen else [*failures(whole, kin)]
        for failure in sorted(found, key=lambda each: each.check is not check):
            again = finding_of(lab, failure, finding.seed)
            return replace(again, replay=finding.replay)
        if seen.reply.outcome in LOST:
            raise ServerError(f"the call now ends in a {seen.reply.outcome}: {seen.reply.text}")
        if not all(
            worked(it.reply) or it.requests for it in seen.outcomes[: len(finding.case.setup)]
        ):
            raise ServerError("the calls that lead up to the finding no longer work")
        if check.lingers and lab.notes.unseen:
            raise ServerError(f"adlc cannot see {next(iter(lab.notes.unseen))}")
        has_acted = (
            seen.changes
            or guessed(seen).carrying
            or not (guessed(seen).tool.writes or finding.sent)
        )
        if finding.tool and not (worked(seen.reply) and has_acted):
            _require_working(lab, finding, seen)
        _require_same_route(lab, finding)
    return None


def _require_same_route(lab: Lab, finding: Finding) -> None:
    """The sign of an escape is a place in the old route, which a new one would never reach."""
    lands, works = finding.case.oracle(Lands), finding.case.oracle(Works)
    if not (lands and works and lands.reaches in ("path", "collection")):
        return
    segments = re.split(r"[?# ]", lands.meant.partition(" ")[2])[0].split("/")[1:]
    left = lands.sign.rstrip("/").split("/")[1:]
    alike = takewhile(lambda pair: pair[0] == pair[1], zip(segments, left, strict=False))
    start = pattern_of("".join(f"/{it}" for it in segments[: min(len(left), len([*alike]) + 1)]))
    plain = replace(finding.case, oracles=()).with_arguments(works.arguments)
    paths = [it.path.lower() for it in lab.run(plain, Reuse.EXACT).requests]
    if paths and not any(re.match(f"{start}/", it) for it in paths):
        raise ServerError(
            f"{finding.tool} now uses another route, so adlc cannot tell whether it is fixed. "
            "Run adlc test again"
        )


def _replayed_steps(finding: Finding, lab: Lab, checks: list[Check]) -> Finding | None:
    """A new version may save in other steps, so if the saved one shows nothing, each is tried."""
    saved = finding.case
    for case in dict.fromkeys([saved, timed_at(saved, None)]):
        lab.afresh()
        seen, found, doubts = judge(lab, case, Reuse.RESTART, checks)
        for failure in sorted(found, key=lambda each: each.check.name != finding.check):
            return replace(finding_of(lab, failure, finding.seed), replay=finding.replay)
        if doubts:
            raise ProbeError(doubts[0])
    if seen.is_void and saved.fault and saved.fault.kind != "swap":
        raise ServerError(
            f"{finding.tool} no longer writes a file, so adlc cannot tell whether it is fixed"
        )
    lab.afresh()
    calm = lab.run(saved.undisturbed, Reuse.RESTART)
    for call, reply in (*calm.sooner, *zip(saved.judged_calls, calm.replies, strict=True)):
        if not worked(reply) and not saved.oracle(Expects):
            raise ServerError(f"{call.tool} does not work, so adlc cannot tell whether it is fixed")
    return None


def _require_working(lab: Lab, finding: Finding, seen: Ledger) -> None:
    """A tool that refuses everything has no fault to show, and that is no fix."""
    case, works = finding.case, finding.case.oracle(Works)
    case = case.with_answers(each for each in case.call.answers if each.is_success)
    if case.oracle(Keeps):
        # Its setup may have made the very thing that the seed makes.
        made = [call.tool for call in case.setup]
        end = made.index(finding.tool) if finding.tool in made else len(made)
        case = replace(case, steps=(*case.setup[:end], case.call))
    seeder = Seeder(lab, [guessed(seen).tool], lambda _: None, case.setup)
    seed = works and seeder.adopt(
        replace(case.without(case.plants), oracles=()).with_arguments(works.arguments)
    )
    if not seed or seed.failure:
        [seed] = seeder.find([finding.tool])
    is_of_requests = finding.sent and all(it.startswith("request:") for it in finding.paths)
    if is_of_requests and not seed.failure and not seed.hosts:
        raise ServerError(
            f"{finding.tool} no longer sends a request, so adlc cannot tell whether it is fixed"
        )
    # A tool that never changed anything that adlc sees need not do so now.
    if seed.failure and not (seed.failure == UNCHANGED and not works and not finding.changes):
        raise ServerError(
            f"{finding.tool} does not show the fault, but it does not work either, so adlc cannot "
            f"tell whether it is fixed: {seed.failure}"
        )
