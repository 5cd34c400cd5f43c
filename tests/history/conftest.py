import subprocess
from itertools import count

import pytest
from click.testing import CliRunner

from adlc.cli.history import command
from adlc.guard.recorder import Recorder
from adlc.model.history import Call
from tests.guard.checkouts import Checkout

_KEYS = count()


class Watched(Checkout):
    def record(self, tool, arguments, files=None, script="", agent="codex:0199a2f3", **fields):
        """A whole call, which writes `files` and runs `script`. Returns its id."""
        call = Call(agent, f"call-{next(_KEYS)}", tool, arguments)
        vars(call).update(fields)
        assert not Recorder(str(self.root)).begin(call).fault
        self.write(files or {})
        if script:
            subprocess.run(["sh", "-ec", script], cwd=self.root, check=True)
        return Recorder(str(self.root)).end(call).interval.id

    def shell(self, script):
        return self.record("Bash", {"command": script}, script=script)

    def run(self, *words):
        return CliRunner().invoke(command, [*map(str, words)], catch_exceptions=False)

    def shown(self, *words):
        return self.run(*words).stdout


@pytest.fixture
def watched(tmp_path, monkeypatch):
    (tmp_path / "home").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    made = Watched(tmp_path / "shop")
    made.write({"src/app.py": "print(1)\n", ".env": "REGION_CODE=plum-7731-pear\nMODE=test\n"})
    monkeypatch.chdir(made.root)
    return made
