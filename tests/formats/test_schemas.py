import json
import shutil
import tomllib
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator, ValidationError

from adlc.config.load import read_seeds
from adlc.engine import saved
from adlc.llm.proposal_file import ProposalFile
from adlc.llm.question import Question
from adlc.model.documents import format_json, read_json
from adlc.model.expectation import Creates
from adlc.model.fields import Location
from adlc.model.result import RunResult
from adlc.model.spec import Case
from docs import make_schemas
from tests.config.loading import load_settings
from tests.formats.schemas import published, validate
from tests.report import samples
from tests.support import run_adlc

HERE = Path(__file__).parent


def sample(name):
    [path] = HERE.glob(f"{name.removesuffix('-line')}-1.*")
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".toml":
        return tomllib.loads(text)
    return json.loads(text.splitlines()[0] if path.suffix == ".jsonl" else text)


@pytest.mark.parametrize("name", make_schemas.FORMATS)
def test_a_schema_is_current_accepts_its_sample_and_can_refuse(name):
    assert published(name) == make_schemas.schema_text(name), "run docs/make_schemas.py"
    Draft202012Validator.check_schema(json.loads(published(name)))
    validate(name, sample(name))
    for damage in ({"format": 2}, {"unheard_of": 1}):
        with pytest.raises(ValidationError):
            validate(name, sample(name) | damage)


@pytest.mark.parametrize("name", samples.ALL)
def test_every_kind_of_result_fits_its_schema(name):
    result = samples.ALL[name]
    kind = "test-result" if isinstance(result, RunResult) else "gauntlet-result"
    validate(kind, json.loads(format_json(result.to_json())))


def test_generated_cases_fit_the_schema():
    cases = json.loads(run_adlc("generate", "spec-1.json", cwd=HERE).stdout)
    assert len(cases) > 8
    for case in cases:
        validate("case", case)


def test_a_real_gauntlet_fits_the_schema():
    done = run_adlc("gauntlet", "ops", "and", "--json", "-")
    validate("gauntlet-result", json.loads(done.stdout))
    assert json.loads(done.stdout)["defendants"]


def test_a_spec_and_a_case_of_format_1_open(monkeypatch):
    monkeypatch.chdir(HERE)
    [spec] = read_seeds(HERE / "spec-1.json")
    case = Case.from_json(sample("case"), Location(str(HERE / "case-1.json")))
    assert spec.expectation == Creates(["notes.txt"], content={"notes.txt": {"equals": "hello"}})
    assert (case.id, case.spec.tool) == ("write_file:baseline:0", "write_file")


def test_settings_of_format_1_open():
    settings = load_settings(HERE / "settings-1.toml")
    assert (settings.command[0], settings.settle, settings.limits.max_files) == ("node", 0.1, 9000)
    assert len(settings.seeds) == len(settings.probes) == len(settings.accept) == 1


def test_a_result_of_format_1_opens():
    result = RunResult.from_json(read_json(HERE / "test-result-1.json"), Location("sample"))
    assert result.status == "fail"
    assert [each.id for each in result.findings] == [
        each["id"] for each in sample("test-result")["findings"]
    ]


def test_a_finding_of_format_1_opens_with_the_same_id():
    finding, settings = saved.load(str(HERE / "finding-1.json"))
    assert finding.id == "write_escape-a3500cde06"
    assert settings.command[-2:] == ("{workspace}", "--flawed")


def test_a_finding_of_several_steps_of_format_1_opens_with_the_same_id():
    validate("finding", sample("finding-steps"))
    finding, _ = saved.load(str(HERE / "finding-steps-1.json"))
    assert (finding.id, len(finding.case.judged_calls)) == ("lost_update-e551678b1c", 2)


def test_proposals_of_format_1_open_and_can_be_added_to(tmp_path):
    path = Path(shutil.copy(HERE / "proposals-1.json", tmp_path))
    question = Question(purpose="seed", tool="new", description="", schema={}, example={})
    ProposalFile(path).put(question, None, [{"a": 1}])
    written = json.loads(path.read_text())
    validate("proposals", written)
    assert [it for it in written["proposals"] if it["tool"] != "new"] == sample("proposals")[
        "proposals"
    ]


def test_a_log_of_format_1_opens():
    done = run_adlc("report", HERE / "log-1.jsonl")
    assert done.stdout.endswith("3 cases in 1 run: 2 passed, 1 failed, 0 inconclusive\n")


def test_every_meaning_is_in_a_schema():
    everything = "".join(map(published, make_schemas.FORMATS))
    meanings = [it for table in make_schemas.MEANINGS.values() for it in table.values()]
    assert [it for it in meanings if json.dumps(it) not in everything] == []
