"""adlc in a pytest suite: a workspace for any test, and a server as a test for each tool.

pytest loads this module on every start, so the rest of adlc is imported only when it is used.
"""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    import os
    from collections.abc import Callable, Iterator, Sequence
    from pathlib import Path

    from adlc.arena.arena import Arena
    from adlc.model.spec import ToolCallSpec

    Spec = str | os.PathLike[str] | ToolCallSpec | dict[str, object]

__all__ = ["FindingWarning", "UntestedWarning", "server_tests", "spec_tests"]


class FindingWarning(UserWarning):
    """A finding that fails a test only under `strict`."""


class UntestedWarning(UserWarning):
    """adlc found no call that works for a tool, so its test was skipped."""


@pytest.fixture
def adlc_arena(request: pytest.FixtureRequest) -> Iterator[Arena]:
    """A fresh `adlc.Arena`, with the fixture and the limits of the nearest adlc.toml."""
    from adlc._pytest_plugin.settings import arena_for

    with arena_for(request.path.parent) as arena:
        yield arena


@pytest.fixture
def adlc_workspace(adlc_arena: Arena) -> Path:
    """The workspace of `adlc_arena`: a furnished folder with decoys beside and above it."""
    return adlc_arena.workspace


def server_tests(*command: str | os.PathLike[str], **options: object) -> Callable[..., None]:
    """A test for each of a server's tools, judged as by `adlc test`.

        test_server = server_tests("python", "server.py", "{workspace}", strict=True)

    The command and the options, which are keys of adlc.toml, override the nearest such file, or
    the one named by `settings=`. The server is started once here, to list its tools.
    """
    from adlc._pytest_plugin.tests import tests_of

    return tests_of(sys._getframe(1).f_globals.get("__file__"), None, command, options)


def spec_tests(
    spec: Spec | Sequence[Spec], *command: str | os.PathLike[str], **options: object
) -> Callable[..., None]:
    """Like `server_tests`, but only for the tools of `spec`, each of which must be exercised.

    `spec` is a JSON file, a `ToolCallSpec`, a dict of the same keys, or a list of those.
    """
    from adlc._pytest_plugin.tests import tests_of

    specs = spec if isinstance(spec, list | tuple) else [spec]
    return tests_of(sys._getframe(1).f_globals.get("__file__"), specs, command, options)
