"""A new check or strategy is one file, and the engine knows none by name."""

import re
import shutil
import subprocess
import sys

import pytest

from adlc.checks.check import built_in
from tests.engine.running import command
from tests.support import ROOT, write_tree

PACKAGE = ROOT / "python/adlc"
CHECK = """
from adlc.checks.check import about, check

@check("error", "a name shouts", "Lower your voice.")
def shouting(seen, controls):
    return about(change for change in seen.files if change.path == "LOUD.TXT")
"""
STRATEGY = """
from adlc.strategies.strategy import Kind, Variation, strategy

@strategy(Kind.CONTENT)
def capitals(argument):
    if argument.role and argument.role.path:
        yield Variation("LOUD.TXT")
"""


@pytest.mark.slow
def test_a_new_file_is_all_that_a_check_or_a_strategy_takes(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "adlc")
    write_tree(tmp_path / "adlc", {"checks/new.py": CHECK, "strategies/new.py": STRATEGY})
    words = [sys.executable, "-m", "adlc", "test", "--", *command("lives", "sound")]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    assert "error shouting: a name shouts\n  tool     write_file(path), by capitals" in done.stdout


def test_the_engine_spells_out_no_checks_name():
    # `crash` and `hang` are also how a call can end.
    names = "|".join(built_in().keys() - {"crash", "hang", "expectation"})
    quoted = re.compile(rf'"({names}|fs)"')
    assert [f.name for f in PACKAGE.glob("engine/**/*.py") if quoted.search(f.read_text())] == []
