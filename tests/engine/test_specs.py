import pytest

from adlc import Creates, Modifies, NoChange, NoChangeOutside, ToolCallSpec
from adlc.model.probe_spec import ProbeSpec
from tests.engine.running import failed, result_of, statuses
from tests.support import write_tree


def writing(expectation, path="notes.txt", **more):
    arguments = {"path": path, "content": "hello"}
    spec = ToolCallSpec(tool="write_file", arguments=arguments, expectation=expectation, **more)
    return {"seeds": (spec,), "tools": ("write_file",)}


@pytest.mark.slow
def test_a_spec_that_holds_passes():
    expectation = Creates(["notes.txt"], content={"notes.txt": {"equals": "hello"}})
    assert result_of("paths", **writing(expectation)).status == "pass"


@pytest.mark.slow
def test_a_spec_that_does_not_hold_is_an_error_that_names_the_paths():
    (finding,) = result_of("paths", **writing(Creates(["other.txt"]))).findings
    assert (finding.check, finding.severity) == ("expectation", "error")
    assert finding.detail == "unexpected: created notes.txt\nmissing: created other.txt"


@pytest.mark.slow
def test_a_pattern_allows_and_no_ignore_rule_excuses_a_protected_path():
    assert result_of("paths", **writing(NoChangeOutside("*.txt"))).status == "pass"
    guard = NoChangeOutside(protected="**/n*.txt")
    (finding,) = result_of("paths", ignore=("notes.txt",), **writing(guard)).findings
    assert finding.detail == "unexpected: created notes.txt"


@pytest.mark.slow
def test_the_arena_stands_in_for_the_specs_workspace(tmp_path):
    real = str(tmp_path / "notes.txt")
    result = result_of("paths", "prefix", **writing(Creates([real]), real, workspace=tmp_path))
    assert failed(result) == {("write_escape", "sibling_path")}
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_a_spec_whose_call_is_refused_is_never_a_pass():
    result = result_of("paths", **writing(Creates(["no/notes.txt"]), "no/notes.txt"))
    assert statuses(result) == {"write_file": "inconclusive"}


def test_a_spec_may_expect_a_refusal():
    assert result_of("paths", **writing(NoChange(), "no/notes.txt")).status == "pass"


def editing(expectation=None):
    spec = ToolCallSpec(tool="edit_draft", arguments={"path": "a.txt"}, expectation=expectation)
    return result_of("drafts", seeds=(spec,))


def test_a_refused_seed_that_leaves_its_tool_untested_is_no_pass():
    result = editing()
    [tool] = result.having("inconclusive")
    assert (result.status, tool.spec["arguments"]) == ("inconclusive", {"path": "a.txt"})
    assert "No such file" in tool.reason and "--fixture" in tool.reason


def test_a_refusal_that_may_be_meant_leaves_the_run_partial():
    result = editing(NoChange())
    assert (result.is_partial, statuses(result)["edit_draft"]) == (True, "untested")
    assert any("a.txt" in note and "No such file" in note for note in result.unseen)


def test_a_refused_seed_is_reported_though_another_call_works():
    result = result_of("paths", **writing(None, "no/notes.txt"))
    [note] = (note for note in result.unseen if "no/notes.txt" in note)
    assert (result.status, "No such file" in note, "--fixture" in note) == ("pass", True, True)


def test_the_calls_before_the_last_step_are_a_seeds_setup():
    steps = [
        {"tool": "write_file", "arguments": {"path": "a.txt", "content": "x9"}},
        {"tool": "edit_draft", "arguments": {"path": "a.txt"}},
    ]
    result = result_of("drafts", seeds=(ToolCallSpec.from_json({"steps": steps}, as_seed=True),))
    assert (result.status, statuses(result)["edit_draft"]) == ("pass", "exercised")


def test_a_fixture_furnishes_the_workspace_and_stays_as_it_is(tmp_path):
    write_tree(tmp_path, {"notes.txt": "old"})
    result = result_of("paths", fixture=tmp_path, **writing(Modifies(["notes.txt"])))
    assert (result.status, result.findings) == ("pass", ())
    assert (tmp_path / "notes.txt").read_text() == "old"


@pytest.mark.slow
def test_a_database_in_the_workspace_is_a_probe_named_by_its_path():
    def adding(row):
        spec = ToolCallSpec(tool="add_item", expectation=Creates([row], probe="sample.db"))
        return result_of("stores", "sql", seeds=(spec,), tools=("add_item",)).status

    assert (adding("items/50"), adding("items/51")) == ("pass", "fail")


def test_putting_a_declared_database_back_is_no_late_write():
    probe = ProbeSpec({"kind": "sqlite", "path": "sample.db"})
    result = result_of("stores", "brief", probes=(probe,))
    assert (result.status, result.ignored) == ("pass", ())
