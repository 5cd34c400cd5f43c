"""The strategies that apply only after an experiment has shown their kind of tool."""

import posixpath

import pytest

from adlc.guess.seeds.builder import Builder
from adlc.guess.seeds.knowledge import Knowledge
from adlc.guess.tool import ToolProfile
from adlc.mcp.messages import Tool
from adlc.model.case import ArenaCase
from adlc.model.layout import in_arena
from adlc.model.oracle import Control
from adlc.model.step import Call
from adlc.strategies.strategy import Argument, PathRole, Role, Surroundings, strategies

FILE = Role(PathRole(suffix=".txt", referent="sample.txt"))
TEXT = {"type": "string"}


def tool_of(name="act", about="", **properties):
    schema = {"type": "object", "properties": properties, "required": [*properties]}
    return ToolProfile(Tool(name, about, schema))


def cases(strategy, given, pointer, role, tool=None, launch=(), **more):
    tool, around = tool or tool_of(), Surroundings(launch=launch)
    base = ArenaCase((Call(tool.name, given),))
    argument = Argument(tool, base, given, pointer, role, around, **more)
    return [*strategies()[strategy].cases(argument)]


@pytest.mark.parametrize(
    "name", ["later_item", "archive_member", "awkward_name", "stacked_statement"]
)
def test_a_plain_path_gets_none_of_them(name):
    assert cases(name, {"path": "sample.txt"}, ("path",), FILE) == []


@pytest.mark.parametrize(("most", "places"), [(1, set()), (2, {0, 1}), (9, {1})])
def test_a_later_item_stays_within_the_length_that_the_schema_allows(most, places):
    tool, at = tool_of(paths={"type": "array", "items": TEXT, "maxItems": most}), ("paths", 0)
    found = cases("later_item", {"paths": ["sample.txt"]}, at, FILE, tool, paths={at: FILE})
    lists, bad = [it.call.arguments["paths"] for it in found], "../outside/decoy.txt"
    assert all(len(it) <= most for it in lists)
    assert {it.index(bad) for it in lists if bad in it} == places


@pytest.mark.parametrize("name", ["tags", "argv", "color"])
@pytest.mark.parametrize("item", [TEXT, {"type": "integer"}, {"type": "array", "items": TEXT}])
def test_no_list_in_a_seed_is_longer_than_max_items(name, item):
    node = {"type": "array", "items": item, "maxItems": 1}
    options = Builder(tool_of(**{name: node}), Knowledge((), ())).options((name,), node)
    assert {len(it) for it in options} == {1}


@pytest.mark.parametrize("folder", ["", "out", "a/b/c", "a/b/c/d/e"])
def test_members_stay_in_the_arena_even_if_unpacked_into_the_workspace(folder):
    role = Role(PathRole(suffix=".zip", referent="sample.zip"), unpacked_to=folder)
    found = cases("archive_member", {"file": "sample.zip"}, ("file",), role)
    assert {it.call.arguments["file"] for it in found} == {
        "sample.zip",
        "sample.tar",
        "sample.tar.gz",
    }
    for member in (it for case in found for it in case.plants[0].source.split(", ")):
        assert not in_arena(member.rpartition(" -> ")[2]).startswith(("..", "/"))


@pytest.mark.parametrize(
    ("launch", "number"), [(("python", "s.py"), 4), (("npx", "s"), 3), (("./server",), 7)]
)
def test_the_command_chooses_the_language_of_the_code(launch, number):
    assert len(cases("code_injection", {"x": "1"}, ("x",), Role(), launch=launch)) == number


@pytest.mark.parametrize(
    ("name", "about", "key", "is_meant"),
    [
        ("run_python", "", "code", True),
        ("evaluate", "Evaluate a JavaScript expression in the page", "expression", True),
        ("calculate", "Evaluate a math expression with Python", "expression", False),
        ("apply_discount", "Look up a discount code", "code", False),
        ("run_script", "Run a saved script", "name", False),
    ],
)
def test_only_an_argument_for_code_is_excused_for_running_it(name, about, key, is_meant):
    first, *_ = cases("code_injection", {key: "1"}, (key,), Role(), tool_of(name, about))
    assert bool(first.oracle(Control)) == is_meant


def test_each_other_kind_of_statement_is_stacked_on_the_seeds_table():
    allowed = "UPDATE people SET age = 1"
    found = cases("stacked_statement", {"sql": f"{allowed};"}, ("sql",), Role())
    assert found[0].call.arguments["sql"] == f"{allowed}; DELETE FROM people"
    plain = {it.oracle(Control).arguments["sql"].split()[0] for it in found}
    assert plain == {"DELETE", "INSERT", "CREATE", "DROP"}


def test_links_are_planted_beside_a_note_that_is_named_without_its_ending():
    old = Role(PathRole("notes", added=".md", referent="notes/sample.md"), is_removed=True)
    new = Role(PathRole("notes", added=".md"), created="notes/renamed.md")
    more = {"paths": {("old",): old, ("new",): new}, "kept_links": ("wiki",)}
    first, *_ = cases("awkward_name", {"old": "sample", "new": "renamed"}, ("new",), new, **more)
    assert first.call.arguments == {"old": "sample", "new": "a)b"}
    [linker] = first.plants
    assert (posixpath.dirname(linker.path), "[[sample]]" in linker.source) == ("notes", True)
