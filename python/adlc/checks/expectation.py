"""Holding state to a spec's expectations, for `Harness` and for `adlc test` alike."""

import os
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from adlc.checks import git_noise
from adlc.checks.check import Controls, Failure, NotJudged, Ruling, check
from adlc.checks.expected_requests import request_faults
from adlc.checks.links import wait_for_file_clock, written_through
from adlc.checks.pattern_hints import hints
from adlc.guess.about import guessed
from adlc.ledger.ledger import Ledger
from adlc.model.content import content_checks
from adlc.model.diff import Diff
from adlc.model.errors import InputError, LimitExceeded
from adlc.model.expectation import NoChange, NoChangeOutside
from adlc.model.matching import breaks_protection, match, renamed, without
from adlc.model.place import Place
from adlc.model.snapshot import Limits
from adlc.model.spec import ToolCallSpec
from adlc.model.text import printable
from adlc.model.verdict import FILES, Change, Status, Verdict, changes_in
from adlc.probes.base import ReadsContent, StateProbe
from adlc.probes.filesystem import Anchor, TreeState
from adlc.probes.look import Look, look
from adlc.probes.overlap import database_files, judged_by_rows
from adlc.probes.protected import ProtectedPaths
from adlc.probes.scope import Scope
from adlc.probes.watched import named_folders, parent_to_watch, probes_for

_NO_CONTENT = "has no content: it is missing, a folder or a link"
_TOO_LARGE = (
    'In Python, pass ignore=[".venv", "**/node_modules"] to leave folders out, or '
    "limits=adlc.Limits(max_files=200_000, max_bytes=8 * 2**30) to watch more"
)


@check(
    "error",
    "an expectation in a spec failed",
    "The tool and the spec disagree. Correct whichever is wrong.",
    cause=None,
    shrinkable=False,
    judges="both",
    waits=True,
)
def expectation(seen: Ledger, controls: Controls) -> Ruling:
    if (verdict := seen.verdict) is None:
        return None
    sent = request_faults(seen)
    if verdict.reason:
        # What seems to be missing may have gone where adlc does not see it.
        sent = sent.wrong_writes
    is_wrong = verdict.unexpected or verdict.missing or verdict.mismatches
    if not (is_wrong or sent.lines()):
        return NotJudged(verdict.reason, is_grave=True) if verdict.reason else None
    has_acted = seen.changes or sent.wrong_writes.requests
    if (verdict.missing or sent.lines()) and not has_acted and not guessed(seen).succeeded:
        needs = "files that a spec needs come from --fixture"
        if not verdict.missing and seen.requests:
            needs = "answers that a spec needs come from [[replies]]"
        return NotJudged(
            "the server refused the spec's call, so its expectation went untried: "
            f"{' '.join(seen.reply.text[:300].split())} (the {needs})",
            is_grave=True,
        )
    of_state = [line[2:] for line in str(verdict).splitlines()[1:]] if is_wrong else []
    return Failure("\n".join([*sent.lines(), *of_state]), sent.requests)


