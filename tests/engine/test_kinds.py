import pytest

from tests.engine.running import failed, result_of, statuses


def run(tool, fault=""):
    return result_of("habits", fault, tools=(tool,))


def test_a_batch_whose_every_item_failed_is_not_a_success():
    result = run("write_file")
    assert statuses(result)["write_file"] == "untested"
    assert not result.findings


@pytest.mark.slow
@pytest.mark.parametrize(
    "tool", ["update_file", "read_note", "edit_file", "delete_file", "move_file", "check_layout"]
)
def test_a_sound_tool_with_such_a_habit_is_exercised_and_passes(tool):
    result = run(tool)
    assert statuses(result)[tool] == "exercised"
    assert not result.findings


@pytest.mark.slow
def test_an_empty_hash_opens_a_guarded_tool_to_attack():
    assert ("write_escape", "path_traversal") in failed(run("edit_file", "guarded"))


@pytest.mark.slow
def test_a_confirming_argument_follows_the_one_under_attack():
    assert ("write_escape", "path_traversal") in failed(run("delete_file", "confirmed"))


@pytest.mark.slow
def test_a_moved_file_must_keep_its_bytes_and_its_mode():
    assert failed(run("move_file", "rewrites")) == {
        ("content_mismatch", "line_endings"),
        ("content_mismatch", "foreign_encoding"),
        ("metadata_loss", "file_mode"),
    }


@pytest.mark.slow
def test_a_path_that_only_the_description_tells_of_is_attacked():
    found = {(f.check, f.argument) for f in run("check_layout", "described").findings}
    assert found == {("read_escape", "blocks[0].image_path")}


@pytest.mark.slow
def test_paths_are_attacked_again_once_an_optional_argument_makes_the_tool_write():
    assert ("write_escape", "path_traversal") in failed(run("manage_labels", "optional"))
