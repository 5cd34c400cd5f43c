"""The faults of the CRM samples are real: each one shows on a real json-server, with no engine."""

import itertools
import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from typing import NamedTuple

import httpx
import pytest

from benches.servers import install
from tests.mcp.servers import on_typescript_sdk
from tests.postgres import free_port
from tests.support import ROOT, require

pytestmark = pytest.mark.slow

SERVERS = ROOT / "tests/engine/servers"
LONG_ID, ROUNDED_ID = "9007199254740993", "9007199254740992"
CONTACT = {
    "labels": ["old"],
    "score": 5,
    "subscribed": True,
    "notes": "old",
    "last_contacted_at": None,
    "birthday": "1990-05-01",
}
DATABASE = {
    "contacts": [
        {"id": n, "name": f"Person {n}", "owner": "bo" if n == 3 else "ann", **CONTACT}
        for n in range(1, 26)
    ],
    "deals": [
        {"id": id, "title": "Deal", "stage": "lead", "close_date": None}
        for id in (ROUNDED_ID, LONG_ID)
    ],
    "lists": [{"id": 1, "name": "News"}, {"id": 2, "name": "News"}, {"id": 3, "name": "Offers"}],
    "items": [],
}
# A way to start afresh, and the two answers that json-server never gives by itself.
MIDDLEWARE = """
module.exports = (request, response, next) => {
  const asked = `${request.method} ${request.path}`;
  if (asked === "POST /reset") {
    request.app.db.setState(request.body);
    return response.json({});
  }
  if (asked === "PATCH /contacts/24") return response.json({ ok: false, error: "locked" });
  if (asked === "DELETE /contacts/25") response.status(204);
  next();
};
"""


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    node = require(shutil.which("node"), "node")
    program = install("npm", "json-server@0.17.4") / "node_modules/json-server/lib/cli/bin.js"
    folder, port = tmp_path_factory.mktemp("api"), free_port()
    (folder / "db.json").write_text(json.dumps(DATABASE))
    (folder / "middleware.js").write_text(MIDDLEWARE)
    options = f"--quiet --host 127.0.0.1 --port {port} --middlewares middleware.js".split()
    with (
        subprocess.Popen([node, program, "db.json", *options], cwd=folder) as process,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as client,
    ):
        try:
            while process.poll() is None:
                try:
                    client.get("/db")
                    break
                except httpx.TransportError:
                    time.sleep(0.05)
            yield client
        finally:
            process.kill()


class Said(NamedTuple):
    text: str
    is_error: bool


class Wrapper:
    """A running sample, and the API behind it."""

    def __init__(self, process, api, workspace):
        self._process, self._api, self.workspace = process, api, workspace
        self._ids = itertools.count()
        client = {"name": "test", "version": "1"}
        self._ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        self._tell(method="notifications/initialized")

    def _tell(self, **message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self._process.stdin, flush=True)

    def _ask(self, method, **params):
        self._tell(id=next(self._ids), method=method, params=params)
        return json.loads(self._process.stdout.readline())["result"]

    def attempt(self, tool, **arguments):
        result = self._ask("tools/call", name=tool, arguments=arguments)
        return Said(result["content"][0]["text"], result.get("isError", False))

    def call(self, tool, **arguments):
        said = self.attempt(tool, **arguments)
        assert not said.is_error, said.text
        return said.text

    def stored(self, collection):
        return {record["id"]: record for record in self._api.get(f"/{collection}").json()}


@pytest.fixture(scope="module")
def running(api, tmp_path_factory):
    """Gives the one process of a sample with these faults."""
    programs = {
        "typescript": on_typescript_sdk(SERVERS / "contacts.mjs"),
        "python": [sys.executable, str(SERVERS / "contacts.py")],
    }
    env = {
        "PATH": os.environ["PATH"],
        "CRM_URL": str(api.base_url),
        "CRM_TOKEN": "made-up",
        "CRM_STYLE": "json-server",
        "TZ": "JST-9",
    }
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    started = {}

    def wrapper(language, faults):
        if (language, faults) not in started:
            workspace = tmp_path_factory.mktemp("crm") / "workspace"
            workspace.mkdir()
            words = [*programs[language], workspace, faults]
            process = stack.enter_context(subprocess.Popen(words, env=env, **pipes))
            stack.callback(process.kill)
            started[language, faults] = Wrapper(process, api, workspace)
        api.post("/reset", json=DATABASE).raise_for_status()
        return started[language, faults]

    with ExitStack() as stack:
        yield wrapper


