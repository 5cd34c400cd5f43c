"""Runs a command under Landlock and a seal, with the calls denied that default Docker denies."""

import ctypes
import errno
import os
import platform
import struct
import sys
from pathlib import Path

from adlc.arena.site import Site
from adlc.sandbox.command import Command
from adlc.sandbox.confinement import choose
from adlc.sandbox.network.reach import Reach
from adlc.sandbox.network.seal import Seal
from adlc.sandbox.network.traffic import Traffic
from adlc.sandbox.process import ServerProcess

UNSHARE, CLONE = {"x86_64": (272, 56), "aarch64": (97, 220)}[platform.machine()]
CLONE3, PIDFD_GETFD = 435, 438
DENIED = {UNSHARE: errno.EPERM, PIDFD_GETFD: errno.EPERM, CLONE3: errno.ENOSYS}
NAMESPACES = 0x7E020000
LOAD, IF_EQUAL, IF_ANY_BIT, RETURN = 0x20, 0x15, 0x45, 0x06
ALLOW, FAIL = 0x7FFF0000, 0x50000
SET_SECCOMP, SET_NO_NEW_PRIVS = 22, 38


def deny_calls():
    code = [(LOAD, 0, 0, 0)]
    for call, error in DENIED.items():
        code += [(IF_EQUAL, 0, 1, call), (RETURN, 0, 0, FAIL | error)]
    code += [(IF_EQUAL, 0, 3, CLONE), (LOAD, 0, 0, 16), (IF_ANY_BIT, 0, 1, NAMESPACES)]
    code += [(RETURN, 0, 0, FAIL | errno.EPERM), (RETURN, 0, 0, ALLOW)]
    program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in code))
    header = struct.pack("HP", len(code), ctypes.addressof(program))
    libc, word = ctypes.CDLL(None, use_errno=True), ctypes.c_ulong
    assert libc.prctl(SET_NO_NEW_PRIVS, *map(word, (1, 0, 0, 0))) == 0
    assert libc.prctl(SET_SECCOMP, word(2), header) == 0
    assert (libc.syscall(PIDFD_GETFD, -1, 0, 0), ctypes.get_errno()) == (-1, errno.EPERM)


def main(words):
    deny_calls()
    confinement = choose()
    assert (confinement.name, os.geteuid() == 0) == ("landlock", False)
    with Site() as site:
        command = Command.parse(words, project=Path.cwd())
        seal, values = Seal(Reach(), Traffic((), ()), site), {"workspace": str(site.tree)}
        with ServerProcess(command, site, confinement, values=values, seal=seal) as server:
            with open(server.reader_fd, closefd=False) as stdout:
                print(stdout.read())
            assert server.exit_status() == 0, server.stderr_tail()


if __name__ == "__main__":
    main(sys.argv[1:])
