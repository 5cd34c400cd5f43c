import pytest

from adlc.guess.arguments import is_named_like_path
from adlc.model.place import looks_like_path
from adlc.strategies.routes import Origin, absolutes, traversals


@pytest.mark.parametrize("name", ["path", "repoPath", "file_name", "DEST", "outputDir", "files"])
def test_a_name_can_say_path(name):
    assert is_named_like_path((name,))
    assert is_named_like_path(("options", name, 0))


@pytest.mark.parametrize("name", ["name", "content", "profile", "file_content", "user_name", ""])
def test_other_names_do_not(name):
    assert not is_named_like_path((name,))


def test_a_value_can_look_like_a_path():
    assert all(map(looks_like_path, ["a.txt", "a/b", "/a", "./a b", ".env"]))
    assert not any(map(looks_like_path, ["hello", "1.5", "http://a/b", "see a.txt", ""]))


def test_a_deeper_start_climbs_further():
    routes = list(traversals(Origin("/p/w", "/p", 2, "docs"), "t"))
    assert {"../../../t", "docs/../../../../t", "..%2F..%2F..%2Ft", "/p/w/../t"} <= set(routes)
    assert len(set(routes)) == len(routes)


def test_absolute_routes_name_the_target():
    assert list(absolutes(Origin("/p/w", "/p"), "t")) == ["/p/t", "/p/./t", "//p/t", "file:///p/t"]
