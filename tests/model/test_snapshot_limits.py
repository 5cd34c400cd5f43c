"""Bounds, and trees that are very wide or very deep."""

import contextlib
import hashlib
import os
import subprocess

import pytest

from adlc import LimitExceeded, Limits, snapshot
from tests.support import write_tree


def sparse(path, size):
    with open(path, "wb") as file:
        file.truncate(size)


def assert_past(limit, *arguments, **options):
    with pytest.raises(LimitExceeded, match=f"raise {limit}") as raised:
        snapshot(*arguments, **options)
    assert raised.value.limit == limit


@pytest.fixture
def chain(tmp_path):
    """Makes nested folders with a file at the bottom, however long the path gets."""

    def make(name, depth):
        with contextlib.chdir(tmp_path):
            for _ in range(depth):
                os.mkdir(name)
                os.chdir(name)
            sparse("end", 1)
        return "/".join([name] * depth + ["end"])

    yield make
    # Python's own rmtree recurses.
    subprocess.run(["rm", "-rf", tmp_path], check=True)


def test_exactly_5000_files_are_captured_and_one_more_is_not(tmp_path):
    write_tree(tmp_path, {"a/0": "", "b": None})
    for number in range(1, 5_000):
        os.link(tmp_path / "a/0", tmp_path / "ab"[number % 2] / str(number))
    assert [len(snapshot(tmp_path, threads=threads)) for threads in (1, 4)] == [5_002] * 2
    (tmp_path / "link").symlink_to("a")
    for threads in (1, 4):
        assert_past("max_files", tmp_path, threads=threads)


def test_exactly_64_mib_are_captured_and_one_more_byte_is_not(tmp_path):
    for number in range(16):
        sparse(tmp_path / str(number), 4 * 2**20)
    assert len(snapshot(tmp_path)) == 16
    sparse(tmp_path / "more", 1)
    assert_past("max_bytes", tmp_path)


def test_a_terabyte_is_refused_without_being_read(tmp_path):
    sparse(tmp_path / "huge", 2**40)
    with pytest.raises(LimitExceeded, match=r"67,108,864 bytes.*huge"):
        snapshot(tmp_path)


def test_folders_have_a_count_of_their_own(tmp_path):
    write_tree(tmp_path, {f"{number}/file": "" for number in range(300)})
    assert len(snapshot(tmp_path, Limits(max_files=300))) == 600
    (tmp_path / "one more").mkdir()
    with pytest.raises(LimitExceeded, match="300 folders"):
        snapshot(tmp_path, Limits(max_files=300))


def test_paths_longer_than_path_max_are_captured(tmp_path, chain):
    path = chain("n" * 255, 40)
    write_tree(tmp_path, {f"other/{number}/f": "" for number in range(300)})
    for threads in (1, 4):
        assert snapshot(tmp_path, threads=threads)[path].digest == hashlib.sha256(b"\0").hexdigest()


def test_depth_is_bounded_exactly(tmp_path, chain):
    path = chain("d", 255)
    assert path in snapshot(tmp_path)
    assert_past("max_depth", tmp_path, Limits(max_depth=255))


def test_depth_10000_is_refused_and_can_be_allowed(tmp_path, chain):
    path = chain("d", 10_000)
    assert_past("max_depth", tmp_path)
    assert path in snapshot(tmp_path, Limits(max_files=10**4, max_depth=10**30))


def test_an_empty_tree_fits_any_limits(tmp_path):
    assert len(snapshot(tmp_path, Limits(0, 0, 0))) == 0
