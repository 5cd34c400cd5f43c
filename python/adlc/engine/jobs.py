"""`--jobs`: one run cut into shards, each in a worker process with its own server and arena."""

import subprocess
import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from multiprocessing.connection import Connection, Pipe, wait

from adlc.config.settings import Settings
from adlc.engine.merge import joined
from adlc.model.errors import AdlcError, InputError, ServerError
from adlc.model.event import Event, Finished, Started
from adlc.model.result import RunResult
from adlc.sandbox.mentions import placeholders

# The worker takes over this process's search path, so that it runs the same adlc.
_BOOTSTRAP = "import sys; sys.path[:] = sys.argv[2:]; from adlc.engine.worker import main; main()"
_PATIENCE_SECONDS = 60


def shared_state(settings: Settings) -> str | None:
    """What several runs at once would have in common, so that each saw the others' calls."""
    if settings.url and not (settings.command and "port" in placeholders(settings.url)):
        return "one server at a fixed --url (let adlc start it, with {port} in the URL)"
    for probe in settings.probes:
        declared = probe.declaration
        path = str(declared.get("path", "/")).replace("{workspace}", ".")
        if path.startswith(("/", "~", "{")):
            return f"the state that the probe {declared.get('name', declared.get('kind'))} watches"
    return None


def run_jobs(
    settings: Settings, run: Callable[[Settings], Generator[Event, None, None]]
) -> Iterator[Event]:
    """The events of the run that `run` would make alone, though those of tools interleave."""
    if shared := shared_state(settings):
        raise InputError(f"--jobs {settings.jobs}: the jobs would share {shared}. Use --jobs 1")
    # One start comes first: it gives the tools' order, fails once if the server is broken, and
    # lets a launcher such as npx install it before several try to.
    with closing(run(replace(settings, jobs=1))) as alone:
        for started in alone:
            yield started
            if isinstance(started, Started) and len(started.tools) > 1:
                break
        else:
            return
    jobs = min(settings.jobs, len(started.tools))
    part, parts = settings.shard or (1, 1)
    shards = [(part + job * parts, jobs * parts) for job in range(jobs)]
    results = yield from _streamed([replace(settings, jobs=1, shard=shard) for shard in shards])
    if sorted(tool.name for each in results for tool in each.tools) != sorted(started.tools):
        raise ServerError("the server lists other tools each time it starts. Use --jobs 1")
    yield Finished(replace(joined(results, started.tools), shard=settings.shard))


def _streamed(shares: Sequence[Settings]) -> Generator[Event, None, list[RunResult]]:
    results: dict[Connection, RunResult] = {}
    workers: dict[Connection, subprocess.Popen[bytes]] = {}
    with ExitStack() as ending, ExitStack() as lines:
        # Every line closes before any worker is waited for, so that all stop at once.
        for share in shares:
            line, theirs = Pipe()
            lines.enter_context(line)
            with theirs:
                workers[line] = _start(theirs)
                ending.callback(_wait_for, workers[line])
            line.send(share)
        while busy := [line for line in workers if line not in results]:
            ready = wait(busy)
            for line in (line for line in busy if line in ready):
                event = _heard(line, workers[line])
                if isinstance(event, Finished):
                    results[line] = event.result
                elif not isinstance(event, Started):
                    yield event
    return [results[line] for line in workers]


def _start(line: Connection) -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        [sys.executable, "-P", "-c", _BOOTSTRAP, str(line.fileno()), *sys.path],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        pass_fds=[line.fileno()],
        # A signal to adlc's process group, even SIGKILL, leaves the worker to clean up.
        start_new_session=True,
    )


def _heard(line: Connection, worker: "subprocess.Popen[bytes]") -> Event:
    try:
        message: Event | AdlcError = line.recv()
    except (EOFError, OSError):
        _wait_for(worker)
        raise AdlcError(f"a job ended early, with status {worker.returncode}") from None
    if isinstance(message, AdlcError):
        raise message
    return message


def _wait_for(worker: "subprocess.Popen[bytes]") -> None:
    try:
        worker.wait(_PATIENCE_SECONDS)
    except subprocess.TimeoutExpired:
        worker.kill()
        worker.wait()
