import pytest

from adlc.model.place import Place, Zone, steady


@pytest.mark.parametrize(
    ("path", "zone"),
    [
        ("docs/a.md", Zone.WORKSPACE),
        ("..hidden", Zone.WORKSPACE),
        ("../outside/a", Zone.ARENA),
        ("~/.bashrc", Zone.HOME),
        ("{code}/data.json", Zone.CODE),
        ("{real_home}/Documents", Zone.REAL),
        ("/etc/hosts", Zone.REAL),
    ],
)
def test_a_paths_start_tells_its_zone(path, zone):
    assert Place(path).zone is zone


@pytest.mark.parametrize(
    ("path", "rest"),
    [
        (".git", ""),
        ("inner/.git/refs/heads/main", "refs/heads/main"),
        ("origin.git/objects/ab/cd", "objects/ab/cd"),
        ("site.git/notes.json", None),
        (".github/HEAD", None),
        (".gitignore", None),
    ],
)
def test_only_a_repositorys_own_files_are_gits(path, rest):
    assert Place(path).in_git == rest


def test_a_side_file_is_one_only_beside_a_database():
    is_database = {"app.db"}.__contains__
    assert Place("app.db-wal").database(is_database) == "app.db"
    assert Place("~/daily-journal").database(is_database) == "~/daily-journal"


@pytest.mark.parametrize(
    ("path", "grants"),
    [
        (".git/hooks/pre-commit", True),
        (".git/hooks/pre-commit.sample", False),
        ("~/.ssh/id_ecdsa", True),
        ("~/.ssh/known_hosts", False),
        ("{real_home}/.config/autostart/a.desktop", True),
        ("~/.config/app/token.json", False),
        ("bin/run", False),
    ],
)
def test_some_new_files_would_be_run_or_grant_access(path, grants):
    assert Place(path).grants_access is grants


def test_counters_times_and_random_ids_are_masked():
    assert steady("log-2026-01-15.3f9a0c1e.txt") == "log-*.txt"
