"""A model's proposals under `adlc test`."""

import json
import os
import sys
from itertools import cycle
from pathlib import Path

import pytest

from adlc.llm.endpoint import KEY_VARIABLE
from adlc.sandbox.confinement import choose
from benches import local_model
from tests.endpoint import endpoint, says
from tests.engine.running import WITHOUT
from tests.formats.schemas import validate
from tests.support import require, run_adlc

QUIZ = (sys.executable, Path(__file__).with_name("quiz_server.py"), "{workspace}")
KEY = "not-a-real-key"


@pytest.fixture(autouse=True)
def confined():
    require(choose(unconfined=True).name != "none", "bubblewrap or Landlock")


def adlc_test(folder, *options, server=QUIZ, **variables):
    env = {**os.environ, KEY_VARIABLE: KEY, **variables}
    done = run_adlc("test", WITHOUT, "--json", "-", *options, "--", *server, cwd=folder, env=env)
    files = "".join(path.read_text() for path in folder.rglob("*.json"))
    assert KEY not in done.stdout + done.stderr + files
    assert done.stdout, done.stderr
    return done.returncode, json.loads(done.stdout)


def statuses(result):
    return [tool["status"] for tool in result["tools"]]


def knowing():
    """The server dies of the two words that must never reach it."""
    cities = cycle(["Lyon", "Paris", "PARIS", "Paris"])
    words = cycle(["autumn", "../../../unsent", "/unsent", "autumn"])
    return lambda request: says(
        {"city": next(cities)} if "capital" in str(request) else {"word": next(words)}
    )


@pytest.mark.slow
def test_a_model_adds_a_seed_and_a_finding_and_a_rerun_needs_no_model(tmp_path):
    code, alone = adlc_test(tmp_path)
    assert (code, statuses(alone)) == (0, ["untested", "exercised"])

    with endpoint(knowing()) as server:
        code, helped = adlc_test(tmp_path, "--model-url", server.url)
    assert (code, statuses(helped)) == (1, ["exercised", "exercised"])
    [finding] = helped["findings"]
    assert (finding["check"], finding["strategy"]) == ("write_escape", "model")
    assert finding["arguments"] == {"word": "autumn"}
    assert any("aims outside the arena (2)" in note for note in helped["unseen"])
    assert any("wrong answer" in each["messages"][-1]["content"] for each in server.requests)

    saved = tmp_path / ".adlc/proposals.json"
    validate("proposals", json.loads(saved.read_text()))
    saved.write_text(
        saved.read_text().replace('"word": "autumn"', '"word": "autumn"}, {"word": "~/unsent"')
    )
    for options in (["--model-url", server.url], ["--proposals", saved, "--jobs", 2]):
        _, again = adlc_test(tmp_path, *options)
        assert again["tools"] == helped["tools"]
        assert again["findings"] == helped["findings"]
        assert not again["doubts"]
    _, share = adlc_test(tmp_path, "--proposals", saved, "--shard", "2/2")
    assert share["tools"] == helped["tools"][:1]


def test_an_endpoint_that_is_down_is_said_once_and_the_rules_still_run(tmp_path):
    with endpoint((404, f"no model for {KEY}")) as server:
        code, result = adlc_test(tmp_path, "--model-url", server.url)
    [doubt] = result["doubts"]
    assert (code, len(server.requests), statuses(result)[1]) == (3, 1, "exercised")
    assert "could not be asked: status 404" in doubt
    assert not (tmp_path / ".adlc/proposals.json").exists()


def test_a_tool_with_nothing_saved_is_said_to_have_no_proposals(tmp_path):
    (tmp_path / "none.json").write_text('{"format": 1, "proposals": []}')
    code, result = adlc_test(tmp_path, "--proposals", "none.json", "--tool", "save_capital")
    assert (code, any("none is saved" in note for note in result["unseen"])) == (3, True)


def test_it_is_refused_without_confinement_even_with_unconfined(tmp_path):
    with endpoint(knowing()) as server:
        options = ("--unconfined", "--model-url", server.url)
        code, result = adlc_test(tmp_path, *options, ADLC_CONFINEMENT="none")
    assert (code, server.requests, result["tools"]) == (3, [], [])
    assert "only under confinement" in result["doubts"][0]


@pytest.mark.slow
@pytest.mark.timeout(900)
def test_a_real_small_model_proposes_cases_that_run_and_are_saved(tmp_path):
    require(local_model.can_install(), "llama-server or micromamba")
    with local_model.serving() as url:
        model = ("--model-url", url, "--model", local_model.NAME)
        options = ("--tool", "get_length", "--start-timeout", "200", *model)
        _, result = adlc_test(tmp_path, *options)
    assert not result["doubts"]
    [entry] = json.loads((tmp_path / ".adlc/proposals.json").read_text())["proposals"]
    assert all(isinstance(each["word"], str) for each in entry["arguments"])
    assert 0 < result["tools"][0]["strategies"]["model"] <= len(entry["arguments"])
    assert not any("breaks the schema" in note for note in result["unseen"])
    assert adlc_test(tmp_path, *options)[1]["tools"] == result["tools"]
