"""The thread that answers for a keeper's filtered calls. Its work is done in Rust."""

import errno
import functools
import marshal
import os
import socket
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from adlc import _native
from adlc.arena.interrupts import uninterrupted
from adlc.sandbox.linux import IS_LINUX

if TYPE_CHECKING:
    from adlc.sandbox.view import View

_PTRACE_SCOPE = "/proc/sys/kernel/yama/ptrace_scope"

Verdict = tuple[Literal["allow", "refuse", "hand over", "redirect"], int]
Decide = Callable[[str, bool, str, int, bool], Verdict]
"""See `_native.supervise`."""

Passage = Literal["go", "wait", "fail", "fail partway"]
"""What waits is asked about again. What fails finds the disk full."""
Gating = Callable[[int, str, list[str], int], Passage]
"""Is given a ticket that stays the same while the call waits, its deed, paths and process.

A deed is "open", "create", "truncate", "write", "rename" or "delete".
"""


def _go(*_: object) -> Passage:
    return "go"


class Attempt(NamedTuple):
    """A process set out to "read", "run", "write" or "delete" a file, or change its "metadata".

    `is_exclusive` is for a file that must be new, and `words` are a program's. A file
    `is_withheld` if it is the user's, and the process did not get to read it.
    """

    act: str
    path: str
    process: int
    exists: bool
    is_folder: bool
    is_exclusive: bool
    is_withheld: bool
    words: list[str]

    @property
    def changes(self) -> bool:
        return self.act not in ("read", "run")


class FileRules(NamedTuple):
    """With `touches`, files are watched; `permits` and `gate` are asked about what it names.

    Calls on the `copied` places, but for those `kept`, are made on copies below `copy_root`. New
    files of /dev/shm are made in `shared_memory`. Without a `view`, every file is read as it is.
    """

    touches: "_native.Touches | None" = None
    permits: Callable[[str], bool] = bool
    copy_root: str = ""
    copied: Sequence[str] = ()
    kept: Sequence[str] = ()
    writable: Sequence[str] = ()
    gate: Gating = _go
    shared_memory: str | None = None
    view: "View | None" = None


# Until its listener is served, the keeper waits for the server, and cannot be asked to stop.
@uninterrupted()
def send_plan(
    line: socket.socket,
    plan: Mapping[str, Any],
    decide: Decide | None = None,
    files: FileRules | None = None,
) -> None:
    """Give a keeper its plan, and supervise its processes until the last has ended.

    With `decide`, the network is sealed.
    """
    files, is_guarded = files or FileRules(), plan["guarded"] is not None
    files = files._replace(writable=plan["guarded"] or files.writable)
    watched = (decide is not None, is_guarded, files.touches is not None, bool(files.copied))
    line.sendall(marshal.dumps({**plan, "watched": watched}))
    # Any other message is the reason why the keeper has no listener to send.
    if any(watched) and line.recv(1, socket.MSG_PEEK) == b"L":
        [listener] = socket.recv_fds(line, 1, 1)[1]
        os.set_inheritable(listener, False)
        given = (listener, files, is_guarded, decide or (lambda *_: ("refuse", errno.EACCES)))
        threading.Thread(target=_supervise, args=given, name="adlc-supervisor", daemon=True).start()


@functools.cache
def obstacle() -> str | None:
    """Why there can be no supervisor here, or None if there can."""
    if not IS_LINUX:
        return "seccomp exists only on Linux"
    with suppress(OSError), open(_PTRACE_SCOPE, "rb") as setting:
        if int(setting.read()) > (2 if os.geteuid() == 0 else 1):
            return "kernel.yama.ptrace_scope forbids a supervisor to read a call's address"
    ours, theirs = socket.socketpair()
    try:
        # A filter binds only the thread that makes it, and ends with that thread.
        with ours, theirs, ThreadPoolExecutor(1) as thread:
            thread.submit(_native.filter_calls, theirs.fileno(), False, False).result()
    except OSError as error:
        if error.errno == errno.EBUSY or f"os error {errno.EBUSY}" in str(error):
            return "another seccomp listener is in force"
        return (
            f"there is no seccomp listener, which needs Linux 5.19 on x86-64 or AArch64 ({error})"
        )
    return None


def _supervise(listener: int, files: FileRules, is_guarded: bool, decide: Decide) -> None:
    try:
        _native.supervise(listener, files, is_guarded, decide)
    finally:
        os.close(listener)
