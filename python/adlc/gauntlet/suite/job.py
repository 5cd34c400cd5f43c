"""What a worker is asked to do, where, and how one is started."""

import os
import pickle
import shutil
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from adlc.gauntlet.suite.switches import Edit
from adlc.gauntlet.suite.targets import Function, Target
from adlc.model.gauntlet import MutationClass


@dataclass(frozen=True, slots=True)
class Folders:
    """The throw-away folders of one run. Tests can write anywhere below `top`.

    `root` holds the project's copy, and `cache` what test tools keep for themselves.
    """

    top: str
    root: str
    home: str
    tmp: str
    cache: str
    startup: str

    @classmethod
    def made_in(cls, top: str) -> "Folders":
        paths = [f"{top}/{name}" for name in ("copy", "home", "tmp", "cache", "startup")]
        for path in paths:
            os.mkdir(path)
        return cls(top, *paths)


@dataclass(frozen=True, slots=True, kw_only=True)
class FreshRun:
    """Work for a pytest that imports the project anew, and reports on `descriptor`.

    `sabotage` is in place from before any import: a function, its traits, and a slug or an edit.
    It collects `files`, or else all, and imports nothing else again if `only_files_change`. It runs
    the first `count` tests, and the `pasted` ones, each a source and the file it goes into.
    """

    descriptor: int = -1
    seconds: float
    processor: float
    startup: float
    sabotage: tuple[Function, frozenset[str], str | Edit] | None = None
    files: frozenset[str] = frozenset()
    only_files_change: bool = False
    count: int | None = None
    pasted: tuple[tuple[str, str], ...] | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Job:
    """`folder` is the copy of the user's current folder. `events` is a descriptor.

    With `writes_outside`, tests may change real paths, which nothing puts back. With
    `overlaps_waits`, a test that sleeps does not count as one of the `jobs`. `changed` has the
    lines to sabotage by their file's real path, or is None for all.
    """

    targets: tuple[Target, ...]
    pytest_args: tuple[str, ...]
    folder: str
    folders: Folders
    jobs: int
    overlaps_waits: bool
    timeout: float | None
    writes_outside: bool
    without: frozenset[MutationClass]
    changed: Mapping[str, frozenset[int]] | None
    shard: tuple[int, int] | None
    events: int
    fresh_run: FreshRun | None = None

    def command(self, folder: str) -> list[str]:
        descriptor, path = tempfile.mkstemp(".job", dir=folder)
        with os.fdopen(descriptor, "wb") as file:
            pickle.dump(self, file)
        # -P: the worker adds the user's folder to the path once it has loaded its own modules.
        return [sys.executable, "-P", "-m", f"{__package__}.worker", path]

    def moved(self, folder: str, variables: Mapping[str, str]) -> "tuple[Job, dict[str, str]]":
        """With a second copy of the project, and another temporary folder, both in `folder`."""
        old, new = self.folders.root, f"{folder}/copy"
        startup, tmp = f"{folder}/startup", f"{folder}/another-temporary-folder"
        shutil.copytree(old, new, symlinks=True)
        for made in (startup, tmp):
            os.mkdir(made)
        code = Path(self.folders.startup, "sitecustomize.py").read_text()
        Path(startup, "sitecustomize.py").write_text(code.replace(ascii(old), ascii(new)))

        def there(text: str) -> str:
            return text.replace(old, new).replace(self.folders.startup, startup)

        job = replace(
            self,
            folders=replace(self.folders, root=new),
            folder=there(self.folder),
            pytest_args=tuple(map(there, self.pytest_args)),
        )
        return job, {name: there(value) for name, value in variables.items()} | {"TMPDIR": tmp}

    def shown(self, path: str) -> str:
        """As the user would name it, whether `path` is in the copy or not."""
        real, folder = (it.removeprefix(self.folders.root) for it in (path, self.folder))
        return os.path.relpath(real, folder) if real.startswith(folder + "/") else real
