import os
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from adlc import _native
from adlc.sandbox import exposed, supervisor
from adlc.sandbox.command import Command
from adlc.sandbox.confinement import landlock, named
from adlc.sandbox.exposed import ExposedFolders
from tests.sandbox.launching import confinement_named, output
from tests.support import write_tree

DAMAGE = """
cd "${1:-.}"
chmod 600 a.txt; rm b.txt; rm -r sub; echo more >> c.txt; mkdir -p new/deep
exit 0
"""


@pytest.fixture
def data(tmp_path):
    files = ["a.txt", "b.txt", "c.txt", "sub/d.txt"]
    write_tree(tmp_path, {"server.sh": DAMAGE, "Makefile": ""})
    folder = write_tree(tmp_path / "data", dict.fromkeys(files, "kept"))
    for name in files:
        (folder / name).chmod(0o644)
    return folder


@pytest.fixture
def watch(tmp_path):
    def watch(confinement, line="sh server.sh {project}/data", spared=(), **more):
        command = Command.parse(line.split(), project=tmp_path, **more)
        return ExposedFolders(command, named(confinement), spared)

    return watch


@pytest.fixture
def unguarded(monkeypatch):
    monkeypatch.setattr(landlock.Landlock, "weakness", lambda _: "no listener")


@pytest.mark.parametrize(
    ("line", "cwd"), [("sh server.sh {project}/data", None), ("sh ../server.sh", "data")]
)
def test_damage_is_prevented_or_else_foretold_and_told(start, confinement, data, watch, line, cwd):
    folders = watch(confinement.name, line, cwd=cwd)
    output(start(line.split(), confinement, cwd=cwd))
    mode = ["a.txt went from mode 644 to 600"]
    rest = ["b.txt was deleted", "c.txt was modified", "new was created", "sub was deleted"]
    told = {"bubblewrap": [], "landlock": [], "none": mode + rest}[confinement.name]
    assert folders.changes() == [f"{data}/{change}" for change in told]
    assert folders.changes() == []
    if confinement.name != "none":
        assert (folders.warning, (data / "a.txt").stat().st_mode & 0o777) == (None, 0o644)
    else:
        assert str(data) in folders.warning


def test_under_another_listener_the_server_runs_and_is_watched(start, data, watch):
    confinement = confinement_named("landlock")
    ours, theirs = socket.socketpair()

    def run():
        supervisor.obstacle.cache_clear()
        return watch("landlock"), start(["sh", "server.sh", "{project}/data"], confinement)

    try:
        with ours, theirs, ThreadPoolExecutor(1) as filtered:
            filtered.submit(_native.filter_calls, theirs.fileno(), False, True).result()
            supervisor.send_plan(ours, {"guarded": ["/"]})
            folders, server = filtered.submit(run).result()
    finally:
        supervisor.obstacle.cache_clear()
    output(server)
    assert str(data) in folders.warning
    assert folders.changes() == [f"{data}/a.txt went from mode 644 to 600"]


def test_variables_shell_code_and_a_tasks_folder_are_exposed_too(data, watch, tmp_path):
    in_code = Command.parse(["sh", "-c", "exec sh {project}/data/a.txt"], project=tmp_path)
    watches = [
        watch("none", "sh server.sh", env={"ROOT": "{project}/data"}),
        watch("none", "env ROOT={project}/data sh server.sh"),
        watch("none", "make"),
        ExposedFolders(in_code, named("none")),
    ]
    (data / "a.txt").unlink()
    assert [each.changes() for each in watches] == [[f"{data}/a.txt was deleted"]] * 4


def test_a_file_that_does_not_exist_yet_is_watched(data, watch):
    folders = watch("none", "sh server.sh {project}/data/new.db")
    write_tree(data, {"new.db": "", "other": ""})
    assert folders.changes() == [f"{data}/new.db was created"]


def test_a_server_that_has_only_the_workspace_draws_no_warning(data, watch):
    assert watch("none", "sh {project}/server.sh {workspace}", cwd="{workspace}").warning is None
    assert ExposedFolders(None, named("none")).changes() == []


def test_under_landlock_the_users_own_edits_are_not_blamed_on_the_server(data, watch, unguarded):
    confinement_named("landlock")
    for path in (data, data / "b.txt"):
        os.utime(path, (0, 0))
    folders = watch("landlock")
    (data / "a.txt").write_text("edited")
    (data / "b.txt").unlink()
    (data / "b.txt").touch(0o600)
    (data / "draft").touch(0o600)
    (data / "draft").replace(data / "c.txt")
    (data / "sub").rename(data / "moved")
    assert folders.changes() == []


def test_an_old_landlock_is_blamed_for_an_emptied_file(data, watch, unguarded, monkeypatch):
    monkeypatch.setattr(landlock, "version", lambda: 2)
    folders = watch("landlock")
    os.truncate(data / "a.txt", 0)
    assert folders.changes() == [f"{data}/a.txt was emptied"]


def test_what_adlc_writes_or_probes_is_spared_but_not_its_neighbours(data, watch):
    spared = [data / ".adlc/findings", data / "out/result.json", data / "a.txt"]
    folders = watch("none", spared=spared)
    names = [".adlc/findings/a.json", "out/result.json", "a.txt", "a.txt-wal", "out/stray"]
    write_tree(data, dict.fromkeys(names, "new"))
    assert folders.changes() == [f"{data}/out/stray was created"]


def test_a_large_folder_is_watched_from_the_top_and_the_warning_says_so(data, watch, monkeypatch):
    assert "Only" not in watch("none").warning
    monkeypatch.setattr(exposed, "MAX_ENTRIES", 10)
    write_tree(data, {f"node_modules/{number}": "" for number in range(20)})
    folders = watch("none")
    assert "Only the 10 entries" in folders.warning
    (data / "sub/d.txt").unlink()
    assert folders.changes() == [f"{data}/sub/d.txt was deleted"]


def test_many_changes_are_counted(data, watch):
    folders = watch("none")
    write_tree(data, {f"new-{number}": "" for number in range(25)})
    assert folders.changes()[20:] == ["5 more changes were made to real files"]


def test_a_report_is_spared_under_another_name_of_its_folder(data, watch, tmp_path):
    # A folder that has moved keeps its identity, as one does that is mounted twice.
    reports = write_tree(tmp_path / "reports", {"adlc.json": ""})
    folders = watch("none", spared=[reports / "adlc.json"])
    moved = reports.rename(data / "reports")
    folders.changes()
    write_tree(moved, {"adlc.json": "new", "other.txt": ""})
    assert folders.changes() == [f"{moved}/other.txt was created"]
