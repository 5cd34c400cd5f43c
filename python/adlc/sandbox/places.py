"""Where a command's code and runtimes are, as far as can be told before it starts."""

import json
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from adlc.sandbox.layout import (
    FOR_PROGRAMS,
    MANIFESTS,
    has_manifest,
    interpreter_of,
    is_code,
    is_system,
)

# Beside a folder of programs, these are theirs.
_OF_A_PREFIX = "lib lib32 lib64 libexec share include etc ssl conf Cellar opt".split()
# A folder with one of these is one installation, and holds nothing else.
_OF_AN_INSTALLATION = ("pyvenv.cfg", "conda-meta", "release", "go.env")
# Launchers and runtimes look for these in every folder above the code.
_LOOKED_UP = re.compile(
    r"package(-lock)?\.json|[jt]sconfig.*\.json|deno\.jsonc?|pnpm-.*\.yaml|yarn\.lock|go\.(mod|work)"
    r"|pyproject\.toml|uv\.(toml|lock)|\.(python|node|ruby)-version|\.nvmrc|\.tool-versions"
    r"|\.?mise\.toml|\.npmrc|\.yarnrc(\.yml)?|\.pnp\..*|\.env"
)
_HAS_MEMBERS = re.compile(rb'"workspaces?"|\[(tool\.uv\.)?workspace\]')
_OF_EVERYONE = ("", ".local", ".local/share", ".config", ".cache")
_OF_DOCUMENTS = ("Desktop", "Documents", "Downloads")


class Places:
    """Each has no link in its path. `code` may hold credentials anywhere, and `runtimes` on top.

    A folder that is `shared` holds all sorts of things, so it is never one of them as a whole.
    """

    def __init__(self) -> None:
        self.code: set[str] = set()
        self.runtimes: set[str] = set()
        self.real_home = os.path.realpath(os.path.expanduser("~"))
        folders = [f"{self.real_home}/{name}" for name in (*_OF_EVERYONE, *_OF_DOCUMENTS)]
        folders += [tempfile.gettempdir(), "/tmp", "/var/tmp", "/dev/shm", "/home"]
        real = (Path(os.path.realpath(folder)) for folder in folders)
        self.shared = {str(up) for it in real for up in (it, *it.parents)}
        self._seen: set[tuple[str, str]] = set()

    def add_code(self, path: str) -> None:
        """A file or a folder of the server's, with the project that it is part of."""
        path = os.path.realpath(path)
        folder = path if os.path.isdir(path) else os.path.dirname(path)
        is_there = os.path.exists(path) and not re.match(r"/(proc|sys|dev(?!/shm/))(/|$)", path)
        if not is_there or not self._is_new("code", path):
            return
        if package := re.match(r".*?/node_modules(?=/|$)", path):
            self._add_packages(package[0])
        elif folder in self.shared:
            self.code.update({path, *_modules_beside(path)} - self.shared)
        elif is_system(folder) and re.search(r"/(s?bin|etc|(site|dist)-packages)(/|$)", folder):
            self.runtimes.update({path} - {folder})
        else:
            self.code.add(top := self._project_of(folder))
            for each in {top, folder}:
                self._add_environment(f"{each}/.venv")
        for up in map(str, (Path(folder), *Path(folder).parents)):
            if self._is_new("above", up):
                self._add_packages(f"{up}/node_modules")
                self.code.update(it for it in _entries(up) if self._is_looked_up(it))

    def add_program(self, path: str) -> None:
        """With its interpreter, and what is installed beside either."""
        for each in (path, *interpreter_of(path)):
            for step in _steps(each):
                folder = os.path.dirname(step)
                if os.path.basename(folder) not in FOR_PROGRAMS:
                    self.add_code(step if step == os.path.realpath(step) else folder)
                    continue
                self.add_programs(folder)
                if has_manifest(os.path.dirname(folder)) and not is_system(folder):
                    self.add_code(step)

    def add_programs(self, folder: str) -> None:
        """A folder such as those on PATH."""
        folder = os.path.realpath(folder)
        if folder in self.shared or not os.path.isdir(folder) or not self._is_new("bin", folder):
            return
        prefix = os.path.dirname(folder)
        if os.path.basename(folder) in FOR_PROGRAMS and prefix not in self.shared:
            self._add_environment(prefix)
            if not is_system(folder):
                self.add_runtimes(f"{prefix}/{name}" for name in _OF_A_PREFIX)
        if is_system(folder):
            return
        self.runtimes.add(folder)
        for target in map(os.path.realpath, filter(os.path.islink, _entries(folder))):
            if package := re.match(r".*?/node_modules(?=/)", target):
                self._add_packages(package[0])
            elif os.path.basename(os.path.dirname(target)) in FOR_PROGRAMS:
                self.add_programs(os.path.dirname(target))

    def add_runtimes(self, paths: Iterable[str]) -> None:
        real = map(os.path.realpath, paths)
        self.runtimes.update(it for it in real if it not in self.shared and os.path.exists(it))

    def add_site_packages(self, prefix: str) -> None:
        """With the projects that are installed there as editable."""
        for folder in Path(prefix).glob("lib/python*/site-packages"):
            self.add_runtimes([str(folder)])
            for path in _editable(folder):
                self.add_code(path)

    def _add_environment(self, prefix: str) -> None:
        if not _has(prefix, _OF_AN_INSTALLATION) or not self._is_new("prefix", prefix):
            return
        self.add_runtimes([prefix])
        self.add_programs(f"{prefix}/bin")
        self.add_site_packages(prefix)
        with suppress(OSError):
            settings = Path(prefix, "pyvenv.cfg").read_text(errors="replace")
            for base in re.findall(r"(?m)^home *= *(/.*\S)", settings):
                self.add_programs(base)

    def _add_packages(self, folder: str) -> None:
        """A node_modules, and the packages of a monorepo that are linked into it."""
        if not os.path.isdir(folder) or not self._is_new("packages", folder):
            return
        if os.path.basename(os.path.realpath(folder)) == "node_modules":
            self.add_runtimes([folder])
        entries = _entries(folder)
        entries += [
            it for scope in entries if "/@" in scope[len(folder) :] for it in _entries(scope)
        ]
        for link in filter(os.path.islink, entries):
            if _has(link, ["package.json"]):
                self.add_code(link)

    def _project_of(self, folder: str) -> str:
        """Its repository or monorepo, or else the nearest folder with a manifest."""
        above = [str(it) for it in (Path(folder), *Path(folder).parents)]
        above = [it for it in above if it not in self.shared]
        whole = (
            it for it in above if _has(it, [".git", "pnpm-workspace.yaml"]) or _has_members(it)
        )
        return next(whole, None) or next(filter(has_manifest, above), folder)

    def _is_looked_up(self, path: str) -> bool:
        folder, name = os.path.split(path)
        # Those in the home are the user's own, and the launcher's are found by its variables.
        is_private = folder == self.real_home and name in (".env", ".npmrc")
        if is_private or not _LOOKED_UP.fullmatch(name):
            return False
        return os.path.isfile(path) and not os.path.islink(path)

    def _is_new(self, kind: str, path: str) -> bool:
        is_new = (kind, path) not in self._seen
        self._seen.add((kind, path))
        return is_new


