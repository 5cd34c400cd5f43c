"""Saturating addition of bytes: an op, its laws, and sabotage that they must catch.

Try it with `adlc gauntlet ops examples/ops`. Then delete `laws.identity(0)` and try again:
`always_full` keeps every other law, so it escapes.
"""

from adlc.gauntlet import Law, MutationClass, OpSpec, defendant, laws

BYTE = range(256)


def saturating_add(a, b):
    return min(a + b, 255)


def counts_up(f, a):
    return f(a, 1) > a or a == 255


SATURATING_ADD = OpSpec(
    id="example:sat_add",
    reference=saturating_add,
    inputs=[BYTE, BYTE],
    output=BYTE,
    laws=[
        laws.commutative(),
        laws.associative(),
        laws.identity(0),
        laws.absorbing(255),
        Law("law:sat_add:counts_up", [BYTE], counts_up),
    ],
)


@defendant(SATURATING_ADD, MutationClass.PSEUDO_CORRECT, fails_laws=["identity"])
def always_full(a, b):
    return 255


@defendant(SATURATING_ADD, MutationClass.MOD_MASK, fails_laws=["absorbing"])
def wraps(a, b):
    return (a + b) % 256


@defendant(SATURATING_ADD, MutationClass.PSEUDO_CORRECT, fails_laws=["counts_up"])
def bitwise_or(a, b):
    return a | b
