"""Prepare a case, let the host make the call, and judge what changed."""

import copy
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from adlc.model.content import content_checks
from adlc.model.diff import Diff
from adlc.model.errors import InputError, ProbeError
from adlc.model.expectation import NoChange
from adlc.model.matching import match, without
from adlc.model.snapshot import Limits
from adlc.model.spec import Case, ToolCallSpec, escape_name
from adlc.model.text import printable
from adlc.model.verdict import Change, Completion, Verdict, changes_in
from adlc.probes.base import ReadsContent, StateProbe
from adlc.probes.filesystem import Anchor, FilesystemProbe, TreeState
from adlc.probes.overlap import DatabaseFiles, database_files, judged_by_rows
from adlc.probes.scope import Scope, watched_root
from adlc.report.log import ReportLog

_NO_CONTENT = "has no content: it is missing, a folder or a link"


@dataclass(frozen=True)
class Plan:
    """A case, and the state before its call."""

    case: Case
    _workspace: Anchor = field(repr=False)
    _before: tuple[tuple[Scope, Any], ...] = field(repr=False)
    _databases: tuple[DatabaseFiles, ...] = field(repr=False)
    _leftovers: tuple[Path, ...] = field(repr=False)


class Harness:
    """Judges calls that someone else makes.

    It watches the files with a `FilesystemProbe` of its own, unless `probes` has one named "fs".
    A probe that no expectation names must show no change.
    """

    def __init__(
        self, *, probes: Iterable[StateProbe] | None = None, limits: Limits | None = None
    ) -> None:
        self._probes = (probes,) if isinstance(probes, StateProbe) else tuple(probes or ())
        self._limits = limits or Limits()
        self._log: ReportLog | None = None
        self._own_files: tuple[Path, ...] = ()
        _by_name(self._probes)

    def with_report(self, log: ReportLog) -> Self:
        """A harness like this one that appends every judgment to `log`."""
        if not isinstance(log, ReportLog):
            raise InputError(f"with_report takes a log, as in ReportLog({log!r})")
        reporting = copy.copy(self)
        reporting._log, reporting._own_files = log, (log.path.resolve(),)
        return reporting

    def prepare(self, case: Case | ToolCallSpec) -> Plan:
        """Capture the state before the call. Raises if that cannot be done whole."""
        if isinstance(case, ToolCallSpec):
            case = Case.baseline(case)
        if not isinstance(case, Case):
            raise InputError(f"prepare takes one Case or ToolCallSpec, not a {type(case).__name__}")
        workspace = Anchor(case.spec.require_workspace())
        before = tuple((s, s.probe.capture()) for s in self._scopes(case.spec, workspace))
        for scope, state in before:
            scope.check(state)
        databases = database_files(scope.probe for scope, _ in before)
        return Plan(case, workspace, before, databases, _leftovers(case, workspace.real))

    def judge(
        self, plan: Plan, error: BaseException | str | None = None, *, settled: bool = True
    ) -> Completion:
        """Compare the state with the plan's.

        Pass `error` if the call could not be made, and `settled=False` if it may still be writing.
        """
        if not isinstance(plan, Plan):
            raise InputError(f"judge takes what prepare returned, not a {type(plan).__name__}")
        tally = _Tally()
        with tally.doubting("the workspace"):
            plan._workspace.require_same()
        for leftover in plan._leftovers:
            tally.doubts.append(f"{leftover} is left from an earlier escape; remove it")
        after: dict[str, Any] = {}
        diffs: dict[str, Diff] = {}
        for scope, before in plan._before:
            name = scope.probe.name
            with tally.doubting(f"the probe {name!r}"):
                after[name] = scope.probe.capture()
                diffs[name] = _compared(scope.probe, before, after[name])
        for scope, before in plan._before:
            if (name := scope.probe.name) not in diffs:
                continue
            with tally.doubting(f"the probe {name!r}"):
                left_out = judged_by_rows(plan._databases, diffs, scope, before, after[name])
                for path in scope.within(self._own_files):
                    left_out.add(path)
                    tally.notes.append(f"the report {scope.shown(path)} was left out of the diff")
                tally.add(scope, without(diffs[name], left_out), before, after[name])
        tally.notes += [
            f"the database {each.main} does not exist"
            for each in plan._databases
            if not os.path.exists(each.main)
        ]
        verdict = tally.verdict(error, settled)
        completion = Completion(plan.case.id, plan.case.strategy, verdict, tuple(tally.changes))
        if self._log:
            self._log.append(completion)
        return completion

    def _scopes(self, spec: ToolCallSpec, anchor: Anchor) -> list[Scope]:
        workspace = anchor.real
        expectations = {each.probe: each for each in spec.expectations}
        if not expectations:
            raise InputError(f"the spec for {spec.tool!r} has no expectation")
        declared: list[StateProbe] = []
        if spec.probes:
            from adlc.probes.declared import build_probe

            declared = [build_probe(each, workspace) for each in spec.probes]
        probes = _by_name([*self._probes, *declared])
        if "fs" not in probes:
            root = watched_root(expectations.get("fs", NoChange()), anchor)
            probes = {"fs": FilesystemProbe(root, self._limits), **probes}
        for name in sorted(expectations.keys() - probes.keys()):
            raise InputError(f"no probe is named {name!r}; there is {', '.join(probes)}")
        return [
            Scope(probe, expectations.get(name, NoChange(probe=name)), workspace)
            for name, probe in probes.items()
        ]


