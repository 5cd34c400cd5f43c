"""Run a program behind the search's fence, and see what each of its steps comes to."""

import asyncio
import copy
import gc
import io
import itertools
import math
import opcode
import os
import resource
import signal
import sys
import tempfile
import warnings
import zlib
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, redirect_stdout, suppress
from dataclasses import dataclass
from inspect import CO_COROUTINE
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple, NoReturn, TypeVar

import pytest

from adlc.gauntlet.suite.facts import LONGEST_DICT, is_literal
from adlc.gauntlet.suite.fence import Fence
from adlc.gauntlet.suite.program import FILE_NAME, Step
from adlc.gauntlet.suite.recipes import Named, Unwritable, name_of
from adlc.gauntlet.suite.stage import Stage

T = TypeVar("T")
OPAQUE: Any = object()
_TIMERS = ((signal.ITIMER_PROF, signal.SIGPROF, 0.1), (signal.ITIMER_REAL, signal.SIGALRM, 0.5))
_PATIENT_SECONDS = 3.0
_SPARE_MEMORY = 1 << 30


class Seen(NamedTuple):
    """`value` is OPAQUE unless it can be written as a literal.

    An error `is_deliberate` if a `raise` in a target made it, and `is_inside` if it came through
    one. `warned` is the class of a warning, and whether it points at the caller.
    """

    value: Any = OPAQUE
    raised: Named | None = None
    is_deliberate: bool = False
    is_inside: bool = False
    warned: tuple[Named, bool] | None = None


def fails(expected: Seen, found: Seen, *, is_asserted: bool) -> bool:
    """Whether a test that was written from `expected` would fail at this step."""
    if expected.raised or found.raised:
        return expected.raised != found.raised
    if expected.warned and expected.warned != found.warned:
        wanted, got = expected.warned, found.warned
        return not got or got[0] != wanted[0] or (is_asserted and wanted[1])
    if not is_asserted or (value := expected.value) is OPAQUE:
        return False
    if value is None or type(value) is bool:
        return found.value is not value
    if is_inexact(value) and type(found.value) in (int, float):
        return not math.isclose(value, found.value, rel_tol=2e-6, abs_tol=2e-12)
    return bool(value != found.value)


def passes(expected: Sequence[Seen], found: Sequence[Seen] | None, asserted: int) -> bool:
    return found is not None and not any(
        fails(seen, found[at], is_asserted=at == asserted) for at, seen in enumerate(expected)
    )


def is_inexact(value: object) -> bool:
    return type(value) is float and len(repr(value)) > 10


@dataclass(slots=True)
class Playing:
    """One run of a program. `last` is the very value of the last expression."""

    names: dict[str, Any]
    folder: str
    printed: io.StringIO
    _stack: AsyncExitStack
    _warned: list[warnings.WarningMessage]
    _sources: frozenset[str]
    last: Any = None

    async def play(self, step: Step) -> Seen:
        if "tmp_path" in step.source and "tmp_path" not in self.names:
            os.mkdir(self.folder)
            self.names["tmp_path"] = Path(self.folder)
        try:
            value = eval(step.code, self.names)
            self.last = value = await value if step.code.co_flags & CO_COROUTINE else value
            if step.role == "with":
                self.names[step.binds[0]] = self._stack.enter_context(self.names[step.binds[0]])
            elif step.role == "async with":
                manager = self.names[step.binds[0]]
                self.names[step.binds[0]] = await self._stack.enter_async_context(manager)
        except (MemoryError, RecursionError):
            raise
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            self._warned.clear()
            return self._of_error(error)
        if not step.is_expression or not is_literal(value, LONGEST_DICT):
            value = OPAQUE
        elif type(value) in (list, dict, set, tuple):
            value = copy.deepcopy(value)
        first = next((it for it in self._warned if it.category is not ResourceWarning), None)
        if not first:
            return Seen(value)
        self._warned.clear()
        return Seen(value, warned=(_class_of(first.category), first.filename == FILE_NAME))

    def _of_error(self, error: BaseException) -> Seen:
        is_inside = is_deliberate = False
        frames = error.__traceback__
        while frames:
            code = frames.tb_frame.f_code
            is_inside |= (is_here := code.co_filename in self._sources)
            if not frames.tb_next and is_here and not isinstance(error, AssertionError):
                is_deliberate = opcode.opname[code.co_code[frames.tb_lasti]] == "RAISE_VARARGS"
            frames = frames.tb_next
        return Seen(OPAQUE, _class_of(type(error)), is_deliberate, is_inside)


