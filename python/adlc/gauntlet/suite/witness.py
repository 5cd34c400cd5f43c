"""Look for inputs on which a sabotage differs from the original, and write a test for each."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from adlc.gauntlet.suite.facts import is_private
from adlc.gauntlet.suite.forks import Channel
from adlc.gauntlet.suite.interceptor import Handling, Interceptor, Invocation
from adlc.gauntlet.suite.nearby import Candidate, candidates
from adlc.gauntlet.suite.observe import SECONDS, CallObserver, CallOutcome
from adlc.gauntlet.suite.sabotage import Sabotage
from adlc.gauntlet.suite.script import (
    Assertion,
    CallSource,
    literal,
    shown_call,
    source_of_test,
    step_of,
)
from adlc.gauntlet.suite.targets import Function
from adlc.gauntlet.suite.traits import of_arguments, of_result
from adlc.gauntlet.suite.usage import Usage

MOST_WITNESSES = 3
_MOST_SLOW_CALLS = 3
_MISSING: Any = object()


@dataclass(frozen=True, slots=True)
class Baseline:
    """What a call of `entry` does unsabotaged, and the traits that the target showed."""

    entry: Function
    candidate: Candidate
    step: CallSource
    outcome: CallOutcome
    traits: frozenset[str]


@dataclass(frozen=True, slots=True)
class Witness:
    text: str
    test: str


def observe_original(
    interceptor: Interceptor, entry: Function, usage: Usage, channel: Channel
) -> None:
    """A task that sends a Baseline for each meaningful input of `entry` that reaches a target."""
    shown: set[str] = set()

    def watch(call: Invocation) -> Handling:
        shown.update(of_arguments(call))
        try:
            result = yield call
        except Exception:
            shown.add("raises")
            raise
        shown.update(of_result(call, result))
        return result

    interceptor.handler = watch
    observer = CallObserver(interceptor.function)
    for candidate in candidates(entry, usage):
        if observer.slow_calls >= _MOST_SLOW_CALLS:
            return
        channel.limit(2 * SECONDS)
        shown.clear()
        # Made-up inputs need not fit the signature, or be fit to write down.
        with suppress(Exception):
            step = step_of(entry, candidate.input)
            seen = observer.observe(step)
            if seen and shown and _is_meaningful(candidate, seen):
                channel.send(Baseline(entry, candidate, step, seen, frozenset(shown)))


def find_witnesses(
    interceptor: Interceptor, sabotage: Sabotage, baselines: Sequence[Baseline], channel: Channel
) -> None:
    """A task that sends the first few witnesses."""
    observer = CallObserver(interceptor.function)
    found = 0
    for calls in _sequences(sabotage, baselines):
        if found == MOST_WITNESSES or observer.slow_calls >= _MOST_SLOW_CALLS:
            return
        channel.limit(4 * SECONDS)
        interceptor.handler = sabotage.arm()
        *_, seen = [observer.observe(baseline.step) for baseline in calls]
        fact = _difference(calls[-1].outcome, seen) if seen else None
        # An object that only skips a private change may have skipped a cache, and no more.
        if seen and fact and not (sabotage.slug == "forgets" and is_private(fact)):
            channel.send(_witness(interceptor.function, sabotage, calls, seen, fact))
            found += 1


def relevant(sabotage: Sabotage, baselines: Sequence[Baseline]) -> list[Baseline]:
    """Those that the sabotage alters, calls that work first."""
    chosen = [baseline for baseline in baselines if sabotage.trigger in baseline.traits]
    if sabotage.slug == "never_returns":
        chosen = list(baselines)
    if sabotage.trigger in ("long", "many", "accented") or sabotage.remembers:
        return [baseline for baseline in chosen if not baseline.outcome.raised]
    if sabotage.trigger != "raises":
        chosen = [baseline for baseline in chosen if baseline.candidate.origin != "invalid"]
    return sorted(chosen, key=lambda baseline: bool(baseline.outcome.raised))


def _is_meaningful(candidate: Candidate, seen: CallOutcome) -> bool:
    """An accidental error on a made-up input only shows that the input is nonsense."""
    if seen.raised:
        return seen.deliberate or candidate.origin == "tests"
    return candidate.origin != "invalid" and bool(seen.facts)


def _sequences(sabotage: Sabotage, baselines: Sequence[Baseline]) -> Iterator[Sequence[Baseline]]:
    if not sabotage.remembers:
        return ((baseline,) for baseline in baselines)
    return ((baselines[0], b) for b in baselines if b.entry == baselines[0].entry)


def _difference(original: CallOutcome, sabotaged: CallOutcome) -> str | None:
    """The first fact that tells the two apart."""
    if original.raised:
        return None if sabotaged.raised == original.raised else "result"
    if sabotaged.raised:
        return next((f for f, value in original.facts.items() if value is not None), "result")
    for fact, value in original.facts.items():
        if sabotaged.facts.get(fact, _MISSING) != value:
            return fact
    return None


def _witness(
    function: Function, sabotage: Sabotage, calls: Sequence[Baseline], seen: CallOutcome, fact: str
) -> Witness:
    checks = [_check(baseline, fact) for baseline in calls]
    entry = calls[-1].entry
    steps = [shown_call(entry, check) for check in checks]
    text = "; ".join(line for step in steps for line in (*step.setup, step.call))
    last = checks[-1]
    if last.raises:
        text += f" raises {last.raises.qualname}"
    elif last.fact == "result":
        text += f" returns {literal(last.expected)}"
    else:
        text += f" gives {last.fact} == {literal(last.expected)}"
    if seen.raised:
        text += f"; sabotaged, it raises {seen.raised.qualname}"
    elif fact in seen.facts:
        text += f"; sabotaged, {literal(seen.facts[fact])}"
    elif "result" in seen.facts:
        text += f"; sabotaged, it returns {literal(seen.facts['result'])}"
    else:
        text += "; sabotaged, it does not"
    words = function.name.partition(":")[2].lower() + "_rejects_" + sabotage.slug
    name = "test_" + re.sub(r"[\W_]+", "_", words).strip("_")
    return Witness(text, source_of_test(name, entry, checks))


def _check(baseline: Baseline, fact: str) -> Assertion:
    seen = baseline.outcome
    fact = fact if fact in seen.facts else next(iter(seen.facts), "result")
    return Assertion(
        input=baseline.candidate.input,
        awaited=seen.awaited,
        stream=seen.stream,
        raises=seen.raised,
        fact=fact,
        expected=seen.facts.get(fact),
    )