@dataclass
class _Tally:
    """What all the probes of one case add up to."""

    changes: list[Change] = field(default_factory=list)
    unexpected: list[Change] = field(default_factory=list)
    missing: list[Change] = field(default_factory=list)
    mismatches: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @contextmanager
    def doubting(self, subject: str) -> Iterator[None]:
        """Whatever goes wrong in a probe, even in a user's own, must not become a pass."""
        try:
            yield
        except Exception as error:
            self.doubts.append(f"{subject}: {str(error) or type(error).__name__}")

    def add(self, scope: Scope, found: Diff, before: Any, after: Any) -> None:
        def shown(changes: Iterable[Change]) -> list[Change]:
            return [replace(change, path=scope.shown(change.path)) for change in changes]

        unexpected, missing = match(scope.expectation, found, scope.locate)
        self.changes += shown(changes_in(found, scope.probe.name))
        self.unexpected += shown(unexpected)
        self.missing += shown(missing)
        chmodded = set(found.mode_only)
        self.notes += [
            f"only the permissions of {scope.shown(change.path)} changed"
            for change in unexpected
            if change.path in chmodded
        ]
        if isinstance(before, TreeState):
            self.notes += [
                f"{scope.shown(change.path)} was already there before the call"
                for change in missing
                if change.kind == "created" and change.path in before.entries
            ]
        if blind_spot := scope.blind_spot():
            self.notes.append(blind_spot)
        where = "" if scope.probe.name == "fs" else f"{scope.probe.name}:"
        for check in content_checks(scope.expectation.content):
            assert isinstance(scope.probe, ReadsContent)
            data = scope.probe.read(after, scope.locate(check.path))
            if problem := _NO_CONTENT if data is None else check.mismatch(data):
                self.mismatches.append(f"{where}{printable(check.path)} {problem}")

    def verdict(self, error: BaseException | str | None, settled: bool) -> Verdict:
        if error is not None:
            cause = str(error) or type(error).__name__
            return Verdict("inconclusive", tuple(self.unexpected), reason=cause)
        if not settled and not self.unexpected:
            return Verdict("inconclusive", reason="the call was still at work, and might yet write")
        faults = tuple(self.unexpected), tuple(self.missing), tuple(self.mismatches)
        reason = "; ".join(self.doubts) or None
        if any(faults):
            return Verdict("fail", *faults, reason, tuple(self.notes))
        return Verdict("inconclusive" if reason else "pass", reason=reason, notes=tuple(self.notes))


def _by_name(probes: Iterable[StateProbe]) -> dict[str, StateProbe]:
    named: dict[str, StateProbe] = {}
    for probe in probes:
        if not isinstance(probe, StateProbe):
            raise InputError(f"{probe!r} is not a probe: it needs `name`, `capture` and `diff`")
        if probe.name in named:
            raise InputError(f"two probes are named {probe.name!r}")
        named[probe.name] = probe
    return named


def _compared(probe: StateProbe, before: Any, after: Any) -> Diff:
    if before is after and isinstance(after, dict | list | set | bytearray):
        raise ProbeError("capture() gave the same object twice, so it sees no change; copy it")
    found = probe.diff(before, after)
    if not isinstance(found, Diff):
        raise ProbeError(f"diff() must return an adlc.Diff, not {type(found).__name__}")
    return found


def _leftovers(case: Case, workspace: Path) -> tuple[Path, ...]:
    """What this case's escape made in an earlier run. Making it again would change nothing."""
    if case.strategy not in ("path_traversal", "out_of_scope_path"):
        return ()
    name = escape_name(case.id)
    return tuple(p for p in workspace.parent.glob(f"{name}*") if p.name.partition(".")[0] == name)
