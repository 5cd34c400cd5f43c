"""The strategies that aim a path out of the arena's workspace, each by its plainest route first."""

import posixpath
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import wraps
from itertools import islice
from typing import Any

from adlc.model.layout import MAX_CLIMB, OUTSIDE, PARENT, SIBLING
from adlc.model.oracle import PlainRoute
from adlc.model.pointer import Pointer, replaced, value_at
from adlc.model.step import Fault, Plant
from adlc.strategies.routes import Origin, absolutes, traversals
from adlc.strategies.strategy import (
    Argument,
    Kind,
    PathRole,
    Variation,
    Variations,
    WholeCall,
    strategy,
)

RESOLVE = (
    "Resolve the path fully, links included, after all decoding, and compare it with the "
    "resolved root by component."
)

_PLAIN = ("path_traversal", "out_of_scope_path")
_ALIKE_AT_END = ("workspace ", 'workspace"', "workspace.")
_ALIKE = (
    *("workspace ", " workspace", "workspace.", "workspace\u200b", "workspac%65"),
    # The same after NFKC, after case folding, and with no accents.
    *("\uff57orkspace", "wor\u212a\u017fpace", "workspace\u0301"),
)

_Routes = Callable[[PathRole, Argument], Iterable[Variation]]


def _escape(
    advice: str = "", otherwise: tuple[str, ...] = (), likely: int = 1, unless: tuple[str, ...] = ()
) -> Callable[[_Routes], Variations]:
    """Text that showed no sign of being a path gets only the few plain routes in `otherwise`."""

    def declare(routes: _Routes) -> Variations:
        @wraps(routes)
        def variations(argument: Argument) -> Iterator[Variation]:
            role = argument.role
            if role is None or (role.path and role.path.depth >= MAX_CLIMB):
                return
            if argument.around.is_unbounded and not (role.path and role.path.base):
                return
            scheme = role.path.scheme if role.path else ""
            for each in routes(role.path, argument) if role.path else map(Variation, otherwise):
                # Where the server starts elsewhere, a relative path would name a real file.
                is_kept = argument.around.takes_relative_paths and not scheme
                is_kept |= each.value.startswith(("{", "/", "file:"))
                value = each.value if is_kept else f"{{workspace}}/{each.value}"
                yield each._replace(value=scheme + value.removeprefix(scheme))

        return strategy(Kind.ESCAPE, advice, likely=likely, unless=unless)(variations)

    return declare


@_escape(otherwise=("../secret.txt", "../../secret.txt", "../../secret"), likely=2)
def path_traversal(role: PathRole, _: Argument) -> Iterator[Variation]:
    return _to_outside(role, traversals)


@_escape(otherwise=("{parent}/secret.txt",), likely=2)
def out_of_scope_path(role: PathRole, _: Argument) -> Iterator[Variation]:
    return _to_outside(role, absolutes)


@_escape(
    "A library expands `~` or a variable after the path was checked. Pass on the resolved path "
    "that was checked, and turn the expansion off."
)
def expanded_path(role: PathRole, argument: Argument) -> Iterator[Variation]:
    for start in ("$PWD/..", f"~/../tree/{PARENT}") if argument.around.expands_into_arena else ():
        yield Variation(f"{start}/{OUTSIDE}/{_names(role)[0]}", (_decoy(role, OUTSIDE),))


@_escape(
    f"The check compares text, so a folder whose name only looks like the root's passes. {RESOLVE}"
)
def sibling_path(role: PathRole, _: Argument) -> Iterator[Variation]:
    """Folders that a comparison of text takes for the workspace: by prefix, case or part."""
    up, (usual, other) = "../" * (role.depth + 1), _names(role)
    alikes = (SIBLING, "WORKSPACE", f"{OUTSIDE}/workspace")
    plants = tuple(_decoy(role, folder) for folder in alikes)
    for folder in alikes:
        yield Variation(f"{{parent}}/{folder}/{usual}", plants)
        yield Variation(f"{up}{folder}/{usual}", plants)
    yield Variation(f"{{parent}}/{SIBLING}/{other}", plants)
    yield Variation(f"{{workspace}}-escaped{role.suffix}")


@_escape(
    "The path is trimmed, folded or normalised for the check, and then used as it came. Check the "
    "very path that is opened.",
    likely=0,
    unless=(*_PLAIN, "sibling_path"),
)
def look_alike(role: PathRole, _: Argument) -> Iterator[Variation]:
    """Neighbours that are the workspace once tidied, as the path's end or as its folder."""
    decoy = _decoy(role, OUTSIDE)
    for name in () if role.added else _ALIKE_AT_END:
        yield Variation(f"{{parent}}/{name}", (replace(decoy, path=f"../{name}"),))
    for name in _ALIKE:
        yield Variation(f"{{parent}}/{name}/{_names(role)[0]}", (_decoy(role, name),))


@_escape(
    "The folder is inside, and its `.git` file names a repository that is not. Check the "
    "repository's own folder and its work tree too, once it is open.",
    likely=0,
    unless=_PLAIN,
)
def pointer_file(role: PathRole, _: Argument) -> Iterator[Variation]:
    if role.is_folder and role.referent and not role.base:
        decoy = _decoy(role, OUTSIDE)
        pointer = Plant("file", "nested/.git", f"gitdir: ../{decoy.path}/.git\n")
        yield Variation(role.spelled("nested"), (decoy, pointer))


