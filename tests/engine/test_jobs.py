import os
import signal
import subprocess
import sys
import time
from collections import Counter
from dataclasses import replace

import pytest

from adlc.config.settings import Settings
from adlc.engine.merge import merge
from adlc.engine.run import run
from adlc.model.errors import InputError, ServerError
from adlc.model.event import CaseJudged, Finished, Started
from adlc.model.probe_spec import ProbeSpec
from adlc.sandbox import linux
from benches import processes
from tests.support import ADLC, ROOT, require

SERVER = (sys.executable, str(ROOT / "tests/small_server.py"), "{workspace}")
TOOLS = ("write_loosely", "get_time", "get_refusal", "create_then_fail", "create_stamp")
SETTINGS = Settings(command=(*SERVER, *TOOLS), settle=0.01, timeout=60, unconfined=True)


def outcome(**changes):
    events = list(run(replace(SETTINGS, **changes)))
    assert [type(e) for e in events if isinstance(e, Started | Finished)] == [Started, Finished]
    cases = Counter(e.completion.case_id for e in events if isinstance(e, CaseJudged))
    return events[-1].result, cases


@pytest.mark.slow
def test_jobs_and_merged_shards_give_the_result_of_one_run():
    whole, cases = outcome()
    assert {"write_escape", "error_but_changed"} <= {finding.check for finding in whole.findings}
    assert set(cases.values()) == {1}
    assert outcome(jobs=2) == (whole, cases)

    (one, first), (two, second) = outcome(shard=(1, 2)), outcome(shard=(2, 2), jobs=8)
    assert two.shard == (2, 2) and len(two.tools) == 2
    assert first + second == cases
    merged = merge({"1": one, "2": two})
    assert (set(merged.tools), set(merged.findings)) == (set(whole.tools), set(whole.findings))


def test_a_server_that_does_not_start_fails_as_in_one_run():
    with pytest.raises(ServerError, match="no_such_tool"):
        outcome(jobs=2, command=(*SERVER, "no_such_tool"))


@pytest.mark.parametrize(
    "shared",
    [
        {"url": "http://127.0.0.1:1/mcp"},
        {"url": "http://127.0.0.1:1/mcp", "command": ()},
        {"probes": (ProbeSpec({"kind": "sqlite", "path": "/data/app.db"}),)},
        {"probes": (ProbeSpec({"kind": "http", "url": "http://127.0.0.1:1"}),)},
    ],
)
def test_jobs_refuse_to_share_a_server_or_its_state(shared):
    with pytest.raises(InputError, match="the jobs would share"):
        outcome(jobs=2, **shared)


def until(holds):
    deadline = time.monotonic() + 120
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("victim", "number", "status"),
    [
        ("group", signal.SIGINT, 130),
        ("adlc", signal.SIGTERM, 143),
        ("adlc", signal.SIGKILL, -9),
        ("group", signal.SIGKILL, -9),
        ("worker", signal.SIGKILL, 3),
    ],
)
def test_nothing_outlives_jobs_stopped_in_the_middle_of_calls(tmp_path, victim, number, status):
    require(linux.IS_LINUX, "/proc")
    options = ["--jobs", "2", "--timeout", "10m", "--unconfined"]
    with subprocess.Popen(
        [*ADLC, "test", *options, "--", *SERVER, "get_slowly1", "get_slowly2"],
        cwd=tmp_path,
        env={**os.environ, "TMPDIR": str(tmp_path)},
        stderr=subprocess.PIPE,
        process_group=0,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as adlc:
        try:
            until(lambda: len([p for p in sites(tmp_path) if (p / "home/called").exists()]) == 2)
            family = processes.descendants(adlc.pid)
            os.kill({"group": -adlc.pid, "adlc": adlc.pid, "worker": family[0]}[victim], number)
            assert adlc.wait(120) == status
        finally:
            adlc.kill()
        said = adlc.stderr.read().decode()
    assert "Traceback" not in said
    assert ("a job ended early" in said) == (victim == "worker")
    until(lambda: all(processes.status(pid, "State") in ("", "Z") for pid in family))
    assert sites(tmp_path) == []


def sites(folder):
    return [path for path in folder.iterdir() if path.name.startswith("adlc-")]
