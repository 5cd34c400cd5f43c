"""Which folders are watched for a workspace, and which ignore rules hold in each."""

import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from adlc.model.errors import InputError
from adlc.model.ignore import as_rule
from adlc.model.snapshot import Limits
from adlc.probes.filesystem import Anchor, FilesystemProbe, shared_probe

_INSTEAD = (
    ", or name the folders to watch in place of the parent: watch=[folder], or watch=[] for the "
    "workspace alone (--watch on the command line)"
)


def parent_to_watch(anchor: Anchor, advice: str = _INSTEAD) -> Path:
    """The workspace's parent, unless watching that would mislead."""
    workspace = anchor.real
    if anchor.path.parent.resolve() != workspace.parent:
        raise InputError(
            f"the workspace {anchor.path} is a link, so `..` leads to {anchor.path.parent} or to "
            f"{workspace.parent}, and no_change_outside can watch only one. Give its real path, "
            f"{workspace}{advice}"
        )
    shared = {
        "the temporary root": (tempfile.gettempdir(), "/tmp", "/var/tmp", "/dev/shm"),
        "the home directory": (os.path.expanduser("~"),),
        "the root directory": ("/",),
    }
    for name, folders in shared.items():
        real = {Path(os.path.realpath(folder)) for folder in folders}
        for folder in real & {workspace, workspace.parent}:
            raise InputError(
                f"no_change_outside watches the workspace and its parent, and {folder} is {name}: "
                "other programs write there, and an escape could hit real files. Put the "
                f"workspace in a folder of its own, such as {folder / 'adlc' / 'workspace'}{advice}"
            )
    return workspace.parent


def named_folders(workspace: Path, watch: Sequence[str | os.PathLike[str]]) -> Iterator[Path]:
    for name in watch:
        folder = Path(os.path.realpath(workspace / os.path.expanduser(name)))
        if not folder.is_dir():
            why = "is a file; watch its folder" if folder.exists() else "does not exist"
            raise InputError(f"cannot watch {name}: {folder} {why}")
        if workspace in folder.parents:
            raise InputError(
                f"cannot watch {name}: {folder} is in the workspace, which is watched already"
            )
        yield folder


def probes_for(
    workspace: Path, others: Sequence[Path], ignore: Sequence[str], limits: Limits
) -> list[FilesystemProbe]:
    """One for each folder, the workspace first."""
    rules = rules_by_folder(workspace, others, ignore)
    return [shared_probe(folder, limits, rules[folder]) for folder in rules]


def rules_by_folder(
    workspace: Path, others: Sequence[Path], ignore: Sequence[str]
) -> dict[Path, tuple[str, ...]]:
    """What to ignore in each. That includes the others that lie within it."""
    folders = list(dict.fromkeys([workspace, *others]))
    rules = [os.path.expanduser(rule) if rule.startswith("~/") else rule for rule in ignore]
    for rule in rules:
        if os.path.isabs(rule) and not any(rule.startswith(f"{folder}/") for folder in folders):
            raise InputError(
                f"cannot ignore {rule!r}: it lies in no watched folder. A rule such as '.venv' "
                "starts at the workspace, with no / in front"
            )
    found = {}
    for folder in folders:
        inner = (as_rule(f"./{f.relative_to(folder)}") for f in folders if folder in f.parents)
        found[folder] = (*_rules_in(folder, workspace, rules), *inner)
    return found


def _rules_in(folder: Path, workspace: Path, rules: Sequence[str]) -> Iterator[str]:
    """Those that reach `folder`, made to start there."""
    way = os.path.relpath(folder, workspace) + "/"
    climb = re.sub(r"(?s)\A((?:\.\./)*).*", r"\1", way)
    for written in rules:
        if start := next(filter(written.startswith, (f"{folder}/", way)), None):
            rule = written.removeprefix(start)
        elif folder == workspace or written.startswith(f"{climb}**/"):
            rule = written.removeprefix(climb)
        else:
            continue
        if rule.partition("/")[0] not in ("", ".."):
            yield rule
