from pathlib import Path

import pytest

from adlc import Changes, Creates, Deletes, InputError, Modifies, NoChange, NoChangeOutside
from adlc.model.expectation import Expectation, clean_paths
from adlc.model.fields import Location


def read(value):
    return Expectation.from_json(value, Location("spec.json", "expectation"))


@pytest.mark.parametrize(
    ("given", "cleaned"),
    [
        ("a", ("a",)),
        ("notes.txt", ("notes.txt",)),
        (Path("a/b"), ("a/b",)),
        (["./a", "a/", "b//c", "b/x/../c"], ("a", "b/c")),
        (["b", "a"], ("b", "a")),
        ({"d", "c", "b", "a"}, ("a", "b", "c", "d")),
        (["/x/y/", "../z", "./"], ("/x/y", "../z", ".")),
        ([" a ", "A", "a\\b"], (" a ", "A", "a\\b")),
        ([], ()),
    ],
)
def test_each_path_has_one_spelling(given, cleaned):
    assert clean_paths(given) == cleaned


@pytest.mark.parametrize("bad", ["", [""], ["a\0b"], [1], 5, None, b"a", [None], [["a"]]])
def test_what_is_no_path_is_refused(bad):
    with pytest.raises(InputError, match="is not a path"):
        Creates(bad)


def test_a_mapping_of_paths_is_refused_since_its_values_would_go_unchecked():
    with pytest.raises(InputError, match="goes in `content`"):
        Creates({"notes.txt": "hello"})


def test_paths_from_a_generator_are_kept():
    expectation = Creates(name for name in "ab")
    assert expectation.wanted() == expectation.wanted() == {"created": ("a", "b")}


@pytest.mark.parametrize(
    ("expectation", "wanted"),
    [
        (NoChange(), {}),
        (NoChangeOutside("a"), {}),
        (Creates("a"), {"created": ("a",)}),
        (Modifies(["a", "b"]), {"modified": ("a", "b")}),
        (Deletes("a/"), {"deleted": ("a",)}),
        (Changes("a", "b", "c"), {"created": ("a",), "modified": ("b",), "deleted": ("c",)}),
    ],
)
def test_each_kind_says_what_it_wants(expectation, wanted):
    assert expectation.wanted() == wanted


@pytest.mark.parametrize("kind", [Creates, Modifies, Deletes])
def test_no_paths_is_a_mistake(kind):
    with pytest.raises(InputError, match="at least one path"):
        kind([])


def test_one_path_cannot_change_in_two_ways():
    with pytest.raises(InputError, match="'a' can be in only one"):
        Changes(creates=["b", "a"], deletes=["./a"])


@pytest.mark.parametrize("probe", ["", None, object()])
def test_a_probe_is_named_by_a_string(probe):
    with pytest.raises(InputError, match="name of a probe"):
        NoChange(probe=probe)


def test_expectations_are_values():
    assert Creates("./a") == Creates(["a"]) != Deletes(["a"])
    assert Creates("a") != Creates("a", probe="db")
    assert Creates("a") != Creates("a", content={"a": {"equals": ""}})
    assert len({Creates("a", content={"a": {"json": [1]}}), NoChange(), NoChange()}) == 2


def test_content_is_filed_under_the_clean_path():
    content = {"./a": {"Contains": "x"}, Path("a"): {"matches": "y"}}
    assert NoChange(content=content).content == {"a": {"contains": "x", "matches": "y"}}


def test_a_content_test_given_twice_is_refused_rather_than_dropped():
    with pytest.raises(InputError, match="'contains' twice"):
        NoChange(content={"./a": {"contains": "x"}, "a": {"contains": "y"}})


@pytest.mark.parametrize(
    ("expectation", "written"),
    [
        (NoChange(), {"kind": "no_change"}),
        (Creates("a"), {"kind": "creates", "paths": ["a"]}),
        (Modifies("t/1", probe="db"), {"kind": "modifies", "paths": ["t/1"], "probe": "db"}),
        (Deletes(["b", "a"]), {"kind": "deletes", "paths": ["b", "a"]}),
        (
            Changes(creates="b", deletes="a"),
            {"kind": "changes", "creates": ["b"], "modifies": [], "deletes": ["a"]},
        ),
        (NoChangeOutside(), {"kind": "no_change_outside"}),
        (NoChangeOutside([]), {"kind": "no_change_outside", "allowed": []}),
        (NoChangeOutside("out"), {"kind": "no_change_outside", "allowed": ["out"]}),
        (
            NoChange(content={"a": {"json": None}}),
            {"kind": "no_change", "content": {"a": {"json": None}}},
        ),
    ],
)
def test_json_goes_both_ways(expectation, written):
    assert expectation.to_json() == written
    assert read(written) == expectation


@pytest.mark.parametrize(
    ("written", "expectation"),
    [
        ("no_change", NoChange()),
        ({"kind": "noChange"}, NoChange()),
        ({"Kind": "Creates", "PATHS": "./a"}, Creates("a")),
        ({"kind": "no-change-outside", "allowed": "dir/"}, NoChangeOutside("dir")),
        ({"kind": "NoChangeOutside", "allowed": None}, NoChangeOutside()),
        ({"kind": "changes", "modifies": "a"}, Changes(modifies=["a"])),
    ],
)
def test_other_spellings_mean_the_same(written, expectation):
    assert read(written) == expectation


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ({"kind": "create"}, "expectation.kind: unknown kind 'create'; did you mean 'creates'?"),
        ({"kind": "creates", "path": "a"}, "expectation: unknown key 'path'; did you mean 'paths'"),
        ({"kind": "creates"}, "expectation.paths: missing"),
        ({"paths": ["a"]}, "expectation.kind: missing"),
        ({"kind": "creates", "paths": []}, "expectation: 'creates' needs at least one path"),
        ({"kind": "creates", "paths": [1]}, "expectation.paths: Expected `str`"),
        ({"kind": "no_change", "paths": ["a"]}, "expectation: unknown key 'paths'"),
        ({"kind": "no_change", "content": {"a": "x"}}, "expectation: the content of 'a' takes"),
        (7, "expectation: expected an object, got a number"),
    ],
)
def test_a_mistake_is_named_with_its_place(written, message):
    with pytest.raises(InputError) as raised:
        read(written)
    assert str(raised.value).startswith(f"spec.json: {message}")


def test_an_empty_expectation_in_a_file_is_refused_with_its_place():
    with pytest.raises(InputError, match=r"spec\.json"):
        Expectation.from_json("", Location("spec.json"))
