"""What a server may read: the system, its runtime, its own code and the project.

That is fixed before the start, so that the kernel enforces it. Hiding files by mounts would hide
attempts to delete them.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from adlc.model.errors import InputError
from adlc.sandbox.command import Command
from adlc.sandbox.decoys import Decoy, decoy_of, decoys_in_code, decoys_in_runtime
from adlc.sandbox.environment import inherited
from adlc.sandbox.layout import is_code, is_readable_by_all, is_system, is_within
from adlc.sandbox.mentions import is_tooling
from adlc.sandbox.network.registries import launcher_settings, settings_files
from adlc.sandbox.places import Places

_SYSTEM = """
    /usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt /nix /gnu /snap /var/lib /var/cache
    /etc/resolv.conf /etc/localtime /run/systemd /run/udev /run/current-system /run/wrappers
    /run/opengl-driver
""".split()
_PATH = re.compile(r"(?:(?<![\w:/.}])|(?<=file://)|(?<=[\w/]:)(?!//))/[^\s:;,'\"\[]+")
_OF_CODE = ("PYTHONPATH", "NODE_PATH", "CLASSPATH")


class Readable:
    """No path here has a link in it. A file in `decoys` is read as its decoy.

    `allowed` are the places that the user has added. A file among them is read as it is, even if
    it holds credentials. The server gets a copy of each of `copied`, and `home` fills its HOME.
    """

    def __init__(
        self,
        command: Command,
        allowed: Iterable[Path] = (),
        copied: Iterable[str] = (),
        home: Path | None = None,
    ) -> None:
        places = _places(command)
        self.real_home = places.real_home
        if home and is_within(self.real_home, os.path.realpath(home).rstrip("/")):
            raise InputError(
                f"--home {home} would give the server your own home. Make a folder that holds "
                "only what the server needs, with no real credentials"
            )
        as_they_are = {*map(os.path.realpath, allowed)}
        code = _outermost({*places.code, *as_they_are, *filter(os.path.exists, copied)})
        self.open = _outermost({*code, *places.runtimes})
        self.system = _outermost({*map(os.path.realpath, _SYSTEM)})
        runtimes = (it for it in places.runtimes if not is_system(it))
        found = [*map(decoys_in_runtime, runtimes), *map(decoys_in_code, code)]
        decoys = dict(it for each in (*found, _of_launchers(command)) for it in each)
        self.decoys = {path: it for path, it in decoys.items() if path not in as_they_are}
        given = dict(decoys_in_code(os.path.realpath(home))) if home else {}
        self.secrets = {secret for it in (decoys | given).values() for secret in it.secrets}

    def holds(self, path: str) -> bool:
        """Whether its own content, or its decoy, may be copied for the server."""
        is_public = is_system(path) and is_readable_by_all(path)
        return is_public or any(is_within(path, place.rstrip("/")) for place in self.open)

    @cached_property
    def real_files(self) -> list[str]:
        """Places that hold all that is readable as it is, and none of the files with decoys."""
        system = (it for place in self.system for it in _around(place, [self.real_home]))
        holes = [*self.decoys]
        return [it for place in (*system, *self.open) for it in _around(place, holes)]


def _places(command: Command) -> Places:
    places = Places()
    # The last step of a confinement is in this package, and may run on the same interpreter.
    places.add_runtimes([str(Path(__file__).parents[1])])
    if str(command.project) not in places.shared:
        places.add_code(str(command.project))
    places.add_program(command.words[0])
    own = command.launcher_words[1:]
    # An option or a shell's code may name more, such as a class path or a script.
    inside = (it for word in own for it in _PATH.findall(word) if _may_be_code(word, it))
    for path in filter(os.path.isabs, [*own, *inside, *command.real_paths]):
        if os.path.isfile(path) and os.access(path, os.X_OK):
            places.add_program(path)
        elif os.path.realpath(path) not in places.shared:
            places.add_code(path)
    for name, value in {**inherited(command), **command.env}.items():
        for path in filter(os.path.isabs, re.split(r"[:\s]" if "LINKS" in name else ":", value)):
            _add_variable(places, name, path, is_given=name in command.env)
    certificates = (it for it in launcher_settings(command) if re.search("ca|cert|links", it))
    places.add_runtimes(path for line in certificates for path in _PATH.findall(line))
    return places


def _may_be_code(word: str, path: str) -> bool:
    is_program = os.path.isfile(path) and os.access(path, os.X_OK)
    return word.startswith(("-", "/", "file:")) or is_code(path) or is_program


def _add_variable(places: Places, name: str, path: str, *, is_given: bool) -> None:
    if name == "PATH":
        places.add_programs(path)
    elif name == "PYTHONUSERBASE":
        places.add_site_packages(path)
    elif name in _OF_CODE:
        places.add_code(path.removesuffix("/*"))
    elif is_given and not is_tooling(name):
        # Any other real path has been refused, or is among the command's own.
        if os.path.isfile(path):
            places.add_program(path)
    else:
        places.add_runtimes([path])


def _of_launchers(command: Command) -> Iterator[tuple[str, Decoy]]:
    """A program that the launcher starts must still find the registry."""
    for path in filter(os.path.isfile, map(os.path.realpath, settings_files(command))):
        if os.access(path, os.R_OK) and not path.endswith("pyproject.toml"):
            decoy = decoy_of(data := Path(path).read_bytes())
            if decoy.content != data:
                yield path, decoy


def _outermost(places: set[str]) -> list[str]:
    return sorted(it for it in places if places.isdisjoint(map(str, Path(it).parents)))


def _around(place: str, holes: Sequence[str]) -> Iterator[str]:
    inside = [hole for hole in holes if is_within(hole, place.rstrip("/"))]
    if not inside:
        yield place
    elif place not in inside and os.access(place, os.R_OK):
        for entry in os.scandir(place):
            if not entry.is_symlink():
                yield from _around(entry.path, inside)
