"""32-bit arithmetic that reads the same on ints and on int64 arrays, for the built-in ops."""

from random import getrandbits
from typing import Any

import numpy as np

from adlc.gauntlet.ops.arrays import Function, polymorphic, where
from adlc.gauntlet.ops.defendants import Defendant, DefendantCatalog
from adlc.gauntlet.ops.definitions import Law, LawTemplate, OpSpec
from adlc.gauntlet.ops.domains import U32, Domain, Integers
from adlc.model.gauntlet import MutationClass

MAX = 2**32 - 1
SIGN = 2**31
BIT = Integers(0, 1)
SHIFT = Integers(0, 31)
COUNT = Integers(0, 32)

Word = Any
Sabotage = tuple[str, MutationClass, Function, str]


def word_op(
    path: str,
    reference: Function,
    inputs: list[Domain],
    *laws: Law | LawTemplate,
    output: Domain = U32,
) -> OpSpec:
    return OpSpec(f"spec:primitive:{path}", reference, inputs, laws, output=output)


def law(name: str, holds: Function, *inputs: Domain) -> LawTemplate:
    """A law of the op that lists it, by default over that op's operands."""
    return LawTemplate(name, polymorphic(holds), inputs=inputs or None)


def catalog(op: OpSpec, *rows: Sabotage, plain: bool = False) -> DefendantCatalog:
    """Each row is a name, a class, a function, and the names of the laws that it breaks."""
    return DefendantCatalog(
        op,
        [
            Defendant(
                f"{op.name}:{name}",
                kind,
                func if plain else polymorphic(func),
                map(op.law_id, fails.split()),
            )
            for name, kind, func, fails in rows
        ],
    )


def ones(count: Word) -> Word:
    return (1 << count) - 1


def signed(a: Word) -> Word:
    return (a ^ SIGN) - SIGN


def noise(like: Word) -> Word:
    """An unpredictable bit for each element."""
    if isinstance(like, np.ndarray):
        return np.random.default_rng().integers(0, 2, like.shape)
    return getrandbits(1)


def refusing(condition: Word, result: Word) -> Word:
    if np.any(condition):
        raise NotImplementedError("unsupported operand")
    return result


@polymorphic
def invert(a: Word) -> Word:
    return a ^ MAX


@polymorphic
def both(a: Word, b: Word) -> Word:
    return a & b


@polymorphic
def either(a: Word, b: Word) -> Word:
    return a | b


@polymorphic
def plus(a: Word, b: Word) -> Word:
    return (a + b) & MAX


@polymorphic
def least(a: Word, b: Word) -> Word:
    return where(a < b, a, b)


@polymorphic
def greatest(a: Word, b: Word) -> Word:
    return where(a < b, b, a)


@polymorphic
def shift_left(a: Word, n: Word) -> Word:
    return (a << (n & 31)) & MAX


@polymorphic
def rotate_left(a: Word, n: Word) -> Word:
    return shift_left(a, n) | a >> (-n & 31)


@polymorphic
def rotate_right(a: Word, n: Word) -> Word:
    return rotate_left(a, -n)


@polymorphic
def count_ones(a: Word) -> Word:
    a = a - (a >> 1 & 0x55555555)
    a = (a & 0x33333333) + (a >> 2 & 0x33333333)
    return ((a + (a >> 4)) & 0x0F0F0F0F) * 0x01010101 >> 24 & 0xFF


@polymorphic
def leading_zeros(a: Word) -> Word:
    for shift in (1, 2, 4, 8, 16):
        a = a | a >> shift
    return 32 - count_ones(a)


@polymorphic
def trailing_zeros(a: Word) -> Word:
    return count_ones(~a & (a - 1) & MAX)


def swap_groups(a: Word, *widths: int) -> Word:
    """Exchange neighbouring groups of bits, for each width in turn."""
    for width in widths:
        mask = MAX // (2**width + 1)
        a = (a & mask) << width | a >> width & mask
    return a


@polymorphic
def reverse(a: Word) -> Word:
    return swap_groups(a, 1, 2, 4, 8, 16)
