"""Wrapping arithmetic on 32-bit words. Dividing by zero gives 0, as does its remainder."""

from adlc.gauntlet import laws
from adlc.gauntlet.ops.arrays import polymorphic, where
from adlc.gauntlet.ops.domains import U32, Integers
from adlc.gauntlet.ops.words import MAX, SIGN, Word, greatest, law, least, plus, signed, word_op

# Products of these never wrap.
_HALF = Integers(0, 2**16 - 1)
_DIVISOR = Integers(1, MAX)


@polymorphic
def negated(a: Word) -> Word:
    return -a & MAX


@polymorphic
def quotient(a: Word, b: Word) -> Word:
    return where(b == 0, 0, a // (b + (b == 0)))


@polymorphic
def remainder(a: Word, b: Word) -> Word:
    return a % (b + (b == 0))


_BY_ZERO = laws.absorbing(0, "right")

ADD = word_op(
    "arith:add",
    plus,
    [U32, U32],
    laws.commutative(),
    laws.associative(),
    laws.identity(0),
    laws.complement(negated, 0),
    law("successor", lambda f, a, b: f(a, (b + 1) & MAX) == (f(a, b) + 1) & MAX),
)
SUB = word_op(
    "arith:sub",
    polymorphic(lambda a, b: (a - b) & MAX),
    [U32, U32],
    laws.identity(0, "right"),
    laws.self_inverse(0),
    laws.inverse_of(plus),
    law("anticommutative", lambda f, a, b: f(a, b) == negated(f(b, a))),
)
MUL = word_op(
    "arith:mul",
    polymorphic(lambda a, b: a * b & MAX),
    [U32, U32],
    laws.commutative(),
    laws.associative(),
    laws.identity(1),
    laws.absorbing(0),
    laws.distributive(plus),
    laws.zero_product().over(_HALF, _HALF),
)
DIV = word_op(
    "arith:div",
    quotient,
    [U32, U32],
    laws.identity(1, "right"),
    _BY_ZERO,
    laws.self_inverse(1).over(_DIVISOR),
    laws.inverse_of(polymorphic(lambda a, b: a * b)).over(_HALF, Integers(1, 2**16)),
    laws.monotone(),
    law("rounds_down", lambda f, a, b: (a - f(a, b) * b) // b == 0, U32, _DIVISOR),
)
MOD = word_op(
    "arith:mod",
    remainder,
    [U32, U32],
    laws.self_inverse(0),
    _BY_ZERO,
    law("below_divisor", lambda f, a, b: f(a, b) < b, U32, _DIVISOR),
    law("keeps_small", lambda f, a, b: (a >= b) | (f(a, b) == a)),
    law("periodic", lambda f, a, b: (a < b) | (f(a, b) == f((a - b) & MAX, b))),
)
_LATTICE = (laws.commutative(), laws.associative(), laws.idempotent(), laws.monotone())
MIN = word_op(
    "arith:min",
    least,
    [U32, U32],
    *_LATTICE,
    laws.identity(MAX),
    laws.absorbing(0),
    laws.absorption(greatest),
)
MAXIMUM = word_op(
    "arith:max",
    greatest,
    [U32, U32],
    *_LATTICE,
    laws.identity(0),
    laws.absorbing(MAX),
    laws.absorption(least),
)
ABS = word_op(
    "arith:abs",
    polymorphic(lambda a: abs(signed(a))),
    [U32],
    laws.idempotent(),
    laws.bounded(0, SIGN),
    law("even", lambda f, a: f(negated(a)) == f(a)),
    law("keeps_positive", lambda f, a: f(a) == a, Integers(0, SIGN - 1)),
)
NEGATE = word_op(
    "arith:negate",
    negated,
    [U32],
    laws.involution(),
    law("cancels", lambda f, a: plus(a, f(a)) == 0),
    law("additive", lambda f, a, b: f(plus(a, b)) == plus(f(a), f(b)), U32, U32),
)
CLAMP = word_op(
    "arith:clamp",
    polymorphic(lambda a, low, high: least(greatest(a, low), high)),
    [U32, U32, U32],
    laws.monotone(),
    law("at_least_low", lambda f, a, low, high: (low > high) | (f(a, low, high) >= low)),
    law("at_most_high", lambda f, a, low, high: f(a, low, high) <= high),
    law("keeps_inside", lambda f, a, low, high: (a < low) | (a > high) | (f(a, low, high) == a)),
)
