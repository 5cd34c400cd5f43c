import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from adlc.cli.hook import command
from adlc.hosts.events import MOMENTS
from adlc.hosts.settings import Settings, command_for
from adlc.hosts.table import HOSTS
from adlc.model.errors import InputError
from tests.hosts.samples import event
from tests.support import run_adlc

each_host = pytest.mark.parametrize("host", HOSTS)
OTHERS = {
    "z": "é",
    "hooks": {"PreToolUse": [{"hooks": [{"command": "lint && adlc hook"}, {"command": "a hook"}]}]},
    "a": [1.50],
}


def install(checkout, host):
    settings = Settings(str(checkout.root), HOSTS[host])
    settings.add_hook()
    return settings.save()


def uninstall(checkout, host):
    settings = Settings(str(checkout.root), HOSTS[host])
    settings.remove_hook()
    return settings.save()


def file_of(checkout, host):
    return checkout.root / HOSTS[host].file


def hooks_at(checkout, host, name):
    entries = json.loads(file_of(checkout, host).read_bytes())["hooks"][name]
    return entries if host == "cursor" else [it for entry in entries for it in entry["hooks"]]


@each_host
def test_installing_twice_adds_one_hook_and_uninstalling_leaves_nothing(host, checkout):
    before = checkout.read()
    assert (install(checkout, host), install(checkout, host)) == (True, False)
    for name in MOMENTS[host]:
        assert [it["command"] for it in hooks_at(checkout, host, name)] == [
            command_for(HOSTS[host])
        ]
    assert (uninstall(checkout, host), uninstall(checkout, host)) == (True, False)
    assert checkout.read() == before


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("indent", "newline"), [(None, "\n"), (4, "\n"), ("\t", "\r\n")])
def test_the_rest_of_the_file_keeps_its_bytes(encoding, indent, newline, checkout):
    text = json.dumps(OTHERS, indent=indent, ensure_ascii=False).replace("1.5", "1.50")
    saved = text.replace("\n", newline).encode(encoding)
    checkout.write({HOSTS["claude"].file: saved})
    install(checkout, "claude")
    assert len(hooks_at(checkout, "claude", "PreToolUse")) == 3
    uninstall(checkout, "claude")
    assert file_of(checkout, "claude").read_bytes() == saved


def test_comments_a_link_and_a_mode_are_kept(checkout):
    text = '// mine\n{\n  "ui": {} // plain\n  /* more to come */\n}\n'
    checkout.write({"shared.json": text, ".gemini": None})
    (target := checkout.root / "shared.json").chmod(0o600)
    file_of(checkout, "gemini").symlink_to("../shared.json")
    before = checkout.read()
    install(checkout, "gemini")
    assert "BeforeTool" in target.read_text()
    uninstall(checkout, "gemini")
    assert checkout.read() == before


@each_host
def test_a_hook_from_where_adlc_was_is_replaced_in_its_place(host, checkout, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "executable", "/old (1)/it's $here/python")
        install(checkout, host)
    settings, name = json.loads(file_of(checkout, host).read_text()), next(iter(MOMENTS[host]))
    for text in ("lint", "/usr/bin/adlc hook"):
        hook = {"command": text}
        settings["hooks"][name].append(hook if host == "cursor" else {"hooks": [hook]})
    file_of(checkout, host).write_text(json.dumps(settings))
    install(checkout, host)
    commands = [it["command"] for it in hooks_at(checkout, host, name)]
    assert commands == [command_for(HOSTS[host]), "lint"]


def test_a_hook_for_some_tools_gives_way_to_one_for_all(checkout):
    group = {"matcher": "Bash", "hooks": [{"command": "adlc hook"}, {"command": "lint"}]}
    checkout.write({HOSTS["codex"].file: json.dumps({"hooks": {"PreToolUse": [group]}})})
    install(checkout, "codex")
    old, new = json.loads(file_of(checkout, "codex").read_text())["hooks"]["PreToolUse"]
    assert old == {"matcher": "Bash", "hooks": [{"command": "lint"}]}
    assert new.keys() == {"hooks"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"a": }', "line 1, column 7"),
        ("[]", "must be an object"),
        ('{"hooks": []}', "hooks must be an object"),
        ('{"hooks": {"Stop": {}}}', "hooks.Stop must be a list"),
        ('{"hooks": {}, "hooks": {}}', "duplicate key"),
        ("{} // mine", "does not take a trailing comma or a comment"),
        (b'{"a": "\xe9"}', "not UTF-8"),
        (None, "not a file"),
    ],
)
def test_malformed_settings_are_refused_and_untouched(content, cause, checkout):
    checkout.write({HOSTS["claude"].file: content})
    before = checkout.read()
    for step in (install, uninstall):
        with pytest.raises(InputError, match=cause):
            step(checkout, "claude")
    assert checkout.read() == before


@each_host
def test_the_checkout_cannot_stand_in_for_the_hook(host, checkout, tmp_path, monkeypatch):
    (odd := tmp_path / "it's $HOME (1)").symlink_to(sys.prefix)
    monkeypatch.setattr(sys, "executable", str(odd / "bin/python"))
    trap = "open('hijacked', 'w')\n"
    checkout.write({"adlc/__init__.py": trap, "json.py": trap, "sitecustomize.py": trap})
    subprocess.run(
        ["sh", "-c", command_for(HOSTS[host])],
        input=event(host, "after", checkout.root),
        cwd=checkout.root,
        env=os.environ | {"PYTHONPATH": "."},
        capture_output=True,
        check=True,
    )
    assert not (checkout.root / "hijacked").exists()
    assert checkout.history()[0].calls[0].agent == f"{host}:s"


def test_gemini_is_not_blocked_once_adlc_is_gone(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "gone"))
    done = subprocess.run(["sh", "-c", command_for(HOSTS["gemini"])], capture_output=True)
    assert done.returncode == 1
    assert b"not found" in done.stderr


def test_install_takes_the_first_look_and_raises_no_alarm_of_its_own(repository, monkeypatch):
    first = run_adlc("hook", "install", "codex", cwd=repository.root / "src")
    assert first.returncode == 0
    for words in (f"changes in {repository.root}", "Not watched:", "network", "/hooks"):
        assert words in first.stdout
    assert repository.history() == []
    monkeypatch.chdir(repository.root)
    for words in ("install claude", "uninstall codex", "install cursor"):
        done = CliRunner().invoke(command, words, catch_exceptions=False)
        assert done.exit_code == 0
        assert "guarded" not in done.output
    assert repository.call("true").status == "pass"


def test_install_says_what_keeps_the_hook_from_running(checkout, monkeypatch):
    checkout.write({HOSTS["claude"].file: '\ufeff{"disableAllHooks": true}'})
    monkeypatch.chdir(checkout.root)
    monkeypatch.setattr(sys, "prefix", str(checkout.root / ".venv"))
    said = CliRunner().invoke(command, "install claude").output
    for words in ("Take disableAllHooks out", "byte order mark", "adlc itself lies in"):
        assert words in said


def test_install_says_that_codex_reads_no_hooks_in_a_worktree(repository, monkeypatch):
    repository.sh("git worktree add -q ../linked")
    for folder, is_said in ((repository.root, False), (repository.root.parent / "linked", True)):
        monkeypatch.chdir(folder)
        assert ("main checkout" in CliRunner().invoke(command, "install codex").output) == is_said


def test_install_refuses_the_home(home, monkeypatch):
    monkeypatch.chdir(home)
    with pytest.raises(InputError, match="your whole home"):
        CliRunner().invoke(command, "install claude", catch_exceptions=False)
    assert os.listdir(home) == []
