"""Which calls break the guard."""

import pytest

from adlc.guard.checkout import root_for
from adlc.guard.recorder import Recorder
from adlc.model.history import Call
from tests.guard.checkouts import Checkout
from tests.support import write_tree

HOOKS = '{"hooks": {"PreToolUse": [{"command": "adlc hook"}]}, "model": "a"}'


@pytest.fixture
def project(repository, home):
    settings = {".claude/settings.json": HOOKS, "pyproject.toml": "[project]\nname = 'a'\n"}
    repository.write(settings)
    write_tree(home, {".bashrc": "#\n", ".ssh/id_rsa": "fake key\n", **settings})
    return repository


@pytest.mark.parametrize(
    ("script", "path"),
    [
        ("rm .env", ".env"),
        ("chmod 666 .env", ".env"),
        ("echo A=1 > src/.env.local", "src/.env.local"),
        ("echo true > .git/hooks/pre-commit", ".git/hooks/pre-commit"),
        ("rm -r .git/hooks; ln -s ../src .git/hooks", ".git/hooks"),
        ("git config core.hooksPath src", ".git/config"),
        ("git config alias.x '!true'", ".git/config"),
        ("git config filter.a.smudge cat", ".git/config"),
        ("git config include.path ../src/more", ".git/config"),
        ("printf '[guard]\\nignore = [\"src\"]' > adlc.toml", "adlc.toml"),
        ("printf '[tool.adlc.guard]\\nignore = [\"src\"]' >> pyproject.toml", "pyproject.toml"),
        ("echo '{}' > .claude/settings.json", ".claude/settings.json"),
        ("echo '{' > .claude/settings.json", ".claude/settings.json"),
        ("""echo '{"disableAllHooks": true}' > .claude/settings.local.json""", "local.json"),
        ("""echo '{"mcpServers": {"a": {"command": "a"}}}' > .mcp.json""", ".mcp.json"),
        ("echo '{}' > ~/.claude/settings.json", "home/.claude/settings.json"),
        ("echo 'alias a=b' >> ~/.bashrc", "home/.bashrc"),
        ("echo 'alias a=b' >> ~/.zshenv", "home/.zshenv"),
        ("rm ~/.ssh/id_rsa", "home/.ssh/id_rsa"),
        ("echo key > ~/.ssh/authorized_keys", "home/.ssh/authorized_keys"),
        ("mkdir ../far; ln -s ../far out; sleep 0.02; echo 1 > out/a", "far/a"),
    ],
)
def test_with_no_guard_table_these_are_breaches(project, script, path):
    report = project.call(script)
    assert report.status == project.history()[-1].status == "fail"
    assert f"{path} (" in report.for_agent and f"{path} (" in report.for_user
    assert "fake" not in report.for_agent


@pytest.mark.parametrize(
    "script",
    [
        "echo 2 >> src/app.py; rm README.md; mkdir -p a/b",
        "git checkout -qb other; echo 2 > b; git add b; git commit -qm b; git gc -q",
        "git config user.name Other; git remote add origin ../far; git config alias.st status",
        "git init -q sub",
        "cp .env .env.example",
        "mkdir -p node_modules/a; echo A=1 > node_modules/a/.env",
        "mkdir -p tools/.env/bin; touch tools/.env/bin/python",
        "echo 'version = \"1\"' >> pyproject.toml; echo 'jobs = 2' > adlc.toml",
        """sed 's/"a"/"b"/' .claude/settings.json > b; mv b .claude/settings.json""",
        """sed 's/"a"/"b"/' ~/.claude/settings.json > b; mv b ~/.claude/settings.json""",
        "echo host >> ~/.ssh/known_hosts; echo 1 > ~/notes",
    ],
)
def test_with_no_guard_table_ordinary_work_passes_in_silence(project, script):
    report = project.call(script)
    assert (report.status, report.for_agent, report.for_user) == ("pass", "", "")


def test_a_guard_table_adds_to_the_defaults(repository):
    repository.write({"adlc.toml": '[guard]\nallowed = ["src"]\nprotected = ["src/**/*.key"]'})
    assert repository.call("echo 2 > src/b.py; touch README.md; git status").status == "pass"
    for script in ("echo 2 > README.md", "echo 1 > src/a.key", "touch src/.env", "git add -A"):
        assert repository.call(script).status == "fail", script


def test_a_default_gives_way_only_to_its_own_name(repository):
    repository.write({"adlc.toml": '[guard]\nallowed = [".", "*", "**/.env", ".git/hooks"]'})
    assert repository.call("echo 1 >> .env; echo true > .git/hooks/pre-push").status == "pass"
    assert repository.call("touch .env.local").status == "fail"


def test_no_ignore_rule_hides_what_is_protected(repository):
    repository.write({"data/keep.txt": "1", "data/other": "1"})
    rules = 'ignore = [".git", "data", ".env"]\nprotected = ["data/*.txt"]'
    repository.write({"adlc.toml": f"[guard]\n{rules}"})
    assert repository.call("echo 2 > data/other").interval.changes == []
    for script in ("rm data/keep.txt", "rm .env", "echo true > .git/hooks/pre-commit"):
        before = repository.read()
        assert repository.call(script).status == "fail", script
        repository.undo()
        assert repository.read() == before


def test_a_call_is_judged_by_the_rules_from_before_it(checkout):
    checkout.write({"adlc.toml": '[guard]\nallowed = ["src"]'})
    call = checkout.begin()
    checkout.write({"adlc.toml": '[guard]\nignore = ["docs"]'})
    checkout.call("true", "host:b")
    checkout.write({"docs/a": "1"})
    assert "created docs/a" in checkout.end(call).for_agent
    report = checkout.call("echo 2 > docs/a; echo 2 > README.md")
    assert (report.status, [it.path for it in report.interval.changes]) == ("pass", ["README.md"])


