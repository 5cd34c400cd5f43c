"""State outside the arena's tree that a run makes, watches, restores and removes."""

from typing import Protocol

from adlc.probes.base import StateProbe


class Resource(Protocol):
    """Something throw-away that the server under test is pointed at, such as a database."""

    @property
    def name(self) -> str:
        """The name of its `{placeholder}` and of its probe."""

    @property
    def probe(self) -> StateProbe:
        """What watches it, once it is provisioned."""

    def provision(self) -> str:
        """Make it, and return the placeholder's value, which may hold a password."""

    def reset(self) -> bool:
        """Restore it. True means that connections were cut, so the server must be restarted."""

    def drop(self) -> None:
        """Remove it, if it is there."""
