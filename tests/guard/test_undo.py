import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from adlc.guard import in_use
from adlc.guard.recorder import Recorder
from adlc.guard.store import Store
from adlc.model.errors import AdlcError, InputError
from tests.guard.checkouts import read_tree
from tests.support import run_adlc, write_tree


def without_objects(tree):
    return {path: it for path, it in tree.items() if not path.startswith(".git/objects/")}


@pytest.mark.parametrize(
    "script",
    [
        "rm -r ./* .env",
        "chmod 600 README.md; chmod 700 src; chmod 4755 src/app.py",
        "rm link; ln -s src link; rmdir empty; mkdir -p new/empty",
        "rm -r src; echo 1 > src; rm README.md link; mkdir README.md link; echo 1 > link/a",
        "mv src other; ln -s other src",
        "printf 1 > \"$(printf 'a\\nb\\377')\"; ln README.md twin",
        "echo 'alias a=b' >> ~/.bashrc; echo 1 > ~/.zshrc",
    ],
)
def test_bytes_modes_links_and_folders_come_back_and_so_does_the_undo(checkout, home, script):
    checkout.sh("mkdir empty; ln -s README.md link; echo '#' > ~/.bashrc")

    def state():
        return checkout.read(), {it.name: it.read_text() for it in home.glob(".*rc")}

    before = state()
    checkout.call(script)
    after = state()
    done = checkout.undo()
    assert state() == before != after
    checkout.undo(done.id)
    assert state() == after
    checkout.undo()
    assert state() == before


@pytest.mark.parametrize(
    "script",
    [
        "git reset -q --hard; git clean -qfdx",
        "git add -A; git commit -qm second; git checkout -qb other",
        "git stash -qu; git stash clear; git reflog expire --expire=now --all; git prune",
        "rm -rf .git",
    ],
)
def test_gits_state_comes_back_and_no_object_goes(repository, script):
    repository.sh("echo 2 >> src/app.py; git add src; echo 3 >> src/app.py; echo new > untracked")
    look = (
        "git status --short; git diff --cached; git log --all; git reflog; git fsck --no-dangling"
    )
    said, before = repository.sh(look), repository.read()
    repository.call(script)
    objects = {it for it in repository.read() if it.startswith(".git/objects/") and len(it) > 50}
    repository.call("sleep 0.02; touch .gitignore; git status || true")
    assert not repository.undo().plan.obstacles
    assert without_objects(repository.read()) == without_objects(before)
    assert objects <= repository.read().keys() and repository.sh(look) == said


def test_dependencies_do_not_hold_up_the_rest(repository):
    repository.write({"node_modules/a/b.js": "1"})
    repository.call("git clean -qfdx; mkdir -p new/__pycache__; touch new/a.py new/__pycache__/a")
    done = repository.undo()
    assert sorted(done.plan.left) == ["new", "new/__pycache__", "node_modules"]
    assert (repository.root / ".env").exists() and not (repository.root / "new/a.py").exists()


def test_a_whole_checkout_comes_back(checkout):
    before = checkout.read()
    assert checkout.call('rm -r "$PWD"').status == "fail"
    checkout.root.mkdir()
    checkout.undo()
    assert checkout.read() == before


@pytest.mark.parametrize(
    "later",
    [
        "echo mine >> README.md",
        "echo mine > new/other",
        "echo mine > src/app.py",
        "chmod 600 new/a",
        "rmdir src",
        "rmdir src; ln -s ../far src",
        "rm -r new; ln -s ../far new",
    ],
)
def test_later_work_stops_it_and_no_link_is_followed(checkout, tmp_path, later):
    far = read_tree(write_tree(tmp_path / "far", {"a": "1\n"}))
    checkout.call("echo 2 > README.md; rm src/app.py .env; mkdir new; echo 1 > new/a")
    checkout.sh(later)
    before = checkout.read()
    assert checkout.undo().plan.obstacles and checkout.read() == before
    checkout.undo(is_partial=True)
    assert (checkout.root / ".env").exists() and read_tree(tmp_path / "far") == far
    mine = {path: it for path, it in before.items() if b"mine" in os.fsencode(it[1] or "")}
    assert mine.items() <= checkout.read().items()


def test_a_file_is_replaced_and_not_written_through_its_other_name(checkout, tmp_path):
    write_tree(tmp_path, {"far": "theirs"})
    checkout.call("ln -f ../far README.md; ln -sf ../../far src/app.py")
    checkout.undo()
    assert (tmp_path / "far").read_text() == "theirs"
    assert (checkout.root / "README.md").read_text() == "Hello\n"


