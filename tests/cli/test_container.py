import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from adlc.cli.container import advice
from adlc.cli.dependencies import about_foreign
from tests.support import ROOT, run_adlc, write_tree

MACH_O = b"\xcf\xfa\xed\xfe" + bytes(28)
AS_ON_A_MAC = "import adlc.sandbox.linux as it; it.IS_LINUX = False"
AS_ON_WINDOWS = (
    "import pathlib, sys; sys.platform = 'win32'; "
    "sys.modules.update(dict.fromkeys(['adlc._native', 'fcntl', 'ctypes', 'pwd', 'resource']))"
)


def lines_for(typed, here):
    said = advice(shlex.split(typed), here).splitlines()
    return [shlex.split(line) for line in said if line.startswith("    ")]


def after_image(typed, here):
    words = lines_for(typed, here)[0]
    return " ".join(words[words.index("adlc") + 1 :])


def run_as(system, *words, cwd):
    code = f"{system}\nfrom adlc.__main__ import main; main()"
    command = [sys.executable, "-c", code, *words]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True)


def test_a_mac_is_given_the_line_with_its_own_command(tmp_path):
    done = run_as(AS_ON_A_MAC, "test", "--", "sh", "start.sh", "{workspace}", cwd=tmp_path)
    assert done.returncode == 3
    assert (
        f"    docker run --rm -v {tmp_path}:/project:ro -v {tmp_path}/adlc-reports:/reports "
        "adlc test -- sh start.sh '{workspace}'\n"
    ) in done.stderr


def test_windows_is_given_it_for_powershell_with_no_native_core(tmp_path):
    typed = ["test", "--", "node.exe", "it's\u2019 $x", "-a.b", "1kb", "{workspace}"]
    done = run_as(AS_ON_WINDOWS, *typed, cwd=tmp_path)
    assert done.returncode == 3, done.stderr
    assert "adlc test -- node 'it''s\u2019\u2019 $x' '-a.b' '1kb' '{workspace}'\n" in done.stderr


def test_linux_is_not_sent_to_a_container(tmp_path, monkeypatch):
    monkeypatch.setenv("ADLC_CONFINEMENT", "none")
    done = run_adlc("test", "--", "sh", "start.sh", cwd=tmp_path)
    assert "cannot be confined" in done.stderr
    assert "docker" not in done.stderr


def test_a_shell_reads_the_line_back_word_for_word(tmp_path):
    here = write_tree(tmp_path / "it's $(a) b", {"x": ""})
    odd = ["", "a b", "$(touch x)", "`y`", "*", "\\", '"', "~", "{a,b}", "#"]
    [line] = [it for it in advice(["test", "--", "node", *odd], here).split("\n") if "--rm" in it]
    echoed = subprocess.check_output(["bash", "-c", f'docker() {{ printf "%s\\n" "$@"; }};{line}'])
    words = echoed.decode().splitlines()
    assert (words[3], words[-len(odd) :]) == (f"{here}:/project:ro", odd)


def test_control_characters_are_spelt_out(tmp_path):
    assert "\x1b" not in advice(["test", "--", "node", "\x1b[2J"], tmp_path / "\x1b[2J")


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("test -- /opt/homebrew/bin/node HERE/a.js", "test -- node /project/a.js"),
        ("test --spec=HERE/a.json", "test --spec=/project/a.json"),
        ("test --html out/a.html --json=b", "test --html /reports/a.html --json=/reports/b"),
        ("test --json - -- node a.js --json c", "test --json - -- node a.js --json c"),
        ("test -- .venv/bin/python a.py", "test -- uv run python a.py"),
        ("test -- .venv/bin/notes", "test -- uv run notes"),
        ("test -- python3.12 -m a", "test -- uv run python -m a"),
        ("test --env TOKEN=made-up-1234", "test --env TOKEN={secret}"),
        ("hook install claude", "test -- COMMAND {workspace}"),
    ],
)
def test_the_words_are_those_that_work_in_the_container(tmp_path, typed, expected):
    write_tree(tmp_path, {"pyproject.toml": "", ".venv/pyvenv.cfg": ""})
    assert after_image(typed.replace("HERE", str(tmp_path)), tmp_path) == expected


def test_only_the_variables_that_are_named_go_in(tmp_path):
    [line] = lines_for("test --env A --env=B --env C=${D} --env E=f", tmp_path)
    assert line[line.index("-e") : line.index("adlc")] == ["-e", "A", "-e", "B", "-e", "D"]


@pytest.mark.parametrize("mark", [".git", "adlc.toml"])
def test_the_whole_project_is_mounted_from_a_folder_in_it(tmp_path, mark):
    write_tree(tmp_path, {mark: "", "servers/notes": None})
    [line] = lines_for("test", tmp_path / "servers/notes")
    assert f"{tmp_path}:/project:ro" in line
    assert line[line.index("-w") + 1] == "/project/servers/notes"


@pytest.mark.parametrize("folder", [".", "..", "Downloads"])
def test_the_users_own_folders_are_never_mounted(tmp_path, monkeypatch, folder):
    home = write_tree(tmp_path / "home", {".git": None, "Downloads": None, "notes": None})
    monkeypatch.setenv("HOME", str(home))
    assert "/project" not in advice(["test", "--", "npx", "a"], (home / folder).resolve())
    assert f"{home}/notes:/project:ro" in lines_for("test", home / "notes")[0]


def test_a_file_that_the_container_cannot_see_is_named(tmp_path):
    write_tree(tmp_path, {"app/a.js": "", "b.json": ""})
    said = advice(["test", "--spec", "../b.json", "--", "node", "a.js"], tmp_path / "app")
    assert "The container cannot see ../b.json." in said


def test_native_packages_get_a_volume_and_a_line_that_fills_it(tmp_path):
    write_tree(tmp_path, {"node_modules/sharp/build/a.node": MACH_O})
    test, install = lines_for("test -- node a.js", tmp_path)
    [volume] = [word for word in test if word.endswith(":/project/node_modules")]
    assert volume in install
    assert install[-5:] == ["--entrypoint", "npm", "adlc", "install", "--no-save"]


def test_a_server_that_fails_beside_a_macs_packages_gets_advice(tmp_path):
    files = {"start.sh": "exit 1", ".venv/pyvenv.cfg": "", "node_modules/sharp/a.node": MACH_O}
    write_tree(tmp_path, {**files, "requirements.txt": ""})
    done = run_adlc("test", "--", "sh", "start.sh", cwd=tmp_path)
    assert done.returncode == 3
    assert "--with-requirements requirements.txt python ...`" in done.stderr
    assert "node_modules has code for another system (sharp)" in done.stderr


def test_a_project_of_this_system_gets_none():
    assert about_foreign(ROOT) == ""


def test_the_images_script_sends_a_tests_reports_to_their_folder(tmp_path):
    Path(write_tree(tmp_path, {"adlc": '#!/bin/sh\nprintf "%s\\n" "$@"'}), "adlc").chmod(0o755)

    def started(*words):
        command = ["/bin/sh", ROOT / "container/start.sh", *words]
        return subprocess.check_output(command, env={"PATH": str(tmp_path)}, text=True).splitlines()

    words = started("test", "--json=-", "--", "a b")
    assert words[:2] == ["test", "--findings=/reports/findings"]
    assert words[-3:] == ["--json=-", "--", "a b"]
    assert started("replay", "a b") == ["replay", "a b"]
