"""The command around the engine, with a stand-in for the engine."""

import json
from dataclasses import replace

import pytest
from click.testing import CliRunner

from adlc.cli import gauntlet_tests
from adlc.config.gauntlet import SuiteSettings
from adlc.model.errors import InputError
from adlc.model.gauntlet import MutationClass
from tests.config.loading import load_settings
from tests.report.samples import EDITED, edit, suite
from tests.support import write_tree

FILE = """
url = "${NOT_SET}"
timeout = 7

[gauntlet]
targets = ["m"]
pytest_args = "-m 'not slow'"
without = ["constant"]
max-time = "2m"
keep_home = true
no_copy = "data"

[[accept]]
id = "m:Clamp:*"
reason = "why"

[[accept]]
id = "crash-0123456789"
reason = "known"
"""


def run(*arguments):
    return CliRunner().invoke(gauntlet_tests.command, arguments, catch_exceptions=False)


@pytest.fixture(autouse=True)
def given(tmp_path, monkeypatch):
    """The settings that each run gave the engine."""
    seen = []

    def engine(settings, **_):
        seen.append(settings)
        return suite(edit("edge"))

    monkeypatch.chdir(write_tree(tmp_path, {"data": None}))
    monkeypatch.setattr(gauntlet_tests, "run_suite_gauntlet", engine)
    return seen


def test_options_reach_the_engine(given):
    typed = "m n:f --without boundary,OFF_BY_ONE --without Argument --since main"
    typed += " --shard 2/3 --max-time 1m --timeout 3e-1 --jobs 30 -- -k"
    assert run(*typed.split(), "").exit_code == 1
    assert given == [
        SuiteSettings(
            targets=("m", "n:f"),
            pytest_args=("-k", ""),
            without=(MutationClass.BOUNDARY, MutationClass.OFF_BY_ONE, MutationClass.ARGUMENT),
            since="main",
            shard=(2, 3),
            max_time=60,
            timeout=0.3,
            jobs=30,
        )
    ]


@pytest.mark.parametrize("name", ["adlc.toml", "pyproject.toml"])
def test_the_file_is_read_and_options_override_it(given, tmp_path, name):
    shared = FILE.replace("[gauntlet", "[tool.adlc.gauntlet").replace("[[", "[[tool.adlc.")
    (tmp_path / name).write_text(FILE if name == "adlc.toml" else "[tool.adlc]" + shared)
    assert run().exit_code == 0
    run("n", "--without=Operator", "--no-keep-home", "--")
    assert given[0] == SuiteSettings(
        targets=("m",),
        pytest_args=("-m", "not slow"),
        without=(MutationClass.CONSTANT,),
        max_time=120,
        keep_home=True,
        no_copy=(tmp_path / "data",),
        accept={"m:clamp:*": "why"},
    )
    both = (MutationClass.CONSTANT, MutationClass.OPERATOR)
    assert given[1] == replace(
        given[0], targets=("n",), pytest_args=(), without=both, keep_home=False
    )


def test_a_server_gets_nothing_of_the_gauntlets_settings(tmp_path):
    (tmp_path / "adlc.toml").write_text(FILE.replace("${NOT_SET}", "http://localhost/"))
    settings = load_settings(tmp_path)
    assert (settings.max_time, settings.without) == (None, ())
    assert list(settings.accept) == ["crash-0123456789"]
    (tmp_path / "adlc.toml").write_text("[gauntlet]\nstrict = true")
    with pytest.raises(InputError, match="move it above"):
        load_settings(tmp_path)


@pytest.mark.parametrize(
    ("typed", "file", "error"),
    [
        ("", "", "nothing to sabotage"),
        ("m --without Boundry", "", "--without: unknown class 'Boundry'; did you mean 'Boundary'"),
        ("m --without LeaksDecoy", "", "unknown class"),
        ("m --shard 3/2", "", "--shard: expected K/N"),
        ("m --jobs 0", "", "--jobs: expected"),
        ("m --timeout nan", "", "--timeout: expected"),
        ("m --allow-write gone", "", "--allow-write: .*gone does not exist"),
        ("m --settings gone", "", "gone"),
        ("", "[gauntlet]\ntarget = 'm'", "gauntlet: unknown key 'target'; did you mean 'targets'"),
        ("m", "[gauntlet]\nmax_time = 'soon'", "adlc.toml: gauntlet.max_time: expected"),
        ("m", "accept = {id = 'm:*', reason = 'r', paths = 'a'}", "only a finding has paths"),
    ],
)
def test_a_mistake_is_named(tmp_path, typed, file, error):
    (tmp_path / "adlc.toml").write_text(file)
    with pytest.raises(InputError, match=error):
        run(*typed.split())


@pytest.mark.parametrize("so_far", [None, replace(EDITED, cut_short=True, doubts=("9 left",))])
def test_a_signal_leaves_the_results_so_far_and_its_own_exit_code(tmp_path, monkeypatch, so_far):
    def engine(settings, *, stopped, **_):
        if so_far:
            stopped(so_far)
        raise SystemExit(143)

    monkeypatch.setattr(gauntlet_tests, "run_suite_gauntlet", engine)
    done = run("m", "--json", "result.json")
    assert (done.exit_code, done.stdout[-10:]) == (143, "cut short\n")
    written = json.loads((tmp_path / "result.json").read_text())
    assert (written["cut_short"], len(written["defendants"])) == (True, 8 if so_far else 0)
