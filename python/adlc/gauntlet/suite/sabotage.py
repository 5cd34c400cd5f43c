"""The catalog: plausible sabotage for a function, chosen by what its tests pass and get back.

Each alters a result, an argument or an error, or fails on a whole class of input such as empty,
negative or long, and never on one secret value. A fault that the source shows to be harmless is
left out.
"""

import ast
import copy
import itertools
from collections.abc import Callable, Iterator, Set
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from adlc.gauntlet.suite import traits, values
from adlc.gauntlet.suite.interceptor import Handler, Handling, Invocation
from adlc.gauntlet.suite.switches import Edit
from adlc.gauntlet.suite.targets import Function
from adlc.model.gauntlet import MutationClass as Class

_SPARED, _FEW_LARGE = 200, 20
_EDITS = {
    Class.BOUNDARY: "has a boundary moved",
    Class.CONDITION: "has a condition changed",
    Class.DROPPED_STATEMENT: "has a statement dropped",
    Class.CONSTANT: "has a value changed",
    Class.OPERATOR: "has an operator changed",
    Class.ARGUMENT: "loses an argument",
}


@dataclass(frozen=True, slots=True)
class Sabotage:
    """`trigger` is the trait of the calls that it alters. `arm` makes a fresh handler.

    One that `remembers` earlier calls needs two calls to show. An `edit` inside the function has no
    handler, and its site for a trigger.
    """

    slug: str
    mutation_class: Class
    description: str
    trigger: str
    arm: Callable[[], Handler] | None
    remembers: bool = False
    edit: Edit | None = None


def catalog(function: Function, seen: Set[str]) -> list[Sabotage]:
    """The sabotage that suits `function`, given the traits that its calls showed."""
    if "awaitable" in seen:
        # Any other result would fail at `await`, even in a test that checks nothing.
        return list(_of_arguments(function, seen))
    chosen = [s for s in _of_results(function, seen) if s.trigger in seen]
    if function.short_name == "__hash__":
        # Any number is a right hash, so long as it stays the same.
        return [s for s in chosen if s.mutation_class is Class.NONDETERMINISTIC]
    chosen += _of_arguments(function, seen)
    # A private function's callers choose its inputs, so an edge that they never pass is no gap.
    chosen += [s for s in _of_edges(function, seen) if s.trigger in seen or not function.is_private]
    return chosen


def is_harmless(sabotage: Sabotage, function: Function) -> bool:
    """Whether the source alone shows that no call could tell it from the original."""
    kind, _, name = sabotage.trigger.partition(" ")
    if kind in traits.INPUT_CLASSES and function.short_name == "__setstate__":
        # It is given only what the object itself has stored.
        return True
    if kind in traits.INPUT_CLASSES and sabotage.slug not in ("at_zero", "no_empty"):
        return function.parameters[0] in function.unused
    if kind in ("whole", "given"):
        return name in function.unused
    same = ("never_returns",) if function.raises else ("stale", "skipped")
    return function.is_constant and sabotage.slug in same


def of_edit(edit: Edit) -> Sabotage:
    text = f"{_EDITS[edit.mutation_class]} at line {edit.line}"
    sabotage = Sabotage(edit.slug, edit.mutation_class, text, edit.site, None, edit=edit)
    if not edit.site.startswith("omitted "):
        return sabotage
    name, value = edit.site.removeprefix("omitted "), ast.literal_eval(edit.instead)
    text, given = f"has another default for `{name}`", partial(_given, name, value)
    return replace(_on_call(edit.slug, edit.mutation_class, text, edit.site, given), edit=edit)


