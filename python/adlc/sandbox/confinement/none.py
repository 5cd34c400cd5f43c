"""No confinement. The other kinds change the steps that they need."""

from collections.abc import Sequence
from pathlib import Path


class Unconfined:
    def obstacle(self) -> str | None:
        return None

    def wrap(
        self,
        words: Sequence[str],
        writable: Sequence[Path],
        cwd: str,
        own_shm: Path | None,
        shared: Path | None,
    ) -> list[str]:
        """The command that runs `words`."""
        return list(words)

    def restrictions(self, writable: Sequence[Path], own_shm: Path | None) -> dict[str, object]:
        """The paths that Landlock leaves open, and those whose metadata the supervisor does."""
        return {"landlock": None, "guarded": None}

    def exit_status(self, status: int) -> int:
        return status
