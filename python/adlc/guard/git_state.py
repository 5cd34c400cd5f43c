"""git's refs, logs, index and objects depend on each other. When may some of them go back?"""

import os
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress

from adlc._native import Entry
from adlc.model.history import PathChange, is_folder
from adlc.model.place import Place

_OBJECT = r"objects/([\da-f]{2}/[^/]+|pack/[^/]+-[\da-f]{40,}\.\w+)|lfs/objects/.+"
_INDEPENDENT = r"(hooks|info|objects|lfs)(/.*)?|config|description"


def is_git_object(path: str, entry: Entry | None) -> bool:
    return not is_folder(entry) and Place(path).is_in_git(_OBJECT)


def by_repository(paths: Iterable[str]) -> dict[str, list[str]]:
    """Those that are part of a repository's state, by what stands before its `.git`."""
    found = defaultdict(list)
    for place in map(Place, paths):
        if place.is_git and not place.is_in_git(_INDEPENDENT):
            found[place.work_tree].append(place.path)
    return found


def later_dependence(
    work_tree: str,
    steps: Mapping[str, PathChange],
    later: Collection[PathChange],
    absolute: Callable[[str], str],
) -> Iterator[str]:
    """Why these `steps` would not give back the old state, after the `later` changes."""
    indexes = (path for path, it in steps.items() if path.endswith("/index") and not it.is_noise)
    heads = {it.removesuffix("index") + name for it in indexes for name in ("HEAD", "logs/HEAD")}
    for change in later:
        place = Place(change.path)
        if not place.is_git or place.work_tree != work_tree:
            continue
        is_pruned = change.before and not change.after and is_git_object(place.path, change.before)
        # A ref is gone once it is packed, which may look as if it had been put back.
        was_packed = change.path not in steps and place.is_in_git("packed-refs")
        is_moved = change.before and change.after
        if is_pruned or was_packed:
            yield "git has packed or pruned since, as `git gc` does"
        elif change.path in heads or (heads and is_moved and place.is_in_git("refs/heads/.+")):
            yield "a branch has moved since, so the old index would take that back"
        elif place.is_in_git("HEAD|rebase-(merge|apply)/head-name|BISECT_START"):
            branch = "/" + _line_of(absolute(change.path)).removeprefix("ref: ")
            if any(path.endswith(branch) for path in steps):
                yield f"{branch[1:]} has come into use since"
    for path, step in steps.items():
        if not step.after and Place(path).is_in_git("worktrees/[^/]+/gitdir"):
            link = os.path.normpath(os.path.join(absolute(path), "..", _line_of(absolute(path))))
            if os.path.lexists(link) and link not in map(absolute, steps):
                yield f"the worktree {os.path.dirname(link)} needs it; see `git worktree remove`"


def _line_of(file: str) -> str:
    with suppress(OSError), open(os.open(file, os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as opened:
        return os.fsdecode(opened.readline(4_096)).strip()
    return ""
