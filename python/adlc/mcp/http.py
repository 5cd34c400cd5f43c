"""The Streamable HTTP transport. Each request has a thread, so that `receive` keeps its time."""

import ipaddress
import queue
import re
import socket
import threading
import time
import weakref
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing, suppress
from typing import Any

import httpx

from adlc.mcp import wire
from adlc.mcp.headers import Headers, checked
from adlc.mcp.revisions import CANCELLED, TOOLS_CHANGED
from adlc.mcp.sse import EventReader
from adlc.mcp.transport import Closed, Message, Oversized, Unauthorized, Unreachable
from adlc.model.errors import InputError, ServerError
from adlc.model.text import printable

_CALLS = ("tools/call", "resources/read")
_OPENINGS = ("initialize", "server/discover", "tools/list")
_BRIEFLY = 1.0  # for what no caller's time limit covers: notifications, and ending the session
_MAX_REDIRECTS = 5
_HOST = re.compile(r"[\w.:-]+")
_ACCEPTED = {"Accept": "application/json, text/event-stream", "Accept-Encoding": "identity"}


class HttpTransport:
    """Speaks to the MCP endpoint at `url`, adding `headers` to every request."""

    def __init__(self, url: str, headers: Mapping[str, str] | None = None) -> None:
        try:
            self._url = httpx.URL(url)
            if self._url.scheme not in ("http", "https") or not _HOST.fullmatch(self._url.host):
                raise ValueError("it must start with http:// or https:// and name a host")
            if not 0 < (self._url.port or 80) < 2**16:
                raise ValueError("its port is out of range")
        except (httpx.InvalidURL, ValueError) as error:
            raise InputError(f"{printable(url, 200)} is not a valid server URL: {error}") from None
        local = _is_loopback(self._url.host)
        self._http = httpx.Client(
            headers=checked(headers or {}),
            trust_env=not local,
            # Loading certificates is slow, and a plain URL is never redirected to one with TLS.
            verify=self._url.scheme == "https" or not local,
            timeout=httpx.Timeout(None, connect=30),
            # A kept connection that the server closes just then would look like a failed call.
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=0 if local else 4),
        )
        self._http.headers.update(_ACCEPTED)
        self._headers = Headers()
        self._inbox: queue.Queue[tuple[Any, Message | ServerError]] = queue.Queue(maxsize=16)
        self._sockets: weakref.WeakSet[socket.socket] = weakref.WeakSet()
        self._sockets_lock = threading.Lock()
        self._closed = threading.Event()
        self._current: object = None
        self._announces = False

    def send(self, message: Message) -> None:
        if self._closed.is_set():
            raise Closed("the connection is closed")
        method = message.get("method")
        if method in _CALLS:
            self._current = message.get("id")
        post = _start(self._post, message, wire.encode(message), self._headers.of(message))
        if method == "notifications/initialized":
            # The server may refuse a request that overtakes it.
            post.join(_BRIEFLY)
            if self._headers.session or self._announces:
                opened = threading.Event()
                _start(self._listen, opened)
                # What is announced before the stream is open is lost. Some open it in silence.
                opened.wait(_BRIEFLY / 4 if self._announces else 0)
        elif method in (CANCELLED, "tasks/cancel"):
            # The connection is closed next.
            post.join(_BRIEFLY)
        elif method is None:
            # One answer at a time, or a flood of pings would be a flood of threads.
            post.join(0.05)

    def receive(self, timeout: float) -> Message | None:
        deadline = time.monotonic() + min(timeout, threading.TIMEOUT_MAX)
        while not self._closed.is_set():
            try:
                call, item = self._inbox.get(timeout=max(deadline - time.monotonic(), 0))
            except queue.Empty:
                return None
            if not isinstance(item, ServerError):
                return item
            # An earlier call's endless reply is not this call's fault.
            if isinstance(item, Closed) or call in (None, self._current):
                raise item
        raise Closed("the connection is closed")

    def close(self) -> None:
        if self._closed.is_set():
            return
        self._closed.set()
        if self._headers.session:
            _start(self._knock, "DELETE", self._headers.of({})).join(_BRIEFLY)
        with self._sockets_lock:
            for connection in self._sockets:
                # Closing alone would not wake the thread that reads it.
                with suppress(OSError):
                    connection.shutdown(socket.SHUT_RDWR)
        self._http.close()

    def _post(self, message: Message, body: bytes, headers: dict[str, str]) -> None:
        headers["Content-Type"] = "application/json"
        if "method" not in message or "id" not in message:
            self._knock("POST", headers, body)
            return
        call = message["id"] if message["method"] in _CALLS else None
        try:
            with closing(self._conversation(message, body, headers)) as incoming:
                for item in incoming:
                    if "method" in item:
                        self._deliver(item)
                        continue
                    # Whatever id it bears, it came back on this request's connection.
                    if item.get("error") or str(item.get("id")) == str(message["id"]):
                        self._headers.learn(message, item)
                        if wire.member(item, "result", "capabilities", "tools", "listChanged"):
                            self._announces = True
                        self._deliver(item | {"id": message["id"]})
                        return
        except ServerError as error:
            self._deliver(error, call)

    def _conversation(
        self, request: Message, body: bytes, headers: dict[str, str]
    ) -> Generator[Message, None, None]:
        """All that comes back for a request. Failures of HTTP become JSON-RPC errors."""
        reader = EventReader()
        problem = "the server ended its response without a reply"
        try:
            with closing(self._open("POST", headers, body)) as response:
                if request["method"] == "initialize" and response.is_success:
                    self._headers.session = response.headers.get("Mcp-Session-Id")
                if response.status_code in (401, 403) and request["method"] in _OPENINGS:
                    raise Unauthorized(f"the server refused {request['method']}: {_why(response)}")
                if response.status_code == 202:
                    return
                if response.is_success and _is_stream(response):
                    yield from _streamed(response, reader)
                else:
                    yield from _whole(response, "Mcp-Session-Id" in headers)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            address = self._url.netloc.decode()
            kind = Closed if "SSL" in str(error) else Unreachable
            raise kind(f"cannot connect to {address}: {error}") from None
        except _FAILURES as error:
            problem = f"the connection failed before the reply: {error}"
        # A server may end a stream early, and expect to be asked for the rest.
        with suppress(*_FAILURES):
            while reader.last_id and not self._closed.wait(max(reader.retry, 0.01)):
                with closing(self._resume(reader)) as response:
                    if not (response.is_success and _is_stream(response)):
                        break
                    yield from _streamed(response, reader)
        # A dying process may close its connections a moment before its port.
        if self._closed.wait(0.05) or not self._knock("OPTIONS", {}):
            raise Closed("the server stopped listening")
        yield _error(problem)

    def _listen(self, opened: threading.Event) -> None:
        """Read the stream for what belongs to no call, and reopen it if the server ends it."""
        reader = EventReader()
        with suppress(Oversized, *_FAILURES):
            while True:
                with closing(self._resume(reader)) as response:
                    opened.set()
                    if not (response.is_success and _is_stream(response)):
                        break
                    for message in _streamed(response, reader):
                        if "id" in message or message.get("method") == TOOLS_CHANGED:
                            self._deliver(message)
                if self._closed.wait(max(reader.retry, _BRIEFLY / 4)):
                    break
        opened.set()

    def _resume(self, reader: EventReader) -> httpx.Response:
        place = {"Last-Event-ID": reader.last_id.decode()} if reader.last_id else {}
        return self._open("GET", self._headers.of({}) | place)

    def _knock(self, method: str, headers: dict[str, str], body: bytes | None = None) -> bool:
        """Make a request whose response does not matter, and say whether there was one."""
        try:
            self._open(method, headers, body).close()
        except _FAILURES:
            return False
        return True

    def _open(
        self, method: str, headers: dict[str, str], body: bytes | None = None
    ) -> httpx.Response:
        hops = 0
        while True:
            request = self._http.build_request(
                method, self._url, headers=headers, content=body, extensions={"trace": self._trace}
            )
            response = self._http.send(request, stream=True, follow_redirects=False)
            onward = response.next_request
            if (
                onward is None
                or response.status_code not in (307, 308)
                or (onward.url.scheme, onward.url.netloc) != (self._url.scheme, self._url.netloc)
                or hops == _MAX_REDIRECTS
            ):
                return response
            response.close()
            self._url = onward.url.copy_with(userinfo=self._url.userinfo)
            hops += 1

    def _trace(self, event: str, details: dict[str, Any]) -> None:
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            with self._sockets_lock:
                self._sockets.add(details["return_value"].get_extra_info("socket"))

    def _deliver(self, item: Message | ServerError, call: object = None) -> None:
        while not self._closed.is_set():
            with suppress(queue.Full):
                return self._inbox.put((call, item), timeout=0.1)
        return None


