import json
import os
import random
import re
import shutil

import pytest

from adlc.guard.store import Store
from adlc.history.matching import shared_lines
from adlc.model.errors import InputError
from tests.guard.checkouts import GIT, read_tree
from tests.support import run_adlc


def flat(text):
    return " ".join(text.split())


def test_the_list_has_each_call_its_verdict_its_changes_and_its_undo(watched):
    watched.record("Read", {"limit": 3, "file_path": f"{watched.root}/src/app.py"})
    watched.undo(watched.shell("rm -r .env src"))
    assert re.search(
        r"1 \S+ codex:a2f3 pass Read src/app.py "
        r"2 \S+ codex:a2f3 breach Bash rm -r .env src \(undone by 3\) "
        r"deleted .env, src/, src/app.py guarded: .env \(it is a .env file\) "
        r"3 \S+ undo of 2 created .env",
        flat(run_adlc("history", cwd=watched.root / "src").stdout),
    )


def test_changes_of_no_one_call_are_said_to_be_so(watched):
    watched.shell("true")
    watched.write({"mine": ""})
    first = watched.begin()
    watched.write({"early": ""})
    second = watched.begin("host:b", "Edit")
    watched.write({"both": ""})
    watched.end(first)
    watched.end(second)
    watched.write({"late": ""})
    watched.end(first)
    listed = flat(watched.shown())
    assert "(between calls) created mine" in listed
    assert "(not ended yet) Bash created early" in listed
    assert "2 agents pass (2 calls at once) Bash | Edit created both" in listed
    assert "inconclusive (not seen whole) Bash created late its start was not seen" in listed
    assert "earlier while it ran" in watched.shown(5)
    assert "earlier while it ran" not in watched.shown(1)
    assert "No call was running" in watched.shown(2)
    assert "blamed on no one of them" in watched.shown(4)


def test_gits_own_files_are_folded_but_not_a_hook(watched):
    watched.sh("git init -q -b main")
    id = watched.shell(f"{GIT} add src; {GIT} commit -qm a; echo 'exit 0' > .git/hooks/pre-push")
    assert "created .git/hooks/pre-push; changed git's own files" in watched.shown()
    detail = watched.shown(id)
    assert "+ exit 0" in detail and "index, refs/heads/main" in detail
    assert "objects" not in detail and "COMMIT_EDITMSG" not in detail


def test_a_long_history_shows_its_end_and_counts_earlier_breaches(watched):
    watched.shell("rm .env")
    for number in range(21):
        watched.record("Read", {"path": f"file-{number}"})
    assert "2 earlier not shown, 1 with a breach" in watched.shown()
    assert watched.shown("--last", 2).count("Read") == 2
    assert "rm .env" in watched.shown("--all")


def test_a_diff_has_numbered_lines_with_their_context(watched):
    lines = [f"line {number}\n" for number in range(1, 31)]
    watched.write({"a.txt": "".join(lines)})
    lines[4], lines[24] = "five\n", ""
    id = watched.record("Edit", {}, {"a.txt": "".join(lines)})
    [change] = json.loads(watched.shown(id, "--json"))["intervals"][0]["changes"]
    shown = " ".join(f"{it['number'] or ''}{it['sign'].strip()}" for it in change["diff"]["lines"])
    assert shown == "2 3 4 5- 5+ 6 7 8 @ 22 23 24 25- 25 26 27"
    assert "   5 - line 5\n   5 + five\n" in watched.shown(id)


def test_what_lines_cannot_show_is_said(watched):
    watched.write({"run": "a\n", "crlf": "a\n", "swap": "a\n"})
    files = {"blob": b"\0\1", "large": "a\n" * 200_000, "long": "a\n" * 500, "crlf": "a\r\n"}
    script = "chmod 644 run; chmod +x run; rm swap; ln -s run swap; mkdir empty"
    shown = flat(watched.shown(watched.record("Bash", {}, files, script)))
    for part in (
        "blob binary (2 bytes)",
        "large too large to show (400,000 bytes)",
        "before 100 more changed lines",
        "crlf its lines now end in CRLF",
        "-> 755",
        "was a file, now a link to run",
        "created empty/",
    ):
        assert part in shown


def test_contents_that_are_gone_are_said_to_be(watched):
    id = watched.shell("echo 'print(2)' > src/app.py")
    store = Store(str(watched.root))
    os.unlink(store.content(store.interval(id).changes[0].before))
    assert "its old contents are not kept" in watched.shown(id)


def test_reading_waits_for_no_lock_and_changes_nothing(watched, tmp_path):
    id = watched.shell("rm .env")
    before = read_tree(tmp_path)
    with Store(str(watched.root)).locked():
        for words in ([], [id], ["--json"], ["--html", "-"]):
            assert ".env" in watched.shown(*words)
    assert read_tree(tmp_path) == before


def test_control_characters_stay_text(watched):
    bad = "\x1b[2J\x07\u202e\udcff"
    files = {f"name{bad}\n": f"a{bad}".encode(errors="surrogateescape")}
    id = watched.record(bad, {bad: bad}, files, agent=bad, effects=[bad], server=bad)
    for words in ([], [id], [id, "--json"], ["--html", "-"]):
        assert watched.shown(*words).replace("\n", "").isprintable()


def test_a_page_replaces_only_a_page(watched):
    watched.shell("true")
    for _ in range(2):
        watched.run("--html", "out/page.html")
    assert "<h2>Timeline</h2>" in (watched.root / "out/page.html").read_text()
    with pytest.raises(InputError, match="is not a HTML report"):
        watched.run("--html", "src/app.py")


def test_bad_usage_names_its_cause(watched, tmp_path):
    watched.shell("true")
    for words, cause in (
        ([9], "9 is not in the history"),
        (["--server", "a"], "goes with --specs"),
        (["--specs", "--json"], "goes without --json"),
        (["--specs"], "no call of an MCP server"),
    ):
        with pytest.raises(InputError, match=cause):
            watched.run(*words)
    shutil.rmtree(tmp_path / "home/.local")
    with pytest.raises(InputError, match="no call has been recorded"):
        watched.run()


def test_shared_lines_are_equal_and_in_order():
    chance = random.Random(1)
    for _ in range(1_000):
        old, new = (chance.choices("abcdefghij", k=chance.randrange(14)) for _ in range(2))
        pairs = shared_lines(old, new)
        assert all(old[a] == new[b] for a, b in pairs)
        assert all(list(side) == sorted(set(side)) for side in zip(*pairs, strict=True))
    assert len(shared_lines(list("axbxcxd"), list("zaxbycxdz"))) == 6
