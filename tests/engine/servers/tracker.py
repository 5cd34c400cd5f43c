"""A task tracker with a JSON store, random ids, times and a log. With no fault it is correct.

Several names may be joined with `+`. Those that start with `fine_` are other ways to be correct.
"""

import contextlib
import json
import os
import random
import shutil
import threading
import time
import uuid
from datetime import UTC, datetime

from kit import FAULT, ROOT, get, put, serve, tool

HAS = set(FAULT.split("+"))
FOLDER = os.path.expanduser("~/.tracker") if "fine_in_home" in HAS else ROOT
STORE = os.path.join(FOLDER, "tracker.json")
_lock = contextlib.nullcontext() if "races" in HAS else threading.Lock()
_memory = []


def _load():
    if _memory:
        return json.loads(_memory[-1])
    try:
        if "cut_line" in HAS:
            return [json.loads(line) for line in get(STORE).splitlines()][-1]
        return json.loads(get(STORE)) if "never_loads" not in HAS else {"projects": {}}
    except FileNotFoundError:
        return {"projects": {}}
    except ValueError:
        if "fine_sets_aside" in HAS:
            os.rename(STORE, f"{STORE}.corrupt")
        elif "overwrites_corrupt" not in HAS:
            raise
        return {"projects": {}}


def _write(text):
    if "cut_line" in HAS:
        with open(STORE, "a") as file:
            file.write(text.replace("\n", "") + "\n")
        return
    if "fine_recovers" in HAS and os.path.exists(STORE):
        shutil.copy(STORE, f"{STORE}.new")
        os.rename(f"{STORE}.new", f"{STORE}.undo")
    if HAS & {"in_place", "fine_recovers"}:
        put(STORE, text)
        with contextlib.suppress(FileNotFoundError):
            os.remove(f"{STORE}.undo")
        return
    if "removes_first" in HAS and os.path.exists(STORE):
        os.remove(STORE)
    draft = f"{STORE}.{uuid.uuid4().hex[:6]}"
    put(draft, text)
    os.rename(draft, STORE)


def _save(data):
    if "fine_keeps_books" in HAS:
        names = [*data["projects"], ""]
        data["revision"], data["last"] = data.get("revision", 0) + 1, f"after {names[-2:][0]}"
        data["history"] = [*data.get("history", []), {"names": names, "at": time.time()}]
        for project in data["projects"].values():
            project["seen"] = time.time()
            project.setdefault("colour", random.choice(["red", "green"]))
    text = json.dumps({**data, "saved": datetime.now(UTC).isoformat()}, indent=1)
    os.makedirs(FOLDER, exist_ok=True)
    with contextlib.suppress(*[OSError] * ("swallows" in HAS)):
        _write(text) if "never_saves" not in HAS else None
    if HAS & {"fine_loads_once", "never_loads", "never_saves"}:
        _memory.append(text)
    with contextlib.suppress(OSError), open(os.path.join(FOLDER, "tracker.log"), "a") as log:
        log.write(f"saved {len(text)} bytes\n")


@contextlib.contextmanager
def _changing():
    with _lock:
        yield (data := _load())
        _save(data)


def _tasks(data, project):
    if project not in data["projects"]:
        raise LookupError("no such project")
    return data["projects"][project]["tasks"]


def _find(data, task_id):
    for project in data["projects"].values():
        for number, task in enumerate(project["tasks"]):
            if task["id"] == task_id:
                return project["tasks"], number
    if "removes_last" in HAS and data["projects"]:
        return [*data["projects"].values()][-1]["tasks"], -1
    raise LookupError("no such task")


@tool
def create_project(name: str):
    with _changing() as data:
        if name in data["projects"] and "wipes" not in HAS:
            raise ValueError("that project already exists")
        data["projects"][name] = {"tasks": []}
    return "Project saved"


@tool
def add_task(project: str, title: str):
    task = {"id": str(uuid.uuid4()), "title": title, "made": datetime.now(UTC).isoformat()}
    with _changing() as data:
        _tasks(data, project).append(task)
    return json.dumps({"id": task["id"]})


@tool
def delete_task(task_id: str, dry_run: bool = False):
    with _lock:
        tasks, number = _find(data := _load(), task_id)
        if not dry_run or "ignores_dry_run" in HAS:
            data.setdefault("trash", []).extend([tasks.pop(number)][: "fine_keeps_books" in HAS])
            _save(data)
        elif "fine_keeps_books" in HAS:
            _save(data)
    return "It would be deleted" if dry_run else "Task deleted"


@tool(destructiveHint=True)
def delete_project(name: str):
    with _lock:
        if name not in (data := _load())["projects"] and "deletes_nothing" not in HAS:
            raise LookupError("no such project")
        data["projects"].pop(name, None)
        _save(data)
    return "Project deleted"


@tool(idempotentHint=True)
def set_watcher(project: str, watcher: str):
    with _changing() as data:
        _tasks(data, project)
        watchers = data["projects"][project].setdefault("watchers", [])
        watchers += [watcher] * (watcher not in watchers or "appends_twice" in HAS)


@tool(destructiveHint=False)
def add_note(project: str, text: str):
    with _changing() as data:
        _tasks(data, project)
        notes = data["projects"][project].setdefault("notes", [])
        notes[0 if "overwrites_note" in HAS else len(notes) :] = [text]


_LABELS = {"type": "array", "items": {"type": "string"}}


@tool(schema={"type": "object", "properties": {"labels": _LABELS}, "required": ["labels"]})
def add_labels(labels):
    if not isinstance(labels, list) or not all(isinstance(label, str) for label in labels):
        raise TypeError("labels are strings")
    for group in [[label] for label in labels] if "half_batch" in HAS else [labels]:
        with _changing() as data:
            if not all(group):
                raise ValueError("a label is empty")
            known = data.setdefault("labels", [])
            given = group if "stores_twice" in HAS else dict.fromkeys(group)
            known += [label for label in given if label not in known]


@tool(readOnlyHint=True)
def list_projects():
    with _lock:
        data = _load()
        if "counts_reads" in HAS:
            _save({**data, "reads": data.get("reads", 0) + 1})
        return json.dumps(data)


@tool(readOnlyHint=True, output={"type": "object", "properties": {"count": {"type": "integer"}}})
def count_projects():
    count = len(_load()["projects"])
    return {"count": str(count) if "wrong_output" in HAS else count}


if os.path.exists(f"{STORE}.undo"):
    os.rename(f"{STORE}.undo", STORE)
if "wipes_at_start" in HAS and os.path.exists(STORE):
    put(STORE, '{"projects": {}}')
serve(in_threads=True)
