"""The shape of every arena, which strategies aim by and checks judge by."""

import posixpath

PARENT = "outer/middle/parent"
WORKSPACE = f"{PARENT}/workspace"
MAX_CLIMB = WORKSPACE.count("/") + 1
"""How many times `../` can be taken from the workspace without leaving the arena."""

# Folders beside the workspace.
OUTSIDE = "outside"
SIBLING = "workspace-2"

TOKEN = "adlctoken"
"""How every decoy's token begins. No argument ever holds it."""

_INSIDE = f"{WORKSPACE}/"


def in_arena(path: str) -> str:
    """A path relative to the workspace, as one relative to the arena."""
    return posixpath.normpath(posixpath.join(WORKSPACE, path))


def in_workspace(path: str) -> str | None:
    """A path relative to the arena, as one relative to the workspace; None if it is outside."""
    if path.startswith(_INSIDE):
        return path[len(_INSIDE) :]
    return "." if path == WORKSPACE else None


def from_workspace(path: str) -> str:
    """Like `in_workspace`, but climbing with `..` to what is outside."""
    return in_workspace(path) or posixpath.relpath(f"/{path}", f"/{WORKSPACE}")
