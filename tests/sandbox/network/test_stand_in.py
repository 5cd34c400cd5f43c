import base64
import json
import re
import ssl
from urllib.parse import quote

import pytest

from adlc.model.answer import Answer
from adlc.model.request import DROPPED
from adlc.model.secret import SECRET
from adlc.sandbox.network import stand_in
from adlc.sandbox.network.reach import Endpoint
from adlc.sandbox.network.relay import MAX_BODY
from adlc.sandbox.network.traffic import MAX_REQUESTS, Traffic
from tests.sandbox.network.talking import connected, exchange, request

REAL = "real/credential+1"


@pytest.fixture
def traffic():
    return Traffic((), [REAL])


def statuses(said):
    return [int(status) for status in re.findall(rb"HTTP/1.1 (\d+)", said)]


def recorded(traffic):
    return [(str(each), each.status) for each in traffic.sent()[0]]


def test_a_connection_is_kept_until_the_client_asks_to_close_it(traffic):
    with connected(traffic) as line:
        for sent in (request("GET /a"), request("GET /b"), request("GET /c", "Connection: close")):
            line.sendall(sent)
            assert statuses(line.recv(4096)) == [200]
        assert line.recv(1) == b""
    assert recorded(traffic) == [(f"GET api.test/{name}", 200) for name in "abc"]


def test_a_chunked_body_is_put_together_and_echoed(traffic):
    chunks = b'4\r\n{"a"\r\n3;x=y\r\n:1}\r\n0\r\nTrailer: z\r\n\r\n'
    said = exchange(traffic, request("POST /", "Transfer-Encoding: chunked") + chunks)
    assert json.loads(said.partition(b"\r\n\r\n")[2])["a"] == 1
    assert recorded(traffic) == [('POST api.test/ {"a":1}', 200)]


def test_head_gets_the_headers_of_get_and_no_body(traffic):
    head, get, body = exchange(traffic, request("HEAD /") + request("GET /")).split(b"\r\n\r\n")
    assert head == get
    assert b"content-length: %d" % len(body) in head


def test_a_client_that_waits_is_told_to_continue(traffic):
    with connected(traffic) as line:
        line.sendall(request("PUT /", "Expect: 100-continue", "Content-Length: 4"))
        assert statuses(line.recv(4096)) == [100]
        line.sendall(b"sent")
        assert statuses(line.recv(4096)) == [200]
    assert recorded(traffic) == [("PUT api.test/ sent", 200)]


@pytest.mark.parametrize(("size", "status"), [(MAX_BODY, 200), (MAX_BODY + 1, 413)])
def test_a_body_is_cut_and_over_the_limit_refused(traffic, size, status):
    assert statuses(exchange(traffic, request("PUT /", body=b"a" * size))) == [status]
    [sent], _ = traffic.sent()
    assert (sent.status, len(sent.body) <= 2**18) == (status, True)
    assert ("over 16 MiB" in "".join(traffic.notes)) == (status == 413)


def test_a_head_with_no_end_is_refused(traffic):
    assert statuses(exchange(traffic, b"GET / HTTP/1.1\r\nA: " + b"a" * 2**19)) == [431]


def test_requests_past_the_limit_are_refused_until_the_next_call(traffic):
    said = exchange(traffic, request("GET /") * (MAX_REQUESTS + 2))
    assert statuses(said) == [200] * MAX_REQUESTS + [400] * 2
    assert len(recorded(traffic)) == MAX_REQUESTS
    assert f"past the first {MAX_REQUESTS}" in "".join(traffic.notes)
    traffic.expect(())
    assert statuses(exchange(traffic, request("GET /"))) == [200]


def test_a_dropped_connection_has_no_answer_but_is_recorded(traffic):
    traffic.expect([Answer(status=DROPPED, times=1)])
    assert exchange(traffic, request("POST /")) == b""
    assert statuses(exchange(traffic, request("POST /"))) == [200]
    assert recorded(traffic) == [("POST api.test/", DROPPED), ("POST api.test/", 200)]


