import io
import json
import re
from xml.etree.ElementTree import fromstring

from adlc.model.gauntlet import GauntletProgress
from adlc.report import junit, sarif
from adlc.report.gauntlet_progress import gauntlet_progress
from adlc.report.layout import plain
from adlc.report.rulings import gauntlet_lines
from tests.report.samples import EDITED, edit, hostile_suite, suite


def printed(result, **options):
    return plain(gauntlet_lines(result, **options))


def test_escapes_stand_under_their_gap_and_a_folded_one_shares_its_test():
    text = printed(EDITED)
    assert re.findall(r"(?m)^(\w[\w ]+) \(1\)|^escaped m:clamp:(\w+)", text) == [
        *(("Not checked", ""), ("", "late")),
        *(("Needs another input", ""), ("", "edge")),
        *(("Untried input", ""), ("", "huge")),
    ]
    assert "  also     m:clamp:twin\n  test     in tests/test_m.py, this" in text
    assert text.count("def test_edge") == text.count("[[accept]]") == 1
    assert "1 defendant: Either bound will do." in text
    assert text.endswith(
        "FAILED  8 defendants: 1 caught, 4 escaped, 2 inconclusive, 1 accepted; 3 tests to add"
    )


def test_an_edit_is_shown_as_a_diff_of_its_lines():
    text = printed(EDITED).replace("\n" + " " * 11, "\n")
    assert "src/m.py:11\n  edit     - if é < low:\n+ if é <= low:\n" in text
    assert "  edit     - return min(\n-     é, high\n- )\n+ return max(é, high)\n" in text


def test_unproven_ones_are_listed_with_the_reason_and_in_full_on_request():
    text = printed(EDITED)
    assert "  src/m.py:11  `é < low` -> `é <= low`  no witness: it changed nothing" in text
    assert "--list-unproven" in text and "m:clamp:same" not in text
    assert "m:clamp:flaky: the test fails by itself" in text
    assert "m:clamp:same" in printed(EDITED, list_unproven=True)


def test_source_stays_text():
    assert printed(hostile_suite(), list_unproven=True).replace("\n", "").isprintable()


def test_an_accepted_escape_fails_no_junit_test():
    tests = fromstring(junit.render(EDITED)).iter("testcase")
    failed = {test.get("name") for test in tests if test.find("failure") is not None}
    assert failed == {f"m:clamp:{slug}" for slug in ("huge", "twin", "edge", "late")}


def test_sarif_has_each_leading_escape_at_its_span_and_one_notice_for_the_unproven(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    many = (edit(f"same_{number}", "inconclusive", unproven=True) for number in range(50))
    [run] = json.loads(sarif.render(suite(*EDITED.rulings, *many)))["runs"]
    assert [each["locations"][0]["physicalLocation"]["region"] for each in run["results"]] == [
        {"startLine": 13, "startColumn": 12, "endLine": 15, "endColumn": 6},
        {"startLine": 11, "startColumn": 8, "endLine": 11, "endColumn": 15},
        {"startLine": 10},
    ]
    assert len(run["invocations"][0]["toolExecutionNotifications"]) == 3


def test_a_log_gets_a_line_for_a_new_activity_and_otherwise_every_ten_seconds():
    log, now = io.StringIO(), 0
    with gauntlet_progress(log, lambda: now) as (tell, _):
        tell(GauntletProgress("Running the suite"))
        for now in range(1, 21):
            tell(GauntletProgress("Trying", now * 40, 1900, now // 2, 139.6 - now * 9))
    assert log.getvalue().strip().splitlines() == [
        "Running the suite",
        "Trying: 40/1,900 defendants, 0 escaped, about 2 min left",
        "Trying: 440/1,900 defendants, 5 escaped, about 41 s left",
    ]
