"""Saving and loading."""

import hashlib
import os

import blake3
import pytest

from adlc import InputError, Snapshot, snapshot
from tests.support import ROOT, write_tree

SAMPLE = ROOT / "tests/formats/snapshot-1.snap"


def test_the_format_1_sample_opens_and_saves_as_it_was(tmp_path):
    sample = Snapshot.load(SAMPLE)
    assert {p: (e.kind, e.mode, e.size, e.digest, e.target) for p, e in sample.items()} == {
        "caf\udce9": ("file", 0o600, 0, hashlib.sha256().hexdigest(), None),
        "fifo": ("other", 0o600, 0, None, None),
        "link": ("symlink", 0o777, 8, None, "src/a.py"),
        "src": ("dir", 0o755, 0, None, None),
        "src/a.py": ("file", 0o644, 5, hashlib.sha256(b"hello").hexdigest(), None),
    }
    assert sample.digest == blake3.blake3(SAMPLE.read_bytes()[:-32]).hexdigest()
    sample.save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == SAMPLE.read_bytes()


@pytest.mark.parametrize("algorithm", ["sha256", "blake3"])
def test_odd_names_stay_distinct_through_save_and_load(tmp_path, algorithm):
    names = ["\udcff", "\udcfe", "\u00e9", "e\u0301", "a\nb", "a\\nb"]
    names += [f"{number:0200}" for number in range(300)]
    root = write_tree(tmp_path / "tree", {name: os.fsencode(name) for name in names})
    taken = snapshot(root, algorithm=algorithm)
    taken.save(tmp_path / "saved")
    loaded = Snapshot.load(tmp_path / "saved")
    assert list(loaded) == sorted(names)
    assert (dict(loaded), loaded.digest, loaded.algorithm) == (dict(taken), taken.digest, algorithm)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: b"", "not an adlc snapshot"),
        (lambda data: b'{"json": true}', "not an adlc snapshot"),
        (lambda data: data[:-1], "damaged"),
        (lambda data: data.replace(b"a.py", b"b.py"), "checksum"),
        (lambda data: data[:8] + b"\3" + data[9:], "format 3.*upgrade"),
    ],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(tmp_path, spoil, cause):
    (tmp_path / "bad").write_bytes(spoil(SAMPLE.read_bytes()))
    with pytest.raises(InputError, match=f"bad: .*{cause}"):
        Snapshot.load(tmp_path / "bad")


def test_huge_endless_and_missing_files_are_refused_unread(tmp_path):
    (tmp_path / "huge").write_bytes(SAMPLE.read_bytes())
    os.truncate(tmp_path / "huge", 2**40)
    for path, cause in [("huge", "at most"), ("/dev/zero", "not an adlc"), ("no", "No such file")]:
        with pytest.raises(InputError, match=cause):
            Snapshot.load(tmp_path / path)


def test_a_failed_save_keeps_the_older_file_and_leaves_no_draft(tmp_path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    write_tree(tmp_path, {"saved": SAMPLE.read_bytes()})
    monkeypatch.setattr(os, "replace", full)
    with pytest.raises(OSError, match=r"No space.*saved"):
        Snapshot.load(SAMPLE).save(tmp_path / "saved")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [SAMPLE.read_bytes()]


def test_a_pipe_is_written_to_and_read_from():
    reader, writer = os.pipe()
    Snapshot.load(SAMPLE).save(f"/dev/fd/{writer}")
    os.close(writer)
    assert Snapshot.load(f"/dev/fd/{reader}") == Snapshot.load(SAMPLE)
    os.close(reader)
