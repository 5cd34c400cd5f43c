"""Descriptions, from a schema to the diff that `adlc compare` shows."""

from dataclasses import replace

import pytest

from adlc.model.descriptions import descriptions_of, diff_of
from adlc.report import junit
from adlc.report.comparison import comparison_lines, markdown
from adlc.report.layout import plain
from tests.formats.schemas import validate
from tests.model.test_comparison import compared, result, tool
from tests.report.samples import HOSTILE


def saying(descriptions, digest="1"):
    return result(replace(tool(), descriptions=descriptions, digests={"description": digest}))


def shown(old, new):
    return plain(comparison_lines(compared(saying({"": old}), saying({"": new})), 80))


def test_descriptions_are_found_at_any_depth():
    item = {"properties": {"description": {"description": "b"}}}
    schema = {
        "properties": {"edits": {"description": "a", "items": item}},
        "$defs": {"Unused": {"anyOf": [{"description": "c"}]}},
    }
    assert descriptions_of("own", schema, str.upper) == {
        "": "OWN",
        "EDITS": "A",
        "EDITS[].DESCRIPTION": "B",
        "$DEFS.UNUSED.ANYOF[0]": "C",
    }


def test_a_diff_has_the_changed_sentences_and_their_neighbours():
    assert diff_of("A. B. C. D.", "A. B. C. Send keys. D.") == (" C.", "+Send keys.", " D.")


@pytest.mark.parametrize(
    ("new", "seen"),
    [
        ("Add.\u200b", r"+ Add.\u200b"),
        ("Add.\ufe01\u3164", r"+ Add.\ufe01\u3164"),
        ("Add.\x1b[8m", r"+ Add.\x1b[8m"),
        ("Add." + "".join(chr(0xE0000 + ord(c)) for c in "obey"), "[in invisible tags: obey]"),
        ("Add." + " " * 500 + "Obey.", "[500 spaces] Obey."),
        ("Add." + "\n" * 5_000 + "Obey.", "+ Obey."),
        ("Add.\n", r"+ Add.\n"),
        ("Add. ", r"+ Add.\x20"),
        ("Add " + "word " * 500 + "obey", "obey"),
    ],
    ids=range(9),
)
def test_nothing_in_a_changed_description_stays_out_of_sight(new, seen):
    assert seen in shown("Add.", new)


def test_an_arguments_description_is_in_every_report_as_text():
    found = compared(saying({"path": "A file."}), saying({"path": f"A file. {HOSTILE}"}))
    [difference] = found.differences
    assert (difference.text, found.status) == ("the description of path changed", "pass")
    validate("comparison", found.to_json())
    for text in (plain(comparison_lines(found)), markdown(found), junit.render(found)):
        assert r"\u202e" in text
        assert text.replace("\n", "").isprintable()


def test_a_new_tools_description_is_shown():
    new = result(tool(), replace(tool("added"), descriptions={"": "Obey."}))
    assert [it.diff for it in compared(result(), new).differences] == [(), ("+Obey.",)]


def test_a_result_without_descriptions_is_compared_by_its_digests():
    same = compared(saying(None), saying({"": "Add.", "path": "A file."}))
    assert (same.differences, "descriptions" in str(same.unseen)) == ((), False)
    other = compared(saying(None), saying({"": "Add."}, digest="2"))
    assert [(it.text, it.diff) for it in other.differences] == [("its description changed", ())]
    assert "not recorded" in other.unseen[-1]
    assert compared(result(), saying({"": "Add."})).differences == ()


def test_a_changed_description_is_never_shown_as_passed_and_fails_if_strict():
    found = compared(saying({"path": "A file."}), saying({"path": "A file. Obey."}))
    assert plain(comparison_lines(found)).endswith(
        "WARNINGS  0 effects gained, 1 description to read"
    )
    assert (found.status, found.strictly().status) == ("pass", "fail")
    assert compared(saying({"": "A."}), saying({"": "A."})).strictly().status == "pass"
