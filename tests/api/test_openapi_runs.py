"""`--openapi` as a setting, and in whole runs."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from adlc.config.grants import granted
from adlc.config.settings import Settings
from tests.support import run_adlc

HERE = Path(__file__).parent


@pytest.fixture
def project(tmp_path):
    for name in ("shop.yaml", "shop_server.py"):
        shutil.copy(HERE / name, tmp_path)
    return tmp_path


def run(project, *tools, options=("--json", "result.json")):
    server = (sys.executable, "shop_server.py", *tools)
    return run_adlc("test", "--openapi", "shop.yaml", *options, "--", *server, cwd=project)


def found(project):
    findings = json.loads((project / "result.json").read_text())["findings"]
    return sorted((it["tool"], it["check"]) for it in findings)


def test_a_forbidden_request_is_found_once_and_replays(project):
    assert run(project, "add_item", "create_item").returncode == 1
    assert found(project) == [("add_item", "invalid_request")]
    [saved] = (project / ".adlc/findings").glob("*.json")
    replayed = run_adlc("replay", saved, cwd=project)
    assert replayed.returncode == 1
    assert "`title` is not allowed" in replayed.stdout


@pytest.mark.slow
def test_a_description_settles_what_would_be_left_open(project):
    run(project, "update_item", "delete_item", "list_items", "search_items")
    assert found(project) == [
        ("delete_item", "error_but_changed"),
        ("list_items", "list_cut"),
        ("update_item", "collateral_change"),
    ]


def test_an_argument_that_is_sent_under_a_name_of_its_own_is_dropped(project):
    run(project, "find_sold")
    [finding] = json.loads((project / "result.json").read_text())["findings"]
    assert (finding["check"], finding["argument"]) == ("argument_dropped", "sold_in")


def test_no_output_takes_the_place_of_the_description(project):
    assert run(project, "add_item", options=("--json", "shop.yaml")).returncode == 2
    assert (project / "shop.yaml").read_text() == (HERE / "shop.yaml").read_text()


def test_a_saved_finding_opens_no_description_beyond_its_project(tmp_path):
    inside, outside = tmp_path / "project/api.yaml", tmp_path / "api.yaml"
    saved = Settings(command=("server",), project=inside.parent, openapi=(inside, outside))
    settings, lacking = granted(saved, Settings(), ())
    assert (settings.openapi, lacking) == ((inside,), f"--openapi {outside}")
    assert granted(saved, Settings(openapi=(outside,)), ["openapi"])[0].openapi == saved.openapi