def _entries(folder: str) -> list[str]:
    with suppress(OSError):
        return [os.path.join(folder, name) for name in os.listdir(folder)]
    return []


def _modules_beside(script: str) -> Iterator[str]:
    """For a folder, those that Python would import from it."""
    is_folder = os.path.isdir(script)
    folder, suffix = (
        (script, ".py") if is_folder else (os.path.dirname(script), Path(script).suffix)
    )
    for path in filter(is_code, _entries(folder)):
        is_plain = os.path.isfile(path) and not os.path.islink(path) and Path(path).name[0] != "."
        if is_plain and path.endswith(suffix or "/"):
            yield path


def _has(folder: str, names: Iterable[str]) -> bool:
    return any(os.path.exists(f"{folder}/{name}") for name in names)


def _has_members(folder: str) -> bool:
    for name in MANIFESTS:
        with suppress(OSError):
            if _HAS_MEMBERS.search(Path(folder, name).read_bytes()):
                return True
    return False


def _steps(path: str) -> list[str]:
    """A program, and each that it is a link to."""
    steps = [path]
    while os.path.islink(steps[-1]) and os.path.exists(steps[-1]):
        folder = os.path.realpath(os.path.dirname(steps[-1]))
        steps.append(os.path.normpath(os.path.join(folder, os.readlink(steps[-1]))))
    return steps


def _editable(packages: Path) -> Iterator[str]:
    for file in packages.glob("*.pth"):
        with suppress(OSError):
            yield from re.findall(r"(?m)^/.*\S", file.read_text(errors="replace"))
    for file in packages.glob("*.dist-info/direct_url.json"):
        with suppress(OSError, ValueError):
            match json.loads(file.read_bytes()):
                case {"url": str(url), "dir_info": {"editable": True}}:
                    yield unquote(url.removeprefix("file://"))
