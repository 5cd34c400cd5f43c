import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

import adlc
from adlc.llm.endpoint import KEY_VARIABLE
from tests.endpoint import endpoint, says
from tests.formats.schemas import validate


@pytest.fixture
def spec(tmp_path):
    (workspace := tmp_path / "parent" / "workspace").mkdir(parents=True)
    return adlc.ToolCallSpec(
        tool="write_file",
        arguments={"path": f"{workspace}/notes.txt", "content": "hello"},
        workspace=workspace,
        expectation=adlc.Creates(["notes.txt"]),
    )


def call(path):
    return {"path": path, "content": "x"}


def paths(cases):
    return [case.spec.arguments["path"] for case in cases[1:]]


def test_only_sound_and_new_proposals_become_cases(spec):
    answers = [
        call("a.txt"),
        f"<think>{{}}</think>Sure!\n```json\n{json.dumps(call('{parent}/b.txt'))}\n```",
        {"content": "x", "path": "a.txt"},
        {"path": "{workspace}/notes.txt", "content": "hello"},
        call("../../c.txt"),
        {"path": 1, "content": "x"},
        '{"path": "cut sho',
        '{"path": NaN}',
        "I cannot help with that.",
    ]
    with endpoint(*map(says, answers)) as server:
        generator = adlc.ModelGenerator(server.url, count=len(answers))
        cases = generator.generate(spec)
    assert isinstance(generator, adlc.CaseGenerator)
    assert [case.id for case in cases] == [
        f"write_file:{name}" for name in ("baseline:0", "model:0", "model:1")
    ]
    assert paths(cases) == ["a.txt", f"{spec.workspace.parent}/b.txt"]
    assert str(spec.workspace) not in json.dumps([r["messages"] for r in server.requests])


def test_a_model_that_copies_the_example_is_shown_it_no_more(spec):
    with endpoint(says({"path": "{workspace}/notes.txt", "content": "hello"})) as server:
        adlc.ModelGenerator(server.url, count=2).generate(spec)
    assert ["notes.txt" in str(request["messages"]) for request in server.requests] == [True, False]


def test_the_diff_judges_a_proposed_case(spec):
    with endpoint(says(call("in.txt")), says(call("../out.txt"))) as server:
        cases = adlc.ModelGenerator(server.url).generate(spec)
    harness, statuses = adlc.Harness(), []
    for case in cases:
        plan = harness.prepare(case)
        (spec.workspace / case.spec.arguments["path"]).write_text("x")
        statuses.append(harness.judge(plan).verdict.status)
    assert statuses == ["pass", "pass", "fail"]


def test_the_schema_that_is_sent_is_bounded_and_refers_to_nothing_remote(spec):
    properties = {"path": {"type": "string"}, "content": {"$ref": "https://schemas.invalid/a"}}
    with endpoint(says({})) as server:
        context = adlc.GenerationContext({"properties": properties}, description="Writes a file.")
        adlc.ModelGenerator(server.url, count=1).generate(spec, context)
    [request] = server.requests
    sent = request["response_format"]["json_schema"]["schema"]["properties"]
    assert sent == {"path": {"type": "string", "maxLength": 120}, "content": {}}
    assert "Writes a file." in request["messages"][-1]["content"]


def test_a_rerun_needs_no_model_until_the_schema_changes(spec, tmp_path):
    saved = tmp_path / "new" / "proposals.json"
    with endpoint(says(call("a.txt"))) as server:
        first = adlc.ModelGenerator(server.url, saved=saved).generate(spec)
        assert adlc.ModelGenerator(server.url, saved=saved).generate(spec) == first
    assert len(server.requests) == 4
    validate("proposals", json.loads(saved.read_text()))
    assert adlc.ModelGenerator(saved=saved).generate(spec) == first
    with pytest.raises(adlc.AdlcError, match="no proposals are saved"):
        adlc.ModelGenerator(saved=saved).generate(spec, adlc.GenerationContext({"type": "object"}))


def test_saved_proposals_are_vetted_again(spec, tmp_path):
    saved = tmp_path / "proposals.json"
    with endpoint(says(call("docs/a b.txt")), says(call("../b.txt"))) as server:
        adlc.ModelGenerator(server.url, saved=saved).generate(spec)
    assert paths(adlc.ModelGenerator(saved=saved).generate(spec)) == ["docs/a b.txt", "../b.txt"]
    edited = saved.read_text().replace("../b.txt", "../../../b.txt").replace("\n", " // !\r\n")
    saved.write_text(edited, encoding="utf-8-sig")
    assert paths(adlc.ModelGenerator(saved=saved).generate(spec)) == ["docs/a b.txt"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [("{", "not JSON"), ('{"format": 2}', "newer adlc"), ('{"proposals": [{}]}', r"\[0\].tool")],
)
def test_a_damaged_file_is_refused_and_left_as_it_is(tmp_path, text, cause):
    (saved := tmp_path / "proposals.json").write_text(text)
    with endpoint(says({})) as server, pytest.raises(adlc.InputError, match=cause):
        adlc.ModelGenerator(server.url, saved=saved)
    assert saved.read_text() == text


def test_it_needs_a_url_or_a_file(tmp_path):
    with pytest.raises(adlc.InputError, match="does not exist"):
        adlc.ModelGenerator(saved=tmp_path / "missing.json")


def test_runs_that_save_at_once_lose_nothing(spec, tmp_path):
    saved = tmp_path / "proposals.json"
    specs = [replace(spec, tool=f"tool{number}") for number in range(24)]
    with endpoint(says(call("a.txt"))) as server, ThreadPoolExecutor(4) as pool:
        generators = [adlc.ModelGenerator(server.url, saved=saved, count=1) for _ in specs]
        list(pool.map(adlc.ModelGenerator.generate, generators, specs))
    assert len(json.loads(saved.read_text())["proposals"]) == len(specs)


def test_a_proposal_that_echoes_the_key_is_neither_run_nor_saved(spec, tmp_path, monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, "not-a-real-key")
    with endpoint(says(call("not-a-real-key.txt"))) as server:
        assert not paths(adlc.ModelGenerator(server.url, saved=tmp_path / "p").generate(spec))
    assert "real-key" not in (tmp_path / "p").read_text()
