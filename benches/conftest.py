"""What every benchmark may use: `brief`, `tree`, `baseline` and `race`."""

import ctypes
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from benches import trees
from tests.memory import memory_folder
from tests.support import require


def pytest_addoption(parser):
    parser.addoption("--brief", action="store_true", help="small inputs and few rounds, for CI")
    parser.addoption("--rounds", type=int, help="the most rounds for a slow race")
    parser.addoption("--trees", type=Path, help="keep the generated trees in this folder")
    parser.addoption(
        "--million", action="store_true", help="also write 1,000,000 files (5 GB in /dev/shm)"
    )


def pytest_collection_modifyitems(config, items):
    for item in items:
        if not config.getoption("--brief", False) and item.path.is_relative_to(
            Path(__file__).parent
        ):
            item.add_marker(pytest.mark.timeout(3600))


@pytest.fixture(scope="session")
def brief(request):
    return request.config.getoption("--brief")


@pytest.fixture(scope="session")
def tree(request, brief):
    """`tree(name)` is the root of one of `trees.SHAPES`.

    Some disks take milliseconds to delete a file, so a brief run keeps its trees in memory.
    """
    with (
        tempfile.TemporaryDirectory() as disk,
        memory_folder(2**30 if brief else 6 * 2**30) as memory,
    ):
        kept = request.config.getoption("--trees")

        def root(name, *, in_memory=brief):
            parent = memory if in_memory else Path(kept or disk).resolve()
            return trees.grow(parent, name, brief=brief)

        yield root


@pytest.fixture(scope="session")
def baseline(tmp_path_factory):
    """`baseline(root, threads=1, hash=True)` runs baseline.c once, and returns the bytes read."""
    library = tmp_path_factory.mktemp("baseline") / "baseline.so"
    source = Path(__file__).with_name("baseline.c")
    compiler = require(shutil.which("cc"), "a C compiler")
    flags = ["-O2", "-shared", "-fPIC", "-pthread"]
    built = subprocess.run(
        [compiler, *flags, source, "-o", library, "-lcrypto"], capture_output=True, text=True
    )
    require(built.returncode == 0, f"OpenSSL's headers (libssl-dev): {built.stderr}")
    walk = ctypes.CDLL(str(library)).walk_tree
    walk.argtypes, walk.restype = (ctypes.c_char_p, ctypes.c_int, ctypes.c_bool), ctypes.c_longlong

    def run(root, threads=1, hash=True):
        read = walk(os.fsencode(root), threads, hash)
        assert read >= 0, f"the baseline could not read {root}"
        return read

    return run


@pytest.fixture
def race(benchmark, brief, request):
    """`race(subject, {name: peer})` benchmarks `subject`, and times each peer between its rounds.

    Taking turns gives them all the same noise. The peers' median seconds go to the JSON as
    `extra_info["peers"]`. `prepare` runs, untimed, before every turn.
    """

    def run(subject, peers, *, rounds=9, prepare=lambda: None):
        seconds = {name: [] for name in peers}

        def time_peers():
            for name, peer in peers.items():
                prepare()
                start = time.perf_counter()
                peer()
                seconds[name].append(time.perf_counter() - start)
            prepare()

        subject()
        if brief:
            rounds = max(2, rounds // 5)
        elif rounds < 10:
            rounds = min(rounds, request.config.getoption("--rounds") or rounds)
        result = benchmark.pedantic(subject, setup=time_peers, rounds=rounds)
        benchmark.extra_info["peers"] = {name: statistics.median(s) for name, s in seconds.items()}
        return result

    return run
