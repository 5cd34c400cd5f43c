"""New programs from old: a literal changed, an argument added or named, a step done again."""

import ast
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from adlc.gauntlet.suite.baseline import Baseline, Parameters
from adlc.gauntlet.suite.program import DIRECT, Program, Step, step
from adlc.gauntlet.suite.sabotage import Sabotage
from adlc.gauntlet.suite.script import literal
from adlc.gauntlet.suite.targets import Definition
from adlc.gauntlet.suite.traits import LONG_TEXT, MANY_ITEMS
from adlc.gauntlet.suite.values import in_turn
from adlc.model.gauntlet import MutationClass

_NUMBERS, _COLLECTIONS = (int, float), (list, tuple, set, dict)
_LITERALS = ast.Constant | ast.List | ast.Tuple | ast.Set | ast.Dict
_NO_NUMBER = re.compile("['\"]|True|False|None")
# For a trait of a call, a value that shows it.
_EDGES = {
    "negative": "-7",
    "zero": "0",
    "accented": '"é"',
    "long": f'("a" * {LONG_TEXT + 1})',
    "many": f"tuple(range({MANY_ITEMS + 1}))",
    "gives real": "1.5",
    "wide": "257",
    "top bit": "(2**31 + 1)",
}


class Place(NamedTuple):
    """Bytes of the step at `at`, and the value that they spell."""

    at: int
    start: int
    end: int
    value: Any = None


Change = Sequence[tuple[Place, str]]


class Variations:
    """`constants` and `traits` are the function's, and `parameters` those of what programs call."""

    def __init__(
        self, constants: Sequence[Any], traits: Set[str], parameters: Mapping[str, Parameters]
    ) -> None:
        self._own, self._parameters = constants, parameters
        self._edges = _EDGES | {"empty": "()" if "takes items" in traits else '""'}

    def of(self, base: Baseline, sabotage: Sabotage) -> Iterator[Program]:
        """Up to a step that the sabotage could alter, the likeliest to show it first."""
        steps, last = base.program.split()
        marks = sabotage.trigger, DIRECT, "value", "nothing", "called"
        missing = [[it not in base.shown.get(each, ()) for it in marks] for each in steps]
        focus = missing.index(min(missing)) if "called" in base.marks else len(steps) - 1
        del steps[focus + 3 :]
        kind, _, name = sabotage.trigger.partition(" ")
        if kind == "omitted" and not steps[focus].is_patch:
            steps[focus] = _without(steps[focus], name)
        places = [Place(at, *it) for at, each in enumerate(steps) for it in _literals(each)]
        places.sort(key=lambda it: abs(it.at - focus))
        aimed = self._aimed(steps, focus, places, sabotage, sabotage.trigger in base.marks)
        others = in_turn(_changes(it, map(literal, _near(it.value))) for it in places)
        again = [(Place(focus + 1, 0, 0), steps[focus].source)]
        blind = in_turn([self._more_arguments(steps, focus, ""), [again, again * 2], others])
        # A program that is started gets no text or switch but the test's own.
        for change in in_turn([aimed, [again] if base.has_started else blind]):
            is_mild = change is again or not any(_NO_NUMBER.search(text) for _, text in change)
            is_fair = not any(place.end and steps[place.at].is_patch for place, _ in change)
            if (
                is_fair
                and (is_mild or not base.has_started)
                and (changed := _changed(steps, change))
            ):
                yield base.program.varied((*changed, *last), is_faithful=base.has_started)

    def _aimed(
        self, steps: list[Step], focus: int, places: list[Place], sabotage: Sabotage, is_met: bool
    ) -> Iterator[Change]:
        trigger, edit = sabotage.trigger, sabotage.edit
        if trigger.startswith("given "):
            yield from self._more_arguments(steps, focus, trigger.removeprefix("given "))
        if sabotage.mutation_class is MutationClass.ARGUMENT:
            yield from self._by_name(steps, focus)
        if edge := self._edges.get(trigger):
            # What makes the objects stays as it is.
            free = [it for it in places if it.at == focus or not steps[it.at].binds]
            yield from in_turn(_changes(it, _at_edge(it.value, trigger)) for it in free[:4])
            for place in free[:4]:
                yield [(it, edge) for it in free if it.value == place.value]
                yield [(place, edge)]
        else:
            constants = [*(edit.constants if edit else ()), *(() if edit and is_met else self._own)]
            constants += [it.value for it in places if type(it.value) in _NUMBERS][:2]
            texts = (map(literal, _towards(it.value, constants)) for it in places)
            yield from in_turn(map(_changes, places, texts))

    def _more_arguments(self, steps: list[Step], focus: int, only: str) -> Iterator[Change]:
        for at in range(focus, -1, -1):
            for callee, call in steps[at].callees.items():
                end, given = (call.end_col_offset or 0) - 1, [it.arg for it in call.keywords]
                comma, place = ", " * bool(call.args or given), Place(at, end, end)
                for name, values in [*self._parameters.get(callee, {}).items()][len(call.args) :]:
                    if name not in given and only in ("", name):
                        yield from _changes(
                            place, (f"{comma}{name}={literal(it)}" for it in values)
                        )

    def _by_name(self, steps: list[Step], focus: int) -> Iterator[Change]:
        """A call's last argument by its name: wherever it is passed, or twice with two values."""
        defined = [it.arg for each in steps for it in each.parts if isinstance(it, ast.arg)]
        outer = [(at, it) for at, each in enumerate(steps) for it in [*each.callees.values()][:1]]
        for callee, call in steps[focus].callees.items():
            names = [*self._parameters.get(callee, ())][len(call.args) - 1 :][:1]
            alike = [(at, it) for at, it in outer if _arguments(it) == _arguments(call)]
            for name in dict.fromkeys([*names, *defined[::-1][:3]] if call.args else ()):
                starts = [(at, it.args[-1].col_offset) for at, it in alike]
                named = [(Place(at, start, start), f"{name}=") for at, start in starts]
                yield named
                last = Place(0, call.args[-1].col_offset, call.args[-1].end_col_offset or 0)
                for other in _changed([steps[focus]], [(last, f"{name}=7")]):
                    yield [*named, (Place(focus + 1, 0, 0), other.source)]


