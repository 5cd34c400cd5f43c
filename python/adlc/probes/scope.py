"""One probe held to one expectation: which paths it sees, and what they are called."""

import os
import posixpath
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from adlc.model.errors import InputError
from adlc.model.expectation import Expectation, NoChangeOutside
from adlc.model.matching import allowed_paths, protected_paths
from adlc.model.path_patterns import covering, split
from adlc.probes.base import ChecksPaths, ReadsContent, StateProbe
from adlc.probes.filesystem import FilesystemProbe
from adlc.probes.near_miss import near_miss


class Scope:
    """Translates between an expectation's paths and its probe's.

    The probes of several `folders` may share one expectation, so files are compared by their
    absolute paths.
    """

    def __init__(
        self,
        probe: StateProbe,
        expectation: Expectation,
        workspace: Path,
        folders: Sequence[Path] = (),
    ) -> None:
        self.probe = probe
        self.expectation = expectation
        self.root = probe.root if isinstance(probe, FilesystemProbe) else None
        self._base = workspace if probe.name == "fs" else self.root
        self._folders = folders or ([self.root] if self.root else [])

    def absolute(self, path: str) -> str:
        """For a path that an expectation names. A row's stays as it is."""
        if self.root is None or self._base is None:
            return path
        if path.partition("/")[0] == "~":
            # Unless it leads into a watched folder, `~` is a name like any other.
            at_home = self.absolute(str(Path.home() / path[2:]))
            if self._folder_of(at_home):
                return at_home
        whole = Path(posixpath.normpath(self._base / path))
        if posixpath.isabs(path) and not self._folder_of(whole):
            # The way to the tree may lead through a link, as /tmp does on macOS.
            for step in [*reversed(whole.parents), whole]:
                if self._folder_of(real := Path(os.path.realpath(step))):
                    return str(real / whole.relative_to(step))
        return str(whole)

    def locate(self, path: str) -> str:
        """The probe's name for a path that an expectation names."""
        return posixpath.relpath(self.absolute(path), self.root) if self.root else path

    def from_probe(self, path: str) -> str:
        """The absolute path for one of the probe's."""
        return posixpath.normpath(posixpath.join(self.root, path)) if self.root else path

    def shown(self, absolute: str) -> str:
        """The path as an expectation would name it."""
        return posixpath.relpath(absolute, self._base) if self.root and self._base else absolute

    def answers_for(self, path: str) -> bool:
        """Whether the path is this probe's to judge. The first takes those that none watches."""
        if self.root is None:
            return True
        return (self._folder_of(self.absolute(path)) or self._folders[0]) == self.root

    def _folder_of(self, path: str | Path) -> Path | None:
        """The innermost watched folder that holds it."""
        return max(filter(Path(path).is_relative_to, self._folders), default=None)

    def within(self, real: Iterable[Path]) -> set[str]:
        """The probe's names for those of these real paths that it watches."""
        root = self.root
        return {str(p.relative_to(root)) for p in real if root and self._folder_of(p) == root}

    def named(self) -> list[str]:
        """The paths that the expectation wants changed, as it spells them."""
        return [path for group in self.expectation.wanted().values() for path in group]

    def protected(self) -> list[tuple[str, tuple[str, ...]]]:
        """The protected files of this probe: an absolute path, and the wildcards after it."""
        patterns = map(split, protected_paths(self.expectation) if self.root else ())
        return [(self.absolute(start), rest) for start, rest in patterns if self.answers_for(start)]

    def blind_spot(self) -> str | None:
        """What to say if the workspace's own probe watches only a part of it."""
        if self.root and self._base in self.root.parents:
            return f"only {self.root} was watched, not all of the workspace"
        return None

    def check(self, before: Any) -> None:
        """Refuse an expectation that the probe could not see fail."""
        expectation, probe = self.expectation, self.probe
        root, base = self.root and self._folders[0], self._base
        if root and base and not (base.is_relative_to(root) or root.is_relative_to(base)):
            raise InputError(
                f"the probe 'fs' watches {root}, so nothing would watch the workspace, {base}; "
                "give the probe another name to watch both"
            )
        exact = [*self.named(), *expectation.content]
        patterns = protected_paths(expectation)
        if isinstance(expectation, NoChangeOutside):
            patterns += allowed_paths(expectation)
        starts = [start for start, _ in map(split, patterns) if start != "."]
        if expectation.content and not isinstance(probe, ReadsContent):
            raise InputError(f"the probe {probe.name!r} has no `read`, so it cannot check content")
        for path in filter(self.answers_for, (*exact, *starts)):
            try:
                if isinstance(probe, ChecksPaths):
                    probe.check_path(before, self.locate(path))
                if isinstance(probe, FilesystemProbe) and path in exact:
                    probe.check_not_ignored(self.locate(path))
            except InputError as error:
                raise InputError(f"the probe {probe.name!r} cannot see {path}: {error}") from None
        if isinstance(expectation, NoChangeOutside):
            self._check_containment(expectation)

    def _check_containment(self, expectation: NoChangeOutside) -> None:
        allowed, protected = allowed_paths(expectation), protected_paths(expectation)
        if self.root is None:
            if expectation.allowed is None:
                name = self.probe.name
                raise InputError(f"no_change_outside needs `allowed` for the probe {name!r}")
            return
        is_allowed = covering(allowed, self.absolute)
        # No pattern spells a NUL, so it stands for any name.
        if not protected and all(is_allowed(str(folder / "\0")) for folder in self._folders):
            raise InputError(
                f"no_change_outside allows all that is watched, {min(self._folders)}, so it could "
                "never fail; allow less, give `protected`, or `watch` another folder"
            )
        is_protected = covering(protected, self.absolute)
        for path, _ in map(split, protected):
            whole = Path(self.absolute(path))
            if path.partition("/")[0] == "~" and "~" in whole.parts:
                raise InputError(f"cannot protect {path}: add a folder that holds it to `watch`")
            if file := next(filter(os.path.isfile, whole.parents), None):
                raise InputError(f"cannot protect {path}: {file} is a file, not a folder")
            if (meant := near_miss(whole)) and not is_protected(str(meant)):
                raise InputError(
                    f"cannot protect {path}: it does not exist, and {self.shown(str(meant))} looks "
                    "like it. Correct the name, or protect both"
                )
