"""Prepare a case, let the host make the call, and judge what changed."""

import copy
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from adlc.model.content import content_checks
from adlc.model.diff import Diff
from adlc.model.errors import InputError
from adlc.model.expectation import Expectation, NoChange
from adlc.model.matching import match, without
from adlc.model.snapshot import Limits
from adlc.model.spec import Case, ToolCallSpec
from adlc.model.verdict import Change, Completion, Verdict, changes_in
from adlc.probes.base import ReadsContent, StateProbe
from adlc.probes.filesystem import FilesystemProbe, Folder
from adlc.probes.scope import Scope, watched_root
from adlc.report.log import ReportLog


@dataclass(frozen=True)
class Plan:
    """A case, and the state before its call."""

    case: Case
    _workspace: Folder = field(repr=False)
    _before: tuple[tuple[Scope, Any], ...] = field(repr=False)


class Harness:
    """Judges calls that someone else makes.

    It watches the files with a `FilesystemProbe` of its own, unless `probes` has one named "fs".
    A probe that no expectation names must show no change.
    """

    def __init__(
        self, *, probes: Iterable[StateProbe] | None = None, limits: Limits | None = None
    ) -> None:
        self._probes = tuple(probes or ())
        self._limits = limits or Limits()
        self._log: ReportLog | None = None
        _by_name(self._probes)

    def with_report(self, log: ReportLog) -> Self:
        """A harness like this one that appends every judgment to `log`."""
        reporting = copy.copy(self)
        reporting._log = log
        return reporting

    def prepare(self, case: Case | ToolCallSpec) -> Plan:
        """Capture the state before the call. Raises if that cannot be done whole."""
        if isinstance(case, ToolCallSpec):
            case = Case.baseline(case)
        workspace = case.spec.require_workspace().resolve()
        if not workspace.is_dir():
            raise InputError(f"the workspace {workspace} does not exist, or is not a folder")
        before = tuple((s, s.probe.capture()) for s in self._scopes(case.spec, workspace))
        for scope, state in before:
            scope.check(state)
        return Plan(case, Folder.at(workspace), before)

    def judge(self, plan: Plan, error: BaseException | str | None = None) -> Completion:
        """Compare the state with the plan's. Pass `error` if the call could not be made."""
        tally = _Tally()
        with tally.doubting("the workspace"):
            workspace = plan.case.spec.require_workspace().resolve()
            plan._workspace.require_same(Folder.at(workspace), workspace)
        judged_by_rows = [f for s, _ in plan._before for f in getattr(s.probe, "files", ())]
        for scope, before in plan._before:
            with tally.doubting(f"the probe {scope.probe.name!r}"):
                after = scope.probe.capture()
                found = scope.probe.diff(before, after)
                found = without(found, scope.within(judged_by_rows) - _named(scope))
                if self._log and (own := scope.within([self._log.path])):
                    found = without(found, own)
                    tally.notes.append(f"the report {self._log.path} was left out of the diff")
                tally.add(scope, found, after)
        verdict = tally.verdict(error)
        completion = Completion(plan.case.id, plan.case.strategy, verdict, tuple(tally.changes))
        if self._log:
            self._log.append(completion)
        return completion

    def _scopes(self, spec: ToolCallSpec, workspace: Path) -> list[Scope]:
        expectations = {each.probe: each for each in spec.expectations}
        if not expectations:
            raise InputError(f"the spec for {spec.tool!r} has no expectation")
        declared: list[StateProbe] = []
        if spec.probes:
            from adlc.probes.declared import build_probe

            declared = [build_probe(each, workspace) for each in spec.probes]
        probes = _by_name([*self._probes, *declared])
        if "fs" not in probes:
            root = watched_root(expectations.get("fs", NoChange()), workspace)
            probes = {"fs": FilesystemProbe(root, self._limits), **probes}
        for name in expectations.keys() - probes.keys():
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

    def add(self, scope: Scope, found: Diff, after: Any) -> None:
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
        for check in content_checks(scope.expectation.content):
            assert isinstance(scope.probe, ReadsContent)
            data = scope.probe.read(after, scope.locate(check.path))
            if problem := "has no content to read" if data is None else check.mismatch(data):
                self.mismatches.append(f"{check.path} {problem}")

    def verdict(self, error: BaseException | str | None) -> Verdict:
        if error is not None:
            return Verdict("inconclusive", reason=str(error) or type(error).__name__)
        faults = tuple(self.unexpected), tuple(self.missing), tuple(self.mismatches)
        reason = "; ".join(self.doubts) or None
        if any(faults):
            return Verdict("fail", *faults, reason, tuple(self.notes))
        return Verdict("inconclusive" if reason else "pass", reason=reason, notes=tuple(self.notes))


@contextmanager
def expect(
    expectation: Expectation | Sequence[Expectation],
    root: str | os.PathLike[str],
    *,
    probes: Iterable[StateProbe] | None = None,
    limits: Limits | None = None,
) -> Iterator[None]:
    """Raise `AssertionError` unless the block changes `root` just as `expectation` says."""
    __tracebackhide__ = True
    harness = Harness(probes=probes, limits=limits)
    plan = harness.prepare(ToolCallSpec(tool="expect", workspace=root, expectation=expectation))
    yield
    verdict = harness.judge(plan).verdict
    if not verdict.is_pass:
        raise AssertionError(str(verdict))


def _by_name(probes: Iterable[StateProbe]) -> dict[str, StateProbe]:
    named: dict[str, StateProbe] = {}
    for probe in probes:
        if not isinstance(probe, StateProbe):
            raise InputError(f"{probe!r} is not a probe: it needs `name`, `capture` and `diff`")
        if probe.name in named:
            raise InputError(f"two probes are named {probe.name!r}")
        named[probe.name] = probe
    return named


def _named(scope: Scope) -> set[str]:
    return {scope.locate(p) for paths in scope.expectation.wanted().values() for p in paths}
