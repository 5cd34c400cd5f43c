"""The file and line that a report points at. Code scanning drops a result that has none."""

import os
import re
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

from adlc.model.stack import Frame
from adlc.sandbox.launchers import find_upwards

_FALLBACKS = ("adlc.toml", "pyproject.toml", "package.json", "README.md")
_MAX_BYTES = 2**22
_NOT_OWN = re.compile(r"(^|/)(\.|node_modules/)")


class Sources:
    """`whole` stands for the server as a whole: the top of its script, or of its settings."""

    def __init__(self, scripts: Sequence[Path] = ()) -> None:
        git = find_upwards(Path.cwd(), ".git")
        self._root = git.parent if git else Path.cwd()
        self._tracked = _tracked(self._root) if git else set()
        others = (folder / name for folder in (Path(), self._root) for name in _FALLBACKS)
        names = (it for it in self._own([*scripts, *others]) if self._is_tracked(it))
        texts = (name for name in names if _text(self._root / name))
        self.whole = next(texts, _FALLBACKS[0]), 1

    def of_frame(self, frame: Frame) -> tuple[str, int] | None:
        """The repository's file that has this very line. The server may run an installed copy."""
        ending = "/" + frame.path.removeprefix("{code}/")
        copies = sorted(name for name in self._tracked if f"/{name}".endswith(ending))
        # A credential in the line has been taken out.
        start = re.split(r"\[redacted\]|\{secret\}", frame.source)[0].strip()
        for name in filter(self._is_tracked, [*self._own([Path(frame.path)]), *copies]):
            lines = (_text(self._root / name) or "").split("\n")[frame.line - 1 : frame.line]
            if start and any(it.strip().startswith(start) for it in lines):
                return name, frame.line
        return None

    def of_location(self, location: str) -> tuple[str, int] | None:
        """From `path:line`, if that file is the repository's."""
        match = re.fullmatch(r"([^\0]+):(\d{1,9})", location)
        if match and (name := self._relative(Path(match[1]))) and self._is_tracked(name):
            return name, max(int(match[2]), 1)
        return None

    def _is_tracked(self, name: str) -> bool:
        """Where git cannot tell, any file counts."""
        return name in self._tracked or not self._tracked

    def _own(self, paths: Iterable[Path]) -> list[str]:
        names = (self._relative(path) for path in paths if os.path.isfile(path))
        return [name for name in names if name and not _NOT_OWN.search(name)]

    def _relative(self, path: Path) -> str | None:
        path = Path(os.path.abspath(path))
        return path.relative_to(self._root).as_posix() if path.is_relative_to(self._root) else None


def _tracked(root: Path) -> set[str]:
    """With the new files that git does not ignore."""
    command = ["git", "-c", "core.fsmonitor=", "ls-files", "-z", "-co", "--exclude-standard"]
    try:
        done = subprocess.run(command, cwd=root, capture_output=True, timeout=60)
    except (OSError, subprocess.TimeoutExpired):
        return set()
    return set(os.fsdecode(done.stdout).split("\0")[:-1])


def _text(path: Path) -> str | None:
    try:
        with open(path, "rb") as file:
            data = file.read(_MAX_BYTES)
    except OSError:
        return None
    return None if b"\0" in data else data.decode("utf-8-sig", "replace")
