"""Running the engine on the sample servers."""

import sys
from pathlib import Path

from adlc.config.settings import Settings
from adlc.engine.run import run

SERVERS = Path(__file__).with_name("servers")


def command(server, fault=""):
    return (
        sys.executable,
        "-S",
        str(SERVERS / f"{server}.py"),
        "{workspace}",
        *[fault] * bool(fault),
    )


def result_of(server, fault="", **settings):
    settings = {"command": command(server, fault), "settle": 0.05, **settings}
    *_, finished = run(Settings(**settings))
    return finished.result


def failed(result):
    return {(finding.check, finding.strategy) for finding in result.findings}


def statuses(result):
    return {tool.name: tool.status for tool in result.tools}
