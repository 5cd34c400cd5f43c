"""Refuse a program that reaches beyond the temporary folders that were made for it.

Confinement already protects this run. The fence protects the next: such a program must never become
a suggested test, which the user would run on their real files.

A program may read elsewhere, start a process or open a loopback socket only in statements that come
unchanged from a test that does so too.
"""

import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from os import access, fsdecode, getcwd
from os.path import isdir, realpath
from threading import active_count
from time import sleep
from typing import Any

from adlc._native import landlock_restrict
from adlc.gauntlet.suite.program import Program, Setting
from adlc.sandbox import linux

_WRITES = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
# For each audit event, where its changed paths are, each with the place of its `dir_fd`.
CHANGES: dict[str, tuple[tuple[int, int | None], ...]] = {
    **dict.fromkeys(("open", "sqlite3.connect", "os.truncate"), ((0, None),)),
    **dict.fromkeys(("os.setxattr", "os.removexattr"), ((0, None),)),
    **dict.fromkeys(("os.remove", "os.rmdir", "shutil.rmtree"), ((0, 1),)),
    **dict.fromkeys(("os.mkdir", "os.chmod"), ((0, 2),)),
    **dict.fromkeys(("os.chown", "os.utime"), ((0, 3),)),
    **dict.fromkeys(("os.rename", "os.link"), ((0, 2), (1, 3))),
    "os.symlink": ((1, 2),),
}
_BEYOND_FILES = {
    *("subprocess.Popen", "os.system", "os.exec", "os.spawn", "os.fork", "os.forkpty"),
    *("os.kill", "os.killpg", "webbrowser.open", "syslog.syslog"),
    *("socket.connect", "socket.bind", "socket.sendto", "socket.sendmsg", "socket.getaddrinfo"),
    *("socket.gethostbyname", "socket.gethostbyaddr", "os.posix_spawn"),
}
_SYSTEM = ("/usr/share/", "/dev/null", "/proc/", f"{sys.prefix}/lib/", f"{sys.base_prefix}/lib/")
_NO_DATA = (".py", ".mo", "/.env", ":memory:")
_ELSEWHERE = re.compile(r"(?<!\w)[~/]|\$")
_LOOPBACK = ("127.0.0.1", "::1", "localhost")
_FIRST_EPHEMERAL_PORT = 32768


class Fence:
    """Making one confines this process to `folder` for good. `program` is the one that runs.

    `attempts` and `has_started` are of the last time that it was raised. What a project does with
    data that it opened at import cannot be seen, so where it `holds_data` only a test's own
    statements pass, and they count as having started a program.
    """

    def __init__(self, folder: str, holds_data: bool) -> None:
        self.program, self.has_started, self._is_raised = Program((), Setting("")), False, False
        self.attempts, self._holds_data = list[str](), holds_data
        # Any other name in it would be in the user's own /tmp.
        self._folder, self._own = folder, [f"{folder}/pytest-of-", f"{folder}/call"]
        with suppress(OSError):
            landlock_restrict([folder, os.devnull])
        audit(self._hook)

    @contextmanager
    def raised(self) -> Iterator[None]:
        """Fixtures run with it down, as they are the suite's own."""
        is_unsafe = self._holds_data and not (self.program.is_own and self.program.is_faithful)
        self.attempts, self.has_started = ["data"] * is_unsafe, self._holds_data
        self._is_raised = True
        try:
            yield
        finally:
            # Time for what it has handed to a thread.
            sleep(0.02 * (active_count() > 1))
            self._is_raised = False

    def _hook(self, event: str, args: tuple[Any, ...]) -> None:
        if event.startswith("tempfile.mk") and fsdecode(args[0]).startswith(f"{self._folder}/"):
            self._own.append(fsdecode(args[0]))
        if not self._is_raised:
            return
        if (path := look_of(event, args)) and path not in self.program.habits:
            self.attempts += [] if os.path.normpath(path).startswith((*self._own,)) else [event]
        changed = changed_by(event, args) if event in CHANGES else ()
        leaves = changed and any(not it.startswith((*self._own,)) for it in changed)
        if leaves or (event in _BEYOND_FILES and not self._is_as_in_test(event, args)):
            self.attempts.append(event)
            raise PermissionError(f"adlc refuses {event} while it looks for a witness")

    def _is_as_in_test(self, event: str, args: tuple[Any, ...]) -> bool:
        if event == "os.kill":
            return linux.parent_of(args[0]) == os.getpid()
        if not (program := self.program).is_faithful:
            return False
        if event in ("subprocess.Popen", "os.posix_spawn"):
            words, self.has_started = words_of(args[1]), True
            cwd = os.path.realpath(args[2] or ".") if event[0] == "s" else os.getcwd()
            if program.is_own:
                is_aimed = any(self._folder in it for it in (cwd, *words))
                return (words[:1] if is_aimed else words) in program.habits
            is_astray = _ELSEWHERE.search(" ".join(words[1:]).replace(self._folder, "x"))
            places = [cwd] if self._folder in cwd else [it for it in words[1:] if it[:1] != "-"]
            is_inside = all(it.startswith(self._folder) for it in places or [cwd])
            return is_inside and words[:1] in program.habits and not is_astray
        if event in ("socket.connect", "socket.bind", "socket.getaddrinfo"):
            host, port = args[:2] if event.endswith("info") else (*args[1], None, None)[:2]
            return host in _LOOPBACK and not 0 < int(port or 0) < _FIRST_EPHEMERAL_PORT
        return False


