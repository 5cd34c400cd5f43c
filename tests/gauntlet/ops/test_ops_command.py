import json
import os
import subprocess
import sys

import pytest

from tests.sandbox.launching import confinement_named
from tests.support import ROOT, run_adlc, write_tree

EXAMPLE = (ROOT / "examples/ops/saturating.py").read_text()
LONELY = """
from adlc.gauntlet import OpSpec, laws
TOP = OpSpec("my:top", max, [range(9)] * 2, [laws.identity(0)])
"""
MISBEHAVING = """
import os, signal, tempfile
from adlc.gauntlet import OpSpec, defendant, laws
TOP = OpSpec("my:top", max, [range(9)] * 2, [laws.identity(0)])
print("::error::loaded")
tempfile.TemporaryFile().close()

@defendant(TOP, "HardcodedZero")
def zero(a, b):
    {}
    return 0
"""


def misbehaving(folder, deed):
    return write_tree(folder, {"mine.py": MISBEHAVING.format(deed), "notes": "keep"})


def gauntlet(folder, *words, confinement=""):
    env = os.environ | {"ADLC_CONFINEMENT": confinement}
    done = run_adlc("gauntlet", "ops", *words, "--json", "out.json", cwd=folder, env=env)
    report = folder / "out.json"
    rows = json.loads(report.read_text())["defendants"] if done.returncode != 2 else []
    return done, {row["id"]: row for row in rows}


def test_every_built_in_defendant_is_caught(tmp_path):
    done, rows = gauntlet(tmp_path)
    assert done.returncode == 0
    assert len({row["target"] for row in rows.values()}) == 32
    assert {(row["outcome"], row["note"]) for row in rows.values()} == {("caught", None)}


@pytest.mark.slow
def test_taking_away_the_identity_law_lets_its_defendant_escape(tmp_path):
    weakened = EXAMPLE.replace("        laws.identity(0),\n", "")
    write_tree(tmp_path, {"whole.py": EXAMPLE, "weak.py": weakened})
    done, rows = gauntlet(tmp_path, "whole.py")
    assert (done.returncode, rows["always_full"]["caught_by"]) == (0, ["law:sat_add:identity"])
    done, rows = gauntlet(tmp_path, "weak")
    assert done.returncode == 1
    assert [name for name, row in rows.items() if row["outcome"] == "escaped"] == ["always_full"]
    assert "f(0, 0) = 255, where the reference gives 0" in done.stdout


def test_an_op_without_defendants_spoils_the_pass_of_the_others(tmp_path):
    done, rows = gauntlet(write_tree(tmp_path, {"mine.py": LONELY}), "mine.py", "top", "not")
    assert done.returncode == 3
    assert {row["outcome"] for row in rows.values()} == {"caught"}
    assert "my:top: it has no defendants" in done.stdout + done.stderr
    assert json.loads((tmp_path / "out.json").read_text())["status"] == "inconclusive"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["bubblewrap", "landlock"])
@pytest.mark.parametrize("deed", ["os.remove('notes')", "os.chmod('notes', 0)"])
def test_a_defendant_cannot_change_a_real_file_and_is_not_caught_by_that(tmp_path, name, deed):
    before = (misbehaving(tmp_path, deed) / "notes").stat().st_ctime_ns
    done, rows = gauntlet(tmp_path, "mine.py", confinement=confinement_named(name).name)
    assert (done.returncode, rows["zero"]["outcome"]) == (3, "inconclusive")
    assert (tmp_path / "notes").stat().st_ctime_ns == before


@pytest.mark.parametrize("deed", ["os._exit(0)", "os.kill(os.getpid(), signal.SIGKILL)"])
def test_a_defendant_that_ends_the_process_is_no_pass(tmp_path, deed):
    done, rows = gauntlet(misbehaving(tmp_path, deed), "mine.py")
    assert (done.returncode, rows, "ended early" in done.stderr) == (3, {}, True)


@pytest.mark.slow
def test_with_no_confinement_only_the_built_in_ops_run_unasked(tmp_path):
    write_tree(misbehaving(tmp_path, "pass"), {"not": None})
    assert gauntlet(tmp_path, "not", confinement="none")[0].returncode == 0
    refused, _ = gauntlet(tmp_path, "--list", "mine", confinement="none")
    assert (refused.returncode, "loaded" in refused.stderr) == (3, False)
    assert "Pass --unconfined" in refused.stderr
    done, _ = gauntlet(tmp_path, "mine", "--unconfined", confinement="none")
    assert (done.returncode, "warning: nothing confines" in done.stderr) == (0, True)


def test_what_the_users_code_prints_stays_out_of_the_listing_and_is_no_ci_command(tmp_path):
    done = run_adlc("gauntlet", "ops", "--list", "mine.py", cwd=misbehaving(tmp_path, "pass"))
    assert done.stdout == "my:top (1 defendant)\n  law:top:identity\n"
    assert "loaded" in done.stderr and not done.stderr.startswith("::")


def test_list_shows_laws_and_counts():
    lines = run_adlc("gauntlet", "ops", "--list", "fnv1a").stdout.splitlines()
    assert lines == [
        "spec:primitive:hash:fnv1a (5 defendants)",
        "  law:fnv1a:empty",
        "  law:fnv1a:append",
    ]


def test_importing_the_package_does_not_load_numpy():
    code = "import sys; from adlc.gauntlet import MutationClass; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_a_wrong_name_exits_2_with_a_suggestion():
    done = run_adlc("gauntlet", "ops", "rotll")
    assert done.returncode == 2
    assert "Did you mean spec:primitive:bitwise:rotl?" in done.stderr
