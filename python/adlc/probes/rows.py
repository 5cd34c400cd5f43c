"""A table's rows, kept as keys and digests, and what changed between two captures of them.

Rows are packed in pages of plain bytes, since a Python object a row would cost more than the
digest does. A path is only spelt for a row that changed.

The digest guards against accidents, not against a collision that someone constructs.
"""

import marshal
import struct
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, NamedTuple

from xxhash import xxh3_128_digest

from adlc.model.diff import Diff

# With hashlib's functions a capture took twice as long, and more with wide rows.
digest_of = xxh3_128_digest
DIGEST_BYTES = 16
PAGE_ROWS = 2048
# A row without a key is named by its values only if they are this short, to bound memory.
SHORT_ROW_BYTES = 120


class Page(NamedTuple):
    keys: bytes
    digests: bytes

    @classmethod
    def pack(cls, keys: list[Any], digests: bytes) -> "Page":
        # Version 2 writes no back-references, so equal values give equal bytes.
        return cls(marshal.dumps(keys, 2), digests)

    def split(self) -> tuple[bytes, ...]:
        layout = f"{DIGEST_BYTES}s" * (len(self.digests) // DIGEST_BYTES)
        return struct.unpack(layout, self.digests)

    def rows(self) -> Iterator[tuple[bytes, Any]]:
        return zip(self.split(), marshal.loads(self.keys), strict=True)


_NO_PAGE = Page.pack([], b"")


@dataclass(frozen=True, slots=True)
class Rows:
    """`spell` gives a key's path component, or None where the key does not identify its row."""

    pages: tuple[Page, ...] = ()
    spell: Callable[[Any], str | None] = str
    may_repeat: bool = False

    def __iter__(self) -> Iterator[tuple[bytes, Any]]:
        for page in self.pages:
            yield from page.rows()

    def name(self, digest: bytes, key: Any, copy: int = 1) -> str:
        name = (None if key is None else self.spell(key)) or f"@{digest.hex()}"
        return name if copy == 1 else f"{name}#{copy}"

    def find(self, name: str) -> bytes | None:
        """The digest of the row with this name."""
        first, copies = name.partition("#")[0], 0
        for digest, key in self:
            if self.name(digest, key) == first:
                copies += 1
                if self.name(digest, key, copies) == name:
                    return digest
        return None


def diff_rows(table: str, before: Rows, after: Rows) -> Diff:
    """The changed rows as `table/key`, in no order."""
    surplus = _surplus(before, after)
    held: Counter[bytes] = Counter()
    if surplus and before.may_repeat:
        for page in before.pages:
            held.update(filter(surplus.__contains__, page.split()))
    gone: set[str] = set()
    come: set[str] = set()
    for digest, (change, key) in surplus.items():
        had = held[digest] or max(-change, 0)
        rows, names = (after, come) if change > 0 else (before, gone)
        for copy in range(min(had, had + change), max(had, had + change)):
            names.add(f"{table}/{rows.name(digest, key, copy + 1)}")
    return Diff(tuple(come - gone), tuple(come & gone), tuple(gone - come))


def _surplus(before: Rows, after: Rows) -> dict[bytes, tuple[int, Any]]:
    """For each digest whose number of copies changed: by how many, and the row's key.

    Both sides advance together, so that rows cancel out soon and the result stays small.
    """
    surplus: dict[bytes, tuple[int, Any]] = {}
    for old, new in zip_longest(before.pages, after.pages, fillvalue=_NO_PAGE):
        if old.digests == new.digests:
            continue
        was, now = set(old.split()), set(new.split())
        has_copies = (len(was) + len(now)) * DIGEST_BYTES < len(old.digests) + len(new.digests)
        shared = set() if has_copies else was & now
        for page, sign in ((old, -1), (new, 1)):
            for digest, key in page.rows():
                if digest in shared:
                    continue
                seen = surplus.pop(digest, None)
                if seen is None:
                    surplus[digest] = (sign, key)
                elif seen[0] + sign:
                    surplus[digest] = (seen[0] + sign, seen[1])
    return surplus
