"""What is kept, for whom, and for how long."""

import random
from pathlib import Path

import pytest

from adlc.guard.checkout import history_of
from adlc.model.errors import InputError
from tests.support import write_tree

MIB = 2**20


def stored(checkout):
    folder = Path(history_of(str(checkout.root)))
    return [folder, *folder.rglob("*")]


def test_only_the_user_can_read_it_and_it_has_no_keys_or_dependencies(checkout, home):
    write_tree(home, {".ssh/id_rsa": "a fake key", ".aws/credentials": "a fake key"})
    checkout.write(
        {"node_modules/a.js": "a module", "target/CACHEDIR.TAG": "", "target/a": "a module"}
    )
    report = checkout.call("rm -r node_modules target ~/.ssh/id_rsa")
    assert "not kept: node_modules, target" in report.for_user
    assert f"watched, but not kept: {home}/.ssh/id_rsa" in report.for_user
    assert [it for it in stored(checkout) if it.stat().st_mode & 0o077] == []
    whole = b"".join(it.read_bytes() for it in stored(checkout) if it.is_file())
    assert b"TOKEN=fake" in whole and b"fake key" not in whole and b"a module" not in whole


def test_the_oldest_go_first_and_the_files_in_the_tree_last(checkout):
    checkout.write({"adlc.toml": '[guard]\nmax_store = "1MiB"'})
    rng = random.Random(1)
    for _ in range(60):
        before, call = checkout.read(), checkout.begin()
        checkout.write({"data": rng.randbytes(50_000)})
        checkout.end(call)
        assert sum(it.stat().st_blocks * 512 for it in stored(checkout)) <= MIB
    checkout.undo()
    assert checkout.read() == before
    with pytest.raises(InputError, match="no longer kept"):
        checkout.undo(1)
    checkout.call("rm .env")
    for _ in range(5):
        checkout.call("head -c 50000 /dev/urandom > data")
    checkout.undo(62)
    assert (checkout.root / ".env").read_text() == "TOKEN=fake\n"


def test_a_file_too_large_to_keep_is_named_when_it_goes_and_stops_a_whole_undo(checkout):
    checkout.write({"adlc.toml": '[guard]\nmax_store = "1MiB"', "large": bytes(MIB)})
    assert "no room to keep it (see max_store): large" in checkout.call("rm large .env").for_user
    before = checkout.read()
    assert [*checkout.undo().plan.obstacles] == ["large"] and checkout.read() == before
    checkout.undo(is_partial=True)
    assert checkout.read().keys() - before.keys() == {".env"}


def test_undo_removes_nothing_that_it_cannot_keep(checkout):
    checkout.write({"adlc.toml": '[guard]\nmax_store = "1MiB"', "large": bytes(MIB)})
    checkout.call("mv large moved")
    before = checkout.read()
    checkout.undo(is_partial=True)
    assert checkout.read() == before


def test_a_file_is_kept_once_there_is_room_for_it(checkout):
    checkout.write({"adlc.toml": '[guard]\nmax_store = "1MiB"'})
    checkout.write({"a": b"a" * 250_000, "b": b"b" * 260_000})
    checkout.call("rm a")
    before = checkout.read()
    assert checkout.call("rm b").for_user == ""
    checkout.undo()
    assert checkout.read() == before
