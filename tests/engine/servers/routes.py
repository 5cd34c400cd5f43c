"""A wrapper whose client asks the API for its routes, and looks each up by an id."""

import json
import re
from urllib.parse import quote
from urllib.request import Request, urlopen

from kit import serve, tool

BASE = "https://api.boards.test"


def fetch(method, route):
    with urlopen(Request(f"{BASE}/{route}", method=method), timeout=5) as answer:
        return json.load(answer)


def call(method, identity, **values):
    routes = {it["id"]: it for it in fetch("OPTIONS", "routes")["value"]}
    if identity not in routes:
        raise LookupError(f"Failed to find the route with id {identity}")
    names = routes[identity]["routeTemplate"]
    route = re.sub(r"/\{(\w+)\}", lambda it: segment(values.get(it[1])), names)
    return fetch(method, route)


def segment(value):
    return "" if value is None else f"/{quote(value, safe='')}"


@tool(readOnlyHint=True)
def get_board(board: str):
    return call("GET", "603fe2ac-9723-48b9-88ad-09305aa6c6e1", board=board)


@tool
def delete_card(card_id: str):
    return call("DELETE", "72c7ddf8-2cdc-4f60-90cd-ab71c14a399b", id=card_id)


serve()
