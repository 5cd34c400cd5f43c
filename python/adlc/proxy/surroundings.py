"""Which real places stand where the arena's did under `adlc test`."""

import os
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from adlc.config import addresses
from adlc.config.secrets import secrets_in
from adlc.guard.checkout import holds
from adlc.model.credentials import replaced, spans_in_prose
from adlc.model.habit import WORKSPACE
from adlc.model.secret import REDACTED, Redactor
from adlc.model.text import printable
from adlc.sandbox.layout import Layout, is_system
from adlc.sandbox.network.reach import Endpoint

_LONGEST_LINE = 300
_IN_URL = re.compile(r"(?i)\b[a-z][\w+]{1,20}://(?:[^/@\s]{0,500}@)?([\w.:\[\]-]{1,260})")


class Surroundings:
    """The checkout, the working folder and each folder in the command may be the workspace."""

    def __init__(self, root: str, words: Sequence[str], env: Mapping[str, str]) -> None:
        self.layout = Layout(Path(root))
        self.home = self.layout.real_home
        self.temporary = os.path.realpath(tempfile.gettempdir())
        in_command = {*_paths(it.rpartition("=")[2] for it in words[1:])}
        folders = {root, os.getcwd(), *filter(os.path.isdir, in_command)}
        narrow = (it for it in folders if not holds(it, self.home) and it != self.temporary)
        self.workspaces = sorted(narrow, key=len, reverse=True)
        # The user chose these, and may have chosen others for the test.
        of_server = (it for name, it in env.items() if not re.search("PWD|HOME|^XDG_|TMP", name))
        given = {*in_command, *_paths(it for it in of_server if it.startswith("/")), os.getcwd()}
        self.given = [it for it in given if not holds(it, self.home) and not is_system(it)]
        is_proxy = re.compile(r"(?i).*proxy").fullmatch
        self.proxies = [*endpoints_in(*(env[name] for name in env if is_proxy(name)))]
        self.addresses = [*endpoints_in(*words, *(env[name] for name in env if not is_proxy(name)))]
        self._redactor = Redactor(secrets_in(words, env))

    def names(self, path: str) -> tuple[str, ...]:
        found = [WORKSPACE + path[len(it) :] for it in self.workspaces if holds(it, path)]
        if holds(self.home, path):
            found.append("~" + (path[len(self.home) :] or "/"))
        return (*found, *self.layout.spellings(path))

    def shown(self, line: str) -> str:
        line = self._redactor(line)
        return printable(replaced(line, spans_in_prose(line), lambda _: REDACTED), _LONGEST_LINE)


def endpoints_in(*texts: str) -> Iterator[Endpoint]:
    for text in texts:
        yield from map(Endpoint.parse, _IN_URL.findall(text))
        for it in addresses.in_text(text):
            if it.is_clear:
                yield Endpoint(it.host, int(it.port) if it.port.isdecimal() else None)


def _paths(texts: Iterator[str]) -> Iterator[str]:
    paths = (os.path.expanduser(it) for it in texts if it and not it.startswith("-"))
    return (os.path.realpath(it) for it in paths if os.path.isabs(it) or os.path.exists(it))
