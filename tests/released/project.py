"""A copy of the sample project, in which the stored files were made and are used."""

import os
import shutil
import sys
from pathlib import Path

from tests.support import run_adlc, write_tree

HERE = Path(__file__).parent
STORED = HERE / "stored"
TREE = {"a.txt": "one\n", "empty": None, "docs/caf\xe9.md": b"\xff\x00", "docs/deep/b": ""}


def copy_to(folder):
    shutil.copytree(HERE / "sample", folder, dirs_exist_ok=True)
    write_tree(folder / "tree", TREE)
    for path in (folder / "tree").rglob("*"):
        path.chmod(0o755 if path.is_dir() else 0o644)
    (folder / "tree/link").symlink_to("a.txt")
    (folder / "workspace").mkdir()
    return folder


def adlc(folder, *arguments):
    """The stored commands start `python`, so that must be this one."""
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    return run_adlc(*arguments, cwd=folder, env={**os.environ, "PATH": path})


def server(name, fault=""):
    return ["python", "-S", f"servers/{name}.py", "{workspace}", *[fault] * bool(fault)]
