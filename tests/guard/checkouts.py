"""A watched checkout for tests, and a reader of trees that shares no code with adlc."""

import os
import stat
import subprocess
from itertools import count
from pathlib import Path

from adlc.guard.recorder import Recorder
from adlc.guard.store import Store
from adlc.guard.undo import undo
from adlc.model.history import Call
from tests.support import write_tree

GIT = "git -c user.name=Sample -c user.email=sample@example.invalid -c gc.auto=0"
_KEYS = count()


def read_tree(root):
    """Each path's type and mode, with a file's bytes or a link's target."""
    found = {}
    for folder, folders, files in os.walk(root):
        for path in (Path(folder, name) for name in (*folders, *files)):
            mode, content = path.lstat().st_mode, None
            if stat.S_ISLNK(mode):
                content = os.readlink(path)
            elif stat.S_ISREG(mode):
                content = path.read_bytes()
            found[str(path.relative_to(root))] = mode, content
    return found


class Checkout:
    """Each event gets a new recorder, as each hook is a new process."""

    def __init__(self, root):
        root.mkdir(exist_ok=True)
        self.root = root

    def write(self, entries):
        write_tree(self.root, entries)

    def sh(self, script):
        script = f'git() {{ command {GIT} "$@"; }}\n{script}'
        done = subprocess.run(["sh", "-ec", script], cwd=self.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def begin(self, agent="host:a", tool="Bash"):
        call = Call(agent, str(next(_KEYS)), tool)
        report = Recorder(str(self.root)).begin(call)
        assert not report.fault
        return call

    def end(self, call):
        return Recorder(str(self.root)).end(Call(call.agent, call.key, call.tool))

    def call(self, script, agent="host:a"):
        call = self.begin(agent)
        self.sh(script)
        report = self.end(call)
        assert not report.fault
        return report

    def undo(self, id=None, **options):
        return undo(str(self.root), id, **options)

    def history(self):
        return list(Store(str(self.root)).intervals())[::-1]

    def read(self):
        return read_tree(self.root)
