"""Start the worker, away from the user's files, and bring back its result."""

import importlib.util
import json
import os
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from adlc.arena.removal import remove
from adlc.gauntlet.suite.job import VERDICT, Job
from adlc.gauntlet.suite.targets import Target
from adlc.model.errors import AdlcError, InputError
from adlc.model.gauntlet import GauntletResult, MutationClass, Ruling

_USAGE_ERROR = 4
_LOG_SHOWN = 2000


def run_suite_gauntlet(
    targets: Sequence[str],
    pytest_args: Sequence[str] = (),
    *,
    jobs: int | None = None,
    timeout: float | None = None,
    progress: int | None = None,
) -> GauntletResult:
    """Put the current folder's suite on trial. `progress` is a descriptor for a line a stage."""
    parsed = tuple(map(Target.parse, targets))
    if importlib.util.find_spec("pytest") is None:
        raise AdlcError(
            "`adlc gauntlet tests` runs your suite with pytest, which is not installed beside "
            "adlc; install adlc into the environment that runs your tests, or `pip install pytest`"
        )
    scratch = os.path.realpath(tempfile.mkdtemp(prefix="adlc-"))
    try:
        job = Job(
            targets=parsed,
            pytest_args=tuple(pytest_args),
            folder=os.getcwd(),
            scratch=scratch,
            jobs=jobs or _processors(),
            timeout=timeout,
            progress=progress,
        )
        log = Path(scratch, "log")
        status = _run_worker(job, log)
        said = log.read_bytes()[-_LOG_SHOWN:].decode(errors="replace").strip()
        if not Path(scratch, VERDICT).exists():
            raise AdlcError(f"the process that loads the suite died with status {status}\n{said}")
        return _result(json.loads(Path(scratch, VERDICT).read_bytes()), said)
    finally:
        remove(scratch)


def _processors() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _run_worker(job: Job, log: Path) -> int:
    environment = {
        "PYTHONHASHSEED": "0",
        **os.environ,
        "TMPDIR": job.scratch,
        "COVERAGE_FILE": os.path.join(job.scratch, "coverage"),
        "HYPOTHESIS_STORAGE_DIRECTORY": os.path.join(job.scratch, "hypothesis"),
    }
    environment.pop("PYTEST_DEBUG_TEMPROOT", None)
    with log.open("wb") as output:
        worker = subprocess.Popen(
            job.command(),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            env=environment,
            pass_fds=() if job.progress is None else (job.progress,),
            process_group=0,
        )
    try:
        return worker.wait()
    finally:
        # Asked first, so that it ends its forks, which have groups of their own.
        worker.terminate()
        with suppress(subprocess.TimeoutExpired):
            worker.wait(5)
        with suppress(OSError):
            os.killpg(worker.pid, signal.SIGKILL)
        worker.wait()


def _result(verdict: dict[str, Any], said: str) -> GauntletResult:
    if "status" in verdict:
        error = InputError if verdict["status"] == _USAGE_ERROR else AdlcError
        raise error(f"pytest stopped before it ran a test\n{said}")
    if "error" in verdict:
        raise (InputError if verdict["input"] else AdlcError)(verdict["error"])
    rulings = []
    for fields in verdict["result"]["rulings"]:
        fields["mutation_class"] = MutationClass(fields["mutation_class"])
        fields["caught_by"] = tuple(fields["caught_by"])
        rulings.append(Ruling(**fields))
    notes, doubts = (tuple(verdict["result"][key]) for key in ("notes", "doubts"))
    return GauntletResult(prosecutor="tests", rulings=tuple(rulings), notes=notes, doubts=doubts)
