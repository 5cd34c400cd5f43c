import json
from dataclasses import replace

import pytest

from adlc.model.case import ArenaCase
from adlc.model.effect import FileChange
from adlc.model.spec import ToolCallSpec
from adlc.model.step import Call
from adlc.report.layout import plain
from adlc.report.rulings import gauntlet_lines
from adlc.report.terminal import describe_finding, describe_run
from tests.report import samples


def test_a_finding_shows_all_that_led_to_it():
    finding = samples.WARNING
    assert describe_finding(finding).splitlines() == [
        f"warning collateral_change: {finding.meaning}",
        "  tool     move_file(destination), by symlink_escape",
        '  setup    write_file {"path": "a.txt", "content": "x"}',
        "  planted  link link -> ../outside.txt",
        '  call     move_file {"source": "a.txt", "destination": "link"}',
        "  reply    Wrote 5 bytes",
        "  seen     a file appeared beside the workspace",
        "  changed  deleted a.txt",
        "           modified ../outside.txt",
        *describe_finding(finding).splitlines()[9:-2],
        f"  id       {finding.id}",
        f"  replay   {finding.replay}",
    ]
    assert f"cause {finding.advice}" in " ".join(describe_finding(finding).split())


def test_findings_of_one_check_and_strategy_are_shown_once_and_errors_first():
    text = describe_run(samples.FAULTY)
    assert text.partition("\n\n")[2].startswith("2 problems\n\nerror write_escape")
    assert text.count("error write_escape") == 1
    assert f"also in  move_file(path)  {samples.finding('move_file').id}" in text


def test_a_run_ends_with_what_was_left_out_then_the_summary():
    text = describe_run(samples.FAULTY)
    parts = [
        "every call failed",
        "fixed upstream",
        "fetch: it",
        ".git/index",
        "- the network",
        "bubbl",
    ]
    assert sorted(parts, key=text.index) == parts
    assert text.splitlines()[-1] == f"FAILED  {samples.FAULTY.summary}"


def test_the_spec_of_an_untested_tool_can_be_pasted():
    spec = {"tool": "query", "arguments": {"q": samples.HOSTILE + "\x7f" + "x" * 500}}
    text = describe_run(replace(samples.CLEAN, tools=(replace(samples.UNTESTED, spec=spec),)))
    [shown] = [row.removeprefix("  spec") for row in text.splitlines() if row.startswith("  spec")]
    assert ToolCallSpec.from_json(json.loads(shown), as_seed=True).arguments == spec["arguments"]


@pytest.mark.parametrize("result", [samples.EMPTY, samples.DOUBTFUL, samples.UNDECIDED])
def test_an_inconclusive_run_says_why(result):
    text = describe_run(result)
    assert "Could not judge\n  - " in text
    assert text.splitlines()[-1].startswith("INCONCLUSIVE")


def test_hostile_text_is_inert():
    for text in (
        describe_run(samples.hostile_run()),
        plain(gauntlet_lines(samples.hostile_gauntlet())),
    ):
        assert "\\x1b[2J" in text
        assert text.replace("\n", "").isprintable()


def test_a_server_cannot_forge_the_summary_line():
    text = describe_run(samples.hostile_run("x\nPASSED  all is well"))
    assert not any(row.startswith("PASSED") for row in text.splitlines())


def test_an_indented_json_reply_is_shown_on_one_line():
    reply = json.dumps({"ok": False, "meta": {"v": 1}, "why": "disk  full"}, indent=2)
    shown = '  reply    { "ok": false, "meta": { "v": 1 }, "why": "disk  full" }'
    assert shown in describe_finding(samples.finding(reply=reply)).splitlines()


def test_a_long_trace_keeps_its_first_and_last_lines():
    detail = "it exited\n" + "  a frame\n" * 30 + "KeyError: 'items'"
    text = describe_finding(samples.finding(detail=detail))
    assert text.index("it exited") < text.index("and 16 more lines") < text.index("KeyError")


def test_huge_values_are_cut():
    deep = []
    for _ in range(5_000):
        deep = [deep]
    arguments = {"text": "x" * 10**7, "deep": deep, "wide": [0] * 10**6}
    finding = samples.finding(
        case=ArenaCase((Call("t" * 10**6, arguments),)),
        reply="y" * 10**7,
        detail="z\n" * 10**6,
        changes=(FileChange("created", "a"),) * 10**5,
    )
    text = describe_finding(finding)
    assert len(text) < 3_000
    assert "(10,000,000 characters)" in text
    assert "and 99,988 more" in text


def test_an_escape_comes_with_its_witness_and_a_test_to_paste():
    text = plain(gauntlet_lines(samples.LEAKY))
    assert samples.ESCAPED.witness in text
    assert f"\n{samples.ESCAPED.test}\n" in text
    assert text.endswith(f"FAILED  {samples.LEAKY.summary}")
