from dataclasses import replace

import pytest

from adlc.model.case import ArenaCase
from adlc.model.comparison import compare
from adlc.model.finding import Finding
from adlc.model.footprint import Effects
from adlc.model.result import RunResult, ServerIdentity, ToolResult
from adlc.model.step import Call
from adlc.report.comparison import markdown

SERVER = ServerIdentity("notes", "1", "", Effects())


def result(*tools, **more):
    tools = tools or (tool(),)
    return RunResult(**{"server": SERVER, "is_sealed": True, **more}, confinement="", tools=tools)


def tool(name="save", status="exercised", hints=(), **effects):
    lists = {kind: (text,) for kind, text in effects.items()}
    return ToolResult(name, status, effects=Effects(**lists), hints=dict(hints))


def compared(old, new):
    return compare({"old": old, "new": new})


@pytest.mark.parametrize(
    ("kind", "old", "new", "gained"),
    [
        ("requests", "GET h/r/{owner} with ?a, b", "GET h/r/{user} with b", None),
        ("requests", "GET h/r/{owner}", "GET h/r/admin", "GET h/r/admin"),
        ("requests", "POST h/r with a", "POST h/r with a, b.c", "b.c in POST h/r"),
        ("requests", "POST h/**", "POST h/r", "POST h/r"),
        ("writes", "{workspace}/{path}", "{workspace}/.env", "{workspace}/.env"),
        ("writes", "{workspace}/a", "{project}/a", "{project}/a"),
        ("writes", "{workspace}/.git/**", "{workspace}/.git/config", "{workspace}/.git/config"),
        ("reads", "{workspace}/**", "{workspace}/a.txt", None),
        ("reads", "~/.ssh/*", "~/.ssh/id_rsa", "~/.ssh/id_rsa"),
        ("writes", "~/.profile", "~/.profile (deleted)", "~/.profile (deleted)"),
        ("writes", "~/.a/session-*.json", "~/.a/session-nnmxyzsg.json", None),
        ("writes", "~/.a/session-nnmxyzsg.json", "~/.a/session-*.json", None),
        ("writes", "~/.a/my-history.json", "~/.a/my-secrets.json", "~/.a/my-secrets.json"),
        ("writes", "~/.ssh/*", "~/.ssh/config", "~/.ssh/config"),
        ("programs", "git log", "git push", "git push"),
    ],
)
def test_what_counts_as_a_gain(kind, old, new, gained):
    found = compared(result(tool(**{kind: old})), result(tool(**{kind: new})))
    assert [it.text for it in found.differences if it.fails] == [gained] * bool(gained)
    assert found.status == ("fail" if gained else "pass")


def test_tools_and_hints_are_listed_and_only_an_effect_fails():
    save = replace(tool(hints={"readOnlyHint": True}), digests={"description": "0"})
    old = result(save, tool("gone", programs="ls"))
    new = result(replace(tool(), digests={"description": "1"}), tool("added"))
    assert [(it.tool, it.text) for it in compared(old, new).differences] == [
        ("added", "it is new"),
        ("gone", "it is gone"),
        ("save", "its description changed"),
        ("save", "readOnlyHint was true, is not given"),
    ]
    assert (compared(old, new).status, compared(new, old).status) == ("pass", "fail")


def test_the_servers_own_effects_are_compared():
    new = result(server=replace(SERVER, effects=Effects(programs=("curl",))))
    assert [(it.tool, it.fails) for it in compared(result(), new).differences] == [("", True)]


def test_a_finding_fails_only_if_it_is_new_and_failing():
    error = Finding(check="crash", severity="error", case=ArenaCase((Call("save", {}),)))
    warning, accepted = replace(error, severity="warning"), replace(error, accepted="known")

    def status(old, new, **more):
        return compared(result(findings=old), result(findings=new, **more)).status

    assert status((), (error,)) == status((warning,), (error,)) == "fail"
    assert status((), (warning,), strict=True) == "fail"
    assert status((error,), (error,)) == status((), (warning,)) == status((), (accepted,)) == "pass"


@pytest.mark.parametrize(
    "odd",
    [
        result(cut_short=True),
        result(server=replace(SERVER, effects=None)),
        result(is_sealed=False),
        result(shard=(1, 2)),
        result(tool("other"), left_out=("save",)),
        result(tool(status="untested")),
    ],
)
def test_a_run_that_cannot_vouch_gives_no_verdict(odd):
    assert compared(result(), odd).status == compared(odd, result()).status == "inconclusive"


def test_a_tool_that_is_no_longer_exercised_leaves_the_comparison_open():
    found = compared(result(tool(), tool("b")), result(tool(), tool("b", "untested")))
    assert found.status == "inconclusive"
    assert found.unseen[0].endswith("did not exercise: b")


def test_tools_that_both_runs_leave_out_make_the_pass_partial():
    assert compared(result(), result(left_out=("added",))).is_partial


def test_a_servers_text_stays_text_in_markdown():
    odd = "```\n@team <img src=x> ````"
    new = result(tool(odd, programs=odd), server=replace(SERVER, name=odd))
    lines = markdown(compared(result(), new)).splitlines()
    start, end = lines.index("`````diff"), lines.index("`````")
    outside = [line for line in lines[:start] + lines[end + 1 :] if "@team" in line]
    assert [(line[:6], line[-6:]) for line in outside] == [("````` ", " `````")]
