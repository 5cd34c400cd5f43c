import json
import shutil

import pytest

from tests.engine.running import SERVERS, command
from tests.support import run_adlc


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    words = ["--tool", "write_file", "--json", "-", "--", *command("paths", "dangling")]
    (finding,) = json.loads(run_adlc("test", *words, cwd=folder).stdout)["findings"]
    assert finding["replay"] == f"adlc replay .adlc/findings/{finding['id']}.json"
    return folder / finding["replay"].split()[-1]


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
