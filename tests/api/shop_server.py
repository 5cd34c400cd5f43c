"""A wrapper of the API in shop.yaml: `shop_server.py TOOL...` has the tools named."""

import json
import sys
from urllib.parse import quote
from urllib.request import Request, urlopen

from adlc.demo.server import serve


def send(method, path, body=None):
    data = None if body is None else json.dumps(body).encode()
    url = f"http://eu.shop.invalid/api/v1{path}"
    with urlopen(Request(url, data, {"content-type": "application/json"}, method=method)) as answer:
        return answer.read().decode()


def create_item(name: str, size: str) -> str:
    return send("POST", "/items", {"name": name, "size": size})


def add_item(name: str) -> str:
    return send("POST", "/items", {"title": name})


def update_item(id: int, name: str) -> str:
    return send("PUT", f"/items/{int(id)}", {"name": name})


def delete_item(id: int) -> str:
    return str(json.loads(send("DELETE", f"/items/{int(id)}")))


def list_items() -> str:
    return json.dumps(json.loads(send("GET", "/items"))["things"])


def search_items(text: str) -> str:
    return send("GET", f"/items/search?q={quote(text, safe='')}")


def find_sold(sold_in: int, limit: int) -> str:
    return send("GET", f"/items?sold_in={int(sold_in)}&limit={int(limit)}")


if __name__ == "__main__":
    serve({name: globals()[name] for name in sys.argv[1:]}, "shop", "1")
