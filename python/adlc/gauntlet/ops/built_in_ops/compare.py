"""Unsigned comparisons of 32-bit words, which give 1 or 0, and `select`."""

from adlc.gauntlet import laws
from adlc.gauntlet.ops.arrays import Function, polymorphic, where
from adlc.gauntlet.ops.definitions import LawTemplate, OpSpec
from adlc.gauntlet.ops.domains import U32
from adlc.gauntlet.ops.words import BIT, MAX, SHIFT, law, word_op


def _comparison(name: str, test: Function, *rules: LawTemplate) -> OpSpec:
    reference = polymorphic(lambda a, b: 1 * test(a, b))
    return word_op(f"compare:{name}", reference, [U32, U32], *rules, output=BIT)


_REFLEXIVE = laws.self_inverse(1).named("reflexive")
_IRREFLEXIVE = laws.self_inverse(0).named("irreflexive")
_TRANSITIVE = law("transitive", lambda f, a, b, c: f(a, b) & f(b, c) <= f(a, c), U32, U32, U32)
_TOTAL = law("total", lambda f, a, b: f(a, b) | f(b, a) == 1)
_ANTISYMMETRIC = law("antisymmetric", lambda f, a, b: f(a, b) & f(b, a) <= (a == b))
_STRICT = (_IRREFLEXIVE, _TRANSITIVE, laws.trichotomy())
_LOOSE = (_REFLEXIVE, _TRANSITIVE, _TOTAL, _ANTISYMMETRIC)
_FALLS, _RISES = laws.monotone(decreasing=True), laws.monotone()

EQ = _comparison(
    "eq",
    lambda a, b: a == b,
    _REFLEXIVE,
    laws.commutative(),
    _TRANSITIVE,
    law("every_bit_counts", lambda f, a, n: f(a, a ^ 1 << n) == 0, U32, SHIFT),
)
NE = _comparison(
    "ne",
    lambda a, b: a != b,
    _IRREFLEXIVE,
    laws.commutative(),
    laws.complement(polymorphic(lambda a: a ^ MAX), 1),
    law("every_bit_counts", lambda f, a, n: f(a, a ^ 1 << n) == 1, U32, SHIFT),
)
LT = _comparison("lt", lambda a, b: a < b, *_STRICT, _FALLS)
LE = _comparison("le", lambda a, b: a <= b, *_LOOSE, _FALLS)
GT = _comparison("gt", lambda a, b: a > b, *_STRICT, _RISES)
GE = _comparison("ge", lambda a, b: a >= b, *_LOOSE, _RISES)
SELECT = word_op(
    "compare:select",
    polymorphic(lambda condition, a, b: where(condition != 0, a, b)),
    [U32, U32, U32],
    law("zero_picks_second", lambda f, a, b: f(0, a, b) == b, U32, U32),
    law("idempotent", lambda f, c, a: f(c, a, a) == a, U32, U32),
    law("negation_swaps", lambda f, c, a, b: f(c, a, b) == f(1 * (c == 0), b, a)),
)
