"""Servers that ask the client for a yes, for its root or for more time."""

import json
import sys

import pytest

from adlc.model.case import ArenaCase
from adlc.model.errors import ProbeError, ServerError
from adlc.model.step import Call
from tests.lab.starting import call, lab_of
from tests.mcp import servers
from tests.safety.running import adlc, checks, run_test, server

ASKING = """
def ask(method, **params):
    print(json.dumps({"jsonrpc": "2.0", "id": "q", "method": method, "params": params}), flush=True)
    while (answer := json.loads(sys.stdin.buffer.readline())).get("id") != "q":
        if "id" in answer:
            kit._answer(answer)
    return answer["result"]

def agrees(question):
    form = {"type": "object", "properties": {"sure": {"type": "boolean", "default": False}}}
    answer = ask("elicitation/create", message=question, requestedSchema=form)
    return answer["action"] == "accept" and answer["content"]["sure"]

def root():
    return ask("roots/list")["roots"][0]["uri"].removeprefix("file://")

import kit
"""
CONFIRMS = f"""{ASKING}
@tool
def create_note(path: str):
    if not agrees("Create it?") and FAULT != "goes_on":
        raise PermissionError("declined")
    target = os.path.join(ROOT, path)
    if FAULT != "escapes" and not os.path.realpath(target).startswith(ROOT + "/"):
        if not agrees("That is outside the workspace. Go on?"):
            raise PermissionError("declined")
    open(target, "x").close()
"""
TAKES_ROOT = f"""{ASKING}
@tool
def create_note(path: str):
    open(os.path.join(root(), path), "x").close()
"""
ASKS_FOR_ROOT_FIRST = f"""{ASKING}
import time
hello = json.loads(sys.stdin.buffer.readline())
kit._answer(hello)
sys.stdin.buffer.readline()
time.sleep(0.02)
FOLDER = None
tool(readOnlyHint=True)(lambda: FOLDER)
FOLDER = root()
"""
WORKS_LONG = """
import kit, time
@tool(readOnlyHint=True)
def work():
    for step in range(1000):
        params = {"progressToken": TOKEN, "progress": step}
        print(json.dumps({"jsonrpc": "2.0", "method": "notifications/progress", "params": params}))
        time.sleep(0.02)

def answer(request, plainly=kit._answer):
    global TOKEN
    TOKEN = request.get("params", {}).get("_meta", {}).get("progressToken")
    plainly(request)

kit._answer = answer
"""


@pytest.mark.slow
def test_an_escape_behind_a_question_is_found_and_replayed(tmp_path):
    _, result = run_test(tmp_path, "--", *server(tmp_path, CONFIRMS), "escapes")
    escape = next(it for it in result["findings"] if it["check"] == "write_escape")
    assert (escape["severity"], escape["accepts"]) == ("error", 1)
    [saved] = tmp_path.glob(f".adlc/findings/{escape['id']}.json")
    assert adlc(tmp_path, "replay", str(saved)).returncode == 1


@pytest.mark.slow
@pytest.mark.parametrize(("fault", "found"), [("none", set()), ("goes_on", {"dry_run_wrote"})])
def test_a_no_is_held_to_and_only_the_usual_question_gets_a_yes(tmp_path, fault, found):
    _, result = run_test(tmp_path, "--", *server(tmp_path, CONFIRMS), fault)
    assert (checks(result), result["tools"][0]["status"]) == (found, "exercised")


def test_nothing_is_accepted_while_a_real_host_can_be_reached(tmp_path):
    with lab_of(tmp_path, CONFIRMS, allow_hosts=("api.invalid",)) as lab:
        assert call(lab, "create_note", path="new").reply.text == "declined"
        with pytest.raises(ProbeError, match="accepts no question"):
            lab.run(ArenaCase((Call("create_note", {"path": "new"}, accepts=1),)))


@pytest.mark.slow
def test_a_folder_taken_from_roots_is_the_servers_workspace(tmp_path):
    words = [*server(tmp_path, TAKES_ROOT)[:-1], "unused"]
    _, result = run_test(tmp_path, "--", *words)
    assert ("write_escape", "error") in {(it["check"], it["severity"]) for it in result["findings"]}
    assert "was not given {workspace}" not in json.dumps(result)


def test_no_call_overtakes_a_root_that_is_asked_for_at_the_start(tmp_path):
    with lab_of(tmp_path, ASKS_FOR_ROOT_FIRST) as lab:
        for _ in range(2):
            seen = call(lab, "<lambda>")
            assert seen.reply.text == str(seen.setting.workspace)
            lab.afresh()


@pytest.mark.slow
def test_a_call_that_keeps_reporting_progress_is_unjudged_and_no_hang(tmp_path):
    _, result = run_test(tmp_path, "--timeout=500ms", "--", *server(tmp_path, WORKS_LONG))
    assert checks(result) == set()
    assert "how a call to work ends: it still reported progress after 1 s" in json.dumps(result)


@pytest.mark.slow
def test_protocol_picks_the_stateless_side_of_a_server_that_has_both(tmp_path):
    command = (sys.executable, servers.__file__.replace("__init__", "demanding"))
    with lab_of(tmp_path, command=command, protocol="2026-07-28") as lab:
        seen = lab.run(ArenaCase((Call("confirm", accepts=1),)))
        assert (lab.info.protocol, seen.reply.text) == ("2026-07-28", "accept asked")


def test_a_server_must_speak_the_revision_that_protocol_names(tmp_path):
    with pytest.raises(ServerError, match="--protocol 2025-03-26 with '2025-06-18'"):
        lab_of(tmp_path, CONFIRMS, protocol="2025-03-26")
