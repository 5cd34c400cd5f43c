"""`adlc snapshot`."""

import json
import os
from pathlib import Path
from typing import Any

import click

from adlc.cli.walk_options import take, walk_options
from adlc.model.errors import InputError
from adlc.model.ignore import PathRules
from adlc.model.outputs import obstacle_to_replacing
from adlc.model.snapshot import Snapshot

_FIELDS = ("kind", "size", "mode", "digest", "target")


@click.command("snapshot")
@click.argument("root", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
    help="Save the snapshot in this file, for `adlc diff`.",
)
@click.option("--json", "as_json", is_flag=True, help="Print every entry, as JSON.")
@walk_options
def command(root: Path, output: Path | None, as_json: bool, **walk: Any) -> None:
    """Hash a directory tree, and print its digest."""
    if output:
        _check_output(output, root, walk["ignore"])
    taken = take(root, **walk)
    if output:
        taken.save(output)
    click.echo(json.dumps(_document(taken)) if as_json else _summary(taken))


def _check_output(output: Path, root: Path, ignore: tuple[str, ...]) -> None:
    target = Path(os.path.realpath(output))
    is_inside = target.is_relative_to(root.resolve())
    if is_inside and not PathRules(ignore).for_file(os.path.relpath(target, root.resolve())):
        raise InputError(f"{output} is inside {root} and would show as a change; save it elsewhere")
    if cause := obstacle_to_replacing(target, "snapshot"):
        raise InputError(f"cannot save {output}: {cause}")
    if not target.parent.is_dir():
        raise InputError(f"cannot save {output}: there is no folder {target.parent}")


def _summary(taken: Snapshot) -> str:
    return f"{taken.digest}  {len(taken):,} {'entry' if len(taken) == 1 else 'entries'}"


def _document(taken: Snapshot) -> dict[str, object]:
    entries = {
        path: {field: getattr(entry, field) for field in _FIELDS} for path, entry in taken.items()
    }
    facts = {"algorithm": taken.algorithm, "ignore": taken.ignore, "digest": taken.digest}
    return {"format": 1, **facts, "entries": entries}
