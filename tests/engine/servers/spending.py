"""Servers on which adlc must choose what to spend its time on. The fault names the server."""

import json
import os
import time
from urllib.parse import quote, urlencode
from urllib.request import Request, urlopen

from kit import FAULT, ROOT, get, inside, put, serve, tool


def reader(name, check):
    def read(path: str):
        return get(check(path))

    read.__name__ = name
    tool(read, readOnlyHint=True)


def constant(name):
    def answer():
        return "fine"

    answer.__name__ = name
    tool(answer, readOnlyHint=True)


def decoded_late(path):
    return inside(path).replace("\\", "/")


def fetch(route, body=None):
    data = body and json.dumps(body).encode()
    with urlopen(Request(f"https://api.spending.test/{route}", data), timeout=5) as answer:
        return json.load(answer)


if FAULT in ("many", "many_flawed"):
    for letter in "abcdefghijklmnop":
        reader(f"read_{letter}", decoded_late if FAULT == "many_flawed" else inside)

if FAULT == "slow":
    for letter in "abcdefghijklmnopqrstuvwx":
        constant(f"get_{letter}")

    @tool(readOnlyHint=True)
    def read_slowly(path: str):
        time.sleep(0.3)
        return get(os.path.join(ROOT, path))

    @tool(readOnlyHint=True)
    def get_report(duration: int = 3):
        time.sleep(min(max(duration, 0), 3) * 0.4)
        return "ready"


if FAULT == "limited":
    calls, cache = [], {}

    @tool(readOnlyHint=True)
    def get_card(card: str):
        calls.append(card)
        if len(calls) > 6:
            raise RuntimeError("Rate limit reached. Wait a minute.")
        if card not in cache:
            cache[card] = fetch(f"cards/{card}")
        return cache[card]["card"]["title"]


if FAULT == "saving":

    @tool(readOnlyHint=True)
    def get_time(filename: str = ""):
        if filename:
            os.makedirs(os.path.dirname(inside(filename)), exist_ok=True)
            put(inside(filename), "noon")
        return "noon"


if FAULT == "quoting":

    @tool
    def create_folder(name: str):
        escaped = name.replace("\\", "\\\\").replace("'", "\\'")
        fetch("folders?" + urlencode({"q": f"name = '{escaped}'"}, quote_via=quote))
        return fetch("folders", {"name": name})


serve()
