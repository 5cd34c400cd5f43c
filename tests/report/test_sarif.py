import json
import subprocess
from dataclasses import replace
from pathlib import Path

import jsonschema
import pytest

from adlc.model.stack import Frame
from adlc.report.sarif import render
from tests.report import samples
from tests.support import write_tree

SCHEMA = json.loads((Path(__file__).parent / "standards" / "sarif-2.1.0.schema.json").read_bytes())


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    monkeypatch.chdir(write_tree(tmp_path, {".git": None}))


def results(result, sources=()):
    return json.loads(render(result, sources))["runs"][0]["results"]


def spot(result):
    place = result["locations"][0]["physicalLocation"]
    return place["artifactLocation"]["uri"], place["region"]["startLine"]


@pytest.mark.parametrize("name", samples.ALL)
def test_it_is_valid_and_clean_only_on_a_pass(name):
    result = samples.ALL[name]
    log = json.loads(render(result))
    jsonschema.Draft7Validator(SCHEMA, format_checker=jsonschema.FormatChecker()).validate(log)
    [run] = log["runs"]
    assert any(each["level"] == "error" for each in run["results"]) == (result.status != "pass")
    assert run["invocations"][0]["executionSuccessful"], "GitHub would refuse the file"


@pytest.mark.parametrize(
    "name", ["faulty", "hostile run", "leaky", "hostile gauntlet", "hostile suite", "empty"]
)
def test_it_has_what_code_scanning_requires(name):
    [run] = json.loads(render(samples.ALL[name]))["runs"]
    rules = {rule["id"]: rule for rule in run["tool"]["driver"]["rules"]}
    prints = {each["partialFingerprints"]["primaryLocationLineHash"] for each in run["results"]}
    assert len(prints) == len(run["results"]) > 0
    for each in run["results"]:
        for key in ("shortDescription", "fullDescription", "help"):
            assert 0 < len(rules[each["ruleId"]][key]["text"]) <= 1024
        assert not spot(each)[0].startswith(("/", ".."))
        text = each["message"]["text"]
        assert text.replace("\n", "").isprintable()
        assert "](" not in text
        assert "{" not in text.replace("{{", "")


def test_an_accepted_finding_opens_no_alert_and_is_noted_with_its_reason():
    [run] = json.loads(render(samples.FAULTY))["runs"]
    [accepted] = [each for each in samples.FAULTY.findings if each.accepted]
    assert accepted.id not in json.dumps(run["results"])
    notes = [
        each["message"]["text"] for each in run["invocations"][0]["toolExecutionNotifications"]
    ]
    assert any(accepted.id in note and "fixed upstream" in note for note in notes)


@pytest.mark.parametrize(
    ("tracked", "expected"),
    [
        (["src/tools.ts", "src/a.test.ts", "package.json"], ("package.json", 1)),
        (["LICENSE"], ("adlc.toml", 1)),
    ],
)
def test_neither_an_ignored_script_nor_a_file_that_names_the_tool_is_blamed(
    tmp_path, tracked, expected
):
    write_tree(tmp_path, dict.fromkeys(["dist/index.js", "adlc.toml", *tracked], "\nwrite_file"))
    write_tree(tmp_path, {"package.json": "{}"})
    write_tree(tmp_path, {".gitignore": "*"})
    for words in (["init", "-q"], ["add", "-f", *tracked]):
        subprocess.run(["git", *words], check=True)
    spots = [spot(each) for each in results(samples.FAULTY, [Path("dist/index.js")])]
    assert set(spots) == {expected}


@pytest.mark.parametrize(
    ("path", "line", "expected"),
    [
        ("src/pack/my tools.py", 2, ("app/src/pack/my%20tools.py", 2)),
        ("pack/my tools.py", 2, ("app/src/pack/my%20tools.py", 2)),
        ("pack/my tools.py", 1, ("app/server.py", 1)),
        ("other/tools.py", 2, ("app/server.py", 1)),
    ],
)
def test_a_finding_points_at_its_line_only_where_the_repository_has_it(
    tmp_path, monkeypatch, path, line, expected
):
    files = {
        "app/src/pack/my tools.py": "def save():\r\n    write()\r\n",
        "app/server.py": "\nsave()",
    }
    write_tree(tmp_path, files)
    for words in (["init", "-q"], ["add", "."]):
        subprocess.run(["git", *words], check=True)
    monkeypatch.chdir("app")
    stack = (Frame(path, line, source="    write()"), Frame("server.py", 2, source="save()"))
    traced = replace(samples.FAULTY, findings=(replace(samples.FAULTY.findings[0], stack=stack),))
    [found] = [it for it in results(traced, [Path("server.py")]) if it["ruleId"] != "inconclusive"]
    assert spot(found) == expected
    is_known = expected[1] == 2
    assert ("No line" not in found["message"]["text"]) == is_known
    callers = [it["physicalLocation"]["region"] for it in found.get("relatedLocations", ())]
    assert callers == [{"startLine": 2}] * is_known


def test_an_escape_points_at_its_function():
    assert [spot(each) for each in results(samples.LEAKY)] == [("src/hashing.py", 12)]
