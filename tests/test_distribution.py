"""What users install: the sdist, its wheel and the README's commands, in a clean environment."""

import fcntl
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

from tests.action_runner import misplaced_python, run_action
from tests.support import ROOT, require, write_tree

BIN = Path(sys.executable).parent
SERVER = [sys.executable, str(ROOT / "tests/small_server.py")]

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]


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


@pytest.fixture(scope="module")
def uv():
    return require(shutil.which("uv", path=BIN), "uv")


@pytest.fixture(scope="module")
def wheel(uv, tmp_path_factory):
    """Built once, whichever workers get these tests."""
    base = tmp_path_factory.getbasetemp()
    folder = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    with open(folder / "wheel.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not any(folder.glob("adlc-*.whl")):
            # With neither --sdist nor --wheel, the wheel is built from the sdist.
            run(uv, "build", "--python", sys.executable, "--out-dir", folder, ROOT, cwd=folder)
    (built,) = folder.glob("adlc-*-cp311-abi3-*.whl")
    return built


def test_the_sdist_builds_a_wheel_that_holds_everything_and_runs(uv, wheel, tmp_path):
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


def test_each_line_of_the_install_page_works_from_a_wheel(wheel, tmp_path):
    page = (ROOT / "docs/install.md").read_text(encoding="utf-8")
    uvx, pipx, install = re.findall(r'(?m)^\w.* "\$ADLC_SOURCE".*', page)
    require(shutil.which("node"), "Node.js")
    words = f"{SERVER[0]!r}, [{SERVER[1]!r}, process.argv[2], 'get_time']"
    server = f"require('child_process').spawnSync({words}, {{stdio: 'inherit'}})"
    write_tree(tmp_path, {"dist/index.js": server})
    places = {
        name: str(tmp_path / name) for name in ("PIPX_HOME", "UV_TOOL_DIR", "UV_TOOL_BIN_DIR")
    }
    path = f"{BIN}{os.pathsep}{os.environ['PATH']}"
    given = {"ADLC_SOURCE": str(wheel), "PATH": path, "UV_PYTHON": sys.executable, **places}
    for line in (uvx, pipx):
        assert "PASSED" in run("bash", "-ec", line, cwd=tmp_path, **given)
    run("bash", "-ec", install, cwd=tmp_path, **given)
    assert "adlc" in run(tmp_path / "UV_TOOL_BIN_DIR/adlc", "--version", cwd=tmp_path)


@pytest.fixture
def borrowed_dependencies(monkeypatch):
    """The other tests here install them."""
    monkeypatch.setenv("PYTHONPATH", sysconfig.get_path("purelib"))
    monkeypatch.setenv("PIP_NO_DEPS", "1")
    monkeypatch.setenv("PIP_IGNORE_INSTALLED", "1")


@pytest.mark.usefixtures("borrowed_dependencies")
def test_the_action_works_in_a_container_job_and_keeps_its_python_from_the_server(wheel, tmp_path):
    python = misplaced_python(tmp_path / "toolcache")
    assert b"libpython" in subprocess.run([python, "-V"], capture_output=True).stderr
    check = "import os; assert 'toolcache' not in os.environ.get('LD_LIBRARY_PATH', '')\n"
    write_tree(tmp_path / "workspace", {"server.py": check + Path(SERVER[1]).read_text()})
    command = shlex.join([sys.executable, "server.py", "{workspace}", "get_time"])
    code, outputs = run_action({"command": command}, tmp_path, cached=wheel, python=python)
    assert (code, outputs["status"]) == (0, "pass")


@pytest.mark.usefixtures("borrowed_dependencies")
def test_the_action_installs_a_cached_wheel_and_ends_as_adlc_does(wheel, tmp_path):
    server = shlex.join([*SERVER, "{workspace}", "get_time", "write_loosely"])
    settings = f"command = {json.dumps(server)}\ntools = ['get_time']"
    folder = write_tree(tmp_path / "workspace/my server", {"other.toml": settings})

    def step(**inputs):
        return run_action({"working-directory": "my server", **inputs}, tmp_path, cached=wheel)

    code, outputs = step(command=server, arguments="--tool write_loosely")
    assert (code, outputs["exit-code"], outputs["status"]) == (1, "1", "fail")
    assert json.loads(Path(outputs["json"]).read_bytes())["status"] == "fail"
    assert all(Path(outputs[kind]).stat().st_size for kind in ("junit", "sarif", "html"))

    code, outputs = step(command="server 'unclosed")
    assert (code, outputs["status"], outputs["json"]) == (2, "usage", "")

    code, outputs = step(settings="other.toml", arguments="--skip '$(touch a)*'", reports="$(b)\nc")
    assert (code, outputs["status"]) == (0, "pass")
    assert outputs["html"] == str(folder / "$(b)\nc/adlc.html")
    assert not (folder / "a").exists()

    code, outputs = step(command="no-such-server", reports="")
    assert (code, outputs["status"], outputs["json"]) == (3, "inconclusive", "")
    assert step(**{"install-only": "true"}) == (0, dict.fromkeys(outputs, ""))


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