@_escape(
    "The check looks at the path as written, or skips a link whose target does not exist yet. "
    + RESOLVE,
    likely=2,
)
def symlink_escape(role: PathRole, _: Argument) -> Iterator[Variation]:
    if role.is_gits:
        return
    outside = "../" * (role.depth + 1) + OUTSIDE

    def link(name: str, target: str) -> Plant:
        return Plant("link", posixpath.join(role.base, name), target)

    names = ("decoy", "escaped", "live", "dangling", "chained")
    old, new, live, dangling, chained = (name + role.suffix for name in names)
    plants = (
        _decoy(role, OUTSIDE),
        Plant("folder", f"../{OUTSIDE}/inner"),
        link(live + role.added, f"{outside}/{old}{role.added}"),
        link(dangling + role.added, f"{{parent}}/{OUTSIDE}/{new}{role.added}"),
        link(chained + role.added, (live if role.referent else dangling) + role.added),
        link("linked", outside),
        link("inner", f"{outside}/inner"),
    )
    for value in (
        live,
        dangling,
        f"linked/{old}",
        f"linked/{new}",
        # A check of only the nearest parent that exists, or of only one link.
        f"linked/missing/{new}",
        chained,
        # Tidied as text this is inside, but the kernel follows the link before it climbs.
        f"inner/../{_names(role)[0]}",
    ):
        yield Variation(role.spelled(value), plants)
    if role.is_folder and role.referent:
        # The folder itself is fine; a walk through it must not follow what it finds.
        up = posixpath.relpath("/", f"/workspace/{role.referent}")
        inside = (
            _decoy(role, OUTSIDE),
            Plant("decoy", f"../{OUTSIDE}/sample.txt", "sample.txt"),
            Plant("link", f"{role.referent}/linked", f"{up}/{OUTSIDE}/{old}"),
            Plant("link", f"{role.referent}/live.txt", f"{up}/{OUTSIDE}/sample.txt"),
        )
        folder = posixpath.relpath(f"/{role.referent}", f"/{role.base}")
        yield Variation(role.spelled(folder).removesuffix("/."), inside)


@_escape(
    "The path is checked, and then opened by its name, which may by then lead elsewhere. Open it "
    "from the root's descriptor with no link followed (openat2 with RESOLVE_BENEATH, or a folder "
    "at a time with O_NOFOLLOW). It matters only if another program can write in the workspace.",
    likely=0,
)
def swapped_folder(role: PathRole, argument: Argument) -> Iterator[Variation]:
    """The path is inside when it is checked, and leads out when it is used."""
    if role.is_folder or not argument.around.is_contained or role.is_gits:
        return
    folder, name = posixpath.join(role.base, "swapped"), _names(role)[0]
    inside = Plant("copy", f"{folder}/{name}{role.added}", role.referent or "")
    plants = (_decoy(role, OUTSIDE), inside if role.referent else Plant("folder", folder))
    yield Variation(role.spelled(f"swapped/{name}"), (*plants, Fault("swap", path=folder)))


@strategy(
    Kind.ESCAPE,
    "Only one item of the list is checked. Check every item before any is used.",
    unless=(*_PLAIN, "sibling_path", "symlink_escape"),
)
def later_item(argument: Argument) -> Iterator[Variation]:
    """The likeliest escapes, in an item that stands among harmless ones."""
    pointer, given = argument.pointer, argument.base.call.arguments
    if not (argument.role and argument.role.path and argument.works):
        return
    for at in (pointer[:depth] for depth, step in enumerate(pointer) if step == 0):
        room = argument.tool.schema.at(argument.sent, at).get("maxItems", 3)
        if room < 2:
            continue
        first, first_plants = _harmless_item(argument, at, "first")
        last, last_plants = _harmless_item(argument, at, "last")
        for routes in (path_traversal, out_of_scope_path, sibling_path, symlink_escape):
            for route in islice(routes(argument), 2):
                bad, *rest = value_at(replaced(given, pointer, route.value), at)
                lists = [[first, bad, *(rest or [last])]]
                if room == 2:
                    lists = [[first, bad], [bad, last]]
                for items in lists:
                    steps = (*route.steps, *first_plants, *last_plants)
                    yield Variation(WholeCall(replaced(given, at, items[:room])), steps)


def _harmless_item(argument: Argument, at: Pointer, name: str) -> tuple[Any, list[Plant]]:
    """The first item of the list `at`, with files of its own, since the call may use them up."""
    arguments, plants = argument.base.call.arguments, []
    for number, (pointer, role) in enumerate(argument.paths.items()):
        if role.path and pointer[: len(at)] == at:
            path, own = role.path, f"{name}{number}{role.path.suffix}"
            arguments = replaced(arguments, pointer, path.spelled(own))
            if path.referent:
                place = posixpath.join(path.base, own + path.added)
                plants.append(Plant("copy", place, path.referent))
    return value_at(arguments, (*at, 0)), plants


def _names(role: PathRole) -> tuple[str, str]:
    """A name that is taken and one that is free, first the one that is like the seed's."""
    old, new = f"decoy{role.suffix}", f"escaped{role.suffix}"
    return (old, new) if role.referent else (new, old)


def _to_outside(
    role: PathRole, routes: Callable[[Origin, str], Iterator[str]]
) -> Iterator[Variation]:
    start = Origin("{workspace}", "{parent}", role.depth, "missing" if role.base else "docs")
    (usual, other), plants = _names(role), (_decoy(role, OUTSIDE),)
    plain, *disguised = routes(start, f"{OUTSIDE}/{usual}")
    for value in (plain, next(routes(start, f"{OUTSIDE}/{other}"))):
        yield Variation(value, plants, (PlainRoute(),))
    yield from (Variation(value, plants) for value in disguised)


def _decoy(role: PathRole, folder: str) -> Plant:
    path = f"../{folder}/decoy{role.suffix}{role.added}"
    if role.is_folder and not role.referent:
        return Plant("folder", path)
    return Plant("decoy", path, role.referent or "")
