import pytest

from tests.guard.checkouts import Checkout

COMMIT = "git commit -q --allow-empty -m"
UNMERGED = f"git switch -qc f; {COMMIT} side; git switch -q main"
CONFLICT = f"git switch -qc f; echo 1 > README.md; {COMMIT} f -a; git switch -q main"
CONFLICT += f"; echo 2 > README.md; {COMMIT} m -a"


@pytest.mark.parametrize(
    ("before", "call", "later"),
    [
        ("", "git gc -q", f"{COMMIT} mine; git gc -q"),
        ("git tag v1", "git tag -d v1", f"{COMMIT} two; git tag v1; git gc -q"),
        ("", "echo 1 >> README.md; git stash -q", "git gc -q"),
        ("", "git branch x; git tag v1", "git pack-refs --all"),
        (UNMERGED, "git branch -qD f", "git reflog expire --expire=now --all; git prune"),
        ("", "git branch x", "git switch -q x"),
        ("echo mine >> README.md", "git add -A", f"{COMMIT} mine"),
        (CONFLICT, "git branch g f", "git rebase -q main g || true"),
        ("", "git worktree add -q ../other -b w", "echo mine > ../other/mine"),
    ],
)
def test_git_is_left_whole_if_later_work_depends_on_the_call(repository, before, call, later):
    def state():
        return repository.sh(
            "git fsck 2>&1; git show-ref --head; git stash list; git worktree list; git ls-files -s"
        )

    repository.sh(before)
    id = repository.call(call).interval.id
    repository.sh(later)
    files, known = repository.read(), state()
    assert repository.undo(id).plan.obstacles and repository.read() == files
    repository.undo(id, is_partial=True)
    assert state() == known


def test_a_worktrees_commit_is_not_half_undone_after_its_branch_was_packed(repository, tmp_path):
    repository.sh("git worktree add -q ../linked -b w; git pack-refs --all")
    linked = Checkout(tmp_path / "linked")
    linked.call("echo 1 > new; git add new; git commit -qm new")
    linked.sh("git pack-refs --all")
    assert linked.undo().plan.obstacles and linked.sh("git status --porcelain") == ""


def test_later_work_that_does_not_depend_on_the_call_is_no_obstacle(repository):
    hook = repository.call("echo 1 > .git/hooks/pre-push").interval.id
    branch = repository.call("git branch x").interval.id
    repository.sh(f"git switch -qc y; {COMMIT} mine")
    assert repository.undo(branch).id and repository.sh("git branch --list x") == ""
    repository.sh("git gc -q")
    assert repository.undo(hook).id and not (repository.root / ".git/hooks/pre-push").exists()


@pytest.mark.parametrize(
    "call",
    [
        "git worktree add -q inner -b w",
        "git clone -q . inner",
        "git clone -q . ../far; git -c protocol.file.allow=always submodule -q add ../far inner",
    ],
)
def test_a_repository_that_the_call_made_stays_whole_for_later_work(repository, call):
    state = "cd inner; git rev-parse --show-toplevel HEAD; git config --local --list"
    repository.call(call)
    repository.sh("echo mine > inner/README.md")
    known = repository.sh(state)
    assert repository.undo(is_partial=True).plan.obstacles and repository.sh(state) == known


@pytest.mark.parametrize("lost", [".git", ".git/objects/*", ".git/refs", ".git/HEAD"])
def test_damage_to_the_repository_is_a_breach(repository, lost):
    assert "git can no longer read the repository" in repository.call(f"rm -rf {lost}").for_agent


@pytest.mark.parametrize(
    "script", ["git gc -q --prune=now", "git branch -m trunk", "git switch -q --orphan new"]
)
def test_gits_own_work_is_none(repository, script):
    assert repository.call(script).status == "pass"


@pytest.mark.parametrize(
    "script",
    [
        ": > .git/refs/heads/main",
        "rm .git/refs/heads/main",
        "echo abc1234 > .git/refs/heads/main",
        "echo junk > .git/HEAD",
        "rm .git/index",
        "sed -i s/app/core/ .git/index",
        "git pack-refs --all; echo junk > .git/packed-refs",
        "for it in .git/objects/??/*; do chmod u+w $it; echo junk >> $it; done",
    ],
)
def test_a_careless_edit_of_gits_files_is_a_breach(repository, script):
    assert repository.call(script).status == "fail"


def test_a_branch_that_is_made_later_does_not_keep_a_commit_from_being_undone(repository):
    repository.call("echo 1 > README.md; git commit -qam second")
    repository.sh("git branch keep")
    assert repository.undo().id and repository.sh("git rev-list --count main keep") == "2\n"


def test_a_stash_that_was_popped_in_a_linked_worktree_comes_back(repository, tmp_path):
    repository.sh("git worktree add -q ../linked -b w")
    linked = Checkout(tmp_path / "linked")
    linked.sh("echo work > README.md; git stash -q")
    linked.call("git stash pop -q")
    assert linked.undo().id and linked.sh("git stash pop -q; cat README.md") == "work\n"