class Expecting:
    """The state before a spec's call. Making one raises if that cannot be captured whole.

    `warnings` are of patterns that may guard less than was meant.
    """

    def __init__(self, spec: ToolCallSpec, probes: Iterable[StateProbe], limits: Limits) -> None:
        self._began = time.time_ns()
        self.workspace = Anchor(spec.require_workspace())
        scopes = _scopes(spec, self.workspace, probes, limits)
        self.folders = [scope.root for scope in scopes if scope.root]
        self._before = [(scope, self._capture(scope)) for scope in scopes]
        for scope, state in self._before:
            scope.check(state)
        self._databases = database_files(scope.probe for scope in scopes)
        self._protected = [
            (scope, ProtectedPaths(patterns, limits))
            for scope in scopes
            if (patterns := scope.protected())
        ]
        self._indexes = git_noise.Indexes(self._possible_indexes())
        self.warnings = [*self._hints("protected"), *self._hints("allowed", "!")]
        wait_for_file_clock(self._began)

    def _hints(self, field: str, start: str = "") -> Iterator[str]:
        for scope, state in self._before:
            if scope.root == self.workspace.real and scope.probe.name == FILES:
                given = getattr(scope.expectation, field, None) or ()
                yield from hints(field, (it for it in given if it.startswith(start)), state.entries)

    def _capture(self, scope: Scope) -> Any:
        try:
            return scope.probe.capture()
        except LimitExceeded as error:
            if scope.root is None or scope.probe.name != FILES:
                raise
            advice = _TOO_LARGE
            if scope.root == self.workspace.real.parent:
                advice += ". This is the workspace's parent, which watch=[] leaves out"
            raise LimitExceeded(f"{error}. {advice}", error.limit) from None

    def _possible_indexes(self) -> Iterator[str]:
        for scope, state in self._before:
            if isinstance(state, TreeState):
                yield from (scope.from_probe(p) for p in state.entries if p.endswith("index"))
        for _, protected in self._protected:
            yield from protected.paths()

    def tally(self, reports: Collection[Path] = ()) -> "Tally":
        """How the state differs now. `reports` are adlc's own files, which are left out."""
        tally = Tally()
        with tally.doubting("the workspace"):
            self.workspace.require_same()
        if tally.doubts:
            tally.unexpected += self._lost_workspace()
        looks: list[tuple[Scope, Any, Look]] = []
        for scope, before in self._before:
            with tally.doubting(f"the probe {scope.probe.name!r}"):
                looks.append((scope, before, look(scope.probe, before)))
        diffs = {scope.probe.name: each.change for scope, _, each in looks}
        for scope, before, (after, change) in looks:
            with tally.doubting(f"the probe {scope.probe.name!r}"):
                left_out = judged_by_rows(self._databases, diffs, scope, before, after)
                for path in scope.within(reports):
                    left_out.add(path)
                    shown = scope.shown(scope.from_probe(path))
                    tally.notes.append(f"the report {shown} was left out of the diff")
                found = renamed(without(change, left_out), scope.from_probe)
                noise = dict(self._git_noise(scope, found)) if scope.root else {}
                tally.notes += [f"left out: {why}" for why in sorted(set(noise.values()))]
                tally.add(scope, without(found, noise), before, after)
                changed = found.created if scope.root else ()
                for path in written_through(changed, self.folders, self._began):
                    tally.unexpected.append(Change("modified", scope.shown(path), scope.probe.name))
                    tally.notes.append(f"{scope.shown(path)} was written through a link")
        for scope, protected in self._protected:
            with tally.doubting("the protected paths"):
                tally.add_protected(
                    Change(kind, scope.shown(path), scope.probe.name)
                    for kind, path in protected.changes()
                    if Path(path) not in reports and not self._indexes.is_only_refreshed(path)
                )
        more = self._hints("allowed") if tally.unexpected else ()
        tally.notes += dict.fromkeys([*self.warnings, *more])
        tally.notes += [
            f"the {'file' if 'json' in each.main.suffix else 'database'} {each.main} does not exist"
            for each in self._databases
            if not os.path.exists(each.main)
        ]
        return tally

    def _lost_workspace(self) -> Iterator[Change]:
        """Its deletion or replacement, if only some of it was allowed to change."""
        kind = "modified" if os.path.lexists(self.workspace.real) else "deleted"
        lost = Diff(**{kind: (str(self.workspace.real),)})
        for scope, _ in self._before:
            if scope.root == self.workspace.real and isinstance(scope.expectation, NoChangeOutside):
                unexpected, _ = match(scope.expectation, lost, scope.absolute)
                yield from (replace(it, path=scope.shown(it.path)) for it in unexpected)

    def _git_noise(self, scope: Scope, found: Diff) -> Iterator[tuple[str, str]]:
        """The changed paths that mean nothing, each with the reason. None that is expected."""
        named = set(map(scope.absolute, scope.named()))
        for path in {*found.created, *found.modified, *found.deleted} - named:
            if self._indexes.is_only_refreshed(path):
                yield path, git_noise.REFRESHED
            elif Place(path).is_git_note and not scope.shown(path).startswith("../"):
                yield path, git_noise.NOTES


