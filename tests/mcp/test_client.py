"""The client against scripted servers that misbehave."""

import itertools
import json
import threading
import time

import pytest

from adlc.mcp import client as limits
from adlc.mcp.messages import Tool
from adlc.model.errors import ServerError
from adlc.model.result import ServerIdentity
from tests.mcp.peers import HELLO, error, greeted, result, said, scripted

NAN = {"x": float("nan")}


def tool(name):
    return {"name": name, "inputSchema": {"type": "object"}}


def pages(listed):
    def script(pipes):
        for page in listed:
            pipes.write(result(pipes.read(), page))

    return script


def test_opens_with_initialize_and_offers_what_its_user_can_do():
    def script(pipes):
        first = pipes.read()
        assert first["method"] == "initialize"
        assert first["params"]["capabilities"] == {"elicitation": {"form": {}}, "sampling": {}}
        pipes.write(result(first, HELLO))
        pipes.idle()

    with scripted(script) as (client, _):
        assert client.connect(20) == ServerIdentity("mock", "3", "2025-06-18")


@pytest.mark.parametrize("hint", [True, False])
@pytest.mark.parametrize("only", ["2024-11-05", "2026-07-28"])
def test_finds_the_one_revision_that_a_server_accepts(only, hint):
    def script(pipes):
        while only not in json.dumps(request := pipes.read()):
            pipes.write(error(request, "no", data={"supported": [only]} if hint else None))
        pipes.write(result(request, {}))
        pipes.idle()

    with scripted(script) as (client, _):
        assert client.connect(20).protocol == only


@pytest.mark.parametrize(
    ("script", "limit", "cause"),
    [
        (lambda pipes: None, 20, "no answer to initialize: the server closed"),
        (lambda pipes: pipes.idle(), 0.05, "did not answer initialize within 0.05 s"),
        (
            lambda pipes: pipes.write(error(pipes.read(), "\x1b[2J", data={"supported": ["2099"]})),
            20,
            r"refused initialize: \\x1b\[2J .*2099",
        ),
    ],
)
def test_a_failed_handshake_names_its_cause(script, limit, cause):
    with scripted(script) as (client, _), pytest.raises(ServerError, match=cause):
        client.connect(limit)


def test_lists_tools_across_pages():
    def script(pipes):
        pipes.write(result(pipes.read(), {"tools": [tool("a")], "nextCursor": "2"}))
        second = pipes.read()
        assert second["params"] == {"cursor": "2"}
        pipes.write(result(second, {"tools": [tool("b")], "nextCursor": ""}))

    with greeted(script) as client:
        assert [tool.name for tool in client.list_tools()] == ["a", "b"]
        assert client.notes == []


def test_a_cursor_that_comes_round_again_ends_the_list_with_a_note():
    circle = [{"tools": [tool(name)], "nextCursor": name} for name in "ab"]
    with greeted(pages(itertools.cycle(circle))) as client:
        assert [tool.name for tool in client.list_tools()] == ["a", "b"]
        assert "repeats a cursor" in client.notes[-1]


@pytest.mark.parametrize(("size", "kept"), [(1, 8), (6, 20)])
def test_an_endless_list_is_cut_with_a_note(size, kept, monkeypatch):
    monkeypatch.setattr(limits, "MAX_PAGES", 8)
    monkeypatch.setattr(limits, "MAX_TOOLS", 20)
    endless = (
        {"tools": [tool(f"{page}-{n}") for n in range(size)], "nextCursor": str(page)}
        for page in itertools.count()
    )
    with greeted(pages(endless)) as client:
        assert len(client.list_tools()) == kept
        assert "was cut" in client.notes[0]


def test_malformed_entries_are_noted_and_the_rest_kept():
    odd = {"name": "b\x1b", "description": 4, "inputSchema": [], "annotations": "x"}
    entries = [None, {"name": 3}, tool("a"), {**tool("a"), "description": "second"}, odd]
    with greeted(pages([{"tools": entries}])) as client:
        assert client.list_tools() == [Tool("a", "", {"type": "object"}), Tool("b\x1b")]
        assert len(client.notes) == 3
        assert all(note.isprintable() for note in client.notes)


