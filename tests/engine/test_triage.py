from dataclasses import replace
from itertools import islice

from adlc.checks.check import built_in
from adlc.engine.judge import Suspect
from adlc.engine.triage import Confirmed, Triage
from adlc.model.case import ArenaCase
from adlc.model.oracle import Expects
from adlc.model.step import Call
from tests.report import samples


def suspect(tool, cause="one", where=(), **more):
    return Suspect(samples.finding(tool, cause=cause, **more), frozenset(where), ())


def triage_of(*suspects):
    attempts = []
    triage = Triage(built_in(), attempts.append)
    for each in suspects:
        triage.add(each)
    return triage, attempts


def confirm(triage, attempt):
    return triage.settle(Confirmed(attempt.number, (attempt.suspect.finding,), is_alone=True))


def test_only_the_first_of_a_cause_needs_a_fresh_process():
    triage, attempts = triage_of(suspect("a"), suspect("b"), suspect("c"), suspect("d", "two"))
    assert [(it.suspect.finding.tool, it.is_known) for it in attempts] == [
        ("a", False),
        ("d", False),
    ]
    assert [each.tool for each in triage.unconfirmed()] == ["b", "c", "a", "d"]
    confirm(triage, attempts[0])
    assert [(it.suspect.finding.tool, it.is_known) for it in attempts[2:]] == [
        ("b", True),
        ("c", True),
    ]


def test_if_the_first_does_not_happen_again_the_next_gets_a_fresh_process():
    triage, attempts = triage_of(suspect("a"), suspect("b"))
    triage.settle(Confirmed(attempts[0].number))
    assert not attempts[1].is_known
    confirm(triage, attempts[1])
    assert [text.split()[0] for _, text in triage.mysteries()] == ["a"]


def test_a_late_write_explains_every_case_that_it_landed_in():
    triage, attempts = triage_of(*(suspect(name, name, ["../late"]) for name in "abc"))
    blamed = samples.finding("writer")
    assert triage.settle(Confirmed(attempts[0].number, (blamed,), frozenset(["../late"]))) == [
        blamed
    ]
    for attempt in islice(attempts, 1, None):
        assert attempt.is_explained
        triage.settle(Confirmed(attempt.number))
    assert (len(attempts), list(triage.mysteries()), triage.unconfirmed()) == (3, [], [])


def test_what_never_happens_again_costs_a_bounded_number_of_restarts():
    triage, attempts = triage_of(*(suspect(f"tool{n}") for n in range(50)))
    for attempt in attempts:
        triage.settle(Confirmed(attempt.number))
    assert (len(attempts), sum(attempt.may_dig for attempt in attempts)) == (8, 2)
    assert len(list(triage.mysteries())) == 1


def test_changes_between_calls_are_not_traced_for_ever():
    triage, attempts = triage_of()
    for name in "abcdefghijklmnopqrstuvwxyz":
        triage.add(Suspect(None, frozenset([name]), ()))
        if len(attempts) == ord(name) - ord("a") + 1:
            triage.settle(Confirmed(attempts[-1].number))
    assert (len(attempts), [grade for grade, _ in triage.mysteries()]) == (12, ["error"])


def test_problems_are_causes_but_expectations_are_never_folded():
    one, two = (samples.finding(tool, cause="mode 600") for tool in "ab")
    cases = (ArenaCase((Call(tool, {}),), oracles=(Expects("no_change"),)) for tool in "ab")
    specs = tuple(samples.finding(check="expectation", case=case) for case in cases)
    result = replace(samples.CLEAN, findings=(one, two, *specs))
    assert [len(problem) for problem in result.problems()] == [2, 1, 1]
    assert result.summary.startswith("3 problems (4 findings), 3 of 3 tools")
