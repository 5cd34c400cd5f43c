"""Holding state to a spec's expectations, for `Harness` and for `adlc test` alike."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from adlc.checks.check import Suspicion, check
from adlc.checks.observation import Observation
from adlc.mcp.reading import worked
from adlc.model.content import content_checks
from adlc.model.diff import Diff
from adlc.model.errors import InputError, ProbeError
from adlc.model.expectation import NoChange
from adlc.model.matching import match, without
from adlc.model.snapshot import Limits
from adlc.model.spec import ToolCallSpec
from adlc.model.text import printable
from adlc.model.verdict import FILES, Change, Verdict, changes_in
from adlc.probes.base import ReadsContent, StateProbe
from adlc.probes.filesystem import Anchor, FilesystemProbe, TreeState
from adlc.probes.look import Look, look
from adlc.probes.overlap import database_files, judged_by_rows
from adlc.probes.scope import Scope, watched_root

_NO_CONTENT = "has no content: it is missing, a folder or a link"


@check(
    "error",
    "an expectation in a spec failed",
    "The tool and the spec disagree. Correct whichever is wrong.",
    cause=None,
    needs_change=False,
    shrinkable=False,
    judges="both",
)
def expectation(seen: Observation) -> Suspicion | None:
    if (verdict := seen.verdict) is None:
        return None
    if verdict.status == "inconclusive":
        raise ProbeError(str(verdict.reason))
    if verdict.missing and not seen.changes and not worked(seen.reply):
        raise ProbeError(
            "the server refused the spec's call, so its expectation went untried: "
            f"{' '.join(seen.reply.text[:300].split())} (the files that a spec needs come from "
            "--fixture)"
        )
    if not (verdict.unexpected or verdict.missing or verdict.mismatches):
        return None
    return Suspicion("\n".join(line[2:] for line in str(verdict).splitlines()[1:]))


class Expecting:
    """The state before a spec's call. Making one raises if that cannot be captured whole."""

    def __init__(self, spec: ToolCallSpec, probes: Iterable[StateProbe], limits: Limits) -> None:
        self.workspace = Anchor(spec.require_workspace())
        scopes = _scopes(spec, self.workspace, probes, limits)
        self._before = [(scope, scope.probe.capture()) for scope in scopes]
        for scope, state in self._before:
            scope.check(state)
        self._databases = database_files(scope.probe for scope in scopes)

    def tally(self, reports: Iterable[Path] = ()) -> "Tally":
        """How the state differs now. `reports` are adlc's own files, which are left out."""
        tally = Tally()
        with tally.doubting("the workspace"):
            self.workspace.require_same()
        looks: dict[str, Look] = {}
        for scope, before in self._before:
            with tally.doubting(f"the probe {scope.probe.name!r}"):
                looks[scope.probe.name] = look(scope.probe, before)
        diffs = {name: each.change for name, each in looks.items()}
        for scope, before in (each for each in self._before if each[0].probe.name in looks):
            after, change = looks[scope.probe.name]
            with tally.doubting(f"the probe {scope.probe.name!r}"):
                left_out = judged_by_rows(self._databases, diffs, scope, before, after)
                for path in scope.within(reports):
                    left_out.add(path)
                    tally.notes.append(f"the report {scope.shown(path)} was left out of the diff")
                tally.add(scope, without(change, left_out), before, after)
        tally.notes += [
            f"the {'file' if 'json' in each.main.suffix else 'database'} {each.main} does not exist"
            for each in self._databases
            if not os.path.exists(each.main)
        ]
        return tally


@dataclass
class Tally:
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
        where = "" if scope.probe.name == FILES else f"{scope.probe.name}:"
        for test in content_checks(scope.expectation.content):
            assert isinstance(scope.probe, ReadsContent)
            data = scope.probe.read(after, scope.locate(test.path))
            if problem := _NO_CONTENT if data is None else test.mismatch(data):
                self.mismatches.append(f"{where}{printable(test.path)} {problem}")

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


def by_name(probes: Iterable[StateProbe]) -> dict[str, StateProbe]:
    named: dict[str, StateProbe] = {}
    for probe in probes:
        if not isinstance(probe, StateProbe):
            raise InputError(f"{probe!r} is not a probe: it needs `name`, `capture` and `diff`")
        if probe.name in named:
            raise InputError(f"two probes are named {probe.name!r}")
        named[probe.name] = probe
    return named


def _scopes(
    spec: ToolCallSpec, anchor: Anchor, given: Iterable[StateProbe], limits: Limits
) -> list[Scope]:
    expectations = {each.probe: each for each in spec.expectations}
    if not expectations:
        raise InputError(f"the spec for {spec.tool!r} has no expectation")
    if spec.probes:
        from adlc.probes.declared import build_probe

        given = [*given, *(build_probe(each, anchor.real) for each in spec.probes)]
    probes = by_name(given)
    if FILES not in probes:
        root = watched_root(expectations.get(FILES, NoChange()), anchor)
        probes = {FILES: FilesystemProbe(root, limits), **probes}
    for name in sorted(expectations.keys() - probes.keys()):
        raise InputError(f"no probe is named {name!r}; there is {', '.join(probes)}")
    return [
        Scope(probe, expectations.get(name, NoChange(probe=name)), anchor.real)
        for name, probe in probes.items()
    ]
