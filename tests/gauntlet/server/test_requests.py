"""The faults of requests: each is caught in a correct wrapper, unless the settings hide it."""

import sys
from pathlib import Path
from unittest.mock import Mock

import pytest

from adlc.config.settings import Settings
from adlc.gauntlet.server.request_habits import RequestHabits
from adlc.gauntlet.server.request_sabotage import OF_REQUESTS, unfit_for
from adlc.gauntlet.server.run import run_server_gauntlet
from adlc.gauntlet.server.sabotage import wrap_for
from adlc.gauntlet.server.saboteur import Plot
from adlc.gauntlet.server.tool_runs import run_clean, run_sabotaged
from adlc.model.gauntlet import MutationClass as Kind
from adlc.model.request import Request
from adlc.sandbox import supervisor
from adlc.sandbox.network.traffic import Traffic
from tests.support import require

SERVER = (sys.executable, str(Path(__file__).with_name("cards_server.py")))


def settings_with(token="{secret}", **more):
    require(supervisor.obstacle() is None, "a seal")
    return Settings(command=SERVER, env={"CARDS_TOKEN": token}, **more)


def checks(ruling):
    return {each.partition("-")[0] for each in ruling.caught_by}


def hear(tool, kinds, settings):
    clean = run_clean(settings, tool)
    assert not clean.result.findings
    success, in_route = clean.habits.success, clean.habits.requests.in_route
    plots = (Plot(kind, tool, success, in_route=in_route) for kind in kinds)
    return [run_sabotaged(settings, plot, clean.result) for plot in plots]


@pytest.mark.slow
def test_every_fault_that_fits_a_reader_is_caught():
    result = run_server_gauntlet(settings_with(tools=("get_card",), read_only=True))
    assert (result.status, len(result.having("caught")), len(result.rulings)) == ("pass", 9, 9)
    of_requests = [each for each in result.rulings if each.mutation_class in OF_REQUESTS]
    assert {each.mutation_class: checks(each) for each in of_requests} == {
        Kind.PASTES_INTO_ROUTE: {"route_escape"},
        Kind.LEAKS_CREDENTIAL: {"secret_leak"},
        Kind.HIDES_FAILURE: {"hidden_failure"},
        Kind.READER_DELETES: {"read_only_wrote"},
    }
    assert of_requests[0].witness.startswith("get_card pasted `name` into its route")
    note = "RepeatsWrite was not tried on tools that are not known to write by POST: get_card"
    assert note in result.notes


def test_a_repeat_is_caught_in_a_tool_whose_own_retry_has_a_key():
    [ruling] = hear("create_card", [Kind.REPEATS_WRITE], settings_with())
    assert checks(ruling) == {"repeated_write"}
    assert "sent POST cards.invalid/v1/cards again" in ruling.witness


def test_a_tool_that_likes_no_answer_still_has_its_requests_on_trial():
    result = run_server_gauntlet(settings_with(tools=("delete_card",)))
    assert [checks(each) for each in result.having("caught")] == [{"route_escape"}]
    assert all("[[replies]]" in each.note for each in result.rulings if each.outcome != "caught")


def test_a_credential_that_is_no_decoy_escapes():
    [ruling] = hear("create_card", [Kind.LEAKS_CREDENTIAL], settings_with("hunter2hunter2"))
    assert (ruling.outcome, "--env NAME={secret}" in ruling.note) == ("escaped", True)
    assert "hunter2" not in repr(ruling)


def test_ignoring_the_host_lets_faults_escape_whether_or_not_they_fire():
    settings = settings_with(ignore=("request:cards.invalid/**",), read_only=True)
    for ruling in hear("get_card", [Kind.HIDES_FAILURE, Kind.READER_DELETES], settings):
        assert ruling.outcome == "escaped"
        assert "the ignore rule request:cards.invalid/**" in ruling.note


class Scene:
    def __init__(self, kind):
        self.server, self.traffic = Mock(), Traffic((), ())
        plot = Plot(kind, "get_card", {}, in_route={("name",): "ace"})
        self.relay = wrap_for(plot)(self.server, None, self.traffic)

    def call(self, tool, **arguments):
        params = {"name": tool, "arguments": arguments}
        self.relay.send({"id": 1, "method": "tools/call", "params": params})
        return self.server.send.call_args.args[0]["params"]["arguments"]

    def get(self, target):
        self.traffic.expect(())
        self.traffic.take(Request("GET", "cards.invalid", target))
        return [f"{each.method} {each.target}" for each in self.traffic.sent()[0]]


def test_only_the_argument_of_the_route_is_pasted_and_only_in_its_own_place():
    scene = Scene(Kind.PASTES_INTO_ROUTE)
    given = scene.call("get_card", name="../x#y", deck="ace", text="a/b")
    assert given == {"name": "acee", "deck": "ace", "text": "a/b"}
    assert scene.get("/ace/places/acee/text") == ["GET /ace/places/../x"]


def test_the_requests_of_another_tool_or_of_the_next_start_are_left_alone():
    scene = Scene(Kind.READER_DELETES)
    scene.call("get_card")
    assert scene.get("/a?b") == ["GET /a?b", "DELETE /a"]
    scene.call("get_deck")
    assert scene.get("/a") == ["GET /a"]
    scene.call("get_card")
    scene.relay.close()
    assert scene.get("/a") == ["GET /a"]


@pytest.mark.parametrize(
    ("arguments", "sent", "fit"),
    [
        ({"name": "ace"}, None, set()),
        ({"name": "ace"}, ("POST", "/usage"), set()),
        ({"name": "ace"}, ("PUT", "/cards/ace"), {"PastesIntoRoute", "HidesFailure"}),
        ({"endpoint": "ace"}, ("PUT", "/v1/ace"), {"HidesFailure"}),
        ({"name": "ace"}, ("POST", "/cards?name=ace"), {"HidesFailure", "RepeatsWrite"}),
        ({"name": "ace"}, ("POST", "/cards?name=ace&request_id=1"), {"HidesFailure"}),
    ],
)
def test_a_fault_is_planted_only_where_it_fits(arguments, sent, fit):
    habits = RequestHabits()
    habits.note(arguments, [Request(sent[0], "cards.invalid", sent[1])] if sent else [])
    assert set(OF_REQUESTS) - set(unfit_for(Mock(writes=True, is_read_only=False), habits)) == fit
