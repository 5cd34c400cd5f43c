"""Sound tools for which no first guess works. FAULT chooses the group."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import zipfile
from contextlib import suppress

from kit import FAULT, ROOT, get, inside, put, serve, tool

if FAULT == "values":
    ORDER = {
        "rate": {"type": "number", "exclusiveMinimum": 0, "maximum": 0.1},
        "days": {"type": "integer", "multipleOf": 7, "minimum": 1},
        "code": {"type": "string", "pattern": "^[A-Z]{3}-[0-9]{4}$"},
    }

    @tool(schema={"properties": ORDER, "required": list(ORDER)}, readOnlyHint=True)
    def get_price(rate, days, code):
        if not (0 < rate <= 0.1 and days % 7 == 0 and re.fullmatch(ORDER["code"]["pattern"], code)):
            raise ValueError("no")

    @tool(readOnlyHint=True)
    def get_shape(shape: str):
        if shape not in ("arrow", "cloud"):
            raise ValueError(f"Unknown shape '{shape}'. Available shape types: arrow, cloud")

    @tool
    def add_tasks(raw: str):
        tasks = json.loads(raw) if raw[:1] in ("[", "{") else None
        if not isinstance(tasks, list):
            raise ValueError("that is not valid JSON for a list")
        if not all(isinstance(task, dict) and "owner" in task for task in tasks):
            raise ValueError(json.dumps([{"expected": "string", "path": [0, "owner"]}]))
        put(inside("tasks.json"), json.dumps(tasks))

    @tool(readOnlyHint=True)
    def get_pages(path: str):
        if not path.endswith(".pdf"):
            return "The file must be a PDF"
        return get(inside(path)).count("/Type /Page ")

    @tool(readOnlyHint=True)
    def get_text(path: str):
        """Read a Word document."""
        with zipfile.ZipFile(inside(path)) as archive:
            return archive.read("word/document.xml")

    @tool
    def git_pull():
        subprocess.run(["git", "pull", "-q"], cwd=ROOT, check=True, capture_output=True, stdin=-3)

    @tool
    def log_error(message: str):
        with open(inside("errors.jsonl"), "a") as file:
            print(json.dumps(message), file=file)
        return "Logged error: 1 entry"

    @tool
    def convert_text(content: str, output_path: str):
        data = (" ".join(content.replace("$", r"\$").split()) + "\n").encode()
        put(inside(output_path), data.decode())

    @tool
    def save_by_rename(name: str):
        with tempfile.NamedTemporaryFile("w", delete=False) as file:
            json.dump(name, file)
        with suppress(FileNotFoundError):
            shutil.copymode(inside("saved.json"), file.name)
        os.rename(file.name, inside("saved.json"))

elif FAULT == "polite":

    @tool(readOnlyHint=True)
    def get_mesh(path: str):
        return "Meshes, and nothing else"

elif FAULT.startswith("in_place"):
    opened = {}

    @tool
    def open_document(path: str):
        opened.update(path=inside(path), text=get(inside(path)))

    @tool
    def append_line(text: str):
        data = text.encode("ascii", "ignore") if FAULT == "in_place_drops" else text.encode()
        opened["text"] += data.decode() + "\n"

    @tool
    def save_document():
        put(opened["path"], opened["text"])

elif FAULT.startswith("deck"):
    decks = {}

    @tool
    def create_deck():
        decks[name := f"deck{len(decks) + 100}"] = []
        return json.dumps({"deck_id": name})

    @tool
    def add_slide(deck_id: str, title: str):
        title.encode()
        if FAULT == "deck_acts_first":
            decks[deck_id].append("")
        if not title.strip():
            raise ValueError("a slide needs a title")
        decks[deck_id].append(title)

    @tool
    def set_theme(deck_id: str, theme: str):
        decks[deck_id].copy()

    @tool
    def save_deck(deck_id: str, path: str):
        put(inside(path), json.dumps({"slides": decks[deck_id]}))


serve()