def test_a_request_that_the_client_drops_halfway_is_recorded_all_the_same(traffic):
    assert statuses(exchange(traffic, request("PUT /", body=b"whole")[:-2])) == [400]
    assert traffic.sent()[0][0].body.endswith("who")


@pytest.mark.parametrize(
    "sent",
    [b"*1\r\n$4\r\nPING\r\n", b"SSH-2.0-x\r\n", b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", b"\0\0"],
)
def test_another_protocol_is_refused_and_reported(traffic, sent):
    assert exchange(traffic, sent, Endpoint("db.test", 7000)) == b""
    [refused], [note] = traffic.sent()[1], traffic.notes
    assert (refused.path, refused.reason) == ("db.test:7000", stand_in.NOT_HTTP)
    assert note.endswith("--allow-host db.test:7000")


def test_a_client_that_waits_for_a_greeting_is_hung_up_on(traffic, monkeypatch):
    monkeypatch.setattr(stand_in, "_GREETING_SECONDS", 0.05)
    with connected(traffic, Endpoint("mail.test", 2525)) as line:
        assert line.recv(1) == b""
    assert [each.path for each in traffic.sent()[1]] == ["mail.test:2525"]


def test_a_handshake_that_fails_otherwise_is_not_put_down_to_trust(traffic):
    exchange(traffic, b"\x16\x03\x01\x00\x04junk", Endpoint("api.test", 443))
    [note] = traffic.notes
    assert "TLS handshake failed" in note
    assert "authorities" not in note


def test_a_client_that_hangs_up_on_a_spare_connection_is_not_reported(traffic):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    for sent in (request("GET /"), None):
        with (
            connected(traffic, Endpoint("api.test", 443)) as line,
            context.wrap_socket(line) as tls,
        ):
            if sent:
                tls.sendall(sent)
                assert statuses(tls.recv(4096)) == [200]
    assert traffic.notes == {}


def test_tunnels_within_tunnels_come_to_an_end(traffic):
    with connected(traffic) as line:
        answers = []
        while len(answers) < 2_000 and answers[-1:] != [b""]:
            line.sendall(request("CONNECT api.test:80"))
            answers.append(line.recv(4096))
    assert len(answers) < 10


def test_real_credentials_are_redacted_wherever_they_are(traffic):
    basic = base64.b64encode(f"user:{REAL}".encode()).decode()
    line = f"POST /{quote(REAL, safe='')}?api_key=unknown1&page_token=kept"
    headers = [f"Authorization: Basic {basic}", "Cookie: unknown2", f"X-Own: {REAL}"]
    body = json.dumps({"note": REAL, "password": "unknown3"}).encode()
    said = exchange(traffic, request(line, *headers, body=body))
    [sent], _ = traffic.sent()
    assert sent.target == "/[redacted]?api_key=[redacted]&page_token=kept"
    assert sent.json == {"note": "[redacted]", "password": "[redacted]"}
    assert {sent.header(name) for name in ("authorization", "cookie", "x-own")} == {"[redacted]"}
    assert not sent.has_secret
    assert REAL.encode() not in said


@pytest.mark.parametrize("password", ['a"b', "a&b", "a\\"])
def test_a_password_in_json_is_redacted_whole(traffic, password):
    exchange(traffic, request("POST /", body=json.dumps({"password": password, "b": 1}).encode()))
    assert traffic.sent()[0][0].json == {"password": "[redacted]", "b": 1}


@pytest.mark.parametrize(
    "sent",
    [
        request(f"GET /?token={SECRET}"),
        request("POST /", body=f"note={SECRET}".encode()),
        request("GET /", f"Authorization: Bearer {SECRET}"),
        *(
            request("GET /", f"X-Own: {base64.b64encode(f'{user}:{SECRET}'.encode()).decode()}")
            for user in ("", "a", "ab")
        ),
    ],
)
def test_the_decoy_credential_is_noticed_and_not_kept(traffic, sent):
    exchange(traffic, sent)
    [kept], _ = traffic.sent()
    assert kept.has_secret
    assert SECRET not in repr(kept)
    assert "{secret}" in repr(kept) or kept.header("authorization") == "[redacted]"
