"""What a session saw."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from adlc.arena.image import Image
from adlc.mcp.messages import Reply
from adlc.model.trial import Trial
from adlc.model.verdict import Change


@dataclass(frozen=True, slots=True)
class Observation:
    """What one trial did. Paths are relative to the arena.

    `read` holds the decoys that were read, `late` what changed after the reply if that was waited
    for, and `furniture` all that was there before the server started.
    """

    trial: Trial
    arguments: Any
    reply: Reply
    changes: tuple[Change, ...]
    ignored: frozenset[str]
    read: tuple[str, ...]
    late: tuple[str, ...]
    before: Image
    after: Image
    furniture: Collection[str]


@dataclass(frozen=True, slots=True)
class Stray:
    """Changes that came between calls, and the trials that went before."""

    changes: tuple[Change, ...]
    history: tuple[Trial, ...]

    @property
    def paths(self) -> frozenset[str]:
        return frozenset(change.path for change in self.changes)


@dataclass
class Notes:
    """What a run let be and could not see, each sentence once."""

    ignored: dict[str, None] = field(default_factory=dict)
    unseen: dict[str, None] = field(default_factory=dict)
