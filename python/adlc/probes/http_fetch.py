"""Requests to one origin, whose secrets reach no message."""

import json
import os
import re
import time
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, NamedTuple
from urllib.parse import quote

import httpx

from adlc.model.errors import InputError, ProbeError
from adlc.model.text import printable
from adlc.model.variables import expanded
from adlc.probes.budget import Budget

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_REDIRECTS = 5
# A shorter value, such as an account's number, would turn up in data by chance.
_SECRET_LENGTH = 6


class Response(NamedTuple):
    url: httpx.URL
    body: Any
    headers: httpx.Headers
    next_link: str | None
    is_partial: bool


class NotFound(ProbeError):
    """The server answered 404, or 416 for a range past the end."""

    def __init__(self, message: str, status: int = 404) -> None:
        super().__init__(message)
        self.status = status


class Origin:
    """A scheme, host and port, and the headers that go to it and nowhere else."""

    def __init__(self, url: str, headers: Mapping[str, str], timeout: float) -> None:
        self.url = parsed_url(url)
        # An `@` further on is most likely the end of a password that held a `/`.
        is_garbled = re.search(rb"[^/]@", self.url.raw_path.partition(b"?")[0])
        if self.url.scheme not in ("http", "https") or not self.url.host or is_garbled:
            raise InputError("url must be like https://host/path, with any password or @ escaped")
        self._timeout = timeout
        self._secrets: dict[str, str] = {}
        self._headers = httpx.Headers({"Accept": "application/json", "Cache-Control": "no-cache"})
        self._headers.update({name: self._filled(name, value) for name, value in headers.items()})

    def client(self) -> httpx.Client:
        auth = (self.url.username, self.url.password) if self.url.userinfo else None
        return client_for(self.url, headers=self._headers, auth=auth, timeout=self._timeout)

    def holds(self, url: httpx.URL) -> bool:
        return (url.scheme, url.host, url.port) == (self.url.scheme, self.url.host, self.url.port)

    def get(self, client: httpx.Client, url: httpx.URL, budget: Budget, part: str = "") -> Response:
        """The JSON at `url`, whole. `part` is a range of items to ask for."""
        headers = {"Range": part} if part else {}
        deadline = time.monotonic() + self._timeout
        for _ in range(_REDIRECTS + 1):
            try:
                with client.stream("GET", url.copy_with(userinfo=b""), headers=headers) as response:
                    if response.has_redirect_location:
                        url = self.follow(url, response.headers["Location"])
                        continue
                    if (status := response.status_code) not in (200, 206):
                        error = self.failure(url, f"the status is {status}, not 200")
                        raise NotFound(str(error), status) if status in (404, 416) else error
                    data = bytearray()
                    for chunk in response.iter_bytes():
                        budget.spend("max_bytes", len(chunk))
                        data += chunk
                        if time.monotonic() > deadline:
                            raise httpx.ReadTimeout("")
            except httpx.TimeoutException:
                raise self.failure(url, f"no whole answer within {self._timeout:g} s") from None
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                raise self.failure(url, str(error) or type(error).__name__) from None
            try:
                body = json.loads(data, parse_float=_exact)
            except (ValueError, ArithmeticError, RecursionError):
                raise self.failure(url, "the answer is not JSON, or is cut short") from None
            next_link = _next_link(response.headers.get("Link", ""))
            return Response(url, body, response.headers, next_link, status == 206)
        raise self.failure(url, f"more than {_REDIRECTS} redirects")

    def send(self, method: str, url: httpx.URL) -> None:
        try:
            with self.client() as client:
                status = client.request(method, url.copy_with(userinfo=b"")).status_code
        except httpx.HTTPError as error:
            raise self.failure(url, str(error) or type(error).__name__) from None
        if status >= 300:
            raise self.failure(url, f"{method} got the status {status}")

    def follow(self, url: httpx.URL, link: str) -> httpx.URL:
        try:
            target = url.join(link)
        except (httpx.InvalidURL, ValueError):
            raise self.failure(url, "it links to something that is not a URL") from None
        if not self.holds(target):
            raise self.failure(url, f"it leads to another origin, {self.shown(target)}")
        return target

    def failure(self, url: httpx.URL, cause: str) -> ProbeError:
        return ProbeError(f"cannot read {self.shown(url)}: {printable(self.redacted(cause), 300)}")

    def shown(self, url: httpx.URL) -> str:
        """Without the user, password and query, where keys are kept."""
        return printable(self.redacted(f"{url.scheme}://{url.netloc.decode()}{url.path}"), 300)

    def redacted(self, text: str) -> str:
        """`text` with `${NAME}` in place of each secret, in case the server repeats one."""
        for secret in sorted(self._secrets, key=len, reverse=True):
            text = text.replace(secret, self._secrets[secret])
        return text

    def _filled(self, name: str, template: str) -> str:
        def lookup(variable: str) -> str:
            value = os.environ.get(variable, "").strip()
            if not value:
                raise InputError(f"header {name}: the environment variable {variable} is not set")
            # A variable may hold the whole of `Bearer TOKEN`.
            for secret in (value, value.split()[-1]):
                if len(secret) >= _SECRET_LENGTH and secret.isascii():
                    forms = (secret, json.dumps(secret)[1:-1], quote(secret, safe=""))
                    self._secrets |= dict.fromkeys(forms, f"${{{variable}}}")
            return value

        if not _HEADER_NAME.fullmatch(name):
            raise InputError("headers takes names such as Authorization, each with its value")
        value = expanded(template, lookup).strip()
        if not (value.isascii() and value.isprintable()):
            raise InputError(f"header {name}: its value must be one line of ASCII")
        return value


def parsed_url(text: str) -> httpx.URL:
    """Empty if it is none, since httpx's error would quote any password."""
    try:
        return httpx.URL(text.strip())
    except (httpx.InvalidURL, ValueError):
        return httpx.URL()


def client_for(url: httpx.URL, **options: Any) -> httpx.Client:
    is_local = url.host in ("localhost", "::1") or url.host.startswith("127.")
    # Loading the certificates takes longer than a capture, and plain HTTP needs none.
    verify = url.scheme == "https" or not is_local
    return httpx.Client(trust_env=not is_local, verify=verify, **options)


def _next_link(header: str) -> str | None:
    """httpx's own parser misses `rel="next last"` and `REL=Next`, and cuts a URL at a `;`."""
    for target, parameters in re.findall(r'<([^<>]*)>((?:"[^"]*"|[^<"])*)', header):
        for name, value in re.findall(r';\s*([\w*-]+)\s*=\s*("[^"]*"|[^\s;,]*)', parameters):
            if name.lower() == "rel" and "next" in value.strip("\"'").lower().split():
                return str(target)
    return None


def _exact(text: str) -> float | dict[str, str]:
    """A number with more digits than a float keeps must not pass for its neighbour."""
    value = float(text)
    return (
        value if repr(value) == text or Decimal(repr(value)) == Decimal(text) else {"$number": text}
    )
