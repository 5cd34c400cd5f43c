"""What counts as a change."""

import mmap
import os
import shutil
import socket

import pytest

from adlc import Diff, InputError, diff, snapshot
from tests.support import write_tree


def keep_size_and_times():
    before = os.stat("a")
    with open("a", "r+b") as file:
        file.write(b"X")
    os.utime("a", ns=(before.st_atime_ns, before.st_mtime_ns))


def bind(name):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(name)


CHANGES = {
    "times alone": (lambda: os.utime("a", (0, 0)), Diff()),
    "a rename": (lambda: os.rename("a", "b"), Diff(created=("b",), deleted=("a",))),
    "content alone": (keep_size_and_times, Diff(modified=("a",))),
    "an empty folder": (lambda: os.mkdir("d/new"), Diff(created=("d/new",))),
    "chmod +x": (lambda: os.chmod("a", 0o755), Diff(modified=("a",), mode_only=("a",))),
    "chmod of a folder": (lambda: os.chmod("d", 0o1700), Diff(modified=("d",), mode_only=("d",))),
    "chmod and content": (
        lambda: (os.chmod("a", 0o755), keep_size_and_times()),
        Diff(modified=("a",)),
    ),
    "a file becomes a folder": (
        lambda: (os.unlink("a"), os.makedirs("a/b")),
        Diff(created=("a/b",), modified=("a",)),
    ),
    "a folder becomes a link": (
        lambda: (shutil.rmtree("d"), os.symlink(".", "d")),
        Diff(modified=("d",), deleted=("d/e", "d/e/f")),
    ),
    "a link's target": (
        lambda: (os.unlink("link"), os.symlink("d", "link")),
        Diff(modified=("link",)),
    ),
    "a FIFO becomes a socket": (
        lambda: (os.unlink("fifo"), bind("fifo"), os.chmod("fifo", 0o600)),
        Diff(modified=("fifo",)),
    ),
    "paths are sorted as text": (
        lambda: (os.makedirs("n/a"), os.mkdir("n.b")),
        Diff(created=("n", "n.b", "n/a")),
    ),
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_shows_in_the_diff_and_the_digest(tmp_path, monkeypatch, name):
    change, expected = CHANGES[name]
    monkeypatch.chdir(write_tree(tmp_path, {"a": "text", "d/e/f": ""}))
    os.symlink("a", "link")
    os.mkfifo("fifo", 0o600)
    before = snapshot(".")
    change()
    after = snapshot(".")
    assert diff(before, after) == expected
    assert diff(after, before).created == expected.deleted
    assert bool(diff(before, after)) == (before.digest != after.digest)


def test_a_write_through_a_shared_mapping_is_seen(tmp_path):
    write_tree(tmp_path, {"a": "text"})
    with open(tmp_path / "a", "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        # Only the first write to a clean page touches the file's times.
        mapped[0:1] = b"1"
        before = snapshot(tmp_path)
        mapped[0:1] = b"2"
        assert diff(before, snapshot(tmp_path)).modified == ("a",)


def test_different_algorithms_do_not_diff(tmp_path):
    with pytest.raises(InputError, match=r"sha256.*blake3"):
        diff(snapshot(tmp_path), snapshot(tmp_path, algorithm="blake3"))


def test_paths_in_place_of_snapshots_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"adlc\.snapshot"):
        diff(tmp_path, tmp_path)
