"""What `adlc hook` costs, as the process that a host starts, beside a shadow git's checkpoint.

The checkpoint is `git add -Af; git write-tree`, with default settings. Each call writes one file.
"""

import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path

import pytest

from adlc.guard.checkout import history_of
from adlc.guard.store import Store
from adlc.hosts.settings import command_for
from adlc.hosts.table import HOSTS

HOOK = shlex.split(command_for(HOSTS["claude"]))
SCRIPT = "import sys, adlc; adlc.snapshot(sys.argv[1])"


class Agent:
    """Each of its calls writes one file."""

    def __init__(self, root):
        self.root, self.history = root, Path(history_of(str(root)))
        self._calls, self._key = count(), None

    def before(self):
        self._key = f"call-{next(self._calls)}"
        self._hook("PreToolUse")

    def work(self, size=2_000):
        (self.root / "work.bin").write_bytes(os.urandom(size))

    def after(self):
        self._hook("PostToolUse")

    def _hook(self, name):
        event = {"hook_event_name": name, "session_id": "bench", "tool_use_id": self._key}
        event |= {"cwd": str(self.root), "tool_name": "Bash", "tool_input": {"command": "make"}}
        subprocess.run(HOOK, input=json.dumps(event).encode(), cwd=self.root, check=True, stdout=-1)

    def forget(self):
        """As after a restart of the machine: the watcher must hash everything."""
        for memory in self.history.glob("*.memory"):
            memory.unlink()

    def calls(self):
        return [it for it in Store(str(self.root)).intervals() if it.ends_call]


@pytest.fixture
def agent_in(tmp_path, monkeypatch):
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)

    @contextmanager
    def working(root):
        try:
            yield Agent(root)
        finally:
            (root / "work.bin").unlink(missing_ok=True)

    return working


def shadow_git(root, folder):
    """A checkpoint as hosts take it: git's default settings, and a repository of their own."""
    run = partial(subprocess.check_output, cwd=root)
    git = ["git", f"--git-dir={folder}", f"--work-tree={root}"]
    run([*git, "init", "-q"])

    def checkpoint():
        run([*git, "add", "-Af"])
        run([*git, "write-tree"])

    return checkpoint


def timed(step):
    start = time.perf_counter()
    step()
    return time.perf_counter() - start


def shown(seconds):
    return "; ".join(f"{name} {1000 * it:,.1f} ms" for name, it in seconds.items())


def space_of(folder):
    return sum(it.lstat().st_blocks * 512 for it in (folder, *folder.rglob("*")))


@pytest.mark.parametrize("name", ["bound", "many"])
def test_hooks(benchmark, agent_in, tree, brief, tmp_path, name):
    root = tree(name)
    script = partial(subprocess.check_call, [sys.executable, "-c", SCRIPT, tree("small")])
    with agent_in(root) as agent:
        checkpoint = shadow_git(root, tmp_path / "shadow")
        first = {"adlc": timed(agent.before), "git": timed(checkpoint)}
        agent.after()
        # The steps take turns, so that noise affects all alike.
        steps = {"before a call": agent.before, "git before": checkpoint, "work": agent.work}
        steps |= {"after a call": agent.after, "git after": checkpoint, "the script": script}
        rounds = [{it: timed(steps[it]) for it in steps} for _ in range(2 if brief else 30)]
        seconds = {it: statistics.median(each[it] for each in rounds) for it in steps}
        del seconds["work"]
        benchmark.pedantic(agent.before, setup=agent.forget, rounds=1 if brief else 5)
        seconds["hashing everything"] = benchmark.stats["median"]
        benchmark.extra_info.update(peers=seconds, first=first)
        found = [(it.status, [each.path for each in it.changes]) for it in agent.calls()]
        assert found == [("pass", ["work.bin"])] * len(rounds) + [("pass", [])]
    print(f"\n{name}: {shown(seconds)}. The first call: {shown(first)}")


def test_a_thousand_calls(benchmark, agent_in, tree, brief, tmp_path):
    """Each call replaces 100 kB, so the store is full after a quarter of them."""
    calls, bound = (12, 2**22) if brief else (1_000, 2**25)

    def agent(name):
        root = shutil.copytree(tree("small"), tmp_path / name)
        (root / "adlc.toml").write_text(f"[guard]\nmax_store = {bound}\n")
        return agent_in(root)

    def call(agent):
        before = timed(agent.before)
        agent.work(100_000)
        return before + timed(agent.after)

    with agent("old") as old, agent("young") as young:
        most = 0
        for _ in range(calls):
            call(old)
            most = max(most, space_of(old.history))
        for _ in range(2 if brief else 9):
            call(young)
        pairs = [(call(young), call(old)) for _ in range(2 if brief else 60)]
        benchmark.pedantic(call, args=(old,), rounds=1)
        assert most <= bound
        assert {it.status for it in old.calls()} == {"pass"}
    tenth, last = map(statistics.mean, zip(*pairs, strict=True))
    print(f"\nthe store took at most {most / bound:.0%} of max_store; both hooks, on average:")
    print(shown({"from the tenth call": tenth, f"after {calls:,}": last}))
