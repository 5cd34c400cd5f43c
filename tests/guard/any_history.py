"""Plays seeded histories of calls, edits, kills and a full disk, and holds undo to its promise.

    python -m tests.guard.any_history FOLDER FIRST_SEED LAST_SEED

FOLDER must be a small filesystem of its own, since this fills it. It prints how often each thing
happened, as JSON.
"""

import json
import os
import pickle
import random
import shutil
import signal
import stat
import sys
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

from adlc.guard import comparing, reading  # noqa: F401 - or each child would load them
from adlc.guard.recorder import Recorder
from adlc.guard.store import Store
from adlc.guard.undo import undo
from adlc.model.errors import AdlcError
from adlc.model.history import Call
from tests.guard.checkouts import read_tree

NAMES = ["a", "b", "c", ".env", "d e"]
WRITES = {"open", "write", "replace", "rename", "unlink", "rmdir", "mkdir", "chmod", "symlink"}
WRITES |= {"keep", "add", "trim"}
KILLED = "killed"


def killed_at(number, work):
    """The result of `work` in a child, unless that is killed before its `number`th write."""
    reader, writer = os.pipe()
    if not (child := os.fork()):

        def watch(frame, event, function):
            nonlocal number
            if event == "c_call" and function.__name__ in WRITES:
                number -= 1
                if number < 0:
                    os.kill(os.getpid(), signal.SIGKILL)

        try:
            sys.setprofile(watch)
            result = work()
            sys.setprofile(None)
            os.write(writer, pickle.dumps(result))
        except BaseException:
            sys.excepthook(*sys.exc_info())
        os._exit(0)
    os.close(writer)
    with open(reader, "rb") as pipe:
        data = pipe.read()
    return KILLED if os.waitpid(child, 0)[1] == signal.SIGKILL else pickle.loads(data)


def undone(now, before, after):
    changed = {it for it in before.keys() | after.keys() if before.get(it) != after.get(it)}
    kept = {path: it for path, it in now.items() if path not in changed}
    return kept | {path: before[path] for path in changed if path in before}, changed


