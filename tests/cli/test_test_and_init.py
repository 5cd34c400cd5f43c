import json
import os
import sys
import tomllib
from xml.etree.ElementTree import parse

import pytest

from tests.engine.running import WITHOUT, command
from tests.formats.schemas import validate
from tests.support import run_adlc, write_tree

SERVER = [sys.executable, "-m", "adlc.demo.server", "{workspace}"]
DYING = [sys.executable, "-c", "raise SystemExit('no licence key')"]
QUICK = ["--unconfined", "--settle", "0", "--tool", "write_file"]
REPORTS = ["--json=r.json", "--junit=r.xml", "--sarif=r.sarif", "--html=r.html"]


@pytest.fixture(scope="module")
def flawed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flawed")
    options = [*QUICK, *REPORTS, "--report=log", "--env=API_TOKEN=hunter2"]
    return folder, run_adlc("test", *options, "--", *SERVER, "--flawed", cwd=folder)


def test_a_real_run_tells_the_same_in_every_report(flawed):
    folder, done = flawed
    result = json.loads((folder / "r.json").read_text())
    validate("test-result", result)
    assert (done.returncode, result["status"]) == (1, "fail")
    texts = [done.stdout, *((folder / f"r.{end}").read_text() for end in ("xml", "sarif", "html"))]
    assert all(finding["id"] in text for finding in result["findings"] for text in texts)

    lines = (folder / "log").read_text().splitlines()
    assert len(lines) == result["cases"]
    for line in lines:
        validate("log-line", json.loads(line))
    assert run_adlc("report", folder / "log").returncode == 1


def test_a_saved_finding_holds_no_secret_and_replays_with_it(flawed):
    folder, _ = flawed
    path = next(folder.glob(".adlc/findings/write_escape-*.json"))
    validate("finding", json.loads(path.read_text()))
    assert not any(b"hunter2" in file.read_bytes() for file in folder.rglob("*") if file.is_file())
    assert run_adlc("replay", path, env=os.environ | {"API_TOKEN": "x"}).returncode == 1


@pytest.mark.slow
def test_init_then_accepting_every_finding_passes(flawed, tmp_path):
    assert run_adlc("init", *QUICK, "--", *SERVER, "--flawed", cwd=tmp_path).returncode == 0
    file = tmp_path / "adlc.toml"
    validate("settings", tomllib.loads(file.read_text()))
    findings = json.loads((flawed[0] / "r.json").read_text())["findings"]
    accepted = "".join(
        f'[[accept]]\nid = "{it["id"]}"\nreason = "known"\npaths = ["*", "../*"]\n'
        for it in findings
    )
    write_tree(tmp_path, {file.name: f'json = "r.json"\n{file.read_text()}{accepted}', "sub": None})
    done = run_adlc("test", cwd=tmp_path / "sub")
    assert done.returncode == 0
    assert done.stderr.startswith("Settings: ../adlc.toml\n")
    assert f"{len(findings)} accepted" in json.loads((tmp_path / "r.json").read_text())["summary"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("server", "options", "is_whole"),
    [("paths", [], True), ("paths", [WITHOUT], False), ("drafts", [], False)],
)
def test_only_a_whole_run_advises_removing_an_accepted_id(tmp_path, server, options, is_whole):
    write_tree(tmp_path, {"adlc.toml": 'accept = {id = "crash-0", reason = "known"}'})
    done = run_adlc("test", "--settle=50ms", *options, "--", *command(server), cwd=tmp_path)
    assert (done.returncode, "crash-0 matches no finding" in done.stderr) == (0, True)
    assert ("remove it?" in done.stderr) == is_whole


@pytest.mark.parametrize("name", ["adlc.toml", "pyproject.toml"])
def test_init_leaves_existing_settings_alone(tmp_path, name):
    write_tree(tmp_path, {name: "[tool.adlc]\nstrict = true\n"})
    done = run_adlc("init", "--", *SERVER, cwd=tmp_path)
    assert (done.returncode, name in done.stderr, os.listdir(tmp_path)) == (2, True, [name])
    assert (tmp_path / name).read_text() == "[tool.adlc]\nstrict = true\n"


def test_init_writes_nothing_for_a_command_that_fails(tmp_path):
    done = run_adlc("init", "--unconfined", "--", *DYING, cwd=tmp_path)
    assert (done.returncode, "no licence key" in done.stderr, os.listdir(tmp_path)) == (3, True, [])


def test_a_server_that_dies_replaces_old_reports_with_the_cause(tmp_path):
    write_tree(tmp_path, {"r.xml": '<?xml version="1.0"?><testsuites name="adlc"/>'})
    done = run_adlc("test", "--unconfined", *REPORTS, "--", *DYING, cwd=tmp_path)
    assert done.returncode == 3
    assert "no licence key" in parse(tmp_path / "r.xml").find(".//error").text
    assert json.loads((tmp_path / "r.json").read_text())["status"] == "inconclusive"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--json=spec.json"], "name another"),
        (["--report=spec.json"], "name another"),
        (["--report=a", "--html=a"], "something else"),
        (["--report=spec.json/log"], "cannot write the log"),
    ],
)
def test_a_bad_target_is_refused_before_the_server_starts(tmp_path, options, cause):
    write_tree(tmp_path, {"spec.json": '{"tool": "a"}'})
    done = run_adlc("test", "--spec=spec.json", *options, "--", *DYING, cwd=tmp_path)
    assert (done.returncode, cause in done.stderr) == (2, True)
    assert (tmp_path / "spec.json").read_text() == '{"tool": "a"}'
