"""Whose a real path is: the system's, a runtime's, the server's own, or the user's.

It is learned from the programs that were started and the code that was loaded.
"""

import os
import re
import stat
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

_SYSTEM = re.compile(r"/(usr|lib\w*|s?bin|etc|opt|nix|gnu|snap|run|var/(lib|cache))(/|$)")
_CODE = re.compile(r"\.(py[cio]?|[cm]?[jt]sx?|so(\.\d+)*|node|wasm|jar|class|rb|p[lm]|sh|map)$")
MANIFESTS = ("package.json", "pyproject.toml", "setup.py", "deno.json", "go.mod", "Cargo.toml")
_ABOUT_CODE = (*MANIFESTS, "tsconfig.json", "pyvenv.cfg")
FOR_PROGRAMS = ("bin", "sbin", "libexec", "shims")
_PACKAGE = re.compile(r".*/node_modules/(@[^/]+/)?[^/]+|.*/(site|dist)-packages(?=/|$)")


def is_within(path: str, folder: str) -> bool:
    return path.startswith(folder) and path[len(folder) : len(folder) + 1] in ("", "/")


def is_system(path: str) -> bool:
    """A home may be in such a place too."""
    is_users = is_within(path, os.path.realpath(os.path.expanduser("~")))
    return _SYSTEM.match(path) is not None and not is_users


def is_code(path: str) -> bool:
    return _CODE.search(path) is not None


class Layout:
    """`own` are the folders of the server's code, and `installed` its packages' folders."""

    def __init__(self, project: Path) -> None:
        self.real_home = os.path.realpath(os.path.expanduser("~"))
        self.project = os.path.realpath(project)
        self.own: set[str] = set()
        self.installed: set[str] = set()
        self._runtimes: set[str] = set()
        self._programs: set[str] = set()
        shared = (self.real_home, f"{self.real_home}/.local", tempfile.gettempdir(), "/tmp")
        self._shared = {str(up) for it in map(Path, shared) for up in (it, *it.parents)}

    def add_program(self, path: str) -> None:
        """Whatever is installed beside its `bin`, or its interpreter's, is its runtime."""
        if path in self._programs:
            return
        self._programs.add(path)
        named = [path, *interpreter_of(path)]
        for each in {*named, *map(os.path.realpath, named)}:
            folder = os.path.dirname(each)
            if os.path.basename(folder) in FOR_PROGRAMS:
                above = os.path.dirname(folder)
                self._runtimes.add(folder if above in self._shared else above)

    def add_server(self, programs: Iterable[str], loaded: Iterable[str]) -> None:
        """`programs` are the server's program and script, and `loaded` what it read to start."""
        for path in map(os.path.realpath, programs):
            folder = os.path.dirname(path)
            is_installed = os.path.basename(folder) in FOR_PROGRAMS and not _PACKAGE.match(path)
            if not is_installed or has_manifest(os.path.dirname(folder)):
                self.own.add(self._project_of(folder))
        for folder in {os.path.dirname(path) for path in loaded if _CODE.search(path)}:
            if package := _PACKAGE.match(folder):
                self.installed.add(package[0])
            elif not (_SYSTEM.match(folder) or _nearest(folder, self._runtimes)):
                self.own.add(self._project_of(folder))

    def code_folder(self, path: str) -> str | None:
        """The folder of the server's code that `path` is beside, if there is one."""
        package = _PACKAGE.match(os.path.dirname(path))
        runtime = "" if _SYSTEM.match(path) else _nearest(path, self._runtimes)
        return max(self._own_folder(path), runtime, package[0] if package else "", key=len) or None

    def is_runtimes(self, path: str, *, is_folder: bool) -> bool:
        """Whether reading it is how programs run, and says nothing of what they do."""
        own, package = self._own_folder(path), _PACKAGE.match(path)
        if package and (package[0] != own or package[2]):
            return True
        if len(_nearest(path, self._runtimes)) > len(own) and not _SYSTEM.match(path):
            return True
        if os.path.basename(path) in _ABOUT_CODE:
            return True
        if own:
            return is_folder or bool(_CODE.search(path))
        is_users = is_within(path, self.real_home) or (
            is_within(path, self.project) and self.project not in self._shared
        )
        return not is_users and bool(_SYSTEM.match(path)) and is_readable_by_all(path)

    def spellings(self, path: str) -> list[str]:
        """The first is the same wherever the server is installed."""
        project = None if self.project in self._shared else self.project
        places = {"{code}": self.code_folder(path), "{project}": project}
        places["{real_home}"] = self.real_home
        inside = (
            name + path[len(folder) :]
            for name, folder in places.items()
            if folder and is_within(path, folder)
        )
        return [*inside, path]

    def _own_folder(self, path: str) -> str:
        """A script in a folder that is shared owns only what is right beside it."""
        own = _nearest(path, self.own)
        return "" if own in self._shared and own not in (path, os.path.dirname(path)) else own

    def _project_of(self, folder: str) -> str:
        if package := _PACKAGE.match(folder):
            return package[0]
        above = (str(up) for up in (Path(folder), *Path(folder).parents[:3]))
        near = (up for up in above if up not in self._shared)
        return next(filter(has_manifest, near), folder)


def _nearest(path: str, folders: Iterable[str]) -> str:
    return max((each for each in folders if is_within(path, each)), key=len, default="")


def interpreter_of(script: str) -> list[str]:
    """The kernel starts it with no call that the supervisor sees."""
    with suppress(OSError), open(os.open(script, os.O_NONBLOCK), "rb") as file:
        return [os.fsdecode(it) for it in re.findall(rb"\A#! ?(/[^\s\0]+)", file.read(256) or b"")]
    return []


def has_manifest(folder: str) -> bool:
    return any(os.path.exists(f"{folder}/{name}") for name in MANIFESTS)


def is_readable_by_all(path: str) -> bool:
    try:
        return bool(os.stat(path).st_mode & stat.S_IROTH)
    except OSError:
        return True
