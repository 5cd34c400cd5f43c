"""The part of `adlc demo` in which an agent's call breaks the guard, and is undone."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from pathlib import Path

import click

from adlc.cli import history, undo
from adlc.guard.recorder import Recorder
from adlc.model.history import Call
from adlc.report.layout import BLANK, heading
from adlc.report.screen import show

_FILES = {
    ".env": "API_TOKEN=only-for-the-demo-1\n",
    "app.py": 'print("hello")\n',
    "drafts/plan.md": "An afternoon's work, never committed.\n",
}
_CLEAN_UP = "rm -r .env drafts"


def show_breach_and_undo(folder: Path) -> bool:
    """Whether the breach was seen, and every file came back. It keeps to `folder`."""
    root = folder.resolve() / "project"
    for name, text in _FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    title = heading("An agent's shell call that deletes .env and unsaved work, and its undo")
    show([title, ((f"agent$ {_CLEAN_UP}", "cyan"),)], sys.stdout)
    with _as_home(root.with_name("home")), chdir(root):
        recorder = Recorder(str(root))
        call = Call("demo", "1", "Bash", {"command": _CLEAN_UP})
        recorder.begin(call)
        subprocess.run(["/bin/sh", "-c", _CLEAN_UP], env={"PATH": os.defpath}, check=True)
        report = recorder.end(call)
        click.echo(report.for_user)
        if report.status != "fail":
            return False
        _run(undo.command)
        _run(history.command)
    show([BLANK], sys.stdout)
    files = (it for it in root.rglob("*") if it.is_file())
    return {str(it.relative_to(root)): it.read_text() for it in files} == _FILES


def _run(command: click.Command) -> None:
    show([((f"$ adlc {command.name}", "cyan"),)], sys.stdout)
    with suppress(SystemExit):
        command.main([], standalone_mode=False)


@contextmanager
def _as_home(folder: Path) -> Iterator[None]:
    """The history is kept in HOME, and the keys there are watched."""
    folder.mkdir()
    real, os.environ["HOME"] = os.environ.get("HOME"), str(folder)
    try:
        yield
    finally:
        del os.environ["HOME"]
        os.environ.update({} if real is None else {"HOME": real})
