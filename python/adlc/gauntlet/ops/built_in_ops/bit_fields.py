"""Counting, reversing, extracting and inserting the bits of 32-bit words."""

from adlc.gauntlet import laws
from adlc.gauntlet.ops.arrays import polymorphic
from adlc.gauntlet.ops.domains import U32
from adlc.gauntlet.ops.words import (
    COUNT,
    MAX,
    SHIFT,
    SIGN,
    Word,
    count_ones,
    law,
    leading_zeros,
    ones,
    reverse,
    trailing_zeros,
    word_op,
)


@polymorphic
def extract(a: Word, offset: Word, count: Word) -> Word:
    return a >> offset & ones(count)


def field(offset: Word, count: Word) -> Word:
    """The mask of `count` bits from `offset` up, cut off at the top of the word."""
    return ones(count) << offset & MAX


@polymorphic
def insert(a: Word, bits: Word, offset: Word, count: Word) -> Word:
    mask = field(offset, count)
    return a & ~mask | bits << offset & mask


_ZERO_IS_32 = law("zero_is_32", lambda f, a: (f(a) == 32) == (a == 0))

CLZ = word_op(
    "bitwise:clz",
    leading_zeros,
    [U32],
    laws.bounded(0, 32),
    laws.monotone(decreasing=True),
    _ZERO_IS_32,
    law("halving_adds_one", lambda f, a: f(a >> 1) == f(a) + (a != 0)),
)
CTZ = word_op(
    "bitwise:ctz",
    trailing_zeros,
    [U32],
    laws.bounded(0, 32),
    _ZERO_IS_32,
    law("odd_is_0", lambda f, a: f(a | 1) == 0),
    law("doubling_adds_one", lambda f, a: f(2 * a & MAX) == f(a) + (a != 0)),
)
POPCOUNT = word_op(
    "bitwise:popcount",
    count_ones,
    [U32],
    laws.bounded(0, 32),
    law("complement", lambda f, a: f(a) + f(a ^ MAX) == 32),
    law("additive", lambda f, a, b: f(a & b) + f(a & ~b) == f(a), U32, U32),
    law("single_bit", lambda f, n: f(1 << n) == 1, SHIFT),
)
REVERSE_BITS = word_op(
    "bitwise:reverse_bits",
    reverse,
    [U32],
    laws.involution(),
    law("mirrors_shifts", lambda f, a: f(a >> 1) == f(a) << 1 & MAX),
    law("swaps_ends", lambda f, a: (f(a) >= SIGN) == (a & 1 == 1)),
    law("keeps_popcount", lambda f, a: count_ones(f(a)) == count_ones(a)),
)
EXTRACT_BITS = word_op(
    "bitwise:extract_bits",
    extract,
    [U32, SHIFT, COUNT],
    law("whole_word", lambda f, a: f(a, 0, 32) == a, U32),
    law("fits", lambda f, a, at, n: f(a, at, n) >> n == 0),
    law("offset_shifts", lambda f, a, at, n: f(a, at, n) == f(a >> at, 0, n)),
    law("splits", lambda f, a, n: f(a, 0, n) + (f(a, n, 32 - n) << n) == a, U32, SHIFT),
)
INSERT_BITS = word_op(
    "bitwise:insert_bits",
    insert,
    [U32, U32, SHIFT, COUNT],
    law("whole_word", lambda f, a, b: f(a, b, 0, 32) == b, U32, U32),
    law("keeps_the_rest", lambda f, a, b, at, n: (f(a, b, at, n) ^ a) & ~field(at, n) == 0),
    law(
        "reads_back",
        lambda f, a, b, at, n: extract(f(a, b, at, n), at, n) == b & field(at, n) >> at,
    ),
    law("writes_back", lambda f, a, at, n: f(a, extract(a, at, n), at, n) == a, U32, SHIFT, COUNT),
)
