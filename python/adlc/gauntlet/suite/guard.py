"""Keep sabotaged code and made-up arguments away from the user's files.

Two fences: an audit hook, which sees what Python does, and Landlock where the kernel has it, which
also holds C code and child processes. Neither can be lifted, so only a fork puts them up.
"""

import os
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from adlc._native import landlock_restrict
from adlc.arena.removal import remove

_WRITES = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
# For each event, where its changed paths are, each with the place of its `dir_fd`.
_CHANGES: dict[str, tuple[tuple[int, int | None], ...]] = {
    "open": ((0, None),),
    "sqlite3.connect": ((0, None),),
    "os.truncate": ((0, None),),
    "os.setxattr": ((0, None),),
    "os.removexattr": ((0, None),),
    "os.mkdir": ((0, 2),),
    "os.remove": ((0, 1),),
    "os.rmdir": ((0, 1),),
    "shutil.rmtree": ((0, 1),),
    "os.chmod": ((0, 2),),
    "os.chown": ((0, 3),),
    "os.utime": ((0, 3),),
    "os.symlink": ((1, 2),),
    "os.rename": ((0, 2), (1, 3)),
    "os.link": ((0, 2), (1, 3)),
}
_BEYOND_FILES = {
    *("subprocess.Popen", "os.system", "os.exec", "os.spawn", "os.posix_spawn", "os.fork"),
    *("os.forkpty", "os.kill", "os.killpg", "webbrowser.open", "syslog.syslog"),
    *("socket.connect", "socket.bind", "socket.sendto", "socket.sendmsg", "socket.getaddrinfo"),
    *("socket.gethostbyname", "socket.gethostbyaddr"),
}
_MADE = "made"
_DEVICES = ("/dev/null", "/dev/zero", "/dev/full", "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/shm")


@dataclass(slots=True)
class Footprint:
    """What the clean suite changes outside its temporary folder, and whether it takes a port.

    `kept` are those of the paths that are there when it ends.
    """

    paths: set[str] = field(default_factory=set)
    kept: set[str] = field(default_factory=set)
    listens: bool = False

    def learn(self, scratch: str) -> None:
        def listen(event: str, args: tuple[Any, ...]) -> None:
            if event == "socket.bind" and isinstance(args[1], tuple) and args[1][1]:
                self.listens = True

        _on_change(scratch, self.paths.add, {"socket.bind"}, listen)


def fence_tests(scratch: str, footprint: Footprint, *, kernel: bool) -> list[str]:
    """Let tests change what they change when clean, and make new entries beside that.

    Each path that is refused joins the list.
    """
    attempts: list[str] = []
    folders = {os.path.dirname(path) for path in footprint.paths}
    made: set[str] = set()

    def check(path: str) -> None:
        if path in footprint.kept or _is_within(path, made):
            return
        if os.path.lexists(path) or os.path.dirname(path) not in folders:
            attempts.append(path)
            raise PermissionError(f"adlc keeps sabotaged code from changing {path}")
        made.add(path)
        with open(os.path.join(scratch, _MADE), "ab") as record:
            record.write(os.fsencode(path) + b"\0")

    if kernel:
        _landlock([scratch, *_DEVICES, *folders])
    _on_change(scratch, check, set(), lambda event, args: None)
    return attempts


def clear_litter(scratch: str) -> None:
    """Remove what fenced tests made outside `scratch`, and failed too early to remove."""
    record = Path(scratch, _MADE)
    if record.exists():
        for path in record.read_bytes().split(b"\0")[:-1]:
            remove(os.fsdecode(path))
        record.unlink()


def fence_search(folder: str) -> list[str]:
    """Allow writes in `folder` alone, and no process or network. Attempts join the list."""
    attempts: list[str] = []

    def refuse(what: str, args: tuple[Any, ...] = ()) -> None:
        attempts.append(what)
        raise PermissionError(f"adlc refuses {what} while it looks for a witness")

    _landlock([folder, os.devnull])
    _on_change(folder, refuse, _BEYOND_FILES, refuse, spared=(os.devnull,))
    return attempts


def _landlock(writable: list[str]) -> None:
    with suppress(OSError):
        landlock_restrict([path for path in writable if os.path.exists(path)])


def _on_change(
    free: str,
    changed: Callable[[str], None],
    others: set[str],
    other: Callable[[str, tuple[Any, ...]], None],
    spared: tuple[str, ...] = _DEVICES,
) -> None:
    watched = _CHANGES.keys() | others
    allowed = (free, *spared)

    def hook(event: str, args: tuple[Any, ...]) -> None:
        if event not in watched:
            return
        if event in others:
            other(event, args)
            return
        if event == "open" and (isinstance(args[0], int) or not args[2] & _WRITES):
            return
        for at, base in _CHANGES[event]:
            path = _resolve(event, args[at], None if base is None else args[base])
            # `makedirs` tries folders that are there already.
            if not path or (event == "os.mkdir" and os.path.isdir(path)):
                continue
            if not _is_within(path, allowed):
                changed(path)

    sys.addaudithook(hook)


def _resolve(event: str, name: Any, base: int | None) -> str | None:
    if isinstance(name, int):
        path = f"/proc/self/fd/{name}"
    else:
        path = os.fsdecode(name)
        if event == "sqlite3.connect":
            if not path or ":memory:" in path or "mode=memory" in path or "mode=ro" in path:
                return None
            path = path.removeprefix("file:").partition("?")[0]
        if base is not None and base >= 0:
            path = os.path.join(f"/proc/self/fd/{base}", path)
    folder, entry = os.path.split(path)
    # These act on a link, not on what it points to.
    if event in ("os.remove", "os.rename", "os.symlink", "os.utime") and entry.strip("."):
        return os.path.join(os.path.realpath(folder), entry)
    return os.path.realpath(path)


def _is_within(path: str, roots: Iterable[str]) -> bool:
    return any(f"{path}/".startswith(f"{root}/") for root in roots)
