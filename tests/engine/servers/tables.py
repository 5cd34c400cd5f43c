"""A wrapper that needs its API to start. The second word says what for."""

import json
import os
import urllib.request

import kit
from kit import FAULT, serve, tool


def api(route):
    headers = {"Authorization": f"Bearer {os.environ['TABLES_TOKEN']}"}
    request = urllib.request.Request(f"https://api.tables.test/v1{route}", headers=headers)
    with urllib.request.urlopen(request, timeout=5) as answer:
        return json.load(answer)


def get_row(row: str):
    # The id is not escaped, so that there is a finding to replay.
    return api(f"/rows/{row}")["cells"]


class ToolsOfTables(dict):
    def values(self):
        for table in api("/tables").get("tables", ()):
            get_row.__name__ = f"get_{table['name']}"
            tool(get_row, readOnlyHint=True)
        return super().values()

    def __getitem__(self, name):
        if not self:
            self.values()
        return super().__getitem__(name)


if FAULT == "list":
    kit._tools = ToolsOfTables()
else:
    me = api("/me")
    login = me["user"]["login"]
    if FAULT == "never" and login != "a real person":
        raise SystemExit("that account has no licence")
    tool(get_row, readOnlyHint=True)
serve()
