import fnmatch
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adlc.model.errors import InputError
from adlc.model.ignore import PathRules, as_rule
from adlc.model.path_patterns import ancestors


def covers(rule, path):
    return PathRules([rule]).for_file(path) == rule


@pytest.mark.parametrize(
    ("rule", "covered", "not_covered"),
    [
        (".*", [".git/index", ".env"], ["../x", "../../.x", "..", ".", "a/.env"]),
        ("*.log", ["a.log", "deep/down/a.log", "a.log/inner"], ["../a.log", "a.logs"]),
        ("**/log", ["log", "a/b/log", "log/today"], ["catalog", "a/catalog", "../log"]),
        ("**", ["a", "a/b"], ["../a", "."]),
        ("cache/", ["cache", "cache/a"], ["cached", "a/cache"]),
        ("./cache/**", ["cache", "cache/a/b"], ["../cache/a"]),
        ("{workspace}/cache", ["cache/a"], ["a/cache"]),
        ("fs:c*.txt", ["cache.txt"], ["../cache.txt"]),
        ("*.{log,tmp}", ["a.log", "a.tmp", "a.{log,tmp}"], ["a.txt"]),
        ("a{b", ["a{b"], ["ab"]),
        ("a[b", ["a[b"], ["ab"]),
        ("caf?", ["café", "cafe"], ["caf"]),
        ("../*.lock", ["../workspace.lock", "../a/b.lock"], ["a.lock", "../../a.lock"]),
        ("../../cache", ["../../cache/a"], ["../cache", "../../../cache"]),
        ("..", ["..", "../a"], ["../../a", "a"]),
        ("..*", ["..data"], ["../a", ".."]),
        (".", ["."], ["a", ".."]),
    ],
)
def test_a_rule_reaches_outside_only_if_it_says_so(rule, covered, not_covered):
    assert [path for path in covered + not_covered if covers(rule, path)] == covered


def test_a_rule_reaches_a_probe_only_if_it_names_one():
    def for_rows(rule, probe, is_in_workspace):
        return bool(PathRules([rule]).for_row(probe, "items/4", is_in_workspace=is_in_workspace))

    for rule in ("*", "*.db", "app.db", "app.db:items", "*:items/*"):
        assert for_rows(rule, "app.db", True)
    rules = ("*", "*items*", "post*", "postgres", "postgres:items", "*:items")
    assert [for_rows(rule, "postgres", False) for rule in rules] == [False] * 3 + [True] * 3


def test_a_rule_that_is_no_glob_is_refused():
    with pytest.raises(InputError, match=r"'\[z-a\]' is not a glob"):
        PathRules(["fine", "[z-a]"])


names = st.text("ab.", min_size=1, max_size=3).filter(lambda name: name.strip("."))
paths = st.lists(names, min_size=1, max_size=3).map("/".join)


@given(st.lists(st.sampled_from(["a", "b", ".", "?", "a*", "/", "[ab]"]), min_size=1), paths)
def test_inside_the_workspace_a_rule_means_what_it_does_to_fnmatch(parts, path):
    rule = "".join(parts).strip("/").removeprefix("./")
    pattern = re.compile(fnmatch.translate(rule))
    assert covers(rule, path) == any(map(pattern.match, (path, *ancestors(path))))


@given(st.text(st.sampled_from("a*?[]{},!\\é"), min_size=1))
def test_any_name_can_be_a_rule_for_itself_alone(name):
    assert covers(as_rule(name), name)
    assert not covers(as_rule(name), "x" + name[1:])
