"""All that a tool, or the server by itself, was seen to touch, as patterns.

In a pattern, `{name}` stands for an argument's value, `*` for a name that varies and a last `**`
for anything below. A request's ends with the names in its body and, after `?`, in its query,
and that of a file or a row which was removed with `(deleted)`.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields
from typing import NamedTuple

SLOT = re.compile(r"(?<!^)\{([^{}/]*)\}")
WITH, DELETED = " with ", " (deleted)"
_IN = " in "
LIMIT = (
    "A footprint covers only the calls that were made. A hostile server can tell that it is being "
    "tested, and hide what it does."
)


class Pattern(NamedTuple):
    """`kind` names one of a footprint's lists. `details` are compared, but not shown with it."""

    kind: str
    text: str
    names: frozenset[str] = frozenset()
    details: frozenset[str] = frozenset()

    @classmethod
    def parse(cls, kind: str, line: str) -> "Pattern":
        text, _, names = line.partition(WITH) if kind == "requests" else (line, "", "")
        return cls(kind, text, frozenset(filter(None, names.split(", "))))

    @property
    def shape(self) -> tuple[str, str]:
        """What stays the same when an argument is renamed."""
        return self.kind, SLOT.sub("{}", self.text)

    def is_below(self, other: "Pattern") -> bool:
        """Whether `other` ends with a wildcard that takes this in."""
        (kind, text), (its_kind, its_text) = self.shape, other.shape
        if kind != its_kind or text == its_text:
            return False
        if its_text.endswith("/**"):
            return f"{text}/".startswith(its_text[:-2])
        return its_text == f"{text.rpartition('/')[0]}/*" and "{}" not in text.rpartition("/")[2]

    def __str__(self) -> str:
        return self.text + (WITH + ", ".join(sorted(self.names)) if self.names else "")


@dataclass(frozen=True, slots=True)
class Effects:
    """Each list is sorted. `details` read "DETAIL in PATTERN", and are None in older results."""

    writes: tuple[str, ...] = ()
    reads: tuple[str, ...] = ()
    programs: tuple[str, ...] = ()
    requests: tuple[str, ...] = ()
    connections: tuple[str, ...] = ()
    blocked: tuple[str, ...] = ()
    details: tuple[str, ...] | None = field(default=None, compare=False)

    @classmethod
    def of(cls, patterns: Iterable[Pattern]) -> "Effects":
        """Those with one shape become one."""
        merged: dict[tuple[str, str], Pattern] = {}
        for each in sorted(patterns, key=lambda it: it.text):
            first = merged.get(each.shape, each)
            merged[each.shape] = first._replace(
                names=first.names | each.names, details=first.details | each.details
            )
        lines = sorted((each.kind, str(each)) for each in merged.values())
        details = sorted(f"{it}{_IN}{each.text}" for each in merged.values() for it in each.details)
        lists = {kind: tuple(line for of, line in lines if of == kind) for kind in KINDS}
        return cls(**lists, details=tuple(details))

    def __iter__(self) -> Iterator[Pattern]:
        details: dict[str, frozenset[str]] = {}
        for detail, _, text in (line.partition(_IN) for line in self.details or ()):
            details[text] = details.get(text, frozenset()) | {detail}
        patterns = (Pattern.parse(kind, line) for kind in KINDS for line in getattr(self, kind))
        return (it._replace(details=details.get(it.text, frozenset())) for it in patterns)


KINDS = tuple(each.name for each in fields(Effects) if each.compare)
