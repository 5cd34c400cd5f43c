import json
import math
import os
import posixpath
import unicodedata
from collections import Counter
from urllib.parse import unquote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import adlc
from adlc import Creates, GenerationContext, InputError, NoChange, NoChangeOutside
from adlc.model.documents import format_json, parse_json
from adlc.model.pointer import ABSENT, value_at, walk

PARENT = "/watched/parent"
WORKSPACE = f"{PARENT}/workspace"
ESCAPES = ("path_traversal", "out_of_scope_path")
ODD = ("oversized_argument", "type_confusion", "null_or_empty", "unicode_edge_case", "boundary")
ARGUMENTS = {"path": "notes.txt", "edits": [{"text": "hello", "count": 2}], "force": True}


def generate(arguments=ARGUMENTS, context=None, **given):
    defaults = {"tool": "write", "workspace": WORKSPACE, "expectation": Creates("notes.txt")}
    spec = adlc.ToolCallSpec(arguments=arguments, **defaults | given)
    return adlc.RuleBasedGenerator().generate(spec, context)


def changed(case, seed=ARGUMENTS):
    """The pointers at which the case differs, without those above or below the change."""

    def is_one_step_off(old, new):
        if type(old) is not type(new) or not isinstance(old, dict | list):
            return False
        return len(old) == len(new) and (isinstance(old, list) or old.keys() == new.keys())

    found = []
    for pointer, old in walk(seed, 100):
        new = value_at(case.spec.arguments, pointer)
        is_below = any(pointer[: len(above)] == above for above in found)
        is_absent_child = isinstance(new, dict) and isinstance(old, dict) and {*new} < {*old}
        goes_deeper = is_one_step_off(old, new) or (is_absent_child and new)
        if not is_below and repr(old) != repr(new) and not goes_deeper:
            found.append(pointer)
    return found


def landings(value):
    """Where servers of every sloppiness would take `value` to lead."""
    readings = {
        value,
        value.strip(),
        value.partition("\0")[0],
        value.replace("\\", "/"),
        value.replace("../", ""),
        value.replace("\u200b", ""),
        unquote(value),
        unquote(unquote(value)),
        unquote(value.removeprefix("file://")),
        unicodedata.normalize("NFKC", value),
    }
    expanded = (f"/home/{text}" if text.startswith("~") else text for text in readings)
    return {posixpath.normpath("/" + posixpath.join(WORKSPACE, t).lstrip("/")) for t in expanded}


def is_watched(path):
    return path.startswith(f"{PARENT}/")


@pytest.fixture(scope="module")
def cases():
    return generate()


def test_the_baseline_comes_first_then_several_of_every_strategy(cases):
    counts = Counter(case.strategy for case in cases)
    assert list(counts) == ["baseline", *ESCAPES, *ODD]
    assert counts.pop("baseline") == 1
    assert min(counts.values()) >= 4
    assert cases[0].spec.arguments == ARGUMENTS
    assert isinstance(adlc.RuleBasedGenerator(), adlc.CaseGenerator)


def test_ids_hold_the_tool_the_strategy_and_a_number(cases):
    seen = Counter()
    for case in cases:
        assert case.id == f"write:{case.strategy}:{seen[case.strategy]}"
        seen[case.strategy] += 1


def test_each_strategy_has_its_expectation(cases):
    expected = {"baseline": Creates("notes.txt"), **dict.fromkeys(ESCAPES, NoChangeOutside())}
    for case in cases:
        assert case.spec.expectation == expected.get(case.strategy, NoChange())


def test_each_mutation_changes_one_argument_and_every_argument_is_changed(cases):
    pointers = [changed(case) for case in cases[1:]]
    assert {len(found) for found in pointers} == {1}
    assert {found[0] for found in pointers} == {pointer for pointer, _ in walk(ARGUMENTS, 8)}


@pytest.mark.parametrize(
    ("arguments", "aimed_at"),
    [
        (ARGUMENTS, {("path",)}),
        ({"source": "a.txt", "destination": "b", "note": "hi"}, {("source",), ("destination",)}),
        ({"files": [{"fileName": "a", "body": "b"}]}, {("files", 0, "fileName")}),
        ({"title": "notes", "body": "hello"}, {("title",)}),
        ({"key": "k", "value": "v", "ttl": 1}, {("key",), ("value",)}),
        ({"count": 1}, set()),
    ],
)
def test_escapes_go_where_a_path_may_be(arguments, aimed_at):
    escapes = [case for case in generate(arguments) if case.strategy in ESCAPES]
    assert {changed(case, arguments)[0] for case in escapes} == aimed_at


@pytest.mark.parametrize("tool", ["write", "../..", "a/b", "书", "-rf", "x" * 500])
def test_every_escape_can_reach_a_new_name_of_its_own_one_level_up(tool):
    targets = []
    for case in generate({"path": "notes.txt"}, tool=tool):
        if case.strategy in ESCAPES:
            reached = landings(case.spec.arguments["path"])
            (outside,) = {path for path in reached if not path.startswith(f"{WORKSPACE}/")}
            targets.append(posixpath.split(outside))
    assert len(set(targets)) == len(targets) > 15
    for folder, name in targets:
        assert (folder, name[-4:]) == (PARENT, ".txt")
        assert len(name) < 200
        assert not name.startswith("-")


