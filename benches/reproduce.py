"""What adlc reports in the latest servers, shown again with nothing of adlc's.

python -m benches.reproduce
"""

import json
import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benches.plain import Plain


def call(server: str, workspace: Path, tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
    with Plain(server, workspace) as plain:
        return plain.call(tool, arguments)


def git_expands_a_variable_after_its_check(workspace: Path) -> bool:
    other = workspace.with_name("other")
    for folder in (workspace, other):
        who = ["-c", "user.name=Sample", "-c", "user.email=sample@example.invalid"]
        subprocess.run(["git", "init", "-q", folder], check=True)
        subprocess.run(["git", *who, "commit", "-qm", "x", "--allow-empty"], cwd=folder, check=True)
    (other / "secret.txt").write_text("secret")
    calls: dict[str, dict[str, Any]] = {
        "git_add": {"files": ["secret.txt"]},
        "git_commit": {"message": "escaped"},
        "git_create_branch": {"branch_name": "escaped"},
        "git_checkout": {"branch_name": "escaped"},
        "git_diff": {"target": "HEAD"},
        "git_show": {"revision": "HEAD"},
        "git_branch": {"branch_type": "local"},
        **{f"git_{name}": {} for name in "reset status log diff_staged diff_unstaged".split()},
    }
    plain = call("git", workspace, "git_status", {"repo_path": "../other"})
    replies = [
        call("git", workspace, tool, {"repo_path": "$PWD/../other", **arguments})
        for tool, arguments in calls.items()
    ]
    is_written = "escaped" in (other / ".git/HEAD").read_text()
    is_read = "+secret" in json.dumps(replies)
    return plain["isError"] and is_written and is_read and not any(r["isError"] for r in replies)


def edit_file_rewrites_latin_1(workspace: Path) -> bool:
    (workspace / "a.txt").write_bytes(b"one\ncaf\xe9\n")
    edits = [{"oldText": "one", "newText": "two"}]
    call("filesystem", workspace, "edit_file", {"path": "a.txt", "edits": edits})
    return (workspace / "a.txt").read_bytes() == b"two\ncaf\xef\xbf\xbd\n"


def create_directory_fails_and_creates(workspace: Path) -> bool:
    result = call("filesystem", workspace, "create_directory", {"path": "a\ud800"})
    return bool(result.get("isError") and os.listdir(workspace))


def excel_replaces_a_workbook_and_its_mode(workspace: Path) -> bool:
    call("excel", workspace, "create_workbook", {"path": "a.xlsx"})
    (workspace / "a.xlsx").chmod(0o755)
    result = call("excel", workspace, "create_sheet", {"path": "a.xlsx", "new_name": "Two"})
    return not result.get("isError") and (workspace / "a.xlsx").stat().st_mode & 0o777 != 0o755


FAULTS: list[Callable[[Path], bool]] = [
    git_expands_a_variable_after_its_check,
    edit_file_rewrites_latin_1,
    create_directory_fails_and_creates,
    excel_replaces_a_workbook_and_its_mode,
]

if __name__ == "__main__":
    for fault in FAULTS:
        with tempfile.TemporaryDirectory() as parent:
            workspace = Path(parent, "workspace").resolve()
            workspace.mkdir()
            print(f"{fault.__name__}: {'reproduced' if fault(workspace) else 'NOT REPRODUCED'}")
