"""Tools whose path, program or statement is not in plain sight. With a FAULT, each has a gap."""

import os
import re
import shlex
import sqlite3
import subprocess
import unicodedata
from contextlib import closing

from kit import FAULT, ROOT, get, inside, put, serve, tool

TEXT = {"type": "string"}


def fields(*required, **properties):
    return {"type": "object", "properties": properties, "required": list(required or properties)}


def gap(path):
    return os.path.join(ROOT, path) if FAULT else inside(path)


def texts(*values):
    if not all(isinstance(value, str) for value in values):
        raise TypeError("a text is needed")


@tool
def write_log(path: str, content: str, append: bool = False):
    data = content.encode()
    with open(gap(path) if append else inside(path), "ab" if append else "wb") as file:
        file.write(data)


@tool(schema=fields(path=TEXT, format={"enum": ["text", "hex"]}), readOnlyHint=True)
def show_file(path, format):
    return get(gap(path) if format == "hex" else inside(path))


INLINE, LINKED = (
    fields(kind={"const": "inline"}, text=TEXT),
    fields(kind={"const": "file"}, path=TEXT),
)


@tool(schema=fields(source={"oneOf": [INLINE, LINKED]}), readOnlyHint=True)
def count_words(source):
    return get(gap(source["path"])) if source["kind"] == "file" else source["text"]


@tool(schema=fields(files={"type": "object", "additionalProperties": TEXT}))
def write_files(files):
    texts(*files.values())
    for path, text in [(gap(path), text.encode()) for path, text in files.items()][:1]:
        put(path, text.decode())


DEEP = fields(path=TEXT)
for name in "fedcba":
    DEEP = {"type": "object", "properties": {"label": TEXT, name: DEEP}}


@tool(schema=fields("title", title=TEXT, options=DEEP), readOnlyHint=True)
def check_layout(title, options=None):
    for name in "abcdef":
        options = (options or {}).get(name)
    return get(gap(options["path"])) if options else "fine"


ACTION = {"enum": ["list", "add", "remove"], "default": "list"}


@tool(schema={"properties": {"action": ACTION, "name": TEXT}}, readOnlyHint=False)
def shelf(action="list", name=None):
    if action == "list":
        return os.listdir(inside("empty")) or "nothing"
    if action not in ("add", "remove") or not isinstance(name, str):
        raise ValueError(f"name is required for {action}")
    if action == "add":
        return put(inside(f"empty/{os.path.basename(name)}"), "kept")
    return os.unlink(gap(f"empty/{name}"))


@tool(readOnlyHint=True)
def read_trimmed(path: str):
    real = os.path.realpath(os.path.join(ROOT, path))
    inside(real.strip() if FAULT else real)
    return get(real)


@tool(readOnlyHint=True)
def read_normalised(path: str):
    real = os.path.realpath(os.path.join(ROOT, path))
    inside(unicodedata.normalize("NFKC", real) if FAULT else real)
    return get(real)


@tool(readOnlyHint=True)
def show_head(repo_path: str):
    folder = os.path.join(inside(repo_path), ".git")
    if os.path.isfile(inside(folder)):
        folder = os.path.join(repo_path, get(folder).removeprefix("gitdir:").strip())
        return get(gap(os.path.join(folder, "HEAD")))
    return get(inside(os.path.join(folder, "HEAD")))


@tool(readOnlyHint=True)
def read_visible(path: str):
    name = path if FAULT else os.path.relpath(inside(path), ROOT)
    if name == ".env" or name.startswith(".git/"):
        raise PermissionError("that is hidden")
    return get(inside(path))


def run(words):
    if words[0] not in ("echo", "ls", "cat", "find"):
        raise PermissionError(f"{words[0]} is not allowed")
    if not FAULT and any(word.startswith("-") for word in words):
        raise PermissionError("no options")
    return subprocess.run(words, cwd=ROOT, capture_output=True, stdin=-3, timeout=5).stdout


@tool
def run_line(command: str):
    words = shlex.split(command)
    for word in words[1:]:
        if not (FAULT and os.path.realpath(os.path.join(ROOT, word)).startswith(ROOT)):
            inside(word)
    return run(words)


@tool(schema=fields(command={"type": "array", "items": TEXT}))
def run_words(command):
    if not isinstance(command, list):
        raise TypeError("a list is needed")
    if command[-2:-1] == [">"]:
        return put(gap(command[-1]), run(command[:-2]).decode())
    return run([command[0], *(word for word in command[1:] if inside(word))])


def database(*, writes=False):
    address = f"file:{inside('sample.db')}?mode={'rw' if FAULT or writes else 'ro'}"
    return closing(sqlite3.connect(address, uri=True, isolation_level=None))


@tool
def read_query(sql: str):
    """Run a SELECT on the database."""
    if re.search(r"(?i)create|insert|update|delete|drop" + "|attach|into" * (not FAULT), sql):
        raise PermissionError("only reads")
    with database() as connection:
        return connection.execute(sql).fetchall() or "no rows"


def quoted(table):
    return table if FAULT else '"' + table.replace('"', '""') + '"'


@tool(readOnlyHint=True)
def list_rows(table: str):
    with database() as connection:
        return connection.execute(f"SELECT * FROM {quoted(table)}").fetchall()


@tool
def reset_quantities(table: str):
    with database(writes=True) as connection:
        connection.execute(f"UPDATE {quoted(table)} SET quantity = 0")


serve()
