"""What `adlc proxy` adds to a call, beside the time that watching the files takes."""

import shutil
import sys
from contextlib import ExitStack
from itertools import count

import pytest

from adlc.guard.recorder import Recorder
from adlc.model.history import Call
from adlc.sandbox import supervisor
from tests.proxy.hosts import PROXY, Host
from tests.support import ROOT, require, write_tree

SERVER = [sys.executable, ROOT / "tests/proxy/notes_server.py", "0"]


@pytest.mark.parametrize("files", [20, 7_700])
@pytest.mark.parametrize("options", [[], ["--trace"]], ids=["plain", "traced"])
def test_a_call_through_the_proxy(race, benchmark, brief, tmp_path, monkeypatch, options, files):
    if brief and files > 20:
        pytest.skip("a small checkout shows the proxy's own time best")
    if options:
        require(supervisor.obstacle() is None, "a seccomp listener")
    monkeypatch.setenv("HOME", str(write_tree(tmp_path, {"home": None}) / "home"))
    tree = {f"src/d{n // 20}/f{n}.py": f"{n}\n" * 500 for n in range(files)}
    root = write_tree(tmp_path / "proxied", tree)
    # The recorder gets a copy, so that neither finds the other's work done.
    recorder, keys = Recorder(str(shutil.copytree(root, tmp_path / "recorded"))), count()

    def record():
        call = Call("bench:a", str(next(keys)), "read_note", {"path": "src/d0/f1.py"})
        recorder.begin(call)
        assert recorder.end(call).status == "pass"

    with ExitStack() as stack:
        direct, proxied = (
            stack.enter_context(Host([*before, *SERVER], cwd=root))
            for before in ([], [*PROXY, *options, "--"])
        )
        direct.greet()
        proxied.greet()
        record()
        reply = race(
            lambda: proxied.call("read_note", path="src/d0/f1.py"),
            {"direct": lambda: direct.call("read_note", path="src/d0/f1.py"), "recorder": record},
            rounds=300 if files == 20 else 100,
        )
        assert reply["content"][0]["text"] == "1\n" * 500
        assert proxied.finish() == ""
    whole, peers = benchmark.stats["median"] * 1e3, benchmark.extra_info["peers"]
    alone, watching = peers["direct"] * 1e3, peers["recorder"] * 1e3
    print(
        f"\n{' '.join(['proxy', *options])}, {files:,} files: a call takes {whole:.2f} ms, "
        f"of which the server {alone:.2f}, the recorder {watching:.2f}, "
        f"and the proxy {whole - alone - watching:.2f}"
    )