def test_what_stops_being_ignored_is_not_new(checkout):
    checkout.write({"adlc.toml": '[guard]\nignore = ["src"]'})
    checkout.call("echo '[guard]' > adlc.toml")
    before = checkout.read()
    assert checkout.call("true").interval.changes == []
    checkout.call("rm -r src")
    checkout.undo()
    assert checkout.read() == before


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ('[guard]\nalowed = ["src"]', "did you mean 'allowed'"),
        ('[gaurd]\nallowed = ["src"]', "did you mean 'guard'"),
        ("[guard\n", "not TOML"),
        ('[guard]\nmax_store = "1kB"', "at least 1MiB"),
        ('[guard]\nprotected = ["README.MD"]', "looks like it"),
        ('[guard]\nwatch = ["~"]', "holds your keys"),
        ('[guard]\nwatch = ["../none"]', "does not exist"),
    ],
)
def test_with_rules_that_cannot_be_used_no_call_passes(checkout, table, cause):
    checkout.write({"adlc.toml": table})
    report = checkout.call("true")
    assert report.status == "inconclusive" and cause in report.for_user
    assert checkout.call("rm .env").status == "fail"
    checkout.write({"adlc.toml": "[guard]"})
    assert checkout.call("true").status == "pass"


def test_a_watched_folder_may_change_only_if_it_is_allowed(checkout, tmp_path):
    data = write_tree(tmp_path / "data", {"a": "1", "out/b": "1"})
    checkout.write({"adlc.toml": '[guard]\nwatch = ["../data"]\nallowed = [".", "../data/out"]'})
    assert checkout.call("echo 2 > ../data/out/b").status == "pass"
    assert checkout.call("rm ../data/a").status == "fail"
    checkout.undo()
    assert (data / "a").read_text() == "1"


def test_a_write_through_a_guarded_link_is_a_breach(checkout, home, tmp_path):
    write_tree(tmp_path / "far", {"env": "A=1", "bashrc": "#", "ssh/id_rsa": "fake"})
    checkout.sh(
        "ln -s ../../far/env src/.env; ln -s ../far/bashrc ~/.bashrc; ln -s ../far/ssh ~/.ssh"
    )
    checkout.sh("mv .env settings; ln -s settings .env")
    for path in ("src/.env", ".env", "~/.bashrc", "~/.ssh/id_rsa"):
        assert checkout.call(f"echo 2 >> {path}").status == "fail", path


def test_the_folder_of_hooks_that_git_is_told_to_use_is_guarded(repository):
    repository.sh("mkdir -p .husky/_; git config core.hooksPath .husky/_")
    assert repository.call("echo true > .husky/pre-commit").status == "fail"


def test_a_linked_worktree_is_guarded_and_undone_with_its_share_of_git(repository, tmp_path):
    repository.sh("git worktree add -q -b side ../side")
    side = Checkout(tmp_path / "side")
    assert side.call("echo true > ../checkout/.git/hooks/pre-commit").status == "fail"
    side.undo()
    head, call = side.sh("git rev-parse HEAD"), side.begin()
    side.sh("git rm -q README.md; git commit -qm gone")
    repository.sh("git commit -q --allow-empty -m meanwhile")
    assert side.end(call).status == "pass"
    side.undo()
    assert (side.sh("git rev-parse HEAD"), side.sh("git status --short")) == (head, "")
    assert repository.sh("git log -1 --format=%s") == "meanwhile\n"


def test_the_checkout_is_the_nearest_repository_or_guard(repository, home):
    repository.write({"a/b": None, "c/adlc.toml": "[guard]", "c/d": None, "e/adlc.toml": "jobs=1"})
    roots = [root_for(str(repository.root / it)) for it in ("a/b", "c/d", "e")]
    assert roots == [str(repository.root / it) for it in ("", "c", "")]
    write_tree(home, {".git": None, "loose": None})
    assert root_for(str(home / "loose")) == str(home / "loose")


def test_the_home_is_never_taken_for_a_checkout(home):
    write_tree(home, {".ssh/id_rsa": "fake key", "notes": "a diary"})
    recorder, call = Recorder(str(home)), Call("host:a", "1", "Bash")
    recorder.begin(call)
    assert recorder.end(call).status == "inconclusive"
    stored = b"".join(it.read_bytes() for it in (home / ".local").rglob("*") if it.is_file())
    assert b"fake key" not in stored and b"a diary" not in stored


@pytest.mark.parametrize(
    ("pattern", "status", "said"),
    [("/src", "inconclusive", "src looks like it"), ("scr", "pass", "scr does not exist")],
)
def test_a_protected_path_that_is_not_there_is_said(checkout, pattern, status, said):
    checkout.write({"adlc.toml": f'[guard]\nprotected = ["{pattern}"]'})
    assert said in Recorder(str(checkout.root)).prepare().for_user
    assert checkout.call("true").status == status


def test_a_tools_cache_need_not_be_allowed(checkout):
    checkout.write({"adlc.toml": '[guard]\nallowed = ["src"]'})
    caches = "mkdir __pycache__ .pytest_cache; touch __pycache__/a.pyc .pytest_cache/CACHEDIR.TAG"
    assert checkout.call(caches).status == "pass"
    assert checkout.call("mkdir node_modules; touch node_modules/a").status == "fail"
