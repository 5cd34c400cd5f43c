"""A wrapper of a CRM's API on the official Python SDK. With no fault named, it is correct.

Its arguments are WORKSPACE [FAULTS], where FAULTS are names joined by `+`, or `all`.
"""

import functools
import json
import os
import sys
import threading
import uuid
from datetime import UTC, date, datetime, time
from pathlib import Path
from typing import Annotated, Generic, Literal, TypeVar
from urllib.parse import quote

import httpx
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field, FiniteFloat

ROOT = Path(sys.argv[1]).resolve()
FAULTS = "".join(sys.argv[2:3]).split("+")
TOKEN = os.environ.get("CRM_TOKEN") or sys.exit("Error: set CRM_TOKEN first")
URL = os.environ.get("CRM_URL", "https://api.crm.invalid/v1")
IS_JSON_SERVER = os.environ.get("CRM_STYLE") == "json-server"
PAGE_SIZE = 20
MAX_PAGES = 200

server = MCPServer("contacts", version="1.0.0", log_level="WARNING")
client = httpx.Client(headers={"Authorization": f"Bearer {TOKEN}"}, timeout=5)
# An update reads and then writes, so two at once would lose one.
turn = threading.Lock()

Filled = Annotated[str, Field(min_length=1)]
Record = TypeVar("Record")


class Contact(BaseModel):
    id: str | int
    name: str
    email: str | None = None
    owner: str | None = None
    labels: list[str] = []
    score: int | float = 0
    subscribed: bool = False
    notes: str = ""
    last_contacted_at: datetime | None


class Deal(BaseModel):
    id: str | int
    title: str
    stage: str
    close_date: date | None


class MailingList(BaseModel):
    id: str | int
    name: str


class Item(BaseModel):
    id: str | int
    contact_id: str | int


class Page(BaseModel, Generic[Record]):
    data: list[Record]
    next_cursor: str | None


def has(fault):
    return fault in FAULTS or FAULTS == ["all"]


def send(method, route, **options):
    response = client.request(method, URL + route, **options)
    if not response.is_success:
        raise ToolError(f"The CRM answered {response.status_code}")
    return response


def accepted(response):
    if response.status_code == 204 and not has("no_content"):
        return None
    data = response.json()
    if isinstance(data, dict) and data.get("ok") is False:
        raise ToolError("The CRM refused the request")
    return data


def api(method, route, **options):
    return accepted(send(method, route, **options))


def page(route, model, query, cursor=None):
    if IS_JSON_SERVER:
        number = int(cursor or 1)
        response = send("GET", route, params={**query, "_page": number, "_limit": PAGE_SIZE})
        following = str(number + 1) if "next" in response.links else None
        return Page[model](data=accepted(response), next_cursor=following)
    params = {**query, "cursor": cursor} if cursor else query
    return Page[model].model_validate(api("GET", route, params=params))


def every_page(route, model, **query):
    found, visited, cursor = [], set(), None
    while cursor not in visited and len(visited) < MAX_PAGES:
        visited.add(cursor)
        answer = page(route, model, query, cursor)
        found += answer.data
        if not (cursor := answer.next_cursor):
            return found
    raise ToolError("The CRM's pages do not end")


def contacts(is_cut):
    return page("/contacts", Contact, {}).data if is_cut else every_page("/contacts", Contact)


def plain(record):
    return record.model_dump(mode="json", exclude_unset=True)


def segment(id):
    if id in ("", ".", ".."):
        raise ToolError("That is not an id")
    return quote(str(id), safe="")


def export_path(filename):
    wanted = ROOT / filename
    if has("escapes"):
        return wanted
    target = wanted.parent.resolve(strict=True) / wanted.name
    names = target.relative_to(ROOT).parts if target.is_relative_to(ROOT) else ()
    if not names or any(name.startswith(".") for name in names):
        raise ToolError("The file must be in the workspace, and not hidden")
    return target


def write_new(target, content):
    """Unlike a rename, a link never replaces a file."""
    draft = target.parent / f".{uuid.uuid4()}.tmp"
    try:
        draft.write_text(content, encoding="utf-8")
        os.link(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def tool(**hints):
    def register(function):
        @functools.wraps(function)
        def in_turn(**given):
            try:
                with turn:
                    result = function(**given)
            except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError) as error:
                # The SDK hides the text of any other error.
                raise ToolError(f"{type(error).__name__}: {error}") from None
            return result if isinstance(result, str) else json.dumps(result, default=plain)

        return server.tool(annotations=ToolAnnotations(**hints))(in_turn)

    return register


