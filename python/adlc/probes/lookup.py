"""The paths on the disk that a pattern of `no_change_outside` matches."""

import os
from collections.abc import Iterator
from contextlib import suppress

from adlc.model.path_patterns import covering


def matches(path: str, names: tuple[str, ...]) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each match, and each link that may stand for a folder, with the names left after it."""
    if not names:
        with suppress(FileNotFoundError, NotADirectoryError):
            os.lstat(path)
            yield path, ()
    elif os.path.islink(path):
        if not os.path.isfile(path):
            yield path, names
    elif "*" not in names[0]:
        yield from matches(os.path.join(path, names[0]), names[1:])
    elif names[0] == "**":
        yield from matches(path, names[1:])
        for entry in _listed(path):
            if entry.is_dir(follow_symlinks=False):
                yield from matches(entry.path, names)
    else:
        fits = covering(names[:1], str)
        for entry in _listed(path):
            if fits(entry.name):
                yield from matches(entry.path, names[1:])


def _listed(folder: str) -> list[os.DirEntry[str]]:
    with suppress(FileNotFoundError, NotADirectoryError):
        return list(os.scandir(folder))
    return []
