"""Make one call behind the search's fence, and note everything that a test could assert of it."""

import asyncio
import inspect
import io
import itertools
import opcode
import os
import resource
import signal
import tempfile
from collections.abc import AsyncIterator, Iterator
from contextlib import redirect_stdout, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import CodeType
from typing import Any, NoReturn

from adlc.gauntlet.suite.facts import facts_of, is_private
from adlc.gauntlet.suite.fence import fence_search
from adlc.gauntlet.suite.recipes import Named, Unwritable, files_in, name_of
from adlc.gauntlet.suite.script import SHOWN_OF_ENDLESS, CallSource, Stream, literal
from adlc.gauntlet.suite.targets import Function
from adlc.gauntlet.suite.values import kind_of

SECONDS = 3.0
_PROCESSOR_SECONDS = 0.3
_SPARE_MEMORY = 1 << 30
_LONGEST_STREAM = 3000
_MOST_FACTS = 120


@dataclass(frozen=True, slots=True, kw_only=True)
class CallOutcome:
    """An error is `deliberate` if a `raise` in the function's own file made it."""

    facts: dict[str, Any] = field(default_factory=dict)
    raised: Named | None = None
    deliberate: bool = False
    awaited: bool = False
    stream: Stream = ""


class _TooSlow(BaseException):
    pass


class CallObserver:
    """Making one fences this process in for good."""

    def __init__(self, function: Function) -> None:
        self.slow_calls = 0
        self._function = function
        self._folder = tempfile.gettempdir()
        self._calls = 0
        self._attempts = fence_search(self._folder)
        for number in (signal.SIGPROF, signal.SIGALRM):
            signal.signal(number, _too_slow)
        with suppress(OSError, ValueError):
            size = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (size + _SPARE_MEMORY,) * 2)
            resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 24,) * 2)

    def observe(self, step: CallSource) -> CallOutcome | None:
        """None if the call can't be set up, is slow, or tries to reach beyond its folder."""
        self._attempts.clear()
        # The first call may pay for imports.
        processor = _PROCESSOR_SECONDS if self._calls else SECONDS
        self._calls += 1
        try:
            try:
                signal.setitimer(signal.ITIMER_PROF, processor)
                signal.setitimer(signal.ITIMER_REAL, SECONDS)
                outcome = self._run(step)
            finally:
                signal.setitimer(signal.ITIMER_PROF, 0)
                signal.setitimer(signal.ITIMER_REAL, 0)
        except _TooSlow:
            self.slow_calls += 1
            return None
        except (Exception, SystemExit, KeyboardInterrupt):
            return None
        return None if self._attempts else outcome

    def _run(self, step: CallSource) -> CallOutcome:
        folder = os.path.join(self._folder, f"call{self._calls}")
        names: dict[str, Any] = {}
        if on_disk := "tmp_path" in step.call or any("tmp_path" in line for line in step.setup):
            os.mkdir(folder)
            names["tmp_path"] = Path(folder)
        exec(_compiled("\n".join(sorted(step.imports)), "exec"), names)
        exec(_compiled("\n".join(step.setup), "exec"), names)
        call = _compiled(step.call, "eval")
        printed = io.StringIO()
        awaited = False
        stream: Stream = ""
        try:
            with redirect_stdout(printed):
                result = eval(call, names)
                if awaited := inspect.iscoroutine(result):
                    result = asyncio.run(result)
                if inspect.isasyncgen(result):
                    stream = "async"
                    result = asyncio.run(_drained(result))
                elif kind_of(result) == "stream":
                    stream = "finite"
                    result = list(itertools.islice(result, _LONGEST_STREAM))
                    if len(result) == _LONGEST_STREAM:
                        stream, result = "endless", result[:SHOWN_OF_ENDLESS]
        except (MemoryError, RecursionError):
            raise
        except (Exception, SystemExit) as error:
            raised, deliberate = _class_of(error), self._is_deliberate(error)
            return CallOutcome(raised=raised, deliberate=deliberate, awaited=awaited, stream=stream)
        subjects = [("result", result), *((name, names[name]) for name in step.watched)]
        if printed.getvalue():
            subjects.append(("capsys.readouterr().out", printed.getvalue()))
        if on_disk:
            subjects += _on_disk(Path(folder))
        found = (fact for name, value in subjects for fact in facts_of(name, value, folder))
        facts = sorted(itertools.islice(found, _MOST_FACTS), key=lambda fact: is_private(fact[0]))
        return CallOutcome(facts=dict(facts), awaited=awaited, stream=stream)

    def _is_deliberate(self, error: BaseException) -> bool:
        last = error.__traceback__
        while last and last.tb_next:
            last = last.tb_next
        if last is None or isinstance(error, AssertionError):
            return False
        code = last.tb_frame.f_code
        by_raise = opcode.opname[code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
        return by_raise and code.co_filename == self._function.path


def _too_slow(number: int, frame: object) -> NoReturn:
    raise _TooSlow


@cache
def _compiled(source: str, mode: str) -> CodeType:
    code: CodeType = compile(source, "<witness>", mode, dont_inherit=True)
    return code


async def _drained(stream: AsyncIterator[Any]) -> list[Any]:
    return [item async for item in stream]


def _class_of(error: BaseException) -> Named:
    for cls in type(error).__mro__:
        with suppress(Unwritable):
            return name_of(cls)
    raise Unwritable


def _on_disk(folder: Path) -> Iterator[tuple[str, Any]]:
    for path, content in files_in(folder).items():
        if content is not None:
            yield f"(tmp_path / {literal(path)}).read_bytes()", content
    listing = sorted(path.name for path in folder.rglob("*"))
    yield 'sorted(path.name for path in tmp_path.rglob("*"))', listing
