"""What one defendant does to the copy never shows in the ruling of another."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

import adlc
from adlc.gauntlet.suite.checkpoint import Checkpoint
from adlc.gauntlet.suite.job import Folders
from tests.gauntlet.suite.conftest import CONFINEMENTS
from tests.support import write_tree

DAMAGE = {
    "for good": "rm -rf * ~/made $TMPDIR/../*",
    "for a moment": "mv data gone; sleep .2; mv gone data",
    "temporary folders": "rm -rf $TMPDIR/../*",
    "by a daemon": "setsid sh -c 'while :; do rm -f data; sleep .01; done' &",
}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env", "jobs", "damage"),
    [(CONFINEMENTS[0], 1, "for good")] + [(c, 4, d) for c in CONFINEMENTS for d in DAMAGE],
    indirect=["env"],
)
def test_damage_by_one_defendant_is_no_catch_of_another(project, env, jobs, damage):
    tests = f"""
        import os, pathlib, time, m
        (pathlib.Path.home() / "made").write_text("at import")
        def test_it(tmp_path):
            if m.three() == 4:
                time.sleep(.03)
                os.system({DAMAGE[damage]!r})
                time.sleep(.03)
                assert False
            time.sleep(.1)
            assert pathlib.Path("data").read_text() == "whole" and tmp_path.exists()
            assert (pathlib.Path.home() / "made").read_text() == "at import"
    """
    files = {"m.py": "def three(): return 3", "test_m.py": tests, "data": "whole"}
    run = project(files).gauntlet("m", "--jobs", jobs, env=env)
    assert run.having("caught") == {"m:three:plus_one"}, run.output
    assert not run.having("inconclusive")


@pytest.fixture
def copy(tmp_path, monkeypatch):
    real = write_tree(tmp_path / "real", {"a": "one", "in/b": "two"})
    (real / "link").symlink_to("a")
    folders = Folders.made_in(str(write_tree(tmp_path, {"top": None}) / "top"))
    monkeypatch.chdir(shutil.copytree(real, f"{folders.root}{real}", symlinks=True))
    Path("generated").write_text("at import")
    return folders


@pytest.mark.parametrize(
    "deed",
    [
        "echo -n two > a; echo > generated",
        "chmod 0 in a",
        "rm -r in; ln -s {real}/in in",
        "ln -f {real}/in/b a",
        "rm a link; mkdir -p a/b link",
        "mv in out; mv out in",
        "rm -rf {top}/*",
    ],
)
def test_a_checkpoint_notices_a_change_and_undoes_it(copy, tmp_path, deed):
    before, checkpoint = adlc.snapshot(tmp_path).digest, Checkpoint(copy)
    for _ in range(2):
        subprocess.run(deed.format(real=tmp_path / "real", top=copy.top), shell=True, check=True)
        assert checkpoint.restore()
        assert adlc.snapshot(tmp_path).digest == before
        assert os.path.exists("generated") and not checkpoint.restore()


def test_a_file_that_the_user_has_since_edited_is_not_put_back(copy, tmp_path):
    checkpoint = Checkpoint(copy)
    (tmp_path / "real/a").write_text("edited")
    os.remove("a")
    with pytest.raises(adlc.AdlcError, match="real/a was changed during the run"):
        checkpoint.restore()
