"""Which functions and which sabotage a run is to try."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import pytest

from adlc.gauntlet.suite.clean import CleanSuite
from adlc.gauntlet.suite.defendant import Defendant
from adlc.gauntlet.suite.imports import Importer, functions_of
from adlc.gauntlet.suite.job import Job
from adlc.gauntlet.suite.sabotage import Sabotage, catalog, is_harmless, of_edit
from adlc.gauntlet.suite.targets import Function
from adlc.model.errors import InputError


class Plan:
    """`named` has each target's functions. `chosen` are this shard's, of those that changed."""

    def __init__(self, job: Job, items: Sequence[pytest.Item], importer: Importer) -> None:
        self._job, self._importer = job, importer
        files = {Path(job.shown(str(item.path))) for item in items}
        for target in job.targets:
            if any(map(target.is_tests_at, files)):
                raise InputError(f"{target} holds tests; put pytest's arguments after `--`")
        loaded = [interceptor.function for interceptor in importer.interceptors.values()]
        self.named = {target: functions_of(target, loaded) for target in job.targets}
        self.functions = list({f.name: f for some in self.named.values() for f in some}.values())
        # Tests may import a module that collection did not. Its interceptors must be made here.
        for path, module in dict.fromkeys((it.path, it.module) for it in self.functions):
            if path not in importer.lines:
                importer.code(path, module)
        self.changed = [it for it in self.functions if self._has_changed(it, it.lines)]
        part, parts = job.shard or (1, 1)
        self.chosen = self.changed[part - 1 :: parts]

    @property
    def digest(self) -> str:
        """The same in every shard of one run, on any machine."""
        lines = self._importer.lines
        sources = [(it.name, lines[it.path][it.lines[0] - 1 : it.lines[-1]]) for it in self.changed]
        return hashlib.sha256(ascii((sources, sorted(self._job.without))).encode()).hexdigest()[:16]

    def defendants(self, clean: CleanSuite) -> list[Defendant]:
        found: list[Defendant] = []
        for function in self.chosen:
            for sabotage in self._sabotage(function, clean) if function.name in clean.usage else ():
                if sabotage.mutation_class not in self._job.without:
                    tests = clean.tests_showing(function.name, sabotage.trigger)
                    callers = clean.usage[function.name].callers.get(sabotage.trigger, ())
                    importers = frozenset(it for it in callers if isinstance(it, Path))
                    interceptor = self._importer.interceptors[function.name]
                    found.append(Defendant(len(found), interceptor, sabotage, tests, importers))
        return found

    def _sabotage(self, function: Function, clean: CleanSuite) -> Iterator[Sabotage]:
        whole = catalog(function, clean.usage[function.name].traits)
        yield from (sabotage for sabotage in whole if not is_harmless(sabotage, function))
        for edit in self._importer.edits[function.name]:
            if self._has_changed(function, range(edit.span[0], edit.span[2] + 1)):
                yield of_edit(edit)

    def _has_changed(self, function: Function, lines: range) -> bool:
        if self._job.changed is None:
            return True
        real = os.path.realpath(function.path).removeprefix(self._job.folders.root)
        return not self._job.changed.get(real, frozenset()).isdisjoint(lines)
