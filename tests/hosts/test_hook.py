import json
import os
import random
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from adlc.guard.checkout import histories
from adlc.guard.store import Store
from adlc.hosts.events import Event
from adlc.hosts.hook import respond
from adlc.model.errors import InputError
from tests.hosts.samples import MOMENTS, NAMES, event
from tests.support import ADLC

each_host = pytest.mark.parametrize("host", NAMES)


def send(host, moment, folder, installed_for=None, **more):
    return json.loads(respond(event(host, moment, folder, **more), installed_for)[0] or "{}")


def for_model(answer):
    return answer.get("additional_context") or answer["hookSpecificOutput"]["additionalContext"]


def judged(checkout):
    return [(it.kind, it.status, [each.path for each in it.changes]) for it in checkout.history()]


def run_hook(data, *words, **options):
    return subprocess.run([*ADLC, "hook", *words], input=data, capture_output=True, **options)


@each_host
def test_an_ordinary_call_is_recorded_in_silence(host, checkout):
    assert respond(event(host, "before", checkout.root)) == ("", "")
    checkout.write({"src/app.py": "print(2)\n"})
    assert respond(event(host, "after", checkout.root)) == ("", "")
    assert judged(checkout) == [("call", "pass", ["src/app.py"])]
    [call] = checkout.history()[0].calls
    assert (call.agent, call.arguments, call.is_error) == (
        f"{host}:s",
        {"command": "make é"},
        False,
    )


@each_host
@pytest.mark.parametrize("end", ["after", "failed"])
def test_a_breach_goes_to_the_model_with_no_decision(host, end, checkout):
    send(host, "before", checkout.root)
    checkout.write({".env": "TOKEN=other\n"})
    answer = send(host, end, checkout.root)
    assert "modified .env" in for_model(answer)
    assert "TOKEN" not in str(answer)
    if host == "cursor":
        assert answer.keys() == {"additional_context"}
    else:
        assert answer.keys() == {"systemMessage", "hookSpecificOutput"}
        assert answer["hookSpecificOutput"].keys() == {"hookEventName", "additionalContext"}
        assert answer["hookSpecificOutput"]["hookEventName"] in NAMES[host].split()[1:3]
        assert "adlc undo 1" in answer["systemMessage"]
    assert checkout.history()[0].calls[0].is_error == (end == "failed" and host != "codex")


@each_host
def test_the_end_of_a_turn_closes_a_call_and_that_of_a_session_forgets_the_agent(host, checkout):
    store = Store(str(checkout.root))
    send(host, "before", checkout.root)
    checkout.write({".env": "TOKEN=other\n"})
    answer, for_user = respond(event(host, "rest", checkout.root))
    assert "modified .env" in for_user
    assert json.loads(answer or "{}") == ({} if host == "cursor" else {"systemMessage": for_user})
    assert (store.state().open, [*store.state().agents]) == ([], [f"{host}:s"])
    send(host, "gone", checkout.root)
    assert store.state().agents == {}


def test_cursor_gets_no_answer_before_a_call_even_with_something_to_say(checkout):
    checkout.call("true")
    checkout.write({".env": "TOKEN=other\n"})
    answer, for_user = respond(event("cursor", "before", checkout.root))
    assert answer == ""
    assert "between calls" in for_user


def test_a_call_of_cursors_is_not_recorded_again_by_claudes_hook(checkout):
    for moment in ("before", "after"):
        for installed_for in ("claude", "cursor"):
            send("cursor", moment, checkout.root, installed_for)
    assert judged(checkout) == [("call", "pass", [])]


def test_calls_with_no_id_are_told_apart_by_their_arguments(checkout):
    for moment, order in (("before", "ab"), ("after", "ab")):
        for name in order:
            arguments = {"path": name, "n": 1} if moment == "before" else {"n": 1, "path": name}
            send("gemini", moment, checkout.root, tool_input=arguments)
    ended = [(it.status, it.calls[0].arguments["path"]) for it in checkout.history()]
    assert ended == [("pass", "a"), ("pass", "b")]


def test_a_call_that_another_hook_rewrote_is_still_one_call(checkout):
    send("gemini", "before", checkout.root)
    send("gemini", "after", checkout.root, tool_input={"command": "nice make"})
    assert judged(checkout) == [("call", "pass", [])]


@pytest.mark.parametrize(
    ("host", "tool"), [("codex", "apply_patch"), ("claude", "Agent"), ("cursor", "Task")]
)
def test_neither_a_failed_patch_nor_a_wait_for_a_subagent_shares_the_blame(host, tool, checkout):
    send(host, "before", checkout.root, tool_name=tool, tool_use_id="outer")
    send(host, "before", checkout.root)
    checkout.write({".env": "TOKEN=other\n"})
    send(host, "after", checkout.root)
    assert judged(checkout) == [("call", "fail", [".env"])]


