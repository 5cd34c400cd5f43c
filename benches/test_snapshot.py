"""Snapshots beside their peers. `python -m benches.publish` turns the results into the docs.

The C peer, baseline.c, divides folders among threads, hashes with OpenSSL and stores nothing. It is
called in the same process. Contenders take turns, so trust the ratios more than the times. "Read
only" is that peer without hashing. Cold means that contents were evicted with `posix_fadvise`;
folders and inodes stay cached. It needs a C compiler, OpenSSL's headers and b3sum.
"""

import hashlib
import importlib.util
import os
import shutil
import subprocess
import sys
from functools import partial

import pytest

from adlc import Limits, Watcher, _native, diff, snapshot
from tests.memory import memory_folder
from tests.support import require

THREADS = 2
ROOMY = Limits(max_files=10**7, max_bytes=2**40)
MAIN_TREES = ["bound", "many", "large"]


def take(root, threads=THREADS, **options):
    return snapshot(root, ROOMY, threads=threads, **options)


def xargs(root, program):
    script = f'find "$0" -type f -print0 | xargs -0 -P{THREADS} {program}'
    subprocess.run(["sh", "-c", script, root], stdout=subprocess.DEVNULL, check=True)


def files_in(root):
    with os.scandir(root) as entries:
        for entry in entries:
            yield from files_in(entry) if entry.is_dir(follow_symlinks=False) else [entry.path]


def hashlib_walk(root):
    digests = {}
    for path in files_in(root):
        with open(path, "rb", buffering=0) as file:
            digests[path] = hashlib.sha256(file.read()).digest()
    return digests


def c_peers(baseline, root, threads=THREADS):
    return {
        "read only": partial(baseline, root, threads, hash=False),
        "C + OpenSSL": partial(baseline, root, threads),
    }


def everyday_peers(root):
    peers = {"scandir + hashlib": partial(hashlib_walk, root)}
    if shutil.which("openssl"):
        # Without a batch size, xargs would give a short list to a single process.
        batch = min(2_000, len(list(files_in(root))) // 8 + 1)
        peers["xargs openssl"] = partial(xargs, root, f"-n{batch} openssl sha256")
    if importlib.util.find_spec("dirhash"):
        from dirhash import dirhash

        peers["dirhash"] = partial(dirhash, root, "sha256", jobs=THREADS)
    return peers


def bytes_in(taken):
    return int(taken.to_numpy()["size"].sum())


@pytest.mark.parametrize("name", MAIN_TREES)
def test_sha256(race, benchmark, baseline, tree, name):
    root = tree(name)
    taken = race(partial(take, root), everyday_peers(root) | c_peers(baseline, root), rounds=7)
    benchmark.extra_info["kernel"] = _native.kernels()[0]
    assert bytes_in(taken) == baseline(root, hash=False)


@pytest.mark.parametrize("kernel", _native.kernels()[1:])
@pytest.mark.parametrize("name", MAIN_TREES)
def test_forced_kernel(race, baseline, tree, monkeypatch, name, kernel):
    root = tree(name)
    expected = take(root)
    monkeypatch.setenv("ADLC_SHA256_KERNEL", kernel)
    assert race(partial(take, root), c_peers(baseline, root), rounds=5) == expected


@pytest.mark.parametrize(
    ("name", "threads", "rounds"), [("small", 1, 200), ("flat", THREADS, 7), ("single", THREADS, 9)]
)
def test_other_shapes(race, baseline, tree, name, threads, rounds):
    root = tree(name)
    taken = race(partial(take, root), c_peers(baseline, root, threads), rounds=rounds)
    assert bytes_in(taken) == baseline(root, hash=False)


@pytest.mark.parametrize("name", MAIN_TREES)
def test_blake3(race, baseline, tree, name):
    require(shutil.which("b3sum"), "b3sum")
    root = tree(name)
    peers = {"xargs b3sum": partial(xargs, root, "b3sum")}
    taken = race(partial(take, root, algorithm="blake3"), peers)
    assert bytes_in(taken) == baseline(root, hash=False)


@pytest.mark.parametrize("name", ["bound", "large"])
def test_cold(race, baseline, tree, brief, name):
    if brief:
        pytest.skip("too slow for --brief")
    root = tree(name)

    def evict():
        for path in files_in(root):
            with open(path, "rb", buffering=0) as file:
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    # Pages that are not yet written cannot be evicted.
    os.sync()
    taken = race(partial(take, root), c_peers(baseline, root), rounds=5, prepare=evict)
    assert bytes_in(taken) == baseline(root, hash=False)


def git_status(root, folder):
    """`git status` of a commit of `root`, with the repository in `folder`."""
    git = ["git", "-c", "user.name=a", "-c", "user.email=a@example.test", "-c", "gc.auto=0"]
    git += ["-c", "core.compression=0", "-c", "core.fsync=none", f"--git-dir={folder}"]
    environment = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_WORK_TREE": str(root)}
    run = partial(subprocess.check_output, cwd=root, env=environment)
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "all"], ["status"]):
        run([*git, *words])
    return partial(run, [*git, "status", "--porcelain"])


