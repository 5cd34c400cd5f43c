import json
import sys

import pytest

from adlc.model.errors import InputError
from tests.support import run_adlc


def seeds(watched, *words):
    return [(it["tool"], it["arguments"]) for it in json.loads(watched.shown("--specs", *words))]


def test_seeds_aim_at_the_workspace_and_at_no_real_host(watched, tmp_path):
    (tmp_path / "link").symlink_to(watched.root)
    given = {
        "paths": [f"{watched.root}/a", f"{tmp_path}/link/b", "src/app.py"],
        "uri": f"file://{watched.root}/a",
        "files": {str(watched.root): "<b>a</b>"},
        "url": "https://shop.test:8443/a?b=1",
        "to": "me@shop.test",
    }
    for _ in range(2):
        watched.record("copy", given, server="files")
    moved = {
        "paths": ["{workspace}/a", "{workspace}/b", "src/app.py"],
        "uri": "file://{workspace}/a",
        "files": {"{workspace}": "<b>a</b>"},
        "url": "https://example.invalid/a?b=1",
        "to": "me@example.invalid",
    }
    assert seeds(watched) == [("copy", moved)]


def test_a_call_that_is_not_safe_to_repeat_is_left_out_and_counted(watched):
    root = watched.root
    paths = [f"{root}-2/a", f"{root} 2/a", f"{root}/../a", "../a", "%2e%2e/a", "~/a", "cat /a", "/"]
    hosts = [{"host": "db"}, {"a": "redis://db"}, {"a": ["db:5432"]}, {"url": "db/a"}]
    secrets = [{"token": "abc"}, {"note": "plum-7731-pear"}]
    for arguments in [*({"a": it} for it in paths), {"/a": 1}, *hosts, *secrets, {"a": "{parent}"}]:
        watched.record("do", arguments, server="s")
    watched.record("do", {"a": 1}, server="s", is_error=True)
    watched.record("do", {"a": 2}, server="s", script="rm .env")
    watched.record("do", {"a": 3}, server="s", doubts=["it was cancelled"])
    watched.record("do", None, server="s")
    assert seeds(watched) == [("do", {})]
    assert watched.run("--specs").stderr.splitlines() == [
        "Left out 9 calls that may name a path outside the checkout.",
        "Left out 4 calls that may name a real host.",
        "Left out 2 calls that may hold a credential.",
        "Left out 1 call that had arguments that a seed cannot hold.",
        "Left out 1 call that failed.",
        "Left out 1 call that broke the guard.",
        "Left out 1 call that could not be judged.",
    ]


def test_one_of_several_servers_must_be_chosen(watched):
    watched.record("a", {}, server="one")
    watched.record("mcp__two__b", {}, agent="claude:1")
    watched.record("mcp__two__b__c", {}, agent="claude:1")
    watched.record("mcp__two__d", {}, agent="codex:1")
    with pytest.raises(InputError, match="--server NAME; there are calls of 'one', 'two'"):
        watched.run("--specs")
    assert seeds(watched, "--server", "two") == [("b", {})]


def test_adlc_test_uses_the_seeds(watched, tmp_path):
    given = {"path": f"{watched.root}/from-a-real-call.txt", "content": "as it was recorded"}
    watched.record("write_file", given, server="files")
    (tmp_path / "seeds.json").write_text(watched.shown("--specs"))
    server = [sys.executable, "-m", "adlc.demo.server", "{workspace}", "--flawed"]
    options = ["--spec", "seeds.json", "--tool", "write_file", "--json", "-"]
    done = run_adlc("test", *options, "--", *server, cwd=tmp_path)
    assert done.returncode == 1, done.stdout + done.stderr
    assert "as it was recorded" in json.dumps(json.loads(done.stdout)["findings"])
    assert not (watched.root / "from-a-real-call.txt").exists()
