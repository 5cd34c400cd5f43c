"""What earlier calls made, said and were given, for a later call to use."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from adlc.guess.arguments import is_named_like_text
from adlc.guess.seeds.examples import is_harmless
from adlc.guess.seeds.guards import opens_guard
from adlc.guess.tool import ToolProfile, singular
from adlc.model.place import Place
from adlc.model.placeholders import is_returned, returned
from adlc.model.pointer import key_of, walk, words
from adlc.model.records import masked

if TYPE_CHECKING:
    from adlc.guess.seeds.seed import Seed


@dataclass(frozen=True, slots=True)
class Fact:
    """`value` goes into a call. For a placeholder, `sample` is what it once stood for.

    One that `is_listed` names something that was there before any setup.
    """

    key: str
    value: Any
    sample: Any
    nouns: frozenset[str]
    is_listed: bool = False


@dataclass(frozen=True, slots=True)
class Knowledge:
    """The files and folders in the workspace, newest first, and the facts of the setup.

    If the server `is_sealed_off`, every name leads to the stand-in. `examples` are those of all
    its descriptions, by their subject, and `types` the ending of each sample that a tool took.
    """

    files: tuple[str, ...]
    folders: tuple[str, ...]
    made: frozenset[str] = frozenset()
    facts: tuple[Fact, ...] = ()
    takes_relative_paths: bool = True
    is_sealed_off: bool = False
    examples: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    types: tuple[str, ...] = ()
    # By the kind of each throw-away engine, the name of its database. It grows as engines start.
    databases: Mapping[str, str] = field(default_factory=dict)
    # The setup has led a browser to the stand-in's page.
    has_page: bool = False

    def with_listing(self, seed: "Seed") -> "Knowledge":
        """With the names that a reader gives with no setup, unless they look random."""
        listed = (
            Fact(key, value, value, seed.tool.nouns, is_listed=True)
            for key, value in seed.returned.items()
            if isinstance(value, str) and _is_name(key, seed) and masked(value) == value
        )
        fitting = (fact for fact in listed if is_harmless(fact.value))
        return replace(self, facts=(*self.facts, *fitting))

    def after(self, setup: Sequence["Seed"]) -> "Knowledge":
        made = [path for seed in reversed(setup) for path in seed.created]
        # A name with a time or a random id in it would be another after the next start.
        made = [path for path in made if not Place(path).is_git and masked(path) == path]
        folders = {posixpath.dirname(path) for path in made} | {
            path for path in made if not posixpath.splitext(path)[1]
        }
        facts = [fact for step, seed in enumerate(setup) for fact in _facts(step, seed)]
        return replace(
            self,
            files=(*(path for path in made if path not in folders), *self.files),
            folders=(*(path for path in made if path in folders), *self.folders),
            made=frozenset(made),
            facts=(*reversed(facts), *self.facts),
            has_page=any(seed.opens_page for seed in setup),
        )

    def recalled(self, key: str, tool: ToolProfile, kind: type) -> tuple[list[Any], list[Any]]:
        """Values known under this very name, and under names like it, the likeliest first."""
        wanted, nouns = {singular(word) for word in words(key)}, tool.nouns
        # What a tool makes must not have a name that is taken.
        is_new = tool.kind == "creates" and wanted - nouns <= {"name", "id", "key", "slug"}
        is_new &= bool(wanted - nouns) and (len(wanted) == 1 or wanted > nouns)
        same, alike = list[Any](), list[Any]()
        for fact in sorted(self.facts, key=lambda fact: not fact.nouns & (nouns | wanted)):
            own = {singular(word) for word in words(fact.key)}
            if isinstance(fact.sample, kind) and not isinstance(fact.sample, bool):
                is_same = own == wanted or (own < wanted and wanted - own <= fact.nouns)
                if own and own | {"id"} == wanted != own and is_returned(fact.value):
                    same.insert(0, fact.value)
                elif is_same and (
                    not fact.is_listed or (fact.nouns & (nouns | wanted) and not is_new)
                ):
                    same.append(fact.value)
                elif (own | fact.nouns) & wanted:
                    alike.append(fact.value)
        return same, alike


def _is_name(key: str, seed: "Seed") -> bool:
    last = singular(["", *words(key)][-1])
    is_kind = last in seed.tool.nouns and not is_named_like_text((key,))
    return last in ("id", "name", "key", "slug") or is_kind


def _facts(step: int, seed: "Seed") -> Iterator[Fact]:
    nouns = seed.tool.nouns
    given = [
        (key_of(pointer), value)
        for pointer, value in walk(seed.case.call.arguments, items=1)
        if isinstance(value, str | int) and not is_returned(value)
    ]
    for key, value in seed.returned.items():
        if seed.tool.writes is False and not (opens_guard(key) or seed.tool.opens):
            # To write back what was just read would change nothing.
            continue
        is_echo = any(value == it and (type(it) is str or key == name) for name, it in given)
        yield Fact(key, value if is_echo else returned(step, key), value, nouns)
        if isinstance(value, str) and value.isdecimal():
            yield Fact(key, int(value), int(value), nouns)
    yield from (Fact(key, value, value, nouns) for key, value in given)
