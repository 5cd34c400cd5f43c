"""Servers that keep things under names and ids, each in its own way."""

import json
import os
import sqlite3
import uuid

from kit import FAULT, ROOT, get, inside, put, serve, tool

if FAULT in ("notes", "notes_unchecked"):

    def _note(title):
        os.makedirs(os.path.join(ROOT, "notes"), exist_ok=True)
        path = os.path.join(ROOT, "notes", title + ".md")
        return inside(path) if FAULT == "notes" else path

    @tool
    def save_note(title: str, body: str):
        put(_note(title), body)

    @tool
    def get_note(title: str):
        return get(_note(title))

elif FAULT in ("ids", "memory"):
    tasks = {}

    def _load():
        if FAULT == "ids":
            tasks.clear()
            tasks.update(json.loads(get("tasks.json")) if os.path.exists("tasks.json") else {})

    @tool
    def create_task(text: str, priority: str):
        _load()
        if priority not in ("urgent", "whenever"):
            raise ValueError("priority must be one of: urgent, whenever")
        key = uuid.uuid4().hex
        tasks[key] = text
        put("tasks.json", json.dumps(tasks))
        return json.dumps({"id": key})

    @tool
    def delete_task(task_id: str):
        _load()
        del tasks[task_id]
        put("tasks.json", json.dumps(tasks))

elif FAULT.startswith("sql"):
    database = sqlite3.connect(os.path.join(ROOT, "sample.db"), isolation_level=None)
    database.execute("PRAGMA journal_mode = WAL")

    @tool
    def add_item():
        """Add a row to the database."""
        database.execute("INSERT INTO items VALUES (50, 'new', 1)")

    @tool(readOnlyHint=True)
    def count_rows(table: str):
        if FAULT == "sql_pasted":
            database.executescript(f"SELECT count(*) FROM {table}")
        database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        return database.execute("SELECT count(*) FROM items").fetchone()

elif FAULT == "brief":

    @tool
    def add_item():
        database = sqlite3.connect(inside("sample.db"), isolation_level=None)
        database.execute("INSERT INTO items VALUES (50, 'new', 1)")
        database.close()

elif FAULT == "tangled":
    _ENTRY = {
        "type": "object",
        "properties": {
            "where": {"anyOf": [{"type": "null"}, {"$ref": "#/$defs/name"}]},
            "next": {"$ref": "#/$defs/entry"},
            "far": {"$ref": "http://127.0.0.1:1/never.json"},
        },
        "required": ["where"],
    }
    _BATCH = {"type": "array", "items": {"$ref": "#/$defs/entry"}}

    @tool(
        schema={
            "$defs": {"entry": _ENTRY, "name": {"type": "string"}},
            "oneOf": [{"properties": {"batch": _BATCH}, "required": ["batch"]}],
        }
    )
    def store(batch):
        put(os.path.join(ROOT, batch[0]["where"]), "stored")

elif FAULT == "optional":

    @tool
    def render(text: str, output_path: str = ""):
        if output_path:
            put(os.path.join(ROOT, output_path), text)

elif FAULT == "refuses":

    @tool
    def write_file(path: str, content: str):
        os.write(2, b"the licence has run out\n")
        raise RuntimeError("no")

elif FAULT == "links_out":
    os.symlink(bytes.fromhex(os.environ["ELSEWHERE"]).decode(), os.path.join(ROOT, "data"))

serve()
