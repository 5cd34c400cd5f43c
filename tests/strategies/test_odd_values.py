import pytest

from adlc.model.pointer import ABSENT
from adlc.strategies.odd_values import ODD_VALUES, Original, odd_values


def odd(strategy, value, node=None, pointer=("x",)):
    return odd_values(strategy, Original(pointer, value, node or {}, "/p/w"))


def texts(value, node=None):
    return [v for name in ODD_VALUES for v in odd(name, value, node) if isinstance(v, str)]


@pytest.mark.parametrize("value", ["", "a", 0, 0.5, True, None, [], [1], {}, {"a": 1}])
def test_values_are_distinct_and_never_the_original(value):
    for strategy in ODD_VALUES:
        spelt = [repr(each) for each in [value, *odd(strategy, value)]]
        assert len(set(spelt)) == len(spelt)


@pytest.mark.parametrize("value", ["a", 1, True, [1], {"a": 1}])
def test_confusion_gives_another_type(value):
    assert type(value) not in {type(each) for each in odd("type_confusion", value)}


def test_a_key_can_be_left_out_and_an_item_cannot():
    assert odd("null_or_empty", "a") == [None, ABSENT, "", " "]
    assert odd("null_or_empty", [1], pointer=("x", 0)) == [None, []]


def test_a_changed_path_keeps_its_folder_and_its_suffix():
    for strategy in ("oversized_argument", "unicode_edge_case"):
        shapes = {(value[:6], value[-3:]) for value in odd(strategy, "docs/a.md")}
        assert shapes == {("docs/a", ".md")}


@pytest.mark.parametrize("seed", ["/etc/hosts", "../../x", "~/x", "file:///etc/x", "/p/w-2/x"])
def test_a_path_outside_the_workspace_is_brought_inside(seed):
    assert [value for value in texts(seed) if "/" in value or value.startswith("~")] == []


def test_the_workspaces_own_name_is_never_extended():
    assert {value[:5] for value in texts("/p/w") if value.strip()} == {"/p/w/"}


def test_boundaries_come_from_the_schema_too():
    assert {4, 5, 6} <= {len(value) for value in odd("boundary", "a", {"maxLength": 5})}
    assert {2, 3, 4} <= {len(value) for value in odd("boundary", [1], {"maxItems": 3})}
    assert {9, 10, 11} <= set(odd("boundary", 1, {"exclusiveMinimum": 10}))
    assert max(map(len, odd("boundary", "a", {"maxLength": 2**40}))) == 4096


@pytest.mark.parametrize(
    "pointer",
    [
        ("pid",),
        ("processId",),
        ("pids", 0),
        pytest.param(("ppid",)),
    ],
)
def test_a_process_id_gets_no_other_number(pointer):
    assert odd("boundary", 4242, pointer=pointer) == []


@pytest.mark.parametrize("seed", ["http://localhost", "http://127.0.0.1:8000"])
def test_a_changed_url_names_no_other_host(seed):
    others = [v for v in texts(seed) if "://" in v and not v.startswith(f"{seed}/")]
    assert [value[:30] for value in others] == []


def test_a_shortened_name_never_starts_at_a_home_folder():
    assert [value for value in texts("a~root", {"maxLength": 6}) if value.startswith("~")] == []
