"""Servers that write beside their own code get a copy of that place."""

import shutil
import sys

import pytest

import adlc
from adlc.model.errors import InputError, ServerError
from tests.engine.running import SERVERS, result_of, statuses
from tests.engine.test_beyond import each_confinement, effects, found  # noqa: F401
from tests.support import write_tree

SERVER = """
import json, os
from kit import get, put, serve, tool

HERE = os.path.dirname(__file__)
LOG = open(os.environ.get("LOG", "")[::-1] or f"{HERE}/logs/today/server.log", "a")
STORE = f"{HERE}/data/tasks.json"

@tool
def add_task(title: str):
    tasks = json.loads(get(STORE))
    if title in tasks:
        raise ValueError("that is there")
    put(f"{STORE}.new", json.dumps([*tasks, title]))
    os.replace(f"{STORE}.new", STORE)

@tool(readOnlyHint=True)
def list_tasks():
    return get(STORE)

serve()
"""


@pytest.fixture
def code(tmp_path):
    files = {"server.py": SERVER, "data/tasks.json": '["first"]', "logs/today": None}
    shutil.copy(SERVERS / "kit.py", write_tree(tmp_path / "code", files))
    return tmp_path / "code"


def run(code, **settings):
    command = (sys.executable, "-S", str(code / "server.py"), "{workspace}")
    return result_of("", command=command, **settings)


@pytest.mark.slow
@pytest.mark.usefixtures("each_confinement")
def test_a_log_and_a_store_beside_the_code_need_no_option(code):
    before = adlc.snapshot(code)
    result = run(code, jobs=2)
    assert adlc.snapshot(code) == before
    assert statuses(result) == {"add_task": "exercised", "list_tasks": "exercised"}
    assert found(result) == {("stray_write", "add_task")}
    assert effects(result)["add_task"].writes == ("{code}/data/tasks.json",)
    assert result.server.effects.writes == ("{code}/logs/today/server.log",)


@pytest.mark.slow
@pytest.mark.usefixtures("each_confinement")
def test_another_place_is_named_by_the_error_and_copied_on_request(code, tmp_path):
    real = write_tree(tmp_path / "real", {"app.log": "old\n"})
    env = {"LOG": str(real / "app.log")[::-1]}
    with pytest.raises(ServerError, match=f"--scratch {real}$"):
        run(code, env=env)
    assert set(statuses(run(code, env=env, scratch=(real,))).values()) == {"exercised"}
    assert (real / "app.log").read_text() == "old\n"


def test_the_root_folder_is_refused(code):
    with pytest.raises(InputError, match="--scratch cannot be /"):
        run(code, scratch=("/",))
