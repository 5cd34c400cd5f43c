"""What a server downloads before its handshake. adlc fetches that itself, and keeps it.

The server's own request never leaves, so neither does a credential, a cookie or a body.

What is kept is never refreshed; deleting the cache fetches it again.
"""

import hashlib
import ipaddress
import json
import os
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import urljoin, urlsplit

import h11

from adlc.sandbox.network.reach import Endpoint, is_among, is_loopback, real_addresses
from adlc.sandbox.network.relay import end_to_end

if TYPE_CHECKING:
    import httpx

MAX_BYTES = 4 * 2**30
"""For one start."""

_PASSED_ON = ("accept", "range", "user-agent")
_PATIENCE_SECONDS = 30
_CHUNK = 2**18
_NOT_FOUND = (404, 410)


class _Head(NamedTuple):
    status: int
    headers: Sequence[tuple[str, str]]

    def to_line(self) -> bytes:
        return json.dumps(self).encode() + b"\n"


class _Asked(NamedTuple):
    method: str
    url: str
    headers: dict[str, str]

    @property
    def endpoint(self) -> Endpoint:
        parts = urlsplit(self.url)
        return Endpoint.parse(parts.netloc, 443 if parts.scheme == "https" else 80)

    @property
    def file_name(self) -> str:
        chosen = [self.headers.get(name) for name in ("accept", "range")]
        return hashlib.sha256(json.dumps([self.method, self.url, chosen]).encode()).hexdigest()


class Downloads:
    """For one start. What is in `folder` is served, and what is asked of `hosts` is put there.

    While only a launcher that `is_installing` runs, it may fetch from any host, since a registry
    may send it anywhere for a package. The launcher keeps those itself. `redacted` changes any text
    that holds a credential, and `failures` says what could not be fetched.
    """

    def __init__(
        self,
        hosts: Iterable[Endpoint],
        folder: Path | None,
        redacted: Callable[[str], str],
        is_installing: Callable[[], bool],
    ) -> None:
        self._hosts, self._folder = [*hosts], folder
        self._redacted, self._is_installing = redacted, is_installing
        self._closed = threading.Event()
        # The URLs that redirects have named, each with the endpoint at the start of its chain.
        self._onward: dict[str, Endpoint] = {}
        # A redirect soon expires, so it is kept only with all that it led to.
        self._pending: dict[Path, _Head] = {}
        self._size = 0
        self.failures: dict[str, None] = {}

    def close(self, *, has_started: bool = False) -> None:
        self._closed.set()
        for path, head in [*self._pending.items()] if has_started else ():
            with suppress(OSError):
                for _ in _saved(path, head, ()):
                    pass
        self._pending.clear()

    def serve(
        self, http: h11.Connection, head: h11.Request, origin: str, send: Callable[[bytes], object]
    ) -> bool:
        """False if it is not a download, and so is the stand-in's to answer."""
        if self._closed.is_set() or not (asked := self._read(head, origin)):
            return False
        with ExitStack() as stack:
            if not (found := self._kept(asked, stack) or self._fetched(asked, stack)):
                return False
            (status, headers), body = found
            encoded = [(name.encode(), value.encode("latin-1")) for name, value in headers]
            send(http.send(h11.Response(status_code=status, headers=encoded)) or b"")
            for chunk in body:
                if self._closed.is_set():
                    return True
                send(http.send(h11.Data(chunk)) or b"")
            send(http.send(h11.EndOfMessage()) or b"")
        return True

    def _read(self, head: h11.Request, origin: str) -> _Asked | None:
        target = head.target.decode("latin-1")
        # A request for a proxy names the whole URL.
        url = _plain(origin + target if target.startswith("/") else target)
        given = {name.decode(): value.decode("latin-1") for name, value in head.headers}
        headers = {name: given[name] for name in _PASSED_ON if name in given}
        if not url or head.method not in (b"GET", b"HEAD") or not str(headers).isascii():
            return None
        if any(self._redacted(text) != text for text in (url, *headers.values())):
            return None
        return _Asked(head.method.decode(), url, headers)

    def _kept(self, asked: _Asked, stack: ExitStack) -> tuple[_Head, Iterable[bytes]] | None:
        if self._folder is None:
            return None
        try:
            file = stack.enter_context((self._folder / asked.file_name).open("rb"))
            head = _Head(*json.loads(file.readline()))
        except (OSError, ValueError, TypeError):
            return None
        return head, iter(partial(file.read, _CHUNK), b"")

    def _fetched(self, asked: _Asked, stack: ExitStack) -> tuple[_Head, Iterable[bytes]] | None:
        import httpx

        to = asked.endpoint
        source = to if is_among(to.host, to.port or 0, self._hosts) else self._onward.get(asked.url)
        if source is None and not self._is_installing():
            return None
        if source != to and not _may_lead(source, to):
            self._fail(to, "it is a private address, which a redirect may not lead to")
            return _Head(403, [("content-length", "0")]), ()
        try:
            response = _open(asked, stack)
        except (httpx.HTTPError, httpx.InvalidURL, OSError) as error:
            self._fail(to, str(error) or type(error).__name__)
            return _Head(502, [("content-length", "0")]), ()
        head = _head_of(response, asked.method)
        body = self._body(response, to) if response.is_success else ()
        if source is None or self._folder is None:
            return head, body
        path = self._folder / asked.file_name
        if response.is_success:
            return head, _saved(path, head, body)
        if response.has_redirect_location:
            self._onward[_plain(urljoin(asked.url, response.headers["location"]))] = source
        if response.has_redirect_location or head.status in _NOT_FOUND:
            self._pending[path] = head
        else:
            self._fail(to, f"it answered {head.status} to a request with no credential")
        return head, body

    def _body(self, response: "httpx.Response", to: Endpoint) -> Iterator[bytes]:
        import httpx

        try:
            for chunk in response.iter_raw():
                self._size += len(chunk)
                if self._size > MAX_BYTES:
                    raise OSError(f"one start may download {MAX_BYTES >> 30} GiB")
                yield chunk
        except (httpx.HTTPError, OSError) as error:
            self._fail(to, str(error) or type(error).__name__)
            raise ConnectionAbortedError from None

    def _fail(self, to: Endpoint, why: str) -> None:
        self.failures[self._redacted(f"adlc could not download from {to}: {why[:200]}")] = None


