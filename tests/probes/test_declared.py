import json
import re
import sqlite3
import sys
from contextlib import closing

import pytest

from adlc.model.errors import InputError
from adlc.model.fields import Location
from adlc.model.probe_spec import ProbeSpec
from adlc.probes.declared import build_probe
from tests.support import run_adlc

URL = "http://127.0.0.1:1/notes"


def build(workspace, **declaration):
    return build_probe(ProbeSpec(declaration, Location("spec.json", "probes[0]")), workspace)


@pytest.mark.parametrize("path", ["app.db", "./app.db", "{workspace}/app.db"])
def test_a_path_is_relative_to_the_workspace(tmp_path, path):
    assert build(tmp_path, Kind="SQLite", path=path, maxRows=5).path == tmp_path / "app.db"


def test_every_kind_builds_without_opening_anything(tmp_path, monkeypatch):
    monkeypatch.setenv("APP_URL", "postgresql://ann:hunter2@127.0.0.1:1/app")
    database = build(tmp_path, kind="PostgreSQL", url_env="APP_URL", timeout=1)
    assert repr(database) == "<PostgresProbe 'db' of PostgreSQL database app at 127.0.0.1:1>"
    assert build(tmp_path, kind="http", url=URL, page_param="page", ignore="at").name == "api"
    logs = build(tmp_path, kind="filesystem", name="logs", path="logs", max_files=3)
    assert (logs.name, logs.root) == ("logs", tmp_path / "logs")


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        ({}, ".kind: missing"),
        ({"kind": "sqllite"}, ".kind: unknown kind 'sqllite'; did you mean 'sqlite'?"),
        ({"kind": "sqlite"}, ".path: missing"),
        ({"kind": "sqlite", "path": "sqlite:///a.db"}, ".path: must be the path"),
        ({"kind": "sqlite", "path": "a", "url": URL}, ": unknown key 'url'"),
        ({"kind": "sqlite", "path": "a", "max_rows": "9"}, ".max_rows: Expected `int`"),
        ({"kind": "sqlite", "path": "a", "max_rows": -1}, ": max_rows must be"),
        ({"kind": "sqlite", "path": "a", "timeout": 0}, ": timeout must be"),
        ({"kind": "postgres"}, ": needs either url"),
        ({"kind": "postgres", "url_env": "ADLC_UNSET"}, ".url_env: the environment variable"),
        ({"kind": "http", "url": "notes"}, ": url must be"),
        ({"kind": "http", "url": URL, "cursor": "next"}, ": cursor (a field"),
        ({"kind": "http", "url": URL, "headers": {"Key": "${ADLC_UNSET}"}}, ": header Key: the"),
    ],
)
def test_a_wrong_declaration_is_refused_with_its_place(tmp_path, declaration, message):
    with pytest.raises(InputError, match=re.escape(f"spec.json: probes[0]{message}")):
        build(tmp_path, **declaration)


@pytest.mark.parametrize(("table", "status"), [("users", 0), ("other", 1)])
def test_a_spec_with_a_probe_gets_one_verdict(tmp_path, table, status):
    workspace = tmp_path / "workspace"
    workspace.mkdir()
    with closing(sqlite3.connect(workspace / "app.db")) as connection:
        connection.executescript("CREATE TABLE users (id); CREATE TABLE other (id)")
    spec = {
        "tool": "add_user",
        "workspace": str(workspace),
        "probes": [{"kind": "sqlite", "path": "app.db"}],
        "expectation": [
            {"kind": "creates", "paths": ["done"]},
            {"kind": "creates", "paths": ["users/1"], "probe": "db"},
        ],
    }
    (tmp_path / "case.json").write_text(
        json.dumps({"id": "a", "strategy": "baseline", "spec": spec})
    )
    insert = f"sqlite3.connect('app.db').executescript('INSERT INTO {table} VALUES (1)')"
    call = f'cd "{workspace}" && touch done && "{sys.executable}" -c "import sqlite3; {insert}"'
    done = run_adlc("run", tmp_path / "case.json", "--exec", call)
    assert done.returncode == status, done.stdout + done.stderr
