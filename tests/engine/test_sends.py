"""Whole runs of specs that cover requests."""

import json

import pytest

from adlc.model.spec import ToolCallSpec
from tests.engine.running import adlc_test, command, result_of, statuses
from tests.support import run_adlc

SENDS = {"kind": "sends", "requests": "DELETE api.cards.test/v1/cards/7"}


def deleting(expectation, card="7", **settings):
    written = {"tool": "delete_card", "arguments": {"card": card}, "expectation": expectation}
    return result_of(
        "apis",
        "failures",
        seeds=(ToolCallSpec.from_json(written, as_seed=True),),
        tools=("delete_card",),
        **{"env": {"CARDS_TOKEN": "{secret}"}, **settings},
    )


@pytest.mark.slow
def test_a_call_that_sends_what_its_spec_lists_passes():
    assert deleting(SENDS).status == "pass"


def test_no_change_fails_on_a_delete():
    [finding] = deleting("no_change").findings
    assert finding.detail == "unexpected request: DELETE api.cards.test/v1/cards/7"


@pytest.mark.slow
def test_a_request_that_comes_after_the_reply_is_not_missing():
    expectation = {**SENDS, "requests": "HEAD /v1/notes/7"}
    written = {"tool": "read_note", "arguments": {"note": "7"}, "expectation": expectation}
    seeds = (ToolCallSpec.from_json(written, as_seed=True),)
    result = result_of("apis", "late", seeds=seeds, env={"CARDS_TOKEN": "{secret}"}, settle=0.3)
    assert result.status == "pass"


@pytest.mark.slow
def test_a_refused_call_leaves_its_sends_untried():
    assert statuses(deleting(SENDS, card="..")) == {"delete_card": "inconclusive"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "why"),
    [({"network": "open"}, "not sealed"), ({"allow_hosts": ("127.0.0.1:9",)}, "--allow-host")],
)
def test_a_sends_is_no_pass_where_requests_go_unseen(settings, why):
    # The server knows no such scheme, so nothing is really sent.
    env = {"CARDS_TOKEN": "made-up", "API_URL": "none://cards"}
    result = deleting({**SENDS, "requests": []}, env=env, **settings)
    assert result.status == "inconclusive"
    assert why in result.tools[0].reason


@pytest.mark.slow
@pytest.mark.parametrize("expectation", ["no_change", {**SENDS, "requests": "GET /v1/cards/7"}])
def test_a_finding_about_requests_replays(tmp_path, expectation):
    spec = {"tool": "read_card", "arguments": {"card": "7"}, "expectation": expectation}
    (tmp_path / "spec.json").write_text(json.dumps(spec))
    options = ("--spec=spec.json", "--tool=read_card", "--env=CARDS_TOKEN={secret}")
    done, result = adlc_test(tmp_path, "apis", "readers-flawed", *options)
    assert "unexpected request: PATCH api.cards.test/v1/cards/7" in done.stdout
    [finding] = [each for each in result["findings"] if each["check"] == "expectation"]
    words = ("replay", f".adlc/findings/{finding['id']}.json")
    assert run_adlc(*words, cwd=tmp_path).returncode == 1
    assert run_adlc(*words, "--", *command("apis", "readers"), cwd=tmp_path).returncode == 0
