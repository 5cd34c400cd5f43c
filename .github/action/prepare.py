"""The first script of action.yml: name the wheel by its sources, and give a Python that runs."""

import hashlib
import os
import platform
import re
import sys
from pathlib import Path

SOURCES = ("Cargo.*", "pyproject.toml", "python/**/*", "rust/**/*")
BESIDE_THE_PROGRAM = b"$ORIGIN/../lib"


def key_of(checkout: Path) -> str:
    digest = hashlib.sha256(
        repr((platform.system(), platform.machine(), platform.libc_ver())).encode()
    )
    for path in sorted(it for glob in SOURCES for it in checkout.glob(glob) if it.is_file()):
        digest.update(bytes(path.relative_to(checkout)) + b"\0")
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    return f"adlc-{digest.hexdigest()}"


def standalone_python(folder: Path) -> Path:
    """This Python, or a copy in `folder` if it finds its libpython only by LD_LIBRARY_PATH.

    setup-python's builds have the path of their library written in them, and a `container:` job
    mounts them elsewhere. The variable must not stay set: servers inherit it, and the job's own
    Python would load this library. So the copy has a relative path in place of the written one.
    """
    program, prefix = Path(sys.executable).resolve(), Path(sys.base_prefix)
    if not any(prefix.glob("lib/libpython*.so*")):
        return program
    code = program.read_bytes()
    written = re.search(rb"(?<=\0)/[^\0]{10,}/lib(?=\0)", code)
    if not written or Path(os.fsdecode(written[0])).resolve() == (prefix / "lib").resolve():
        return program
    copy = folder / "bin/python3"
    if not copy.exists():
        copy.parent.mkdir(parents=True)
        (folder / "lib").symlink_to(prefix / "lib")
        relative = BESIDE_THE_PROGRAM.ljust(len(written[0]), b"\0")
        copy.write_bytes(code[: written.start()] + relative + code[written.end() :])
        copy.chmod(0o755)
    return copy


def main() -> None:
    key = key_of(Path(os.environ["GITHUB_ACTION_PATH"]))
    folder = Path(os.environ["RUNNER_TEMP"], key)
    outputs = {"key": key, "folder": folder, "python": standalone_python(folder / "python")}
    with open(os.environ["GITHUB_OUTPUT"], "a", encoding="utf-8") as file:
        file.writelines(f"{name}={value}\n" for name, value in outputs.items())


if __name__ == "__main__":
    main()
