"""The credentials for package registries, which only a launcher's own process reads."""

import base64
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from adlc.sandbox.command import Command
from adlc.sandbox.network.registries import settings_files

# These never run a package's code in their own process.
_INSTALLERS = ("npx", "npm", "pnpm", "pnpx", "uv", "uvx")
_LOGIN = re.compile(r"(?<=://)(?P<user>[^/:@\s]*+):?(?P<password>[^/\s]*)@(?P<host>[^/\s]+)")


def starts_installer(command: Command) -> bool:
    return os.path.basename(command.words[0]) in _INSTALLERS


def without_logins(value: str) -> str:
    """For a variable that the server inherits from its launcher."""
    return _LOGIN.sub(r"\g<host>", value)


def logins(command: Command, home: Path, env: Mapping[str, str]) -> dict[str, bytes]:
    """What the launcher finds in each file. It is given `env`, and `home` is its HOME."""
    found: dict[str, bytes] = {}
    if not starts_installer(command):
        return found
    for path in map(os.path.realpath, settings_files(command)):
        with suppress(OSError):
            found[path] = Path(path).read_bytes()
            if path.endswith("/uv/uv.toml") and not path.startswith("/etc/"):
                found[str(home / ".config/uv/uv.toml")] = found[path]
    npmrc = os.path.realpath(env.get("NPM_CONFIG_USERCONFIG", home / ".npmrc"))
    for host, user, password in _in_variables():
        pair = base64.b64encode(f"{user}:{password}".encode()).decode()
        lines = {
            npmrc: f"//{host}/:_auth={pair}",
            str(home / ".netrc"): f"machine {host.split(':')[0]} login {user} password {password}",
        }
        for path, line in lines.items():
            found[path] = found.get(path, b"") + f"\n{line}\n".encode()
    return found


def _in_variables() -> Iterator[tuple[str, str, str]]:
    for name, value in os.environ.items():
        if re.fullmatch(r"(?i)(npm_config|uv)_.*(registry|index).*", name):
            for login in _LOGIN.finditer(value):
                yield login["host"], unquote(login["user"]), unquote(login["password"])
