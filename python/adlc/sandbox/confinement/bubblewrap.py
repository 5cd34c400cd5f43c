"""Namespaces in which everything but the server's site is mounted read-only."""

import functools
import marshal
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from adlc.sandbox import linux
from adlc.sandbox.confinement.interface import Bounds, Confinement
from adlc.sandbox.confinement.landlock import Landlock
from adlc.sandbox.layout import is_within

if TYPE_CHECKING:
    from adlc.sandbox.view import View

_INSIDE = Path(__file__).resolve().with_name("inside.py")
# Not a virtual environment's link, which would lead it to files that the server may not read.
_PYTHON = os.path.realpath(sys.executable)


class Bubblewrap(Confinement):
    name = "bubblewrap"
    programs = ("bwrap",)

    def obstacle(self) -> str | None:
        if not linux.IS_LINUX:
            return "bubblewrap exists only on Linux"
        return _try(_command()) if shutil.which("bwrap") else "bwrap is not on PATH"

    def exposure(self, roots: Sequence[str]) -> None:
        return None

    def wrap(
        self, words: Sequence[str], env: Mapping[str, str], cwd: str, bounds: Bounds
    ) -> list[str]:
        mounts = _mounts(bounds.writable, bounds.shared)
        options = [word for kind, path in mounts for word in (kind, str(path), str(path))]
        if bounds.own_shm:
            options += ["--bind", str(bounds.own_shm), "/dev/shm"]
        if view := bounds.view:
            for real in filter(os.path.isfile, view.with_secrets):
                options += ["--ro-bind", view.decoys[real], real]
            if Landlock().obstacle():
                options = _without_home(view, options)
            else:
                writable = [*map(str, (*bounds.writable, bounds.shared or "/dev")), "/dev", "/proc"]
                names = [*map(os.fsencode, env)]
                rules = bounds.scratch / "landlock"
                rules.write_bytes(marshal.dumps((writable, [*view.real_files], names)))
                words = [_PYTHON, "-I", "-S", str(_INSIDE), str(rules), *words]
        return [*_command(), *options, "--chdir", cwd, "--", *words]

    def as_user(self, wrapped: Sequence[bytes], user: int) -> list[bytes]:
        options = f"--unshare-user --uid {user} --gid {user}".encode().split()
        return [wrapped[0], *options, *wrapped[1:]]

    def is_own(self, words: Sequence[str]) -> bool:
        return str(_INSIDE) in words

    def exit_status(self, status: int) -> int:
        # It reports death by signal N as a shell does.
        return 128 - status if 128 < status <= 192 else status


def _without_home(view: "View", options: list[str]) -> list[str]:
    """With no Landlock to close files, the real home is mounted over."""
    home = view.real_home
    if home == "/" or not os.path.isdir(home) or home in view.open:
        return options
    kept = (path for path in view.open if is_within(path, home))
    binds = [word for path in kept for word in ("--ro-bind-try", path, path)]
    return ["--tmpfs", home, *binds, *options, "--remount-ro", home]


def _mounts(writable: Sequence[Path], shared: Path | None) -> list[tuple[str, Path]]:
    """A file can be renamed only within a mount. The supervisor keeps `shared` itself closed."""
    others = [("--bind", path) for path in writable if path.parent != shared]
    if shared is None:
        return others
    closed = (it for it in shared.iterdir() if it not in writable and not it.is_symlink())
    return [("--bind", shared), *(("--ro-bind", path) for path in closed), *others]


def _command() -> tuple[str, ...]:
    return (
        os.path.abspath(shutil.which("bwrap") or "bwrap"),
        *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
        *("--unshare-pid", "--unshare-ipc", "--die-with-parent", "--cap-drop", "ALL"),
        # Root goes on reading what root can; the mounts stay read-only whatever the modes say.
        *(("--cap-add", "CAP_DAC_OVERRIDE") if os.geteuid() == 0 else ()),
    )


@functools.cache
def _try(words: tuple[str, ...]) -> str | None:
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
