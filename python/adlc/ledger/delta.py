"""The facts that were added and removed between two moments."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from adlc.arena.image import Image
from adlc.arena.tree import Item
from adlc.ledger.facts import Fact, changed_facts
from adlc.model.diff import diff
from adlc.model.effect import FileChange, StrayChange
from adlc.model.ignore import PathRules
from adlc.model.layout import from_workspace, in_arena, in_workspace
from adlc.model.place import JOURNALS, Place
from adlc.probes.sqlite import is_database

_LISTED = 3


class Moment(NamedTuple):
    """The arena, and of the server's files beyond it those that a case changes."""

    image: Image
    strays: Mapping[str, Item]

    def item(self, path: str) -> Item | None:
        if Place(path).is_beyond_arena:
            return self.strays.get(path)
        return self.image.items.get(in_arena(path))

    def data(self, path: str) -> bytes | None:
        return item.data if (item := self.item(path)) else None

    def files_in(self, start: str) -> set[str]:
        """Those of the workspace whose paths have this start."""
        files = (in_workspace(path) for path, it in self.image.items.items() if it.kind != "dir")
        return {path for path in files if path and path.startswith(start)}

    def changed_since(self, old: "Moment") -> list[str]:
        """A database stands for its side files. Git's own files are left out."""

        def is_sqlite(path: str) -> bool:
            return any(is_database(it.data(path) or b"") for it in (old, self))

        change = diff(old.image.snapshot, self.image.snapshot)
        paths = [*map(from_workspace, (*change.created, *change.modified, *change.deleted))]
        paths += [it for it in {**old.strays, **self.strays} if old.data(it) != self.data(it)]
        places = (place for place in map(Place, paths) if not place.is_git)
        return [*dict.fromkeys(place.database(is_sqlite) for place in places)]


@dataclass(frozen=True, slots=True)
class Delta:
    """`added` and `removed` leave out logs, backups and the like. What those gained is `spare`.

    `remains` is what the changed files hold now.
    """

    added: Counter[Fact]
    removed: Counter[Fact]
    spare: Counter[Fact]
    remains: list[bytes] = field(default_factory=list)

    @classmethod
    def between(
        cls, old: Moment, new: Moment, rules: PathRules, is_spare: Callable[[str, str], bool]
    ) -> "Delta":
        """`is_spare` is asked about a file and a collection in it."""
        delta = cls(Counter(), Counter(), Counter())
        for path in (it for it in new.changed_since(old) if not change_at(it).rule_in(rules)):
            added, removed = changed_facts(path, _parts(old, path), _parts(new, path))
            delta.remains.append(new.data(path) or b"")
            for facts, own in ((added, delta.added), (removed, delta.removed)):
                for fact, number in facts.items():
                    if fact.record and rules.for_row(path, fact.record, is_in_workspace=True):
                        continue
                    if not is_spare(path, fact.record.partition("/")[0]):
                        own[fact] += number
                    elif facts is added:
                        delta.spare[fact] += number
        return delta

    def __bool__(self) -> bool:
        return bool(self.added or self.removed)

    def __and__(self, other: "Delta") -> "Delta":
        return Delta(self.added & other.added, self.removed & other.removed, Counter())

    def without(self, other: "Delta") -> "Delta":
        """What of this change the other lacks."""
        return Delta(self.added - other.added, self.removed - other.removed, Counter())

    @property
    def facts(self) -> list[Fact]:
        return [*self.added, *self.removed]

    @property
    def gone(self) -> Counter[Fact]:
        """What was removed, and has not turned up in another file."""
        elsewhere = Counter(fact.text for fact in (self.added + self.spare).elements())
        gone = Counter[Fact]()
        for fact in (fact for fact in self.removed.elements() if fact.text):
            elsewhere[fact.text] -= 1
            gone[fact] += elsewhere[fact.text] < 0
        return +gone

    def growth(self, texts: Collection[str]) -> int:
        """How many more facts than before hold one of `texts`."""
        return len(holding(self.added.elements(), texts)) - len(
            holding(self.removed.elements(), texts)
        )

    def lost(self, texts: Collection[str]) -> list[Fact]:
        """The facts with one of `texts` that are gone, with no copy left."""
        return holding(self.removed, [*filter(self._has_lost, texts)])

    def _has_lost(self, text: str) -> bool:
        if holding(self.spare, [text]) or self.growth([text]) >= 0:
            return False
        # A field that only mentions it, such as the last action, may well move on.
        is_there = any(text.encode(errors="replace") in data for data in self.remains)
        is_own_word = text.startswith("adlc")
        return not is_there or (not is_own_word and any(it.text == text for it in self.removed))


def holding(facts: Iterable[Fact], texts: Collection[str]) -> list[Fact]:
    return [fact for fact in facts if fact.holds(texts)]


def listed(facts: Iterable[Fact], texts: Collection[str] = ()) -> str:
    """A line for each record. Those with one of `texts` say the most, and stand for the rest."""
    facts = [*facts]
    by_record: dict[object, Fact] = {}
    for fact in holding(facts, texts) or facts:
        by_record.setdefault((fact.path, fact.record or fact.text), fact)
    lines = [*map(str, by_record.values())]
    rest = [f"and {len(lines) - _LISTED:,} more"] * (len(lines) > _LISTED)
    return "".join(f"\n  {line}" for line in (*lines[:_LISTED], *rest))


def changes_of(facts: Iterable[Fact]) -> tuple[FileChange | StrayChange, ...]:
    return tuple(map(change_at, dict.fromkeys(fact.path for fact in facts)))


def change_at(path: str) -> FileChange | StrayChange:
    return (StrayChange if Place(path).is_beyond_arena else FileChange)("modified", path)


def _parts(moment: Moment, path: str) -> dict[str, bytes]:
    found = {suffix: moment.data(path + suffix) for suffix in ("", *JOURNALS)}
    return {suffix: data for suffix, data in found.items() if data is not None}
