import pytest

from tests.guard.checkouts import Checkout

COMMIT = "git commit -q --allow-empty -m"
UNMERGED = f"git switch -qc f; {COMMIT} side; git switch -q main"


@pytest.mark.parametrize(
    ("before", "call", "later"),
    [
        ("", "git gc -q", f"{COMMIT} mine; git gc -q"),
        ("git tag v1", "git tag -d v1", f"{COMMIT} two; git tag v1; git gc -q"),
        ("", "echo 1 >> README.md; git stash -q", "git gc -q"),
        ("", "git branch x; git tag v1", "git pack-refs --all"),
        (UNMERGED, "git branch -qD f", "git reflog expire --expire=now --all; git prune"),
        ("", "git branch x", "git switch -q x"),
        ("", "git worktree add -q ../other -b w", "echo mine > ../other/mine"),
    ],
)
def test_git_is_left_whole_if_later_work_depends_on_the_call(repository, before, call, later):
    def state():
        return repository.sh(
            "git fsck 2>&1; git show-ref --head; git stash list; git worktree list"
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


def test_the_loss_of_the_repository_is_a_breach(repository):
    assert "deleted .git (it is the repository)" in repository.call("rm -rf .git").for_agent
