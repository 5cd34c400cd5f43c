"""Bounds, and trees that are very wide or very deep."""

import contextlib
import hashlib
import os

import pytest

from adlc import LimitExceeded, Limits, snapshot
from tests.memory import memory_folder
from tests.support import write_tree


def sparse(path, size):
    with open(path, "wb") as file:
        file.truncate(size)


def assert_past(limit, *arguments, **options):
    with pytest.raises(LimitExceeded, match=f"raise {limit}") as raised:
        snapshot(*arguments, **options)
    assert raised.value.limit == limit


@pytest.fixture
def root():
    with memory_folder(2**26) as folder:
        yield folder


def chain(root, name, depth):
    """Make nested folders with a file at the bottom, however long the path gets."""
    with contextlib.chdir(root):
        for _ in range(depth):
            os.mkdir(name)
            os.chdir(name)
        sparse("end", 1)
    return "/".join([name] * depth + ["end"])


def test_exactly_5000_files_are_captured_and_one_more_is_not(root):
    write_tree(root, {"a/0": "", "b": None})
    for number in range(1, 5_000):
        os.link(root / "a/0", root / "ab"[number % 2] / str(number))
    assert [len(snapshot(root, threads=threads)) for threads in (1, 4)] == [5_002] * 2
    (root / "link").symlink_to("a")
    for threads in (1, 4):
        assert_past("max_files", root, threads=threads)


def test_exactly_64_mib_are_captured_and_one_more_byte_is_not(root):
    for number in range(16):
        sparse(root / str(number), 4 * 2**20)
    assert len(snapshot(root)) == 16
    sparse(root / "more", 1)
    assert_past("max_bytes", root)


def test_a_terabyte_is_refused_without_being_read(root):
    sparse(root / "huge", 2**40)
    with pytest.raises(LimitExceeded, match=r"67,108,864 bytes.*huge"):
        snapshot(root)


def test_folders_have_a_count_of_their_own(root):
    write_tree(root, {f"{number}/file": "" for number in range(300)})
    assert len(snapshot(root, Limits(max_files=300))) == 600
    (root / "one more").mkdir()
    with pytest.raises(LimitExceeded, match="300 folders"):
        snapshot(root, Limits(max_files=300))


def test_paths_longer_than_path_max_are_captured(root):
    path = chain(root, "n" * 255, 40)
    write_tree(root, {f"other/{number}/f": "" for number in range(300)})
    for threads in (1, 4):
        assert snapshot(root, threads=threads)[path].digest == hashlib.sha256(b"\0").hexdigest()


def test_depth_is_bounded_exactly(root):
    path = chain(root, "d", 255)
    assert path in snapshot(root)
    assert_past("max_depth", root, Limits(max_depth=255))


def test_depth_10000_is_refused_and_can_be_allowed(root):
    path = chain(root, "d", 10_000)
    assert_past("max_depth", root)
    assert path in snapshot(root, Limits(max_files=10**4, max_depth=10**30))


def test_an_empty_tree_fits_any_limits(root):
    assert len(snapshot(root, Limits(0, 0, 0))) == 0