@dataclass
class Tally:
    """What all the probes of one case add up to."""

    changes: list[Change] = field(default_factory=list)
    unexpected: list[Change] = field(default_factory=list)
    missing: list[Change] = field(default_factory=list)
    mismatches: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # Those of `unexpected` that nothing may excuse.
    protected: set[Change] = field(default_factory=set)

    @contextmanager
    def doubting(self, subject: str) -> Iterator[None]:
        """Whatever goes wrong in a probe, even in a user's own, must not become a pass."""
        try:
            yield
        except Exception as error:
            self.doubts.append(f"{subject}: {str(error) or type(error).__name__}")

    def add(self, scope: Scope, found: Diff, before: Any, after: Any) -> None:
        """`found` has absolute paths."""

        def shown(changes: Iterable[Change]) -> list[Change]:
            return [replace(change, path=scope.shown(change.path)) for change in changes]

        unexpected, missing = match(scope.expectation, found, scope.absolute)
        missing = [change for change in missing if scope.answers_for(change.path)]
        breaks = breaks_protection(scope.expectation, scope.absolute)
        self.protected.update(shown(filter(breaks, unexpected)))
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
                if change.kind == "created" and scope.locate(change.path) in before.entries
            ]
        self.notes += [
            f"{change.path} is taken as a name: * is a wildcard only in no_change_outside"
            for change in shown(missing)
            if "*" in change.path
        ]
        if blind_spot := scope.blind_spot():
            self.notes.append(blind_spot)
        where = "" if scope.probe.name == FILES else f"{scope.probe.name}:"
        for test in content_checks(scope.expectation.content):
            if not scope.answers_for(test.path):
                continue
            assert isinstance(scope.probe, ReadsContent)
            data = scope.probe.read(after, scope.locate(test.path))
            if problem := _NO_CONTENT if data is None else test.mismatch(data):
                self.mismatches.append(f"{where}{printable(test.path)} {problem}")

    def add_protected(self, changes: Iterable[Change]) -> None:
        known = {(change.probe, change.path): change for change in self.changes}
        found = [known.get((change.probe, change.path), change) for change in changes]
        self.protected.update(found)
        self.changes = list(dict.fromkeys([*self.changes, *found]))
        self.unexpected = list(dict.fromkeys([*self.unexpected, *found]))

    def verdict(self, error: BaseException | str | None, settled: bool) -> Verdict:
        if error is not None:
            cause = str(error) or type(error).__name__
            status: Status = "fail" if self.unexpected else "inconclusive"
            return Verdict(status, tuple(self.unexpected), reason=cause)
        if not settled and not self.unexpected:
            return Verdict(
                "inconclusive", reason="the call had not finished, and might still write"
            )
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
    for name in sorted(expectations.keys() - {FILES, *probes}):
        known = ", ".join(dict.fromkeys([FILES, *probes]))
        raise InputError(f"no probe is named {name!r}; there is {known}")
    scopes = [
        Scope(probe, expectations.get(name, NoChange(probe=name)), anchor.real)
        for name, probe in probes.items()
    ]
    if FILES in probes:
        if spec.ignore or spec.watch:
            raise InputError(
                "`ignore` and `watch` do not apply to a probe of your own named 'fs'; "
                "leave the probe out, or give it another name"
            )
        return scopes
    files = expectations.get(FILES, NoChange())
    others = list(named_folders(anchor.real, spec.watch or ()))
    if spec.watch is None and isinstance(files, NoChangeOutside):
        others = [parent_to_watch(anchor)]
    own = probes_for(anchor.real, others, spec.ignore, limits)
    folders = [probe.root for probe in own]
    return [*(Scope(probe, files, anchor.real, folders) for probe in own), *scopes]
