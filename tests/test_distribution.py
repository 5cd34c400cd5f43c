"""What users install: the wheel, the sdist and a git URL, each in a clean environment."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support import ROOT, require

BIN = Path(sys.executable).parent

pytestmark = pytest.mark.timeout(900)


def run(*words, cwd):
    # This is about packaging, and every other test runs the optimised build, so spare the minutes.
    quick = {"CARGO_TARGET_DIR": str(ROOT / "target"), "MATURIN_PEP517_ARGS": "--profile dev"}
    env = {**os.environ, **quick}
    env.pop("PYTHONPATH", None)
    done = subprocess.run(list(map(str, words)), cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def check_installed(source, folder):
    folder.mkdir()
    uv, python = require(shutil.which("uv", path=BIN), "uv"), folder / "env/bin/python"
    run(uv, "venv", "--no-project", "--python", sys.executable, "env", cwd=folder)
    run(uv, "pip", "install", "--python", python, source, cwd=folder)
    assert run(python, "-c", "import adlc; print(adlc.__file__)", cwd=folder).startswith(
        str(folder)
    )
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
    check_installed(wheel, tmp_path / "from-wheel")


def test_it_installs_from_a_git_url(tmp_path):
    require((ROOT / ".git").exists() and shutil.which("git"), "a git checkout")
    check_installed(f"adlc @ git+{ROOT.as_uri()}", tmp_path / "from-git")
