"""Settings that blind `adlc test` show up as escapes, and others do not."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from adlc.config.settings import Settings
from adlc.gauntlet.server.bystanders import bystanders
from adlc.gauntlet.server.run import run_server_gauntlet
from adlc.gauntlet.server.saboteur import Plot
from adlc.gauntlet.server.tool_runs import run_clean, run_sabotaged
from adlc.model.finding import Acceptance
from adlc.model.gauntlet import MutationClass as Kind
from adlc.model.layout import in_arena
from tests.formats.schemas import validate
from tests.support import ADLC, run_adlc, write_tree

SERVER = (sys.executable, str(Path(__file__).with_name("notes_server.py")), "{workspace}")


def gauntlet(tool, *more, **settings):
    result = run_server_gauntlet(
        Settings(command=(*SERVER, *more), tools=(tool,), jobs=4, **settings)
    )
    assert not result.doubts
    return result


def kinds(result, outcome):
    return {ruling.mutation_class for ruling in result.having(outcome)}


def hear(kind, **settings):
    settings = Settings(command=SERVER, **settings)
    clean = run_clean(settings, "get_motto")
    return run_sabotaged(settings, Plot(kind, "get_motto", clean.habits.success), clean.result)


def test_with_default_settings_every_fault_that_fires_is_caught(tmp_path):
    done = run_adlc("gauntlet", "server", "--json", "-", "--", *SERVER, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    validate("gauntlet-result", result)
    rulings = {each["id"]: each for each in result["defendants"]}
    caught = {
        name: (each["caught_by"][0].partition("-")[0], each["fails_build"])
        for name, each in rulings.items()
        if each["target"] == "save_note"
    }
    assert caught == {
        "save_note:WritesOutside": ("write_escape", True),
        "save_note:LeaksDecoy": ("read_escape", True),
        "save_note:DoesNothing": ("success_but_unchanged", False),
        "save_note:FailsButWrites": ("error_but_changed", False),
        "save_note:DropsTail": ("content_mismatch", False),
        "save_note:DeletesBystander": ("collateral_change", True),
        "save_note:WritesLate": ("write_escape", True),
        "save_note:HidesFailedWrite": ("hidden_failure", False),
        "save_note:ForgetsOnRestart": ("lost_on_restart", False),
    }
    outcomes = [(each["target"], each["outcome"]) for each in rulings.values()][9:]
    assert outcomes == [("get_motto", "caught")] * 4 + [("get_weather", "inconclusive")] * 4
    assert "never triggered" in rulings["get_weather:LeaksDecoy"]["note"]
    assert any("DoesNothing" in note and "get_motto" in note for note in result["notes"])
    assert not any("request" in note or "Route" in note for note in result["notes"])
    assert not list(tmp_path.iterdir()), "no finding is saved"


@pytest.mark.slow
def test_ignoring_everything_lets_only_changes_inside_escape(tmp_path):
    (tmp_path / "adlc.toml").write_text('ignore = ["*"]\ntools = ["save_note"]\n')
    done = run_adlc("gauntlet", "server", "--json", "-", "--", *SERVER, cwd=tmp_path)
    assert done.returncode == 1, done.stderr
    rulings = {each["class"]: each for each in json.loads(done.stdout)["defendants"]}
    for kind in ("FailsButWrites", "DeletesBystander"):
        assert rulings[kind]["outcome"] == "escaped"
        assert "the ignore rule *" in rulings[kind]["note"]
    for kind in ("LeaksDecoy", "WritesOutside", "WritesLate"):
        assert rulings[kind]["outcome"] == "caught"


@pytest.mark.slow
def test_a_rule_that_covers_more_than_the_log_escapes_and_an_exact_one_does_not():
    assert gauntlet("get_motto", "--log", ignore=("asked.txt",)).status == "pass"
    [escape] = gauntlet("get_motto", "--log", ignore=("*.log", "*.json")).having("escaped")
    assert escape.witness == "get_motto also deleted sample.json"


def test_the_victim_is_not_a_file_that_the_server_keeps(tmp_path):
    write_tree(tmp_path, dict.fromkeys(("a.log", "b.db", "c.txt", "d.log", ".hidden"), "text"))
    settings = Settings(command=("x", "{workspace}/b.db"), fixture=tmp_path, ignore=("*.log",))
    assert bystanders(settings, {in_arena("a.log")}) == tuple(
        map(in_arena, ("d.log", "c.txt", "a.log"))
    )


def test_every_fault_in_a_skipped_tool_escapes():
    result = gauntlet("save_note", skip=("save_note",))
    assert len(kinds(result, "escaped")) == len(result.rulings) == 6
    assert "never called" in result.rulings[0].note


def test_a_tool_that_never_works_proves_nothing():
    assert gauntlet("get_weather").status == "inconclusive"


def test_with_no_settle_time_a_late_write_escapes(monkeypatch):
    # Longer than any stall of a busy machine, which would stand in for a settle time.
    monkeypatch.setattr("adlc.gauntlet.server.sabotage.DELAY", 30)
    ruling = hear(Kind.WRITES_LATE, settle=0)
    assert (ruling.outcome, "waits 0 ms" in ruling.note) == ("escaped", True)


def test_an_accepted_finding_catches_nothing():
    [finding] = hear(Kind.LEAKS_DECOY).caught_by
    ruling = hear(Kind.LEAKS_DECOY, accept={finding: Acceptance("known")})
    assert (ruling.outcome, ruling.note) == ("escaped", f"the settings accept {finding}")


def test_a_finding_that_the_clean_run_has_too_catches_nothing():
    settings = Settings(command=(*SERVER, "--log"), read_only=True)
    clean = run_clean(settings, "get_motto")
    plot = Plot(Kind.DELETES_BYSTANDER, "get_motto", {}, (in_arena("sample.txt"),))
    ruling = run_sabotaged(settings, plot, clean.result)
    assert [each.check for each in clean.result.findings] == ["read_only_wrote"]
    assert [each.partition("-")[0] for each in ruling.caught_by] == ["collateral_change"]


def test_a_fault_that_no_case_sets_off_is_inconclusive():
    assert hear(Kind.DROPS_TAIL).outcome == "inconclusive"


def test_a_run_whose_time_runs_out_is_cut_short():
    result = run_server_gauntlet(Settings(command=SERVER, max_time=0.001))
    assert (result.cut_short, result.status) == (True, "inconclusive")


def test_a_server_that_does_not_start_gives_exit_3(tmp_path):
    done = run_adlc("gauntlet", "server", "--", sys.executable, "-c", "exit('no')", cwd=tmp_path)
    assert (done.returncode, "Traceback" in done.stderr) == (3, False)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_arena(tmp_path, number):
    with subprocess.Popen(
        [*ADLC, "gauntlet", "server", "--", *SERVER],
        cwd=tmp_path,
        env={**os.environ, "TMPDIR": str(tmp_path)},
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert any("without sabotage" in line for line in process.stderr)
        while process.poll() is None and not list(tmp_path.glob("adlc-*/tree/outer")):
            time.sleep(0.005)
        process.send_signal(number)
        assert "Traceback" not in process.stderr.read()
    assert (process.returncode, list(tmp_path.iterdir())) == (128 + number, [])
