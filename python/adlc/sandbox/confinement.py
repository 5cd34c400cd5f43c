"""Keeping a server's writes inside its site."""

import functools
import os
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from adlc.model.errors import InputError, ServerError
from adlc.sandbox import linux

Name = Literal["bubblewrap", "landlock", "none"]

_DEVICES = [f"/dev/{name}" for name in ("null", "zero", "full", "random", "urandom", "ptmx", "pts")]
_SHARED_MEMORY = Path("/dev/shm")


@dataclass(frozen=True)
class Confinement:
    name: Name

    def wrap(self, words: Sequence[str], writable: Sequence[Path], cwd: str) -> list[str]:
        """The command that runs `words`."""
        if self.name != "bubblewrap":
            return list(words)
        binds = [word for path in writable for word in ("--bind", str(path), str(path))]
        return [*_bubblewrap(), *binds, "--chdir", cwd, "--", *words]

    def landlock_paths(self, writable: Sequence[Path]) -> list[str] | None:
        """What the process must restrict itself to before it runs that command, if anything."""
        if self.name != "landlock":
            return None
        paths = [*map(str, writable), *_DEVICES]
        # Semaphores live in /dev/shm, but opening it must not open the rest of a site inside it.
        if not any(path.is_relative_to(_SHARED_MEMORY) for path in writable):
            paths.append(str(_SHARED_MEMORY))
        return [path for path in paths if os.path.exists(path)]

    def exit_status(self, status: int) -> int:
        """bubblewrap reports death by signal N as a shell does; make that -N like the others."""
        return 128 - status if self.name == "bubblewrap" and 128 < status <= 192 else status


def choose(*, unconfined: bool = False) -> Confinement:
    """The best confinement that works here. With `unconfined`, none at all will do."""
    forced = os.environ.get("ADLC_CONFINEMENT", "").strip().lower()
    candidates: list[Name] = ["bubblewrap", "landlock"]
    if forced not in ("", "none", *candidates):
        raise InputError(f"ADLC_CONFINEMENT is {forced!r}; it can be bubblewrap, landlock or none")
    obstacles = ["ADLC_CONFINEMENT is none"] if forced == "none" else []
    for name in candidates:
        if forced in ("", name):
            if (reason := obstacle(name)) is None:
                return Confinement(name)
            obstacles.append(reason)
    if unconfined:
        return Confinement("none")
    raise ServerError(
        f"the server cannot be confined here: {'; '.join(obstacles)}. "
        "Pass --unconfined to run it with all of your own rights."
    )


def obstacle(name: Name) -> str | None:
    """Why a confinement does not work here, or None if it does."""
    if name == "none":
        return None
    if not linux.IS_LINUX:
        return f"{name} exists only on Linux"
    if name == "bubblewrap":
        return _try_bubblewrap(_bubblewrap()) if shutil.which("bwrap") else "bwrap is not on PATH"
    from adlc import _native

    # The first version forbids every move between folders, which would fail correct servers.
    if (version := _native.landlock_abi()) < 2:
        return f"Landlock is {'too old' if version else 'off'} (it takes Linux 5.19)"
    return None


def _bubblewrap() -> tuple[str, ...]:
    return (
        os.path.abspath(shutil.which("bwrap") or "bwrap"),
        *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
        *("--unshare-pid", "--unshare-ipc", "--die-with-parent", "--cap-drop", "ALL"),
        # Root goes on reading what root can; the mounts stay read-only whatever the modes say.
        *(("--cap-add", "CAP_DAC_OVERRIDE") if os.geteuid() == 0 else ()),
    )


@functools.cache
def _try_bubblewrap(words: tuple[str, ...]) -> str | None:
    """Being installed says little: containers and AppArmor often deny it its namespaces."""
    try:
        trial = subprocess.run(
            [*words, "--chdir", "/", "--", "/bin/sh", "-c", ":"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=30,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"bwrap does not run ({error})"
    if trial.returncode == 0:
        return None
    return f"bwrap does not work ({trial.stderr.decode(errors='replace').strip()[-200:]})"
