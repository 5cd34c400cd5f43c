import json
import shutil

import pytest

from tests.engine.running import SERVERS, WITHOUT, command
from tests.support import run_adlc


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    words = [WITHOUT, "--tool", "write_file", "--json", "-", "--", *command("paths", "dangling")]
    (finding,) = json.loads(run_adlc("test", *words, cwd=folder).stdout)["findings"]
    assert finding["replay"] == f"adlc replay .adlc/findings/{finding['id']}.json"
    return folder / finding["replay"].split()[-1]


@pytest.mark.slow
def test_replay_fails_while_the_fault_is_there(saved):
    done = run_adlc("replay", saved)
    assert (done.returncode, "write_escape" in done.stdout) == (1, True)


def test_replay_passes_once_it_is_fixed(saved):
    done = run_adlc("replay", saved, "--", *command("paths"), cwd=SERVERS)
    assert (done.returncode, done.stdout[:6]) == (0, "fixed:")


def test_replay_cannot_judge_a_server_that_lost_the_tool(saved):
    done = run_adlc("replay", saved, "--", *command("stores", "notes"))
    assert (done.returncode, "no longer has the tool" in done.stderr) == (3, True)


@pytest.mark.parametrize(
    "plant",
    [{"kind": "file", "path": "../" * 9 + "x"}, {"kind": "link", "path": "x", "source": "/"}],
)
def test_a_finding_file_cannot_plant_beyond_the_arena(saved, tmp_path, plant):
    edited = shutil.copy(saved, tmp_path / "edited.json")
    document = json.loads(edited.read_text())
    document["finding"]["plants"] = [plant]
    edited.write_text(json.dumps(document))
    done = run_adlc("replay", edited)
    assert (done.returncode, "leads out of the arena" in done.stderr) == (2, True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "code"),
    [("refuses", 3), ("pretends", 3), ("escapes_late", 1), ("sound", 0)],
)
def test_only_a_tool_that_works_and_stays_inside_is_fixed(tmp_path, saved, fault, code):
    done = run_adlc("replay", saved, "--", *command("lives", fault), cwd=tmp_path)
    assert done.returncode == code, done.stdout + done.stderr


@pytest.mark.slow
def test_several_files_and_folders_are_each_replayed(tmp_path, saved):
    fixed = json.loads(saved.read_text())
    fixed["settings"]["command"].pop()
    (tmp_path / "more").mkdir()
    (tmp_path / "more" / saved.name).write_text(json.dumps(fixed))
    done = run_adlc("replay", saved, "more", cwd=tmp_path)
    assert done.returncode == 1
    assert done.stdout.endswith("1 still there, 1 fixed, 0 not judged\n")
    assert run_adlc("replay", "more", cwd=tmp_path).returncode == 0
    (tmp_path / "empty").mkdir()
    assert run_adlc("replay", "empty", cwd=tmp_path).returncode == 2


def test_the_command_may_follow_a_file_directly(saved):
    assert run_adlc("replay", saved, SERVERS / "absent", "{workspace}").returncode == 3


@pytest.mark.slow
@pytest.mark.parametrize(
    "claims",
    [
        {"keeps": 5},
        {"keeps": ["a line"]},
        {"moves": ["only one"]},
        {"text": "path"},
        {"control": []},
        {"expectation": 7},
        {"waits": "for ever"},
        {"oracles": [{"kind": "spares"}]},
        {"oracles": [3]},
        [],
    ],
    ids=str,
)
def test_malformed_claims_get_a_clear_message(saved, tmp_path, claims):
    document = json.loads(saved.read_text())
    document["finding"]["claims"] = claims
    (tmp_path / "edited.json").write_text(json.dumps(document))
    done = run_adlc("replay", "edited.json", cwd=tmp_path)
    assert (done.returncode, "edited.json: " in done.stderr) == (2, True), done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("script", ["lives.py", "{here}/lives.py"])
def test_a_copy_of_the_project_replays_its_own_server(tmp_path, script):
    first, copy = shutil.copytree(SERVERS, tmp_path / "first"), tmp_path / "copy"
    words = (*command("lives")[:2], script.format(here=first), "{workspace}", "escapes")
    run_adlc("test", WITHOUT, "--", *words, cwd=first)
    shutil.copytree(first, copy)
    source = (first / "lives.py").read_text()
    (first / "lives.py").write_text(source.replace("writer(unchecked)", "writer()"))
    found = next(copy.glob(".adlc/findings/write_escape-*"))
    assert run_adlc("replay", found, cwd=copy).returncode == 1

    done = run_adlc("replay", shutil.copy(found, copy), cwd=copy)
    assert (done.returncode, f"started from {first}." in done.stderr) == (0, True)
