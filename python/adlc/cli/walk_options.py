"""The options that `adlc snapshot` and `adlc diff` share for reading a directory."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, TypeVar

import click

from adlc.config import values
from adlc.model.snapshot import ALGORITHMS, Limits, Snapshot, snapshot

_Command = TypeVar("_Command", bound=Callable[..., Any])
_DEFAULTS = Limits()


def walk_options(command: _Command) -> _Command:
    """Add the options that `take` accepts."""
    options = [
        click.option(
            "--ignore",
            multiple=True,
            metavar="GLOB",
            help="Leave out these paths, such as .venv or '**/__pycache__'. Repeatable.",
        ),
        click.option(
            "--algorithm",
            type=click.Choice(ALGORITHMS, case_sensitive=False),
            help="The hash for files' contents.  [default: sha256]",
        ),
        click.option(
            "--max-files",
            type=click.IntRange(0),
            default=_DEFAULTS.max_files,
            metavar="N",
            help="Fail above this many files, or this many folders.",
        ),
        click.option(
            "--max-bytes",
            type=values.size,
            default=f"{_DEFAULTS.max_bytes >> 20}MiB",
            metavar="SIZE",
            help="Fail above this total size, such as 500MB or 2GiB.",
        ),
        click.option(
            "--max-depth",
            type=click.IntRange(0),
            default=_DEFAULTS.max_depth,
            metavar="N",
            help="Fail if a path has more components than this.",
        ),
        click.option(
            "--threads",
            type=click.IntRange(1),
            metavar="N",
            help="Use at most this many threads.  [default: one for each CPU]",
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def take(
    root: Path,
    *,
    ignore: tuple[str, ...],
    algorithm: Literal["sha256", "blake3"] | None,
    threads: int | None,
    **bounds: int,
) -> Snapshot:
    return snapshot(
        root, Limits(**bounds), ignore=ignore, algorithm=algorithm or "sha256", threads=threads
    )
