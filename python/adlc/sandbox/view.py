"""What one start of a server finds when it reads, as the supervisor and a confinement need it."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from adlc.arena.site import Site
from adlc.model.home import ANY_FILE, TOKENS
from adlc.sandbox.command import Command
from adlc.sandbox.logins import logins
from adlc.sandbox.readable import Readable

DECOYS = "decoys"
_OF_THE_KERNEL = ("/proc", "/sys")


class View(NamedTuple):
    """See `View` in the Rust core. The kernel lets only files beneath `real_files` be read.

    Of the files in `decoys`, those `with_secrets` must never be read as they are.
    """

    open: Sequence[str]
    system: Sequence[str]
    decoys: Mapping[str, str]
    real_home: str
    home: str
    any_file: str
    any_folder: str
    program: str
    logins: Mapping[str, bytes]
    real_files: Sequence[str]
    with_secrets: Sequence[str]


def lay_out(
    readable: Readable,
    command: Command,
    program: str,
    site: Site,
    env: Mapping[str, str],
    own: Sequence[str],
    replaced: Mapping[str, bytes],
) -> View:
    """Write the decoys into the site. `own` are more places of the server's, such as its cache."""
    folder = site.scratch / DECOYS
    (empty := folder / "empty").mkdir(parents=True, exist_ok=True)

    def written(name: object, content: bytes) -> str:
        if not (path := Path(folder, str(name))).exists():
            path.write_bytes(content)
        return str(path)

    decoys = {it: written(hashlib.sha256(data).hexdigest(), data) for it, data in replaced.items()}
    decoys |= {it: written(n, readable.decoys[it].content) for n, it in enumerate(readable.decoys)}
    own = [str(site.path), *own, *_OF_THE_KERNEL]
    beside, name = os.path.split(program)
    return View(
        open=[*own, *readable.open],
        system=readable.system,
        decoys=decoys,
        real_home=readable.real_home,
        home=str(site.home),
        # As a comment, it is valid in most files of settings.
        any_file=written("any", f"# {TOKENS[ANY_FILE]}\n".encode()),
        any_folder=str(empty),
        program=os.path.join(os.path.realpath(beside), name),
        logins=logins(command, site.home, env),
        real_files=[*own, *decoys.values(), *readable.real_files],
        with_secrets=[*readable.decoys],
    )
