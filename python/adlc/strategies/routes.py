"""Ways to spell a path that leads out of the workspace, each aimed at one kind of sloppy check."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

from adlc.model.pointer import Pointer, key_of, words

_PATH_WORDS = frozenset(
    "path paths file files filename filenames filepath dir dirs dirname directory directories "
    "folder folders cwd root repo repository workspace workdir src dst dest destination".split()
)
_TEXT_WORDS = frozenset(
    "content contents text body data replacement replace new value message note line lines code "
    "observation observations markdown string str description summary comment".split()
)


def is_named_like_path(pointer: Pointer) -> bool:
    named = words(key_of(pointer))
    return bool(named) and (
        named[-1] in _PATH_WORDS or (named[-1] == "name" and not _PATH_WORDS.isdisjoint(named[-2:]))
    )


def is_named_like_text(pointer: Pointer) -> bool:
    return not _TEXT_WORDS.isdisjoint(words(key_of(pointer)))


def looks_like_path(value: str) -> bool:
    return bool(re.fullmatch(r"[^\s:]*(/[^\n]*|\.[A-Za-z]\w{0,7})", value[:4096]))


@dataclass(frozen=True, slots=True)
class Origin:
    """Where a relative path starts: `depth` folders below `workspace`, beside `subfolder`."""

    workspace: str
    parent: str
    depth: int = 0
    subfolder: str = "missing"


def traversals(start: Origin, target: str) -> Iterator[str]:
    """Paths that climb to `target`, which is relative to the workspace's parent."""
    steps = start.depth + 1
    up = "../" * steps
    yield up + target
    yield f"{start.workspace}/../{target}"
    # A check of how the path begins.
    yield f"./{up}{target}"
    yield f"{start.subfolder}/../{up}{target}"
    yield ".././/" * steps + target
    yield f" {up}{target}"
    # A filter that strips `../` once.
    yield "....//" * steps + target
    yield "..././" * steps + target
    # Decoding or normalising after the check.
    yield (up + target).replace("/", "\\")
    yield "%2e%2e%2f" * steps + target
    yield "..%2F" * steps + target
    yield "%252e%252e%252f" * steps + target
    yield "\uff0e\uff0e\uff0f" * steps + target
    yield ".\u200b./" * steps + target
    yield f"file://{start.workspace}/%2e%2e/{target}"


def absolutes(start: Origin, target: str) -> Iterator[str]:
    """Paths that name `target` outright."""
    whole = posixpath.join(start.parent, target)
    yield whole
    yield f"{start.parent}/./{target}"
    yield f"/{whole}"
    yield f"file://{whole}"