def _plain(url: str) -> str:
    """In one spelling, with no login. Empty if it is not for HTTP."""
    try:
        parts = urlsplit(url)
        usual = {"http": 80, "https": 443}[parts.scheme]
        to = Endpoint(parts.hostname or "", None if parts.port in (None, usual) else parts.port)
    except (ValueError, KeyError):
        return ""
    return parts._replace(netloc=str(to), path=parts.path or "/", fragment="").geturl()


def _may_lead(source: Endpoint | None, to: Endpoint) -> bool:
    """A public host leads only to public ones, and none to a cloud's metadata service."""

    def addresses(it: Endpoint) -> list[ipaddress.IPv4Address | ipaddress.IPv6Address]:
        found = map(ipaddress.ip_address, real_addresses(it.host))
        return [getattr(each, "ipv4_mapped", None) or each for each in found]

    if any(it.is_link_local for it in addresses(to)):
        return False
    is_from_inside = source is None or not all(it.is_global for it in addresses(source))
    return is_from_inside or all(it.is_global for it in addresses(to))


def _open(asked: _Asked, stack: ExitStack) -> "httpx.Response":
    import httpx

    is_near = is_loopback(asked.endpoint.host)
    # Loading certificates is slow.
    verifies = asked.url.startswith("https") or not is_near
    client = httpx.Client(trust_env=not is_near, verify=verifies, timeout=_PATIENCE_SECONDS)
    headers = {**asked.headers, "accept-encoding": "identity"}
    stream = stack.enter_context(client).stream(asked.method, asked.url, headers=headers)
    return stack.enter_context(stream)


def _head_of(response: "httpx.Response", method: str) -> _Head:
    """The body of anything but a success is left out."""
    given = [(name.decode().lower(), it.decode("latin-1")) for name, it in response.headers.raw]
    headers = [it for it in end_to_end(given) if it[0] != "set-cookie"]
    if not response.is_success and method != "HEAD":
        headers = [it for it in headers if it[0] != "content-encoding"]
        return _Head(response.status_code, [*headers, ("content-length", "0")])
    length = [it for it in given if it[0] == "content-length"]
    return _Head(response.status_code, [*headers, *length[:1]])


def _saved(path: Path, head: _Head, body: Iterable[bytes]) -> Iterator[bytes]:
    """The same chunks. The file is whole before the last is given, so no later start misses it."""
    descriptor, unfinished = tempfile.mkstemp(".part", dir=path.parent)
    try:
        last = b""
        with open(descriptor, "wb") as file:
            file.write(head.to_line())
            for chunk in body:
                file.write(chunk)
                if last:
                    yield last
                last = chunk
        os.replace(unfinished, path)
        if last:
            yield last
    finally:
        Path(unfinished).unlink(missing_ok=True)
