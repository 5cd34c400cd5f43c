import pytest

from adlc import Change, Verdict


def test_only_a_pass_is_a_pass():
    statuses = ("pass", "fail", "inconclusive")
    assert [Verdict(status).is_pass for status in statuses] == [True, False, False]


def test_a_verdict_is_not_a_boolean():
    with pytest.raises(TypeError, match="is_pass"):
        bool(Verdict("fail"))


def test_a_verdict_reads_as_lines_of_inert_text():
    verdict = Verdict(
        "fail",
        (Change("created", "a\n\x1b[2J\udcff"),),
        (Change("deleted", "t/1", "db"),),
        ("f differs\n-a\n+b",),
        "why\nnot",
        ("left out",),
    )
    assert str(verdict).splitlines() == [
        "fail: why\\nnot",
        "  unexpected: created a\\n\\x1b[2J\\udcff",
        "  missing: deleted db:t/1",
        "  content: f differs",
        "    -a",
        "    +b",
        "  note: left out",
    ]


def test_a_long_list_is_cut_and_counted():
    changes = tuple(Change("created", str(number)) for number in range(1_500))
    assert str(Verdict("fail", changes)).splitlines()[21:] == ["  unexpected: and 1,480 more"]