def _arguments(call: ast.Call) -> list[str]:
    return [*map(ast.dump, call.args)]


def _changes(place: Place, texts: Iterable[str]) -> Iterator[Change]:
    return ([(place, text)] for text in texts)


def _at_edge(value: Any, trait: str) -> Iterator[str]:
    """Sources that keep something of `value`, since it may have a grammar."""
    cls, text = type(value), literal(value)
    if trait == "empty" and cls in (str, bytes, *_COLLECTIONS):
        yield literal(cls())
    elif trait == "accented" and cls is str:
        yield from map(literal, (value + "é", "é" + value))
    elif trait == "long" and cls in (str, bytes) and value:
        yield f"{text} * {LONG_TEXT // len(value) + 1}"
        yield f"{text} + {literal(value[-1:])} * {LONG_TEXT}"
        if cls is str and (number := re.search(r"(?<!\d)\d+\D+$", value)):
            yield f'{literal(value[: number.start()])} + "0" * {LONG_TEXT} + {literal(number[0])}'
    elif trait == "many" and cls in (list, tuple) and value:
        yield f"{text} * {MANY_ITEMS // len(value) + 1}"
        yield f"{literal(value[:1])} * {MANY_ITEMS} + {literal(value[-1:])}"
    elif trait == "many" and cls is dict and value:
        item = literal(next(iter(value.values())))
        yield f"dict.fromkeys(map(str, range({MANY_ITEMS + 1})), {item})"


def _towards(value: Any, constants: Sequence[Any]) -> Iterator[Any]:
    numbers = [it for it in constants if type(it) in _NUMBERS and abs(it) < 2**64]
    if type(value) in _NUMBERS:
        yield from (number + step for number in numbers for step in (0, -1, 1))
        # A constant is often an exponent.
        for number in (it for it in numbers if 2 < abs(it) < 100):
            yield from (10.0**number, 10.0 ** (number + 1) * 0.9999)
    elif type(value) is str:
        for text in (it for it in constants if type(it) is str and it != value):
            yield from (text, value + text, text + value.lstrip("+-"))


def _near(value: Any) -> Iterator[Any]:
    match value:
        case bool():
            yield not value
        case None:
            yield from (1, "x")
        case int() | float() if abs(value) < 2**64:
            yield from (value + 1, value - 1, -value, 0, value + 0.5, 2 * value + 1)
        case str():
            # Text may spell numbers, which could be others or have more digits.
            for found in [*re.finditer(r"\d{1,9}", value)][::-1][:3]:
                head, digits, tail = value[: found.start()], found[0], value[found.end() :]
                ends = f"{digits}.123456789", f"{int(digits) + 1:0{len(digits)}}", "0" * len(digits)
                yield from (head + it + tail for it in ends)
            yield from ("", value + "a", value[:-1], value.swapcase(), f"-{value}", f" {value} ")
        case bytes() | list() | tuple():
            yield from (value[:0], value[:1], value[:-1], value[::-1], value * 2)
        case dict() | set():
            yield type(value)()


def _without(each: Step, keyword: str) -> Step:
    tree = ast.parse(each.source)
    for call in (it for it in ast.walk(tree) if isinstance(it, ast.Call)):
        call.keywords = [it for it in call.keywords if it.arg != keyword]
    return step(ast.unparse(tree), each.role)


def _changed(steps: Sequence[Step], change: Change) -> list[Step]:
    """None if that is not Python. A place that ends at 0 is for a new step."""
    changed = list(steps)
    with suppress(SyntaxError, ValueError):
        for (at, start, end, _), text in sorted(change, key=lambda it: it[0][:2], reverse=True):
            if end:
                source = (old := changed.pop(at)).source.encode()
                text = source[:start].decode() + text + source[end:].decode()
            changed.insert(at, step(text, old.role if end else "plain"))
        return changed if all(each.code for each in changed) else []
    return []


@cache
def _literals(each: Step) -> list[tuple[int, int, Any]]:
    """Each with its place in the step's bytes. A class or a function is left as the test has it."""
    if isinstance(each.node, Definition | ast.ClassDef):
        return []
    starts = [0, 0, *itertools.accumulate(map(len, each.source.encode().splitlines(True)))]
    formatted = {id(n) for it in each.parts if isinstance(it, ast.JoinedStr) for n in ast.walk(it)}
    found = []
    for node in each.parts:
        if isinstance(node, _LITERALS) and id(node) not in formatted:
            with suppress(ValueError, TypeError):
                end = starts[node.end_lineno or 0] + (node.end_col_offset or 0)
                found.append((starts[node.lineno] + node.col_offset, end, ast.literal_eval(node)))
    return sorted(found, key=lambda it: it[:2])
