import os
import subprocess
import sys

from tests.support import ROOT

EXAMPLE = ROOT / "examples" / "fnv1a"
FILES = {name: (EXAMPLE / name).read_text() for name in ("fnv.py", "test_fnv.py")}


def test_sabotage_above_1_kb_escapes_until_the_suggested_test_is_added(project):
    example = project(FILES)
    first = example.gauntlet("fnv")
    assert first.status == 1
    assert first.having("escaped") == {"fnv:fnv1a:above_1kb"}
    escape = first.rulings["fnv:fnv1a:above_1kb"]
    assert escape["class"] == "SizeThreshold"
    assert escape["location"] == "fnv.py:7"
    assert escape["witness"].startswith('fnv1a(b"a" * 1025) returns 1590076716')
    assert example.gauntlet("fnv.py:fnv1a", "--jobs", "1").rulings == first.rulings

    example.paste(first, "test_fnv.py")
    second = example.gauntlet("fnv", "--", "test_fnv.py")
    assert second.status == 0
    assert second.having("caught") == set(first.rulings)
    assert second.rulings["fnv:fnv1a:above_1kb"]["caught_by"] == [
        "test_fnv.py::test_fnv1a_of_a_1025_is_1590076716"
    ]


def test_the_short_tests_cover_every_line_and_branch(project):
    options = ["-p", "pytest_cov", "--cov=fnv", "--cov-branch", "--cov-fail-under=100"]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *options],
        cwd=project(FILES).root,
        env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout
