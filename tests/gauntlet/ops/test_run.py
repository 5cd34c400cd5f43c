import asyncio
from dataclasses import replace
from functools import partial

import pytest

from adlc.gauntlet import (
    Defendant,
    DefendantCatalog,
    Finding,
    Law,
    MutationClass,
    OpSpec,
    laws,
    op,
    run_gauntlet,
    vectorised,
)
from adlc.model.errors import InputError

NIBBLE = range(16)
AND = OpSpec(
    id="test:and",
    reference=lambda a, b: a & b,
    inputs=[NIBBLE, NIBBLE],
    laws=[laws.commutative(), laws.identity(15)],
)


def zero(*fails_laws):
    return Defendant("zero", MutationClass.HARDCODED_ZERO, lambda a, b: 0, fails_laws)


def run(spec, *defendants, **options):
    return run_gauntlet(spec, DefendantCatalog(spec.id, defendants), **options)


def test_a_plain_function_is_caught_by_a_built_in_op():
    report = run(op("spec:primitive:bitwise:and"), zero("law:and:identity"))
    assert report.is_pass
    assert {finding.kind for finding in report.findings} == {"over_catch"}


def test_an_exact_catch_has_no_findings_and_shows_its_proof():
    report = run(AND, zero("law:and:identity"))
    assert (report.is_pass, report.findings) == (True, ())
    assert report.rulings[0].witness == "law:and:identity fails at (1): f(1, 15) = 0, f(15, 1) = 0"
    assert "test_run.py:" in report.rulings[0].location


def test_over_and_under_catches_only_inform():
    report = run(AND, zero("commutative"))
    assert report.is_pass
    assert report.findings == (
        Finding("over_catch", "zero", "law:and:identity"),
        Finding("under_catch", "zero", "law:and:commutative"),
    )


@pytest.mark.parametrize("kept", [0, 1])
def test_without_its_law_a_defendant_escapes_with_a_witness(kept):
    report = run(replace(AND, laws=AND.laws[:kept]), zero("law:and:identity"))
    assert not report.is_pass
    assert report.findings == (Finding("escaped", "zero"),)
    assert report.rulings[0].witness == "f(1, 1) = 0, where the reference gives 1"
    assert "law:and:identity is not a law of this op" in report.rulings[0].note


def test_a_defendant_equal_to_the_reference_escapes_and_is_said_to_be_equal():
    [ruling] = run(AND, Defendant("same", "swapped_operand", lambda a, b: b & a)).rulings
    assert (ruling.outcome, ruling.witness) == ("escaped", None)
    assert "no input was found" in ruling.note


@pytest.mark.parametrize(
    ("spec", "defendants", "problem"),
    [
        (AND, [], "no defendants"),
        (replace(AND, reference=max), [zero()], "reference is rejected: law:and:identity fails"),
        (replace(AND, laws=[Law("x", [[]], lambda f, a: True)]), [zero()], "checked nothing"),
        (replace(AND, laws=[Law("x", [NIBBLE], lambda f, a: f.x)]), [zero()], "AttributeError"),
    ],
)
def test_what_cannot_be_judged_is_no_pass(spec, defendants, problem):
    report = run(spec, *defendants)
    assert not report.is_pass
    assert problem in report.problems[0]
    assert all(ruling.outcome == "inconclusive" for ruling in report.rulings)


def test_a_law_that_crashes_on_a_defendant_neither_catches_it_nor_passes():
    fragile = Law("fragile", [range(1, 16)], lambda f, a: a // f(a, a) == 1)
    alone = run(replace(AND, laws=[fragile]), zero())
    assert (alone.is_pass, alone.rulings[0].outcome) == (False, "inconclusive")
    helped = run(replace(AND, laws=[fragile, *AND.laws]), zero())
    assert (helped.is_pass, helped.rulings[0].caught_by) == (False, ("law:and:identity",))


def test_another_prosecutor_takes_the_place_of_the_laws():
    def examples(spec, func):
        return [] if func(6, 3) == 2 else ["six_and_three"]

    narrow = Defendant("narrow", MutationClass.DROP_MSB, lambda a, b: a & b & 7)
    report = run(AND, zero("six_and_three"), narrow, prosecutor=examples)
    assert report.findings == (Finding("escaped", "narrow"),)
    assert not run(AND, zero(), prosecutor=lambda spec, func: ["rejects_all"]).is_pass


def test_a_report_refuses_to_be_a_truth_value():
    with pytest.raises(TypeError, match="is_pass"):
        bool(run(AND))


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda: run(AND, zero(), zero()), "two defendants with the id 'zero'"),
        (lambda: run(AND, zero("law:and:identiy")), "'law:and:identiy' in fails_laws, but"),
        (lambda: run(AND, Defendant("x", "Backdoor", lambda a: a)), "x must take 2 arguments"),
        (lambda: run(AND, zero(), prosecutor=lambda spec, func: True), "a Prosecutor returns"),
        (lambda: run_gauntlet(AND, DefendantCatalog("or", [zero()])), "is for or, not"),
        (lambda: Defendant("x", "Typo", max), "not a mutation class"),
        (lambda: Law("x", [NIBBLE], lambda a: True), "must take 2 arguments"),
        (lambda: op("popcnt"), "Did you mean spec:primitive:bitwise:popcount"),
    ],
)
def test_a_mistake_is_named(act, message):
    with pytest.raises(InputError, match=message):
        act()


def test_a_defendant_with_a_typo_is_not_counted_as_caught():
    typo = Defendant("typo", MutationClass.PSEUDO_CORRECT, lambda a, b: mni(a, b))  # noqa: F821
    report = run(AND, zero("identity"), typo)
    assert [ruling.outcome for ruling in report.rulings] == ["caught", "inconclusive"]
    assert not report.is_pass
    assert "name 'mni' is not defined" in report.problems[0]


async def later(a, b):
    return a & b


async def streamed(a, b):
    yield a & b


def yielded(a, b):
    yield a & b


class Later:
    async def __call__(self, a, b):
        return a & b


ASYNC = [later, streamed, Later(), partial(later), vectorised(later)]
HIDDEN = [lambda a, b: later(a, b), lambda a, b: streamed(a, b), vectorised(lambda *v: later(*v))]


@pytest.mark.parametrize("func", [*ASYNC, *HIDDEN, yielded])
def test_a_defendant_whose_body_would_never_run_is_refused(func):
    with pytest.raises(InputError, match=r"nothing here awaits it|is a generator"):
        run(AND, Defendant("late", MutationClass.OFF_BY_ONE, func))


def test_an_async_defendant_is_refused_before_any_prosecutor():
    with pytest.raises(InputError, match="defendant late is async"):
        run(AND, Defendant("late", "OffByOne", later), prosecutor=lambda op, f: [])


@pytest.mark.parametrize("func", [*ASYNC, *HIDDEN])
def test_an_async_reference_is_refused(func):
    with pytest.raises(InputError, match="nothing here awaits it"):
        run(replace(AND, reference=func), zero())


@pytest.mark.parametrize("holds", [later, streamed, yielded])
def test_a_law_whose_body_would_never_run_is_refused(holds):
    with pytest.raises(InputError, match=r"is async|is a generator"):
        Law("late", [NIBBLE], holds)


def test_generators_and_wrapped_coroutines_are_judged_by_what_they_give():
    law = Law("top", [NIBBLE], lambda f, a: list(f(a, 15)) == [a])
    twin = Defendant("twin", "OffByOne", partial(yielded))
    assert run(replace(AND, reference=yielded, laws=[law]), twin).rulings[0].outcome == "escaped"
    wrapped = Defendant("late", "OffByOne", lambda a, b: asyncio.run(later(a, 0)))
    assert run(AND, wrapped).is_pass
