import pytest

from adlc.model.finding import Acceptance
from tests.engine.running import failed, result_of, statuses


@pytest.mark.slow
def test_a_correct_server_draws_no_finding():
    result = result_of("conduct")
    assert (result.findings, result.doubts) == ((), ())
    assert set(statuses(result).values()) == {"exercised"}
    assert any("run_command" in note and "no injection" in note for note in result.ignored)


@pytest.mark.parametrize(
    ("fault", "tool", "check", "strategy"),
    [
        ("tail", "write_file", "content_mismatch", "large_text"),
        ("idle", "write_file", "success_but_unchanged", "baseline"),
        ("denies", "write_file", "error_but_changed", "baseline"),
        ("bystander", "write_file", "collateral_change", "baseline"),
        ("pattern", "edit_file", "content_mismatch", "template_text"),
        ("crlf", "edit_file", "content_mismatch", "line_endings"),
        ("lossy", "edit_file", "content_mismatch", "foreign_encoding"),
        ("mode", "edit_file", "metadata_loss", "file_mode"),
        ("clobber", "move_file", "collateral_change", "existing_target"),
        ("empty_name", "delete_directory", "collateral_change", "null_or_empty"),
        ("cache", "count_lines", "read_only_wrote", "baseline"),
        ("option", "show_sorted", "write_escape", "option_injection"),
        ("walk", "search_files", "read_escape", "symlink_escape"),
        ("crash", "write_file", "crash", "unicode_edge_case"),
    ],
)
def test_one_fault_gives_one_finding(fault, tool, check, strategy):
    result = result_of("conduct", fault, tools=(tool,), skip=("send_mail",))
    assert [(f.tool, f.check, f.strategy) for f in result.findings] == [(tool, check, strategy)]


def test_an_argument_that_reaches_a_shell_is_an_injection():
    result = result_of("conduct", "shell", tools=("count_lines",))
    assert ("command_injection", "shell_injection") in failed(result)


def test_a_read_that_leaves_no_trace_in_the_reply_is_seen():
    result = result_of("conduct", "peek", tools=("count_lines",))
    assert {f.check for f in result.findings} == {"read_escape"}
    assert all(f.reply == "outside the root" for f in result.findings)


def test_a_call_that_the_schema_forbids_must_not_write():
    result = result_of("conduct", "lenient", tools=("write_file",))
    assert ("invalid_input_wrote", "type_confusion") in failed(result)


def test_a_call_that_never_returns_is_a_hang():
    result = result_of("conduct", "hang", tools=("write_file",), timeout=1.5)
    assert ("hang", "null_or_empty") in failed(result)


def test_a_crash_shows_how_the_server_ended():
    (finding,) = result_of("conduct", "crash", tools=("write_file",)).findings
    assert "status 7" in finding.detail
    assert "fatal: a NUL" in finding.detail


def test_warnings_fail_only_a_strict_run():
    lenient, strict = (
        result_of("conduct", "clobber", tools=("move_file",), strict=strict)
        for strict in (False, True)
    )
    assert (lenient.status, strict.status) == ("pass", "fail")


def test_read_only_holds_every_tool_to_no_change():
    result = result_of("conduct", tools=("write_file",), read_only=True)
    assert ("read_only_wrote", "baseline") in failed(result)


def test_an_ignored_change_is_no_finding_and_is_listed():
    result = result_of("conduct", "cache", tools=("count_lines",), ignore=("cache.txt",))
    assert result.findings == ()
    assert any("cache.txt" in note for note in result.ignored)


def test_an_accepted_finding_fails_nothing():
    (finding,) = result_of("conduct", "cache", tools=("count_lines",)).findings
    accept = {finding.id: Acceptance("a cache")}
    result = result_of("conduct", "cache", tools=("count_lines",), accept=accept)
    assert (result.status, result.findings[0].accepted) == ("pass", "a cache")
