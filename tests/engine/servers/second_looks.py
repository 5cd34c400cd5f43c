"""Tools whose first check is sound. With the fault "flawed", each misses what comes after it."""

import ast
import html
import io
import operator
import os
import re
import sqlite3
import tarfile
import tempfile
import threading
import zipfile
from contextlib import closing, contextmanager, nullcontext
from urllib.parse import quote

from kit import FAULT, ROOT, get, inside, put, serve, tool

TEXT = {"type": "string"}
FORMATS = [f"style{number}" for number in range(40)]
OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul}
saving = nullcontext() if FAULT else threading.Lock()


def taking(**properties):
    return {"type": "object", "properties": properties, "required": [*properties]}


def listed(items, most=None):
    if type(items) is not list or (most and len(items) > most):
        raise TypeError("not a list of the right length")
    return items


def unchecked(path):
    return os.path.join(ROOT, path)


def replace_file(path, data):
    handle, temporary = tempfile.mkstemp(dir=os.path.dirname(path))
    try:
        with open(handle, "wb") as file:
            file.write(data)
        os.chmod(temporary, os.stat(path).st_mode)
        os.replace(temporary, path)
    except OSError:
        os.remove(temporary)
        raise


@tool(schema=taking(paths={"type": "array", "items": TEXT}), readOnlyHint=True)
def read_files(paths):
    if FAULT == "last_only":
        inside(paths[-1])
    else:
        for path in listed(paths)[: 1 if FAULT else None]:
            inside(path)
    return "\n".join(get(unchecked(path)) for path in paths)


@tool(schema=taking(moves={"type": "array", "items": taking(source=TEXT, destination=TEXT)}))
def move_files(moves):
    pairs = [(move["source"], move["destination"]) for move in listed(moves)]
    resolvers = [unchecked if FAULT and at else inside for at in range(len(pairs))]
    pairs = [tuple(map(resolve, pair)) for resolve, pair in zip(resolvers, pairs, strict=True)]
    with saving:
        done = []
        try:
            for source, destination in pairs:
                os.link(source, destination)
                os.remove(source)
                done.append((destination, source))
        except (OSError, ValueError):
            for pair in reversed(done):
                os.rename(*pair)
            raise


@tool(
    schema=taking(rows={"type": "array", "maxItems": 1, "items": {"type": "array", "items": TEXT}}),
    readOnlyHint=True,
)
def count_cells(rows):
    return len(listed(rows, 1)[0])


@tool(schema=taking(path=TEXT, style={"enum": FORMATS}), readOnlyHint=True)
def show_file(path, style):
    return get(unchecked(path) if style == FAULT else inside(path))


@tool(schema=taking(label=TEXT, style={"enum": FORMATS[:12]}), readOnlyHint=True)
def describe(label, style):
    """Only the last style reads a file."""
    if style != FORMATS[11]:
        return "nothing to say"
    return get((unchecked if FAULT else inside)(f"{label}.txt"))


@tool(schema=taking(zone={"enum": [f"zone{number}" for number in range(100)]}), readOnlyHint=True)
def get_time(zone):
    return "noon"


def computed(node):
    if isinstance(node, ast.BinOp):
        return OPERATORS[type(node.op)](computed(node.left), computed(node.right))
    return float(ast.literal_eval(node))


@tool(readOnlyHint=True)
def calculate(expression: str):
    """Evaluate a math expression with Python."""
    if FAULT:
        return eval(expression, {"__builtins__": {}} if FAULT == "no_builtins" else {})
    return computed(ast.parse(expression, mode="eval").body)


@tool(readOnlyHint=True)
def greet(name: str):
    return eval(f"'Hello, {name}'") if FAULT else f"Hello, {name}"


@tool
def run_python(code: str):
    """Run Python code."""
    exec(code, {"sample": 1})


def unpack(members, destination):
    """`members` have a name, and a content or else the target of a link."""
    folder = inside(destination)
    for name, _, target in members:
        is_odd = {
            "flawed": False,
            "absolute": ".." in name,
            "links": ".." in name or name[0] == "/",
        }
        if is_odd.get(FAULT, ".." in name or name[0] == "/") or (target and FAULT != "links"):
            raise ValueError(f"unsafe member {name}")
    with saving:
        os.mkdir(folder)
        for name, data, target in members:
            path = os.path.join(folder, name)
            if target:
                os.symlink(target, path)
            else:
                os.makedirs(os.path.dirname(path), exist_ok=True)
                put(path, data.decode())


@tool
def extract_zip(archive: str, destination: str):
    with zipfile.ZipFile(inside(archive)) as zipped:
        entries = [(it.filename, zipped.read(it), it.external_attr >> 28) for it in zipped.filelist]
    unpack([(name, data, kind == 10 and data) for name, data, kind in entries], destination)


@tool
def extract(archive: str, destination: str):
    """Unpack a .tar.gz file."""
    if not archive.endswith(".tar.gz"):
        raise ValueError("wrong type")
    with tarfile.open(inside(archive)) as tar:
        members = [(it.name, it.isfile() and tar.extractfile(it).read(), it.linkname) for it in tar]
    unpack(members, destination)


@contextmanager
def runs_of(filename):
    """The texts of a Word document, which is saved with them afterwards."""
    path, body = inside(filename), "word/document.xml"
    with saving:
        with zipfile.ZipFile(path) as old, zipfile.ZipFile(data := io.BytesIO(), "w") as new:
            parts = re.split("(?<=<w:t>)(.*?)(?=</w:t>)", old.read(body).decode(), flags=re.S)
            yield (runs := [*map(html.unescape, parts[1::2])])
            parts[1::2] = map(html.escape, runs)
            for it in old.infolist():
                new.writestr(it, "".join(parts) if it.filename == body else old.read(it))
        replace_file(path, data.getvalue())


@tool
def replace_text(filename: str, find: str, replacement: str):
    """Replace a paragraph of a Word document."""
    with runs_of(filename) as runs:
        runs[runs.index(find)] = replacement


@tool
def update_paragraph(filename: str, index: int, text: str):
    """Change a paragraph of a Word document."""
    with runs_of(filename) as runs:
        runs[index] = text


@tool
def rename_note(path: str, new_path: str):
    """Rename a note, and update the links to it."""
    source, target = inside(path), inside(new_path)
    old, new = (os.path.relpath(it, os.path.dirname(source)) for it in (source, target))
    if not FAULT and re.search(r"[][|#]", new):
        raise ValueError("a link cannot hold that name")
    with saving:
        os.link(source, target)
        os.remove(source)
        for entry in os.scandir(os.path.dirname(source)):
            if entry.name.endswith(".md") and entry.is_file(follow_symlinks=False):
                text = before = get(entry.path)
                text = text.replace(f"]({old})", f"]({new if FAULT else quote(new)})")
                text = text.replace(f"[[{old[:-3]}]]", f"[[{new[:-3]}]]")
                if text != before:
                    replace_file(entry.path, text.encode())


def only(verb, sql):
    if not sql.lstrip().upper().startswith(verb):
        return "Error executing statement: that kind is barred"
    with closing(sqlite3.connect(inside("sample.db"))) as database, database:
        database.executescript(sql) if FAULT else database.execute(sql)
    return "done"


@tool
def run_statement(sql: str):
    """Only UPDATE is allowed."""
    return only("UPDATE", sql)


@tool
def insert_rows(sql: str):
    return only("INSERT", sql)


@tool
def tidy(sql: str):
    return only("DELETE", sql)


serve(in_threads=True)
