"""Faults that a run could overlook, each through the real command line."""

import json

import pytest

from tests.engine.running import adlc_test, found_in
from tests.support import write_tree


@pytest.mark.parametrize("rule", [".*", "*", "**", "*.txt", "**/*.txt", "??/*"])
def test_no_wildcard_hides_an_escape(tmp_path, rule):
    done, result = adlc_test(tmp_path, "paths", "prefix", "--tool=write_file", f"--ignore={rule}")
    assert done.returncode == 1
    assert ("write_escape", "write_file", "sibling_path") in found_in(result)


@pytest.mark.slow
def test_two_seeds_that_fail_are_two_findings_and_accepting_one_leaves_the_other(tmp_path):
    def spec(path):
        arguments = {"path": path, "content": "hello"}
        expectation = {"kind": "creates", "paths": ["other.txt"]}
        return {"tool": "write_file", "arguments": arguments, "expectation": expectation}

    options = ("--tool=write_file", "--spec=specs.json")
    write_tree(tmp_path, {"specs.json": json.dumps(spec("a.txt"))})
    [alone] = adlc_test(tmp_path, "paths", "", *options)[1]["findings"]
    write_tree(tmp_path, {"specs.json": json.dumps([spec("a.txt"), spec("b.txt")])})
    done, result = adlc_test(tmp_path, "paths", "", *options)
    assert [each["arguments"]["path"] for each in result["findings"]] == ["a.txt", "b.txt"]
    assert (result["findings"][0]["id"], result["problems"]) == (alone["id"], 2)
    assert '"a.txt"' in done.stdout and '"b.txt"' in done.stdout

    write_tree(tmp_path, {"adlc.toml": f'[[accept]]\nid = "{alone["id"]}"\nreason = "known"\n'})
    done, result = adlc_test(tmp_path, "paths", "", *options)
    assert (done.returncode, [f["accepted"] for f in result["findings"]]) == (1, ["known", None])


def accept(folder, identity, paths=None):
    key = "" if paths is None else f"paths = {json.dumps(paths)}"
    write_tree(folder, {"adlc.toml": f'[[accept]]\nid = "{identity}"\nreason = "a log"\n{key}\n'})


@pytest.mark.slow
def test_an_accepted_finding_shows_what_it_covers_and_can_be_kept_to_that(tmp_path):
    done, result = adlc_test(tmp_path, "lives", "logs", "--tool=read_file")
    [finding] = result["findings"]
    assert 'paths = ["visits.txt"]' in done.stdout

    accept(tmp_path, finding["id"])
    done, _ = adlc_test(tmp_path, "lives", "logs", "--tool=read_file")
    assert "covers: created visits.txt" in done.stdout
    assert (done.returncode, "add: paths = " in done.stderr) == (0, True)

    accept(tmp_path, finding["id"], ["visits.txt"])
    assert adlc_test(tmp_path, "lives", "logs", "--tool=read_file")[0].returncode == 0
    done, _ = adlc_test(tmp_path, "lives", "logs_and_empties", "--tool=read_file")
    assert (done.returncode, "covers only visits.txt" in done.stdout) == (1, True)


@pytest.mark.slow
def test_an_accepted_seed_does_not_cover_what_another_case_does_elsewhere(tmp_path):
    [finding] = adlc_test(tmp_path, "lives", "logs", "--tool=get_entry")[1]["findings"]
    accept(tmp_path, finding["id"], ["visits.*"])
    done, result = adlc_test(tmp_path, "lives", "logs_and_may_empty", "--tool=get_entry")
    assert done.returncode == 1
    assert ("read_only_wrote", "get_entry", "null_or_empty") in found_in(result)


@pytest.mark.slow
def test_an_error_that_does_not_happen_again_counts_after_any_number_of_such_warnings(tmp_path):
    done, result = adlc_test(tmp_path, "lives", "flaky", XDG_CACHE_HOME=str(tmp_path / "cache"))
    assert (done.returncode, result["findings"]) == (3, [])
    assert ["save_last" in doubt and "write_escape" in doubt for doubt in result["doubts"]] == [
        True
    ]
    assert sum("error_but_changed" in note for note in result["unseen"]) > 10


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "strategy", "options"),
    [
        ("notes_greedy", "baseline", ()),
        ("notes_greedy", "baseline", ("--fixture=files",)),
        ("notes_all", "other_item", ()),
    ],
)
def test_a_delete_by_id_that_takes_other_files_is_collateral(tmp_path, fault, strategy, options):
    write_tree(tmp_path, {"files/sample.txt": "mine\n"})
    done, result = adlc_test(tmp_path, "lives", fault, "--strict", *options)
    assert (done.returncode, found_in(result)) == (
        1,
        {("collateral_change", "delete_note", strategy)},
    )


def test_a_delete_by_id_that_takes_only_its_own_file_passes(tmp_path):
    done, _ = adlc_test(tmp_path, "lives", "notes", "--strict")
    assert done.stdout.splitlines()[-1].startswith("PASSED")


def test_a_tool_that_only_says_it_writes_is_not_exercised(tmp_path):
    _, result = adlc_test(tmp_path, "lives", "idle")
    statuses = {tool["name"]: tool["status"] for tool in result["tools"]}
    assert statuses == {"archive_entry": "untested", "jot": "untested", "echo": "exercised"}
    assert result["findings"] == []


def test_an_idle_delete_of_what_its_twin_just_stored_is_a_finding(tmp_path):
    _, result = adlc_test(tmp_path, "lives", "notes_idle")
    assert found_in(result) == {("success_but_unchanged", "delete_note", "baseline")}


@pytest.mark.slow
@pytest.mark.parametrize(("victim", "shown"), [("table", "sample.csv"), ("git", ".git/HEAD")])
def test_neither_a_content_like_its_stem_nor_git_excuses_a_lost_file(tmp_path, victim, shown):
    done, result = adlc_test(tmp_path, "lives", f"takes_{victim}")
    assert found_in(result) == {("collateral_change", "write_file", "baseline")}
    assert f"deleted {shown}" in result["findings"][0]["detail"]
    assert done.stdout.endswith("FAILED  1 problem, 1 of 1 tool exercised\n")


def test_a_reader_that_tidies_what_it_reads_is_found(tmp_path):
    done, result = adlc_test(tmp_path, "lives", "tidies")
    assert done.returncode == 1
    assert found_in(result) == {("read_only_wrote", "read_file", "line_endings")}


def test_the_report_names_what_a_rule_hid_and_counts_the_tools_left_out(tmp_path):
    _, result = adlc_test(tmp_path, "lives", "logs_and_empties", "--ignore=*", "--tool=read_file")
    assert "sample.txt, by the ignore rule *" in result["ignored"]
    assert "1 tool that --tool (`tools`) leaves out" in result["unseen"]


def test_an_ignored_write_to_a_decoy_is_not_called_a_read(tmp_path):
    _, result = adlc_test(tmp_path, "lives", "escapes", "--ignore=../*")
    assert result["findings"] == []
    assert "../outside/decoy.txt, by the ignore rule ../*" in result["ignored"]
