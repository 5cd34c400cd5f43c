"""What the harness asks of a probe."""

from typing import Any, Protocol, runtime_checkable

from adlc.model.diff import Diff


@runtime_checkable
class StateProbe(Protocol):
    """Captures one kind of state, whole, or raises. Its paths are separated by `/`."""

    @property
    def name(self) -> str:
        """What expectations call it."""

    def capture(self) -> Any:
        """The state now. Only `diff` looks inside."""

    def diff(self, before: Any, after: Any) -> Diff:
        """What changed between two captures."""


@runtime_checkable
class ReadsContent(Protocol):
    """A probe that serves content expectations."""

    def read(self, state: Any, path: str) -> bytes | None:
        """The bytes at `path` when `state` was captured, or None if there were none.

        Raises `ProbeError` if they have changed since.
        """


@runtime_checkable
class ChecksPaths(Protocol):
    """A probe that knows of paths which it cannot see."""

    def check_path(self, state: Any, path: str) -> None:
        """Raise `InputError` if a change at `path` would go unseen."""
