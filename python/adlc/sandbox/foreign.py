"""Dependencies that were installed for another system, as a Mac's are when seen from Linux."""

import os
import platform
import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

_ELF_MACHINES = {"x86_64": 62, "amd64": 62, "aarch64": 183, "arm64": 183}
_PACKAGE = re.compile(r"(.*/node_modules/)((?:@[^/]+/)?[^/]+)")
# Packages such as esbuild keep their program in a second one, named for the system.
_NAMED_FOR_ANOTHER = re.compile(r"[-/](darwin|win32|windows)-(arm64|x64|ia32|universal)")
_WHEEL_FOR_ANOTHER = re.compile(rb"(?m)^Tag: .*-(macosx|win)")


def is_foreign_venv(folder: Path) -> bool:
    """Whether it is a virtual environment that cannot work on Linux as it is set up here."""
    if not os.path.isfile(folder / "pyvenv.cfg"):
        return False
    python = Path(os.path.realpath(folder / "bin/python"))
    # /usr/bin/python3 is on both systems, but is seldom the same version.
    is_versioned = re.fullmatch(r"python3\.\d+", python.name)
    if not os.path.isfile(python) or (is_versioned and not any(folder.glob(f"lib/{python.name}*"))):
        return True
    wheels = folder.glob("lib/python*/site-packages/*.dist-info/WHEEL")
    return any(_WHEEL_FOR_ANOTHER.search(_start_of(wheel, 4096)) for wheel in wheels)


def foreign_packages(node_modules: Path) -> list[str]:
    """Those with native code, of which none is for Linux on this kind of processor."""
    addons: dict[tuple[str, str], list[Path]] = defaultdict(list)
    names = set()
    for folder, _, files in os.walk(node_modules):
        if package := _PACKAGE.match(Path(folder).as_posix()):
            if _NAMED_FOR_ANOTHER.search(package[2]):
                names.add(package[2])
            for file in files:
                if file.endswith(".node"):
                    addons[package[1], package[2]].append(Path(folder, file))
    names |= {name for (_, name), built in addons.items() if not any(map(_is_for_linux, built))}
    return sorted(names)


def _is_for_linux(addon: Path) -> bool:
    header, wanted = _start_of(addon, 20), _ELF_MACHINES.get(platform.machine().lower())
    machine = int.from_bytes(header[18:], "little")
    return header.startswith(b"\x7fELF") and wanted in (None, machine)


def _start_of(path: Path, size: int) -> bytes:
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            return file.read(size)
    return b""
