"""Refuse changes of mode, owner, times and attributes outside some folders. Landlock cannot.

A seccomp filter stops each such call until its listener has looked at the path. Like confinement,
this guards against bugs, not against code that races the listener.

The keeper loads it at every start, so it imports nothing slow, such as `re` or `typing`.
"""

import ctypes
import errno
import fcntl
import os
import struct


class _Syscall:
    """Its number on each machine, and which of its arguments are a descriptor, a path and flags."""

    def __init__(
        self,
        numbers: tuple[int, int | None],
        *,
        descriptor: int | None = None,
        path: int | None = None,
        flags: int | None = None,
        follows_link: bool = True,
    ) -> None:
        self.numbers, self.descriptor, self.path, self.flags = numbers, descriptor, path, flags
        self.follows_link = follows_link


# Each machine's place in `numbers`, its name to seccomp, and its number for seccomp itself.
_MACHINES = {"x86_64": (0, 0xC000003E, 317), "aarch64": (1, 0xC00000B7, 277)}
_SYSCALLS = {
    "chmod": _Syscall((90, None), path=0),
    "fchmod": _Syscall((91, 52), descriptor=0),
    "fchmodat": _Syscall((268, 53), descriptor=0, path=1),
    "fchmodat2": _Syscall((452, 452), descriptor=0, path=1, flags=3),
    "chown": _Syscall((92, None), path=0),
    "fchown": _Syscall((93, 55), descriptor=0),
    "lchown": _Syscall((94, None), path=0, follows_link=False),
    "fchownat": _Syscall((260, 54), descriptor=0, path=1, flags=4),
    "utime": _Syscall((132, None), path=0),
    "utimes": _Syscall((235, None), path=0),
    "futimesat": _Syscall((261, None), descriptor=0, path=1),
    "utimensat": _Syscall((280, 88), descriptor=0, path=1, flags=3),
    "setxattr": _Syscall((188, 5), path=0),
    "lsetxattr": _Syscall((189, 6), path=0, follows_link=False),
    "fsetxattr": _Syscall((190, 7), descriptor=0),
    "setxattrat": _Syscall((463, 463), descriptor=0, path=1, flags=2),
    "removexattr": _Syscall((197, 14), path=0),
    "lremovexattr": _Syscall((198, 15), path=0, follows_link=False),
    "fremovexattr": _Syscall((199, 16), descriptor=0),
    "removexattrat": _Syscall((466, 466), descriptor=0, path=1, flags=2),
    # Landlock covers this one only from Linux 6.2.
    "truncate": _Syscall((76, 45), path=0),
}
_LOAD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_ALLOW, _NOTIFY, _FAIL = 0x7FFF0000, 0x7FC00000, 0x00050000
_SET_FILTER, _NEW_LISTENER, _WAIT_KILLABLE = 1, 8, 32
_SET_NO_NEW_PRIVILEGES = 38
_RECEIVE, _SEND, _CONTINUE = 0xC0502100, 0xC0182101, 1
_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _PATH_MAX = -100, 0x100, 4096
_NOTIFICATION, _REPLY = struct.Struct("QIIiIQ6Q"), struct.Struct("QqiI")
# Names that would otherwise lead to the listener's own files, and their place in /proc/PID.
_OWN_NAMES = {
    "/proc/self/": "",
    "/proc/thread-self/": "",
    "/dev/fd/": "fd/",
    "/dev/stdin": "fd/0",
    "/dev/stdout": "fd/1",
    "/dev/stderr": "fd/2",
}


class MetadataGuard:
    """Filters this thread and all that it starts, for good, or raises OSError.

    Its owner must make none of these calls, as none would answer.
    """

    def __init__(self, writable: list[str]) -> None:
        self._writable = tuple(f"{path}/" for path in writable)
        if (machine := os.uname().machine) not in _MACHINES:
            raise OSError(errno.ENOSYS, f"adlc has no filter for {machine}")
        place, architecture, seccomp = _MACHINES[machine]
        self._calls = {n: call for call in _SYSCALLS.values() if (n := call.numbers[place])}
        count = len(self._calls)
        program = [
            (_LOAD, 0, 0, 4),
            (_JUMP_IF_EQUAL, 1, 0, architecture),
            (_RETURN, 0, 0, _FAIL | errno.ENOSYS),
            (_LOAD, 0, 0, 0),
            *((_JUMP_IF_EQUAL, count - at, 0, number) for at, number in enumerate(self._calls)),
            (_RETURN, 0, 0, _ALLOW),
            (_RETURN, 0, 0, _NOTIFY),
        ]
        code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *i) for i in program))
        header = struct.pack("HP", len(program), ctypes.addressof(code))
        numbers = map(ctypes.c_long, (seccomp, _SET_FILTER, _NEW_LISTENER | _WAIT_KILLABLE))
        libc = ctypes.CDLL(None, use_errno=True)
        libc.prctl(_SET_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0)))
        self.listener: int = libc.syscall(*numbers, header)
        if self.listener < 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))

    def answer(self) -> None:
        """Let one waiting call go on, or fail it. Call this when `listener` is readable."""
        received = bytearray(_NOTIFICATION.size)
        if self._control(_RECEIVE, received):
            key, pid, _, number, _, _, *args = _NOTIFICATION.unpack(received)
            error = self._error_for(pid, self._calls[number], args)
            self._control(_SEND, bytearray(_REPLY.pack(key, 0, -error, 0 if error else _CONTINUE)))

    def _control(self, request: int, data: bytearray) -> bool:
        """False if the caller has been killed or interrupted meanwhile."""
        while True:
            try:
                fcntl.ioctl(self.listener, request, data)
            except InterruptedError:
                continue
            except FileNotFoundError:
                return False
            return True

    def _error_for(self, pid: int, call: _Syscall, args: list[int]) -> int:
        try:
            path = _changed_path(pid, call, args)
        except OSError as failure:
            return failure.errno or errno.EACCES
        except OverflowError:
            return errno.EFAULT
        on_disk = path.startswith("/") and not path.startswith("/memfd:")
        allowed = f"{path.removesuffix(' (deleted)')}/".startswith(self._writable)
        return errno.EACCES if on_disk and not allowed else 0


def _changed_path(pid: int, call: _Syscall, args: list[int]) -> str:
    """Where the call leads, as the kernel resolves it."""
    descriptor = _AT_FDCWD if call.descriptor is None else ctypes.c_int(args[call.descriptor]).value
    start = f"/proc/{pid}/cwd" if descriptor == _AT_FDCWD else f"/proc/{pid}/fd/{descriptor}"
    name = ""
    if call.path is not None and args[call.path]:
        with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
            text = os.pread(memory.fileno(), _PATH_MAX, args[call.path])
        name = os.fsdecode(text.partition(b"\0")[0])
    if not name:
        return os.readlink(start)
    for own, place in _OWN_NAMES.items():
        if name.startswith(own):
            name = f"/proc/{pid}/{place}{name.removeprefix(own)}"
    flags = 0 if call.flags is None else args[call.flags]
    follows = call.follows_link and not flags & _AT_SYMLINK_NOFOLLOW
    found = os.open(os.path.join(start, name), os.O_PATH | (0 if follows else os.O_NOFOLLOW))
    try:
        return os.readlink(f"/proc/self/fd/{found}")
    finally:
        os.close(found)