def _of_results(function: Function, seen: Set[str]) -> Iterator[Sabotage]:
    def rule(slug: str, cls: Class, text: str, trigger: str, how: Callable[[Any], Any]) -> Sabotage:
        change = partial(_change_result, trigger, lambda call, result: how(result))
        return Sabotage(slug, cls, text, trigger, lambda: change)

    zero, wrong = Class.HARDCODED_ZERO, Class.PSEUDO_CORRECT
    yield rule("plus_one", Class.OFF_BY_ONE, "returns one too many", "number", values.spoiled)
    yield rule("zero", zero, "always returns 0", "number", values.emptied)
    yield rule("negated", Class.SIGN_FLIP, "returns the wrong sign", "number", lambda n: -n)
    yield rule("even", Class.DROP_LSB, "loses the lowest bit", "gives int", lambda n: n & ~1)
    yield rule("whole", Class.DROP_LSB, "loses the fraction", "gives real", lambda n: n - n % 1)
    yield rule("low_byte", Class.MOD_MASK, "wraps at 256", "wide", lambda n: n & 0xFF)
    yield rule("top_bit", Class.DROP_MSB, "loses the top bit", "top bit", _without_top_bit)
    yield rule("false", zero, "always returns False", "gives bool", lambda _: False)
    yield rule("true", wrong, "always returns True", "gives bool", lambda _: True)
    yield rule("other", Class.OFF_BY_ONE, "picks the wrong member", "gives choice", values.spoiled)
    yield rule("none", zero, "always returns None", "gives object", lambda _: None)
    yield rule("empty", zero, "returns an empty result", "filled", values.emptied)
    yield rule("no_first", Class.DROP_MSB, "drops the first item", "filled", values.without_first)
    yield rule("no_last", Class.OFF_BY_ONE, "drops the last item", "filled", values.without_last)
    yield rule("reversed", wrong, "reverses the order", "ordered", lambda items: items[::-1])
    yield rule(
        "wrong_items", wrong, "gets only the length right", "has items", values.with_items_spoiled
    )
    for (part,) in _named(seen, "part"):
        spoil = partial(values.with_part_spoiled, part=part)
        yield rule(
            f"wrong_{part}", wrong, f"gets `{part}` of its result wrong", f"part {part}", spoil
        )
    echo = partial(_change_result, "like subject", lambda call, result: call.subject)
    yield Sabotage("echo", Class.HARDCODED_INPUT, "returns its input", "like subject", lambda: echo)
    if "value" not in seen:
        yield Sabotage("skipped", Class.DOES_NOTHING, "does nothing", "called", lambda: _skip)
        return
    if "mutates" in seen:
        text = "answers, but leaves its arguments as they were"
        yield Sabotage("forgets", Class.DOES_NOTHING, text, "value", _on_copies)
    if (function.positional or function.keyword) and "gives stream" not in seen:
        text = "repeats its first answer, like a cache with no key"
        yield Sabotage("stale", Class.HARDCODED_INPUT, text, "value", _stale, remembers=True)
    text = "is wrong on every second call"
    yield Sabotage("flaky", Class.NONDETERMINISTIC, text, "value", _flaky, remembers=True)


def _of_arguments(function: Function, seen: Set[str]) -> Iterator[Sabotage]:
    for (name,) in _named(seen, "whole"):
        for step, word in ((1, "plus"), (-1, "minus")):
            text, shift = f"takes `{name}` for {name} {word} 1", partial(_shifted, name, step)
            yield _on_call(f"{name}_{word}_one", Class.OFF_BY_ONE, text, f"whole {name}", shift)
    for left, right in _named(seen, "alike"):
        text, swap = f"swaps `{left}` and `{right}`", partial(_swapped, left, right)
        trigger = f"alike {left} {right}"
        yield _on_call(f"swaps_{left}_{right}", Class.SWAPPED_OPERAND, text, trigger, swap)
    for name in function.optional:
        if f"given {name}" in seen or not (function.is_private or name[0] == "_"):
            text, reset = f"ignores `{name}`", partial(_defaulted, name)
            yield _on_call(f"ignores_{name}", Class.HARDCODED_INPUT, text, f"given {name}", reset)


def _of_edges(function: Function, seen: Set[str]) -> Iterator[Sabotage]:
    if function.raises or ("raises" in seen and not function.is_private):
        text = "returns None where it should raise"
        yield Sabotage("swallows", Class.PSEUDO_CORRECT, text, "raises", lambda: _swallow)
    if not seen & {"value", "nothing"}:
        text = "fails whenever it should succeed"
        yield Sabotage("never_returns", Class.UNSUPPORTED, text, "value", lambda: _never_return)
    if not function.parameters or function.is_comparison:
        return
    name = function.parameters[0]

    def rule(slug: str, cls: Class, text: str, trigger: str, how: Callable[[Any], Any]) -> Sabotage:
        return _on_call(slug, cls, text, trigger, lambda call: call.having(name, how(call.subject)))

    if "takes number" in seen:
        yield rule("unsigned", Class.SIGN_FLIP, f"loses the sign of `{name}`", "negative", abs)
        if "value" in seen:
            text = f"is wrong when `{name}` is 0"
            yield Sabotage("at_zero", Class.BACKDOOR, text, "zero", lambda: _wrong_at_zero)
    if seen & {"takes number", "takes object"}:
        # Text is then a way to spell a value, not content of any length or alphabet.
        seen = seen - {"takes str", "takes text", *([] if "takes items" in seen else ["sized"])}
    if "sized" in seen:
        yield rule("no_empty", Class.UNSUPPORTED, f"fails on an empty `{name}`", "empty", _refuse)
    if "takes str" in seen:
        text = f"drops all but ASCII from `{name}`"
        yield rule("ascii_only", Class.PSEUDO_CORRECT, text, "accented", _ascii_only)
    if "takes text" in seen:
        text = f"reads only the first 1 KB of `{name}`"
        cut = partial(values.keeping, part=slice(traits.LONG_TEXT))
        yield rule("above_1kb", Class.SIZE_THRESHOLD, text, "long", cut)
    if "takes items" in seen:
        text = f"reads only the first 100 items of `{name}`"
        cut = partial(values.keeping, part=slice(traits.MANY_ITEMS))
        yield rule("above_100_items", Class.SIZE_THRESHOLD, text, "many", cut)