def test_a_page_that_fails_is_an_error_not_a_shorter_list():
    listed = [{"tools": [tool("a")], "nextCursor": "2"}, {"tools": None}]
    with greeted(pages(listed)) as client, pytest.raises(ServerError, match="malformed"):
        client.list_tools()


def test_answers_the_servers_own_requests():
    def script(pipes):
        call, answers = pipes.read(), []
        for method in ("ping", "elicitation/create", "roots/list", "sampling/createMessage", "x"):
            # The server's ids are its own, and may equal the client's.
            pipes.write({"jsonrpc": "2.0", "id": call["id"], "method": method})
            answer = pipes.read()
            answers.append(answer["result"] if "result" in answer else answer["error"]["code"])
        pipes.write(result(call, {"structuredContent": answers}))

    with greeted(script) as client:
        answers = client.call("t", {}).structured
    assert answers.pop(3)["content"] == {"type": "text", "text": "sample"}
    assert answers == [{}, {"action": "decline"}, {"roots": []}, -32601]


@pytest.mark.parametrize(("method", "cause"), [("x", "does not have"), ("roots/list", "10 rounds")])
def test_a_stateless_call_that_cannot_be_satisfied_is_rejected(method, cause):
    needs = {"resultType": "input_required", "inputRequests": {"k": {"method": method}}}
    with scripted(pages(itertools.repeat(needs))) as (client, _):
        client.connect(20, protocol="2026-07-28")
        reply = client.call("t", {})
    assert reply.outcome == "rejected"
    assert cause in reply.text


def test_a_stateless_call_that_is_put_off_is_made_again_with_its_state():
    def script(pipes):
        pipes.write(result(pipes.read(), {}))
        pipes.write(result(pipes.read(), {"tools": []}))
        pipes.write(result(pipes.read(), {"resultType": "input_required", "requestState": "s"}))
        again = pipes.read()
        pipes.write(said(again, again["params"]["requestState"]))

    with scripted(script) as (client, _):
        client.connect(20, protocol="2026-07-28")
        assert client.call("t", {}).text == "s"


def test_a_late_reply_is_not_taken_for_the_next_one():
    def script(pipes):
        first, second = pipes.read(), pipes.read()
        pipes.write(said(first, "late"), said(second, "timely"))

    with greeted(script, timeout=0.05) as client:
        hung = client.call("t", {})
        assert hung.outcome == "hang"
        assert hung.seconds >= 0.05
        client.timeout = 20
        assert client.call("t", {}).text == "timely"


def test_a_server_that_dies_in_a_call_has_crashed():
    with greeted(lambda pipes: pipes.read()) as client:
        assert client.call("t", {}).outcome == "crash"


def strict_server(*, pings=True, complains=False, delay=0.0):
    """Cannot read NaN. Calls take `delay` seconds, and do not hold up other requests."""

    def script(pipes):
        time.sleep(0.03)  # so that the probes are sent
        while request := pipes.read():
            if "NaN" in json.dumps(request):
                if complains:
                    pipes.write(error({}, "Parse error", -32700))
                    time.sleep(0.02)
            elif request["method"] == "tools/call":
                threading.Timer(delay, pipes.write, [said(request, "done")]).start()
            elif pings or request["method"] != "ping":
                pipes.write(result(request, {}))

    return script


@pytest.mark.parametrize(
    ("habits", "outcome"),
    [({}, "dropped"), ({"pings": False}, "dropped"), ({"complains": True}, "rejected")],
)
def test_an_unreadable_call_ends_early_and_leaves_the_next_alone(habits, outcome):
    with greeted(strict_server(**habits)) as client:
        reply = client.call("t", NAN)
        assert reply.outcome == outcome
        assert reply.seconds < client.timeout
        assert client.call("t", {}).text == "done"


@pytest.mark.parametrize("value", ["plain", "\ud800", 10**30])
def test_a_slow_call_that_the_server_could_read_is_never_dropped(value):
    with greeted(strict_server(delay=0.15)) as client:
        assert client.call("t", {"x": value}).text == "done"


def test_an_odd_call_that_stalls_the_server_is_a_hang():
    with greeted(lambda pipes: pipes.idle(), timeout=0.1) as client:
        assert client.call("t", NAN).outcome == "hang"
