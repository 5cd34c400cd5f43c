import operator

import pytest

from adlc.gauntlet import OpSpec, laws, verify_laws
from adlc.model.errors import InputError

NIBBLE = range(16)


def invert(a):
    return 15 - a


# The law, its name, a function that keeps it, one that breaks it, and the smallest proof.
BINARY = [
    (laws.commutative(), "commutative", max, operator.sub, (0, 1)),
    (laws.associative(), "associative", max, operator.sub, (0, 0, 1)),
    (laws.identity(0), "identity", max, operator.sub, (1,)),
    (laws.identity(0, "right"), "right_identity", operator.sub, lambda a, b: b, (1,)),
    (laws.identity(0, "left"), "left_identity", lambda a, b: b, operator.sub, (1,)),
    (laws.absorbing(0), "absorbing", min, lambda a, b: a, (1,)),
    (laws.absorbing(0, "left"), "left_absorbing", lambda a, b: a, lambda a, b: b, (1,)),
    (laws.absorbing(0, "right"), "right_absorbing", lambda a, b: b, lambda a, b: a, (1,)),
    (laws.idempotent(), "idempotent", max, operator.add, (1,)),
    (laws.self_inverse(), "self_inverse", operator.xor, max, (1,)),
    (laws.inverse_of(operator.add), "inverse_of", operator.sub, operator.xor, (1, 1)),
    (laws.distributive(operator.add), "distributive", operator.mul, operator.add, (1, 0, 0)),
    (laws.de_morgan(invert, operator.or_), "de_morgan", operator.and_, min, (1, 2)),
    (laws.complement(invert, 0), "complement", operator.and_, min, (1,)),
    (laws.absorption(max), "absorption", min, max, (0, 1)),
    (laws.monotone(), "monotone", operator.sub, operator.xor, (0, 1, 1)),
    (laws.monotone(1, decreasing=True), "monotone", operator.sub, operator.add, (0, 0, 1)),
    (laws.bounded(0, 15), "bounded", max, operator.add, (1, 15)),
    (laws.zero_product(), "zero_product", operator.mul, operator.and_, (1, 2)),
    (laws.trichotomy(), "trichotomy", operator.lt, operator.le, (0, 0)),
]
UNARY = [
    (laws.involution(), "involution", invert, lambda a: a // 2, (1,)),
    (laws.idempotent(), "idempotent", lambda a: a & 6, invert, (0,)),
    (laws.inverse_of(lambda a: 2 * a), "inverse_of", lambda a: a // 2, abs, (1,)),
]


@pytest.mark.parametrize(
    ("arity", "law", "name", "keeps", "breaks", "proof"),
    [(2, *row) for row in BINARY] + [(1, *row) for row in UNARY],
)
def test_a_law_tells_who_keeps_it_from_who_breaks_it(arity, law, name, keeps, breaks, proof):
    spec = OpSpec("test:f", keeps, [NIBBLE] * arity, [law])
    assert verify_laws(spec, keeps) == []
    [violation] = verify_laws(spec, breaks)
    assert (violation.law_id, violation.counterexample) == (f"law:f:{name}", proof)


def test_a_law_can_be_renamed_and_narrowed():
    law = laws.identity(9).named("nine").over(range(10))
    spec = OpSpec("min", min, [NIBBLE, NIBBLE], [law, laws.identity(9)])
    assert [violation.law_id for violation in verify_laws(spec, min)] == ["law:min:identity"]


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda: OpSpec("f", invert, [NIBBLE], [laws.commutative()]), "does not fit an op of 1"),
        (lambda: OpSpec("f", invert, [NIBBLE], [laws.monotone(3)]), "does not fit"),
        (lambda: OpSpec("f", invert, [NIBBLE], [laws.involution]), "is not a law"),
        (lambda: OpSpec("f", invert, [NIBBLE], [laws.involution()] * 2), "two laws with the id"),
        (lambda: OpSpec("f", invert, [NIBBLE] * 2, []), "must take 2 arguments"),
        (lambda: OpSpec("f", invert, [1, 2, 3], []), "1 is not a domain"),
        (lambda: laws.identity(0, "up"), "side must be"),
    ],
)
def test_a_wrong_declaration_says_what_is_wrong(declare, message):
    with pytest.raises(InputError, match=message):
        declare()