@pytest.mark.parametrize("name", MAIN_TREES)
def test_watcher(race, tree, brief, name):
    root = tree(name)
    with memory_folder(2**27 if brief else 2**31) as folder:
        peers = {"snapshot": partial(take, root), "git status": git_status(root, folder / "git")}
        assert race(Watcher(root, ROOMY, threads=THREADS).snapshot, peers, rounds=15) == take(root)
        assert peers["git status"]() == b""


def test_ignored(race, tree):
    root, bare = tree("small"), tree("small").with_name("small-alone")
    if not bare.exists():
        shutil.copytree(root, bare)
    many = tree("many")
    moved = many.rename(root / ".venv")
    try:
        without = partial(take, bare, ignore=[".venv"])
        assert (
            race(partial(take, root, ignore=[".venv"]), {"without": without}, rounds=200)
            == without()
        )
    finally:
        moved.rename(many)


def test_diff(race, tree):
    root = tree("many")
    before = take(root)
    (root / "added").touch()
    after = take(root)
    (root / "added").unlink()
    change = race(partial(diff, before, after), {"snapshot": partial(take, root)}, rounds=5)
    assert change.created == ("added",)


PEAK_MEMORY = """
import sys
from adlc import Limits, snapshot
def kib(field):
    return next(int(line.split()[1]) for line in open("/proc/self/status") if field in line)
before = kib("VmRSS")
taken = snapshot(sys.argv[1], Limits(10**7, 2**40), threads=2)
print((kib("VmHWM") - before) * 1024 / len(taken))
"""


def test_million(race, benchmark, baseline, tree, brief, request):
    if not (brief or request.config.getoption("--million")):
        pytest.skip("needs --million")
    root, tenth = tree("million", in_memory=True), tree("many", in_memory=True)
    # Ten in a row meet as much noise as the one long run does.
    peers = {"ten tenths": lambda: [len(take(tenth)) for _ in range(10)]}
    taken = race(partial(take, root), peers, rounds=3)
    peak = subprocess.check_output([sys.executable, "-c", PEAK_MEMORY, root])
    benchmark.extra_info["bytes_per_entry"] = float(peak)
    assert bytes_in(taken) == baseline(root, THREADS, hash=False)


def test_start(race, tree):
    def python(code):
        # No site: what else is installed must not pad the bare start.
        home = os.path.dirname(os.path.dirname(_native.__file__))
        command = [sys.executable, "-S", "-c", f"import os, sys\n{code}", tree("small")]
        return subprocess.check_output(command, env={"PYTHONPATH": home})

    script = "import adlc; print(len(adlc.snapshot(sys.argv[1])))"
    printed = race(partial(python, script), {"bare Python": partial(python, "")}, rounds=40)
    assert int(printed) == len(take(tree("small")))
