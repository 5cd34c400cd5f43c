"""What a worker is asked to do, where, and how one is started."""

import os
import pickle
import sys
import tempfile
from dataclasses import dataclass

from adlc.gauntlet.suite.targets import Function, Target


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
    """Work for a fresh interpreter, which reports on `descriptor`.

    It runs the first `count` tests with `sabotage` (a function, its traits and a slug) in place
    from before any import, or else `pasted` tests (each a source and a test that it goes beside).
    """

    descriptor: int = -1
    seconds: float
    startup: float
    sabotage: tuple[Function, frozenset[str], str] | None = None
    count: int | None = None
    pasted: tuple[tuple[str, int], ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Job:
    """`folder` is the copy of the user's current folder. `progress` is a descriptor.

    With `writes_outside`, tests may change real paths, which nothing puts back.
    """

    targets: tuple[Target, ...]
    pytest_args: tuple[str, ...]
    folder: str
    folders: Folders
    jobs: int
    timeout: float | None
    writes_outside: bool
    progress: int | None = None
    fresh_run: FreshRun | None = None

    def command(self, folder: str) -> list[str]:
        descriptor, path = tempfile.mkstemp(".job", dir=folder)
        with os.fdopen(descriptor, "wb") as file:
            pickle.dump(self, file)
        # -P: the worker adds the user's folder to the path once it has loaded its own modules.
        return [sys.executable, "-P", "-m", f"{__package__}.worker", path]
