import pytest

from adlc.config.settings import Settings
from adlc.lab.lab import Lab
from adlc.lab.target import Target
from adlc.model.answer import Answer
from adlc.model.errors import ServerError
from tests.engine.running import adlc_test, command
from tests.support import run_adlc

ENV = {"TABLES_TOKEN": "{secret}"}


def target_for(need, **settings):
    return Target.of(Settings(command=command("tables", need), env=ENV, settle=0.05, **settings))


@pytest.mark.parametrize(("need", "name"), [("start", "get_row"), ("list", "get_sample")])
def test_a_server_that_needs_an_answer_to_come_up_is_tested_and_replayed(tmp_path, need, name):
    options = ("--env=TABLES_TOKEN={secret}", "--jobs=2")
    _, result = adlc_test(tmp_path, "tables", need, *options)
    assert [(it["name"], it["status"]) for it in result["tools"]] == [(name, "exercised")]
    [found] = [it for it in result["findings"] if it["check"] == "route_escape"]
    replayed = run_adlc(*found["replay"].split()[1:], cwd=tmp_path)
    assert replayed.returncode == 1, replayed.stderr
    assert "route_escape" in replayed.stdout


def test_when_no_answer_works_the_error_has_the_last_complaint_and_the_route():
    target = target_for("never")
    with pytest.raises(ServerError, match=r"(?s)has no licence.*GET api\.tables\.test/v1/me"):
        Lab(target)
    assert target.learned.answers == ()


def test_a_reply_of_the_users_is_not_guessed_at():
    target = target_for("start", replies=(Answer("GET", "/v1/me", body={"name": "me"}),))
    with pytest.raises(ServerError, match="KeyError: 'user'"):
        Lab(target)
