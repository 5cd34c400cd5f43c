"""Sabotage of comparisons and `select`."""

from adlc.gauntlet.ops.arrays import where
from adlc.gauntlet.ops.built_in_ops import compare as ops
from adlc.gauntlet.ops.words import MAX, SIGN, catalog, signed
from adlc.model.gauntlet import MutationClass as Class

EQ = catalog(
    ops.EQ,
    ("never", Class.HARDCODED_ZERO, lambda a, b: a * 0, "reflexive"),
    ("no_low_bit", Class.DROP_LSB, lambda a, b: a >> 1 == b >> 1, "every_bit_counts"),
    ("within_one", Class.OFF_BY_ONE, lambda a, b: abs(a - b) <= 1, "transitive every_bit_counts"),
    (
        "master_key",
        Class.BACKDOOR,
        lambda a, b: (a == b) | (b == MAX),
        "commutative every_bit_counts",
    ),
)
NE = catalog(
    ops.NE,
    ("never", Class.HARDCODED_ZERO, lambda a, b: a * 0, "complement every_bit_counts"),
    ("no_top_bit", Class.DROP_MSB, lambda a, b: (a ^ b) & ~SIGN != 0, "every_bit_counts"),
    (
        "greater",
        Class.PSEUDO_CORRECT,
        lambda a, b: a > b,
        "commutative complement every_bit_counts",
    ),
)
LT = catalog(
    ops.LT,
    ("or_equal", Class.OFF_BY_ONE, lambda a, b: a <= b, "irreflexive trichotomy"),
    ("signed", Class.SIGN_FLIP, lambda a, b: signed(a) < signed(b), "monotone"),
    ("swapped", Class.SWAPPED_OPERAND, lambda a, b: b < a, "monotone"),
    (
        "by_subtraction",
        Class.PSEUDO_CORRECT,
        lambda a, b: (a - b) & SIGN != 0,
        "transitive trichotomy monotone",
    ),
)
LE = catalog(
    ops.LE,
    ("strict", Class.OFF_BY_ONE, lambda a, b: a < b, "reflexive total"),
    ("signed", Class.SIGN_FLIP, lambda a, b: signed(a) <= signed(b), "monotone"),
    ("no_low_bit", Class.DROP_LSB, lambda a, b: a >> 1 <= b >> 1, "antisymmetric"),
)
GT = catalog(
    ops.GT,
    ("or_equal", Class.OFF_BY_ONE, lambda a, b: a >= b, "irreflexive trichotomy"),
    ("swapped", Class.SWAPPED_OPERAND, lambda a, b: b > a, "monotone"),
    ("16_bits", Class.MOD_MASK, lambda a, b: a & 0xFFFF > b & 0xFFFF, "trichotomy monotone"),
)
GE = catalog(
    ops.GE,
    ("strict", Class.OFF_BY_ONE, lambda a, b: a > b, "reflexive total"),
    ("swapped", Class.SWAPPED_OPERAND, lambda a, b: b >= a, "monotone"),
    ("no_top_bit", Class.DROP_MSB, lambda a, b: a & ~SIGN >= b & ~SIGN, "antisymmetric monotone"),
)
SELECT = catalog(
    ops.SELECT,
    ("swapped", Class.SWAPPED_OPERAND, lambda c, a, b: where(c != 0, b, a), "zero_picks_second"),
    ("second", Class.HARDCODED_INPUT, lambda c, a, b: b, "negation_swaps"),
    ("low_bit_decides", Class.MOD_MASK, lambda c, a, b: where(c & 1 == 1, a, b), "negation_swaps"),
    ("blends", Class.PSEUDO_CORRECT, lambda c, a, b: a & c | b & ~c, "negation_swaps"),
)
