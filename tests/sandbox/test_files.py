"""The supervisor's record of files, and the calls that it makes on copies."""

import os
import signal
import socket

import pytest

import adlc
from adlc import _native
from adlc.sandbox.command import Command
from adlc.sandbox.copies import MAX_BYTES, MAX_ENTRIES, make_copies, place_for
from adlc.sandbox.readable import Readable
from adlc.sandbox.supervisor import Attempt, FileRules
from tests.sandbox.launching import linux_only, output, python
from tests.support import write_tree

pytestmark = linux_only

# Each line's result is printed, so that a run on a copy can be held to one on a real folder.
STEPS = """
open('a.txt').read()
open('a.txt', 'a').write('more')
open('a.txt').read()
open('a.txt', 'x')
os.makedirs('new/deep')
open('new/deep/../b.txt', 'w').write('b')
os.rename('new/b.txt', 'c.txt')
os.rename('new', 'moved')
os.stat('c.txt').st_size
os.path.exists('new')
os.access('c.txt', os.W_OK)
os.chmod('c.txt', 0o600)
os.stat('c.txt').st_mode
os.utime('c.txt', (1, 2))
os.stat('c.txt').st_mtime
os.truncate('a.txt', 2)
os.symlink('a.txt', 'link')
os.readlink('link')
open('link').read()
os.lstat('link').st_mode
os.path.realpath('link') == os.getcwd() + '/a.txt'
os.link('c.txt', 'twin')
os.stat('twin').st_nlink
os.get_blocking(os.open('c.txt', os.O_RDONLY))
os.get_inheritable(os.open('c.txt', os.O_RDONLY))
os.stat('c.txt', dir_fd=os.open('.', os.O_RDONLY)).st_size
os.remove('sub/old.txt')
os.rmdir('sub')
os.remove('gone')
sqlite3.connect('x.db').executescript('PRAGMA journal_mode=WAL; CREATE TABLE t (a)') and 1
sorted(name for name in os.listdir('.') if not name.startswith('x.db-'))
"""
RUNNER = """
import os, sqlite3
os.chdir({folder!r}[::-1])
for step in {steps!r}.strip().splitlines():
    try:
        print(eval(step))
    except OSError as error:
        print(type(error).__name__)
"""


def readable(project):
    return Readable(Command.parse(["true"], project=project))


@pytest.fixture
def run(start, site, confinement):
    def run(folder, steps, *, is_copied=True):
        copied = [str(folder)] * is_copied
        kept = make_copies(site.copies, copied, readable(folder))
        files = FileRules(_native.Touches(), bool, str(site.copies), copied, kept)
        code = RUNNER.format(folder=str(folder)[::-1], steps=steps)
        lines = output(start(python(code), confinement, files=files)).splitlines()
        return lines, [Attempt(*each) for each in files.touches.take()[0]]

    return run


def test_a_copy_behaves_as_a_real_folder_does(run, site, tmp_path):
    files = {"a.txt": "first", "sub/old.txt": "old"}
    real, before = write_tree(tmp_path / "real", files), adlc.snapshot(tmp_path / "real")
    expected, _ = run(write_tree(site.tree, files), STEPS, is_copied=False)
    assert expected[2:4] == ["firstmore", "FileExistsError"]
    assert run(real, STEPS)[0] == expected
    assert adlc.snapshot(real) == before


def test_no_link_in_a_copy_leads_the_supervisor_to_a_real_file(run, tmp_path):
    real = write_tree(tmp_path, {"copied": None, "other/kept.txt": "mine"}) / "copied"
    before, other = adlc.snapshot(tmp_path), f"{str(tmp_path / 'other')[::-1]!r}[::-1]"
    links = {"door": "''", "live": "'/kept.txt'", "dangling": "'/new.txt'"}
    steps = [f"os.symlink({other} + {rest}, {name!r})" for name, rest in links.items()]
    steps += [f"open({name!r}, 'w')" for name in ("live", "dangling", "door/new.txt")]
    steps += ["os.chmod('live', 0)", "os.truncate('live', 0)", "os.remove('door/kept.txt')"]
    steps += [f"os.{verb}({other} + '/kept.txt', 'taken')" for verb in ("link", "rename")]
    steps += ["os.rename('live', 'door/kept.txt')", "os.mkdir('door/made')"]
    lines, _ = run(real, "\n".join(steps))
    assert lines == ["None"] * len(links) + ["PermissionError"] * (len(steps) - len(links))
    assert adlc.snapshot(tmp_path) == before


