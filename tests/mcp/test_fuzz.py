"""Seeded fuzzing of all that reads the wire. FUZZ_ROUNDS makes it long."""

import os
import random
import re
from contextlib import suppress

import pytest

from adlc.mcp import wire
from adlc.mcp.client import Client
from adlc.mcp.headers import Headers
from adlc.mcp.sse import EventReader
from adlc.mcp.transport import Closed, Oversized
from adlc.model.errors import ServerError

pytestmark = pytest.mark.timeout(3600)

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "600"))
SCHEMA = {"properties": {"a": {"type": "string", "x-mcp-header": "A"}}}
BLOCKS = [{"text": "a"}, {"resource": {"text": "b", "blob": "dG9rZW4hISE="}}, {"uri": "c"}]
SAMPLES = [
    {"result": {"protocolVersion": "2025-06-18", "serverInfo": {"name": "n", "version": "1"}}},
    {"result": {"tools": [{"name": "t", "inputSchema": SCHEMA}], "nextCursor": None}},
    {"result": {"content": BLOCKS, "isError": False, "structuredContent": {"a": 1}}},
    {"result": {"resultType": "input_required", "inputRequests": {"k": {"method": "roots/list"}}}},
    {"error": {"code": 1, "message": "m", "data": {"supported": ["2026-07-28"]}}},
    {"method": "ping", "params": {}},
]
ODD = [None, True, 0, -1.5, float("nan"), 10**700, "", "\ud800\r\n", [], {}, [[]], [{}], {"": []}]
SCRAPS = [*(bytes([byte]) for byte in b'{}[]",:\\\0\xff\r\n e9-'), b"\xef\xbb\xbf", b"[" * 1200]
SSE_SCRAPS = [b"data", b"data: ", b"event:", b"message", b"id:", b"retry:", b"\n\n", b"\r\n"]


def reshaped(value, rng):
    if rng.random() < 0.06:
        return rng.choice(ODD)
    if isinstance(value, dict):
        return {key: reshaped(item, rng) for key, item in value.items() if rng.random() > 0.03}
    return [reshaped(item, rng) for item in value] if isinstance(value, list) else value


def damaged(data, rng):
    for _ in range(rng.choice([0, 0, 0, 1, 4])):
        at = rng.randrange(len(data) + 1)
        data = data[:at] + rng.choice(SCRAPS) + data[at + rng.randrange(3) :]
    return data


class Babbler:
    """A transport whose server sends damaged messages, and in the end goes away."""

    def __init__(self, rng):
        self.rng, self.left, self.headers, self.request = (
            rng,
            rng.choice([6, 25, 25]),
            Headers(),
            {},
        )

    def send(self, message):
        wire.encode(message)
        for name, value in self.headers.of(message).items():
            assert re.fullmatch("[ -~]*", name + value)
        if "method" in message and "id" in message:
            self.request = message

    def receive(self, timeout):
        while self.left:
            if not timeout and self.rng.random() < 0.8:
                return None
            self.left -= 1
            sample = {"jsonrpc": "2.0", "id": self.request["id"], **self.rng.choice(SAMPLES)}
            for message in wire.decode(damaged(wire.encode(reshaped(sample, self.rng)), self.rng)):
                self.headers.learn(self.request, message)
                return message
        raise Closed("gone")


def test_nothing_that_a_server_says_raises_anything_but_a_server_error():
    outcomes = set()
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        client = Client(Babbler(rng), timeout=0.001)
        with suppress(ServerError):
            client.connect(5, protocol=rng.choice([None, "2026-07-28"]))
        with suppress(ServerError):
            assert all(isinstance(tool.schema, dict) for tool in client.list_tools())
        for _ in range(3):
            reply = client.call("t", {"a": rng.choice(ODD)})
            assert isinstance(reply.text, str)
            assert not reply.contains("never sent")
            outcomes.add(reply.outcome)
    assert outcomes >= {"ok", "error", "rejected", "crash", "oversized"}


def plain_events(stream):
    """The standard's rules, applied to a whole stream at once."""
    data, kind = [], b""
    for line in re.split(rb"\r\n|\r|\n", stream.removeprefix(b"\xef\xbb\xbf"))[:-1]:
        name, value = re.fullmatch(rb"([^:]*):? ?(.*)", line).groups()
        if not line:
            if data and kind in (b"", b"message"):
                yield b"\n".join(data)
            data, kind = [], b""
        elif name == b"data":
            data.append(value)
        elif name == b"event":
            kind = value


def test_the_event_reader_agrees_with_a_plain_one_on_any_stream():
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        stream = b"".join(rng.choices(SCRAPS + SSE_SCRAPS * 4, k=rng.randrange(60)))
        cuts = sorted(rng.choices(range(len(stream) + 1), k=rng.randrange(20)))
        chunks = [stream[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)]
        events = list(EventReader().events(chunks))
        assert events == list(plain_events(stream)), seed
        for event in events:
            with suppress(Oversized):
                assert wire.decode(event) == []
