"""What users install: the sdist, its wheel and the README's commands, in a clean environment."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support import ROOT, require

BIN = Path(sys.executable).parent

pytestmark = pytest.mark.timeout(900)


def run(*words, cwd, **variables):
    # This is about packaging, and every other test runs the optimised build, so spare the minutes.
    quick = {"CARGO_TARGET_DIR": str(ROOT / "target"), "MATURIN_PEP517_ARGS": "--profile dev"}
    env = {**os.environ, **quick, **variables}
    env.pop("PYTHONPATH", None)
    done = subprocess.run(list(map(str, words)), cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def check_installed(folder):
    where = run(folder / "env/bin/python", "-c", "import adlc; print(adlc.__file__)", cwd=folder)
    assert where.startswith(str(folder))
    assert "write_escape" in run(folder / "env/bin/adlc", "demo", cwd=folder)


def test_the_sdist_builds_a_wheel_that_holds_everything_and_runs(tmp_path):
    uv = require(shutil.which("uv", path=BIN), "uv")
    # With neither --sdist nor --wheel, the wheel is built from the sdist.
    run(uv, "build", "--python", sys.executable, "--out-dir", tmp_path, ROOT, cwd=tmp_path)
    (wheel,) = tmp_path.glob("adlc-*-cp311-abi3-*.whl")
    package = ROOT / "python"
    shipped = {
        str(path.relative_to(package))
        for path in package.rglob("*")
        if path.is_file() and path.suffix != ".pyc"
    }
    assert shipped - set(zipfile.ZipFile(wheel).namelist()) == set()
    run(uv, "venv", "--no-project", "--python", sys.executable, "env", cwd=tmp_path)
    run(uv, "pip", "install", "--python", "env/bin/python", wheel, cwd=tmp_path)
    check_installed(tmp_path)


def test_each_install_command_of_the_readme_works_as_written(tmp_path):
    require((ROOT / ".git").exists() and shutil.which("git"), "a git checkout")
    commands = re.findall(r"(?m)^pip install .*", (ROOT / "README.md").read_text(encoding="utf-8"))
    assert any("git+" in command for command in commands)
    # The pip that Python ships is the oldest that a user is likely to have.
    run(sys.executable, "-m", "venv", "env", cwd=tmp_path)
    scripts = tmp_path / "env/bin"
    path = f"{scripts}{os.pathsep}{os.environ['PATH']}"
    for command in commands:
        run("bash", "-ec", command, cwd=ROOT, PATH=path, PIP_COMPILE="0")
        check_installed(tmp_path)
        # The dependencies stay, which spares the next command their download.
        run(scripts / "pip", "uninstall", "--yes", "adlc", cwd=tmp_path)