@tool(read_only_hint=True)
def list_contacts():
    """List all contacts."""
    return contacts(has("list_cut"))


@tool(read_only_hint=True)
def search_contacts(
    query: str,
    owner: Annotated[str | None, Field(description="Only the contacts of this owner")] = None,
):
    """Find the contacts that match a text."""
    if owner is None or has("no_owner"):
        return every_page("/contacts", Contact, q=query)
    return every_page("/contacts", Contact, q=query, owner=owner)


@tool(read_only_hint=True)
def get_contact(id: str):
    """Get one contact."""
    return Contact.model_validate(api("GET", f"/contacts/{segment(id)}"))


@tool(destructive_hint=False)
def create_contact(name: Filled, email: str | None = None, owner: str | None = None):
    """Create a contact."""
    body = {"name": name, "email": email, "owner": owner, "last_contacted_at": None}
    return Contact.model_validate(api("POST", "/contacts", json=body))


@tool(idempotent_hint=True)
def update_contact(
    id: str,
    name: Filled | None = None,
    labels: list[str] | None = None,
    score: FiniteFloat | None = None,
    subscribed: bool | None = None,
    notes: str | None = None,
):
    """Change some fields of a contact. The others keep their values."""
    route = f"/contacts/{segment(id)}"
    stored = api("GET", route)
    known = Contact.model_validate(stored)
    changes = {
        "name": name,
        "labels": None if has("no_labels") else labels,
        "score": (score or None) if has("no_zero") else score,
        "subscribed": (subscribed or None) if has("no_false") else subscribed,
        "notes": (notes or None) if has("no_blank") else notes,
    }
    body = plain(known) if has("loses_fields") else stored
    body |= {field: value for field, value in changes.items() if value is not None}
    return Contact.model_validate(api("PUT", route, json=body))


@tool(idempotent_hint=True)
def archive_contact(id: str):
    """Archive a contact."""
    response = send("PATCH", f"/contacts/{segment(id)}", json={"archived": True})
    if not has("ignores_ok"):
        accepted(response)
    return "Contact archived"


@tool(destructive_hint=True)
def delete_contact(id: str, confirm: Annotated[bool, Field(description="Must be true to delete")]):
    """Delete a contact for good."""
    is_confirmed = confirm is not None if has("unconfirmed") else confirm
    if not is_confirmed:
        raise ToolError("Set confirm to true to delete the contact")
    api("DELETE", f"/contacts/{id if has('empty_id') and not id else segment(id)}")
    return "Contact deleted"


@tool(destructive_hint=False)
def export_contacts(filename: Filled):
    """Save all contacts as JSON, in a new file in the workspace."""
    target = export_path(filename)
    found = contacts(has("export_cut"))
    write_new(target, json.dumps(found, default=plain, indent=2) + "\n")
    return f"Exported {len(found)} contacts"


@tool(read_only_hint=True)
def get_deal(id: str):
    """Get one deal."""
    return Deal.model_validate(api("GET", f"/deals/{segment(id)}"))


@tool(destructive_hint=False)
def create_deal(title: Filled, close_date: date | None = None):
    """Create a deal."""
    if close_date and has("date"):
        close_date = datetime.combine(close_date, time()).astimezone(UTC).date()
    body = {"title": title, "stage": "lead", "close_date": close_date and close_date.isoformat()}
    return Deal.model_validate(api("POST", "/deals", json=body))


@tool(idempotent_hint=True)
def set_stage(id: str, stage: Literal["lead", "proposal", "won", "lost"]):
    """Move a deal to a stage."""
    deal = int(float(id)) if has("rounds") and id.isdecimal() else id
    return Deal.model_validate(api("PATCH", f"/deals/{segment(deal)}", json={"stage": stage}))


@tool(destructive_hint=False)
def create_list(name: Filled):
    """Create a mailing list."""
    return MailingList.model_validate(api("POST", "/lists", json={"name": name}))


@tool(read_only_hint=True)
def list_lists():
    """List all mailing lists."""
    return every_page("/lists", MailingList)


@tool(destructive_hint=False)
def add_to_list(list_name: Filled, contact_id: Filled):
    """Add a contact to the mailing list with this name."""
    named = [each for each in every_page("/lists", MailingList) if each.name == list_name]
    if not named:
        raise ToolError("No list has that name")
    if len(named) > 1 and not has("first_of_two"):
        raise ToolError("Several lists have that name")
    route = f"/lists/{segment(named[0].id)}/items"
    return Item.model_validate(api("POST", route, json={"contact_id": contact_id}))


if __name__ == "__main__":
    server.run()
