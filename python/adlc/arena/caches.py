"""The package caches that servers share between runs, kept apart from the user's own."""

import os
from pathlib import Path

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


def open_caches(fallback: Path) -> Path:
    """Make the lasting folder. A user with no writable home gets `fallback`, for one run."""
    folder = cache_folder()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            return folder
    except OSError:
        pass
    fallback.mkdir(exist_ok=True)
    return fallback


def cache_variables(folder: Path) -> dict[str, str]:
    return {variable: str(folder / name) for variable, name in _VARIABLES.items()}