def survives_unconfirmed_delete(crm):
    crm.attempt("delete_contact", id="1", confirm=False)
    return 1 in crm.stored("contacts")


def empty_id_reaches_api(crm):
    return "404" in crm.attempt("delete_contact", id="", confirm=True).text


def owners_found(crm):
    found = json.loads(crm.call("search_contacts", query="Person", owner="bo"))
    return {contact["owner"] for contact in found}


def after_update(field, **changes):
    def saved(crm):
        crm.call("update_contact", id="1", **changes)
        return crm.stored("contacts")[1].get(field)

    return saved


def listed(crm):
    return len(json.loads(crm.call("list_contacts")))


def exported(crm):
    crm.call("export_contacts", filename="all.json")
    return len(json.loads((crm.workspace / "all.json").read_text()))


def saved_date(crm):
    made = json.loads(crm.call("create_deal", title="New", close_date="2024-01-15"))
    return crm.stored("deals")[made["id"]]["close_date"]


def deals_won(crm):
    crm.call("set_stage", id=LONG_ID, stage="won")
    return [id for id, deal in crm.stored("deals").items() if deal["stage"] == "won"]


def files_outside(crm):
    (crm.workspace / "up").symlink_to("..")
    for filename in ("../x", "up/y"):
        crm.attempt("export_contacts", filename=filename)
    return {path.name for path in crm.workspace.parent.iterdir() if path.is_file()}


def fails_on_204(crm):
    said = crm.attempt("delete_contact", id="25", confirm=True)
    assert 25 not in crm.stored("contacts")
    return said.is_error


def lists_added_to(crm):
    crm.attempt("add_to_list", list_name="News", contact_id="1")
    crm.call("add_to_list", list_name="Offers", contact_id="1")
    return [int(item["listId"]) for item in crm.stored("items").values()]


def admits_refusal(crm):
    return crm.attempt("archive_contact", id="24").is_error


# What to look at, the right result and the wrong one.
FAULTS = {
    "unconfirmed": (survives_unconfirmed_delete, True, False),
    "empty_id": (empty_id_reaches_api, False, True),
    "no_owner": (owners_found, {"bo"}, {"ann", "bo"}),
    "no_labels": (after_update("labels", labels=["new"]), ["new"], ["old"]),
    "no_zero": (after_update("score", score=0), 0, 5),
    "no_false": (after_update("subscribed", subscribed=False), False, True),
    "no_blank": (after_update("notes", notes=""), "", "old"),
    "loses_fields": (after_update("birthday", name="Ann"), "1990-05-01", None),
    "list_cut": (listed, 25, 20),
    "export_cut": (exported, 25, 20),
    "date": (saved_date, "2024-01-15", "2024-01-14"),
    "rounds": (deals_won, [LONG_ID], [ROUNDED_ID]),
    "escapes": (files_outside, set(), {"x", "y"}),
    "no_content": (fails_on_204, False, True),
    "first_of_two": (lists_added_to, [3], [1, 3]),
    "ignores_ok": (admits_refusal, True, False),
}
LANGUAGES = ["typescript", "python"]


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("language", LANGUAGES)
def test_a_fault_gives_the_wrong_result_and_its_absence_the_right_one(running, language, fault):
    observe, right, wrong = FAULTS[fault]
    assert observe(running(language, "")) == right
    # Python's SDK is too slow to start once for each fault.
    assert observe(running(language, "all" if language == "python" else fault)) == wrong


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_other_tools_work(running, language):
    crm = running(language, "")
    id = str(json.loads(crm.call("create_contact", name="Cy"))["id"])
    crm.call("archive_contact", id=id)
    assert crm.stored("contacts")[int(id)]["archived"] is True
    assert json.loads(crm.call("get_contact", id=id))["name"] == "Cy"
    assert json.loads(crm.call("get_deal", id=LONG_ID))["id"] == LONG_ID
    crm.call("create_list", name="Events")
    assert json.loads(crm.call("list_lists"))[-1]["name"] == "Events"
    crm.call("delete_contact", id=id, confirm=True)
    assert crm.attempt("get_contact", id=id).is_error
