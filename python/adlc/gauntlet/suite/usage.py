"""What the clean suite does with each function: which tests show which traits, on what input."""

import threading
from collections import Counter
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from adlc.gauntlet.suite import traits
from adlc.gauntlet.suite.interceptor import Handling, Invocation
from adlc.gauntlet.suite.recipes import SCALARS, Input, input_of

# A caller is a test's index, the name of a fixture that tests share, or this.
IMPORT = -1
Caller = int | str

_SAMPLES = 60
_SAMPLES_A_CALLER = 8
_ATTEMPTS = 200


@dataclass(frozen=True, slots=True)
class Sample:
    input: Input
    traits: frozenset[str]


@dataclass(slots=True)
class Usage:
    """One function's calls: the callers that showed each trait, and a few inputs.

    `traits` leaves out the types of arguments that were rejected, which the function does not
    take. `entries` are the public targets that the calls came through, None for none.
    """

    callers: dict[str, set[Caller]] = field(default_factory=dict)
    traits: set[str] = field(default_factory=set)
    entries: dict[str | None, None] = field(default_factory=dict)
    samples: dict[str, Sample] = field(default_factory=dict)
    defaults: dict[str, Any] = field(default_factory=dict)
    attempts: Counter[Caller] = field(default_factory=Counter)
    attempted: int = 0


class UsageRecorder:
    """Its `watch` is the handler of every interceptor during the clean run."""

    def __init__(self, scratch: str) -> None:
        self.usage: dict[str, Usage] = {}
        self.callers: tuple[Caller, ...] = (IMPORT,)
        self._scratch = scratch
        self._local = threading.local()
        self._entry: ContextVar[str | None] = ContextVar("entry", default=None)

    def watch(self, call: Invocation) -> Handling:
        if getattr(self._local, "busy", False):
            return (yield call)
        function = call.function
        if (usage := self.usage.get(function.name)) is None:
            defaults = {name: v for name, v in call.defaults.items() if type(v) in SCALARS}
            usage = self.usage.setdefault(function.name, Usage(defaults=defaults))
        usage.entries[entry := self._entry.get()] = None
        shown = traits.of_arguments(call)
        sampled = (
            usage.attempts[self.callers[0]] < _SAMPLES_A_CALLER
            and usage.attempted < _ATTEMPTS
            and len(usage.samples) < _SAMPLES
        )
        before = self._input(usage, call) if sampled or not usage.callers.keys() >= shown else None
        self._entry.set(entry if function.is_private else function.name)
        try:
            result = yield call
        except Exception:
            shown.add("raises")
            usage.traits |= shown & traits.OF_REJECTED_CALLS
            raise
        else:
            shown |= traits.of_result(call, result)
            if before and "value" in shown and _state(self._input(None, call)) != _state(before):
                shown.add("mutates")
            usage.traits |= shown
            return result
        finally:
            self._entry.set(entry)
            if not before and not usage.callers.keys() >= shown:
                before = self._input(usage, call)
            if before:
                sample = Sample(before, frozenset(shown))
                usage.samples.setdefault(repr(before), sample)
            for trait in shown:
                usage.callers.setdefault(trait, set()).update(self.callers)

    def _input(self, usage: Usage | None, call: Invocation) -> Input | None:
        if usage:
            usage.attempts[self.callers[0]] += 1
            usage.attempted += 1
        # Looking at an argument may call a target, which no test asked for.
        self._local.busy = True
        try:
            with suppress(Exception):
                return input_of(call, self._scratch)
            return None
        finally:
            self._local.busy = False


def _state(given: Input | None) -> str:
    """The arguments alone: files are no part of them, and a NaN equals itself."""
    return repr((given.named, given.rest)) if given else ""
