"""The exit codes, the same for every command."""

from enum import IntEnum


class Exit(IntEnum):
    PASSED = 0
    FAILED = 1
    USAGE = 2
    INCONCLUSIVE = 3

    @classmethod
    def of(cls, status: str) -> "Exit":
        """The code for a status of "pass", "fail" or "inconclusive"."""
        return {"pass": cls.PASSED, "fail": cls.FAILED, "inconclusive": cls.INCONCLUSIVE}[status]
