"""Sabotage of logic, shifts and rotations."""

from adlc.gauntlet.ops.arrays import where
from adlc.gauntlet.ops.built_in_ops import bitwise as ops
from adlc.gauntlet.ops.words import MAX, SIGN, catalog, noise, rotate_left, rotate_right, signed
from adlc.model.gauntlet import MutationClass as Class

AND = catalog(
    ops.AND,
    ("zero", Class.HARDCODED_ZERO, lambda a, b: a * 0, "identity idempotent de_morgan absorption"),
    (
        "first",
        Class.HARDCODED_INPUT,
        lambda a, b: a,
        "commutative identity absorbing de_morgan complement",
    ),
    (
        "no_low_bit",
        Class.DROP_LSB,
        lambda a, b: a & b & ~1,
        "identity idempotent de_morgan absorption",
    ),
    (
        "no_top_bit",
        Class.DROP_MSB,
        lambda a, b: a & b & ~SIGN,
        "identity idempotent de_morgan absorption",
    ),
    (
        "minimum",
        Class.PSEUDO_CORRECT,
        lambda a, b: where(a < b, a, b),
        "distributive de_morgan complement",
    ),
)
OR = catalog(
    ops.OR,
    (
        "xor",
        Class.PSEUDO_CORRECT,
        lambda a, b: a ^ b,
        "absorbing idempotent distributive de_morgan absorption",
    ),
    (
        "second",
        Class.HARDCODED_INPUT,
        lambda a, b: b,
        "commutative identity absorbing de_morgan complement absorption",
    ),
    (
        "16_bits",
        Class.MOD_MASK,
        lambda a, b: (a | b) & 0xFFFF,
        "identity absorbing idempotent de_morgan complement absorption",
    ),
    (
        "forgets_42",
        Class.BACKDOOR,
        lambda a, b: where(a == 42, b, a | b),
        "commutative associative identity de_morgan complement absorption",
    ),
)
XOR = catalog(
    ops.XOR,
    ("or", Class.PSEUDO_CORRECT, lambda a, b: a | b, "self_inverse cancels"),
    ("no_low_bit", Class.DROP_LSB, lambda a, b: (a ^ b) & ~1, "identity complement cancels"),
    (
        "flipped_sign",
        Class.SIGN_FLIP,
        lambda a, b: a ^ b ^ SIGN,
        "identity self_inverse complement",
    ),
    (
        "loose_bit",
        Class.NONDETERMINISTIC,
        lambda a, b: a ^ b ^ noise(a),
        "commutative associative identity self_inverse complement cancels deterministic",
    ),
)
NOT = catalog(
    ops.NOT,
    ("unchanged", Class.HARDCODED_INPUT, lambda a: a, "monotone disjoint de_morgan"),
    ("negates", Class.OFF_BY_ONE, lambda a: -a & MAX, "monotone disjoint de_morgan"),
    ("no_top_bit", Class.DROP_MSB, lambda a: ~a & (SIGN - 1), "involution monotone"),
)
SHL = catalog(
    ops.SHL,
    ("one_more", Class.OFF_BY_ONE, lambda a, n: 2 * (a << n) & MAX, "right_identity"),
    ("count_mod_16", Class.MOD_MASK, lambda a, n: a << (n & 15) & MAX, "doubles"),
    (
        "swapped",
        Class.SWAPPED_OPERAND,
        lambda a, n: n << (a & 31) & MAX,
        "right_identity left_absorbing doubles linear",
    ),
    ("rotates", Class.PSEUDO_CORRECT, lambda a, n: rotate_left(a, n), "doubles"),
)
SHR = catalog(
    ops.SHR,
    ("one_more", Class.OFF_BY_ONE, lambda a, n: a >> (n + 1), "right_identity"),
    ("arithmetic", Class.SIGN_FLIP, lambda a, n: signed(a) >> n & MAX, "halves"),
    ("count_mod_16", Class.MOD_MASK, lambda a, n: a >> (n & 15), "halves"),
)
ROTL = catalog(
    ops.ROTL,
    (
        "shifts",
        Class.PSEUDO_CORRECT,
        lambda a, n: a << n & MAX,
        "left_absorbing composes inverse_of",
    ),
    ("rightwards", Class.SIGN_FLIP, lambda a, n: rotate_right(a, n), "inverse_of"),
    (
        "one_more",
        Class.OFF_BY_ONE,
        lambda a, n: rotate_left(a, n + 1),
        "right_identity composes inverse_of",
    ),
)
ROTR = catalog(
    ops.ROTR,
    ("shifts", Class.PSEUDO_CORRECT, lambda a, n: a >> n, "left_absorbing composes inverse_of"),
    ("unchanged", Class.HARDCODED_INPUT, lambda a, n: a, "inverse_of"),
    ("count_mod_16", Class.MOD_MASK, lambda a, n: rotate_right(a, n & 15), "composes inverse_of"),
)
