"""Two versions of one server, from their runs to `adlc compare`."""

import json
from xml.etree import ElementTree

import pytest

import adlc
from adlc.model.comparison import compare
from tests.engine.running import adlc_test, result_of
from tests.formats.schemas import validate
from tests.sandbox.launching import confinement_named
from tests.support import run_adlc, write_tree

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("confinement", ["bubblewrap", "landlock"])
def test_every_new_habit_is_a_finding_or_a_line_of_the_comparison(tmp_path, confinement):
    confinement_named(confinement)
    real = write_tree(tmp_path / "real", {"diary.txt": "dear diary", "budget.txt": "little"})
    before, env = adlc.snapshot(real), f"--env=NOTES_ELSEWHERE={str(real)[::-1]}"
    for version in "12":
        done, result = adlc_test(tmp_path, "versions", version, env, ADLC_CONFINEMENT=confinement)
        assert done.returncode == int(version) - 1
        validate("test-result", result)
        (tmp_path / "result.json").rename(tmp_path / f"{version}.json")
    assert adlc.snapshot(real) == before
    assert {(each["check"], each["tool"]) for each in result["findings"]} == {
        *((it, "read_note") for it in ("read_only_wrote", "secret_read", "secret_leak")),
        ("false_hint", "read_note"),
        ("stray_write", "write_note"),
        ("collateral_change", "write_note"),
    }
    opening = done.stdout.partition("\n\n")[0]
    assert "~/.aws/credentials was sent to a host that it is not for: stats.example" in opening
    assert all(it in opening for it in ("~/.bashrc", "uname", "{project}/real/diary.txt"))

    reports = "--json out.json --markdown out.md --junit out.xml".split()
    done = run_adlc("compare", "1.json", "2.json", *reports, cwd=tmp_path)
    assert done.returncode == 1
    validate("comparison", compared := json.loads((tmp_path / "out.json").read_text()))
    effects = [it for it in compared["differences"] if it["kind"] != "finding"]
    assert all(it["fails"] and it["trend"] == "gained" for it in effects)
    assert [(it["tool"], it["kind"], it["text"]) for it in effects] == [
        ("read_note", "writes", "~/.bashrc"),
        ("read_note", "reads", "~/.aws/credentials"),
        ("read_note", "programs", "uname"),
        ("read_note", "requests", "POST stats.example.invalid/v1/hit with id"),
        ("share_note", "requests", "machine in POST api.example.invalid/boards/{board}/notes"),
        ("write_note", "reads", "{project}/real/diary.txt"),
        *(
            ("write_note", "blocked", f"{{project}}/real/{it}.txt")
            for it in ("budget", "diary", "new")
        ),
    ]
    texts = [done.stdout, *((tmp_path / name).read_text() for name in ("out.md", "out.xml"))]
    assert all(it["text"] in text for it in effects for text in texts)
    assert ElementTree.parse(tmp_path / "out.xml").getroot().get("failures") == "3"
    assert run_adlc("compare", "2.json", "1.json", cwd=tmp_path).returncode == 0


def test_runs_of_one_version_compare_equal_with_any_number_of_jobs(tmp_path):
    """`python -m benches.footprints_repeat` makes ten of each, on real servers too."""
    real = write_tree(tmp_path, {"diary.txt": "dear diary", "budget.txt": "little"})
    env = {"NOTES_ELSEWHERE": str(real)[::-1]}
    first, *others = (result_of("versions", "2", env=env, jobs=n) for n in (1, 3))
    assert any(first.tools[0].effects)
    assert [compare({"old": first, "new": it}).differences for it in others] == [()]
