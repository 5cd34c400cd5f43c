"""Files that earlier releases wrote still open whole. They are never written again."""

import json
import re
import tomllib
from importlib.resources import files

import jsonschema
import pytest

from adlc import Case, Snapshot, snapshot
from adlc.config.file import read_choices
from adlc.engine.saved import load, load_any_result
from tests.released.project import STORED, adlc, copy_to

FINDINGS = sorted((STORED / "findings").iterdir())
SETTINGS = sorted((STORED / "settings").iterdir())
RESULTS = [
    "result.json",
    "result-with-requests.json",
    "result-with-steps.json",
    "compared-new.json",
]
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


@pytest.mark.parametrize("path", FINDINGS, ids=lambda path: path.stem)
def test_a_finding_opens_whole_under_its_id(path):
    stored = read(path)
    finding, settings = load(str(path))
    again = json.loads(json.dumps(finding.to_json()))
    assert without_additions(again, stored["finding"]) == stored["finding"]
    assert list(settings.command) == stored["settings"]["command"]


@pytest.mark.parametrize("path", SETTINGS, ids=lambda path: path.stem)
def test_settings_open_with_their_accepted_findings(path):
    stored, values = tomllib.loads(path.read_text()), read_choices(path).values
    assert list(values["tools"]) == stored["tools"]
    assert list(values.get("accept", ())) == [entry["id"] for entry in stored.get("accept", ())]


def test_a_gauntlet_table_opens_with_a_key_that_is_gone():
    values = read_choices(STORED / "settings/whole-functions.toml", of_suite=True).values
    assert list(values["targets"]) == ["fnv"]


@pytest.mark.parametrize("name", [*RESULTS, "gauntlet.json", "gauntlet-suite.json"])
def test_a_result_opens_whole(name):
    again = json.loads(json.dumps(load_any_result(str(STORED / name)).to_json()))
    assert without_additions(again, read(name)) == read(name)


def test_results_with_footprints_compare_as_they_did():
    done = adlc(STORED, "compare", "compared-old.json", "compared-new.json", "--json", "-")
    assert json.loads(done.stdout)["differences"] == read("comparison.json")["differences"]


@pytest.mark.parametrize(
    ("names", "whole"),
    [(["result.json"], "result.json"), (["shard-1.json", "shard-2.json"], "merged.json")],
)
def test_results_merge_as_they_did(names, whole):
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


def test_a_snapshot_keeps_its_ignore_rules(folder):
    file = STORED / "ignoring.snapshot"
    opened = Snapshot.load(file)
    assert opened.digest == (STORED / "ignoring.txt").read_text().split()[0]
    assert set(opened.ignore) == {"*.md", "docs/deep"}
    for name in ("a.txt", "new.md", "docs/deep/b"):
        (folder / "tree" / name).write_text("two\n")
    changes = json.loads(adlc(folder, "diff", "--json", file, "tree").stdout)
    assert (changes["created"], changes["modified"]) == ([], ["a.txt"])


def test_cases_open_whole_and_are_judged(folder, monkeypatch):
    monkeypatch.chdir(folder)
    for written in read("cases.json"):
        whole = {**written, "spec": {**written["spec"], "workspace": str(folder / "workspace")}}
        assert without_additions(Case.from_json(written).to_json(), whole) == whole
    run = ["run", STORED / "cases.json", "--settle", "0", "--exec", "echo > workspace/notes.txt"]
    assert adlc(folder, *run, "--case", "write_file:baseline:0").returncode == 0
    (folder / "workspace/notes.txt").unlink()
    assert adlc(folder, *run, "--case", "write_file:boundary:0").returncode == 1


@pytest.mark.parametrize(
    ("kind", "documents"),
    [
        ("finding", lambda: map(read, FINDINGS)),
        ("test-result", lambda: map(read, [*RESULTS, "shard-1.json", "merged.json"])),
        ("comparison", lambda: [read("comparison.json")]),
        ("gauntlet-result", lambda: map(read, ["gauntlet.json", "gauntlet-suite.json"])),
        ("case", lambda: read("cases.json")),
        ("log-line", lambda: map(json.loads, (STORED / "log.jsonl").read_text().splitlines())),
        ("settings", lambda: (tomllib.loads(path.read_text()) for path in SETTINGS)),
    ],
)
def test_todays_schemas_allow_what_was_stored(kind, documents):
    schema = json.loads((files("adlc") / f"schemas/{kind}.schema.json").read_text())
    validator = jsonschema.Draft202012Validator(schema)
    assert [error.message for it in documents() for error in validator.iter_errors(it)] == []
