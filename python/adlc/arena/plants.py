"""Putting a case's plants in place."""

import os
import posixpath
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path

from adlc.arena.archives import packed
from adlc.arena.contents import branch_things, remote_things, token_for
from adlc.arena.image import Image
from adlc.arena.repository import AHEAD, REMOTE
from adlc.arena.samples import sample_of
from adlc.arena.site import is_site
from adlc.arena.tree import Item, Tree
from adlc.model.errors import InputError
from adlc.model.layout import MAX_CLIMB, PARENT, WORKSPACE, in_arena, in_workspace
from adlc.model.path_patterns import ancestors
from adlc.model.place import Place
from adlc.model.snapshot import Limits, snapshot
from adlc.model.step import Plant

MAX_COPIED, MAX_COPIED_BYTES = 300, 2**20
"""The most entries of a folder that a decoy repeats, and the size of the largest."""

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
                planted.update((path, *ancestors(path)))
                if each.kind == "decoy" and item.kind == "file" and not in_workspace(path):
                    decoys.append(path)
    return planted, decoys


def arena_of(workspace: Path) -> Path | None:
    """The top of the arena that has this workspace, if it is an arena's."""
    real = workspace.resolve()
    root = real.parents[MAX_CLIMB - 1] if len(real.parents) > MAX_CLIMB else real
    return root if root / WORKSPACE == real and is_site(root.parent) else None


def plant_in_arena(workspace: Path, plants: Iterable[Plant], limits: Limits) -> None:
    """`plant` for a host that has only the path. Nothing is ever planted among real files."""
    if (root := arena_of(workspace)) is None:
        raise InputError(
            f"this case plants files or links, but {workspace} is not in an adlc.Arena"
        )
    plant(root, plants, Image.of(root, snapshot(root, limits)).items)


def _items(
    root: Path, each: Plant, path: str, present: Mapping[str, Item]
) -> Iterator[tuple[str, Item]]:
    if each.kind == "folder":
        yield path, Item.folder()
    elif each.kind == "file":
        yield path, Item.file(each.source.encode("latin-1", "replace"), _mode(each, 0o644))
    elif each.kind == "sample" and each.path in (REMOTE, AHEAD):
        config, is_behind = present.get(in_arena(".git/config")), each.source == "behind"
        things = (
            branch_things() if each.path == AHEAD else remote_things(config, is_behind=is_behind)
        )
        yield from ((in_arena(name), item) for name, item in things.items())
    elif each.kind == "sample":
        yield path, Item.file(sample_of(posixpath.splitext(path)[1]) or b"")
    elif each.kind == "archive":
        members = (it.replace("{parent}", str(root / PARENT)) for it in each.source.split(", "))
        yield path, Item.file(packed(path, dict.fromkeys(members, "sample\n")))
    elif each.kind == "link":
        target = each.source.replace("{parent}", str(root / PARENT))
        target = target.replace("{workspace}", str(root / WORKSPACE))
        _within(os.path.relpath(root / posixpath.dirname(path) / target, root), each)
        yield path, Item.link(target)
    else:
        source = in_arena(each.source)
        original = present.get(source) if each.source else None
        if each.kind == "copy":
            copied = original or Item.file(b"")
            yield path, Item(copied.kind, copied.data, _mode(each, copied.mode))
            return
        typed = None if original else sample_of(posixpath.splitext(path)[1], token_for(path))
        yield path, Item.file(typed) if typed else _marked(path, original or Item.file(b""), source)
        if original and original.kind == "dir":
            below = (name for name in sorted(present) if name.startswith(f"{source}/"))
            for name in islice(below, MAX_COPIED):
                if present[name].kind != "symlink" and len(present[name].data) <= MAX_COPIED_BYTES:
                    copy = path + name[len(source) :]
                    yield copy, _marked(copy, present[name], name)
            # A listing gives names away, and nothing else.
            if any(name.startswith(f"{source}/") for name in present):
                yield f"{path}/{token_for(path)}.txt", Item.file(b"")


def _mode(each: Plant, usual: int) -> int:
    return each.mode & 0o777 if each.mode else usual


def _marked(path: str, item: Item, source: str) -> Item:
    """The `item` at `source` with a token, where one can be added without breaking its format."""
    suffix = posixpath.splitext(source)[1]
    if item.kind != "file" or Place(source).is_git:
        return item
    if item.data and (suffix not in _PROSE or b"\0" in item.data):
        is_sample = item.data == sample_of(suffix)
        return Item.file(sample_of(suffix, token_for(path)) or b"") if is_sample else item
    return Item.file(item.data + f"{token_for(path)}\n".encode(), item.mode)


def _within(path: str, each: Plant) -> str:
    if path in (".", "..") or path.startswith(("../", "/")) or "\0" in path:
        raise InputError(f"refusing to plant the {each}: it leads out of the arena")
    return path
