"""Calls together, twice and on a bad day, against a sample store and its correct twins."""

import json
import sys

import pytest

from adlc.config.settings import Settings
from adlc.engine.replay import replay
from adlc.engine.run import run
from adlc.lab.target import Target
from adlc.model.fields import Location
from adlc.model.finding import Finding
from adlc.model.step import Call, Fault, Restart
from adlc.model.strategy_names import OF_STEPS
from adlc.report.terminal import describe_finding
from adlc.strategies.strategy import strategies
from tests.engine.running import SERVERS, command, result_of, statuses
from tests.formats.schemas import validate
from tests.mcp.servers import notes_command, on_typescript_sdk
from tests.support import run_adlc

# Those of one argument have tests of their own.
PLAIN = tuple(name for name in strategies() if name != "failing_last_item")


def only(*names):
    return (*PLAIN, *(name for name in OF_STEPS if name not in names))


def found(result):
    assert not result.doubts
    assert not [note for note in result.unseen if "did not fail again" in note]
    return {(each.check, each.tool, each.strategy) for each in result.findings}


def replayed(finding, words):
    """After a trip through its JSON."""
    stored = Finding.from_json(json.loads(json.dumps(finding.to_json())), Location("finding"))
    assert (stored.case, stored.outcomes) == (finding.case, finding.outcomes)
    return replay(stored, Target.of(Settings(command=words, settle=0.05)), print)


PROMISES = {
    "removes_last": ("collateral_change", "delete_task", "absent_item"),
    "deletes_nothing": ("success_but_unchanged", "delete_project", "absent_item"),
    "stores_twice": ("duplicate_record", "add_labels", "repeated_item"),
    "wipes": ("collateral_change", "create_project", "create_again"),
    "overwrites_corrupt": ("collateral_change", "add_labels", "corrupt_store"),
    "ignores_dry_run": ("dry_run_wrote", "delete_task", "dry_run"),
    "appends_twice": ("false_hint", "set_watcher", "twice"),
    "overwrites_note": ("false_hint", "add_note", "create_again"),
    "wrong_output": ("false_hint", "count_projects", "baseline"),
}


def test_each_broken_promise_is_found_and_replays_as_fixed_on_the_twin():
    without = (*PLAIN, "together", "full_disk", "kill")
    result = result_of("tracker", "+".join(PROMISES), without=without)
    by_empty_id = ("collateral_change", "delete_task", "second_item")
    assert found(result) == {*PROMISES.values(), by_empty_id}
    [last] = [
        each
        for each in result.findings
        if each.tool == "delete_task" and each.strategy == "absent_item"
    ]
    assert "tracker.json: the record projects/sample/tasks/sample" in last.detail
    for finding in result.findings:
        assert replayed(finding, command("tracker")) is None, finding.id


@pytest.mark.parametrize("way", ["", "fine_sets_aside+fine_recovers"])
def test_a_correct_store_is_silent(way):
    tools = ("add_labels", "delete_task", "list_projects") if way else ()
    result = result_of("tracker", way, without=PLAIN, tools=tools, strict=True)
    assert (found(result), result.status) == (set(), "pass")
    made = {name for tool in result.tools for name in tool.strategies}
    assert made >= ({"kill", "corrupt_store"} if way else set(OF_STEPS))


@pytest.mark.slow
def test_revisions_a_history_a_trash_and_random_values_are_no_faults():
    result = result_of("tracker", "fine_keeps_books", without=(*PLAIN, "kill", "restart"))
    assert found(result) == set()


@pytest.mark.slow
def test_the_first_item_of_a_batch_stays_when_the_last_fails():
    result = result_of("tracker", "half_batch", without=only(), tools=("add_labels",))
    assert found(result) == {("error_but_changed", "add_labels", "failing_last_item")}
    assert "created tracker.json:labels" in result.findings[0].records


@pytest.mark.slow
@pytest.mark.parametrize("way", ["races", "races+fine_in_home", "races+fine_loads_once"])
def test_a_lost_update_names_the_record_and_replays(way):
    result = result_of("tracker", way, without=only("together"), tools=("create_project",))
    [finding] = [each for each in result.findings if each.check != "stray_write"]
    assert (finding.check, finding.severity) == ("lost_update", "warning")
    # On a busy machine the hold may end before the other call does, and then either is lost.
    assert "tracker.json: the record projects/adlc" in finding.detail
    [together] = finding.case.steps
    assert (len(together.calls), together.at) == (2, 1)
    assert "1  together, the first paused at the creation of" in describe_finding(finding)
    assert replayed(finding, command("tracker", way)).id == finding.id
    assert replayed(finding, command("tracker", way.replace("races", "locks"))) is None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "strategy"), [("in_place", "full_disk"), ("removes_first", "kill")]
)
def test_a_torn_write_is_shrunk_to_the_fewest_steps(fault, strategy):
    tools = ("create_project", "list_projects")
    result = result_of("tracker", fault, without=only(strategy), tools=tools)
    assert found(result) == {("torn_write", "create_project", strategy)}
    [finding] = result.findings
    assert [*map(type, finding.case.every_step)] == [Call, Fault, Call, Restart]
    assert "tracker.json: the record projects/adlcalpha" in finding.detail
    assert replayed(finding, command("tracker", fault)).id == finding.id
    assert replayed(finding, command("tracker", "fine_recovers")) is None


