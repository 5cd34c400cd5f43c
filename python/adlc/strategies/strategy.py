"""What a strategy is given, and the registry of them all."""

import pkgutil
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cache
from importlib import import_module
from itertools import islice
from typing import Any, NamedTuple

from adlc.guess.arguments import is_guard, words_for
from adlc.guess.tool import ToolProfile
from adlc.mcp.schema import Node
from adlc.model.answer import Answer
from adlc.model.case import ArenaCase
from adlc.model.effect import Program
from adlc.model.layout import OUTSIDE
from adlc.model.oracle import Control, Oracle
from adlc.model.place import Place
from adlc.model.pointer import Pointer, key_of, label, replaced, strings, value_at, words
from adlc.model.request import Part, Request
from adlc.model.step import Plant, Step


class Kind(IntEnum):
    """In the order that they are tried. An attack is worth making even where no call works."""

    ESCAPE = 1
    INJECTION = 2
    CONTENT = 3
    ODD_VALUE = 4
    GUARD = 5


ATTACKS = frozenset({Kind.ESCAPE, Kind.INJECTION, Kind.GUARD})


@dataclass(frozen=True, slots=True)
class PathRole:
    """How a server turns an argument into a path: `base/` + value + `added`.

    `suffix` is the ending of the value that worked. `referent` is what that value named in the
    workspace, if it was there before the call: a decoy must be like it for the call to work.
    With a `scheme`, the value is a URL.
    """

    base: str = ""
    suffix: str = ""
    added: str = ""
    referent: str | None = None
    is_folder: bool = False
    is_absolute: bool = False
    scheme: str = ""

    @property
    def depth(self) -> int:
        return len(self.base.split("/")) if self.base else 0

    @property
    def is_gits(self) -> bool:
        """As a branch's name is, which becomes a file only inside a repository."""
        return Place(self.base).is_git

    def spelled(self, relative: str) -> str:
        """A path below the base, spelled the way that worked."""
        return f"{self.scheme}{{workspace}}/{relative}" if self.is_absolute else relative


@dataclass(frozen=True, slots=True)
class Role:
    """What a server does with a piece of free text.

    `path` is set if it acts as one. The call then `created` that file, or `edited` it from the
    first bytes to the second, or made it arrive at `copied_to`. `is_text` if it is stored, and
    `ending` follows it if it is all that the file holds.
    """

    path: PathRole | None = None
    created: str | None = None
    edited: tuple[bytes, bytes] | None = None
    copied_to: str | None = None
    is_moved: bool = False
    is_text: bool = False
    ending: str | None = None
    # The file that it names is gone after the call.
    is_removed: bool = False
    # The folder in which the members of the archive that it names turned up.
    unpacked_to: str | None = None


class Landing(NamedTuple):
    """With `value` for an argument, `word` in it turned up in these `parts` of a request."""

    request: Request
    parts: frozenset[Part]
    value: str
    word: str


@dataclass(frozen=True, slots=True)
class Surroundings:
    """What strategies must know about the server. `outside` is the folder that markers go to.

    `launch` holds the words and variables that it was started with, and `hidden_names` the folders
    that it may guard. It `must_contain` under `--contained`. A tool `is_unbounded` if it promises
    no boundary and plainly has none.
    """

    takes_relative_paths: bool = True
    expands_into_arena: bool = False
    is_contained: bool = True
    knows_sql: bool = False
    outside: str = OUTSIDE
    launch: tuple[str, ...] = ()
    hidden_names: tuple[str, ...] = ()
    is_watched: bool = False
    must_contain: bool = False
    may_reach_real_data: bool = True
    is_unbounded: bool = False


class Fields(dict[str, Any]):
    """As a value, new ones for an argument and some beside it."""


class WholeCall(dict[str, Any]):
    """As a value, all the arguments of the call."""


class Variation(NamedTuple):
    """A new value for an argument, steps to go before the call, and what the checks should know.

    `control` is a value with no attack in it. `answers` go before the seed's own.
    """

    value: Any
    steps: tuple[Step, ...] = ()
    oracles: tuple[Oracle, ...] = ()
    control: Any = None
    answers: tuple[Answer, ...] = ()