# httpx raises RuntimeError once closed, and ValueError for a header that it cannot encode.
_FAILURES = (httpx.HTTPError, httpx.InvalidURL, OSError, RuntimeError, ValueError)


def _start(target: Callable[..., object], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=target, args=arguments, name="adlc-http", daemon=True)
    thread.start()
    return thread


def _is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified


def _is_stream(response: httpx.Response) -> bool:
    return "text/event-stream" in response.headers.get("Content-Type", "").lower()


def _streamed(response: httpx.Response, reader: EventReader) -> Iterator[Message]:
    for data in reader.events(response.iter_bytes()):
        yield from wire.decode(data)


def _whole(response: httpx.Response, in_session: bool) -> Iterator[Message]:
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        wire.check_size(len(body))
    messages = wire.decode(bytes(body))
    if in_session and response.status_code == 404:
        # Every later call would be refused too, and would look as if it had been tried.
        raise Closed("the server ended the session (HTTP 404)")
    yield from (message for message in messages if response.is_success or message.get("error"))
    status = f"HTTP {response.status_code} {response.reason_phrase}"
    if response.is_success:
        status += " without a JSON-RPC reply"
    elif "Location" in response.headers:
        status += f" to {response.headers['Location']}, which adlc does not follow"
    yield _error(status, body.decode(errors="replace"))


def _why(refusal: httpx.Response) -> str:
    start = next(refusal.iter_bytes(300), b"").decode(errors="replace")
    said = printable(" ".join(start.split()), 300)
    return f"HTTP {refusal.status_code} {refusal.reason_phrase} {said}".strip()


def _error(message: str, data: str = "") -> Message:
    return {"jsonrpc": "2.0", "error": {"code": -32000, "message": message, "data": data}}
