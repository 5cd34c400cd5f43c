"""The server's environment: what launchers need, and none of the user's secrets."""

import os
import re
from pathlib import Path

from adlc.arena.site import Site
from adlc.sandbox.caches import cache_variables
from adlc.sandbox.command import Command
from adlc.sandbox.logins import without_logins
from adlc.sandbox.mentions import absolute_search_path, is_tooling

_INHERITED = re.compile(
    r"LANG|LANGUAGE|LC_\w+|USER|LOGNAME|SHELL|CONDA_PREFIX|NVM_DIR|(PYENV|RBENV)_VERSION"
    r"|ASDF_\w+_VERSION|ASDF_DIR|(HTTPS?|ALL|NO)_PROXY|NODE_USE_(ENV_PROXY|SYSTEM_CA)"
    r"|GIT_SSL_CA(INFO|PATH)|NIX_SSL_CERT_FILE|DENO_CERT|COREPACK_(NPM_REGISTRY|ENABLE_\w+)"
    r"|COREPACK_INTEGRITY_KEYS|NPM_CONFIG_(REGISTRY|CAFILE|STRICT_SSL|(HTTPS_|NO)?PROXY)"
    r"|NPM_CONFIG_(USERCONFIG|(PREFER_)?OFFLINE)|PIP_((EXTRA_)?INDEX_URL|NO_INDEX|FIND_LINKS|CERT)"
    r"|PIP_(TRUSTED_HOST|CONFIG_FILE|DEFAULT_TIMEOUT)|UV_((EXTRA_)?INDEX_URL|(DEFAULT_)?INDEX)"
    r"|UV_(FIND_LINKS|INDEX_STRATEGY|NATIVE_TLS|SYSTEM_CERTS|INSECURE_HOST|HTTP_TIMEOUT|OFFLINE)"
    r"|UV_(PYTHON|PYTHON_(PREFERENCE|DOWNLOADS|INSTALL_MIRROR)|CONFIG_FILE|EXCLUDE_NEWER)",
    re.IGNORECASE,
)
# The client of a container engine or of ssh must find its daemon, its keys and its settings.
_CLIENTS = re.compile(r"DOCKER_\w+|CONTAINER_HOST|KUBECONFIG|SSH_AUTH_SOCK|XDG_RUNTIME_DIR|HOME")

# Shims and runtimes look for these under HOME, which is about to be another folder.
_UNDER_HOME = {
    "PYENV_ROOT": ".pyenv",
    "RBENV_ROOT": ".rbenv",
    "NODENV_ROOT": ".nodenv",
    "VOLTA_HOME": ".volta",
    "ASDF_DATA_DIR": ".asdf",
    "RUSTUP_HOME": ".rustup",
    "MISE_DATA_DIR": ".local/share/mise",
    "MISE_CONFIG_DIR": ".config/mise",
    "PYTHONUSERBASE": ".local",
    "UV_PYTHON_INSTALL_DIR": ".local/share/uv/python",
    "PLAYWRIGHT_BROWSERS_PATH": ".cache/ms-playwright",
    "NPM_CONFIG_USERCONFIG": ".npmrc",
    "PIP_CONFIG_FILE": ".config/pip/pip.conf",
}

_FIXED = {
    "PYTHONUNBUFFERED": "1",
    "NO_COLOR": "1",
    # It was 11 hours behind Greenwich until 2011, and is 13 ahead, so dates show faults of both.
    "TZ": "Pacific/Apia",
    "npm_config_update_notifier": "false",
    "npm_config_audit": "false",
    "npm_config_fund": "false",
}


def inherited(command: Command) -> dict[str, str]:
    """What it gets from the user's environment."""
    env = {"PATH": os.defpath, "LANG": "C.UTF-8"}
    for name, value in os.environ.items():
        if is_tooling(name):
            env[name] = absolute_search_path(value, command.project)
        elif _INHERITED.fullmatch(name):
            env[name] = without_logins(value)
    for name, default in _UNDER_HOME.items():
        given = os.environ.get(name) or os.environ.get(name.lower())
        if os.path.exists(path := given or os.path.expanduser(f"~/{default}")):
            env[name] = os.path.abspath(path)
    return env | {**command.launcher_env}


def server_environment(command: Command, site: Site, caches: Path) -> dict[str, str]:
    """Everything but the user's `--env`."""
    env = _FIXED | cache_variables(caches) | inherited(command)
    env |= {
        "HOME": str(site.home),
        "TMPDIR": str(site.tmp),
        "DIST_EXTRA_CONFIG": str(site.scratch / "setuptools.cfg"),
    }
    if command.escapes_confinement:
        env |= {name: value for name, value in os.environ.items() if _CLIENTS.fullmatch(name)}
    return env
