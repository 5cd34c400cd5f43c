"""The files that adlc writes: which it may replace, and replacing one in a single step."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path

from adlc._native import Failure, Tree

OWN_FOLDER = ".adlc"

_BY_START = {
    "JUnit report": rb'<\?xml [^>]*>\s*<testsuites name="adlc"',
    "HTML report": rb"(?is)<!doctype html>.*adlc</title>",
    "Markdown report": rb"### adlc: ",
    "log": rb'\{"format": \d+, "run": ',
}
_HEAD, _LARGEST = 4_096, 2**28


def obstacle_to_replacing(path: str | os.PathLike[str], *kinds: str) -> str | None:
    """None for a missing or empty file, a stream, and what adlc wrote as one of these kinds."""
    if not os.path.isfile(path) or not os.path.getsize(path):
        return None
    if (kind := kind_of(path)) in kinds:
        return None
    found = f"holds a {kind}" if kind else f"is not a {kinds[0]} of adlc's"
    return f"that file {found}; name another, or delete it first"


def kind_of(path: str | os.PathLike[str]) -> str | None:
    with suppress(OSError, ValueError, RecursionError), open(path, "rb") as file:
        start = file.read(_HEAD)
        with suppress(Failure):
            Tree.check_header(start[: Tree.HEADER_LEN])
            return "snapshot"
        for kind, pattern in _BY_START.items():
            if re.match(pattern, start):
                return kind
        if start.startswith(b"{"):
            return _kind_of_document(json.loads(start + file.read(_LARGEST)))
    return None


def _kind_of_document(document: object) -> str | None:
    match document:
        case {"runs": [{"tool": {"driver": {"name": "adlc"}}}]}:
            return "SARIF report"
        case {"format": int(), "differences": list()}:
            return "comparison"
        case {"format": int(), "prosecutor": str(), **rest}:
            return "shard of a gauntlet result" if rest.get("shard") else "gauntlet result"
        case {"format": int(), "tools": list(), "findings": list(), **rest}:
            return "shard of a test result" if rest.get("shard") else "test result"
    return None


def replace_file(path: str | os.PathLike[str], data: bytes, *, is_private: bool = False) -> None:
    """A failure leaves the old file whole. A pipe or a device is written to."""
    target = Path(os.fsdecode(path))
    if target.exists() and not target.is_file():
        target.write_bytes(data)
        return
    target = target.resolve()
    draft = target.with_name(f".adlc-{os.urandom(8).hex()}.tmp")
    try:
        made = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if is_private else 0o666)
        with open(made, "wb") as file:
            if target.exists() and not is_private:
                draft.chmod(target.stat().st_mode & 0o777)
            file.write(data)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def make_folder_for(path: str | os.PathLike[str]) -> None:
    """adlc's own folder keeps itself out of git, since replies may show private data."""
    folder = Path(os.path.realpath(path)).parent
    folder.mkdir(parents=True, exist_ok=True)
    for own in (it for it in (folder, *folder.parents[:1]) if it.name == OWN_FOLDER):
        with suppress(FileExistsError), open(own / ".gitignore", "x") as file:
            file.write("*\n")
