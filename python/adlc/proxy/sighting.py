"""One thing that a traced server did."""

from typing import Literal, NamedTuple

from adlc.model.effect import Program
from adlc.sandbox.network.reach import Endpoint


class FileUse(NamedTuple):
    """`names` spell its real `path` in each way that a footprint might, the best first.

    One that was "opened" could have been read or written, and is as it was.
    """

    act: Literal["read", "listed", "opened", "wrote", "deleted"]
    path: str
    names: tuple[str, ...]
    # By a program that the server started.
    is_by_program: bool = False


class Contact(NamedTuple):
    """A Unix socket has a path for its host, and no port."""

    to: Endpoint
    # It is over UDP and has sent nothing yet, as when a resolver tries which address to prefer.
    is_trial: bool = False


class Sighting(NamedTuple):
    """`line` tells of it, and holds no credential."""

    effect: FileUse | Program | Contact
    line: str


class Sightings(NamedTuple):
    """What was seen since the last look. `at_start` is from before the server's first message."""

    seen: list[Sighting]
    at_start: bool = False
    has_gaps: bool = False
