"""Tools whose arguments take odd ways to where they belong. The second word names a group of
tools, and ends in `-flawed` if some never get there."""

import base64
import hashlib
import json
import os
import sqlite3
import urllib.request
from contextlib import closing
from datetime import UTC, datetime
from urllib.parse import quote, urlencode

from kit import FAULT, get, inside, put, serve, tool

GROUP, _, FLAWED = FAULT.partition("-")
TEXT = {"type": "string"}


def offer(group, **options):
    return tool(**options) if group == GROUP else lambda function: function


def taking(*required, **properties):
    return {"type": "object", "properties": properties, "required": [*required]}


def send(method, route, body=None):
    data = None if body is None else json.dumps(body).encode()
    headers = {"Content-Type": "application/json", "Authorization": os.environ["TOKEN"]}
    request = urllib.request.Request(f"http://api.invalid{route}", data, headers, method=method)
    with urllib.request.urlopen(request, timeout=5) as answer:
        return json.loads(answer.read() or "{}")


def segment(text):
    if text in ("", ".", ".."):
        raise ValueError("not a name")
    return quote(text, safe="")


def notes():
    return json.loads(get(inside("notes.json"))) if os.path.exists(inside("notes.json")) else []


@offer("files")
def add_note(title: str, author: str = "", due_date: str = ""):
    if due_date and FLAWED:
        midnight = datetime.fromisoformat(due_date).replace(tzinfo=UTC)
        due_date = midnight.astimezone().date().isoformat()
    note = {"id": len(notes()) + 1, "title": title, "stars": 1, "due": due_date}
    put(inside("notes.json"), json.dumps([*notes(), note | ({} if FLAWED else {"by": author})]))
    return json.dumps({"id": note["id"], "author": author})


@offer("files")
def update_note(id: int, stars: int):
    every = notes()
    [note] = [it for it in every if it["id"] == id]
    note["stars"] = (stars or note["stars"]) if FLAWED else stars
    put(inside("notes.json"), json.dumps(every))


@offer("rows")
def add_order(customer: str, reference: str, remark: str):
    kind = "REAL" if FLAWED else "TEXT"
    with closing(sqlite3.connect(inside("orders.db"))) as database, database:
        database.execute(f"CREATE TABLE IF NOT EXISTS orders (customer, reference {kind}, remark)")
        row = customer, reference, "" if FLAWED else remark
        database.execute("INSERT INTO orders VALUES (?, ?, ?)", row)


@offer("traps")
def add_user(name: str, pin: str, passphrase: str):
    salt = os.urandom(16)
    hashes = [hashlib.sha256(it.encode()).hexdigest() for it in (pin, salt.hex() + passphrase)]
    with open(inside("users.jsonl"), "a") as file:
        print(json.dumps({"name": name, "hashes": hashes}), file=file)


@offer("traps")
def upload_text(text: str):
    send("POST", "/blobs", {"data": base64.b64encode(text.encode()).decode()})


@offer("traps", readOnlyHint=True)
def list_people(team: str = "", without: str = ""):
    people = send("GET", "/people")["data"]
    kept = [it for it in people if not team or it.get("team") == team]
    return json.dumps([it for it in kept if it["name"] != without] + ["there may be more"])


@offer("traps")
def send_message(text: str, channel: str = "", thread: str = ""):
    send("POST", "/messages", {"text": text, **({"at": [channel, thread]} if channel else {})})


@offer("traps")
def set_login(user: str, password: str):
    send("PUT", f"/logins/{segment(user)}", {"password": password})


@offer("traps", schema=taking("action", action={"enum": ["ping", "post"]}, text=TEXT))
def manage(action, text=""):
    send("POST", "/events", {"action": action, "text": text if action == "post" else None})


@offer("traps")
def book_days(last_date: str):
    """The API wants the day after the last."""
    day = datetime.fromisoformat(last_date).toordinal() + 1
    send("POST", "/bookings", {"end": datetime.fromordinal(day).date().isoformat()})


PRICED = taking(
    "name",
    name=TEXT,
    text=TEXT,
    price={"type": "number"},
    start_time=TEXT,
    tags={"type": "array", "items": TEXT},
    priority={"type": "integer"},
)


@offer("values", schema=PRICED)
def create_offer(name, text="", price=1, start_time="", tags=(), priority=None):
    priority = 3 if priority is None else priority
    if FLAWED:
        name, text, price = name.encode().decode("latin-1"), text[:255], int(price)
        start_time, tags, priority = start_time and f"{start_time[:19]}Z", tags[:1], priority or 3
    fields = {"name": name, "text": text, "price": price, "tags": tags, "priority": priority}
    send("POST", "/offers", {**fields, "start": start_time})


