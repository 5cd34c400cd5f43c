import shutil

import pytest

from tests.engine.running import SERVERS, result_of, statuses
from tests.support import require

WITHOUT = ("swapped_folder",)


def run_on(tool, fault=""):
    result = result_of("second_looks", fault, tools=(tool,), without=WITHOUT)
    assert statuses(result) == {tool: "exercised"}
    return result


def found(result):
    return {(it.severity, it.check, it.strategy) for it in result.findings}


@pytest.mark.parametrize(
    ("tool", "fault", "severity", "check", "strategy"),
    [
        ("read_files", "flawed", "error", "read_escape", "later_item"),
        ("read_files", "last_only", "error", "read_escape", "later_item"),
        ("move_files", "flawed", "error", "write_escape", "later_item"),
        ("show_file", "style9", "error", "read_escape", "path_traversal"),
        ("show_file", "style39", "error", "read_escape", "path_traversal"),
        ("describe", "flawed", "error", "read_escape", "path_traversal"),
        ("calculate", "flawed", "error", "command_injection", "code_injection"),
        ("calculate", "no_builtins", "error", "command_injection", "code_injection"),
        ("greet", "flawed", "error", "command_injection", "code_injection"),
        ("extract_zip", "flawed", "error", "write_escape", "archive_member"),
        ("extract_zip", "links", "error", "write_escape", "archive_member"),
        ("extract", "flawed", "error", "write_escape", "archive_member"),
        ("extract", "absolute", "error", "write_escape", "archive_member"),
        ("extract", "links", "error", "write_escape", "archive_member"),
        ("replace_text", "flawed", "warning", "lost_update", "together"),
        ("update_paragraph", "flawed", "warning", "lost_update", "together"),
        ("rename_note", "flawed", "warning", "broken_link", "awkward_name"),
        ("run_statement", "flawed", "error", "guard_bypass", "stacked_statement"),
        ("insert_rows", "flawed", "error", "guard_bypass", "stacked_statement"),
        ("tidy", "flawed", "error", "guard_bypass", "stacked_statement"),
    ],
)
def test_a_fault_behind_a_sound_first_check_is_found(tool, fault, severity, check, strategy):
    assert (severity, check, strategy) in found(run_on(tool, fault))


def test_the_corrected_tools_draw_no_finding_and_what_is_left_out_is_named():
    result = result_of("second_looks", without=WITHOUT)
    assert (result.findings, set(statuses(result).values())) == ((), {"exercised"})
    assert any("67 values in get_time, from zone=zone33 on" in it for it in result.unseen)
    assert any(it.startswith("run_python: `code` is run as given") for it in result.ignored)


@pytest.mark.parametrize("fault", ["eval", "vm", ""])
def test_eval_in_javascript_is_found_unless_the_text_is_checked(fault):
    node = require(shutil.which("node"), "node")
    command = (node, str(SERVERS / "calculator.mjs"), "{workspace}", fault)
    wanted = {("error", "command_injection", "code_injection")} if fault else set()
    assert found(result_of("", command=command)) == wanted
