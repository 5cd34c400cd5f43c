"""A project like the one in which the stored files were made."""

import os
import shutil
import sys
from pathlib import Path

from tests.engine.running import SERVERS
from tests.support import run_adlc, write_tree

STORED = Path(__file__).parent / "stored"
TREE = {"a.txt": "one\n", "empty": None, "docs/caf\xe9.md": b"\xff\x00", "docs/deep/b": ""}


def copy_to(folder):
    shutil.copytree(SERVERS, folder / "servers", ignore=shutil.ignore_patterns("__pycache__"))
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


def server(name):
    return ["python", "-S", f"servers/{name}.py", "{workspace}"]
