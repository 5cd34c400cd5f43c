"""Seeded fuzzing of all that a server can send. FUZZ_ROUNDS makes it long."""

import os
import ssl
import time
from contextlib import suppress

import pytest
from dns import message, tsig, update
from hypothesis import example, given, settings
from hypothesis import strategies as st

from adlc.sandbox.network.names import Names
from adlc.sandbox.network.reach import Endpoint, Reach
from adlc.sandbox.network.traffic import Traffic
from tests.sandbox.network.talking import exchange, request

pytestmark = pytest.mark.timeout(3600)
rounds = settings(max_examples=int(os.environ.get("FUZZ_ROUNDS", "200")))


def client_hello():
    sent = ssl.MemoryBIO()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    with suppress(ssl.SSLWantReadError):
        context.wrap_bio(ssl.MemoryBIO(), sent, server_hostname="api.test").do_handshake()
    return sent.read()


def signed_query():
    query = message.make_query("api.test", "A")
    query.use_tsig(tsig.Key("key.test", b"key"))
    return query


REQUESTS = [
    request("GET /a/../b?token=c") * 2,
    request("HEAD http://user@other.test:81/a"),
    request("CONNECT other.test:443"),
    request("OPTIONS *", "Upgrade: websocket", "Connection: upgrade"),
    request("PUT /", "Expect: 100-continue", body=b'{"password": "a", "b": [1e999]}'),
    request("POST /graphql", body=b'{"query": "mutation A($a: B) { a(b: 1) { c ...D } }"}'),
    request("POST /", "Transfer-Encoding: chunked") + b"2\r\n{}\r\n0\r\n\r\n",
]
QUERIES = [
    message.make_query("api.test", "A"),
    message.make_query("a.localhost", "AAAA", use_edns=0, payload=512, pad=128),
    message.make_query("api.test", "A", "CH"),
    update.UpdateMessage("api.test"),
    signed_query(),
]
SCRAPS = [*(bytes([byte]) for byte in b'{}[]":\\\0\xc0\xff\r\n 9-%@'), b"\\ud800", b"[" * 1200]


@st.composite
def damaged(draw, samples):
    data = draw(st.sampled_from(samples))
    for _ in range(draw(st.integers(0, 3))):
        at, scrap = draw(st.integers(0, 2_000)) % len(data), draw(SCRAP)
        data = data[:at] + scrap + data[at + draw(st.sampled_from([0, len(scrap), 2_000])) :]
    return data


SCRAP = st.sampled_from(SCRAPS) | st.binary(min_size=1, max_size=4)


def wire(query):
    query.id = 1
    return query.to_wire()


@rounds
@given(damaged([*REQUESTS, client_hello()]) | st.binary(), st.sampled_from(["api.test", "", "\0é"]))
def test_any_bytes_get_http_or_tls_or_silence(sent, host):
    said = exchange(Traffic((), ()), sent, Endpoint(host, 443))
    assert not said or said.startswith((b"HTTP/1.1 ", b"\x15\x03", b"\x16\x03"))


@rounds
@given(damaged([b'{"query": "query A { a(b: \\"c\\") { ds { e ... on F { g } } } }", "h": [1]}']))
@example(b'{"a":' * 600 + b"1" + b"}" * 600)
@example(b'{"a":' + b"[" * 990 + b"]" * 990 + b"}")
@example(b'{"query": "' + b"{a" * 2_000 + b"}" * 2_000 + b'"}')
@example(b'{"a": ' + b"9" * 5_000 + b"}")
def test_any_body_is_answered(body):
    assert exchange(Traffic((), ()), request("POST /", body=body)).startswith(b"HTTP/1.1 200")


@pytest.mark.parametrize("piece", [b"&", b'"', b'"token', b"&a-token", b'"token":"\\', b"{", b"a"])
def test_no_repeated_piece_makes_a_body_slow(piece):
    started = time.process_time()
    exchange(Traffic((), ()), request("POST /", body=piece * (2**18 // len(piece))))
    assert time.process_time() - started < 3


@rounds
@given(damaged(list(map(wire, QUERIES))) | st.binary())
@example(wire(message.make_query("api.test", "A", use_edns=0, payload=0, pad=128)))
def test_any_datagram_gets_its_own_reply_or_none(sent):
    reply = Names(Reach()).answer(sent)
    assert not reply or (reply[:2] == sent[:2] and reply[2] & 0x80)
