"""Each fault of several steps is planted where it fits, and caught by its own check."""

import pytest

from adlc.config.settings import Settings
from adlc.gauntlet.server import run as gauntlet
from adlc.gauntlet.server.step_sabotage import OF_SEVERAL_STEPS
from adlc.strategies.strategy import strategies
from tests.engine.running import command


@pytest.fixture
def rulings(monkeypatch):
    monkeypatch.setattr(gauntlet, "SABOTEURS", OF_SEVERAL_STEPS)

    def rulings(tool, fault="", without=()):
        given = {"tools": (tool,), "without": (*strategies(), *without), "settle": 0.05}
        result = gauntlet.run_server_gauntlet(Settings(command=command("tracker", fault), **given))
        assert not result.doubts
        return {each.mutation_class.value: each for each in result.rulings}, result.notes

    return rulings


def checks(found):
    return {
        kind: {name.partition("-")[0] for name in each.caught_by} for kind, each in found.items()
    }


@pytest.mark.slow
def test_the_faults_of_a_tool_that_stores_are_caught(rulings):
    assert checks(rulings("set_watcher")[0]) == {
        "LosesUpdate": {"lost_update"},
        "TearsWrite": {"torn_write"},
        "HidesFailedWrite": {"hidden_failure"},
        "ForgetsOnRestart": {"lost_on_restart"},
        "RepeatsEffect": {"false_hint"},
        "DropsRecord": {"collateral_change"},
    }


def test_a_strategy_that_is_left_out_lets_its_fault_escape(rulings):
    without = ("kill", "full_disk", "restart", "corrupt_store")
    found, notes = rulings("delete_task", "races", without)
    assert checks(found)["IgnoresPreview"] == {"dry_run_wrote"}
    assert (found["TearsWrite"].outcome, "leaves out kill" in found["TearsWrite"].note) == (
        "escaped",
        True,
    )
    assert "LosesUpdate was not tried on tools that have that fault already: delete_task" in notes
