"""One probe held to one expectation: which paths it sees, and what they are called."""

import os
import posixpath
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from adlc.model.errors import InputError
from adlc.model.expectation import Expectation, NoChangeOutside
from adlc.model.matching import allowed_paths
from adlc.probes.base import ChecksPaths, ReadsContent, StateProbe
from adlc.probes.filesystem import FilesystemProbe


def watched_root(expectation: Expectation, workspace: Path) -> Path:
    """The workspace, or for containment its parent."""
    if not isinstance(expectation, NoChangeOutside):
        return workspace
    shared = {
        "the temporary root": (tempfile.gettempdir(), "/tmp", "/var/tmp"),
        "the home directory": (os.path.expanduser("~"),),
        "the root directory": ("/",),
    }
    for name, folders in shared.items():
        if str(workspace.parent) in map(os.path.realpath, folders):
            raise InputError(
                f"no_change_outside watches the workspace's parent, and {workspace.parent} is "
                f"{name}: other programs write there, and an escape could hit real files. "
                f"Put the workspace in a folder of its own, such as {workspace / 'workspace'}"
            )
    return workspace.parent


class Scope:
    """Translates between an expectation's paths and its probe's."""

    def __init__(self, probe: StateProbe, expectation: Expectation, workspace: Path) -> None:
        self.probe = probe
        self.expectation = expectation
        self._root = probe.root if isinstance(probe, FilesystemProbe) else None
        self._base = workspace if probe.name == "fs" else self._root

    def locate(self, path: str) -> str:
        """The probe's name for a path that an expectation names."""
        if self._root is None or self._base is None:
            return path
        whole = posixpath.normpath(self._base / path)
        if posixpath.isabs(path) and not Path(whole).is_relative_to(self._root):
            # The way to the tree may lead through a link, as /tmp does on macOS.
            steps = [*reversed(Path(whole).parents), Path(whole)]
            if entry := next((s for s in steps if s.resolve().is_relative_to(self._root)), None):
                whole = str(entry.resolve() / Path(whole).relative_to(entry))
        return posixpath.relpath(whole, self._root)

    def shown(self, path: str) -> str:
        """A path of the probe as an expectation would name it."""
        if self._root is None or self._base is None or self._root == self._base:
            return path
        return posixpath.relpath(self._root / path, self._base)

    def within(self, files: Iterable[str | os.PathLike[str]]) -> set[str]:
        """The probe's names for those of `files` that it watches."""
        if self._root is None:
            return set()
        real = (Path(os.path.realpath(file)) for file in files)
        return {str(p.relative_to(self._root)) for p in real if p.is_relative_to(self._root)}

    def check(self, before: Any) -> None:
        """Refuse an expectation that the probe could not see fail."""
        expectation, probe = self.expectation, self.probe
        paths = [path for group in expectation.wanted().values() for path in group]
        if isinstance(expectation, NoChangeOutside):
            paths = list(allowed_paths(expectation))
            if self._root and "." in map(self.locate, paths):
                raise InputError(
                    f"no_change_outside allows all that is watched, {self._root}, so it could "
                    "never fail"
                )
        if expectation.content and not isinstance(probe, ReadsContent):
            raise InputError(f"the probe {probe.name!r} has no `read`, so it cannot check content")
        if isinstance(probe, ChecksPaths):
            for path in (*paths, *expectation.content):
                try:
                    probe.check_path(before, self.locate(path))
                except InputError as error:
                    raise InputError(
                        f"the probe {probe.name!r} cannot see {path}: {error}"
                    ) from None
