"""Running the engine on the sample servers."""

import json
import os
import sys
from pathlib import Path
from unittest.mock import patch

from adlc.config.settings import Settings
from adlc.engine.run import Run, run
from benches.yardstick import OF_A_BAD_DAY, ONE_AT_A_TIME
from tests.support import run_adlc

SERVERS = Path(__file__).with_name("servers")
# Most sample servers are correct only one call at a time, on a healthy machine.
WITHOUT = ONE_AT_A_TIME


def command(server, fault=""):
    return (
        sys.executable,
        "-S",
        str(SERVERS / f"{server}.py"),
        "{workspace}",
        *[fault] * bool(fault),
    )


def result_of(server, fault="", **settings):
    settings = {
        "command": command(server, fault),
        "settle": 0.05,
        "without": OF_A_BAD_DAY,
        **settings,
    }
    # Finding lines changes no verdict and takes a second run of each case. test_lines.py has them.
    with patch.object(Run, "_locate", return_value=()):
        *_, finished = run(Settings(**settings))
    return finished.result


def failed(result):
    return {(finding.check, finding.strategy) for finding in result.findings}


def statuses(result):
    return {tool.name: tool.status for tool in result.tools}


def adlc_test(folder, server, fault="", *options, **variables):
    """The real command line. Gives how it ended, and its result."""
    words = [
        "test",
        "--settle=50ms",
        "--json=result.json",
        WITHOUT,
        *options,
        "--",
        *command(server, fault),
    ]
    done = run_adlc(*words, cwd=folder, env={**os.environ, **variables})
    assert (folder / "result.json").exists(), done.stderr
    return done, json.loads((folder / "result.json").read_text())


def found_in(result):
    return {(each["check"], each["tool"], each["strategy"]) for each in result["findings"]}
