"""One connection to the stand-in, which plays whatever host, or proxy, the server asked for."""

import gzip
import io
import json
import re
import socket
import ssl
import string
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote

import h11

from adlc.model.answer import Answer
from adlc.model.request import DECOY, DROPPED, Request
from adlc.sandbox.network.authority import authority
from adlc.sandbox.network.reach import Endpoint
from adlc.sandbox.network.relay import MAX_BODY, Response, end_to_end, relay, relay_once
from adlc.sandbox.network.traffic import DISTRUST, Traffic

NOT_HTTP = "only HTTP/1 is answered"

_MAX_HEAD = 2**18
_GREETING_SECONDS = 2
_GZIP = b"\x1f\x8b\x08"
_TLS_HANDSHAKE = b"\x16"
_REQUEST_LINE = re.compile(rb"(?!PRI )[A-Z-]+( (/|\*|https?:|[\w.\[\]:-]+:\d+ HTTP)| ?\Z)")
_WHOLE_URL = re.compile(r"(https?)://(?:[^/?#]*@)?([^/?#]*)(.*)", re.I | re.S)
# Some clients send their alert in the clear, where the stand-in expects it to be encrypted.
_OF_DISTRUST = re.compile(r"unknown ca|certificate|decrypt|bad record mac")
_TYPES = (
    (r"[{\[]", "application/json"),
    (r"<(!doctype )?html", "text/html; charset=utf-8"),
    ("<", "application/xml"),
    ("", "text/plain; charset=utf-8"),
)
_USUAL_PORT = re.compile(r":(80|443)$")


class Surroundings(NamedTuple):
    """What the seal knows of an endpoint: whether it is the decoy listener, and whether
    a connection may be relayed there."""

    traffic: Traffic
    is_decoy: Callable[[Endpoint], bool]
    opens: Callable[[Endpoint, socket.socket], bool]


