"""What /proc says about a process."""

import os
from contextlib import suppress
from pathlib import Path

from adlc.sandbox import linux


def descendants(root: int) -> list[int]:
    parents = {pid: linux.parent_of(pid) for pid in linux.processes()}
    family = [root]
    for member in family:
        family += [pid for pid, parent in parents.items() if parent == member]
    return family[1:]


def status(pid: int, field: str) -> str:
    """A field of the process's status, such as VmRSS. Empty once the process has gone."""
    with suppress(OSError):
        for line in Path(f"/proc/{pid}/status").read_text().splitlines():
            if line.startswith(f"{field}:"):
                return line.split()[1]
    return ""


def open_files(pid: int) -> int:
    with suppress(OSError):
        return len(os.listdir(f"/proc/{pid}/fd"))
    return 0
