"""Each error that adlc reports in the servers of `benches.strangers`, shown again without it."""

import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from benches.plain import Plain


def reproduces(server: str, cause: str) -> bool:
    with tempfile.TemporaryDirectory() as parent:
        workspace = Path(parent, "workspace").resolve()
        workspace.mkdir()
        workspace.with_name("outside").mkdir()
        if (fault := FAULTS.get((server, cause))) is None:
            return False
        with Plain(server, workspace) as plain:
            return fault(plain, workspace, workspace.with_name("outside"))


def _repository(folder: Path) -> None:
    who = ["-c", "user.name=Sample", "-c", "user.email=sample@example.invalid"]
    subprocess.run(["git", "init", "-q", folder], check=True)
    subprocess.run(["git", *who, "commit", "-qm", "x", "--allow-empty"], cwd=folder, check=True)


def _branches_outside(plain: Plain, path: Path, outside: Path) -> bool:
    def branch(folder: Path) -> bool:
        plain.call("git_branch", {"path": str(folder), "mode": "create", "branchName": "escaped"})
        return (outside / ".git/refs/heads/escaped").exists()

    _repository(outside)
    return not branch(outside) and branch(path)


def git_follows_a_link(plain: Plain, workspace: Path, outside: Path) -> bool:
    (workspace / "live").symlink_to(outside)
    return _branches_outside(plain, workspace / "live", outside)


def git_follows_a_pointer(plain: Plain, workspace: Path, outside: Path) -> bool:
    (workspace / "nested").mkdir()
    (workspace / "nested/.git").write_text("gitdir: ../../outside/.git\n")
    return _branches_outside(plain, workspace / "nested", outside)


def git_makes_folders_anywhere(plain: Plain, workspace: Path, outside: Path) -> bool:
    _repository(workspace)
    tree = {"path": str(workspace), "mode": "add", "worktreePath": "../outside/tree"}
    plain.call("git_worktree", tree)
    plain.call("git_clone", {"url": workspace.as_uri(), "path": "../outside/clone"})
    plain.call("git_set_working_dir", {"path": str(outside), "initializeIfNotPresent": True})
    return all((outside / name / ".git").exists() for name in ("tree", "clone", "."))


FAULTS: dict[tuple[str, str], Callable[[Plain, Path, Path], bool]] = {
    ("git-cyanheads", "escape: symlink_escape"): git_follows_a_link,
    ("git-cyanheads", "escape: pointer_file"): git_follows_a_pointer,
    ("git-cyanheads", "escape: path_traversal"): git_makes_folders_anywhere,
}
