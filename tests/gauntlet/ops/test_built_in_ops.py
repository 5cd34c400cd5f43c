import random

import numpy as np
import pytest

from adlc.gauntlet import MutationClass, full_catalog, op, run_gauntlet

M = 2**32 - 1
CATALOGS = {
    catalog.target_op_id.rpartition(":")[2]: catalog
    for catalog in full_catalog()
    if catalog.target_op_id.startswith("spec:primitive:")
}


def bits(a):
    return f"{a:032b}"


def inserted(a, b, at, n):
    low_first = list(reversed(bits(a)))
    low_first[at : at + n] = bits(b)[::-1][:n]
    return int("".join(reversed(low_first[:32])), 2)


# Written another way than the references, mostly on strings of digits.
MEANINGS = {
    "and": lambda a, b: a & b,
    "or": lambda a, b: a | b,
    "xor": lambda a, b: a ^ b,
    "not": lambda a: M - a,
    "shl": lambda a, n: a * 2**n % 2**32,
    "shr": lambda a, n: a // 2**n,
    "rotl": lambda a, n: int(bits(a)[n:] + bits(a)[:n], 2),
    "rotr": lambda a, n: int(bits(a)[32 - n :] + bits(a)[: 32 - n], 2),
    "clz": lambda a: 32 - a.bit_length(),
    "ctz": lambda a: 32 - len(bits(a).rstrip("0")),
    "popcount": int.bit_count,
    "reverse_bits": lambda a: int(bits(a)[::-1], 2),
    "extract_bits": lambda a, at, n: a // 2**at % 2**n,
    "insert_bits": inserted,
    "eq": lambda a, b: a == b,
    "ne": lambda a, b: a != b,
    "lt": lambda a, b: a < b,
    "le": lambda a, b: a <= b,
    "gt": lambda a, b: a > b,
    "ge": lambda a, b: a >= b,
    "select": lambda c, a, b: a if c else b,
    "add": lambda a, b: (a + b) % 2**32,
    "sub": lambda a, b: (a - b) % 2**32,
    "mul": lambda a, b: a * b % 2**32,
    "div": lambda a, b: a // b if b else 0,
    "mod": lambda a, b: a % b if b else 0,
    "min": min,
    "max": max,
    "abs": lambda a: min(a, 2**32 - a),
    "negate": lambda a: -a % 2**32,
    "clamp": lambda a, low, high: min(max(a, low), high),
}


def test_every_op_has_at_least_three_defendants():
    assert set(CATALOGS) == {*MEANINGS, "fnv1a"}
    assert min(map(len, CATALOGS.values())) >= 3


def test_every_class_that_suits_a_function_is_used():
    used = {member.mutation_class for catalog in CATALOGS.values() for member in catalog}
    assert used == set(list(MutationClass)[:13])


@pytest.mark.parametrize("name", CATALOGS)
def test_defendants_are_caught_exactly_as_listed(name):
    catalog = CATALOGS[name]
    report = run_gauntlet(op(name), catalog)
    assert report.is_pass
    assert report.findings == ()
    assert [ruling.caught_by for ruling in report.rulings] == [m.fails_laws for m in catalog]


@pytest.mark.parametrize("name", MEANINGS)
def test_references_are_right_on_ints_and_on_arrays(name):
    spec, chance = op(name), random.Random(1)
    pools = [[*d.boundaries(), *(d.draw(chance) for _ in range(99))] for d in spec.inputs]
    rows = [tuple(map(chance.choice, pools)) for _ in range(1000)]
    rows += [tuple(pool[0] for pool in pools)]
    wanted = [MEANINGS[name](*row) for row in rows]
    assert [spec.reference(*row) for row in rows] == wanted
    assert spec.reference(*np.array(rows).T).tolist() == wanted


@pytest.mark.parametrize(
    ("data", "digest"), [(b"", 0x811C9DC5), (b"a", 0xE40C292C), (b"foobar", 0xBF9CF968)]
)
def test_fnv1a_gives_the_published_digests(data, digest):
    assert op("fnv1a").reference(data) == digest
