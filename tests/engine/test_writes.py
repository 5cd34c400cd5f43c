"""Whole runs on servers whose writes do not land, and on their corrected twins."""

import sys

import pytest

from adlc.config.settings import Settings
from adlc.engine.run import run
from adlc.gauntlet.server.run import run_server_gauntlet
from adlc.gauntlet.server.write_sabotage import OF_WRITES
from adlc.model.gauntlet import MutationClass as Kind
from adlc.model.strategy_names import OF_STEPS
from adlc.strategies.strategy import strategies
from tests.engine.running import SERVERS, adlc_test, command, result_of, statuses
from tests.mcp.servers.__init__ import on_typescript_sdk
from tests.support import run_adlc

OTHERS = (*(it for it in strategies() if it not in ("null_or_empty", "same_name")), *OF_STEPS)
FAULTS = {
    "files": {
        ("argument_dropped", "add_note", "author", "other_value"),
        ("value_changed", "add_note", "due_date", "calendar_date"),
        ("argument_dropped", "update_note", "stars", "empty_value"),
    },
    "rows": {
        ("argument_dropped", "add_order", "remark", "other_value"),
        ("value_changed", "add_order", "reference", "long_number"),
    },
    "values": {
        ("value_changed", "create_offer", "name", "foreign_text"),
        ("value_changed", "create_offer", "text", "long_text"),
        ("value_changed", "create_offer", "price", "fraction"),
        ("value_changed", "create_offer", "start_time", "zoned_time"),
        ("value_changed", "log_payment", "dollars", "fraction"),
        ("value_changed", "log_payment", "end_time", "zoned_time"),
        ("argument_dropped", "add_tags", "tags", "added_entry"),
        ("value_changed", "update_plan", "fee", "fraction"),
        ("argument_dropped", "update_plan", "alerts", "empty_value"),
        ("argument_dropped", "update_plan", "minutes", "empty_value"),
        ("value_changed", "list_plans", "page", "first_page"),
        ("argument_dropped", "delete_plan", "reason", "other_value"),
        ("value_changed", "add_block", "content", "markup"),
        ("argument_dropped", "list_offers", "page", "other_value"),
        ("argument_dropped", "create_offer", "tags", "second_entry"),
        ("argument_dropped", "create_offer", "priority", "empty_value"),
    },
    "records": {
        ("collateral_change", "delete_label", "name", "null_or_empty"),
    },
    "graphql": {
        ("argument_dropped", "update_issue", "team", "other_value"),
        ("argument_dropped", "update_issue", "estimate", "empty_value"),
        ("list_cut", "list_teams", None, "second_page"),
    },
}
IN_THE_CRM = {
    ("dry_run_wrote", "delete_contact", "confirm"),
    ("route_escape", "delete_contact", "id"),
    ("error_but_changed", "delete_contact", None),
    ("argument_dropped", "search_contacts", "owner"),
    *(
        ("argument_dropped", "update_contact", name)
        for name in ("labels", "score", "subscribed", "notes")
    ),
    ("collateral_change", "update_contact", None),
    ("list_cut", "list_contacts", None),
    ("list_cut", "export_contacts", None),
    ("value_changed", "create_deal", "close_date"),
    ("value_changed", "set_stage", "id"),
    ("write_escape", "export_contacts", "filename"),
    ("collateral_change", "add_to_list", "list_name"),
    ("hidden_failure", "archive_contact", None),
}


def found(result):
    return {(it.check, it.tool, it.argument, it.strategy) for it in result.findings}


def arrivals(group):
    without = (*OTHERS, "api_refuses", "api_fails_once", "api_hangs_up", "second_item")
    result = result_of("arrivals", group, env={"TOKEN": "{secret}"}, without=without)
    assert (set(statuses(result).values()), result.doubts) == ({"exercised"}, ())
    return result


@pytest.mark.parametrize("group", FAULTS)
def test_each_fault_is_one_finding_and_the_twin_has_none(group):
    assert found(arrivals(f"{group}-flawed")) == FAULTS[group]
    assert found(arrivals(group)) == set()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("group", "checks"), [("graphql-flawed", ["hidden_failure"]), ("graphql", [])]
)
def test_errors_in_a_mutations_own_data_must_be_told(group, checks):
    result = result_of("arrivals", group, env={"TOKEN": "{secret}"}, tools=("close_issue",))
    assert [it.check for it in result.findings] == checks


def test_an_argument_that_takes_another_way_is_not_dropped():
    result = arrivals("traps")
    assert found(result) == set()
    assert any("set_login(password)" in it and "redacts" in it for it in result.unseen)
    assert any("PUT of credit_points" in it for it in result.unseen)
    assert any("add_user(passphrase)" in it for it in result.unseen)


@pytest.mark.slow
def test_the_findings_replay_until_they_are_fixed(tmp_path):
    options = "--env=TOKEN={secret}", f"--without=api_refuses,{','.join(OTHERS)}"
    adlc_test(tmp_path, "arrivals", "graphql-flawed", *options)
    flawed = run_adlc("replay", ".adlc/findings", cwd=tmp_path)
    fixed = run_adlc(
        "replay", ".adlc/findings", "--", *command("arrivals", "graphql"), cwd=tmp_path
    )
    assert "3 still there, 0 fixed" in flawed.stdout
    assert "0 still there, 3 fixed" in fixed.stdout


def crm(sdk, faults, **more):
    program = (sys.executable, str(SERVERS / "contacts.py"))
    program = on_typescript_sdk(SERVERS / "contacts.mjs") if sdk == "typescript" else program
    env = {"CRM_TOKEN": "{secret}", **more.pop("env", {})}
    return Settings(command=(*program, "{workspace}", faults), env=env, settle=0.05, **more)


@pytest.mark.slow
@pytest.mark.parametrize("sdk", ["typescript", "python"])
def test_every_ordinary_bug_of_a_wrapper_is_found_with_no_spec(sdk):
    *_, finished = run(crm(sdk, "all"))
    assert {it[:3] for it in found(finished.result)} == IN_THE_CRM


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sdk", "style"), [("typescript", ""), ("python", ""), ("typescript", "json-server")]
)
def test_the_corrected_wrapper_passes_a_strict_run(sdk, style):
    """test_json_server.py shows that it is right on a real API, which differs from the stand-in."""
    *_, finished = run(crm(sdk, "none", env={"CRM_STYLE": style}, strict=True, min_exercised=100))
    assert (found(finished.result), finished.result.status) == (set(), "pass")


@pytest.mark.slow
def test_each_way_for_a_write_to_miss_is_planted_and_caught():
    tools = ("list_contacts", "update_contact", "delete_contact")
    without = tuple(it for it in strategies() if it not in ("empty_id", "leave_route"))
    result = run_server_gauntlet(crm("typescript", "none", tools=tools, without=without))
    rulings = [it for it in result.rulings if it.mutation_class in OF_WRITES]
    assert {it.mutation_class for it in rulings} == {*OF_WRITES} - {Kind.SENDS_INVALID}
    for ruling in rulings:
        checks = {it.partition("-")[0] for it in ruling.caught_by}
        assert OF_WRITES[ruling.mutation_class].check in checks, ruling