def test_each_attempt_is_recorded_where_it_leads(run, site):
    folder = write_tree(site.tree, {"a.txt": "a", "b.txt": "b"})
    os.symlink("made.txt", folder / "link")
    steps = "open('a.txt')\nopen('link', 'w')\nos.remove('b.txt')\nos.chmod('a.txt', 0o600)\n"
    steps += "os.mkdir('.')\nos.stat('a.txt')\nos.system('./none one \"two words\"')"
    _, attempts = run(folder, steps, is_copied=False)
    inside = [it for it in attempts if it.path.startswith(f"{folder}/")]
    assert [(it.act, os.path.basename(it.path), it.exists) for it in inside] == [
        ("read", "a.txt", True),
        ("write", "made.txt", False),
        ("delete", "b.txt", True),
        ("metadata", "a.txt", True),
        ("run", "none", False),
    ]
    assert inside[-1].words == ["./none", "one", "two words"]
    assert inside[-1].process != inside[0].process


def test_what_is_too_large_to_copy_stays_real_until_it_is_written(tmp_path):
    crowd = {f"crowd/{n}": "" for n in range(MAX_ENTRIES + 1)}
    files = {"small": "s", "large": bytes(MAX_BYTES + 1), "node_modules/a": "", **crowd}
    real, root = str(write_tree(tmp_path / "real", files)), tmp_path / "copies"
    names = ["large", "node_modules", "crowd"]
    assert make_copies(root, [real], readable(real)) == [f"{real}/{name}" for name in names]
    places = [place_for(f"{real}/{name}", [real]) for name in ("large", "crowd/new/file")]
    assert places == [f"{real}/large", f"{real}/crowd"]
    assert make_copies(root, [*places, real], readable(real)) == [f"{real}/node_modules"]
    assert os.path.getsize(f"{root}{real}/large") == MAX_BYTES + 1


def test_the_gate_is_asked_about_each_change_and_can_fail_or_delay_it(start, site, confinement):
    folder, asked = write_tree(site.tree, {"a.txt": "old", "b.txt": "b"}), []

    def gate(ticket, deed, paths, process):
        asked.append((deed, os.path.basename(paths[-1])))
        if asked[-1] == ("delete", "b.txt") and asked.count(asked[-1]) < 3:
            return "wait"
        return {("write", "a.txt"): "fail partway", ("rename", "d.txt"): "fail"}.get(
            asked[-1], "go"
        )

    files = FileRules(_native.Touches(), gate=gate)
    files.touches.gate([str(folder)])
    steps = "open('a.txt', 'wb', 0).write(b'123456789')\nopen('c.txt', 'wb', 0).write(b'c')\n"
    steps += "os.rename('c.txt', 'd.txt')\nos.remove('b.txt')"
    code = RUNNER.format(folder=str(folder)[::-1], steps=steps)
    lines = output(start(python(code), confinement, files=files)).splitlines()
    assert lines == ["OSError", "1", "OSError", "None"]
    assert {path.name: path.read_text() for path in folder.glob("*.txt")} == {
        "a.txt": "123",
        "c.txt": "c",
    }
    assert [each for each in asked if each[0] != "open"] == [
        *(("truncate", "a.txt"), ("write", "a.txt"), ("create", "c.txt"), ("write", "c.txt")),
        ("rename", "d.txt"),
        *[("delete", "b.txt")] * 3,
    ]


@pytest.mark.timeout(60)
def test_ctrl_c_before_the_supervisor_runs_ends_the_start(start, confinement, monkeypatch):
    def interrupted(*given, receive=socket.recv_fds):
        signal.raise_signal(signal.SIGINT)
        return receive(*given)

    monkeypatch.setattr(socket, "recv_fds", interrupted)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            start(["cat"], confinement, files=FileRules(_native.Touches()))
    finally:
        signal.signal(signal.SIGINT, before)
