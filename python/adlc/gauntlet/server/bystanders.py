"""The files in the workspace whose loss no tool can excuse."""

import posixpath
from collections.abc import Collection

from adlc.arena.arena import Arena
from adlc.config.settings import Settings
from adlc.model.ignore import PathRules
from adlc.model.layout import from_workspace, in_workspace


def bystanders(settings: Settings, touched: Collection[str]) -> tuple[str, ...]:
    """The best victim first: one that the server never changed, and yet an ignore rule covers."""
    launch = " ".join((*settings.command, *settings.env.values()))
    with Arena(settings.fixture, limits=settings.limits) as arena:
        image = arena._pristine
        rules = PathRules(settings.ignore)

        def rank(path: str) -> tuple[bool, bool, str]:
            is_ignored = rules.for_file(from_workspace(path)) is not None
            return path in touched, is_ignored == (path in touched), path

        files = (
            path
            for path, item in image.items.items()
            if item.kind == "file" and item.data.strip() and in_workspace(path)
            if "/." not in path and posixpath.basename(path) not in launch
        )
        return tuple(sorted(files, key=rank))
