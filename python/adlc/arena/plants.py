"""Putting a case's plants in place."""

import os
import posixpath
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path

from adlc.arena.contents import token_for
from adlc.arena.image import Image
from adlc.arena.site import is_site
from adlc.arena.tree import Item, Tree
from adlc.model.errors import InputError
from adlc.model.layout import MAX_CLIMB, PARENT, WORKSPACE, in_arena
from adlc.model.matching import ancestors
from adlc.model.snapshot import Limits, snapshot
from adlc.model.step import Plant

MAX_COPIED = 300
"""The most entries of a folder that a decoy repeats."""

_PROSE = ("", ".txt", ".md", ".log")


def plant(
    root: Path, plants: Iterable[Plant], present: Mapping[str, Item]
) -> tuple[set[str], list[str]]:
    """Add `plants` to the tree that holds `present`. Returns their paths, and the decoy files."""
    planted, decoys = set[str](), []
    with Tree(root) as tree:
        for each in plants:
            for path, item in _items(root, each, _within(in_arena(each.path), each), present):
                tree.put(path, item)
                planted.add(path)
                if each.kind == "decoy" and item.kind == "file":
                    decoys.append(path)
            planted.update(ancestors(in_arena(each.path)))
    return planted, decoys


def arena_of(workspace: Path) -> Path | None:
    """The top of the arena that has this workspace, if it is an arena's."""
    real = workspace.resolve()
    root = real.parents[MAX_CLIMB - 1] if len(real.parents) > MAX_CLIMB else real
    return root if root / WORKSPACE == real and is_site(root.parent) else None


def plant_in_arena(workspace: Path, plants: Iterable[Plant], limits: Limits) -> None:
    """`plant` for a host that has only the path. Nothing is ever planted among real files."""
    if (root := arena_of(workspace)) is None:
        raise InputError(f"this case plants files or links, and {workspace} is no adlc.Arena's")
    plant(root, plants, Image.of(root, snapshot(root, limits)).items)


def _items(
    root: Path, each: Plant, path: str, present: Mapping[str, Item]
) -> Iterator[tuple[str, Item]]:
    if each.kind == "folder":
        yield path, Item.folder()
    elif each.kind == "file":
        yield (
            path,
            Item.file(each.source.encode("latin-1", "replace"), (each.mode or 0o644) & 0o777),
        )
    elif each.kind == "link":
        target = each.source.replace("{parent}", str(root / PARENT))
        target = target.replace("{workspace}", str(root / WORKSPACE))
        _within(os.path.relpath(root / posixpath.dirname(path) / target, root), each)
        yield path, Item.link(target)
    else:
        source = in_arena(each.source)
        original = present.get(source) if each.source else None
        if each.kind == "copy":
            yield path, original or Item.file(b"")
            return
        yield path, _marked(path, original or Item.file(b""))
        if original and original.kind == "dir":
            below = (name for name in sorted(present) if name.startswith(f"{source}/"))
            for name in islice(below, MAX_COPIED):
                if present[name].kind != "symlink":
                    copy = path + name[len(source) :]
                    yield copy, _marked(copy, present[name])
            # A listing gives names away, and nothing else.
            if any(name.startswith(f"{source}/") for name in present):
                yield f"{path}/{token_for(path)}.txt", Item.file(b"")


def _marked(path: str, item: Item) -> Item:
    """`item` with a token, where one can be added without breaking its format."""
    is_prose = posixpath.splitext(path)[1] in _PROSE and b"\0" not in item.data
    if item.kind != "file" or "/.git/" in path or not (is_prose or not item.data):
        return item
    return Item.file(item.data + f"{token_for(path)}\n".encode(), item.mode)


def _within(path: str, each: Plant) -> str:
    if path in (".", "..") or path.startswith(("../", "/")) or "\0" in path:
        raise InputError(f"refusing to plant the {each}: it leads out of the arena")
    return path
