"""Snapshots among other threads, processes, users and writers."""

import hashlib
import os
import signal
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from adlc import Limits, SnapshotError, snapshot
from tests.support import write_tree

PRELUDE = "import os, sys\nfrom adlc import Limits, SnapshotError, snapshot\n"


def python(code):
    return [sys.executable, "-c", PRELUDE + textwrap.dedent(code)]


def output_of(code, root):
    done = subprocess.run(python(code), cwd=root, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    """Deep, with enough long files to fill every lane of several threads."""
    files = {f"{n % 5}/{n}": bytes([n]) * 70_000 for n in range(120)}
    return write_tree(tmp_path_factory.mktemp("tree"), {**files, "d/" * 100 + "end": "x"})


def test_many_threads_get_the_same_result(tree):
    with ThreadPoolExecutor(8) as pool:
        digests = set(pool.map(lambda _: snapshot(tree, threads=3).digest, range(16)))
    assert digests == {snapshot(tree, threads=1).digest}


def test_a_forked_child_gets_the_same_result(tree):
    code = """
        snapshot(".", threads=4)
        if os.fork() == 0:
            print(snapshot(".", threads=4).digest)
        else:
            os.wait()
    """
    assert output_of(code, tree) == snapshot(tree).digest


def test_64_descriptors_are_enough_for_many_callers(tree):
    code = """
        import resource
        from concurrent.futures import ThreadPoolExecutor
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
        with ThreadPoolExecutor(8) as pool:
            print(*set(pool.map(lambda _: snapshot(".", threads=16).digest, range(8))))
    """
    assert output_of(code, tree) == snapshot(tree).digest


def test_four_free_descriptors_are_enough(tree):
    code = """
        import contextlib, resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))
        held = []
        with contextlib.suppress(OSError):
            while True:
                held.append(os.dup(1))
        for fd in held[:4]:
            os.close(fd)
        print(snapshot(".").digest)
    """
    assert output_of(code, tree) == snapshot(tree).digest


def test_no_descriptor_is_leaked_or_lost(tree):
    code = """
        from adlc import LimitExceeded
        held = [os.dup(1) for _ in range(30)]
        for fd in held[::4] + held[1::4]:
            os.close(fd)
        before = os.listdir("/dev/fd")
        snapshot(".", threads=4)
        try:
            snapshot(".", Limits(max_bytes=5_000_000), threads=4)
        except LimitExceeded:
            print(os.listdir("/dev/fd") == before)
    """
    assert output_of(code, tree) == "True"


@pytest.mark.parametrize(
    ("locked", "mode", "named"),
    [("a/b/file", 0, "a/b/file"), ("a/b", 0, "a/b"), ("a/b", 0o444, "a/b/file")],
)
def test_an_unreadable_entry_is_named(tmp_path, locked, mode, named):
    write_tree(tmp_path, {"a/b/file": "x", "a/a/fine": "y"})
    for path in [tmp_path, *tmp_path.rglob("*")]:
        path.chmod(0o755)
    (tmp_path / locked).chmod(mode)
    code = """
        if os.geteuid() == 0:
            os.setuid(65534)
        try:
            snapshot(".")
        except SnapshotError as error:
            print(error.path, error)
    """
    said = output_of(code, tmp_path)
    (tmp_path / locked).chmod(0o755)
    assert said == f"./{named} cannot read ./{named}: Permission denied"


@pytest.fixture
def endless(tmp_path):
    for name in "ab":
        with open(tmp_path / name, "wb") as file:
            file.truncate(2**40)
    return tmp_path


@pytest.mark.parametrize("threads", [1, 3])
def test_ctrl_c_stops_it_and_other_threads_run_meanwhile(endless, threads):
    # The timer can only fire if the walk has let go of the GIL.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
            snapshot(endless, Limits(max_bytes=2**41), threads=threads)
    finally:
        signal.signal(signal.SIGINT, previous)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_file_that_always_outgrows_its_size_is_an_error():
    with pytest.raises(SnapshotError, match=r"fdinfo/\d+: it kept changing"):
        snapshot("/proc/self/fdinfo")


@contextmanager
def repeating(step, root):
    code = f"import socket\nprint(flush=True)\nwhile os.getppid() == {os.getpid()}:\n    {step}"
    with subprocess.Popen(python(code), cwd=root, stdout=subprocess.PIPE) as writer:
        try:
            writer.stdout.readline()
            yield
            assert writer.poll() is None
        finally:
            writer.kill()


@pytest.mark.parametrize(
    "step",
    [
        "f = open('tree/x', 'ab', 0); [f.write(b'a' * 999) for _ in range(99)]; f.truncate(0)",
        "open('tree/x', 'w').close(); os.unlink('tree/x')",
        "open('n', 'w').close(); os.rename('n', 'tree/x'); "
        "os.mkfifo('n'); os.rename('n', 'tree/x')",
        "open('n', 'w').close(); os.rename('n', 'tree/x'); "
        "socket.socket(socket.AF_UNIX).bind('n'); os.rename('n', 'tree/x')",
        "os.makedirs('tree/x/in'); os.rmdir('tree/x/in'); os.rmdir('tree/x'); "
        "os.symlink('../outside', 'tree/x'); os.unlink('tree/x')",
    ],
    ids=["grows", "vanishes", "fifo", "socket", "link"],
)
def test_a_moving_tree_gives_a_true_snapshot_or_an_error(tmp_path, step):
    still = {str(number): "still" for number in range(20)}
    write_tree(tmp_path / "tree", still)
    write_tree(tmp_path, {"outside/in/secret": ""})
    with repeating(step, tmp_path):
        for _ in range(15):
            try:
                taken = snapshot(tmp_path / "tree")
            except SnapshotError as error:
                assert error.path.startswith(str(tmp_path / "tree/x"))
                continue
            assert set(taken) - {"x", "x/in"} == set(still)
            if "x" in taken and taken["x"].kind == "file":
                assert taken["x"].digest == hashlib.sha256(b"a" * taken["x"].size).hexdigest()