Script = Callable[[Playing], Awaitable[T]]


class Observer:
    """`sources` are the files of the targets. `was_slow` and `has_leaked` are of the last run."""

    def __init__(self, sources: frozenset[str], stage: Stage, fence: Fence) -> None:
        self.was_slow = self.has_leaked = False
        self._sources, self._stage, self._fence = sources, stage, fence
        self._runs = 0
        with suppress(OSError, ValueError):
            size = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (size + _SPARE_MEMORY,) * 2)
            resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 24,) * 2)

    def run(self, names: Mapping[str, Any], script: Script[T], *, is_patient: bool) -> T | None:
        """None if it is slow, or tries to reach beyond its folder."""
        self.was_slow, self._runs, imported = False, self._runs + 1, len(sys.modules)
        outcome, is_patient = None, is_patient or self._stage.is_fresh

        async def act(fixtures: Mapping[str, Any]) -> None:
            nonlocal outcome
            if self._stage.is_fresh:
                # A plugin may have set a timer of its own.
                self._set_timers(is_patient)
            with self._fence.raised(), warnings.catch_warnings(record=True) as warned:
                warnings.simplefilter("always")
                async with AsyncExitStack() as stack:
                    playing = self._playing({**names, **fixtures}, stack, warned)
                    found = await script(playing)
                playing.names.clear()
                playing.last = None
                # All that is older is frozen, so this finds just what the run has left open.
                gc.collect()
                gc.freeze()
            self.has_leaked = any(it.category is ResourceWarning for it in warned)
            outcome = None if self._fence.attempts else found

        with suppress(BaseException):
            try:
                self._set_timers(is_patient)
                self._stage.run(act)
            finally:
                for timer, _, _ in _TIMERS:
                    signal.setitimer(timer, 0)
        if self.was_slow:
            # Time that went on imports says nothing of the next run.
            self.was_slow, outcome = imported == len(sys.modules), None
        return outcome

    def _set_timers(self, is_patient: bool) -> None:
        for timer, number, seconds in _TIMERS:
            signal.signal(number, self._too_slow)
            # Again and again, as the code may swallow one.
            signal.setitimer(timer, _PATIENT_SECONDS if is_patient else seconds, seconds)

    def _too_slow(self, number: int, frame: object) -> NoReturn:
        self.was_slow = True
        # Nothing else gets out of an event loop.
        raise KeyboardInterrupt

    def _playing(
        self, given: dict[str, Any], stack: AsyncExitStack, warned: list[warnings.WarningMessage]
    ) -> Playing:
        printed = stack.enter_context(redirect_stdout(io.StringIO()))
        patch = pytest.MonkeyPatch()
        stack.callback(patch.undo)

        def readouterr() -> SimpleNamespace:
            out = printed.getvalue()
            printed.truncate(printed.seek(0))
            return SimpleNamespace(out=out)

        own = {"monkeypatch": patch, "capsys": SimpleNamespace(readouterr=readouterr)}
        folder = str(given.get("tmp_path") or f"{tempfile.gettempdir()}/call{self._runs}")
        return Playing(_LIBRARY | given | own, folder, printed, stack, warned, self._sources)


async def drained(stream: AsyncIterator[Any]) -> list[Any]:
    return [item async for item in stream]


_LIBRARY = {"all_items": drained} | {m.__name__: m for m in (asyncio, itertools, os, pytest, zlib)}


def _class_of(cls: type) -> Named:
    for base in cls.__mro__:
        with suppress(Unwritable):
            if (name := name_of(base)).is_public:
                return name
    raise Unwritable
