import json
import os
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adlc.mcp import wire
from adlc.mcp.stdio import StdioTransport
from tests.mcp.peers import HELLO, greeted, result, said, scripted

NOTICE = {"jsonrpc": "2.0", "method": "notifications/message"}
BIG = "x" * 2**20


def test_banners_and_json_logs_are_skipped_and_counted():
    def script(pipes):
        pipes.write(b"Welcome \xff\n\n", b"[" * 5000 + b"\n", {"method": "GET", "id": 1})
        pipes.write({"level": 50, "error": "no config"}, b"no newline here ")
        pipes.greet()

    with scripted(script) as (client, transport):
        assert client.connect(20).name == "mock"
        assert transport.skipped == 5


def test_understands_a_batch_with_a_bom_and_crlf():
    def script(pipes):
        batch = [NOTICE, 7, result(pipes.read(), HELLO)]
        pipes.write(f"\ufeff{json.dumps(batch)}\r\n".encode())
        pipes.idle()

    with scripted(script) as (client, _):
        assert client.connect(20).name == "mock"


def test_a_last_reply_without_a_newline_is_read():
    def script(pipes):
        pipes.write(json.dumps(said(pipes.read(), "bye")).encode())

    with greeted(script) as client:
        assert client.call("t", {}).text == "bye"


def test_a_server_that_is_not_reading_cannot_block_a_large_call():
    done = threading.Event()
    with greeted(lambda pipes: done.wait(), timeout=0.1) as client:
        assert client.call("t", {"x": BIG}).outcome == "hang"
        done.set()


def test_both_sides_may_write_more_than_a_pipe_holds_at_once():
    def script(pipes):
        pipes.write({**NOTICE, "params": BIG})
        call = pipes.read()
        pipes.write(said(call, call["params"]["arguments"]["x"]))

    with greeted(script) as client:
        assert client.call("t", {"x": BIG}).text == BIG


def test_a_server_that_closed_only_its_input_has_crashed():
    closed, done = threading.Event(), threading.Event()
    with greeted(lambda pipes: (pipes.reader.close(), closed.set(), done.wait())) as client:
        closed.wait()
        assert client.call("t", {}).outcome == "crash"
        done.set()


@pytest.mark.parametrize("chatter", [NOTICE, b"log\n" * 500, {**NOTICE, "id": 1}])
def test_endless_chatter_does_not_extend_the_time_limit(chatter):
    def script(pipes):
        while True:
            pipes.write(chatter)

    with greeted(script, timeout=0.1) as client:
        assert client.call("t", {}).outcome == "hang"


def test_a_reply_without_end_is_oversized():
    def script(pipes):
        pipes.read()
        while True:
            pipes.write(BIG.encode())

    with greeted(script) as client:
        reply = client.call("t", {})
    assert reply.outcome == "oversized"
    assert "32 MiB" in reply.text


@pytest.mark.parametrize("value", [f'"{BIG}"', "[" * 300 + "]" * 300], ids=["long", "deep"])
def test_the_call_after_an_oversized_reply_is_read_rightly(value, monkeypatch):
    monkeypatch.setattr(wire, "MAX_BYTES", 100_000)

    def script(pipes):
        pipes.write(f'{{"id":{pipes.read()["id"]},"result":{value}}}\n'.encode())
        pipes.write(said(pipes.read(), "fine"))

    with greeted(script) as client:
        assert [client.call("t", {}).outcome for _ in range(2)] == ["oversized", "ok"]


@given(st.lists(st.tuples(st.binary(max_size=20), st.text()), max_size=5), st.integers(1, 40))
def test_messages_survive_any_junk_and_any_split(parts, step):
    sent = [NOTICE, *({**NOTICE, "params": text} for _, text in parts)]
    stream = b"".join(
        junk + b"\n" + json.dumps(message, ensure_ascii=False).encode() + b"\n"
        for junk, message in zip([b"", *(junk for junk, _ in parts)], sent, strict=True)
    )
    reader, writer = os.pipe()
    transport, received = StdioTransport(reader, writer), []
    for start in range(0, len(stream), step):
        os.write(writer, stream[start : start + step])
        received += iter(lambda: transport.receive(0), None)
    os.close(reader)
    os.close(writer)
    assert received == sent
