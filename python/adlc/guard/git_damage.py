"""Whether a call has left the checkout's repository so that git cannot read it."""

import re
from collections.abc import Callable
from hashlib import sha1, sha256

from adlc._native import Entry
from adlc.guard.git_command import git
from adlc.model.history import PathChange

_LOOSE_OBJECT = re.compile(r"/objects/[\da-f]{2}/[\da-f]+")
_OF_NAMES = re.compile(r"(/HEAD|/packed-refs|/refs(/.*)?|/objects(/(?!info).*)?)?")


def damaging(
    folder: str, changes: list[PathChange], content: Callable[[Entry], str | None]
) -> PathChange | None:
    """The first that may be to blame. `changes` are to what was in `folder` before."""
    by_name = {it.path.removeprefix(folder): it for it in changes}
    for name, it in by_name.items():
        if name == "/index" and not it.after:
            return it
        if it.before and it.after and it.before.digest != it.after.digest:
            file = name == "/index" and content(it.after)
            if _LOOSE_OBJECT.fullmatch(name) or (file and not _fits_its_checksum(file)):
                return it
    if not (suspects := [name for name in by_name if _OF_NAMES.fullmatch(name)]):
        return None
    words = ["rev-list", "--all", "--no-walk", "--quiet", "--exclude-promisor-objects"]
    if any(name.startswith("/objects") for name in suspects):
        words.append("--objects")
    # Otherwise HEAD may name a branch that has no commit yet.
    if "/HEAD" not in by_name and any(name.startswith("/refs/heads") for name in suspects):
        words.append("HEAD")
    return by_name[suspects[0]] if git(f"--git-dir={folder}", *words) is None else None


def _fits_its_checksum(index: str) -> bool:
    """git itself checks that only in `fsck`. With `index.skipHash` it is all zeros."""
    with open(index, "rb") as file:
        data = file.read()
    return data.endswith((bytes(20), sha1(data[:-20]).digest(), sha256(data[:-32]).digest()))
