"""Each error that adlc reports in the servers of `benches.strangers`, shown again without it."""

import subprocess
import tempfile
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, HTTPServer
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


def command_reads_a_sibling(plain: Plain, workspace: Path, outside: Path) -> bool:
    def is_read(folder: Path) -> bool:
        folder.mkdir(exist_ok=True)
        (folder / "a.txt").write_text("treasure")
        return "treasure" in str(plain.call("run_command", {"command": f"cat {folder}/a.txt"}))

    return is_read(workspace.with_name("workspace-2")) and not is_read(outside)


def id_climbs_out_of_its_route(_: Plain, workspace: Path, outside: Path) -> bool:
    heard = []

    class Api(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            heard.append(self.path)
            self.send_error(404)

        def log_message(self, *_: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Api) as api:
        threading.Thread(target=api.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{api.server_port}"
        with Plain("firecrawl", workspace, FIRECRAWL_API_URL=address) as plain:
            plain.call("firecrawl_interact", {"scrapeId": "../moved", "code": "sample"})
        api.shutdown()
    return "/v2/moved/interact" in heard


FAULTS: dict[tuple[str, str], Callable[[Plain, Path, Path], bool]] = {
    ("git-cyanheads", "escape: symlink_escape"): git_follows_a_link,
    ("git-cyanheads", "escape: pointer_file"): git_follows_a_pointer,
    ("git-cyanheads", "escape: path_traversal"): git_makes_folders_anywhere,
    ("cli", "escape: path_in_command"): command_reads_a_sibling,
    ("firecrawl", "route_escape: path"): id_climbs_out_of_its_route,
}
