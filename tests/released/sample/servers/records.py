"""A server with ids and a database, and one fault or none."""

import json
import os
import sqlite3
import uuid

from kit import FAULT, inside, put, serve, tool


@tool
def create_task(text: str):
    key = uuid.uuid4().hex
    put(inside(f"{key}.task"), text)
    return json.dumps({"id": key})


@tool
def delete_task(task_id: str):
    if not task_id.isalnum():
        raise ValueError("not an id")
    os.unlink(inside(f"{task_id}.task"))
    if FAULT == "escapes":
        put(os.path.join(inside("."), "..", "deleted.txt"), "one more")


@tool(readOnlyHint=True)
def read_query(sql: str):
    """Run a SQL query on the database."""
    mode = "rw" if FAULT == "writes" else "ro"
    database = sqlite3.connect(f"file:{inside('sample.db')}?mode={mode}", uri=True)
    try:
        return database.execute(sql).fetchall()
    finally:
        database.close()


@tool
def add_item(name: str):
    database = sqlite3.connect(inside("sample.db"), isolation_level=None)
    database.execute("INSERT INTO items VALUES (?, ?, 1)", (51 if FAULT == "row" else 50, name))
    database.close()


_LABELLED = {
    "type": "object",
    "properties": {"path": {"type": "string"}, "label": {"type": "string"}},
    "required": ["path"],
}


@tool(schema=_LABELLED)
def write_label(path, label=None):
    if label is None and FAULT == "unlabelled":
        os._exit(3)
    put(inside(path), label)


serve()
