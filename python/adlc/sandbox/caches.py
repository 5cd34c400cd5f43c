"""A command's own package cache, which lasts between runs and is apart from the user's.

The next run starts with an empty one if the server itself wrote there.
"""

import fcntl
import hashlib
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from adlc.arena.removal import remove

_VARIABLES = {
    "npm_config_cache": "npm",
    "UV_CACHE_DIR": "uv",
    "UV_TOOL_DIR": "uv-tools",
    "UV_PYTHON_INSTALL_DIR": "uv-python",
    "PIP_CACHE_DIR": "pip",
    "PIPX_HOME": "pipx",
    "BUN_INSTALL_CACHE_DIR": "bun",
    "DENO_DIR": "deno",
    "COREPACK_HOME": "corepack",
    # Bytecode must stay out of the workspace, and without any each start compiles everything.
    "PYTHONPYCACHEPREFIX": "bytecode",
    "NODE_COMPILE_CACHE": "bytecode/node",
}
_TAG = "Signature: 8a477f597d28d172789f06886806bc55\n"
_KEPT_SECONDS = 14 * 86_400


def user_folder(variable: str, default: str) -> Path:
    """One of the user's XDG folders."""
    value = os.environ.get(variable, "")
    return Path(value if os.path.isabs(value) else os.path.expanduser(f"~/{default}"))


def all_caches() -> Path:
    return Path(os.path.realpath(user_folder("XDG_CACHE_HOME", ".cache") / "adlc" / "packages"))


class Cache:
    """Only commands with the same `identity` share one. No later run uses one that is spoiled."""

    def __init__(self, identity: Iterable[str]) -> None:
        name = hashlib.sha256(os.fsencode("\0".join(identity))).hexdigest()[:16]
        self.folder = all_caches() / name
        self._mark = self.folder.with_suffix(".spoiled")
        self._run = os.urandom(8).hex()

    def of_downloads(self, project: Path) -> "Cache":
        """A second one, which only adlc writes to."""
        return Cache([self.folder.name, str(project), "downloads"])

    def spoil(self) -> None:
        with suppress(OSError):
            self._mark.write_text(self._run)

    @contextmanager
    def open(self, fallback: Path) -> Iterator[Path]:
        """Its folder, in use until the block ends. With no writable home, `fallback`."""
        folder = self.folder
        with suppress(OSError):
            folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # By this convention, backups and adlc's own search for credentials pass it by.
            folder.with_name("CACHEDIR.TAG").write_text(_TAG)
            folder.mkdir(exist_ok=True)
            os.utime(folder)
        if not (os.path.isdir(folder) and os.access(folder, os.W_OK)):
            folder = fallback
            folder.mkdir(exist_ok=True)
        lock = os.open(folder, os.O_RDONLY)
        try:
            with suppress(OSError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                _clear_unfinished(folder)
                if folder == self.folder:
                    self._clear_old()
            with suppress(OSError):  # Some network file systems have no locks.
                fcntl.flock(lock, fcntl.LOCK_SH)
            yield folder
        finally:
            os.close(lock)

    def _clear_old(self) -> None:
        if self._mark.exists() and self._mark.read_text() not in (self._run, ""):
            for path in self.folder.iterdir():
                remove(path)
            self._mark.unlink()
        for path in self.folder.parent.iterdir():
            if not path.suffix and time.time() - path.lstat().st_mtime > _KEPT_SECONDS:
                remove(path)
                remove(path.with_suffix(".spoiled"))


def _clear_unfinished(folder: Path) -> None:
    """Launchers get killed, and npx for one never recovers from half an installation."""
    installations = folder.glob("npm/_npx/*")
    unfinished = [path for path in installations if not (path / "package.json").exists()]
    unfinished += folder.glob("*.part")
    for root in (folder, folder / "bytecode" / folder.relative_to("/")):
        unfinished += root.glob("uv/builds-v*/.tmp*")
    for path in unfinished:
        # Servers write here, and could have planted a link on the way.
        if path.parent == path.parent.resolve():
            remove(path)


def cache_variables(folder: Path) -> dict[str, str]:
    return {variable: str(folder / name) for variable, name in _VARIABLES.items()}
