"""What the client must know of the tool list: announcements, mirrored headers and tasks."""

import queue
from contextlib import closing, contextmanager

import pytest

from adlc.mcp.client import Client
from adlc.mcp.http import HttpTransport
from adlc.model.errors import ServerError
from tests.mcp.peers import (
    HELLO,
    error,
    greeted,
    hears_of_a_change,
    result,
    said,
    scripted,
    web_server,
)

STATELESS = "2026-07-28"
CHANGED = {"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}
SUBSCRIBED = {"jsonrpc": "2.0", "method": "notifications/subscriptions/acknowledged"}
ANNOUNCES = {**HELLO, "capabilities": {"tools": {"listChanged": True}}}
RUNS_TASKS = {**HELLO, "capabilities": {"tasks": {"requests": {"tools": {"call": {}}}}}}
AS_TASK = {"name": "t", "inputSchema": {}, "execution": {"taskSupport": "required"}}


@contextmanager
def over_http(script, protocol=None):
    with web_server(script) as server, closing(HttpTransport(server.url)) as transport:
        client = Client(transport, timeout=20)
        client.connect(20, protocol=protocol)
        yield client, server.seen


@pytest.mark.parametrize("order", [1, -1], ids=["before the reply", "after the reply"])
def test_an_announcement_over_stdio_is_kept_until_the_tools_are_listed(order):
    def script(pipes):
        pipes.write(*[CHANGED, said(pipes.read(), "done")][::order])
        pipes.write(result(pipes.read(), {"tools": []}))
        pipes.idle()

    with greeted(script) as client:
        assert not client.tools_changed
        client.call("t", {})
        assert client.tools_changed
        client.list_tools()
        assert not client.tools_changed


@pytest.mark.parametrize("stream", ["tools/call", "GET", "subscriptions/listen"])
def test_an_announcement_is_heard_on_each_http_stream(stream):
    pending = queue.Queue()

    def script(request):
        if request.rpc in ("initialize", "server/discover"):
            return request.answer(200, result(request.message, ANNOUNCES))
        if request.rpc == "tools/list":
            return request.answer(200, result(request.message, {"tools": []}))
        if request.rpc == "tools/call":
            pending.put(CHANGED)
            return request.stream(*[CHANGED] * (stream == request.rpc), said(request.message, ""))
        if stream == (request.rpc or request.command):
            if request.rpc:
                assert request.message["params"]["notifications"] == {"toolsListChanged": True}
            request.stream(SUBSCRIBED)
            return request.events(pending.get())
        return NotImplemented

    with over_http(script, STATELESS if "listen" in stream else None) as (client, _):
        assert not client.tools_changed
        assert client.call("t", {}).outcome == "ok"
        assert hears_of_a_change(client)
    pending.put(CHANGED)


def test_a_standing_stream_that_the_server_ends_is_opened_again():
    def script(request):
        if request.command != "GET":
            return NotImplemented
        return request.stream(CHANGED if request.headers["Last-Event-ID"] else b"id: 1\ndata:\n\n")

    with over_http(script) as (client, _):
        assert hears_of_a_change(client)


def test_mirrored_headers_are_sent_without_a_listing_and_follow_a_change():
    wanted = ["Region"]

    def script(request):
        schema = {"properties": {"a": {"type": "string", "x-mcp-header": wanted[0]}}}
        if request.rpc != "tools/call":
            tools = {"tools": [{"name": "t", "inputSchema": schema}]}
            return request.answer(200, result(request.message, tools))
        if request.headers[f"Mcp-Param-{wanted[0]}"] == "west":
            return request.answer(200, said(request.message, "routed"))
        return request.answer(400, error(request.message, "header mismatch", -32020))

    with over_http(script, STATELESS) as (client, seen):
        assert client.call("t", {"a": "west"}).text == "routed"
        assert [request.rpc for request in seen[1:]] == ["tools/list", "tools/call"]
        wanted[0] = "Zone"
        assert client.call("t", {"a": "west"}).text == "routed"
        seen.clear()
        assert client.call("t", {"a": "east"}).outcome == "rejected"
        assert [request.rpc for request in seen] == ["tools/call", "tools/list", "tools/call"]


@pytest.mark.parametrize("kind", ["task", "", 7, {}])
def test_an_unknown_result_type_is_no_success(kind):
    def script(pipes):
        for _ in range(2):
            pipes.write(result(pipes.read(), {"resultType": kind, "tools": [], "a": "secret"}))

    with greeted(script) as client:
        reply = client.call("t", {})
        with pytest.raises(ServerError, match="malformed"):
            client.list_tools()
    assert (reply.outcome, reply.contains("secret")) == ("rejected", True)
    assert "resultType" in reply.text


def task_server(ending, hello=RUNS_TASKS, lists=([AS_TASK],)):
    def script(pipes):
        pipes.write(result(pipes.read(), hello))
        pages = list(lists)
        while request := pipes.read():
            if request["method"] == "tools/list":
                pipes.write(result(request, {"tools": pages.pop(0)}))
            elif request["method"] == "tasks/result":
                assert request["params"] == {"taskId": "7"}
                pipes.write(*ending(request))
            elif "task" in request.get("params", {}):
                pipes.write(result(request, {"task": {"taskId": "7", "status": "working"}}))
            elif "id" in request:
                pipes.write(error(request, "it must be a task", -32601))

    return script


@pytest.mark.parametrize(
    ("script", "timeout", "outcome"),
    [
        (task_server(lambda r: [said(r, "done")]), 20, "ok"),
        (task_server(lambda r: [said(r, "done")], lists=([], [AS_TASK])), 20, "ok"),
        (task_server(lambda r: [result(r, {"isError": True})]), 20, "error"),
        (task_server(lambda r: []), 0.5, "hang"),
        (task_server(lambda r: [said(r, "done")], hello=HELLO), 20, "rejected"),
    ],
    ids=["done", "listed late", "failed", "endless", "tasks are not offered"],
)
def test_a_tool_that_must_be_a_task_ends_as_its_task_does(script, timeout, outcome):
    with scripted(script, timeout) as (client, _):
        client.connect(20)
        assert client.call("t", {}).outcome == outcome