@offer("values", schema=taking("dollars", "end_time", dollars={"type": "number"}, end_time=TEXT))
def log_payment(dollars, end_time):
    time = datetime.fromisoformat(end_time)
    time = time.replace(tzinfo=UTC) if FLAWED or not time.tzinfo else time
    cents = int(dollars) * 100 if FLAWED else round(dollars * 100)
    send("POST", "/payments", {"cents": cents, "at": int(time.timestamp())})


@offer("values", schema=taking("id", "tags", id=TEXT, tags={"type": "array", "items": TEXT}))
def add_tags(id, tags):
    answer = send("GET", route := f"/offers/{segment(id)}")
    offer = dict(answer.get("data", answer))
    send("PATCH", route, {"tags": [*([] if FLAWED else offer.get("tags", [])), *tags]})


@offer(
    "values",
    schema=taking(
        "id",
        id=TEXT,
        fee={"type": "number"},
        alerts={"type": "boolean"},
        minutes={"type": "integer"},
    ),
)
def update_plan(id, fee=0, alerts=None, minutes=None):
    is_given = alerts if FLAWED else alerts is not None
    fields = {"cents": (int if FLAWED else round)(fee * 100)}
    fields |= {"seconds": minutes * 60} if (minutes if FLAWED else minutes is not None) else {}
    send("PATCH", f"/plans/{segment(id)}", fields | ({"muted": not alerts} if is_given else {}))


@offer("values", readOnlyHint=True, schema=taking("page", page={"type": "integer", "minimum": 1}))
def list_plans(page):
    return json.dumps(send("GET", f"/plans?limit=20&offset={20 * (page - (not FLAWED))}"))


@offer("values")
def delete_plan(id: str, confirm: bool = False, reason: str = ""):
    send("GET", route := f"/plans/{segment(id)}")
    if confirm:
        send("DELETE", route, {} if FLAWED else {"reason": reason})
    return "Deleted." if confirm else "This would delete the plan."


@offer("values")
def add_block(content: str):
    is_numbered, text = content.startswith("1. "), content.removeprefix("1. ")
    send("POST", "/blocks", {"text": text} | ({} if FLAWED else {"numbered": is_numbered}))


@offer("values", readOnlyHint=True)
def list_offers(page: int):
    return json.dumps(send("GET", f"/offers?{'decimals' if FLAWED else 'pageNo'}={int(page)}"))


@offer("traps", schema=taking("commit", commit=TEXT, note=TEXT))
def create_status(commit, note=None):
    """Create or update the status of a commit."""
    send("POST", f"/statuses/{segment(commit)}", {"note": note} if note else {})


@offer("traps")
def credit_points(id: str, points: int):
    account = send("GET", route := f"/accounts/{segment(id)}")
    send("PUT", route, {"points": account.get("points", 0) + points})


@offer("traps")
def add_bike(name: str, brand: str = ""):
    send("POST", "/bikes", {"name": name})
    return "Added. The brand is ignored." if brand else "Added."


@offer("records")
def delete_label(name: str):
    labels = send("GET", "/labels")["data"]
    found = [it for it in labels if (name in it["name"] if FLAWED else name == it["name"])]
    if len(found) != 1 and not (FLAWED and found):
        raise LookupError("not one label has that name")
    for label in found:
        send("DELETE", f"/labels/{segment(label['id'])}")


@offer("records")
def delete_drafts(author: str):
    for draft in send("GET", f"/drafts?{urlencode({'author': author})}")["data"]:
        send("DELETE", f"/drafts/{segment(draft['id'])}")


def graphql(document, **variables):
    answer = send("POST", "/graphql", {"query": document, "variables": variables})
    if answer.get("errors"):
        raise ValueError("the API refused")
    return answer["data"]


@offer("graphql", schema=taking("id", id=TEXT, estimate={"type": "integer"}, team=TEXT))
def update_issue(id, **given):
    fields = {k: v for k, v in given.items() if not FLAWED or (v and k != "team")}
    change = "mutation ($id: ID!, $in: In!) { issueUpdate(id: $id, input: $in) { issue { id } } }"
    graphql(change, id=id, **{"in": fields})


@offer("graphql")
def close_issue(id: str):
    change = "mutation ($id: ID!) { issueClose(id: $id) { issue { id } userErrors { message } } }"
    if graphql(change, id=id)["issueClose"]["userErrors"] and not FLAWED:
        raise ValueError("the API refused")
    return "Closed."


@offer("graphql", readOnlyHint=True)
def list_teams():
    """List all teams."""
    query = "query ($at: String) { teams(first: 50, after: $at) { nodes { id name } "
    query += "pageInfo { hasNextPage endCursor } } }"
    pages = [graphql(query, at=None)["teams"]]
    while pages[-1]["pageInfo"]["hasNextPage"] and not FLAWED:
        pages.append(graphql(query, at=pages[-1]["pageInfo"]["endCursor"])["teams"])
    return json.dumps([team for page in pages for team in page["nodes"]])


serve()
