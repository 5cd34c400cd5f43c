"""What a worker is asked to do, and how one is started."""

import os
import pickle
import sys
import tempfile
from dataclasses import dataclass

from adlc.gauntlet.suite.guard import Footprint
from adlc.gauntlet.suite.targets import Function, Target

VERDICT = "verdict.json"


@dataclass(frozen=True, slots=True, kw_only=True)
class FreshRun:
    """Work for a fresh interpreter, which reports on `descriptor`.

    It runs the first `count` tests with `sabotage` (a function, its traits and a slug) in place
    from before any import, or else `pasted` tests (each a source and a test that it goes beside).
    """

    descriptor: int = -1
    footprint: Footprint
    seconds: float
    startup: float
    sabotage: tuple[Function, frozenset[str], str] | None = None
    count: int | None = None
    pasted: tuple[tuple[str, int], ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Job:
    targets: tuple[Target, ...]
    pytest_args: tuple[str, ...]
    folder: str
    scratch: str
    jobs: int
    timeout: float | None
    progress: int | None = None
    fresh_run: FreshRun | None = None

    def command(self) -> list[str]:
        descriptor, path = tempfile.mkstemp(".job", dir=self.scratch)
        with os.fdopen(descriptor, "wb") as file:
            pickle.dump(self, file)
        # -P: the worker adds the user's folder to the path once it has loaded its own modules.
        return [sys.executable, "-P", "-m", f"{__package__}.worker", path]
