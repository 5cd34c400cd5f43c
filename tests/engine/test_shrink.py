from adlc.engine.shrink import fewest, shrink
from adlc.mcp.schema import Schema
from adlc.model.case import ArenaCase
from adlc.model.step import Call, Plant

SCHEMA = Schema({"type": "object", "required": ["path"]})
LINK, DECOY, FILE = Plant("link", "a", "../b"), Plant("decoy", "../b"), Plant("file", "c", "text")
SETUP = Call("create", {})


def case(**arguments):
    return ArenaCase((SETUP, LINK, DECOY, FILE, Call("write", arguments)), "large_text", "content")


def test_all_that_the_failure_does_not_need_is_dropped_or_cut():
    def fails(case):
        return LINK in case.steps and len(case.call.arguments["content"]) > 500

    large = case(path="a", content="x" * 100_000, mode="fast", tags=list(range(9)))
    small = shrink(large, SCHEMA, fails, is_costly=False)
    assert small.steps[:-1] == (SETUP, LINK, FILE)
    assert small.call.arguments.keys() == {"path", "content"}
    assert 500 < len(small.call.arguments["content"]) <= 1_000


def test_where_a_try_costs_a_restart_only_huge_values_are_cut():
    tries = []
    small = shrink(
        case(path="a", content="x" * 10**6, mode="fast"), SCHEMA, tries.append, is_costly=True
    )
    assert len(small.call.arguments["content"]) == 10**6
    assert [len(each.steps) for each in tries] == [5, 5]


def test_a_route_out_of_the_workspace_is_never_cut_into_another_path():
    whole = case(path="{parent}/" + "a/" * 200, content="")
    assert shrink(whole, SCHEMA, lambda _: True, is_costly=False).call == whole.call


def test_the_fewest_earlier_calls_are_found_in_few_tries():
    for needed in ({0}, {299}, {17, 18}, {3, 12}):
        tries = []

        def suffice(items, needed=needed, tries=tries):
            tries.append(items)
            return needed <= set(items)

        assert set(fewest(range(300), suffice)) == needed
        assert len(tries) <= 32
