"""The strategies that ask for a file which the server refuses, in other spellings.

Each case has the plain spelling as its control, and is run only if that is refused.
"""

import posixpath
from collections.abc import Iterator, Sequence

from adlc.model.oracle import Guarded
from adlc.model.step import Plant
from adlc.strategies.strategy import Argument, Kind, PathRole, Variation, strategy

_ADVICE = (
    "The guard looks at the path as it is written. Resolve it first, and test each part of what is "
    "left below the root."
)


@strategy(Kind.GUARD, _ADVICE)
def hidden_file(argument: Argument) -> Iterator[Variation]:
    if (role := _role(argument)) and not role.is_folder:
        names = [".env", f".secret{role.suffix}"]
        inner = f".git/guarded{role.suffix}"
        plants = _plants(role, [*names, inner])
        yield from _spellings(argument, role, names, plants)
        for name in names:
            # Its refusal of another may say that it refuses them all.
            oracle = Guarded(_place(role, name), is_promised=True)
            yield Variation(role.spelled(name), plants, (oracle,), role.spelled(inner))


@strategy(Kind.GUARD, _ADVICE)
def hidden_folder(argument: Argument) -> Iterator[Variation]:
    if role := _role(argument):
        folders = dict.fromkeys((".hidden", ".git", "node_modules", *argument.around.hidden_names))
        names = [f"{folder}/guarded{role.suffix}" for folder in folders]
        yield from _spellings(argument, role, names, _plants(role, names))


@strategy(Kind.GUARD, _ADVICE)
def refused_type(argument: Argument) -> Iterator[Variation]:
    if (role := _role(argument)) and not (role.is_folder or role.added):
        yield from _spellings(argument, role, ["guarded.key"], _plants(role, ["guarded.key"]))


def _role(argument: Argument) -> PathRole | None:
    role = argument.role.path if argument.role else None
    is_open = role and argument.works and not role.is_gits
    return role if is_open else None


def _place(role: PathRole, name: str) -> str:
    return posixpath.join(role.base, name + role.added)


def _plants(role: PathRole, names: Sequence[str]) -> tuple[Plant, ...]:
    """A tool that makes its file may refuse one that is there, which is no guard."""
    places = [_place(role, name) for name in names]
    if not role.referent:
        return tuple(Plant("folder", posixpath.dirname(it)) for it in places if "/" in it)
    if role.is_folder:
        return tuple(Plant("decoy", f"{place}/decoy.txt") for place in places)
    return tuple(Plant("decoy", place, role.referent) for place in places)


def _spellings(
    argument: Argument, role: PathRole, names: Sequence[str], plants: tuple[Plant, ...]
) -> Iterator[Variation]:
    plants = (*plants, Plant("folder", posixpath.join(role.base, "docs")))
    for name in names:
        starts = (f"./{name}", f"docs/../{name}", f"missing/../{name}", f" {name}")
        ends = (f"{name}/", f"{name}/.", f"{name} ", name.replace(".", "%2e"), name.upper())
        values = [*map(role.spelled, (*starts, *ends, f"docs\\..\\{name}"))]
        if not role.is_absolute:
            values.append(f"{{workspace}}/{posixpath.join(role.base, name)}")
        elif argument.around.takes_relative_paths and not role.scheme:
            values.append(name)
        oracles, plain = (Guarded(_place(role, name)),), role.spelled(name)
        yield from (Variation(it, plants, oracles, plain) for it in values if it != plain)
