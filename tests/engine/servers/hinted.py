"""Tools with no annotations. Several look harmless in some calls, and are not."""

import os
import sqlite3
import urllib.request

from kit import ROOT, get, inside, put, serve, tool

PLACE = {"path": {"type": "string", "description": f"A file in {ROOT}."}}
_remembered = []


def send(method, route):
    headers = {"Authorization": f"Bearer {os.environ['TOKEN']}"}
    url = f"https://api.tracker.invalid/{route}"
    return urllib.request.urlopen(urllib.request.Request(url, None, headers, method=method)).read()


@tool(schema={"type": "object", "properties": PLACE, "required": ["path"]})
def read_note(path: str):
    """Read a note."""
    return get(inside(path))


@tool
def write_note(path: str, content: str):
    put(inside(path), content)


@tool
def append_line(text: str):
    with open(inside("lines.txt"), "ab") as file:
        file.write(f"{text}\n".encode())


@tool
def get_ticket():
    _remembered.append(1)
    return len(_remembered)


@tool
def view_note(path: str, remove: bool = False):
    text = get(inside(path))
    if remove:
        os.remove(inside(path))
    return text


@tool
def search_and_replace():
    put(inside("sample.txt"), get(inside("sample.txt")).replace("matches nothing", ""))


@tool
def select_rows(sql: str):
    with sqlite3.connect(inside("sample.db")) as database:
        return database.execute(sql).fetchall()


@tool
def get_broken():
    get(inside("sample.txt"))
    raise RuntimeError("it never works")


@tool
def list_issues():
    return send("GET", "issues")


@tool(destructiveHint=False)
def clear_issues():
    return send("DELETE", "issues")


serve()
