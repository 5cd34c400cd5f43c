import os
import site
import sysconfig
import tempfile
import venv
from pathlib import Path

import pytest

from adlc import AdlcError
from adlc.gauntlet.suite import project_copy
from adlc.gauntlet.suite.project_copy import ProjectCopy, project_around
from tests.gauntlet.suite import conftest
from tests.gauntlet.suite.conftest import CONFINEMENTS, Project
from tests.support import write_tree

FINDER = """
import importlib.util, sys
class Finder:
    def find_spec(name, path=None, target=None):
        if name == "pkg":
            return importlib.util.spec_from_file_location(name, "{root}/lib/pkg/__init__.py")
sys.meta_path.append(Finder)
"""
CODE = """\
import pathlib
def three(): return 3
def where(): return __file__
def save(): pathlib.Path(__file__).with_name("saved").write_text("x")
"""
TESTS = """
import os, subprocess, sys
from pkg import code
def test_it():
    assert code.three() == 3 and code.where()
    code.save()
    os.remove("lib/pkg/saved")
    subprocess.run([sys.executable, "-c", "from pkg import code; code.save()"], check=True)
    assert os.path.exists("lib/pkg/saved") and "customised" in sys.modules
"""


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["path", "finder"])
@pytest.mark.parametrize("env", CONFINEMENTS, indirect=True)
def test_an_editable_install_leads_to_the_copy(tmp_path, env, kind, monkeypatch):
    files = {"lib/pkg/__init__.py": "", "lib/pkg/code.py": CODE, "tests/test_it.py": TESTS}
    root = write_tree(tmp_path / "my project", files)
    venv.create(root / ".venv", symlinks=True)
    installed = {
        "tools.pth": f"import site; [*map(site.addsitedir, {site.getsitepackages()})]",
        "pkg.pth": f"{root}/lib" if kind == "path" else "import pkg_finder",
        "pkg_finder.py": FINDER.format(root=root),
        "sitecustomize.py": "import customised",
        "customised.py": "",
    }
    write_tree(Path(sysconfig.get_path("purelib", "venv", {"base": root / ".venv"})), installed)
    # A copy of this would be past the limit.
    with (root / ".venv/large").open("w") as large:
        large.truncate(3 << 30)
    monkeypatch.setattr("tests.support.ADLC", [root / ".venv/bin/python", "-B", "-m", "adlc"])
    monkeypatch.setattr(conftest.Project, "files", lambda self: sorted(self.root.rglob("*")))
    run = Project(root).gauntlet("pkg.code:three", "pkg.code:where", "--", root / "tests", env=env)
    caught = run.rulings["pkg.code:three:plus_one"]
    assert caught["caught_by"] == ["tests/test_it.py::test_it"], run.output
    assert caught["location"] == "lib/pkg/code.py:2"
    assert run.rulings["pkg.code:where:no_last"]["unproven"]


@pytest.mark.parametrize("env", CONFINEMENTS, indirect=True)
def test_tests_may_change_modes_and_times_and_move_files_in_their_own_folders(project, env):
    tests = """
        import os, pathlib, shutil, subprocess, m
        def test_it(tmp_path):
            shutil.copy2("run.sh", tmp_path)
            os.rename(tmp_path / "run.sh", "moved.sh")
            os.chmod("moved.sh", 0o755)
            subprocess.run("./moved.sh && cp -a moved.sh ~ && touch run.sh", shell=True, check=True)
            assert (pathlib.Path.home() / "moved.sh").stat().st_mode & 0o777 == 0o755
            assert m.f() == 1 == m.f()
    """
    files = {"m.py": "def f(): return 1", "test_m.py": tests, "run.sh": "#!/bin/sh\n"}
    run = project(files).gauntlet("m", env=env)
    assert run.status == 0, run.output


@pytest.mark.parametrize("env", CONFINEMENTS, indirect=True)
def test_a_project_in_shared_memory_is_as_safe_as_any(env):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as root:
        tests = f"import os, m\ndef test(): os.system('rm {root}/m.py'); assert m.f() == 1 == m.f()"
        write_tree(Path(root), {"m.py": "def f(): return 1", "test_m.py": tests})
        assert Project(Path(root)).gauntlet("m", env=env).status == 0


def test_what_is_large_or_next_door_is_linked_and_keeps_its_path(tmp_path, monkeypatch):
    linked = ["app/node_modules", "app/.git", "app/env", "app/target", "app/data", "fixtures"]
    marks = {"app/env/pyvenv.cfg": "", "app/target/CACHEDIR.TAG": "", "app/src/m.py": "m"}
    real = write_tree(tmp_path / "real", dict.fromkeys(linked) | marks)
    monkeypatch.chdir(real / "app/src")
    app = project_around(Path.cwd())
    assert app == real / "app"
    root = str(tmp_path / "copy")
    copy = ProjectCopy(app, root, [app / "data"], links=True)
    assert [os.readlink(f"{root}{real}/{name}") for name in linked] == [
        f"{real}/{name}" for name in linked
    ]
    assert Path(f"{root}{app}/src/m.py").resolve().is_relative_to(root)
    assert copy.redirected(f"{app}/env/bin:{app}/src:{app}2") == (
        f"{app}/env/bin:{root}{app}/src:{app}2"
    )


def test_a_project_that_is_too_large_names_its_largest_part(tmp_path, monkeypatch):
    monkeypatch.setattr(project_copy, "_MOST_ENTRIES", 5)
    monkeypatch.chdir(write_tree(tmp_path / "app", {f"data/{n}": "" for n in range(9)}))
    with pytest.raises(AdlcError, match=r"--no-copy data$"):
        ProjectCopy(Path.cwd(), str(tmp_path / "copy"), [], links=True)
