import errno
import mmap
import os
import shutil
from pathlib import Path

import pytest

from adlc.arena import linux
from adlc.arena.watch import ReadWatch
from adlc.model.errors import ProbeError
from tests.sandbox.launching import linux_only

pytestmark = linux_only


@pytest.fixture
def decoys(tmp_path):
    paths = [tmp_path / f"{n}.txt" for n in range(3)]
    for path in paths:
        path.write_text("token")
    return paths


@pytest.fixture
def watch(decoys):
    with ReadWatch(decoys) as made:
        assert made.available, made.reason
        yield made


def test_reads_add_up_until_they_are_cleared(watch, decoys):
    decoys[0].read_text()
    assert watch.reads() == {decoys[0]}
    decoys[1].read_text()
    assert watch.reads() == {decoys[0], decoys[1]}
    decoys[2].read_text()
    watch.clear()
    assert watch.reads() == set()


def test_a_copy_and_a_read_through_a_link_count(watch, decoys, tmp_path):
    shutil.copyfile(decoys[0], tmp_path / "copy")
    (tmp_path / "link").symlink_to(decoys[1])
    (tmp_path / "link").read_text()
    assert watch.reads() == {decoys[0], decoys[1]}


def test_looking_is_not_reading(watch, decoys, tmp_path):
    os.listdir(tmp_path)
    decoys[0].stat()
    os.access(decoys[0], os.R_OK)
    assert watch.reads() == watch.opens() == set()


def test_opening_and_mapping_are_told_apart_from_reading(watch, decoys):
    decoys[0].open().close()
    with decoys[1].open() as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as mapped:
        assert mapped[:] == b"token"
    decoys[2].read_text()
    assert watch.opens() == {decoys[0], decoys[1]}
    assert watch.reads() == {decoys[2]}


def test_rearming_follows_the_path_to_its_new_file(watch, decoys, tmp_path):
    decoys[0].rename(tmp_path / "moved")
    decoys[1].unlink()
    for path in decoys[:2]:
        path.write_text("token")
    watch.rearm()
    (tmp_path / "moved").read_text()
    decoys[1].read_text()
    assert watch.reads() == {decoys[1]}


def test_rearming_with_other_paths_drops_the_old(watch, decoys):
    watch.rearm(decoys[:1])
    for path in decoys:
        path.read_text()
    assert watch.reads() == {decoys[0]}


def test_an_overflow_is_an_error_until_cleared(watch, decoys):
    queue = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    with decoys[0].open() as one, decoys[1].open() as other:
        for _ in range(queue // 2 + 1):
            os.pread(one.fileno(), 1, 0)
            os.pread(other.fileno(), 1, 0)
    for _ in range(2):
        with pytest.raises(ProbeError, match="overflowed"):
            watch.reads()
    watch.clear()
    assert watch.reads() == set()


def test_a_decoy_that_is_no_file_is_an_error(tmp_path):
    for path in (tmp_path, tmp_path / "missing"):
        with pytest.raises(ProbeError, match="cannot watch"):
            ReadWatch([path])


@pytest.mark.parametrize(
    ("call", "code", "reason"),
    [("inotify_open", errno.EMFILE, "instances"), ("inotify_add", errno.ENOSPC, "watches")],
)
def test_a_limit_that_is_used_up_is_the_reason(decoys, monkeypatch, call, code, reason):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr(linux, call, refuse)
    watch = ReadWatch(decoys)
    watch.clear()
    assert (watch.available, watch.reads()) == (False, set())
    assert f"max_user_{reason}" in watch.reason


def test_another_system_is_the_reason(decoys, monkeypatch):
    monkeypatch.setattr("sys.platform", "darwin")
    assert "only on Linux" in ReadWatch(decoys).reason