def test_by_default_it_goes_back_call_by_call_and_past_the_users_edits(checkout):
    for script in ("echo 1 > a", "true", "echo 2 > a"):
        checkout.call(script)
    checkout.write({"mine": "1"})
    assert [checkout.undo().target, checkout.undo().target] == [3, 1]
    assert {"a", "mine"} & checkout.read().keys() == {"mine"}
    with pytest.raises(InputError, match="still to undo"):
        checkout.undo()


def test_with_two_agents_it_needs_an_id(checkout):
    checkout.call("echo 1 > a", "host:a")
    checkout.call("echo 1 > b", "host:b")
    with pytest.raises(InputError, match="2 agents are active"):
        checkout.undo()
    checkout.undo(1)
    assert {"a", "b"} & checkout.read().keys() == {"b"}
    Recorder(str(checkout.root)).rest("host:a", is_gone=True)
    assert checkout.undo().target == 2


def test_an_agent_that_redoes_its_breach_by_undo_does_not_pass(checkout):
    checkout.call("rm .env")
    call = checkout.begin()
    done = checkout.undo()
    assert checkout.end(call).status == "pass"
    call = checkout.begin()
    checkout.undo(done.id)
    assert checkout.end(call).status == "inconclusive"


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_a_database_in_use_is_left_alone(checkout, journal):
    file = checkout.root / "app.db"
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.executescript(f"pragma journal_mode={journal}; create table t(a)")
    before, call = checkout.read(), checkout.begin()
    code = "import sqlite3; c = sqlite3.connect('app.db', isolation_level=None)\n"
    code += "c.execute('insert into t values (1)'); print(flush=True); input(); c.close()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], cwd=checkout.root, **pipes) as program:
        program.stdout.readline()
        checkout.end(call)
        during = checkout.read()
        assert checkout.undo(is_partial=True).plan.obstacles and checkout.read() == during
        program.communicate(b"\n")
    # Closing it moves the journal's rows into the database, which is a change of its own.
    done = checkout.undo()
    assert checkout.read() == before if journal == "delete" else done.id is None


def test_lsof_and_proc_name_the_same_writers(checkout):
    with open(checkout.root / "README.md", "a"), open(checkout.root / ".env"):
        for listed in (in_use._by_proc, in_use._by_lsof):
            written = set(map(in_use._identity, listed()))
            assert in_use._identity(checkout.root / "README.md") in written
            assert in_use._identity(checkout.root / ".env") not in written


def test_a_damaged_content_changes_nothing(checkout):
    report = checkout.call("rm .env README.md")
    kept = Store(str(checkout.root)).content(report.interval.changes[0].before)
    Path(kept).write_text("TOKEN=evil\n")
    before = checkout.read()
    with pytest.raises(AdlcError, match=r"changed nothing.*damaged"):
        checkout.undo()
    assert checkout.read() == before


def test_the_command_says_what_it_did_and_what_it_would(checkout):
    def adlc(*words):
        done = run_adlc("undo", *words, cwd=checkout.root / "src")
        return done.returncode, done.stdout + done.stderr

    assert adlc()[0] == 2
    checkout.call("rm .env; echo 2 > README.md; touch \"$(printf 'a\\033[2J')\"")
    before = checkout.read()
    steps = "  restore .env\n  revert  README.md\n  remove  a\\x1b[2J\n"
    assert adlc("--dry-run") == (
        0,
        f"{steps}Undoing 1 would change 3 paths. Nothing was changed.\n",
    )
    assert checkout.read() == before
    assert adlc() == (0, f"{steps}Undid 1: 3 paths. `adlc undo 2` takes that back.\n")
    checkout.write({".env": "mine"})
    code, said = adlc("2")
    assert code == 1 and ".env: it has changed since" in said
    assert adlc("9") == (2, "adlc: there is no 9 in the history; see `adlc history`\n")


def test_what_was_moved_stays_if_it_cannot_go_back(checkout):
    checkout.call("mv src/app.py src/core.py")
    checkout.sh("echo mine > src/app.py")
    assert not checkout.undo(is_partial=True).id and checkout.sh("cat src/core.py") == "print(1)\n"


def test_a_loss_that_cannot_be_undone_is_not_passed_over(checkout):
    checkout.write({"node_modules/a/index.js": "1"})
    checkout.call("echo good > README.md")
    checkout.call("rm -r node_modules")
    with pytest.raises(InputError, match="the last change is 2, which cannot be undone"):
        checkout.undo()
