"""Refuse a made-up call that reaches beyond its own temporary folder.

Confinement already protects this run. The fence protects the next: such a call must never become
a suggested test, which the user would run on their real files.
"""

import os
import sys
from contextlib import suppress
from typing import Any

from adlc._native import landlock_restrict

_WRITES = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
# For each audit event, where its changed paths are, each with the place of its `dir_fd`.
_CHANGES: dict[str, tuple[tuple[int, int | None], ...]] = {
    **dict.fromkeys(("open", "sqlite3.connect", "os.truncate"), ((0, None),)),
    **dict.fromkeys(("os.setxattr", "os.removexattr"), ((0, None),)),
    **dict.fromkeys(("os.remove", "os.rmdir", "shutil.rmtree"), ((0, 1),)),
    **dict.fromkeys(("os.mkdir", "os.chmod"), ((0, 2),)),
    **dict.fromkeys(("os.chown", "os.utime"), ((0, 3),)),
    **dict.fromkeys(("os.rename", "os.link"), ((0, 2), (1, 3))),
    "os.symlink": ((1, 2),),
}
_BEYOND_FILES = {
    *("subprocess.Popen", "os.system", "os.exec", "os.spawn", "os.posix_spawn", "os.fork"),
    *("os.forkpty", "os.kill", "os.killpg", "webbrowser.open", "syslog.syslog"),
    *("socket.connect", "socket.bind", "socket.sendto", "socket.sendmsg", "socket.getaddrinfo"),
    *("socket.gethostbyname", "socket.gethostbyaddr"),
}


def fence_search(folder: str) -> list[str]:
    """For good, allow writes in `folder` alone, and no process or network. Lists the attempts."""
    attempts: list[str] = []

    def hook(event: str, args: tuple[Any, ...]) -> None:
        if event in _BEYOND_FILES or (event in _CHANGES and _leaves(folder, event, args)):
            attempts.append(event)
            raise PermissionError(f"adlc refuses {event} while it looks for a witness")

    with suppress(OSError):
        landlock_restrict([folder, os.devnull])
    sys.addaudithook(hook)
    return attempts


def _leaves(folder: str, event: str, args: tuple[Any, ...]) -> bool:
    if event == "open" and (isinstance(args[0], int) or not args[2] & _WRITES):
        return False
    for at, base in _CHANGES[event]:
        path = f"/proc/self/fd/{args[at]}" if isinstance(args[at], int) else os.fsdecode(args[at])
        if event == "sqlite3.connect":
            if not path or any(word in path for word in (":memory:", "mode=memory", "mode=ro")):
                return False
            path = path.removeprefix("file:").partition("?")[0]
        if base is not None and (args[base] or 0) > 0:
            path = os.path.join(f"/proc/self/fd/{args[base]}", path)
        path = os.path.realpath(path)
        # `makedirs` tries folders that are there already.
        harmless = path == os.devnull or (event == "os.mkdir" and os.path.isdir(path))
        if not harmless and not f"{path}/".startswith(f"{folder}/"):
            return True
    return False
