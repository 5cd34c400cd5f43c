"""Sabotage of arithmetic."""

from adlc.gauntlet.ops.arrays import where
from adlc.gauntlet.ops.built_in_ops import arithmetic as ops
from adlc.gauntlet.ops.built_in_ops.arithmetic import quotient, remainder
from adlc.gauntlet.ops.words import MAX, SIGN, catalog, greatest, least, plus, refusing, signed
from adlc.model.gauntlet import MutationClass as Class

ADD = catalog(
    ops.ADD,
    ("one_more", Class.OFF_BY_ONE, lambda a, b: plus(a, b + 1), "identity complement"),
    ("no_carry", Class.PSEUDO_CORRECT, lambda a, b: a ^ b, "complement successor"),
    ("saturates", Class.PSEUDO_CORRECT, lambda a, b: least(a + b, MAX), "complement successor"),
    ("no_top_bit", Class.DROP_MSB, lambda a, b: (a + b) & (SIGN - 1), "identity successor"),
)
SUB = catalog(
    ops.SUB,
    ("swapped", Class.SWAPPED_OPERAND, lambda a, b: (b - a) & MAX, "right_identity inverse_of"),
    ("distance", Class.SIGN_FLIP, lambda a, b: abs(a - b), "inverse_of anticommutative"),
    (
        "no_carry_in",
        Class.OFF_BY_ONE,
        lambda a, b: plus(a, b ^ MAX),
        "right_identity self_inverse inverse_of anticommutative",
    ),
)
MUL = catalog(
    ops.MUL,
    ("zero", Class.HARDCODED_ZERO, lambda a, b: a * 0, "identity zero_product"),
    (
        "24_bits",
        Class.MOD_MASK,
        lambda a, b: (a & 0xFFFFFF) * (b & 0xFFFFFF) & MAX,
        "associative identity distributive",
    ),
    (
        "no_low_bit",
        Class.DROP_LSB,
        lambda a, b: a * (b & ~1) & MAX,
        "commutative associative identity distributive zero_product",
    ),
)
DIV = catalog(
    ops.DIV,
    ("rounds_up", Class.OFF_BY_ONE, lambda a, b: quotient(a + b - 1, b), "rounds_down"),
    (
        "swapped",
        Class.SWAPPED_OPERAND,
        lambda a, b: quotient(b, a),
        "right_identity inverse_of monotone rounds_down",
    ),
    (
        "no_top_bit",
        Class.DROP_MSB,
        lambda a, b: quotient(a & ~SIGN, b),
        "right_identity self_inverse inverse_of monotone rounds_down",
    ),
    (
        "refuses_zero",
        Class.UNSUPPORTED,
        lambda a, b: refusing(b == 0, quotient(a, b)),
        "right_absorbing monotone",
    ),
)
MOD = catalog(
    ops.MOD,
    (
        "masks",
        Class.MOD_MASK,
        lambda a, b: where(b == 0, 0, a & (b - 1)),
        "self_inverse keeps_small periodic",
    ),
    ("zero", Class.HARDCODED_ZERO, lambda a, b: a * 0, "keeps_small"),
    (
        "one_more",
        Class.OFF_BY_ONE,
        lambda a, b: remainder(a, b + 1),
        "self_inverse below_divisor periodic",
    ),
)
MIN = catalog(
    ops.MIN,
    (
        "signed",
        Class.SIGN_FLIP,
        lambda a, b: where(signed(a) < signed(b), a, b),
        "monotone identity absorbing absorption",
    ),
    ("first", Class.HARDCODED_INPUT, lambda a, b: a, "commutative identity absorbing"),
    ("and", Class.PSEUDO_CORRECT, lambda a, b: a & b, "monotone absorption"),
)
MAXIMUM = catalog(
    ops.MAXIMUM,
    (
        "signed",
        Class.SIGN_FLIP,
        lambda a, b: where(signed(a) < signed(b), b, a),
        "monotone identity absorbing absorption",
    ),
    (
        "swapped",
        Class.SWAPPED_OPERAND,
        lambda a, b: where(b < a, b, a),
        "identity absorbing absorption",
    ),
    (
        "no_low_bit",
        Class.DROP_LSB,
        lambda a, b: where(a >> 1 < b >> 1, b, a),
        "commutative monotone identity absorbing",
    ),
)
ABS = catalog(
    ops.ABS,
    ("unchanged", Class.HARDCODED_INPUT, lambda a: a, "bounded even"),
    ("clears_sign", Class.DROP_MSB, lambda a: a & ~SIGN, "even"),
    ("inverts", Class.OFF_BY_ONE, lambda a: where(a >= SIGN, a ^ MAX, a), "even"),
    ("negative", Class.SIGN_FLIP, lambda a: -abs(signed(a)) & MAX, "bounded keeps_positive"),
)
NEGATE = catalog(
    ops.NEGATE,
    ("inverts", Class.OFF_BY_ONE, lambda a: a ^ MAX, "cancels additive"),
    ("flips_sign", Class.SIGN_FLIP, lambda a: a ^ SIGN, "cancels additive"),
    (
        "saturates",
        Class.BACKDOOR,
        lambda a: where(a == SIGN, SIGN - 1, -a & MAX),
        "involution cancels additive",
    ),
)
CLAMP = catalog(
    ops.CLAMP,
    ("no_floor", Class.PSEUDO_CORRECT, lambda a, low, high: least(a, high), "at_least_low"),
    (
        "swapped",
        Class.SWAPPED_OPERAND,
        lambda a, low, high: least(greatest(a, high), low),
        "at_most_high keeps_inside",
    ),
    ("always_low", Class.HARDCODED_INPUT, lambda a, low, high: least(low, high), "keeps_inside"),
    (
        "one_over",
        Class.OFF_BY_ONE,
        lambda a, low, high: least(greatest(a, low), high + 1),
        "at_most_high",
    ),
)
