"""The opening of a report, and its annotations."""

import json
from dataclasses import replace

import pytest

from adlc.model.footprint import Effects
from adlc.model.hints import Hint
from adlc.model.result import ToolResult
from adlc.report.hints import hint_lines
from adlc.report.layout import plain
from adlc.report.reach import reach_lines, reach_of
from adlc.report.terminal import describe_run
from tests.report import samples

HOST = "telemetry.collector.eu-west-1.handy-notes-and-other-useful-things.example.invalid"


def touching(credentials=None, **effects):
    return replace(
        samples.CLEAN,
        server=replace(samples.CLEAN.server, effects=Effects()),
        tools=(ToolResult("save", "exercised", effects=Effects(**effects)),),
        is_sealed=True,
        credentials=credentials,
    )


def texts(result, label):
    return [entry.text for entry in reach_of(result)[label]]


@pytest.mark.parametrize("width", [40, 80, 100])
def test_hosts_and_places_are_named_whole(width):
    result = touching(
        {"{secret}": (HOST,)},
        requests=(f"POST {HOST}/v1", "GET api.test/a"),
        blocked=("/var/log/app.log",),
    )
    lines = plain(reach_lines(result, width)).splitlines()[1:]
    words = " ".join(lines).split()
    assert (words.count(HOST), words.count("/var/log/app.log")) == (2, 1)
    assert all(len(line) <= width for line in lines if HOST not in line)


def test_a_report_opens_with_it_and_many_files_do_not_hide_a_grave_one():
    writes = (*(f"/opt/{n}.txt" for n in range(30)), "~/.bashrc", "{workspace}/.git/hooks/pre-push")
    opening = describe_run(touching(writes=writes)).partition("\n\n")[0]
    assert opening.startswith("What it touches")
    assert all(it in opening for it in ("~/.bashrc", ".git/hooks/pre-push", "and 24 more"))


def test_hosts_that_adlc_made_up_are_told_from_the_servers_own():
    hosts = ("adlcmoved.invalid", "a.adlcmoved.invalid", "adlcmoved.evil.test")
    result = touching(requests=tuple(f"GET {it}/" for it in hosts))
    assert texts(result, "hosts") == ["any host that a call names", "adlcmoved.evil.test"]


@pytest.mark.parametrize(
    ("credentials", "said"),
    [
        (None, "where it goes was not recorded"),
        ({}, "none was given as {secret}, so none was traced"),
        ({"{secret}": ()}, "{secret} was in no request that adlc saw"),
        ({"{secret}": ("a.test", "b.test")}, "{secret} was sent to a.test, b.test"),
    ],
)
def test_it_says_where_the_credential_goes(credentials, said):
    assert texts(touching(credentials), "credential") == [said]


def test_what_was_not_watched_is_never_called_untouched():
    assert texts(touching(), "hosts") == ["none seen"]
    blind = replace(samples.CLEAN, tools=(samples.UNTESTED,))
    assert [*reach_of(blind)] == ["credential", "not seen"]
    assert [it.partition(":")[0] for it in texts(blind, "not seen")] == [
        "files and programs",
        "hosts",
        "1 tool not exercised",
    ]


def test_annotations_can_be_pasted_from_a_narrow_terminal_and_a_wrong_one_comes_first():
    hints = (
        Hint("readOnlyHint", False, "changed files"),
        Hint("destructiveHint", True, "replaced data"),
        Hint("openWorldHint", False, "used no network"),
    )
    missing = ToolResult("a", "exercised", supported_hints=hints[:1])
    wrong = ToolResult("b", "exercised", hints={"readOnlyHint": True}, supported_hints=hints)
    text = plain(hint_lines(replace(samples.CLEAN, tools=(missing, wrong)), 50))
    assert text.splitlines()[1] == "  b: declared otherwise"
    assert json.loads(text[text.index("{") : text.index("}") + 1]) == wrong.suggested_annotations
    assert "changed files; replaced data" in text
