"""Sabotage of counting, reversing, extracting and inserting bits."""

from adlc.gauntlet.ops.arrays import where
from adlc.gauntlet.ops.built_in_ops import bit_fields as ops
from adlc.gauntlet.ops.built_in_ops.bit_fields import extract, field, insert
from adlc.gauntlet.ops.words import (
    MAX,
    SIGN,
    catalog,
    count_ones,
    leading_zeros,
    refusing,
    reverse,
    swap_groups,
    trailing_zeros,
)
from adlc.model.gauntlet import MutationClass as Class

CLZ = catalog(
    ops.CLZ,
    ("one_more", Class.OFF_BY_ONE, lambda a: leading_zeros(a) + 1, "bounded zero_is_32"),
    (
        "zero_gives_0",
        Class.MOD_MASK,
        lambda a: leading_zeros(a) & 31,
        "monotone zero_is_32 halving_adds_one",
    ),
    (
        "no_top_bit",
        Class.DROP_MSB,
        lambda a: leading_zeros(a & ~SIGN),
        "monotone zero_is_32 halving_adds_one",
    ),
    (
        "refuses_zero",
        Class.UNSUPPORTED,
        lambda a: refusing(a == 0, leading_zeros(a)),
        "bounded monotone zero_is_32 halving_adds_one",
    ),
)
CTZ = catalog(
    ops.CTZ,
    (
        "from_one",
        Class.OFF_BY_ONE,
        lambda a: where(a == 0, 32, trailing_zeros(a) + 1),
        "zero_is_32 odd_is_0 doubling_adds_one",
    ),
    (
        "no_low_bit",
        Class.DROP_LSB,
        lambda a: trailing_zeros(a & ~1),
        "zero_is_32 odd_is_0 doubling_adds_one",
    ),
    (
        "16_bits",
        Class.MOD_MASK,
        lambda a: trailing_zeros(a & 0xFFFF),
        "zero_is_32 doubling_adds_one",
    ),
)
POPCOUNT = catalog(
    ops.POPCOUNT,
    ("no_low_bit", Class.DROP_LSB, lambda a: count_ones(a >> 1), "complement single_bit"),
    ("no_top_bit", Class.DROP_MSB, lambda a: count_ones(a & ~SIGN), "complement single_bit"),
    ("five_bit_sum", Class.MOD_MASK, lambda a: count_ones(a) & 31, "complement additive"),
    ("counts_zeros", Class.SIGN_FLIP, lambda a: 32 - count_ones(a), "additive single_bit"),
)
REVERSE_BITS = catalog(
    ops.REVERSE_BITS,
    ("unchanged", Class.HARDCODED_INPUT, lambda a: a, "mirrors_shifts swaps_ends"),
    (
        "bytes_only",
        Class.PSEUDO_CORRECT,
        lambda a: swap_groups(a, 8, 16),
        "mirrors_shifts swaps_ends",
    ),
    (
        "31_bits",
        Class.OFF_BY_ONE,
        lambda a: reverse(a) >> 1,
        "involution mirrors_shifts swaps_ends keeps_popcount",
    ),
)
EXTRACT_BITS = catalog(
    ops.EXTRACT_BITS,
    ("one_more", Class.OFF_BY_ONE, lambda a, at, n: extract(a, at, n + 1), "fits splits"),
    (
        "swapped",
        Class.SWAPPED_OPERAND,
        lambda a, at, n: extract(a, n, at),
        "whole_word fits offset_shifts splits",
    ),
    ("count_mod_32", Class.MOD_MASK, lambda a, at, n: extract(a, at, n & 31), "whole_word splits"),
)
INSERT_BITS = catalog(
    ops.INSERT_BITS,
    ("unchanged", Class.HARDCODED_INPUT, lambda a, b, at, n: a, "whole_word reads_back"),
    (
        "never_clears",
        Class.PSEUDO_CORRECT,
        lambda a, b, at, n: a | insert(0, b, at, n),
        "whole_word reads_back",
    ),
    (
        "spills",
        Class.MOD_MASK,
        lambda a, b, at, n: a & ~field(at, n) | b << at & MAX,
        "keeps_the_rest",
    ),
    (
        "swapped",
        Class.SWAPPED_OPERAND,
        lambda a, b, at, n: insert(b, a, at, n),
        "whole_word keeps_the_rest reads_back writes_back",
    ),
)
