import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from xml.etree import ElementTree

import pytest

from tests.support import ROOT, write_tree

HEAD = """\
import pytest
import adlc
from adlc.pytest_plugin import server_tests, spec_tests

SERVER = ("python", "server.py", "{workspace}")
"""
SETTINGS = "settle = '10ms'\ntimeout = '60s'\nunconfined = true\n"


@dataclass
class Session:
    """`outcomes` and `texts` are by the tests' names."""

    output: str
    outcomes: dict
    texts: dict


@pytest.fixture
def suite(tmp_path):
    """`suite(source, *arguments)` runs pytest on a project with that test file and a server."""

    def run(source, *arguments, settings="", files=None, cwd=tmp_path):
        own = {"tests/test_it.py": HEAD + source, "adlc.toml": SETTINGS + settings}
        write_tree(tmp_path, {**own, "pytest.ini": "", **(files or {})})
        shutil.copy(ROOT / "tests/small_server.py", tmp_path / "server.py")
        report = tmp_path / "report.xml"
        plugins = ["-p", "adlc.pytest_plugin", "-p", "xdist.plugin"]
        done = subprocess.run(
            [sys.executable, "-m", "pytest", *plugins, f"--junitxml={report}", *arguments],
            cwd=cwd,
            env={**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
            capture_output=True,
            text=True,
        )
        assert report.exists(), done.stdout + done.stderr
        cases = {c.get("name"): c for c in ElementTree.parse(report).iter("testcase")}
        return Session(
            done.stdout,
            {name: case[0].tag if len(case) else "passed" for name, case in cases.items()},
            {name: "".join(case.itertext()) for name, case in cases.items()},
        )

    return run
