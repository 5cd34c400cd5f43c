"""Run the worker confined, under a fork of adlc that ends its whole tree however adlc ends."""

import os
import select
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from adlc._native import landlock_restrict
from adlc.gauntlet.suite.job import Job
from adlc.gauntlet.suite.metadata_guard import MetadataGuard
from adlc.gauntlet.suite.orphans import kill_children, reap_children
from adlc.model.errors import AdlcError
from adlc.sandbox import linux
from adlc.sandbox.confinement import Confinement

_SHARED_MEMORY = "/dev/shm"


def run_worker(
    job: Job,
    environment: Mapping[str, str],
    log: int,
    confinement: Confinement,
    allow_write: Sequence[Path],
    *,
    unconfined: bool,
) -> int:
    """The worker's exit status. With `unconfined`, Landlock without its guard will do."""
    writable = [Path(job.folders.top), *allow_write]
    command = confinement.wrap(job.command(job.folders.tmp), writable, job.folder)
    if confinement.name == "bubblewrap":
        # Kept among the throw-away folders, it is put back with them.
        at = command.index("--bind")
        command[at:at] = ["--bind", job.folders.shm, _SHARED_MEMORY]
    alive, held = os.pipe()
    heard, said = os.pipe()
    if not (keeper := os.fork()):
        try:
            # A signal to adlc's process group must miss the one that cleans up.
            os.setsid()
            os.close(held)
            os.chdir("/")
            linux.adopt_orphans()
            guard = _restrict(confinement, writable, unconfined)
            worker = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=job.folder,
                env=environment,
                pass_fds=[fd for fd in (job.verdict, job.progress) if fd is not None],
                process_group=0,
                preexec_fn=lambda: linux.signal_on_parent_death(signal.SIGKILL),
            )
            os.write(said, b"%d" % _watch(worker, alive, guard))
        except Exception as error:
            os.write(said, str(error).encode(errors="replace"))
        finally:
            try:
                kill_children()
            finally:
                os._exit(0)
    try:
        os.close(alive)
        os.close(said)
        answer = os.read(heard, 4096).decode(errors="replace")
    finally:
        os.close(held)
        os.waitpid(keeper, 0)
        os.close(heard)
    if not answer.removeprefix("-").isdigit():
        raise AdlcError(answer or "the process that keeps the tests confined was killed")
    return confinement.exit_status(int(answer))


def cannot_confine(reason: str) -> AdlcError:
    return AdlcError(
        f"your tests cannot be confined here: {reason}. Pass --unconfined to run them all the "
        "same: they get a copy of the project, but sabotage could change any other file of yours"
    )


def _restrict(
    confinement: Confinement, writable: Sequence[Path], unconfined: bool
) -> MetadataGuard | None:
    if (paths := confinement.landlock_paths(writable)) is None:
        return None
    # Without namespaces, /dev/shm holds the files of the user's other programs.
    landlock_restrict([path for path in paths if path != _SHARED_MEMORY or Path(path) in writable])
    linux.drop_capabilities()
    try:
        return MetadataGuard([str(path) for path in writable])
    except OSError as error:
        if unconfined:
            return None
        reason = f"Landlock does not stop chmod, and seccomp cannot either ({error.strerror})"
        raise cannot_confine(reason) from None


def _watch(worker: subprocess.Popen[bytes], alive: int, guard: MetadataGuard | None) -> int:
    """Until the worker ends, or adlc's end of `alive` closes."""
    watched = [alive, guard.listener] if guard else [alive]
    while worker.poll() is None:
        ready = select.select(watched, [], [], 0.02)[0]
        if alive in ready:
            break
        if guard and ready:
            guard.answer()
        reap_children(spared=[worker.pid])
    if not linux.IS_LINUX:
        # Nothing adopts the worker's forks here, so it must end them itself.
        worker.terminate()
        with suppress(subprocess.TimeoutExpired):
            worker.wait(5)
    worker.kill()
    return worker.wait()