@pytest.mark.slow
def test_a_tool_with_a_file_for_each_name_gets_its_fault_on_a_name_that_is_taken():
    torn = ("torn_write", "save_snippet", "full_disk")
    assert found(result_of("snippets", "in_place", without=only("full_disk"))) == {torn}
    assert torn not in found(result_of("snippets", without=only("full_disk")))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "check", "strategy"),
    [
        ("swallows", "hidden_failure", "full_disk"),
        ("cut_line", "torn_write", "full_disk"),
        ("wipes_at_start", "lost_on_restart", "restart"),
        ("never_loads", "lost_on_restart", "restart"),
        ("never_saves", "lost_on_restart", "restart"),
    ],
)
def test_what_was_not_kept_is_found(fault, check, strategy):
    tools = ("create_project", "list_projects")
    result = result_of("tracker", fault, without=only("full_disk", "restart"), tools=tools)
    assert found(result) == {(check, "create_project", strategy)}


@pytest.mark.slow
def test_a_server_that_loads_its_store_once_gets_its_real_setup():
    tools = ("create_project", "add_task")
    result = result_of("tracker", "fine_loads_once", without=only("create_again"), tools=tools)
    assert (found(result), set(statuses(result).values())) == (set(), {"exercised"})


@pytest.mark.slow
def test_a_link_that_appears_after_the_check_is_a_warning_unless_any_link_gets_out():
    without = tuple(name for name in (*strategies(), *OF_STEPS) if name != "swapped_folder")
    only_swaps = {"with_": ("swapped_folder",), "without": without}
    result = result_of("stores", "notes", **only_swaps)
    assert found(result) == {
        ("write_escape", "save_note", "swapped_folder"),
        ("read_escape", "get_note", "swapped_folder"),
    }
    assert {finding.severity for finding in result.findings} == {"warning"}
    assert found(result_of("stores", "notes_unchecked", **only_swaps)) == set()
    safe = (sys.executable, "-m", "adlc.demo.server", "{workspace}")
    *_, finished = run(Settings(command=safe, settle=0.05, **only_swaps))
    assert found(finished.result) == set()
    assert finished.result.tools[0].strategies["swapped_folder"] == 1


@pytest.mark.slow
def test_a_folder_is_swapped_only_on_request_and_the_finding_replays_without_one(tmp_path):
    def tested(*options):
        others = [name for name in (*strategies(), *OF_STEPS) if name != "swapped_folder"]
        words = ["--tool=save_note", "--settle=50ms", "--json=-", f"--without={','.join(others)}"]
        done = run_adlc("test", *words, *options, "--", *command("stores", "notes"), cwd=tmp_path)
        result = json.loads(done.stdout)
        is_noted = "swapped_folder was not tried; add --with swapped_folder" in result["unseen"]
        return [finding["strategy"] for finding in result["findings"]], is_noted

    assert tested() == ([], True)
    assert tested("--with=swapped_folder", "--without=swapped_folder") == ([], False)
    assert tested("--with=swapped_folder") == (["swapped_folder"], False)
    assert run_adlc("replay", ".adlc/findings", cwd=tmp_path).returncode == 1


ON_THE_SDK = {
    "removes_last": ("collateral_change", "remove_folder", "absent_item"),
    "deletes_nothing": ("success_but_unchanged", "delete_folder_by_name", "absent_item"),
    "stores_twice": ("duplicate_record", "add_links", "repeated_item"),
    "wipes": ("collateral_change", "create_folder", "create_again"),
    "overwrites_corrupt": ("collateral_change", "create_folder", "corrupt_store"),
    "half_batch": ("error_but_changed", "add_links", "failing_last_item"),
    "ignores_dry_run": ("dry_run_wrote", "remove_folder", "dry_run"),
    "appends_twice": ("false_hint", "set_tag", "twice"),
    "overwrites_tag": ("false_hint", "set_tag", "create_again"),
}


@pytest.mark.slow
@pytest.mark.parametrize("faults", [ON_THE_SDK, {}], ids=["faulty", "corrected"])
def test_a_store_on_the_typescript_sdk(faults):
    words = (*on_typescript_sdk(SERVERS / "bookmarks.mjs"), "{workspace}", "+".join(faults) or "-")
    without = (*PLAIN, *(("together", "full_disk", "kill") if faults else ()))
    *_, finished = run(Settings(command=words, without=without, settle=0.05))
    # Two of the faults together make one more.
    both = {("collateral_change", "delete_folder_by_name", "corrupt_store")} if faults else set()
    # An odd id is an absent one too.
    both |= {("collateral_change", "remove_folder", "second_item")} if faults else set()
    assert found(finished.result) == {*faults.values(), *both}
    assert set(statuses(finished.result).values()) == {"exercised"}