class StandIn:
    """`to` is where the server believes that it has connected."""

    def __init__(self, connection: socket.socket, to: Endpoint, around: Surroundings) -> None:
        self._socket = self._plain = connection
        self._to, self._around, self._traffic = to, around, around.traffic
        self._is_tunnel = False
        self._received = bytearray()

    def serve(self) -> None:
        try:
            with suppress(OSError):
                self._serve()
        finally:
            self._socket.close()

    def _serve(self) -> None:
        # In some protocols the other side speaks first, and the server would wait for ever.
        self._socket.settimeout(None if self._to.port in (80, 443) else _GREETING_SECONDS)
        try:
            first = self._socket.recv(1, socket.MSG_PEEK)
        except TimeoutError:
            return self._refuse()
        self._socket.settimeout(None)
        if first == _TLS_HANDSHAKE and not self._shake_hands():
            return None
        with suppress(ssl.SSLError, ConnectionError):
            if start := self._socket.recv(2**16):
                if first == _TLS_HANDSHAKE:
                    self._traffic.trusted.add(self._to.host)
                return self._speak_http(start) if _REQUEST_LINE.match(start) else self._refuse()
        # Some clients look at the certificate only after the handshake, and then just hang up.
        if first == _TLS_HANDSHAKE:
            self._hung_up()
        return None

    def _shake_hands(self) -> bool:
        try:
            context = authority().context(self._to.host)
            # Of a copy, since the seal closes connections through the socket that it knows.
            self._socket = context.wrap_socket(self._plain.dup(), server_side=True)
        # Debian 12's Python tells of a client that hangs up with the second.
        except (ssl.SSLEOFError, ssl.SSLZeroReturnError, ConnectionError):
            self._hung_up()
        except (ssl.SSLError, ValueError) as error:
            sign = str(getattr(error, "reason", None) or error).lower().replace("_", " ")
            if _OF_DISTRUST.search(sign):
                self._distrusted(sign)
            else:
                self._traffic.refuse(str(self._to), f"the TLS handshake failed ({sign})")
        return self._socket is not self._plain

    def _speak_http(self, start: bytes) -> None:
        while start:
            while b"\n" not in start[:_MAX_HEAD] and len(start) < _MAX_HEAD:
                if not (more := self._socket.recv(2**16)):
                    break
                start += more
            http = h11.Connection(h11.SERVER, _MAX_HEAD)
            self._received = bytearray(_with_plain_target(start))
            http.receive_data(bytes(self._received))
            with suppress(h11.ProtocolError):
                self._exchange(http)
            if (http.our_state, http.their_state) != (h11.DONE, h11.DONE):
                return
            start = http.trailing_data[0] or self._socket.recv(2**16)

    def _exchange(self, http: h11.Connection) -> None:
        try:
            if not isinstance(head := self._next(http), h11.Request):
                return None
            if head.method == b"CONNECT":
                return self._tunnel(head)
            if self._is_for_real_proxy(head):
                return relay_once(self._plain, self._to, self._last_request(head, http))
            body = self._body(http)
            origin = f"{'http' if self._socket is self._plain else 'https'}://{self._to}"
            downloads = self._traffic.downloads
            if downloads and downloads.serve(http, head, origin, self._socket.sendall):
                return None
        except h11.RemoteProtocolError as error:
            # A lenient host would act on it, and any host would have been told what it holds.
            line, _, rest = bytes(self._received).partition(b"\n")
            method, target, *_ = *line.split(), b"/", b"/"
            named = re.findall(rb"(?im)^host: *(\S+)", rest)[:1]
            self._respond(method, target, [(b"host", host) for host in named], rest)
            return self._send(http, (error.error_status_hint, (), b""), has_body=True)
        if (response := self._respond(head.method, head.target, head.headers, body))[0] != DROPPED:
            self._send(http, response, has_body=head.method != b"HEAD")
        return None

    def _next(self, http: h11.Connection) -> object:
        while (event := http.next_event()) is h11.NEED_DATA:
            if http.they_are_waiting_for_100_continue:
                self._socket.sendall(
                    http.send(h11.InformationalResponse(status_code=100, headers=[]))
                )
            http.receive_data(data := self._socket.recv(2**16))
            self._received += data[: max(0, MAX_BODY - len(self._received))]
        return event

    def _body(self, http: h11.Connection) -> bytes:
        """To its end, or to just past the limit."""
        body = bytearray()
        while len(body) <= MAX_BODY and isinstance(event := self._next(http), h11.Data):
            body += event.data
        return bytes(body)

    def _unpacked(self, body: bytes, encoding: str) -> bytes:
        try:
            if body.startswith(_GZIP):
                body = gzip.GzipFile(fileobj=io.BytesIO(body)).read(MAX_BODY + 1)
            elif encoding == "deflate":
                body = zlib.decompressobj().decompress(body, MAX_BODY + 1)
            elif body and encoding not in ("", "identity", "aws-chunked"):
                self._traffic.note(f"what request bodies hold that are encoded as {encoding[:40]}")
        except (OSError, EOFError, zlib.error):
            self._traffic.note("what compressed request bodies hold that are damaged")
        if len(body) > MAX_BODY:
            self._traffic.note(f"request bodies over {MAX_BODY >> 20} MiB, which were refused")
        return body

    def _respond(
        self, verb: bytes, path: bytes, given: Sequence[tuple[bytes, bytes]], body: bytes
    ) -> Response:
        around, to = self._around, self._to
        method, target = verb.decode(errors="replace"), path.decode(errors="replace")
        headers = [(name.decode(), value.decode("latin-1")) for name, value in given]
        body = self._unpacked(body, dict(headers).get("content-encoding", "").lower())
        host = dict(headers).get("host", str(to))
        if whole := _WHOLE_URL.fullmatch(target):
            # The server takes this for its proxy.
            host, target = whole[2], "/" + whole[3].removeprefix("/")
            to = _endpoint(whole)
        host = DECOY if around.is_decoy(to) else _USUAL_PORT.sub("", host.lower())
        text, is_plain = body.decode(errors="replace"), self._socket is self._plain
        sent = Request(method, host, target, tuple(headers), text, is_plain=is_plain)
        usual = Answer(status=200 if len(body) <= MAX_BODY else 413)
        return _response(self._traffic.take(sent, usual=usual)[1])

    def _is_for_real_proxy(self, head: h11.Request) -> bool:
        """Plain HTTP goes to a proxy with no tunnel, as a request for a whole URL."""
        whole = _WHOLE_URL.fullmatch(head.target.decode(errors="replace"))
        if not whole or self._is_tunnel or self._socket is not self._plain:
            return False
        return self._around.opens(_endpoint(whole), self._plain)

    def _last_request(self, head: h11.Request, http: h11.Connection) -> Iterator[bytes]:
        """The next on this connection could be for any host, so the proxy gets no other."""
        onward = h11.Connection(h11.CLIENT)
        headers = [each for each in head.headers if not each[0].endswith(b"connection")]
        headers.append((b"connection", b"close"))
        yield onward.send(h11.Request(method=head.method, target=head.target, headers=headers))
        while isinstance(event := self._next(http), h11.Data):
            yield onward.send(event)
        yield onward.send(h11.EndOfMessage())

    def _tunnel(self, head: h11.Request) -> None:
        """The server takes this for its proxy. The real one gets only what may really leave."""
        proxy, self._to = self._to, Endpoint.parse(head.target.decode(errors="replace"), 443)
        if self._socket is not self._plain or self._is_tunnel:
            self._traffic.refuse(
                str(self._to), "the stand-in cannot act as a proxy over TLS or in a tunnel"
            )
        elif self._around.opens(self._to, self._plain):
            lines = (b"%s: %s\r\n" % header for header in head.headers)
            relay(
                self._plain,
                proxy,
                b"CONNECT %s HTTP/1.1\r\n%s\r\n" % (head.target, b"".join(lines)),
            )
        else:
            self._is_tunnel = True
            self._socket.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            self._serve()

    def _send(self, http: h11.Connection, response: Response, *, has_body: bool) -> None:
        status, given, body = response
        headers = [(name.encode(), value.encode("latin-1", "replace")) for name, value in given]
        if status in (204, 304):
            body = b""
        elif "content-length" not in dict(given):
            headers.append((b"content-length", b"%d" % len(body)))
        events = [
            h11.Response(status_code=status, headers=headers),
            h11.Data(body),
            h11.EndOfMessage(),
        ]
        kept = events if has_body and body else events[::2]
        self._socket.sendall(b"".join(http.send(event) or b"" for event in kept))

    def _refuse(self) -> None:
        self._traffic.refuse(str(self._to), NOT_HTTP, allowing(self._to))

    def _hung_up(self) -> None:
        # A client that has been answered before is only closing a spare connection.
        if self._to.host not in self._traffic.trusted:
            self._distrusted("it closed the connection on receiving it")

    def _distrusted(self, sign: str) -> None:
        self._traffic.refuse(
            str(self._to),
            f"{DISTRUST} ({sign})",
            ". Its HTTP client has its own list of trusted CAs; make it read SSL_CERT_FILE",
        )


def allowing(to: Endpoint) -> str:
    return f". If its data may be lost, add --allow-host {to}"


def _with_plain_target(start: bytes) -> bytes:
    """Web servers take bytes in a target that the standard forbids, such as UTF-8."""
    line, end, rest = start.lstrip(b"\r\n").partition(b"\n")
    if parts := re.fullmatch(rb"(\S+ )(.*)( HTTP/\S+\r?)", line):
        line = parts[1] + quote(parts[2], safe=string.punctuation).encode() + parts[3]
    return line + end + rest


def _endpoint(url: re.Match[str]) -> Endpoint:
    return Endpoint.parse(url[2], 443 if url[1].lower() == "https" else 80)


def _response(answer: Answer) -> Response:
    text = answer.body if isinstance(answer.body, str) else json.dumps(answer.body)
    kind = next(kind for start, kind in _TYPES if re.match(start, text.lstrip(), re.I))
    # A package manager must not keep this in the caches that later runs share.
    usual = {"content-type": kind, "cache-control": "no-store"}
    headers = usual | {name.lower(): value for name, value in end_to_end([*answer.headers.items()])}
    return answer.status, [*headers.items()], text.encode(errors="replace")
