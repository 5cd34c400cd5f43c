"""What a snapshot records, against a plain walk."""

import copy
import hashlib
import os
import pickle
import random
import socket
import stat
import tempfile
from pathlib import Path

import blake3
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adlc import InputError, Limits, SnapshotError, _native, snapshot
from tests.support import write_tree

HASHES = {"sha256": hashlib.sha256, "blake3": blake3.blake3}
THREADS = [1, 2, 3, 4, 8, None]


def plain_walk(root, algorithm):
    found = {}
    for folder, folders, files in os.walk(root):
        for path in (Path(folder, name) for name in folders + files):
            mode = path.lstat().st_mode
            kind, size, digest, target = "dir" if stat.S_ISDIR(mode) else "other", 0, None, None
            if stat.S_ISLNK(mode):
                kind, size, target = "symlink", path.lstat().st_size, os.readlink(path)
            elif stat.S_ISREG(mode):
                content = path.read_bytes()
                kind, size, digest = "file", len(content), HASHES[algorithm](content).hexdigest()
            found[str(path.relative_to(root))] = (kind, size, stat.S_IMODE(mode), digest, target)
    return found


def assert_agrees(root, algorithm):
    expected = plain_walk(root, algorithm)
    snapshots = [snapshot(root, algorithm=algorithm, threads=threads) for threads in THREADS]
    for taken in snapshots:
        assert {
            p: (e.kind, e.size, e.mode, e.digest, e.target) for p, e in taken.items()
        } == expected
        assert list(taken) == sorted(expected)
    assert len({taken.digest for taken in snapshots}) == 1


names = st.binary(min_size=1, max_size=4).map(os.fsdecode)
names = names.filter(lambda name: name not in (".", "..") and not set(name) & set("/\0"))
sizes = st.integers(0, 200) | st.sampled_from([2**15, 2**17, 2**21]).flatmap(
    lambda edge: st.integers(edge - 65, edge + 65)
)
leaves = st.tuples(sizes, st.sampled_from([0o644, 0o755, 0o4400])) | names | st.none()
trees = st.recursive(leaves, lambda inner: st.dictionaries(names, inner, max_size=6), max_leaves=20)


def build(path, node):
    if isinstance(node, dict):
        path.mkdir()
        for name, inner in node.items():
            build(path / name, inner)
    elif isinstance(node, tuple):
        path.write_bytes(random.Random(os.fsencode(path.name)).randbytes(node[0]))
        path.chmod(node[1])
    elif node is None:
        os.mkfifo(path)
    else:
        path.symlink_to(node)


@settings(max_examples=40)
@given(st.dictionaries(names, trees, max_size=4), st.sampled_from(list(HASHES)))
def test_any_tree_matches_a_plain_walk_at_every_thread_count(tree, algorithm):
    with tempfile.TemporaryDirectory() as scratch:
        build(Path(scratch, "root"), tree)
        assert_agrees(Path(scratch, "root"), algorithm)


@pytest.fixture(scope="module")
def heavy_tree(tmp_path_factory):
    """Enough to start threads, split a folder into parts and put large files aside."""
    rng = random.Random(1)
    wide = {f"f{size}": (size, 0o644) for size in range(600)}
    wide |= {f"link{n}": f"target{n}" for n in range(40)}
    wide |= {f"d{n}": {"in": {"f": (rng.randrange(150_000), 0o600)}} for n in range(40)}
    wide |= {f"large{n}": (2**21 + n * 1001, 0o644) for n in range(3)}
    root = tmp_path_factory.mktemp("heavy") / "root"
    build(root, {"wide": wide, "empty": {}})
    return root


@pytest.mark.parametrize("kernel", _native.kernels())
def test_each_kernel_matches_hashlib_at_every_thread_count(heavy_tree, kernel, monkeypatch):
    monkeypatch.setenv("ADLC_SHA256_KERNEL", kernel)
    assert_agrees(heavy_tree, "sha256")


