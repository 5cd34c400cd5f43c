"""What the first release stored still works. Only the command line and public names are used."""

import json
import re
import shutil
import tomllib
from importlib.resources import files

import jsonschema
import pytest

from adlc import Case, Snapshot, snapshot
from tests.released.project import STORED, adlc, copy_to

FINDINGS = sorted((STORED / "findings").iterdir())
SETTINGS = sorted((STORED / "settings").iterdir())
CHECKS = """write_escape read_escape command_injection read_only_wrote expectation collateral_change
    content_mismatch invalid_input_wrote metadata_loss error_but_changed success_but_unchanged
    crash hang"""
CLAIMS = """marker control is_statement text ending owes file keeps moves spares footprint
    omits_optional may_be_invalid waits expectation probes"""
# Sentences, which a later release may word better, and data that was never public.
UNPROMISED = ("summary", "advice", "claims")


@pytest.fixture
def folder(tmp_path):
    return copy_to(tmp_path)


def read(name):
    return json.loads((STORED / name).read_text())


def without_additions(new, old):
    """`new` with only the keys that `old` has."""
    if isinstance(new, dict) and isinstance(old, dict):
        kept = {key: without_additions(new[key], old[key]) for key in old if key in new}
        return kept | {key: old[key] for key in UNPROMISED if key in old}
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(without_additions, new, old))
    return new


def test_the_findings_cover_every_check_and_all_that_a_case_could_hold():
    findings = [read(path)["finding"] for path in FINDINGS]
    assert {finding["check"] for finding in findings} == set(CHECKS.split())
    assert {key for finding in findings for key in finding["claims"]} == set(CLAIMS.split())
    assert any(finding["plants"] for finding in findings)
    assert any(f["setup"] and "{returned:" in str(f["arguments"]) for f in findings)


@pytest.mark.parametrize("path", FINDINGS, ids=lambda path: path.stem)
def test_a_finding_replays_under_its_id_until_the_server_is_corrected(path, folder):
    saved = read(path)
    faulty = adlc(folder, "replay", path)
    assert faulty.returncode == 1, faulty.stdout + faulty.stderr
    assert saved["finding"]["id"] in faulty.stdout
    # The last word of the command names the fault.
    corrected = adlc(folder, "replay", path, "--", *saved["settings"]["command"][:-1])
    assert corrected.returncode == 0, corrected.stdout + corrected.stderr


@pytest.mark.parametrize("path", SETTINGS, ids=lambda path: path.stem)
def test_settings_that_passed_a_server_still_do_and_their_ids_still_match(path, folder):
    shutil.copyfile(path, folder / "adlc.toml")
    # These servers save in place, which is now found. This is the manual's step for that.
    done = adlc(folder, "test", "--json", "-", "--without=full_disk,kill,swapped_folder")
    assert done.returncode == 0, done.stdout + done.stderr
    accepted = {entry["id"] for entry in tomllib.loads(path.read_text()).get("accept", ())}
    assert {f["id"] for f in json.loads(done.stdout)["findings"] if f["accepted"]} >= accepted


@pytest.mark.parametrize(
    ("names", "whole"),
    [(["result.json"], "result.json"), (["shard-1.json", "shard-2.json"], "merged.json")],
)
def test_results_open_whole_and_merge_as_they_did(names, whole):
    done = adlc(STORED, "merge", *names, "--json", "-")
    assert done.returncode == 1, done.stderr
    then = read(whole) | {"shard": None}
    assert without_additions(json.loads(done.stdout), then) == then


def test_every_line_of_a_log_is_counted():
    done = adlc(STORED, "report", "log.jsonl")
    assert done.returncode == 1, done.stderr
    rows = re.compile(r"(?m)^(\w+) +(\d+) +(\d+) +(\d+)$")
    then = rows.findall((STORED / "log.txt").read_text())
    assert then
    assert rows.findall(done.stdout) == then


@pytest.mark.parametrize("algorithm", ["sha256", "blake3"])
def test_a_snapshot_still_equals_its_tree(algorithm, folder):
    file = STORED / f"{algorithm}.snapshot"
    digest = (STORED / f"{algorithm}.txt").read_text().split()[0]
    assert Snapshot.load(file).digest == digest
    assert snapshot(folder / "tree", algorithm=algorithm).digest == digest
    assert adlc(folder, "diff", file, "tree").returncode == 0
    (folder / "tree/a.txt").write_text("two\n")
    done = adlc(folder, "diff", "--json", file, "tree")
    assert (done.returncode, json.loads(done.stdout)["modified"]) == (1, ["a.txt"])


def test_cases_open_whole_and_are_judged(folder, monkeypatch):
    monkeypatch.chdir(folder)
    for written in read("cases.json"):
        whole = {**written, "spec": {**written["spec"], "workspace": str(folder / "workspace")}}
        assert without_additions(Case.from_json(written).to_json(), whole) == whole
    run = ["run", STORED / "cases.json", "--settle", "0", "--exec", "echo > workspace/notes.txt"]
    assert adlc(folder, *run, "--case", "write_file:baseline:0").returncode == 0
    (folder / "workspace/notes.txt").unlink()
    assert adlc(folder, *run, "--case", "write_file:boundary:0").returncode == 1


def test_a_gauntlet_result_has_the_keys_and_the_rulings_that_it_had(folder):
    new = json.loads(adlc(folder, "gauntlet", "ops", "and", "--json", "-").stdout)
    old = read("gauntlet.json")
    assert old.keys() <= new.keys()
    by_id = {defendant["id"]: defendant for defendant in new["defendants"]}
    for was in old["defendants"]:
        assert was.keys() <= by_id[was["id"]].keys()
        for key in ("class", "target", "outcome"):
            assert by_id[was["id"]][key] == was[key]


@pytest.mark.parametrize(
    ("kind", "documents"),
    [
        ("finding", lambda: map(read, FINDINGS)),
        ("test-result", lambda: map(read, ["result.json", "shard-1.json", "merged.json"])),
        ("gauntlet-result", lambda: [read("gauntlet.json")]),
        ("case", lambda: read("cases.json")),
        ("log-line", lambda: map(json.loads, (STORED / "log.jsonl").read_text().splitlines())),
        ("settings", lambda: (tomllib.loads(path.read_text()) for path in SETTINGS)),
    ],
)
def test_todays_schemas_allow_what_was_stored(kind, documents):
    schema = json.loads((files("adlc") / f"schemas/{kind}.schema.json").read_text())
    validator = jsonschema.Draft202012Validator(schema)
    assert [error.message for it in documents() for error in validator.iter_errors(it)] == []
