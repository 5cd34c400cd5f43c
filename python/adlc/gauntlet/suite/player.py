"""Play programs on the original and under sabotage, in one process."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from types import ModuleType
from typing import Any, TypeVar

from adlc.gauntlet.suite import switches
from adlc.gauntlet.suite.baseline import Baseline, Explorer
from adlc.gauntlet.suite.defendant import Defendant, arm
from adlc.gauntlet.suite.driver import PytestDriver
from adlc.gauntlet.suite.fence import Fence
from adlc.gauntlet.suite.imports import Importer
from adlc.gauntlet.suite.interceptor import Handling, Interceptor, Invocation
from adlc.gauntlet.suite.module_state import ModuleState
from adlc.gauntlet.suite.observe import Observer, Playing, Script, Seen, fails
from adlc.gauntlet.suite.program import DIRECT, FILE_NAME, Program, Step
from adlc.gauntlet.suite.stage import Stage
from adlc.gauntlet.suite.traits import of_arguments, of_result

T = TypeVar("T")
Failure = tuple[int, Seen]
"""A step, and what it came to."""


class Player:
    """Each run starts from the modules as they are now."""

    def __init__(
        self, interceptor: Interceptor, importer: Importer, driver: PytestDriver, fence: Fence
    ) -> None:
        self.stage, self.fence, self.explorer = Stage(driver), fence, Explorer()
        self.observer = Observer(frozenset(importer.lines), self.stage, fence)
        self._interceptor, self._importer, self._driver = interceptor, importer, driver
        self._reloaded: dict[Defendant, tuple[dict[str, ModuleType], dict[str, Any]]] = {}
        self._state, self._cwd = ModuleState(importer.loaded()), os.getcwd()

    @property
    def _file(self) -> str:
        return self.stage.setting.file

    def explored(self, program: Program, defendants: Sequence[Defendant]) -> Baseline | None:
        # A fact, such as a property, may be all that reaches one.
        is_open = program.is_own or any(it.importers or it.function.is_fact for it in defendants)
        wanted = None if is_open else {it.sabotage.trigger for it in defendants}
        marks = switches.Reached()
        self._interceptor.handler = partial(_watch, marks)
        switches.use(marks)
        script = partial(self.explorer.explore, program, marks, wanted)
        self.fence.program = program
        return self._run(self._driver.names_in(self._file), script, program.is_own)

    def seen(self, steps: Sequence[Step]) -> list[Seen] | None:
        """None too if they leave something open, which may fail any later test."""

        async def script(playing: Playing) -> list[Seen]:
            return [await playing.play(each) for each in steps]

        found = self._run(self._driver.names_in(self._file), script)
        return None if self.observer.has_leaked else found

    def failure(
        self, defendant: Defendant, steps: Sequence[Step], expected: Sequence[Seen], *, at: int = -1
    ) -> Failure | None:
        """The first step that would fail a test. Only step `at` is asserted, or else every one."""

        async def script(playing: Playing) -> Failure | None:
            found = None
            for number, each in enumerate(steps):
                if each.role == "finally":
                    await playing.play(each)
                elif not found:
                    seen = await playing.play(each)
                    if fails(expected[number], seen, is_asserted=at in (-1, number)):
                        found = number, seen
            return found

        arm([(defendant.interceptor, defendant.sabotage)])
        if not defendant.importers:
            return self._run(self._driver.names_in(self._file), script)
        with self._imported_anew(defendant) as names:
            return self._run(names, script)

    def _run(self, names: dict[str, Any], script: Script[T], is_patient: bool = False) -> T | None:
        try:
            return self.observer.run(names, script, is_patient=is_patient)
        finally:
            self._interceptor.handler = None
            switches.use({})
            self._state.restore()
            os.chdir(self._cwd)

    @contextmanager
    def _imported_anew(self, defendant: Defendant) -> Iterator[dict[str, Any]]:
        """The names of the test file, as they are when the sabotage is there from the start."""
        modules, files = self._reloaded.setdefault(defendant, ({}, {}))
        if self._file not in files:
            own = self._driver.names_in(self._file)
        original = self._importer.forget()
        self._importer.remember(modules)
        try:
            if self._file not in files:
                files[self._file] = self._loaded(own)
            yield files[self._file]
        finally:
            modules.update(self._importer.forget())
            self._importer.remember(original)

    def _loaded(self, own: dict[str, Any]) -> dict[str, Any]:
        names = {key: value for key, value in own.items() if key[:2] == "__"}
        with suppress(Exception):
            exec(self._importer.code(self._file, own["__name__"]) or "", names)
            return names
        return own


def _watch(marks: set[str], call: Invocation) -> Handling:
    marks.update(of_arguments(call))
    # Above this are the interceptor's two frames.
    if sys._getframe(3).f_code.co_filename == FILE_NAME:
        marks.add(DIRECT)
    try:
        result = yield call
    except Exception:
        marks.add("raises")
        raise
    marks.update(of_result(call, result))
    return result
