"""Real launchers find a project that they cannot write to. Nothing here needs a registry."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from adlc.sandbox.confinement import choose
from tests.sandbox.launching import output
from tests.support import require, write_tree

PRINT_CWD = "import os; print(os.getcwd())"
PYPROJECT = '[project]\nname = "srv"\nversion = "1"\nrequires-python = ">=3.11"\n'


@pytest.fixture
def check(start, site, tmp_path):
    def check(*words):
        before = sorted(tmp_path.rglob("*"))
        assert output(start(words, choose(unconfined=True))) == str(site.tree)
        assert sorted(tmp_path.rglob("*")) == before
        assert not list(site.tree.rglob("__pycache__"))

    return check


@pytest.fixture
def uv(monkeypatch):
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("UV_PYTHON", sys.executable)
    monkeypatch.delenv("UV_PROJECT_ENVIRONMENT", raising=False)
    search = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return require(shutil.which("uv", path=search), "uv")


def test_python_finds_the_callers_module_before_the_workspaces(check, site, tmp_path):
    write_tree(tmp_path, {"pkg/__init__.py": "", "pkg/__main__.py": PRINT_CWD})
    write_tree(site.tree, {"pkg.py": "print('the workspace')"})
    check(sys.executable, "-m", "pkg")


def test_a_virtual_environments_python_keeps_its_packages(check, tmp_path):
    write_tree(tmp_path, {"server.py": f"import pluggy; {PRINT_CWD}"})
    check(sys.executable, "server.py")


@pytest.mark.parametrize("prepared_by", [None, "lock", "sync"])
def test_uv_runs_in_a_project_without_writing_to_it(check, uv, tmp_path, prepared_by):
    write_tree(tmp_path, {"app/pyproject.toml": PYPROJECT, "app/server.py": PRINT_CWD})
    if prepared_by:
        subprocess.run([uv, prepared_by, "-q", "--no-cache"], cwd=tmp_path / "app", check=True)
    check(uv, "--directory", "app", "run", "server.py")


def test_uv_runs_a_script_that_lists_its_own_dependencies(check, uv, tmp_path):
    script = f"# /// script\n# dependencies = []\n# ///\n{PRINT_CWD}"
    write_tree(tmp_path, {"pyproject.toml": PYPROJECT, "server.py": script})
    check(uv, "run", "server.py")


@pytest.mark.parametrize("line", ["npx --offline runner", "npx .", "node -r runner -e 0"])
def test_node_finds_the_projects_packages(check, tmp_path, monkeypatch, line):
    require(shutil.which("npx"), "npx")
    monkeypatch.delenv("NODE_EXTRA_CA_CERTS", raising=False)
    script = "node_modules/runner/index.js"
    files = {
        "package.json": json.dumps({"bin": {"mine": script}}),
        script: "#!/usr/bin/env node\nconsole.log(process.cwd())",
        "node_modules/.bin": None,
    }
    write_tree(tmp_path, files)
    (tmp_path / script).chmod(0o755)
    (tmp_path / "node_modules/.bin/runner").symlink_to(tmp_path / script)
    check(*line.split())


@pytest.mark.parametrize(
    "line",
    [
        "npm run -s start",
        "make -s start",
        "bun run start",
        "bun start",
        "deno task start",
        "just start",
        "node --run start",
    ],
)
def test_a_task_runner_starts_its_task_in_the_project(start, tmp_path, line):
    program = line.split()[0]
    if program in ("npm", "make"):
        require(shutil.which(program), program)
    elif not shutil.which(program):
        pytest.skip(f"needs {program}")
    elif program == "node" and b"--run" not in subprocess.check_output(["node", "--help"]):
        pytest.skip("needs Node 22")
    files = {
        "server.sh": "pwd",
        "package.json": json.dumps({"scripts": {"start": "sh server.sh"}}),
        "deno.json": json.dumps({"tasks": {"start": "sh server.sh"}}),
        **dict.fromkeys(["Makefile", "justfile"], "start:\n\tsh server.sh\n"),
    }
    write_tree(tmp_path, files)
    assert output(start(line.split(), choose(unconfined=True))) == str(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == files.keys()
