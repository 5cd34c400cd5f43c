"""Ops and their laws."""

import inspect
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from adlc.gauntlet.ops.arrays import Function, Vectorised
from adlc.gauntlet.ops.domains import Domain, as_domain, as_domains
from adlc.model.errors import InputError
from adlc.model.text import counted

Domains = tuple[Domain, ...]

NEVER_AWAITED = "and nothing here awaits it. Wrap it: lambda *values: asyncio.run(f(*values))"


@dataclass(frozen=True, init=False)
class Law:
    """A predicate, `holds(f, *values)`, with a domain in `inputs` for each value."""

    id: str
    inputs: Domains
    holds: Function

    def __init__(self, id: str, inputs: Any, holds: Function) -> None:
        check_id(id, "a law")
        vars(self).update(id=id, inputs=as_domains(inputs), holds=holds)
        if is_generator(holds):
            raise InputError(f"{id}: holds must return True or False, but it is a generator")
        if self.inputs:
            check_function(holds, 1 + len(self.inputs), f"{id}: holds(f, *values)")


@dataclass(frozen=True, slots=True)
class LawTemplate:
    """A law that takes its id and domains from the op that lists it.

    `operands` are the places of the op's domains that it draws from; by default all, in order.
    `unary` stands in for `holds` if the op has one operand, and `arity` is what the op must have.
    """

    name: str
    holds: Function
    operands: Callable[[int], Iterable[int]] = range
    arity: int | None = None
    unary: Function | None = None
    inputs: Domains | None = None

    def named(self, name: str) -> "LawTemplate":
        """The same law under another name, so that an op can list it twice."""
        return replace(self, name=name)

    def over(self, *inputs: Any) -> "LawTemplate":
        """The same law on other domains, one for each of its values."""
        return replace(self, inputs=as_domains(inputs))

    def bind(self, op_name: str, domains: Domains) -> Law:
        law_id = f"law:{op_name}:{self.name}"
        unary = self.unary if len(domains) == 1 else None
        places = list(self.operands(len(domains)))
        fits = unary or self.arity in (None, len(domains))
        if not fits or not all(0 <= place < len(domains) for place in places):
            raise InputError(f"{law_id} does not fit an op of {counted(len(domains), 'operand')}")
        inputs = [domains[place] for place in places] if self.inputs is None else self.inputs
        return Law(law_id, inputs, unary or self.holds)


@dataclass(frozen=True, init=False)
class OpSpec:
    """An operation: its reference, a domain for each operand, and its laws.

    With `output`, a result outside that domain violates whichever law asked for it.
    """

    id: str
    reference: Function
    inputs: Domains
    laws: tuple[Law, ...]
    output: Domain | None

    def __init__(
        self,
        id: str,
        reference: Function,
        inputs: Any,
        laws: Iterable[Law | LawTemplate],
        *,
        output: Any = None,
    ) -> None:
        check_id(id, "an op")
        vars(self).update(id=id, reference=reference, inputs=as_domains(inputs))
        check_function(reference, len(self.inputs), f"{id}: the reference")
        if not isinstance(laws, Iterable):
            raise InputError(f"{id}: laws must be a list, not {laws!r}")
        bound = tuple(map(self._bind, laws))
        check_unique((law.id for law in bound), f"{id} has two laws")
        vars(self).update(laws=bound, output=None if output is None else as_domain(output))

    @property
    def name(self) -> str:
        """The id's last part: `and` for `spec:primitive:bitwise:and`."""
        return self.id.rpartition(":")[2]

    def law_id(self, name: str) -> str:
        """The full id of the law that `name` abbreviates; otherwise `name` itself."""
        ids, full = {law.id for law in self.laws}, f"law:{self.name}:{name}"
        return full if name not in ids and full in ids else name

    def _bind(self, law: object) -> Law:
        if isinstance(law, LawTemplate):
            return law.bind(self.name, self.inputs)
        if not isinstance(law, Law):
            raise InputError(
                f"{self.id}: {law!r} is not a law. Write Law(id, inputs, holds), "
                "or call a ready-made one, as in laws.commutative()"
            )
        return law


def check_implementation(op: OpSpec, func: object, what: str) -> None:
    check_function(func, len(op.inputs), what)
    if is_generator(func) and not is_generator(op.reference):
        raise InputError(
            f"{what} is a generator and the reference is not, so a law would reject it without "
            "running it. Return what the reference returns"
        )


def check_id(given: object, what: str) -> None:
    if not isinstance(given, str) or not given.strip():
        raise InputError(f"the id of {what} must be some text, not {given!r}")


def check_unique(ids: Iterable[str], complaint: str) -> None:
    for repeated, times in Counter(ids).items():
        if times > 1:
            raise InputError(f"{complaint} with the id {repeated!r}")


def is_generator(func: object) -> bool:
    return any(map(inspect.isgeneratorfunction, _bodies(func)))


def _bodies(func: object) -> tuple[object, object]:
    """What a call of `func` may run: itself, or its class's `__call__`."""
    while isinstance(func, Vectorised | partial):
        func = func.func
    return func, inspect.getattr_static(type(func), "__call__", None)


def check_function(func: object, count: int, what: str) -> None:
    """Refuse one whose body no call would run: it would pass for a caught defendant."""
    if not callable(func):
        raise InputError(f"{what} must be a function, not {func!r}")
    if any(inspect.iscoroutinefunction(f) or inspect.isasyncgenfunction(f) for f in _bodies(func)):
        raise InputError(f"{what} is async, {NEVER_AWAITED}")
    try:
        signature = inspect.signature(func, follow_wrapped=not inspect.isfunction(func))
    except (TypeError, ValueError):
        return  # Some built-in functions do not say what they take.
    try:
        signature.bind(*range(count))
    except TypeError:
        raise InputError(
            f"{what} must take {counted(count, 'argument')}, but takes {signature}"
        ) from None
