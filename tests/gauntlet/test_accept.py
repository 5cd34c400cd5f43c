import pytest

from adlc.config.gauntlet import SuiteSettings
from adlc.gauntlet.accept import with_accepted
from adlc.model.gauntlet import MutationClass
from tests.report.samples import edit, suite

RULINGS = (edit("edge"), edit("twin", folded_into="m:clamp:edge"), edit("seen", "caught"))


def judged(pattern, *, cut_short=False, **settings):
    chosen = SuiteSettings(**{"targets": ("m",), "accept": {pattern: "why"}} | settings)
    return with_accepted(suite(*RULINGS, cut_short=cut_short), chosen)


@pytest.mark.parametrize(
    ("pattern", "slugs"),
    [
        ("M:Clamp:EDGE", ["edge", "twin"]),
        ("m:clamp:twin", ["twin"]),
        ("m:*", ["edge", "twin"]),
        ("m:clamp:edg?", []),
        ("m:clamp:[e]dge", []),
        ("m:clamp", []),
    ],
)
def test_an_entry_accepts_the_escapes_that_it_matches_and_those_folded_into_them(pattern, slugs):
    accepted = [(it.id, it.accepted) for it in judged(pattern).rulings if it.accepted]
    assert accepted == [(f"m:clamp:{slug}", "why") for slug in slugs]


@pytest.mark.parametrize(
    ("pattern", "run", "is_noted"),
    [
        ("m:clamp:gone", {}, True),
        ("m:gone:*", {}, True),
        ("m:clamp:gone", {"targets": ("m:clamp",)}, True),
        ("m:other:edge", {"targets": ("m:clamp",)}, False),
        ("m:clamp:seen", {}, False),
        ("other:f:edge", {}, False),
        ("m:clamp:gone", {"since": "main"}, False),
        ("m:clamp:gone", {"shard": (1, 2)}, False),
        ("m:clamp:gone", {"without": (MutationClass.CONSTANT,)}, False),
        ("m:clamp:gone", {"cut_short": True}, False),
    ],
)
def test_an_entry_is_called_stale_only_by_a_run_that_would_have_met_it(pattern, run, is_noted):
    note = f"[[accept]] {pattern} matches no defendant; remove it?"
    assert judged(pattern, **run).notes == (note,) * is_noted


def test_a_changed_function_that_no_test_reaches_is_no_pass_unless_accepted():
    result = suite(edit("seen", "caught"), edit("unreached", "inconclusive"))
    statuses = [
        with_accepted(result, SuiteSettings(**settings)).status
        for settings in ({}, {"since": "main"}, {"since": "main", "accept": {"*:unreached": "why"}})
    ]
    assert statuses == ["pass", "inconclusive", "pass"]


def test_an_unproven_survivor_keeps_a_run_partial_until_it_is_accepted():
    result = suite(edit("seen", "caught"), edit("same", "inconclusive", unproven=True))
    settings = SuiteSettings(targets=("m",), accept={"m:clamp:same": "why"})
    accepted = with_accepted(result, settings)
    assert (result.status, result.is_partial) == ("pass", True)
    assert (accepted.status, accepted.is_partial, accepted.unproven) == ("pass", False, [])