class Play:
    def __init__(self, folder, seed, seen):
        self.rng, self.seen, self.folder = random.Random(seed), seen, folder
        self.root, self.far = folder / "checkout", folder / "far"
        for each in (self.root, self.far, folder / "home"):
            each.mkdir()
        (self.far / "a").write_text("theirs")
        os.environ["HOME"] = str(folder / "home")
        # The trees before and after each call or undo that adlc saw whole, by its id.
        self.known = {}
        self.has_been_full = False
        self.edit(8)

    def edit(self, most):
        rng = self.rng
        for _ in range(rng.randint(1, most)):
            tree = read_tree(self.root)
            folders = [".", *(it for it in sorted(tree) if stat.S_ISDIR(tree[it][0]))]
            path, other = (self.root / rng.choice(folders) / rng.choice(NAMES) for _ in range(2))
            action = rng.choice(["write"] * 4 + ["mkdir"] * 2 + ["link", "remove", "move", "chmod"])
            with suppress(OSError):
                if action == "move":
                    path.rename(other)
                elif action == "chmod" and not path.is_symlink():
                    path.chmod(rng.choice([0o700, 0o755, 0o555]))
                elif action == "write" and path.is_file() and not path.is_symlink():
                    path.write_bytes(rng.randbytes(rng.choice([0, 9, 9_000])))
                elif action != "chmod":
                    self.replace(path, action)

    def replace(self, path, action):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)
        if action == "write":
            path.write_bytes(self.rng.randbytes(self.rng.choice([9, 9_000])))
        elif action == "mkdir":
            path.mkdir()
        elif action == "link":
            path.symlink_to(self.rng.choice([self.far, self.far / "a", "a", "none"]))

    @contextmanager
    def perhaps_full(self, chance):
        if is_full := self.rng.random() < chance:
            self.has_been_full = True
            disk = os.statvfs(self.folder)
            size = max(1, disk.f_bavail - self.rng.randint(0, 16)) * disk.f_frsize
            with suppress(OSError), open(self.folder / "ballast", "wb") as file:
                os.posix_fallocate(file.fileno(), 0, size)
        yield is_full
        (self.folder / "ballast").unlink(missing_ok=True)

    def hook(self, event, call):
        """The interval's id or 0, if the hook did all of its work."""

        def work():
            report = getattr(Recorder(str(self.root)), event)(call)
            assert "internal error" not in report.fault, report.fault
            assert not (report.fault and report.status == "pass")
            return None if report.fault else report.interval.id if report.interval else 0

        with self.perhaps_full(0.08):
            result = (
                killed_at(self.rng.randint(0, 25), work) if self.rng.random() < 0.12 else work()
            )
        self.seen[{KILLED: "hooks killed", None: "hooks on a full disk"}.get(result, "hooks")] += 1
        return None if result == KILLED else result

    def call(self, number):
        agent = self.rng.choice(["host:a"] * 9 + ["host:b"])
        began = self.hook("begin", Call(agent, str(number), "Bash"))
        before = read_tree(self.root)
        self.edit(5)
        id = self.hook("end", Call(agent, str(number), "Bash"))
        if began is not None and id:
            self.known[id] = before, read_tree(self.root)
        if self.rng.random() < 0.5:
            Recorder(str(self.root)).rest(agent, is_gone=agent == "host:b")

    def attempt(self, id):
        try:
            done = undo(str(self.root), id)
        except (AdlcError, OSError) as error:
            return str(error)
        return done.target, done.id

    def undo(self):
        rng, now = self.rng, read_tree(self.root)
        id = rng.choice([*sorted(self.known)[-3:], rng.choice(sorted(self.known))])
        if rng.random() < 0.2:
            with suppress(AdlcError):
                id = undo(str(self.root), None, is_dry=True).target
            if id not in self.known:
                return
        wanted, changed = undone(now, *self.known[id])
        with self.perhaps_full(0.2) as is_full:
            is_killed = rng.random() < 0.4
            result = killed_at(rng.randint(5, 90) if is_killed else 10**6, lambda: self.attempt(id))
        if result == KILLED and rng.random() < 0.3:
            self.undo_after_work(id)
            return
        if is_full and result != KILLED:
            assert read_tree(self.root) in (now, wanted), result
            self.seen["undos on a full disk"] += 1
        if result == KILLED or (is_full and isinstance(result, str)):
            self.seen["undos killed halfway"] += read_tree(self.root) not in (now, wanted)
            if rng.random() < 0.3:
                Recorder(str(self.root)).prepare()
            result, is_full = self.attempt(id), False
        self.judge(id, now, wanted, changed, result)

    def judge(self, id, now, wanted, changed, result):
        (before, after), last = self.known[id], read_tree(self.root)
        assert last in (now, wanted), result
        if last != now:
            assert all(now.get(it) in (after.get(it), before.get(it)) for it in changed)
            self.seen["undos done"] += 1
            if isinstance(result, tuple) and result[1]:
                self.known[result[1]] = now, last
        elif now != wanted:
            assert now != after or self.has_been_full, f"nothing stood in its way: {result}"
            self.seen["undos refused"] += 1

    def undo_after_work(self, id):
        """What is written between the kill and the second run stays."""
        half = read_tree(self.root)
        for path in sorted(half):
            is_own = stat.S_ISREG(half[path][0]) and ".adlc-undo-" not in path
            if is_own and self.rng.random() < 0.3:
                (self.root / path).write_bytes(self.rng.randbytes(12))
        work = read_tree(self.root).items() - half.items()
        self.attempt(id)
        last = read_tree(self.root)
        assert work <= last.items() and not any(".adlc-undo-" in it for it in last)
        self.seen["undos finished after more work"] += 1

    def run(self):
        for number in range(25):
            action = self.rng.choice(["call", "call", "call", "edit", "undo", "undo"])
            if action == "edit":
                self.edit(2)
            elif action == "undo" and self.known:
                self.undo()
                assert Store(str(self.root)).state().undoing is None
            else:
                self.call(number)
        assert read_tree(self.far) == {"a": (0o100644, b"theirs")}


if __name__ == "__main__":
    top, seen = Path(sys.argv[1]), Counter()
    os.umask(0o022)
    for seed in range(int(sys.argv[2]), int(sys.argv[3]) + 1):
        (place := top / "play").mkdir()
        try:
            Play(place, seed, seen).run()
        except BaseException as error:
            error.add_note(f"seed {seed}")
            raise
        for inner, _, _ in os.walk(place):
            os.chmod(inner, 0o700)
        shutil.rmtree(place)
    print(json.dumps(seen))
