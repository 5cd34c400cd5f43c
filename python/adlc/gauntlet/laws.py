"""Ready-made laws. Each takes its id and its domains from the op that lists it.

Where a law needs a second operation, give a function or an `OpSpec`.

On a law, `.named("other")` changes the name, and `.over(domain, ...)` the domains.
"""

from collections.abc import Callable, Iterable
from typing import Any, Literal

from adlc.gauntlet.ops.arrays import Function, Vectorised, polymorphic
from adlc.gauntlet.ops.definitions import LawTemplate, OpSpec
from adlc.model.errors import InputError

__all__ = [
    "absorbing",
    "absorption",
    "associative",
    "bounded",
    "commutative",
    "complement",
    "de_morgan",
    "deterministic",
    "distributive",
    "idempotent",
    "identity",
    "inverse_of",
    "involution",
    "monotone",
    "self_inverse",
    "trichotomy",
    "zero_product",
]

_Side = Literal["left", "right", "both"]
_Other = Function | OpSpec

# Predicates here use `&`, `|` and `<=` (implies) on truth values, which suit ints and arrays alike.


def commutative() -> LawTemplate:
    """`f(a, b) == f(b, a)`"""
    return _binary("commutative", 2, lambda f, a, b: f(a, b) == f(b, a))


def associative() -> LawTemplate:
    """`f(f(a, b), c) == f(a, f(b, c))`"""
    return _binary("associative", 3, lambda f, a, b, c: f(f(a, b), c) == f(a, f(b, c)))


def identity(element: Any, side: _Side = "both") -> LawTemplate:
    """`f(element, a) == a` on the left, `f(a, element) == a` on the right."""
    return _sided("identity", element, side, lambda a: a)


def absorbing(element: Any, side: _Side = "both") -> LawTemplate:
    """`f(element, a) == element` on the left, `f(a, element) == element` on the right."""
    return _sided("absorbing", element, side, lambda a: element)


def idempotent() -> LawTemplate:
    """`f(a, a) == a`, or with one operand `f(f(a)) == f(a)`."""
    binary = polymorphic(lambda f, a: f(a, a) == a)
    unary = polymorphic(lambda f, a: f(f(a)) == f(a))
    return LawTemplate("idempotent", binary, _first(1), arity=2, unary=unary)


def self_inverse(result: Any = 0) -> LawTemplate:
    """`f(a, a) == result`"""
    return _binary("self_inverse", 1, lambda f, a: f(a, a) == result)


def involution() -> LawTemplate:
    """`f(f(a)) == a`"""
    return LawTemplate("involution", polymorphic(lambda f, a: f(f(a)) == a), arity=1)


def inverse_of(other: _Other) -> LawTemplate:
    """`f(other(a, *rest), *rest) == a`"""
    g = _function(other)
    return LawTemplate("inverse_of", _using(lambda f, a, *rest: f(g(a, *rest), *rest) == a, g))


def distributive(over: _Other) -> LawTemplate:
    """`f(a, over(b, c)) == over(f(a, b), f(a, c))`"""
    g = _function(over)
    return _binary("distributive", 3, lambda f, a, b, c: f(a, g(b, c)) == g(f(a, b), f(a, c)), g)


def de_morgan(negation: _Other, dual: _Other) -> LawTemplate:
    """`negation(f(a, b)) == dual(negation(a), negation(b))`"""
    n, g = _function(negation), _function(dual)
    return _binary("de_morgan", 2, lambda f, a, b: n(f(a, b)) == g(n(a), n(b)), n, g)


def complement(negation: _Other, result: Any) -> LawTemplate:
    """`f(a, negation(a)) == result`"""
    n = _function(negation)
    return _binary("complement", 1, lambda f, a: f(a, n(a)) == result, n)


def absorption(dual: _Other) -> LawTemplate:
    """`f(a, dual(a, b)) == a`"""
    g = _function(dual)
    return _binary("absorption", 2, lambda f, a, b: f(a, g(a, b)) == a, g)


def monotone(operand: int = 0, *, decreasing: bool = False) -> LawTemplate:
    """As one operand grows and the rest stay, the result never falls (or never rises)."""

    def holds(f: Function, *values: Any) -> Any:
        *before, moved = values
        old, new = f(*before), f(*before[:operand], moved, *before[operand + 1 :])
        if decreasing:
            old, new = new, old
        rises, falls = before[operand] <= moved, moved <= before[operand]
        return (rises <= (old <= new)) & (falls <= (new <= old))

    return LawTemplate("monotone", polymorphic(holds), lambda arity: [*range(arity), operand])


def bounded(low: Any, high: Any) -> LawTemplate:
    """`low <= f(*values) <= high`"""

    def holds(f: Function, *values: Any) -> Any:
        result = f(*values)
        return (low <= result) & (result <= high)

    return LawTemplate("bounded", polymorphic(holds))


def zero_product() -> LawTemplate:
    """`f(a, b) == 0` exactly when `a == 0` or `b == 0`."""
    return _binary("zero_product", 2, lambda f, a, b: (f(a, b) == 0) == ((a == 0) | (b == 0)))


def trichotomy() -> LawTemplate:
    """Exactly one of `f(a, b)`, `a == b` and `f(b, a)` is true."""
    return _binary(
        "trichotomy", 2, lambda f, a, b: 1 * (f(a, b) != 0) + (a == b) + (f(b, a) != 0) == 1
    )


def deterministic() -> LawTemplate:
    """Two calls with the same values give the same result."""
    return LawTemplate("deterministic", polymorphic(lambda f, *values: f(*values) == f(*values)))


def _first(count: int) -> Callable[[int], Iterable[int]]:
    return lambda arity: [0] * count


def _binary(name: str, count: int, holds: Function, *others: Function) -> LawTemplate:
    return LawTemplate(name, _using(holds, *others), _first(count), arity=2)


def _sided(name: str, element: Any, side: _Side, result: Function) -> LawTemplate:
    if side == "both":
        return _binary(
            name, 1, lambda f, a: (f(a, element) == result(a)) & (f(element, a) == result(a))
        )
    if side == "right":
        return _binary(f"right_{name}", 1, lambda f, a: f(a, element) == result(a))
    if side == "left":
        holds = polymorphic(lambda f, a: f(element, a) == result(a))
        return LawTemplate(f"left_{name}", holds, lambda arity: [1], arity=2)
    raise InputError(f"side must be 'left', 'right' or 'both', not {side!r}")


def _function(other: _Other) -> Function:
    if not isinstance(other, OpSpec) and not callable(other):
        raise InputError(f"expected a function or an OpSpec, not {other!r}")
    return other.reference if isinstance(other, OpSpec) else other


def _using(holds: Function, *others: Function) -> Function:
    """A law can run on arrays only if every function that it calls can."""
    return polymorphic(holds) if all(isinstance(g, Vectorised) for g in others) else holds
