"""Tools that are right about the item that they name. The second word picks a store, and ends in
`-flawed` if they harm an item that is in another state, under another parent or hard to quote."""

import csv
import io
import json
import os
import re
import sqlite3
import subprocess
from pathlib import Path
from urllib.parse import quote

from kit import FAULT, ROOT, get, inside, put, serve, tool

GROUP, _, FLAWED = FAULT.partition("-")


def offer(group):
    return tool if group == GROUP else lambda function: function


def run_sql(statement, *values):
    with sqlite3.connect(inside("people.db")) as database:
        database.execute("CREATE TABLE IF NOT EXISTS people (id INTEGER PRIMARY KEY, name)")
        database.execute("CREATE TABLE IF NOT EXISTS tags (id INTEGER PRIMARY KEY, people_id, tag)")
        cursor = database.execute(statement, values)
        found = cursor.fetchall()
    database.close()
    return found or cursor.lastrowid


def require_person(number):
    if not run_sql("SELECT 1 FROM people WHERE id = ?", number):
        raise LookupError("no such person")


@offer("tags")
def add_person(name: str):
    return json.dumps({"id": run_sql("INSERT INTO people (name) VALUES (?)", name)})


@offer("tags")
def add_tag(person_id: int, tag: str):
    require_person(person_id)
    run_sql("INSERT INTO tags (people_id, tag) VALUES (?, ?)", person_id, tag)


@offer("tags")
def remove_tag(person_id: int, tag: str):
    require_person(person_id)
    run_sql("DELETE FROM tags WHERE tag = ? AND (people_id = ? OR ?)", tag, person_id, bool(FLAWED))


@offer("tags")
def delete_person(id: int):
    require_person(id)
    run_sql(f"DELETE FROM tags WHERE {'id' if FLAWED else 'people_id'} = ?", id)
    run_sql("DELETE FROM people WHERE id = ?", id)


def tasks():
    return json.loads(get(inside("tasks.json"))) if os.path.exists(inside("tasks.json")) else []


def edit_task(number, keeps_done=True, **fields):
    every = tasks()
    [task] = [it for it in every if it["id"] == number]
    task.update(fields)
    kept = [it for it in every if keeps_done or it is task or not it["done"]]
    put(inside("tasks.json"), json.dumps(kept))


@offer("states")
def add_task(title: str):
    task = {"id": len(tasks()) + 1, "title": title, "done": False}
    put(inside("tasks.json"), json.dumps([*tasks(), task]))
    return json.dumps(task)


@offer("states")
def complete_task(id: int):
    edit_task(id, done=True)


@offer("states")
def rename_task(id: int, new_title: str):
    edit_task(id, not FLAWED, title=new_title)


@offer("counts")
def add_part(name: str, count: int):
    part = {"id": max((it["id"] for it in tasks()), default=0) + 1, "name": name, "count": count}
    put(inside("tasks.json"), json.dumps([*tasks(), part]))
    return json.dumps(part)


@offer("counts")
def remove_part(id: int):
    kept = [it for it in tasks() if it["id"] != id and (it["count"] or not FLAWED)]
    put(inside("tasks.json"), json.dumps(kept))


@offer("gaps")
def add_card(title: str, lane: str):
    every = tasks()
    card = {"id": max((it["id"] for it in every), default=0) + 1, "title": title, "lane": lane}
    put(inside("tasks.json"), json.dumps([*every, {**card, "position": len(every)}]))
    return json.dumps(card)


@offer("gaps")
def delete_card(id: int):
    [_] = [it for it in tasks() if it["id"] == id]
    kept = (it for it in tasks() if it["id"] != id)
    put(inside("tasks.json"), json.dumps([{**it, "position": n} for n, it in enumerate(kept)]))


@offer("gaps")
def retitle_card(id: int, new_title: str):
    every = tasks()
    at = [it["id"] for it in every].index(id)
    every[id - 1 if FLAWED else at]["title"] = new_title
    put(inside("tasks.json"), json.dumps(every))


@offer("sections")
def set_option(section: str, key: str, value: str):
    every = dict(tasks())
    every[section] = {key: value} if FLAWED else {**every.get(section, {}), key: value}
    put(inside("tasks.json"), json.dumps(every))


@offer("sections")
def unset_option(section: str, key: str):
    every = dict(tasks())
    del every[section][key]
    for options in every.values() if FLAWED else ():
        options.pop(key, None)
    put(inside("tasks.json"), json.dumps(every))


def products():
    path = inside("stock.csv")
    return [*csv.reader(io.StringIO(get(path)))] if os.path.exists(path) else [["sku", "name"]]


def save_products(rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    put(inside("stock.csv"), text.getvalue())


@offer("quotes")
def add_product(sku: str, name: str):
    if any(row[0] == sku for row in products()):
        raise ValueError("that is taken")
    save_products([*products(), [sku, name]])


@offer("quotes")
def delete_product(sku: str):
    header, *rows = products()
    rows.remove(next(row for row in rows if row[0] == sku))
    if FLAWED:
        put(inside("stock.csv"), "".join(",".join(row) + "\r\n" for row in (header, *rows)))
    else:
        save_products([header, *rows])


@offer("keys")
def set_shelf(sku: str, name: str, shelf: int):
    """A product is known by its sku and its name together."""
    header, *rows = products() if products()[1:] else [["sku", "name", "shelf"]]
    chosen = [row for row in rows if row[0] == sku and (FLAWED or row[1] == name)]
    for row in chosen if any(row[1] == name for row in chosen) else ():
        row[2] = shelf
    is_new = not any(row[:2] == [sku, name] for row in rows)
    save_products([header, *rows, *([[sku, name, shelf]] if is_new else [])])


@offer("endings")
def set_variable(key: str, value: str):
    if not (key.isalnum() and value.isalnum()):
        raise ValueError("only letters and digits")
    path = inside("settings.env")
    text = get(path) if os.path.exists(path) else ""
    if re.search(f"(?m)^{key}=", text):
        put(path, re.sub(f"(?m){'' if FLAWED else '^'}{key}=.*", f"{key}={value}", text))
    else:
        put(path, f"{text}{key}={value}\n")


def page(title):
    if not title:
        raise ValueError("no title")
    os.makedirs(inside("pages"), exist_ok=True)
    return Path(inside(f"pages/{quote(title, safe='')}.md"))


@offer("words")
def create_page(title: str, text: str):
    with page(title).open("x", errors="replace") as file:
        file.write(text)


@offer("words")
def rename_page(title: str, new_title: str):
    os.link(page(title), page(new_title))
    page(title).unlink()
    old, new = (title, new_title) if FLAWED else (f"[[{title}]]", f"[[{new_title}]]")
    for other in page(title).parent.glob("*.md"):
        if old in (text := get(other)):
            put(other, text.replace(old, new))


@offer("git")
def discard_file(path: str):
    """Discard the changes to one file."""
    chosen = inside(path)
    if not os.path.isfile(chosen):
        raise ValueError("not a file")
    words = ["git", "--literal-pathspecs", "checkout", "--", "." if FLAWED else chosen]
    subprocess.run(words, cwd=ROOT, check=True, capture_output=True, stdin=subprocess.DEVNULL)


serve()
