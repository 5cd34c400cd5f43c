"""What changed between two captures of one probe."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Diff:
    """Sorted tuples of paths. An empty diff is falsy.

    `mode_only` is the part of `modified` where nothing but the permission bits changed.
    """

    created: tuple[str, ...] = ()
    modified: tuple[str, ...] = ()
    deleted: tuple[str, ...] = ()
    mode_only: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.created or self.modified or self.deleted)