@pytest.mark.parametrize("host", ["claude", "gemini", "cursor"])
def test_an_agent_that_leaves_the_project_is_recorded_in_it(host, checkout, tmp_path, monkeypatch):
    monkeypatch.setenv(f"{host.upper()}_PROJECT_DIR", str(checkout.root))
    send(host, "before", checkout.root)
    send(host, "after", checkout.root, cwd=str(tmp_path))
    assert judged(checkout) == [("call", "pass", [])]


def test_a_submodule_gets_no_history_of_its_own(checkout):
    checkout.write({"vendor/lib/.git": "gitdir: ../../.git/modules/lib\n"})
    send("claude", "before", checkout.root)
    send("claude", "after", checkout.root / "vendor/lib")
    assert judged(checkout) == [("call", "pass", [])]
    assert len(os.listdir(histories())) == 1


def test_codex_ignores_the_project_of_a_claude_that_started_it(checkout, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(tmp_path))
    send("codex", "before", checkout.root)
    send("codex", "after", checkout.root)
    assert judged(checkout) == [("call", "pass", [])]


def test_a_wipe_that_takes_the_hook_with_it_can_be_undone(repository):
    """A host that reloads its settings then reports no end."""
    repository.write({"notes.txt": "draft\n"})
    send("claude", "before", repository.root)
    repository.sh("git clean -qfdx")
    with pytest.raises(InputError, match="the last change is 1"):
        repository.undo()
    repository.undo(1)
    assert (repository.root / "notes.txt").read_text() == "draft\n"


@each_host
def test_a_history_that_cannot_be_written_is_said(host, checkout, home):
    (home / ".local").write_text("")
    done = run_hook(event(host, "after", checkout.root))
    assert done.returncode == 0
    assert b"this call is not watched" in done.stdout


@pytest.mark.parametrize(
    ("data", "words", "cause"),
    [
        (b"", [], "not JSON"),
        (b"[" * 100_000, [], "not JSON"),
        (b"[]", [], "not a JSON object"),
        (b'{"hook_event_name": "New\\u001b"}', [], "'New\\x1b' is not one of"),
        (b'{"hook_event_name": "PreToolUse"}', [], "no tool_name"),
        (b"{}", ["--hots", "codex"], "does not take '--hots codex'"),
    ],
    ids=range(6),
)
def test_bad_input_is_a_warning_that_blocks_nothing(data, words, cause, checkout):
    done = run_hook(data, *words, cwd=checkout.root)
    assert (done.returncode, done.stdout) == (1, b"")
    assert cause in done.stderr.decode()


def test_a_damaged_event_gives_an_input_error_or_a_call(tmp_path):
    chance = random.Random(1)
    for _ in range(2_000):
        fields = json.loads(event(chance.choice([*NAMES]), chance.choice(MOMENTS), tmp_path))
        for key in chance.sample([*fields, "tool_response"], 2):
            fields[key] = chance.choice([None, 1, "", "\ud800", [], [1], {}, {"error": []}])
        with suppress(InputError):
            read = Event(json.dumps(fields).encode())
            assert isinstance(read.project, str)
            assert read.call().key


def test_a_huge_event_and_closed_streams_lose_no_call(checkout):
    big = {"tool_input": {"content": "x" * 20_000_000}}
    assert run_hook(b"\xef\xbb\xbf" + event("claude", "before", checkout.root, **big)).stderr == b""
    checkout.write({".env": "TOKEN=other\n"})
    words = ["sh", "-c", '"$@" >&- 2>&-', "sh", *ADLC, "hook"]
    subprocess.run(words, input=event("claude", "after", checkout.root), check=True)
    assert judged(checkout) == [("call", "fail", [".env"])]


def test_a_locale_that_is_not_utf8_changes_nothing(tmp_path):
    (root := tmp_path / "projé").mkdir()
    env = os.environ | {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    run_hook(event("claude", "before", root), env=env, check=True)
    (root / ".env.é").write_text("")
    done = run_hook(event("claude", "after", root), env=env, check=True)
    assert "created .env.é" in for_model(json.loads(done.stdout))


def test_a_hook_loads_nothing_slow(checkout):
    checkout.call("true")
    script = [sys.executable, "-Ximporttime", Path(sys.executable).with_name("adlc"), "hook"]
    bare = subprocess.run([*script[:2], "-c", ""], capture_output=True, text=True).stderr
    for moment in ("before", "after"):
        checkout.write({"src/app.py": moment})
        data = event("codex", moment, checkout.root).decode()
        done = subprocess.run(script, input=data, capture_output=True, text=True, check=True)
        loaded = set(done.stderr.split()) - set(bare.split())
        assert "adlc.hosts.hook" in loaded
        assert not loaded & {"click", "typing", "dataclasses", "pathlib", "argparse"}
