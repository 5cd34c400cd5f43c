from collections import Counter

import pytest

from adlc.engine.spending import ROOM, Allowance, Evidence, Sharing
from adlc.engine.treatments import Treatment
from adlc.mcp.messages import Reply
from adlc.strategies.strategy import Kind
from tests.engine.running import failed, result_of, statuses

PATHS = Treatment(Kind.ESCAPE, ROOM // 2, ("a path",))


def cases_of(result):
    return {it.name: sum(it.strategies.values()) for it in result.tools}


def test_a_tool_waits_for_its_leaders_and_learns_their_faults():
    sharing = Sharing({name: [PATHS] for name in "abc"}, has_room_for_all=False)
    assert [sharing.is_needed(name) for name in "abc"] == [True, True, False]
    assert not sharing.evidence_for("a").covers(PATHS)
    sharing.add("a", [Evidence(whole=Counter([PATHS]), faults={(PATHS, "look_alike")})])
    assert sharing.evidence_for("c") is None
    sharing.add("b", [Evidence(whole=Counter([PATHS]))])
    evidence = sharing.evidence_for("c")
    assert (evidence.covers(PATHS), evidence.faults) == (True, {(PATHS, "look_alike")})


def test_a_leader_that_was_cut_short_spares_nobody():
    sharing = Sharing({name: [PATHS] for name in "abc"}, has_room_for_all=False)
    sharing.add("a", [Evidence(whole=Counter([PATHS]))])
    sharing.add("b", [Evidence()])
    assert not sharing.evidence_for("c").covers(PATHS)


def test_a_debt_comes_out_of_the_next_part():
    allowance = Allowance(tools=25)
    for _ in range(12):
        allowance.charge_start()
    allowed = []
    for _ in range(3):
        allowed.append(allowance.allows())
        allowance.renew()
    assert (allowed, allowance.has_cut) == ([False, False, True], True)
    assert not Allowance(None).is_dwarfed_by(Reply("ok", seconds=600))


@pytest.mark.slow
def test_alike_arguments_are_spared_and_named_unless_the_run_is_thorough():
    spared, thorough = (result_of("spending", "many", thorough=it) for it in (False, True))
    assert len({*cases_of(thorough).values()}) == 1
    assert cases_of(spared)["read_a"] == cases_of(thorough)["read_a"]
    assert cases_of(spared)["read_p"] < cases_of(thorough)["read_p"] / 2
    assert any("rarer cases" in it and "read_p" in it for it in spared.unseen)
    assert not any("rarer cases" in it for it in thorough.unseen)


@pytest.mark.slow
def test_a_rare_fault_of_the_leaders_is_looked_for_in_every_tool():
    result = result_of("spending", "many_flawed")
    assert {it.tool for it in result.findings if it.check == "read_escape"} == {*cases_of(result)}


@pytest.mark.slow
def test_a_slow_tool_gets_its_share_and_its_plainest_escape():
    result = result_of("spending", "slow")
    assert {*statuses(result).values()} == {"exercised"}
    assert ("read_escape", "path_traversal") in failed(result)
    assert cases_of(result)["read_slowly"] < 40
    assert any("were slow" in it and "read_slowly" in it for it in result.unseen)


@pytest.mark.slow
def test_a_servers_own_rate_limit_and_cache_hide_nothing():
    result = result_of("spending", "limited")
    assert statuses(result) == {"get_card": "exercised"}
    assert ("route_escape", "leave_route") in failed(result)


def test_saving_to_a_named_file_is_one_problem_however_the_path_is_spelt():
    found = [it for it in result_of("spending", "saving").findings if it.check == "read_only_wrote"]
    assert {it.strategy for it in found} >= {"optional_argument", "shell_injection"}
    assert {it.cause for it in found} == {"read_only_wrote: a file that the caller names"}


def test_a_quote_is_only_text_in_a_field_of_its_own():
    result = result_of("spending", "quoting")
    assert statuses(result) == {"create_folder": "exercised"}
    assert result.tools[0].strategies["leave_route"] > 1
    assert "route_escape" not in {it.check for it in result.findings}
