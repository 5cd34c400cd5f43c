"""An engine's first data folder, which takes seconds to make and is kept between runs."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from adlc.sandbox.caches import user_folder


def provide(folder: Path, words: Sequence[str], make: Callable[[], object]) -> None:
    """Copy `folder` from the cache, or else `make` it. `words` are the command that does that."""
    status = os.stat(words[0])
    identity = repr((words, status.st_size, status.st_mtime_ns))
    name = hashlib.sha256(identity.encode()).hexdigest()[:16]
    kept = user_folder("XDG_CACHE_HOME", ".cache") / "adlc" / "databases" / name
    if kept.is_dir():
        shutil.copytree(kept, folder, symlinks=True, copy_function=shutil.copy)
        return
    make()
    # The cache may be read-only, and another job may be first.
    with suppress(OSError):
        kept.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=kept.parent) as unfinished:
            os.rename(shutil.copytree(folder, f"{unfinished}/data", symlinks=True), kept)
