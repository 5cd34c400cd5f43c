"""The throw-away copy of the user's project.

The copy of /a/b/project is ROOT/a/b/project, so a path maps either way by its prefix alone. What
is not copied, such as a virtual environment or a neighbour of the project, is a link to the real
thing, which confinement keeps read-only.
"""

import os
import re
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from adlc.model.errors import AdlcError

_PROJECT_MARKS = (".git", "pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini")
_NOT_COPIED = {".git", ".hg", ".jj", ".svn", ".tox", ".nox", "node_modules", "site-packages"}
_NOT_COPIED_MARKS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")
_MOST_BYTES = 2 << 30
_MOST_ENTRIES = 100_000


def project_around(folder: Path) -> Path:
    """The nearest folder that looks like a project's top, or else `folder` itself."""
    too_wide = {Path(os.path.realpath(p)) for p in ("/", Path.home(), tempfile.gettempdir())}
    for above in (folder, *folder.parents):
        if above in too_wide:
            break
        if any(os.path.lexists(above / mark) for mark in _PROJECT_MARKS):
            return above
    return folder


class ProjectCopy:
    """Copies `project`, which holds the current folder, below `root`. All paths are resolved.

    Without `links`, nothing in the copy leads out of it.
    """

    def __init__(self, project: Path, root: str, no_copy: Sequence[Path], *, links: bool) -> None:
        self._project, self._root, self._links = project, root, links
        self._no_copy = {*map(str, no_copy), os.path.realpath(sys.prefix)}
        self._left_out: list[str] = []
        entries = self._within_limits(self._walk(str(project)))
        os.makedirs(root + str(project))
        for entry in entries:
            # An editor's temporary file may be gone by now.
            with suppress(FileNotFoundError):
                self._copy(entry)
        for path in self._left_out:
            self._link(path, path)
        for inner in (project, *project.parents)[:-1]:
            with suppress(PermissionError):
                for path in map(str, set(inner.parent.iterdir()) - {inner}):
                    self._link(path, path)
        # Last, since a folder may be read-only, and filling it moves its time.
        for entry in reversed(entries):
            if entry.is_dir(follow_symlinks=False):
                with suppress(FileNotFoundError):
                    shutil.copystat(entry, root + entry.path)

    def redirected(self, text: str) -> str:
        """`text`, with each absolute path to something that was copied leading to its copy."""
        project, typed = str(self._project), os.environ.get("PWD", "")
        spellings = {project: project}
        if os.path.isabs(typed) and os.path.realpath(typed) == os.getcwd() != typed:
            spellings[typed] = os.getcwd()
        end = r"(?![\w.-])"

        def moved(match: re.Match[str]) -> str:
            path = spellings[match[0]] + text[match.end() :]
            kept = any(re.match(re.escape(left) + end, path) for left in self._left_out)
            return match[0] if kept else self._root + spellings[match[0]]

        either = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True)))
        return re.sub(rf"(?<![\w.-])(?:{either}){end}", moved, text)

    def _walk(self, folder: str) -> Iterator[os.DirEntry[str]]:
        for entry in list(os.scandir(folder)):
            if not entry.is_symlink() and self._is_left_out(entry):
                self._left_out.append(entry.path)
                continue
            yield entry
            if entry.is_dir(follow_symlinks=False):
                yield from self._walk(entry.path)

    def _is_left_out(self, entry: os.DirEntry[str]) -> bool:
        named = entry.name in _NOT_COPIED or entry.path in self._no_copy
        if not entry.is_dir():
            return named or not entry.is_file() or not os.access(entry, os.R_OK)
        if Path.cwd().is_relative_to(entry.path):
            return False
        marked = any(os.path.exists(f"{entry.path}/{mark}") for mark in _NOT_COPIED_MARKS)
        return named or marked or not os.access(entry, os.R_OK | os.X_OK)

    def _within_limits(self, entries: Iterator[os.DirEntry[str]]) -> list[os.DirEntry[str]]:
        found, size = [], 0
        shares: Counter[str] = Counter()
        for entry in entries:
            found.append(entry)
            with suppress(FileNotFoundError):
                size += (own := entry.stat(follow_symlinks=False).st_size)
                top = entry.path[len(str(self._project)) :].lstrip("/").partition("/")[0]
                shares[top] += own + _MOST_BYTES // _MOST_ENTRIES
            if size > _MOST_BYTES or len(found) > _MOST_ENTRIES:
                largest = os.path.relpath(self._project / shares.most_common(1)[0][0])
                raise AdlcError(
                    f"{self._project} is too large to copy: it has over {_MOST_BYTES >> 30} GiB or "
                    f"{_MOST_ENTRIES:,} files. Leave out what the tests only read, as with "
                    f"--no-copy {largest}"
                )
        return found

    def _copy(self, entry: os.DirEntry[str]) -> None:
        copy = self._root + entry.path
        if not entry.is_symlink():
            os.mkdir(copy) if entry.is_dir() else shutil.copy2(entry, copy)
            return
        target, written = os.path.realpath(entry), os.readlink(entry)
        if Path(target).is_relative_to(self._project):
            folder = os.path.dirname(entry)
            step = os.path.normpath(os.path.join(folder, written))
            # Only a plain relative link is sure to stay inside the copy as it is written.
            plain = written == os.path.relpath(step, folder) and self._project in Path(step).parents
            os.symlink(written if plain else self._root + target, copy)
        elif not self._links and os.path.isfile(target):
            shutil.copy2(target, copy)
        else:
            self._link(entry.path, target)

    def _link(self, path: str, target: str) -> None:
        if self._links:
            os.symlink(target, self._root + path)