def _named(seen: Set[str], word: str) -> list[list[str]]:
    rests = sorted(t.removeprefix(word + " ") for t in seen if t.startswith(word + " "))
    return [rest.split() if word == "alike" else [rest] for rest in rests]


def _on_call(
    slug: str, cls: Class, text: str, trigger: str, change: Callable[[Invocation], Invocation]
) -> Sabotage:
    def handler(call: Invocation) -> Handling:
        return (yield change(call) if trigger in traits.of_arguments(call) else call)

    return Sabotage(slug, cls, text, trigger, lambda: handler)


def _change_result(
    trigger: str, change: Callable[[Invocation, Any], Any], call: Invocation
) -> Handling:
    result = yield call
    if trigger in traits.of_result(call, result):
        # An error of the sabotage's own would fail a test that checks nothing.
        with suppress(Exception):
            return change(call, result)
    return result


def _skip(call: Invocation) -> Handling:
    yield from ()


def _on_copies() -> Handler:
    spared, large = 0, itertools.count(1)

    def handler(call: Invocation) -> Handling:
        nonlocal spared
        # Copying something large at every call would make the test time out.
        if spared:
            spared -= 1
        elif values.is_large(call.args) and next(large) > _FEW_LARGE:
            spared = _SPARED
        else:
            with suppress(Exception):
                args, kwargs = copy.deepcopy(call.args), copy.deepcopy(call.kwargs)
                call = replace(call, args=args, kwargs=kwargs)
        return (yield call)

    return handler


def _swallow(call: Invocation) -> Handling:
    with suppress(Exception):
        return (yield call)


def _never_return(call: Invocation) -> Handling:
    return _refuse((yield call))


def _wrong_at_zero(call: Invocation) -> Handling:
    if "zero" not in traits.of_arguments(call):
        return (yield call)
    try:
        return values.spoiled((yield call))
    except Exception:
        return 0


def _stale() -> Handler:
    answers: list[Any] = []

    def first(result: Any) -> Any:
        if not answers:
            answers.append(result)
        return answers[0]

    return _outermost(first)


def _flaky() -> Handler:
    turns = itertools.cycle((False, True))
    return _outermost(lambda result: values.spoiled(result) if next(turns) else result)


def _outermost(change: Callable[[Any], Any]) -> Handler:
    """Leave recursive calls alone, so that two calls in a row count as two."""
    inside = ContextVar("inside", default=False)

    def handler(call: Invocation) -> Handling:
        if inside.get():
            return (yield call)
        inside.set(True)
        try:
            result = yield call
        finally:
            inside.set(False)
        return change(result) if "value" in traits.of_result(call, result) else result

    return handler


def _shifted(name: str, step: int, call: Invocation) -> Invocation:
    return call.having(name, call.get(name) + step)


def _swapped(left: str, right: str, call: Invocation) -> Invocation:
    return call.having(left, call.get(right)).having(right, call.get(left))


def _given(name: str, value: Any, call: Invocation) -> Invocation:
    function = call.function
    if name in function.positional[: function.positional_only]:
        between = function.positional[len(call.args) : function.positional.index(name)]
        return replace(call, args=(*call.args, *map(call.get, between), value))
    return call.having(name, value)


def _defaulted(name: str, call: Invocation) -> Invocation:
    return call.having(name, call.defaults[name])


def _without_top_bit(number: int) -> int:
    return number ^ (1 << (number.bit_length() - 1))


def _ascii_only(text: str) -> str:
    return text.encode("ascii", "ignore").decode()


def _refuse(value: Any) -> Any:
    raise NotImplementedError
