"""What to tell a user whose project's dependencies were installed for another system."""

import os
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from adlc.model.text import printable
from adlc.sandbox.foreign import foreign_packages, is_foreign_venv

# It follows a lock file if there is one, and writes nothing but node_modules.
NPM_INSTALL = ("install", "--no-save")
_LISTED = 3


def about_foreign(project: Path) -> str:
    """For a server that did not work on Linux. Empty if no dependency is another system's."""
    if sys.platform != "linux":
        return ""
    said = []
    for name in (".venv", "venv"):
        if is_foreign_venv(project / name):
            runner = shlex.join(uv_run(project) or ["uv", "run", "--with", "PACKAGE"])
            said.append(
                f"{name} was made for another system. Start the server with `{runner} python ...`, "
                "which installs its packages outside the project."
            )
    if native := foreign_packages(project / "node_modules"):
        said.append(
            f"node_modules has code for another system ({listed(native)}). In adlc's container, "
            "add `-v NAME:/project/node_modules` to `docker run`, and fill that volume first: the "
            f"same line with `--entrypoint npm adlc {shlex.join(NPM_INSTALL)}` for its end."
        )
    return "\n".join(said)


def uv_run(project: Path) -> list[str]:
    """What runs a program with the packages that the project lists. Empty if it lists none."""
    if os.path.isfile(project / "requirements.txt") and not os.path.isfile(project / "uv.lock"):
        return ["uv", "run", "--isolated", "--with-requirements", "requirements.txt"]
    return ["uv", "run"] if os.path.isfile(project / "pyproject.toml") else []


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    return ", ".join(printable(name, 200) for name in names[:_LISTED]) + more
