"""What only Linux offers. Elsewhere a function that needs it says that it has nothing to give."""

import ctypes
import os
import sys
from contextlib import suppress

IS_LINUX = sys.platform == "linux"

_SET_PARENT_DEATH_SIGNAL = 1
_DROP_CAPABILITY = 24
_SET_CHILD_SUBREAPER = 36
_CAP_DAC_OVERRIDE = 1
_FUTEX = {"x86_64": 202, "aarch64": 98}
_FUTEX_PRIVATE = 128
_SIGKILL = 9  # The keeper cannot afford to import `signal`.

_libc = ctypes.CDLL(None, use_errno=True)


def _prctl(option: int, value: int) -> bool:
    return IS_LINUX and _libc.prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0))) == 0


def signal_on_parent_death(number: int) -> bool:
    return _prctl(_SET_PARENT_DEATH_SIGNAL, number)


def adopt_orphans() -> bool:
    """Become the parent of every descendant that loses its own."""
    return _prctl(_SET_CHILD_SUBREAPER, 1)


def drop_capabilities() -> None:
    """Leave the next program that root runs only root's access to other users' files."""
    for capability in range(64):
        if capability != _CAP_DAC_OVERRIDE:
            _prctl(_DROP_CAPABILITY, capability)


def processes() -> dict[int, int]:
    """Every process, with the inode of its entry in /proc, which changes when its id is reused."""
    if not IS_LINUX:
        return {}
    with os.scandir("/proc") as entries:
        return {int(entry.name): entry.inode() for entry in entries if entry.name.isdigit()}


def parent_of(pid: int) -> int | None:
    try:
        with open(f"/proc/{pid}/stat", "rb", buffering=0) as status:
            return int(status.read(512).rpartition(b")")[2].split()[1])
    except (OSError, IndexError):
        return None


def program_of(pid: int) -> str:
    try:
        with open(f"/proc/{pid}/comm", "rb", buffering=0) as name:
            return os.fsdecode(name.read(64).strip())
    except OSError:
        return ""


def executable_of(pid: int) -> str:
    return _link(f"/proc/{pid}/exe", None)


def bytes_read_by(pid: int) -> int | None:
    """From files, pipes and sockets. None once it has ended."""
    with suppress(OSError), open(f"/proc/{pid}/io", "rb", buffering=0) as counts:
        return int(counts.read(64).split()[1]) if executable_of(pid) else None
    return None


def processor_seconds(pid: int) -> float:
    """Its own, and those of the children that it has waited for."""
    try:
        with open(f"/proc/{pid}/stat", "rb", buffering=0) as status:
            ticks = status.read(512).rpartition(b")")[2].split()[11:15]
    except OSError:
        return 0
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def thread_states(pid: int) -> list[bytes]:
    """A letter for each: R runs or wants to, and D waits for the disk or for the supervisor."""
    states = []
    with suppress(OSError, IndexError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            with open(f"/proc/{pid}/task/{thread}/stat", "rb", buffering=0) as status:
                states.append(status.read(512).rpartition(b")")[2].split()[0])
    return states


def is_deadlocked(pid: int) -> bool:
    """Whether its only thread waits, with no time limit, for a lock that no other process has."""
    with suppress(OSError, ValueError), open(f"/proc/{pid}/syscall") as state:
        number, _, operation, _, timeout, *_ = (int(word, 0) for word in state.read().split())
        is_private = number == _FUTEX.get(os.uname().machine) and operation & _FUTEX_PRIVATE
        return bool(is_private and not timeout and thread_states(pid) == [b"S"])
    return False


def children() -> set[int]:
    """After `adopt_orphans`, these include every descendant that has lost its parent."""
    if not IS_LINUX:
        return set()
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return set()
    own = os.getpid()
    return {pid for pid in processes() if parent_of(pid) == own}


def reap_children(spared: set[int]) -> None:
    """Collect those that have ended, as init would: someone may be waiting for one to vanish."""
    try:
        while IS_LINUX and (ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)):
            if ended.si_pid in spared:
                return
            os.waitpid(ended.si_pid, 0)
    except ChildProcessError:
        return


def kill_children(spared: set[int]) -> None:
    """Until there are none: as each dies, its own children take its place.

    A child's id cannot be reused before it is waited for, so no stranger is ever hit.
    """
    while doomed := children() - spared:
        killed = set(filter(kill, doomed))
        # The rest run as another user now, and waiting would never end.
        spared = spared | (doomed - killed)
        for pid in killed:
            try:
                os.waitpid(pid, 0)
            except ChildProcessError:
                continue


def kill(pid: int) -> bool:
    try:
        os.kill(pid, _SIGKILL)
    except OSError:
        return False
    return True


def paths_held_by(pid: int) -> set[str]:
    """A process's open files, mapped files and working directory, deleted ones included."""
    held = descriptors_of(pid) | _links(f"/proc/{pid}/map_files")
    held.add(_link(f"/proc/{pid}/cwd", None))
    return {path.removesuffix(" (deleted)") for path in held if path.startswith("/")}


def descriptors_of(pid: int) -> set[str]:
    """Where they lead: to a path, or to a name such as `pipe:[7]`."""
    return _links(f"/proc/{pid}/fd")


def _links(table: str) -> set[str]:
    try:
        folder = os.open(table, os.O_RDONLY | os.O_DIRECTORY)
    except OSError:
        return set()
    try:
        return {_link(name, folder) for name in os.listdir(folder)}
    except OSError:
        return set()
    finally:
        os.close(folder)


def _link(name: str, folder: int | None) -> str:
    try:
        return os.readlink(name, dir_fd=folder)
    except OSError:
        return ""
