"""What the clean suite does with each function: which tests show which traits, on what input."""

import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

from adlc.gauntlet.suite import switches, traits
from adlc.gauntlet.suite.interceptor import Handling, Invocation
from adlc.gauntlet.suite.recipes import Input, input_of
from adlc.gauntlet.suite.values import state_of

# A caller is a test's index, the name of a fixture that tests share, or a module being imported.
Caller = int | str | Path
COLLECTION = Path()

_SAMPLES = 80
_SAMPLES_A_CALLER = 8
_ATTEMPTS = 200
_clock, _processor = time.perf_counter, time.process_time


@dataclass(frozen=True, slots=True)
class Sample:
    input: Input
    traits: frozenset[str]
    caller: Caller


@dataclass(slots=True)
class Usage:
    """One function's calls: the callers that showed each trait or reached each site, and inputs.

    `traits` leaves out the types of arguments that were rejected, which the function does not
    take. `entries` are the public targets that the calls came through, None for none.
    """

    callers: dict[str, set[Caller]] = field(default_factory=dict)
    traits: set[str] = field(default_factory=set)
    entries: dict[str | None, None] = field(default_factory=dict)
    samples: dict[str, Sample] = field(default_factory=dict)
    attempts: Counter[Caller] = field(default_factory=Counter)
    attempted: int = 0


class UsageRecorder:
    """Its `watch` is the handler of every interceptor, and `reached` the switches.

    `overhead` is the time that it has added to calls. `slowest_import` is of those within tests.
    """

    def __init__(self, scratch: str) -> None:
        self.usage: dict[str, Usage] = {}
        self.overhead = self.slowest_import = 0.0
        self.reached = switches.Reached()
        self._callers: tuple[Caller, ...] = (COLLECTION,)
        self._sites: set[str] = set()
        # For each function, the traits that are on record for the present callers.
        self._noted: defaultdict[str, set[str]] = defaultdict(set)
        self._scratch = scratch
        self._local = threading.local()
        self._entry: ContextVar[str | None] = ContextVar("entry", default=None)

    def now_called_by(self, *callers: Caller) -> None:
        while self.reached:
            self._sites.add(site := self.reached.pop())
            usage = self.usage.setdefault(switches.function_at(site), Usage())
            usage.callers.setdefault(site, set()).update(self._callers)
        self._callers = callers
        self._noted.clear()

    @contextmanager
    def within(self, caller: Caller, *, instead: bool = False) -> Iterator[None]:
        before = self._callers
        self.now_called_by(*(() if instead else before), caller)
        try:
            yield
        finally:
            self.now_called_by(*before)

    def follow_imports(self) -> None:
        """For good, blame a call before the first test on the module whose body makes it."""
        plain = SourceFileLoader.exec_module

        def exec_module(loader: SourceFileLoader, module: ModuleType) -> None:
            __tracebackhide__ = True
            if not isinstance(self._callers[0], Path):
                began = _processor()
                try:
                    return plain(loader, module)
                finally:
                    self.slowest_import = max(self.slowest_import, _processor() - began)
            with self.within(Path(loader.path), instead=True):
                return plain(loader, module)

        SourceFileLoader.exec_module = exec_module  # type: ignore[method-assign,assignment]

    def watch(self, call: Invocation) -> Handling:
        if getattr(self._local, "busy", False):
            return (yield call)
        began = _clock()
        function, caller = call.function, self._callers[0]
        usage = self.usage.get(function.name) or self.usage.setdefault(function.name, Usage())
        usage.entries[entry := self._entry.get()] = None
        shown = traits.of_arguments(call)
        has_room = usage.attempted < _ATTEMPTS and len(usage.samples) < _SAMPLES
        # Many calls with a new trait may be under way at once.
        share = has_room if usage.callers.keys() >= shown else 4
        sampled = usage.attempts[caller] < share * _SAMPLES_A_CALLER
        before, state = (self._input(usage, call), _state(call)) if sampled else (None, None)
        asked, known = len(self.reached), len(self._sites)
        self._entry.set(entry if function.is_private else function.name)
        self.overhead += _clock() - began
        try:
            try:
                result = yield call
            finally:
                began = _clock()
        except Exception:
            shown.add("raises")
            usage.traits |= shown & traits.OF_REJECTED_CALLS
            raise
        else:
            shown |= traits.of_result(call, result)
            if sampled and "value" in shown and _state(call) != state:
                shown.add("mutates")
            usage.traits |= shown
            return result
        finally:
            self._entry.set(entry)
            if len(self.reached) != asked:
                self._sites |= self.reached
            if not sampled and (len(self._sites) != known or not usage.callers.keys() >= shown):
                before = self._input(usage, call)
            if before:
                usage.samples.setdefault(repr(before), Sample(before, frozenset(shown), caller))
            if not shown <= (noted := self._noted[function.name]):
                noted |= shown
                for trait in shown:
                    usage.callers.setdefault(trait, set()).update(self._callers)
            self.overhead += _clock() - began

    def _input(self, usage: Usage, call: Invocation) -> Input | None:
        usage.attempts[self._callers[0]] += 1
        usage.attempted += 1
        # Looking at an argument may call a target, which no test asked for.
        self._local.busy = True
        try:
            with suppress(Exception):
                return input_of(call, self._scratch)
            return None
        finally:
            self._local.busy = False


def _state(call: Invocation) -> object:
    return state_of((call.args, call.kwargs))