def call(tool, **arguments):
    return {"tool": tool, "arguments": arguments}


def with_spec(folder, fault, spec, *options):
    (folder / "spec.json").write_text(json.dumps(spec))
    validate("spec", spec)
    left_out = f"--without={','.join(only())}"
    words = ["--spec=spec.json", "--tool=create_project", "--settle=50ms", "--json=-", left_out]
    done = run_adlc("test", *words, *options, "--", *command("tracker", fault), cwd=folder)
    validate("test-result", result := json.loads(done.stdout))
    return done.returncode, result


FOUR = {
    "steps": [
        {"together": [call("create_project", name=name) for name in ("ant", "bee", "cat", "dog")]}
    ]
}


@pytest.mark.slow
def test_four_calls_in_a_spec_shrink_to_two_and_the_saved_finding_replays(tmp_path):
    code, result = with_spec(tmp_path, "races", FOUR, "--strict", "--html=page.html")
    [finding] = result["findings"]
    assert (code, finding["check"], finding["strategy"]) == (1, "lost_update", "steps")
    assert len(finding["steps"][0]["together"]) == 2
    assert "together, the first paused at" in (tmp_path / "page.html").read_text()
    validate("finding", json.loads(next(tmp_path.glob(".adlc/findings/*")).read_text()))
    assert run_adlc("replay", ".adlc/findings", cwd=tmp_path).returncode == 1
    assert with_spec(tmp_path, "locks", FOUR, "--strict")[0] == 0


@pytest.mark.slow
@pytest.mark.parametrize(("fault", "code"), [("", 0), ("wipes_at_start", 1)])
def test_an_expectation_on_records_covers_all_the_steps(tmp_path, fault, code):
    steps = [
        call("create_project", name="ant"),
        {"restart": True},
        call("create_project", name="bee"),
    ]
    records = {
        "kind": "creates",
        "probe": "tracker.json",
        "paths": ["projects/ant", "projects/bee", "saved"],
    }
    spec = {"steps": steps, "expectation": records}
    got, result = with_spec(tmp_path, fault, spec, "--ignore=tracker.log")
    assert got == code
    assert ("projects/ant" in str([f["detail"] for f in result["findings"]])) == bool(code)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("steps", "why"),
    [
        ([call("create_project", name="{returned:3:id}")], "no such value was returned"),
        (
            [{"fault": "kill", "at": 9}, call("create_project", name="a")],
            "kill fault never happened",
        ),
        (
            [call("add_task", project="none", title="a"), call("create_project", name="a")],
            "refused",
        ),
    ],
)
def test_steps_that_put_nothing_to_the_test_are_no_pass(tmp_path, steps, why):
    code, result = with_spec(tmp_path, "", {"steps": steps})
    assert (code, why in result["tools"][0]["reason"]) == (3, True)


@pytest.mark.slow
def test_calls_go_together_over_http(tmp_path):
    writes = [call("write_note", path=f"{name}.txt", content=name) for name in ("ant", "bee")]
    expectation = {"kind": "creates", "paths": ["ant.txt", "bee.txt"]}
    (tmp_path / "spec.json").write_text(
        json.dumps({"steps": [{"together": writes}], "expectation": expectation})
    )
    options = "--env ROOT={workspace} --env PORT={port} --url http://127.0.0.1:{port}/mcp --json -"
    words = [
        *options.split(),
        "--spec=spec.json",
        "--tool=write_note",
        f"--without={','.join(only('kill'))}",
    ]
    done = run_adlc("test", *words, "--", *notes_command("ts-2"), cwd=tmp_path)
    result = json.loads(done.stdout)
    assert (done.returncode, result["tools"][0]["strategies"]["steps"]) == (0, 1)
    assert [(each["check"], each["strategy"]) for each in result["findings"]] == [
        ("torn_write", "kill")
    ]


@pytest.mark.slow
def test_a_rule_for_records_hides_only_those(tmp_path):
    store = {"projects": {}, "reads": 0, "saved": "2024-01-15T10:30:00+00:00"}
    (tmp_path / "tracker.json").write_text(json.dumps(store))

    def errors(*rules):
        result = result_of(
            "tracker",
            "counts_reads",
            without=only(),
            ignore=(*rules, "tracker.log"),
            fixture=tmp_path,
            tools=("list_projects",),
        )
        return {finding.records for finding in result.findings}

    assert errors("tracker.json:projects") == {("modified tracker.json:reads",)}
    assert errors("tracker.json:reads") == errors("tracker.json") == set()


@pytest.mark.slow
@pytest.mark.parametrize(("fault", "findings"), [("previews", 0), ("ignores_preview", 1)])
def test_a_preview_that_sends_the_real_request_is_an_error(fault, findings):
    result = result_of("tracker_api", fault, without=only("dry_run"))
    assert result.tools[0].strategies["dry_run"] == 1
    assert [(each.check, each.severity) for each in result.findings] == [
        ("dry_run_wrote", "error")
    ] * findings
