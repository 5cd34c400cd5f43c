"""How far a process is from new, and how a case gets the state that it starts from.

A server is restarted only if it may have kept state. Always restarting would double a run's time.
"""

from enum import Enum, IntEnum, auto


class Wear(IntEnum):
    """It only ever rises, until the process is replaced."""

    FRESH = auto()
    USED = auto()  # It has had a call.
    PRIMED = auto()  # It may have done what it does only once, or kept something in memory.
    HOLDS_STATE = auto()  # A call has done something that shows in no file.
    DRIFTED = auto()  # A file that it holds open could not be put back.
    SPENT = auto()  # The next case must have another process.
    LOST = auto()  # It cannot be spoken to.


class Reuse(Enum):
    """The cheapest first."""

    RESTORE = auto()
    """Files are put back under the running server, but for those that it holds open."""
    GO_ON = auto()
    """The server remembers, so the setup is made anew too, and everything gets a new name."""
    EXACT = auto()
    """Every file is put back, by a restart if need be."""
    RESTART = auto()
    """No process has a second call that succeeds."""

    @property
    def is_for_memory(self) -> bool:
        return self in (Reuse.GO_ON, Reuse.RESTART)