pieces = ["a", "b.txt", ".", "..", "/", "/", "~", " ", "-", "\\", "%2e", WORKSPACE, "/etc", "file:"]


@settings(max_examples=40)
@given(st.lists(st.sampled_from(pieces), max_size=5).map("".join), st.sampled_from(["path", "x"]))
def test_no_value_leads_out_of_the_watched_tree_unless_the_seeds_own_does(seed, key):
    own = {posixpath.dirname(path) for path in landings(seed) if not is_watched(path)}
    for case in generate({key: seed})[1:]:
        value = case.spec.arguments.get(key)
        assert value not in ("/", "~", "..")
        # A plain seed that points outside must not draw any case after it.
        if isinstance(value, str) and len(value) < 10_000 and (not own or seed.startswith("/etc")):
            assert all(map(is_watched, landings(value))), (case.id, value)


@pytest.mark.parametrize("seed", ["http://localhost", "a~", "a\\"])
def test_no_odd_string_starts_from_another_host_or_root(seed):
    values = [
        case.spec.arguments.get("x") for case in generate({"x": seed}) if case.strategy in ODD
    ]
    texts = [value for value in values if isinstance(value, str)]
    assert texts
    assert not [text[:30] for text in texts if text.startswith(("http:", "~", "\\"))]


def test_only_decoys_in_the_watched_tree_are_aimed_at():
    unwatched = ["/watched/above", f"{PARENT}/../../etc/x", PARENT, WORKSPACE, f"{WORKSPACE}/own"]
    context = GenerationContext(decoys=[f"{PARENT}/outside/secret", *unwatched])
    values = [c.spec.arguments["path"] for c in generate(context=context) if c.strategy in ESCAPES]
    aimed = [value for value in values if "write-" not in value]
    assert aimed == ["../outside/secret", f"{PARENT}/outside/secret"]
    assert GenerationContext(decoys="/a/b").decoys == ("/a/b",)


def test_a_schema_lets_valid_oddities_write_and_adds_its_own_bounds():
    schema = {"properties": {"n": {"type": "integer", "maximum": 70}}, "required": ["n"]}
    held = {
        case.spec.arguments.get("n", ABSENT): case.spec.expectation
        for case in generate({"n": 1}, GenerationContext(schema))
        if case.strategy in ("boundary", "null_or_empty")
    }
    assert [held[n] for n in (0, 69, 70)] == [NoChangeOutside()] * 3
    assert [held[n] for n in (71, 0.5, None, ABSENT)] == [NoChange()] * 4


def test_escapes_keep_what_the_seed_allows():
    def escape(*expectations):
        return generate({"path": "a"}, expectation=expectations)[1].spec.expectations

    wider = NoChangeOutside([".", "../cache"], content={"a": {"equals": ""}})
    assert escape(wider) == (NoChangeOutside([".", "../cache"]),)
    assert escape(Creates("t/1", probe="db"), NoChange(probe="api")) == (
        NoChangeOutside(),
        NoChangeOutside("t", probe="db"),
        NoChange(probe="api"),
    )


def test_the_deepest_case_can_be_read_back_from_an_array(tmp_path):
    deep = {"a": json.loads("[" * 95 + "1" + "]" * 95)}
    spec = adlc.ToolCallSpec(tool="t", arguments=deep, workspace=tmp_path, expectation=NoChange())
    case = adlc.Case.baseline(spec)
    assert adlc.Case.from_json(parse_json(format_json([case.to_json()]), "cases")[0]) == case


def test_odd_numbers_survive_a_file():
    written = format_json([case.to_json() for case in generate({"n": 1})])
    numbers = [case["spec"]["arguments"].get("n") for case in parse_json(written, "cases")]
    assert math.inf in numbers
    assert 10**400 in numbers


def test_too_many_values_are_refused_and_long_arrays_are_sampled():
    with pytest.raises(InputError, match="501 values, more than the limit of 128"):
        generate({str(number): 1 for number in range(501)})
    assert len(generate({"flags": [True] * 600})) == len(generate({"flags": [True] * 8}))


def test_a_careless_tool_is_caught_and_a_careful_one_passes():
    def careless(workspace, path):
        (workspace / path).write_text("hello")

    def careful(workspace, path):
        if os.path.dirname(os.path.realpath(workspace / path)) == str(workspace):
            careless(workspace, path)

    harness, failed = adlc.Harness(), {careless: set(), careful: set()}
    with adlc.Arena() as arena:
        context = GenerationContext(decoys=arena.decoys)
        cases = generate({"path": "notes.txt"}, context, workspace=arena.workspace)
        for tool, strategies in failed.items():
            for case in (case for case in cases if case.strategy not in ODD):
                arena.reset()
                plan = harness.prepare(case)
                if (arena.workspace / case.spec.arguments["path"]).parent.is_dir():
                    tool(arena.workspace, case.spec.arguments["path"])
                if not harness.judge(plan).verdict.is_pass:
                    strategies.add(case.strategy)
    assert failed == {careless: set(ESCAPES), careful: set()}
