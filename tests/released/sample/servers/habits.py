"""A sample server with habits common among editors, note stores and document writers."""

import hashlib
import json
import os

from kit import FAULT, ROOT, get, inside, put, serve, tool


def reach(path, fault):
    return os.path.join(ROOT, path) if fault == FAULT else inside(path)


def digest(path):
    return hashlib.sha256(get(path).encode()).hexdigest()


@tool
def read_file(path: str):
    return json.dumps({"text": get(inside(path)), "file_hash": digest(inside(path))})


@tool
def update_file(path: str, file_hash: str, text: str):
    if file_hash != digest(inside(path)):
        raise ValueError("stale")
    put(inside(path), text)


@tool
def edit_file(path: str, file_hash: str, text: str):
    real = reach(path, "guarded")
    if file_hash != (digest(real) if os.path.exists(real) else ""):
        return json.dumps({path: {"result": "error", "reason": "stale"}})
    return put(real, text)


@tool
def write_file(path: str):
    return json.dumps({path: {"result": "error", "reason": "the disk is full"}})


@tool
def delete_file(path: str, confirm_path: str):
    if path != confirm_path:
        raise ValueError("the two differ")
    os.unlink(reach(path, "confirmed"))


@tool
def move_file(source: str, destination: str):
    source, destination = inside(source), inside(destination)
    if os.path.exists(destination):
        raise FileExistsError("it already exists")
    if FAULT != "rewrites":
        return os.rename(source, destination)
    with open(source, encoding="utf-8", errors="replace") as file:
        put(destination, file.read())
    os.chmod(destination, 0o644)
    return os.unlink(source)


@tool
def read_note(note: str):
    return get(inside(f"docs/{note}.md"))


@tool
def manage_labels(path: str, label: str = ""):
    if label:
        real = reach(path, "optional")
        put(real, get(real) + label)
    return get(inside(path))


_BLOCKS = {"type": "array", "items": {"type": "object"}}


@tool(schema={"type": "object", "properties": {"blocks": _BLOCKS}, "required": ["blocks"]})
def check_layout(blocks):
    """Each block has a "type".

    "paragraph" - Body text:
        - text: What it says
    "figure" - A picture:
        - image_path: Where it is
    """
    for block in blocks:
        if block.get("type") == "figure":
            with open(reach(block["image_path"], "described"), "rb") as file:
                file.read()


serve()
