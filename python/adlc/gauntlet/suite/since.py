"""The lines that a branch has changed, as git tells them.

They differ from the merge base, committed or not. A deletion counts for the lines on both sides of
it, and a rename for none.
"""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from adlc.model.errors import InputError

_HUNK = re.compile(rb"@@ -\S+ \+(\d+)(?:,(\d+))? @@")
# Each of these overrides something that a user's configuration may ask for.
_DIFF = (
    *("diff", "--unified=0", "--inter-hunk-context=0", "--find-renames", "-l0", "--text"),
    *("--no-color", "--no-ext-diff", "--no-textconv", "--no-relative", "--ignore-cr-at-eol"),
    *("--diff-algorithm=myers", "--indent-heuristic", "--src-prefix=a/", "--dst-prefix=b/"),
)
_PYTHON = "*.py"


def changed_lines(ref: str, folder: Path) -> dict[str, frozenset[int]]:
    """By real path, the lines of Python files that differ from the merge base of `ref` and HEAD.

    Work that is not committed counts, and so do files that git does not track yet.
    """
    top = _git(folder, "rev-parse", "--show-toplevel", or_else="--since needs a git repository")
    root = Path(os.fsdecode(top.removesuffix(b"\n")))
    changed = _lines_in(_diff(root, _merge_base(ref, root)))
    return {os.path.realpath(root / name): frozenset(lines) for name, lines in changed.items()}


def _merge_base(ref: str, root: Path) -> str:
    shallow = _git(root, "rev-parse", "--is-shallow-repository").strip() == b"true"
    advice = (
        "; this clone is shallow, so fetch its history (for actions/checkout, `fetch-depth: 0`)"
        if shallow
        else ""
    )
    commit = _git(
        root,
        *("rev-parse", "--quiet", "--verify", "--end-of-options", f"{ref}^{{commit}}"),
        or_else=f"--since {ref}: git knows no such branch, tag or commit{advice}",
    )
    base = _git(
        root,
        *("merge-base", commit.decode().strip(), "HEAD"),
        or_else=f"--since {ref}: it has no commit in common with HEAD{advice}",
    )
    return base.decode().strip()


def _diff(root: Path, base: str) -> bytes:
    """Untracked files are added to a copy of the index, so that a plain `mv` is a rename too."""
    index = root / os.fsdecode(_git(root, "rev-parse", "--git-path", "index").removesuffix(b"\n"))
    untracked = _git(root, "ls-files", "-z", "--others", "--exclude-standard", "--", _PYTHON)
    with tempfile.TemporaryDirectory(prefix="adlc-since-") as scratch:
        copy = {"GIT_INDEX_FILE": os.path.join(scratch, "index")}
        with suppress(FileNotFoundError):
            # With its time, by which git tells the entries that it must check again.
            shutil.copy2(index, copy["GIT_INDEX_FILE"])
        if untracked:
            _git(
                root,
                *("--literal-pathspecs", "-c", "core.splitIndex=false", "add", "--intent-to-add"),
                *("--pathspec-from-file=-", "--pathspec-file-nul"),
                given=untracked,
                # `add` stores an empty blob, and the repository may be read-only.
                variables=copy | {"GIT_OBJECT_DIRECTORY": scratch},
            )
        return _git(root, "-c", "core.quotePath=true", *_DIFF, base, "--", _PYTHON, variables=copy)


def _lines_in(diff: bytes) -> dict[str, set[int]]:
    changed: dict[str, set[int]] = {}
    name, in_header = None, False
    for line in diff.split(b"\n"):
        if line.startswith(b"diff --git "):
            name, in_header = None, True
        elif in_header and line.startswith(b"+++ "):
            name, in_header = _name_in(line[4:]), False
        elif name and (hunk := _HUNK.match(line)):
            start, count = int(hunk[1]), int(hunk[2] or 1)
            # Where lines were only removed, `start` is the line before them.
            changed.setdefault(name, set()).update(range(max(start, 1), start + (count or 2)))
    return changed


def _name_in(header: bytes) -> str | None:
    name = header.removesuffix(b"\t")
    if name.startswith(b'"'):
        name = name[1:-1].decode("unicode_escape").encode("latin-1")
    return os.fsdecode(name[2:]) if name.startswith(b"b/") else None


def _git(
    folder: Path,
    *arguments: str,
    or_else: str = "--since: git failed",
    given: bytes = b"",
    variables: Mapping[str, str] | None = None,
) -> bytes:
    kept = {
        name: value
        for name, value in os.environ.items()
        if name != "GIT_DIFF_OPTS" and not name.endswith("_PATHSPECS")
    }
    try:
        done = subprocess.run(
            ["git", *arguments],
            cwd=folder,
            env={**kept, **(variables or {})},
            input=given,
            capture_output=True,
            check=False,
        )
    except OSError as error:
        raise InputError(f"--since needs git, which could not be run: {error.strerror}") from None
    if done.returncode:
        raise InputError(f"{or_else}\n{done.stderr.decode(errors='replace')}".strip())
    return done.stdout
