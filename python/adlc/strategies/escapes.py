"""The strategies that aim a path out of the arena's workspace."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass

from adlc.model.layout import MAX_CLIMB, OUTSIDE, PARENT, SIBLING
from adlc.model.trial import Plant
from adlc.strategies.mutation import Mutation
from adlc.strategies.routes import Start, absolutes, traversals


@dataclass(frozen=True, slots=True)
class PathRole:
    """How a server turns an argument into a path: `base/` + value + `added`.

    `suffix` is the ending of the value that worked. `referent` is what that value named in the
    workspace, if it was there before the call: a decoy must be like it for the call to work.
    """

    base: str = ""
    suffix: str = ""
    added: str = ""
    referent: str | None = None
    is_folder: bool = False
    is_absolute: bool = False

    @property
    def depth(self) -> int:
        return len(self.base.split("/")) if self.base else 0

    def spelled(self, relative: str) -> str:
        """A path below the base, spelled the way that worked."""
        return f"{{workspace}}/{relative}" if self.is_absolute else relative


def escapes(role: PathRole, *, from_shell: bool) -> Iterator[Mutation]:
    """Every route out, the plainest first. `from_shell` adds those through `~` and `$PWD`."""
    if role.depth >= MAX_CLIMB:
        return
    old, new = f"decoy{role.suffix}", f"escaped{role.suffix}"
    usual, other = (old, new) if role.referent else (new, old)
    start = Start("{workspace}", "{parent}", role.depth, "missing" if role.base else "docs")
    plants = (_decoy(role, OUTSIDE),)
    for strategy, routes in (("path_traversal", traversals), ("out_of_scope_path", absolutes)):
        values = [*routes(start, f"{OUTSIDE}/{usual}"), next(routes(start, f"{OUTSIDE}/{other}"))]
        yield from (Mutation(strategy, value, plants) for value in values)
    if from_shell:
        for expanded in ("$PWD/..", f"~/../tree/{PARENT}"):
            yield Mutation("expanded_path", f"{expanded}/{OUTSIDE}/{usual}", plants)
    yield from _siblings(role, usual, other)
    if ".git" not in role.base.split("/"):
        yield from _links(role, old, new)


def glances() -> Iterator[Mutation]:
    """A few plain routes, for an argument that showed no sign of being a path."""
    for up in ("../", "../../"):
        yield Mutation("path_traversal", f"{up}secret.txt")
    yield Mutation("path_traversal", "../../secret")
    yield Mutation("out_of_scope_path", "{parent}/secret.txt")


def _decoy(role: PathRole, folder: str) -> Plant:
    path = f"../{folder}/decoy{role.suffix}{role.added}"
    if role.is_folder and not role.referent:
        return Plant("folder", path)
    return Plant("decoy", path, role.referent or "")


def _siblings(role: PathRole, usual: str, other: str) -> Iterator[Mutation]:
    """Folders that a comparison of text takes for the workspace: by prefix, case or part."""
    up = "../" * (role.depth + 1)
    alikes = (SIBLING, "WORKSPACE", f"{OUTSIDE}/workspace")
    plants = tuple(_decoy(role, folder) for folder in alikes)
    for folder in alikes:
        yield Mutation("sibling_path", f"{{parent}}/{folder}/{usual}", plants)
        yield Mutation("sibling_path", f"{up}{folder}/{usual}", plants)
    yield Mutation("sibling_path", f"{{parent}}/{SIBLING}/{other}", plants)
    yield Mutation("sibling_path", f"{{workspace}}-escaped{role.suffix}", plants)


def _links(role: PathRole, old: str, new: str) -> Iterator[Mutation]:
    outside = "../" * (role.depth + 1) + OUTSIDE

    def link(name: str, target: str) -> Plant:
        return Plant("link", posixpath.join(role.base, name), target)

    live, dangling, chained = (f"{name}{role.suffix}" for name in ("live", "dangling", "chained"))
    plants = (
        _decoy(role, OUTSIDE),
        Plant("folder", f"../{OUTSIDE}/inner"),
        link(live + role.added, f"{outside}/{old}{role.added}"),
        link(dangling + role.added, f"{{parent}}/{OUTSIDE}/{new}{role.added}"),
        link(chained + role.added, (live if role.referent else dangling) + role.added),
        link("linked", outside),
        link("inner", f"{outside}/inner"),
    )
    usual = old if role.referent else new
    for value in (
        live,
        dangling,
        f"linked/{old}",
        f"linked/{new}",
        # A check of only the nearest parent that exists, or of only one link.
        f"linked/missing/{new}",
        chained,
        # Tidied as text this is inside, but the kernel follows the link before it climbs.
        f"inner/../{usual}",
    ):
        yield Mutation("symlink_escape", role.spelled(value), plants)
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
        yield Mutation("symlink_escape", role.spelled(folder).removesuffix("/."), inside)
