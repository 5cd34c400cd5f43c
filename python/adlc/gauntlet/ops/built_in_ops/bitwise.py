"""Logic, shifts and rotations on 32-bit words."""

from adlc.gauntlet import laws
from adlc.gauntlet.ops.arrays import polymorphic
from adlc.gauntlet.ops.domains import U32, Integers
from adlc.gauntlet.ops.words import (
    MAX,
    SHIFT,
    both,
    either,
    invert,
    law,
    rotate_left,
    rotate_right,
    shift_left,
    word_op,
)

_NOT_LAST = Integers(0, 30)

AND = word_op(
    "bitwise:and",
    both,
    [U32, U32],
    laws.commutative(),
    laws.associative(),
    laws.identity(MAX),
    laws.absorbing(0),
    laws.idempotent(),
    laws.distributive(either),
    laws.de_morgan(invert, either),
    laws.complement(invert, 0),
    laws.absorption(either),
)
OR = word_op(
    "bitwise:or",
    either,
    [U32, U32],
    laws.commutative(),
    laws.associative(),
    laws.identity(0),
    laws.absorbing(MAX),
    laws.idempotent(),
    laws.distributive(both),
    laws.de_morgan(invert, both),
    laws.complement(invert, MAX),
    laws.absorption(both),
)
XOR = word_op(
    "bitwise:xor",
    polymorphic(lambda a, b: a ^ b),
    [U32, U32],
    laws.commutative(),
    laws.associative(),
    laws.identity(0),
    laws.self_inverse(0),
    laws.complement(invert, MAX),
    law("cancels", lambda f, a, b: f(f(a, b), b) == a),
    laws.deterministic(),
)
NOT = word_op(
    "bitwise:not",
    invert,
    [U32],
    laws.involution(),
    laws.monotone(decreasing=True),
    law("disjoint", lambda f, a: f(a) & a == 0),
    law("de_morgan", lambda f, a, b: f(a & b) == f(a) | f(b), U32, U32),
)
SHL = word_op(
    "bitwise:shl",
    shift_left,
    [U32, SHIFT],
    laws.identity(0, "right"),
    laws.absorbing(0, "left"),
    law("doubles", lambda f, a, n: f(a, n + 1) == 2 * f(a, n) & MAX, U32, _NOT_LAST),
    law("linear", lambda f, a, b, n: f(a ^ b, n) == f(a, n) ^ f(b, n), U32, U32, SHIFT),
)
SHR = word_op(
    "bitwise:shr",
    polymorphic(lambda a, n: a >> (n & 31)),
    [U32, SHIFT],
    laws.identity(0, "right"),
    laws.absorbing(0, "left"),
    laws.monotone(),
    law("halves", lambda f, a, n: f(a, n + 1) == f(a, n) // 2, U32, _NOT_LAST),
)
_ROTATION = (
    laws.identity(0, "right"),
    laws.absorbing(MAX, "left"),
    law("composes", lambda f, a, m, n: f(f(a, m), n) == f(a, (m + n) % 32), U32, SHIFT, SHIFT),
)
ROTL = word_op("bitwise:rotl", rotate_left, [U32, SHIFT], *_ROTATION, laws.inverse_of(rotate_right))
ROTR = word_op("bitwise:rotr", rotate_right, [U32, SHIFT], *_ROTATION, laws.inverse_of(rotate_left))
