"""Whose change it was, and what a fault in adlc comes to."""

import mmap
import os
import shutil
import subprocess
import sys
import time

import pytest

from adlc import _native
from adlc.guard import view
from adlc.guard.checkout import history_of
from adlc.guard.recorder import Recorder
from adlc.model.errors import InputError
from adlc.model.history import Call
from tests.support import ROOT, require


def summary(checkout):
    return [(it.kind, it.status, [c.path for c in it.changes]) for it in checkout.history()]


def test_a_change_between_calls_is_blamed_on_none(checkout):
    checkout.call("true")
    checkout.sh("echo 2 >> .env")
    report = checkout.call("echo 2 > README.md")
    assert (report.status, report.for_agent) == ("pass", "")
    assert summary(checkout)[1:] == [("between", None, [".env"]), ("call", "pass", ["README.md"])]


def test_a_change_during_two_calls_is_blamed_on_neither_and_neither_passes(checkout):
    one, other = checkout.begin("host:a"), checkout.begin("host:b")
    checkout.sh("rm .env")
    reports = [checkout.end(one), checkout.end(other)]
    assert [it.status for it in reports] == ["inconclusive"] * 2
    assert all("or something else deleted .env" in it.for_agent for it in reports)
    assert summary(checkout) == [("shared", "fail", [".env"]), ("call", "inconclusive", [])]


def test_a_breach_before_another_call_began_is_the_first_calls(checkout):
    one = checkout.begin()
    checkout.sh("rm .env")
    assert checkout.call("true", "host:b").status == "pass"
    report = checkout.end(one)
    assert report.status == "fail" and "adlc undo 1`" in report.for_user
    checkout.undo(1)
    assert (checkout.root / ".env").exists()


def test_a_call_whose_start_was_missed_is_neither_a_pass_nor_undone_by_default(checkout):
    checkout.call("true")
    checkout.sh("echo mine > README.md")
    assert checkout.end(Call("host:a", "unseen", "Bash")).status == "inconclusive"
    with pytest.raises(InputError, match="may hold edits of your own"):
        checkout.undo()


def test_a_call_that_never_ends_is_closed_with_the_turn(checkout):
    checkout.begin()
    checkout.sh("echo mine > README.md")
    Recorder(str(checkout.root)).rest("host:a")
    with pytest.raises(InputError, match="may hold edits of your own"):
        checkout.undo()
    assert checkout.call("rm .env").interval.kind == "call"


def test_a_call_that_both_a_hook_and_the_proxy_report_is_one_call(checkout):
    outer, inner = checkout.begin(tool="mcp__files__delete"), Call("proxy:1", "1", "delete")
    inner.server, proxy, before = "files", Recorder(str(checkout.root)), checkout.read()
    proxy.begin(inner)
    checkout.sh("rm .env")
    assert [proxy.end(inner).status, checkout.end(outer).status] == ["fail", "fail"]
    checkout.undo()
    assert checkout.read() == before


def test_a_look_that_fails_is_said_and_recorded_and_its_changes_are_not_lost(checkout, monkeypatch):
    call = checkout.begin()
    checkout.sh("rm .env; touch 1 2 3 4 5 6 7 8 9")
    with monkeypatch.context() as patch:
        patch.setattr(view, "MAX_FILES", 5)
        report = checkout.end(call)
    assert report.status == "inconclusive" and "too many files" in report.for_user
    checkout.call("true")
    assert [it[:2] for it in summary(checkout)] == [
        *[("unclear", "inconclusive"), ("between", None), ("call", "pass")]
    ]
    checkout.undo(2)
    assert (checkout.root / ".env").exists()


@pytest.mark.parametrize("damaged", ["state.json", "*.tree"])
def test_after_damage_to_the_store_the_call_is_no_pass_and_the_next_is_judged(checkout, damaged):
    call = checkout.begin()
    subprocess.run(f"truncate -s 5 {history_of(str(checkout.root))}/{damaged}", shell=True)
    checkout.sh("rm .env")
    assert checkout.end(call).status == "inconclusive"
    before = checkout.read()
    assert checkout.call("rm -r src").status == "pass"
    checkout.undo()
    assert checkout.read() == before


def test_what_a_user_cannot_read_is_named_and_the_rest_is_watched(checkout):
    script = """
import os, pathlib, sys
from tests.guard.checkouts import Checkout
it = Checkout(pathlib.Path(sys.argv[1]))
it.sh("mkdir volume; echo 1 > volume/a; chmod 0 volume")
report = it.call("true")
assert report.status == "pass"
assert report.interval.notes == ["volume is not watched: Permission denied"]
assert it.call("chmod 0 .env").status == "inconclusive"
report = it.call("chmod 700 volume .env")
assert (report.status, report.interval.changes) == ("inconclusive", [])
it.sh("chmod 555 src")
before = it.read()
it.call("chmod 755 src; rm -r src/app.py volume; mkdir -p src/a/b; chmod 555 src/a src")
it.undo()
assert it.read() == before
"""
    as_user = [require(shutil.which("unshare"), "unshare"), "--user", "--map-user=1000"]
    words = [*(as_user if os.geteuid() == 0 else []), sys.executable, "-c", script, checkout.root]
    done = subprocess.run(words, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_a_write_through_a_mapping_is_seen_across_processes(checkout):
    checkout.write({"large": bytes(2**21), "other": b"1" * 2**21})
    with open(checkout.root / "large", "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        mapped[0] = 1
        time.sleep(0.02)
        call = checkout.begin()
        mapped[0] = 2
        assert [it.path for it in checkout.end(call).interval.changes] == ["large"]


def test_a_saved_memory_comes_back_whole_or_empty(checkout):
    time.sleep(0.02)
    memory, root = _native.Memory(), os.fsencode(checkout.root)
    tree = _native.walk(root, (99, 999, 9), "blake3", None, [], memory)
    saved = memory.save()
    loaded = _native.Memory.load(saved)
    assert len(loaded) == len(memory)
    assert _native.walk(root, (99, 999, 9), "blake3", None, [], loaded).digest == tree.digest
    assert loaded.unsaved == 0
    for at in range(len(saved)):
        flipped = saved[:at] + bytes([saved[at] ^ 1]) + saved[at + 1 :]
        assert len(_native.Memory.load(flipped)) == len(_native.Memory.load(saved[:at])) == 0
