"""The package caches that servers share between runs, kept apart from the user's own."""

import fcntl
import os
from collections.abc import Iterator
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
}


def user_folder(variable: str, default: str) -> Path:
    """One of the user's XDG folders."""
    value = os.environ.get(variable, "")
    return Path(value if os.path.isabs(value) else os.path.expanduser(f"~/{default}"))


def cache_folder() -> Path:
    return Path(os.path.realpath(user_folder("XDG_CACHE_HOME", ".cache") / "adlc" / "packages"))


@contextmanager
def open_caches(fallback: Path) -> Iterator[Path]:
    """The lasting folder, in use until the block ends. With no writable home, `fallback`."""
    folder = cache_folder()
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not (os.path.isdir(folder) and os.access(folder, os.W_OK)):
        folder = fallback
        folder.mkdir(exist_ok=True)
    lock = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            _clear_unfinished(folder)
        with suppress(OSError):  # Some network file systems have no locks.
            fcntl.flock(lock, fcntl.LOCK_SH)
        yield folder
    finally:
        os.close(lock)


def _clear_unfinished(folder: Path) -> None:
    """Launchers get killed, and npx for one never recovers from half an installation."""
    installations = folder.glob("npm/_npx/*")
    unfinished = [path for path in installations if not (path / "package.json").exists()]
    for root in (folder, folder / "bytecode" / folder.relative_to("/")):
        unfinished += root.glob("uv/builds-v*/.tmp*")
    for path in unfinished:
        # Servers write here, and could have planted a link on the way.
        if path.parent == path.parent.resolve():
            remove(path)


def cache_variables(folder: Path) -> dict[str, str]:
    return {variable: str(folder / name) for variable, name in _VARIABLES.items()}
