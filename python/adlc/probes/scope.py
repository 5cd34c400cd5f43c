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
from adlc.probes.filesystem import Anchor, FilesystemProbe


def watched_root(expectation: Expectation, anchor: Anchor) -> Path:
    """The workspace, or for containment its parent."""
    workspace = anchor.real
    if not isinstance(expectation, NoChangeOutside):
        return workspace
    if anchor.path.parent.resolve() != workspace.parent:
        raise InputError(
            f"the workspace {anchor.path} is a link, so `..` leads to {anchor.path.parent} or to "
            f"{workspace.parent}, and no_change_outside can watch only one. Give its real path, "
            f"{workspace}"
        )
    shared = {
        "the temporary root": (tempfile.gettempdir(), "/tmp", "/var/tmp", "/dev/shm"),
        "the home directory": (os.path.expanduser("~"),),
        "the root directory": ("/",),
    }
    for name, folders in shared.items():
        real = {Path(os.path.realpath(folder)) for folder in folders}
        for folder in real & {workspace, workspace.parent}:
            raise InputError(
                f"no_change_outside watches the workspace and its parent, and {folder} is {name}: "
                "other programs write there, and an escape could hit real files. Put the "
                f"workspace in a folder of its own, such as {folder / 'adlc' / 'workspace'}"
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
        if path.partition("/")[0] == "~":
            # Unless it leads into the tree, `~` is a name like any other.
            at_home = self.locate(str(Path.home() / path[2:]))
            if at_home.partition("/")[0] != "..":
                return at_home
        whole = posixpath.normpath(self._base / path)
        if posixpath.isabs(path) and not Path(whole).is_relative_to(self._root):
            # The way to the tree may lead through a link, as /tmp does on macOS.
            steps = [*reversed(Path(whole).parents), Path(whole)]
            for step in steps:
                if (real := Path(os.path.realpath(step))).is_relative_to(self._root):
                    whole = str(real / Path(whole).relative_to(step))
                    break
        return posixpath.relpath(whole, self._root)

    def shown(self, path: str) -> str:
        """A path of the probe as an expectation would name it."""
        if self._root is None or self._base is None or self._root == self._base:
            return path
        return posixpath.relpath(self._root / path, self._base)

    def within(self, real: Iterable[Path]) -> set[str]:
        """The probe's names for those of these real paths that it watches."""
        if self._root is None:
            return set()
        return {str(p.relative_to(self._root)) for p in real if p.is_relative_to(self._root)}

    def named(self) -> list[str]:
        """The paths that the expectation wants changed, as it spells them."""
        return [path for group in self.expectation.wanted().values() for path in group]

    def blind_spot(self) -> str | None:
        """What to say if the workspace's own probe watches only a part of it."""
        if self._root and self._base in self._root.parents:
            return f"only {self._root} was watched, not all of the workspace"
        return None

    def check(self, before: Any) -> None:
        """Refuse an expectation that the probe could not see fail."""
        expectation, probe = self.expectation, self.probe
        root, base = self._root, self._base
        if root and base and not (base.is_relative_to(root) or root.is_relative_to(base)):
            raise InputError(
                f"the probe 'fs' watches {root}, so nothing would watch the workspace, {base}; "
                "give the probe another name to watch both"
            )
        paths = self.named()
        if isinstance(expectation, NoChangeOutside):
            if root is None and expectation.allowed is None:
                raise InputError(f"no_change_outside needs `allowed` for the probe {probe.name!r}")
            paths = list(allowed_paths(expectation))
            if root and "." in map(self.locate, paths):
                raise InputError(
                    f"no_change_outside allows all that is watched, {root}, so it could never fail"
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
