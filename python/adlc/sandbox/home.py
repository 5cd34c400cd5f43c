"""A new HOME for each start, so that what the last process saved there cannot sway it."""

import os
import shutil
import stat
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from adlc.arena.removal import remove
from adlc.arena.site import Site, is_site
from adlc.arena.tree import Item, Tree
from adlc.model.home import CREDENTIALS, PROFILES, TOKENS
from adlc.sandbox.caches import user_folder
from adlc.sandbox.command import Command
from adlc.sandbox.decoys import decoy_of
from adlc.sandbox.launchers import find_upwards

_LONGEST_TEXT = 1 << 20
# A copy of one would tell each later start that the first is still running.
_LOCKS = (".lock", ".pid")


class Home:
    """What a first start installed can be `kept`, and is then there for each later one.

    It has a copy of what is in the folder `given`.
    """

    def __init__(self, site: Site, command: Command, given: Path | None = None) -> None:
        self._site, self._command, self._given = site, command, given
        self._copied: dict[str, tuple[int, ...]] = {}

    def keep(self) -> Path:
        """A copy of it as it is now, in this site."""
        _copy_missing(self._site.home, kept := self._site.scratch / "home", set())
        return kept

    def furnish(self, kept: Path | None = None, more: Mapping[str, Item] = {}) -> None:
        site = self._site
        remove(site.tmp)
        site.tmp.mkdir()
        self._renew(kept or self._given)
        with Tree(site.home) as tree:
            for name, item in {**self._files(), **more}.items():
                if not (self._given and os.path.lexists(self._given / name)):
                    tree.put(name, item)
        # setuptools builds inside the source folder, which a confined launcher cannot write.
        build = str(site.tmp).replace("%", "%%")
        (site.scratch / "setuptools.cfg").write_bytes(
            os.fsencode(f"[build]\nbuild_base = {build}/build\n[egg_info]\negg_base = {build}\n")
        )
        # Node and npx look for packages in the folders above the one that they start in.
        remove(site.path / "node_modules")
        if self._command.node_modules is not None:
            (site.path / "node_modules").symlink_to(self._command.node_modules)

    def _renew(self, kept: Path | None) -> None:
        """An installation may be large, so only what has changed is copied again."""
        home = self._site.home
        try:
            now = dict(_statuses(home)) if kept and not home.is_symlink() else {}
            for name in (name for name in now if now[name] != self._copied.get(name)):
                remove(home / name)
        except OSError:
            now = {}
        if not now:
            remove(home)
            home.mkdir()
        self._copied = {}
        if kept:
            _copy_missing(kept, home, {name for name, _ in _statuses(home)})
            self._copied = dict(_statuses(home))

    def _files(self) -> dict[str, Item]:
        files = {name: Item.file(text.encode()) for name, text in PROFILES.items()}
        for name, credential in CREDENTIALS.items():
            files[name] = Item.file((credential.template % TOKENS[name]).encode(), 0o600)
        settings = {
            ".config/uv/uv.toml": user_folder("XDG_CONFIG_HOME", ".config") / "uv" / "uv.toml",
            ".tool-versions": find_upwards(self._command.project, ".tool-versions"),
        }
        for name, source in settings.items():
            if source is not None and os.path.isfile(source):
                with suppress(PermissionError):
                    files[name] = Item.file(decoy_of(source.read_bytes()).content)
        return files


def _statuses(top: Path, below: str = "") -> Iterator[tuple[str, tuple[int, ...]]]:
    """Folders come before what they hold. One that the server is changing may be left out."""
    with suppress(FileNotFoundError), os.scandir(top / below) as entries:
        for entry in list(entries):
            with suppress(FileNotFoundError):
                it, name = entry.stat(follow_symlinks=False), below + entry.name
                is_folder = stat.S_ISDIR(it.st_mode)
                yield name, (it.st_mode, it.st_ino, 0 if is_folder else it.st_ctime_ns)
                yield from _statuses(top, f"{name}/") if is_folder else ()


def _copy_missing(source: Path, target: Path, present: set[str]) -> None:
    """Scripts and links that name the source's site name the target's afterwards."""
    old, new = (str(_site_of(folder)) for folder in (source, target))
    old = old if is_site(Path(old)) else new
    target.mkdir(exist_ok=True)
    for name, (mode, *_) in _statuses(source):
        if name in present or (name.endswith(_LOCKS) and os.path.getsize(source / name) < 100):
            continue
        with suppress(FileNotFoundError):
            if stat.S_ISDIR(mode):
                (target / name).mkdir(stat.S_IMODE(mode) | 0o700)
            elif stat.S_ISLNK(mode):
                os.symlink(os.readlink(source / name).replace(old, new), target / name)
            elif stat.S_ISREG(mode):
                copy = Path(shutil.copy2(source / name, target / name))
                data = copy.read_bytes() if copy.stat().st_size < _LONGEST_TEXT else b""
                # Two sites' paths are as long as each other, so even a binary file stays sound.
                if old != new and os.fsencode(old) in data:
                    copy.unlink()
                    copy.write_bytes(data.replace(os.fsencode(old), os.fsencode(new)))
                    shutil.copystat(source / name, copy)


def _site_of(home: Path) -> Path:
    return home.parents[home.parent.name == "scratch"]