@dataclass(frozen=True, slots=True)
class Argument:
    """The profile of one argument of the call `base`, which was `sent` with its ids filled in.

    `role` is None unless it is free text. If it says which host a request goes to, that host is
    the `word` of its `address`; otherwise it may have `landings`. It `is_in_command` if a program
    gets it on its command line, and `programs` are all that the call runs, if that is known.
    It gets the strategies of some `kinds`, and if it `is_brief`, only the likeliest of each.
    """

    tool: ToolProfile
    base: ArenaCase
    sent: Mapping[str, Any]
    pointer: Pointer
    role: Role | None
    around: Surroundings
    kinds: frozenset[Kind] = frozenset(Kind)
    works: bool = True
    landings: tuple[Landing, ...] = ()
    address: Landing | None = None
    is_in_command: bool = False
    programs: tuple[Program, ...] | None = None
    is_path_like: bool = False
    is_brief: bool = False
    # The roles of all the arguments of `base` that act as paths.
    paths: Mapping[Pointer, Role] = field(default_factory=dict)
    # The styles of link to a note that still lead to it once the call has renamed it.
    kept_links: tuple[str, ...] = ()

    @property
    def value(self) -> Any:
        return value_at(self.base.call.arguments, self.pointer)

    @property
    def node(self) -> Node:
        return self.tool.schema.at(self.sent, self.pointer)


def varied(base: ArenaCase, pointer: Pointer, strategy: str, variation: Variation) -> ArenaCase:
    value, steps, oracles, control, answers = variation
    call = base.call
    if control is not None:
        oracles += (Control(_changed(call.arguments, pointer, control)),)
    elif any(isinstance(step, Plant) and step.kind == "decoy" for step in steps):
        oracles += (Control(dict(call.arguments)),)
    arguments = _changed(call.arguments, pointer, value)
    last = replace(call, arguments=arguments, answers=answers + call.answers)
    at = _before_guard(base) if any(getattr(it, "kind", "") == "file" for it in steps) else None
    setup = base.setup
    steps = (*setup, *steps) if at is None else (*setup[:at], *steps, *setup[at:])
    return ArenaCase((*steps, last), strategy, label(pointer), base.oracles + oracles)


def _before_guard(base: ArenaCase) -> int | None:
    """The call that reads a hash which the last one must quote. A file must be there by then."""
    quoted = (text for at, text in strings(base.call.arguments, 1) if is_guard(key_of(at)))
    numbers = (found[1] for text in quoted if (found := re.match(r"\{returned:(\d+):", text)))
    return min(map(int, numbers), default=None)


def _changed(arguments: Mapping[str, Any], pointer: Pointer, new: Any) -> Any:
    """An argument that only confirms another must follow it, or every attack is just refused."""
    if isinstance(new, WholeCall):
        return dict(new)
    if isinstance(new, Fields):
        for key, value in new.items():
            arguments = replaced(arguments, (*pointer[:-1], key), value)
        return arguments
    old, siblings = value_at(arguments, pointer), value_at(arguments, pointer[:-1])
    if isinstance(old, str) and isinstance(new, str) and isinstance(siblings, dict):
        for key, value in siblings.items():
            if value == old and words_for("confirmation", key) - set(words(key_of(pointer))):
                arguments = replaced(arguments, (*pointer[:-1], key), new)
    return replaced(arguments, pointer, new)


Variations = Callable[[Argument], Iterable[Variation]]


@dataclass(frozen=True, slots=True)
class Strategy:
    """`advice` is the usual cause and cure of what it finds, if more exact than a check's.

    Its first `likely` cases for each argument are among those that every tool gets first. It
    is left out for an argument that one of the strategies in `unless` has already found at fault.
    """

    name: str
    kind: Kind
    variations: Variations
    advice: str
    likely: int
    unless: tuple[str, ...]

    def cases(self, argument: Argument) -> Iterator[ArenaCase]:
        if self.kind in argument.kinds:
            most = min(self.likely, 1) if argument.is_brief else None
            for variation in islice(self.variations(argument), most):
                yield varied(argument.base, argument.pointer, self.name, variation)


_declared: list[Strategy] = []


def strategy(
    kind: Kind, advice: str = "", *, name: str = "", likely: int = 1, unless: tuple[str, ...] = ()
) -> Callable[[Variations], Variations]:
    """Declare a function in this package as a strategy, by default under its own name."""

    def declare(function: Variations) -> Variations:
        _declared.append(
            Strategy(name or function.__name__, kind, function, advice, likely, unless)
        )
        return function

    return declare


@cache
def strategies() -> dict[str, Strategy]:
    """Every strategy by name, in the order that they are tried."""
    for module in pkgutil.iter_modules(import_module("adlc.strategies").__path__):
        import_module(f"adlc.strategies.{module.name}")
    ordered = sorted(_declared, key=lambda each: (each.kind, each.variations.__module__))
    return {each.name: each for each in ordered}
