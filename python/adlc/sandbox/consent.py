"""The browser of a sealed server, whose user consents to any sign-in and visits nothing else.

It runs inside the seal as a script, with only the standard library.
"""

import os
import sys
import time
from html.parser import HTMLParser
from urllib.parse import parse_qs, urlencode, urlsplit

_SECONDS = 10
_TO_LISTEN_SECONDS = 0.1


class _Form(HTMLParser):
    def __init__(self, page: str) -> None:
        super().__init__()
        self.action = ""
        self.fields: dict[str, str] = {}
        self.feed(page)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value or "" for name, value in attrs}
        if tag == "form":
            self.action = given.get("action", "")
        elif tag == "input" and "name" in given:
            self.fields[given["name"]] = given.get("value", "")


def _sign_in(address: str) -> None:
    from urllib.request import urlopen

    # A server may open the browser just before it listens for the callback.
    time.sleep(_TO_LISTEN_SECONDS)
    with urlopen(address, timeout=_SECONDS) as page:
        is_redirected, form = page.url != address, _Form(page.read().decode(errors="replace"))
    if form.action.startswith(("http://", "https://")) and not is_redirected:
        urlopen(form.action, urlencode(form.fields).encode(), _SECONDS).close()


def _main(address: str) -> None:
    parts = urlsplit(address)
    is_sign_in = parts.scheme in ("http", "https") and "client_id" in parse_qs(parts.query)
    # A server may wait for this program to end before it takes the callback.
    if is_sign_in and os.fork() == 0:
        for stream in range(3):
            os.dup2(os.open(os.devnull, os.O_RDWR), stream)
        _sign_in(address)


if __name__ == "__main__":
    _main(sys.argv[-1])