def changed_by(event: str, args: tuple[Any, ...]) -> Iterator[str]:
    """The paths that an audit event is about to change."""
    if event == "open" and (isinstance(args[0], int) or not args[2] & _WRITES):
        return
    for at, base in CHANGES[event]:
        path = f"/proc/self/fd/{args[at]}" if isinstance(args[at], int) else fsdecode(args[at])
        if event == "sqlite3.connect":
            if not path or any(word in path for word in (":memory:", "mode=memory", "mode=ro")):
                return
            path = path.removeprefix("file:").partition("?")[0]
        if base is not None and (args[base] or 0) > 0 and not path.startswith("/"):
            path = f"/proc/self/fd/{args[base]}/{path}"
        # `makedirs` tries folders that are there already, and a file with no name opens one.
        if (path := realpath(path)) != os.devnull and not (
            event in ("os.mkdir", "open") and isdir(path)
        ):
            yield path


def audit(hook: Callable[[str, tuple[Any, ...]], None]) -> None:
    """With an event for `stat`, by which code asks whether a file is there."""
    os.stat, os.lstat, os.access = (partial(_told, it) for it in (os.stat, os.lstat, os.access))
    os.supports_follow_symlinks.add(os.stat)
    sys.addaudithook(hook)


def _told(ask: Callable[..., Any], path: Any, *args: Any, **options: Any) -> Any:
    sys.audit("os.stat", path, options.get("dir_fd") is None)
    return ask(path, *args, **options)


def look_of(event: str, args: tuple[Any, ...]) -> str | None:
    """A folder that it lists, or a file that it reads or looks for. Users may keep data there."""
    is_listing = event in ("os.listdir", "os.scandir")
    if is_listing or event == "sqlite3.connect" or (event in ("os.stat", "open") and args[1]):
        with suppress(TypeError, ValueError, OSError):
            name = fsdecode(args[0] or ".")
            path = name if name.startswith("/") else f"{getcwd()}/{name}"
            is_code = path.endswith(_NO_DATA) or "importlib" in sys._getframe(2).f_code.co_filename
            if not is_code and not path.startswith(_SYSTEM):
                return path if is_listing or not access(f"{path}/", os.F_OK) else None
    return None


def words_of(command: Any) -> tuple[str, ...]:
    return tuple(map(str, command if isinstance(command, list | tuple) else [command]))
