from collections import Counter
from urllib.parse import unquote

from hypothesis import given
from hypothesis import strategies as st

from adlc.model.expectation import clean_paths
from adlc.probes.addresses import escape
from adlc.probes.rows import Page, Rows, diff_rows


def paged(rows, size, **options):
    chunks = [rows[n : n + size] for n in range(0, len(rows), size)]
    pages = (
        Page.pack([key for key, _ in chunk], b"".join(b"%8d%8d" % row for row in chunk))
        for chunk in chunks
    )
    return Rows(tuple(pages), **options)


tables = st.dictionaries(st.integers(0, 12), st.integers(0, 2))
bags = st.lists(st.integers(0, 4))


@given(tables, tables, st.integers(1, 4))
def test_keyed_rows_diff_as_dictionaries_do_in_any_order(old, new, size):
    found = diff_rows("t", paged(list(old.items()), size), paged(list(new.items()), size))
    assert set(found.created) == {f"t/{key}" for key in new.keys() - old.keys()}
    assert set(found.deleted) == {f"t/{key}" for key in old.keys() - new.keys()}
    assert set(found.modified) == {f"t/{key}" for key in old if new.get(key, old[key]) != old[key]}


@given(bags, bags, st.integers(1, 4))
def test_duplicate_rows_are_counted(old, new, size):
    def names(bag):
        counts = Counter(bag).items()
        return {f"t/{v}" + f"#{n + 1}" * (n > 0) for v, count in counts for n in range(count)}

    before, after = (paged([(v, 0) for v in bag], size, may_repeat=True) for bag in (old, new))
    found = diff_rows("t", before, after)
    assert set(found.created) == names(new) - names(old)
    assert set(found.deleted) == names(old) - names(new)
    assert not found.modified


@given(st.text(st.sampled_from("a./%,#@ \n\0é\udcff"), min_size=1))
def test_an_escaped_name_is_one_clean_component_that_gives_the_name_back(name):
    path = escape(name)
    assert unquote(path, errors="surrogateescape") == name
    assert clean_paths(f"t/{path}") == (f"t/{path}",)
    assert path.isprintable() and not set(path) & set("/,#") and path[0] != "@"
