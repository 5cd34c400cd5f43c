"""End the processes that tests leave behind, daemons included."""

import os
import signal
from collections.abc import Collection
from contextlib import suppress

from adlc.sandbox import linux


def children() -> set[int]:
    """After `linux.adopt_orphans`, these include every descendant that has lost its parent."""
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return set()
    own = os.getpid()
    return {pid for pid in linux.processes() if linux.parent_of(pid) == own}


def reap_children(spared: Collection[int]) -> None:
    """Collect those that have ended, as init would: a test may be waiting for one to vanish."""
    with suppress(ChildProcessError):
        while ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            if ended.si_pid in spared:
                return
            os.waitpid(ended.si_pid, 0)


def kill_children(spared: Collection[int] = ()) -> None:
    """As each dies, its own children take its place. An id is not reused until it is waited for."""
    spared = set(spared)
    while doomed := children() - spared:
        for pid in doomed:
            try:
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
            except OSError:
                spared.add(pid)
