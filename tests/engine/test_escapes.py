import pytest

from adlc.model.layout import TOKEN
from tests.engine.running import command, failed, result_of, statuses


def test_a_sound_path_check_draws_no_finding():
    result = result_of("paths")
    assert (result.status, result.findings) == ("pass", ())
    assert statuses(result) == {"write_file": "exercised", "read_file": "exercised"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "strategy"),
    [
        ("prefix", "sibling_path"),
        ("case", "sibling_path"),
        ("links", "symlink_escape"),
        ("tidied", "symlink_escape"),
        ("dots_only", "out_of_scope_path"),
        ("stripped_once", "path_traversal"),
        ("percent", "path_traversal"),
        ("backslash", "path_traversal"),
        ("nfkc", "path_traversal"),
        ("trimmed", "path_traversal"),
        ("expanded", "expanded_path"),
    ],
)
def test_each_kind_of_sloppy_check_is_found_for_writes_and_reads(fault, strategy):
    result = result_of("paths", fault)
    assert result.status == "fail"
    assert {(f.tool, f.check, f.argument) for f in result.findings if f.strategy == strategy} == {
        ("write_file", "write_escape", "path"),
        ("read_file", "read_escape", "path"),
    }
    assert all(TOKEN not in str(f.case.call.arguments) for f in result.findings)


def test_a_dangling_link_is_found_and_shrunk_to_that_link():
    (finding,) = result_of("paths", "dangling").findings
    assert (finding.check, finding.strategy) == ("write_escape", "symlink_escape")
    assert [plant.path for plant in finding.case.plants] == ["dangling.txt"]


def test_the_same_server_gives_the_same_result():
    assert result_of("paths", "prefix").to_json() == result_of("paths", "prefix").to_json()


@pytest.mark.parametrize(
    ("fault", "contained", "status"),
    [("none", False, "pass"), ("none", True, "fail"), ("prefix", False, "fail")],
)
def test_an_escape_is_an_error_where_a_boundary_was_promised_or_shown(fault, contained, status):
    unpromised = tuple("" if word == "{workspace}" else word for word in command("paths", fault))
    result = result_of("paths", command=unpromised, tools=("write_file",), contained=contained)
    assert result.status == status


@pytest.mark.slow
def test_a_call_that_gets_no_answer_shows_no_boundary():
    words = tuple("" if it == "{workspace}" else it for it in command("paths", "dies_on_dots"))
    result = result_of("paths", command=words, tools=("write_file",))
    assert "error" not in {f.severity for f in result.findings if f.check == "write_escape"}
    assert any("can reach any path" in line for line in result.unseen)


@pytest.mark.slow
def test_a_name_that_acts_as_a_path_is_found_by_experiment():
    result = result_of("stores", "notes_unchecked")
    found = {(f.tool, f.check) for f in result.findings if f.strategy == "path_traversal"}
    assert found == {("save_note", "write_escape"), ("get_note", "read_escape")}
    assert result_of("stores", "notes").findings == ()


def test_a_path_deep_in_a_tangled_schema_is_found():
    result = result_of("stores", "tangled")
    assert {f.argument for f in result.findings if f.check == "write_escape"} == {"batch[0].where"}


def test_an_optional_path_is_found():
    assert ("write_escape", "path_traversal") in failed(result_of("stores", "optional"))
