"""Run the process that holds sabotaged code: confined, and under the same keeper as a server."""

import os
import select
import signal
import socket
import subprocess
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from adlc.arena.site import Site
from adlc.model.errors import AdlcError
from adlc.sandbox import linux
from adlc.sandbox.confinement import KINDS, Bounds, Confinement, choose
from adlc.sandbox.family import Family
from adlc.sandbox.supervisor import send_plan

if TYPE_CHECKING:
    from adlc.sandbox.network.seal import Seal


@dataclass(frozen=True, slots=True)
class WorkerEnding:
    status: int
    output: str
    verdict: str


def choose_confinement(subject: str, *, unconfined: bool) -> Confinement:
    """One that keeps sabotage from every real file. With `unconfined`, the best there is."""
    confinement = choose(unconfined=True)
    reason = confinement.weakness()
    if not confinement.confines:
        obstacles = [kind.obstacle() for kind in KINDS]
        forced = [] if all(obstacles) else ["ADLC_CONFINEMENT excludes the kinds that work here"]
        reason = "; ".join([*filter(None, obstacles), *forced])
    if reason and not unconfined:
        raise AdlcError(
            f"{subject} cannot be confined here: {reason}. Pass --unconfined to run them all the "
            "same, though sabotage could then change your files"
        )
    return confinement


def run_worker(
    words: Sequence[str],
    environment: Mapping[str, str],
    cwd: str,
    site: Site,
    confinement: Confinement,
    *,
    seal: "Seal | None",
    allow_write: Sequence[Path] = (),
    descriptors: Sequence[int] = (),
    meanwhile: Callable[[], object] = lambda: None,
) -> WorkerEnding:
    """The worker can write in the site's tree. Its last argument is where to give its verdict.

    `meanwhile` is called ten times a second, and ends the worker if it raises.
    """
    # Inside the tree, shared memory is put back with the rest.
    (shm := site.tree / "shm").mkdir(exist_ok=True)
    with open(site.scratch / "log", "wb") as log, open(site.scratch / "verdict", "wb") as verdict:
        words = [*words, str(verdict.fileno())]
        bounds = Bounds([site.tree, *allow_write], site.scratch, own_shm=shm)
        plan = confinement.plan(words, environment, cwd, bounds)
        status = _keep(plan, seal, log.fileno(), [verdict.fileno(), *descriptors], meanwhile)
    texts = (Path(file.name).read_bytes().decode(errors="replace") for file in (log, verdict))
    return WorkerEnding(confinement.exit_status(status), *texts)


def _keep(
    plan: dict[str, object],
    seal: "Seal | None",
    log: int,
    descriptors: Sequence[int],
    meanwhile: Callable[[], object],
) -> int:
    """However this ends, the keeper has killed all that the worker started."""
    line, theirs = socket.socketpair()
    with theirs:
        family = Family(theirs, subprocess.DEVNULL, log, log, descriptors)
    try:
        with line, line.makefile() as heard:
            send_plan(line, plan, partial(seal.decide, family.listens) if seal else None)
            worker, _, failure = heard.readline().strip().partition(" ")
            if failure:
                raise AdlcError(f"cannot start the gauntlet's worker: {failure}")
            try:
                while not select.select([line], [], [], 0.1)[0]:
                    meanwhile()
                status = heard.readline()
            except BaseException:
                if not linux.IS_LINUX:
                    # Nothing adopts the worker's forks here, so it must end them itself.
                    os.kill(int(worker), signal.SIGTERM)
                    select.select([line], [], [], 5)
                raise
    finally:
        family.keeper.wait()
    if not status:
        raise AdlcError("the process that supervises the gauntlet's worker was killed")
    return int(status)