def test_blake3_matches_the_reference_at_every_thread_count(heavy_tree):
    assert_agrees(heavy_tree, "blake3")


def test_a_kernel_that_cannot_run_is_refused_with_those_that_can(tmp_path, monkeypatch):
    monkeypatch.setenv("ADLC_SHA256_KERNEL", "quantum")
    with pytest.raises(InputError, match=r"ADLC_SHA256_KERNEL.*quantum.*portable"):
        snapshot(tmp_path)


def test_links_are_recorded_and_never_followed(tmp_path):
    links = {"loop": "loop", "dangling": "no/such", "top": "/", "here": "."}
    for name, target in links.items():
        (tmp_path / name).symlink_to(target)
    assert {p: (e.kind, e.target) for p, e in snapshot(tmp_path).items()} == {
        name: ("symlink", target) for name, target in links.items()
    }


def test_a_root_that_is_a_link_is_followed(tmp_path):
    write_tree(tmp_path, {"real/a": "x"})
    (tmp_path / "link").symlink_to("real")
    assert list(snapshot(tmp_path / "link")) == ["a"]


def test_a_fifo_and_a_socket_are_recorded(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkfifo("fifo")
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("socket")
    assert {p: e.kind for p, e in snapshot(".").items()} == {"fifo": "other", "socket": "other"}


def test_ignore_files_hide_nothing(tmp_path):
    write_tree(tmp_path, {".gitignore": "*", ".git/HEAD": "x", "a": "y"})
    assert list(snapshot(tmp_path)) == [".git", ".git/HEAD", ".gitignore", "a"]


@pytest.mark.parametrize("name", ["missing", "file"])
def test_a_root_that_is_no_folder_is_named(tmp_path, name):
    write_tree(tmp_path, {"file": ""})
    with pytest.raises(SnapshotError, match=name) as raised:
        snapshot(tmp_path / name)
    assert raised.value.path == str(tmp_path / name)


def test_it_is_a_read_only_mapping(tmp_path):
    taken = snapshot(write_tree(tmp_path, {"a/b": "x", "a.txt": ""}))
    assert list(taken) == ["a", "a.txt", "a/b"]
    assert taken[Path("a/b")] == taken["a/b"] != taken["a.txt"]
    assert "kind='file', size=1" in repr(taken["a/b"])
    for absent in ["", ".", "/a", "a/", "a/b/c", "a//b", "\0", "\ud800", 3, None]:
        assert absent not in taken
    with pytest.raises(TypeError):
        taken["c"] = taken["a"]
    assert pickle.loads(pickle.dumps(taken)) == copy.deepcopy(taken) == taken == dict(taken)


def test_to_numpy_has_a_row_for_each_entry(heavy_tree, tmp_path):
    taken = snapshot(heavy_tree)
    rows = [
        (row["path"], row["kind"], row["size"], row["mode"], bytes(row["digest"]).hex())
        for row in taken.to_numpy()
    ]
    assert rows == [(p, e.kind, e.size, e.mode, e.digest or "0" * 64) for p, e in taken.items()]
    assert len(snapshot(tmp_path).to_numpy()) == 0


@pytest.mark.parametrize(
    "options", [{"algorithm": "md5"}, {"threads": 0}, {"threads": 1.5}, {"limits": 10}]
)
def test_a_wrong_option_is_named(tmp_path, options):
    with pytest.raises(InputError, match=next(iter(options))):
        snapshot(tmp_path, **options)


def test_limits_are_frozen_values():
    assert Limits() == Limits(5_000, 64 * 2**20, 256) != Limits(max_depth=1)
    assert pickle.loads(pickle.dumps(Limits(max_files=1))).max_files == 1
    with pytest.raises(AttributeError):
        Limits().max_files = 1
    for wrong in (-1, "5", True, None):
        with pytest.raises(InputError, match="max_bytes"):
            Limits(max_bytes=wrong)
