import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

import pytest

from adlc.model.gauntlet import OF_LINES
from adlc.sandbox.confinement import named
from tests.support import require, run_adlc, write_tree

# Other projects' plugins would only slow these runs down.
BARE = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
BARE.pop("PYTHONDONTWRITEBYTECODE", None)
CONFINEMENTS = ["bubblewrap", "landlock"]


@dataclass
class Run:
    status: int
    output: str
    rulings: dict

    def having(self, outcome):
        return {name for name, ruling in self.rulings.items() if ruling["outcome"] == outcome}

    def outcome(self, name):
        return self.rulings[name]["outcome"]


@dataclass
class Project:
    root: Path

    def gauntlet(self, *arguments, env=BARE, lines=False):
        """Run the real command, and check that it leaves the project as it was."""
        before = self.files()
        options = ["--json", "-", *[f"--without={it.value}" for it in OF_LINES] * (not lines)]
        done = run_adlc("gauntlet", "tests", *options, *arguments, cwd=self.root, env=env)
        assert self.files() == before
        defendants = json.loads(done.stdout)["defendants"] if done.stdout else []
        return Run(done.returncode, done.stderr, {d["id"]: d for d in defendants})

    def files(self):
        return {
            path: (path.is_file() and path.read_bytes(), path.stat().st_mode)
            for path in self.root.rglob("*")
        }

    def paste(self, run, file):
        with (self.root / file).open("a") as tests:
            sources = {run.rulings[name]["test"] for name in run.having("escaped")}
            tests.writelines("\n\n" + source for source in sorted(sources))

    def pytest(self, *options):
        command = [sys.executable, "-B", "-m", "pytest", "-p", "no:cacheprovider", *options]
        return subprocess.run(command, cwd=self.root, env=BARE, capture_output=True, text=True)


@pytest.fixture
def env(request):
    """An environment with the confinement that the test is parametrized by."""
    require(named(request.param).obstacle() is None, request.param)
    return BARE | {"ADLC_CONFINEMENT": request.param}


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    def make(files):
        root = tmp_path_factory.mktemp("project")
        return Project(write_tree(root, {name: dedent(text) for name, text in files.items()}))

    return make
