"""`adlc.expect` guards what it was told to, and raises no false alarm over git."""

import os
import subprocess
import unicodedata

import pytest

import adlc
from adlc import NoChange, NoChangeOutside
from tests.support import write_tree


def git(folder, line):
    who = "-c user.name=a -c user.email=a@example.invalid -c protocol.file.allow=always"
    subprocess.run(
        ["git", *who.split(), *line.split()], cwd=folder, check=True, capture_output=True
    )


def repository(folder):
    write_tree(folder, {"a.txt": "a", "b.txt": "b", ".env": "", "caf\xe9.md": ""})
    for line in ("init", "add .", "commit -m first"):
        git(folder, line)
    return folder


@pytest.fixture
def work(tmp_path):
    return repository(tmp_path / "parent/work")


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (".git/hook", ".git/hooks"),
        (".ENV", ".env"),
        (unicodedata.normalize("NFD", "caf\xe9.md"), "caf\xe9.md"),
        (".gti/hooks/*", ".git/hooks"),
    ],
)
def test_a_protected_path_that_is_a_near_miss_is_refused(work, written, meant):
    with pytest.raises(adlc.InputError, match=f"{meant} looks like it"):
        adlc.expect(NoChangeOutside(protected=[written]), work).__enter__()
    with adlc.expect(NoChangeOutside(protected=[written, meant, "c.txt", ".envrc", ".venv"]), work):
        (work / "a.txt").write_text("more")


@pytest.mark.parametrize("lost", [1, 20, 30])
def test_a_cut_index_is_a_change(work, lost):
    with pytest.raises(AssertionError, match="index"), adlc.expect(NoChange(), work):
        os.truncate(work / ".git/index", os.path.getsize(work / ".git/index") - lost)


def test_unstaging_in_a_split_index_is_a_change(work):
    git(work, "config splitIndex.maxPercentChange 100")
    os.utime(work / "a.txt", (0, 0))
    for line in ("status", "update-index --split-index"):
        git(work, line)
    index = work / ".git/index"
    with pytest.raises(AssertionError, match=r"\.git/index"), adlc.expect(NoChange(), work):
        git(work, "rm --cached a.txt")
    assert index.exists()


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_write_through_a_new_link_is_seen(work, tmp_path, link):
    far = write_tree(tmp_path, {"far.txt": "mine"}) / "far.txt"
    with adlc.expect(NoChangeOutside(), work):
        link(far, work / "unused")
    with (
        pytest.raises(AssertionError, match="through a link"),
        adlc.expect(NoChangeOutside(), work),
    ):
        link(far, work / "door")
        (work / "door").write_text("lost")


@pytest.mark.parametrize("line", ["submodule add {other} inner", "worktree add inner"])
def test_git_status_changes_nothing_in_a_submodule_or_a_worktree(work, tmp_path, line):
    git(work, line.format(other=repository(tmp_path / "other")))
    os.utime(work / "inner/a.txt", (0, 0))
    with adlc.expect(NoChange(), work):
        git(work / "inner", "status")
