"""A small correct API wrapper, with few cases a tool."""

import os
import uuid
from urllib.parse import quote
from urllib.request import Request, urlopen

from adlc.demo.server import serve


def send(route, body=None, **headers):
    headers["Authorization"] = f"Bearer {os.environ['CARDS_TOKEN']}"
    with urlopen(Request(f"http://cards.invalid/v1{route}", body, headers), timeout=10) as answer:
        return answer.read().decode()


def checked(name):
    if not name.isalnum() or len(name) > 40:
        raise ValueError("that is not the name of a card")
    return quote(name)


def get_card(name: str) -> str:
    """Show a card."""
    return send(f"/cards/{checked(name)}/text")


def create_card() -> str:
    """Make an empty card. It tries twice, under one key."""
    key = {"Idempotency-Key": str(uuid.uuid4())}
    try:
        return send("/cards", b"{}", **key)
    except OSError:
        return send("/cards", b"{}", **key)


def delete_card(name: str) -> str:
    """Sends its request, and likes no answer."""
    send(f"/cards/{checked(name)}/purge", b"{}")
    raise ValueError("the answer has no signature")


serve({tool.__name__: tool for tool in (get_card, create_card, delete_card)}, "cards", "1")
