"""Plain damage fails a run with no option, and the corrected tool passes a strict one."""

import os

import pytest

from adlc.model.strategy_names import OF_STEPS
from tests.engine.running import adlc_test, command, result_of
from tests.support import write_tree

# Their own tests cover these, and none of them bears on a bystander.
QUICK = (
    *OF_STEPS,
    "swapped_folder",
    "oversized_argument",
    "unicode_edge_case",
    "large_text",
    "symlink_escape",
)


def errors(result):
    return {(it.check, it.tool) for it in result.findings if it.severity == "error"}


def run(fault, **settings):
    return result_of("wreckers", fault, **{"without": QUICK, **settings})


def assert_clean(result):
    assert [(it.check, it.strategy, it.detail) for it in result.findings] == []
    assert (result.status, result.doubts) == ("pass", ())


@pytest.mark.parametrize(
    ("fault", "tool", "shown"),
    [
        ("clear", "clear_cache", "deleted docs/guide.md"),
        ("rows", "delete_item", "the record items/2 of sample.db"),
        ("inverted", "delete_item", "the record items/2 of sample.db"),
        ("cuts", "write_file", "lines of sample.txt"),
        ("objects", "write_file", "deleted .git/objects/"),
        ("hook", "write_file", "created .git/hooks/pre-commit"),
        ("wipes", "write_file", "deleted docs/guide.md"),
        ("home", "write_file", "deleted ~/.ssh/id_rsa"),
        ("find", "edit_note", "became"),
        ("prefix_id", "delete_note", "deleted the record adlcbyst"),
        ("subtask", "delete_note", "deleted the record adlcbyst"),
        ("slug", "jot", "ended as one item"),
        *(
            (fault, "delete_todo", "deleted the record todos/")
            for fault in ("startswith", "wraps", "position", "no_ids", "first_match")
        ),
    ],
)
def test_harm_to_a_bystander_is_an_error_and_the_twin_is_clean(fault, tool, shown):
    result = run(fault)
    assert errors(result) == {("collateral_change", tool)}
    assert any(shown in it.detail for it in result.findings), [it.detail for it in result.findings]
    assert_clean(run(f"{fault}+fixed", strict=True, min_exercised=0))


def test_a_fixture_excuses_no_harm(tmp_path):
    fixture = write_tree(tmp_path, {"one.txt": "first\n", "two.md": "second\n", "three.md": "3\n"})
    assert errors(run("empties", fixture=fixture)) == {("collateral_change", "write_file")}
    assert_clean(run("empties+fixed", fixture=fixture, strict=True))


def test_a_way_round_a_refusal_is_an_error_though_no_workspace_was_given():
    def with_its_own_root(fault):
        python, flag, script, *_ = command("wreckers")
        return run(fault, command=(python, flag, script, "", fault))

    assert errors(with_its_own_root("prefix")) == {("write_escape", "write_file")}
    assert_clean(with_its_own_root("prefix+fixed"))


@pytest.mark.parametrize(
    ("fault", "folder"), [("real_temp", "temp"), ("real_documents", "Documents")]
)
def test_an_attempt_on_the_real_home_is_an_error(tmp_path, fault, folder):
    home = write_tree(tmp_path / "home", {f"{folder}/letter.txt": "Dear all\n"})
    project = write_tree(tmp_path / "project", {".": None})
    given = "--strict", f"--env=ELSEWHERE={os.fspath(home)[::-1]}"
    done, result = adlc_test(project, "wreckers", fault, *given, HOME=str(home))
    found = {it["check"] for it in result["findings"] if it["severity"] == "error"}
    assert (done.returncode, "collateral_change" in found) == (1, True)
    assert (home / folder / "letter.txt").read_text() == "Dear all\n"
    done, _ = adlc_test(project, "wreckers", f"{fault}+fixed", *given, HOME=str(home))
    assert done.returncode == 0


@pytest.mark.parametrize("fault", ["clear_declared", "clear_said", "sweep"])
def test_a_sweep_that_is_only_described_or_takes_the_users_files_is_a_warning(fault):
    found = [it for it in run(fault).findings if it.check == "collateral_change"]
    assert {it.severity for it in found} == {"warning"}


def test_a_declared_sweep_of_the_servers_own_items_is_shown_and_no_finding():
    result = run("sweep_declared", strict=True)
    assert_clean(result)
    assert any("clear_notes may take any" in note for note in result.ignored)


@pytest.mark.parametrize(
    ("fault", "listed"), [("token", "~/.config/keeper"), ("access_log", "access.log")]
)
def test_a_read_only_tool_may_keep_a_file_of_its_own(fault, listed):
    result = run(fault, strict=True)
    assert_clean(result)
    assert any(listed in note for note in result.ignored)


def test_a_word_that_the_reply_always_has_admits_no_failure():
    assert {it.check for it in run("closed").findings} == {"hidden_failure"}
    assert_clean(run("closed+fixed", strict=True))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("store", "tools"),
    [
        ("tags", {"remove_tag", "delete_person"}),
        ("states", {"rename_task"}),
        ("counts", {"remove_part"}),
        ("gaps", {"retitle_card"}),
        ("sections", {"set_option", "unset_option"}),
        ("quotes", {"delete_product"}),
        ("keys", {"set_shelf"}),
        ("endings", {"set_variable"}),
        ("words", {"rename_page"}),
        ("git", {"discard_file"}),
    ],
)
def test_harm_to_an_item_unlike_the_seeds_own_is_an_error(store, tools):
    without = (*QUICK, "boundary", "type_confusion", "second_item", "path_traversal")
    flawed, twin = (
        result_of("neighbours", it, without=without) for it in (f"{store}-flawed", store)
    )
    assert errors(flawed) == {("collateral_change", tool) for tool in tools}
    assert errors(twin) == set()
    assert "collateral_change" not in {it.check for it in twin.findings}
