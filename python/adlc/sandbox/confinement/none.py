"""No confinement. The other kinds change the steps that they need."""

from collections.abc import Sequence
from pathlib import Path


class Unconfined:
    def obstacle(self) -> str | None:
        return None

    def wrap(self, words: Sequence[str], writable: Sequence[Path], cwd: str) -> list[str]:
        return list(words)

    def landlock_paths(self, writable: Sequence[Path]) -> list[str] | None:
        return None

    def exit_status(self, status: int) -> int:
        return status
