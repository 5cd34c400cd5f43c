import pytest

from adlc import Change, Changes, Creates, Deletes, Diff, Modifies, NoChange, NoChangeOutside
from adlc.model.matching import allowed_paths, match, only, without
from adlc.model.path_patterns import ancestors, lies_in


def diff(text):
    """`+a ~b -c %d`: created, modified, deleted, and given other permissions."""

    def marked(signs):
        return tuple(word[1:] for word in text.split() if word[0] in signs)

    return Diff(marked("+"), marked("~%"), marked("-"), marked("%"))


def spelt(changes):
    signs = {"created": "+", "modified": "~", "deleted": "-"}
    return " ".join(signs[change.kind] + change.path for change in changes)


@pytest.mark.parametrize(
    ("expectation", "seen", "unexpected", "missing"),
    [
        (NoChange(), "", "", ""),
        (NoChange(), "+a ~b -c", "+a ~b -c", ""),
        (NoChange(), "%a", "~a", ""),
        (Creates("a"), "+a", "", ""),
        (Creates("a"), "", "", "+a"),
        (Creates("a"), "+a +b", "+b", ""),
        (Creates("a"), "~a", "~a", "+a"),
        (Creates(["c", "b", "a"]), "+b", "", "+a +c"),
        (Creates("a/b/c"), "+a +a/b +a/b/c", "", ""),
        (Creates("a/b"), "+a/b", "", ""),
        (Creates("a/b"), "+a", "", "+a/b"),
        (Creates("a/b"), "~a +a/b", "~a", ""),
        (Creates("a/b"), "-a", "-a", "+a/b"),
        (Creates("ab/c"), "+a +ab +ab/c", "+a", ""),
        (Creates("a"), "+a +a/b", "+a/b", ""),
        (Creates("a"), "+a -a/b", "-a/b", ""),
        (Modifies("a"), "~a", "", ""),
        (Modifies("a"), "%a", "~a", "~a"),
        (Modifies("a"), "+a", "+a", "~a"),
        (Modifies("a"), "~a/b", "~a/b", "~a"),
        (Modifies("a/b"), "+a ~a/b", "+a", ""),
        (Deletes("a"), "-a -a/b -a/b/c", "", ""),
        (Deletes("a"), "-a/b", "", "-a"),
        (Deletes("a"), "-a -ab", "-ab", ""),
        (Deletes("a"), "~a/b", "~a/b", "-a"),
        (Deletes("a/b"), "-a -a/b", "-a", ""),
        (Changes(creates="b", deletes="a"), "+b -a", "", ""),
        (Changes(creates="b", deletes="a"), "+b", "", "-a"),
        (Changes(creates="b", deletes="a"), "+a -b", "+a -b", "+b -a"),
        (Changes(), "+a", "+a", ""),
        (NoChangeOutside("w"), "+w/a ~w -w/b/c", "", ""),
        (NoChangeOutside("w"), "+w-2 ~wa/b -x/w", "+w-2 ~wa/b -x/w", ""),
        (NoChangeOutside(["a", "b"]), "+a/1 +b/1 +c/1", "+c/1", ""),
        (NoChangeOutside([]), "+a", "+a", ""),
        (NoChangeOutside("a/b"), "+a +a/b +a/b/c", "", ""),
        (NoChangeOutside("a/b"), "+a", "+a", ""),
        (NoChangeOutside("a/b"), "+a/b ~a", "~a", ""),
        (NoChangeOutside("a/b"), "+a +a/b +a/c", "+a/c", ""),
        (NoChangeOutside(["[a]", "b?", "{c}"]), "+[a] +a +b? +bb +{c} +c", "+a +bb +c", ""),
        (NoChangeOutside("*.log"), "~a.log ~.log/b ~d/a.log ~a.logs", "~d/a.log ~a.logs", ""),
        (NoChangeOutside("**/*.log"), "+a.log +d +d/e +d/e/a.log +f", "+f", ""),
        (NoChangeOutside("a/*/c"), "~a/b/c/d ~a/c ~a/b/b/c", "~a/c ~a/b/b/c", ""),
        (NoChangeOutside("a/**"), "~a ~a/b/c ~ab", "~ab", ""),
        (NoChangeOutside("a"), "+b +b/c", "+b +b/c", ""),
        (NoChangeOutside("**"), "~a -b/c", "", ""),
        (NoChangeOutside("a", protected="a/b"), "+a/b/c ~a/b ~a/bc %a", "+a/b/c ~a/b", ""),
        (NoChangeOutside("a", protected="a/b/c"), "-a -a/b -a/d", "-a -a/b", ""),
        (NoChangeOutside("a", protected=["x", "a/b/*.k"]), "+a/b/1.k +a/2.k -a", "+a/b/1.k -a", ""),
    ],
)
def test_a_diff_is_held_to_an_expectation(expectation, seen, unexpected, missing):
    assert tuple(map(spelt, match(expectation, diff(seen)))) == (unexpected, missing)


def test_paths_are_located_before_they_are_compared():
    def locate(path):
        return "w" if path == "." else f"w/{path}"

    assert match(Creates("a"), diff("+w/a"), locate) == ([], [])
    assert match(NoChangeOutside(), diff("+w/a +a"), locate) == ([Change("created", "a")], [])


def test_changes_carry_the_probe():
    assert match(Modifies("t/1", probe="db"), diff("%t/1 +t/2")) == (
        [Change("created", "t/2", "db"), Change("modified", "t/1", "db")],
        [Change("modified", "t/1", "db")],
    )
    assert match(NoChangeOutside("t/1", probe="db"), diff("+t +t/1")) == ([], [])


def test_ancestors_go_upwards():
    assert list(ancestors("a/b/c")) == ["a/b", "a"]
    assert list(ancestors("a")) == []


def test_containment_is_by_component():
    paths = ["a", "a/b/c", "ab", "a-2/b", "b/a"]
    assert [path for path in paths if lies_in(path, {"a"})] == ["a", "a/b/c"]


def test_a_diff_can_be_narrowed():
    whole = diff("+a +b ~c %d -e")
    assert only(whole, {"a", "d"}) == diff("+a %d")
    assert without(whole, {"a", "d"}) == diff("+b ~c -e")
    assert without(whole, ()) == whole
    assert not only(whole, ())


def test_the_workspace_is_allowed_unless_something_else_is():
    assert allowed_paths(NoChangeOutside()) == (".",)
    assert allowed_paths(NoChangeOutside([])) == ()
    assert allowed_paths(NoChangeOutside("a/")) == ("a",)
