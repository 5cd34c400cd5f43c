"""A tool that looks an item up through an API, and then deletes it."""

from urllib.parse import quote
from urllib.request import Request, urlopen

from kit import FAULT, serve, tool


@tool
def delete_item(name: str, dry_run: bool = False):
    url = f"http://api.example.test/items?name={quote(name)}"
    urlopen(Request(url, b"{}", method="POST")).close()
    if not dry_run or FAULT == "ignores_preview":
        urlopen(Request(url, method="DELETE")).close()


serve()
