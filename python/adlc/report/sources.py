"""The file and line that a report points at. Code scanning drops a result that has none."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from adlc.sandbox.launchers import find_upwards

_FALLBACKS = ("adlc.toml", "pyproject.toml", "package.json", "README.md")
_MAX_BYTES = 2**22


class Sources:
    """Those of `candidates` that are text files in the repository, best first."""

    def __init__(self, candidates: Sequence[Path] = ()) -> None:
        git = find_upwards(Path.cwd(), ".git")
        self._root = git.parent if git else Path.cwd()
        self._texts: dict[str, str] = {}
        for path in (*candidates, *map(Path, _FALLBACKS)):
            name = self._relative(path)
            is_own = name is not None and not re.search(r"(^|/)(\.|node_modules/)", name)
            if name and is_own and os.path.isfile(path) and (text := _text(path)):
                self._texts[name] = text

    def of_tool(self, tool: str | None) -> tuple[str, int]:
        """Where the tool is first named, or else the top of the best file."""
        if tool:
            word = re.compile(rf"(?<![\w-]){re.escape(tool[:200])}(?![\w-])")
            for name, text in self._texts.items():
                if match := word.search(text):
                    return name, text.count("\n", 0, match.start()) + 1
        return next(iter(self._texts), _FALLBACKS[0]), 1

    def of_location(self, location: str | None) -> tuple[str, int]:
        """From `path:line`."""
        match = re.fullmatch(r"([^\0]+):(\d{1,9})", location or "")
        if match and (name := self._relative(Path(match[1]))):
            return name, max(int(match[2]), 1)
        return self.of_tool(None)

    def _relative(self, path: Path) -> str | None:
        path = Path(os.path.abspath(path))
        return path.relative_to(self._root).as_posix() if path.is_relative_to(self._root) else None


def _text(path: Path) -> str | None:
    try:
        with open(path, "rb") as file:
            data = file.read(_MAX_BYTES)
    except OSError:
        return None
    return None if b"\0" in data else data.decode(errors="replace")
