import importlib.util

import pytest

from adlc import AdlcError, InputError
from adlc.config.gauntlet import SuiteSettings
from adlc.gauntlet.suite.launch import run_suite_gauntlet
from adlc.gauntlet.suite.targets import Target

GREEN = "import m\ndef test_it(): assert m.f() == 1"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("tests", "arguments", "status", "message"),
    [
        ("def test_it(): 1 / 0", ["m"], 3, "test_m.py::test_it: ZeroDivisionError"),
        ("import time\ndef test_it(): time.sleep(99)", ["m", "--timeout=.3"], 3, "timed out"),
        ("import missing", ["m"], 3, "No module named 'missing'"),
        (GREEN, ["m", "--", "-k", "nothing"], 3, "the suite is empty"),
        ("import pytest\ndef test_it(): pytest.skip()", ["m"], 3, "every test was skipped"),
        ("def test_it(): pass", ["m"], 3, "no test reaches m:f"),
        (GREEN, ["m:g"], 2, "m does not define 'g'; it defines: f"),
        (GREEN, ["m.f"], 2, "did you mean m:f?"),
        (GREEN, ["m", "test_m.py"], 2, "test_m holds tests; put pytest's arguments after `--`"),
        (GREEN, ["nowhere"], 2, "a module named 'nowhere'"),
        (GREEN, ["m", "--", "--nonsense"], 2, "unrecognized arguments: --nonsense"),
    ],
)
def test_what_cannot_be_judged_is_never_a_pass(project, tests, arguments, status, message):
    run = project({"m.py": "def f(): return 1", "test_m.py": tests}).gauntlet(*arguments)
    assert (run.status, message in run.output) == (status, True), run.output


@pytest.mark.parametrize("text", ["", "m:", ":f", "a..b", "m:f()", "missing.py"])
def test_a_malformed_target_is_refused(text):
    with pytest.raises(InputError):
        Target.parse(text)


def test_a_missing_pytest_is_named(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(AdlcError, match="pytest, which is not installed"):
        run_suite_gauntlet(SuiteSettings(targets=("m",)))


def test_awaiting_a_result_without_checking_it_catches_nothing(project):
    code = "async def _load(): return 3\ndef load(): return _load()"
    tests = "import asyncio, m\ndef test_it(): asyncio.run(m.load()), asyncio.run(m.load())"
    run = project({"m.py": code, "test_m.py": tests}).gauntlet("m:load")
    assert (run.status, set(run.rulings)) == (3, {"m:load:awaitable"})
