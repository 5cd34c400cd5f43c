"""Ways to spell a path that leads out of the workspace, each aimed at one kind of sloppy check."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass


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
