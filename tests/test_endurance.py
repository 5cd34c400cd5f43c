"""Short runs of benches/soak.py and benches/kills.py."""

import subprocess
import sys

import pytest

from adlc.sandbox import linux
from benches import kills, soak
from tests.support import ROOT, require


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "last_line"),
    [
        (["benches.soak", "--cases", "8000"], "flat"),
        (["benches.kills", "--runs", "3"], "3 runs killed, no faults"),
    ],
)
def test_a_short_run_holds(words, last_line):
    require(linux.IS_LINUX, "/proc")
    done = subprocess.run([sys.executable, "-m", *words], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.splitlines()[-1] == last_line


def test_the_soak_tells_a_leak_from_a_warm_up():
    warming = [soak.Sample(n, min(n, 1_000) / 20, 9, 3) for n in range(0, 9_000, 100)]
    assert soak.growth(soak.medians(warming)) == []
    leaking = [soak.Sample(n, n / 1_000, n // 1_000, n // 4_000) for n in range(0, 9_000, 100)]
    assert len(soak.growth(soak.medians(leaking))) == 3


def test_the_kills_notice_what_a_run_left(tmp_path, monkeypatch):
    (tmp_path / "arenas").mkdir()
    site = kills.Range(tmp_path, tmp_path / "arenas")
    monkeypatch.setattr(site, "_survivors", lambda: ["python"])
    site.log.write_bytes(b'{"verdict": "pass"}\n{"verd\n{"cut')
    for name in ("adlc-old", "adlc-new"):
        (site.arenas / name).mkdir()
    assert site.inspect("run", kills.signal.SIGTERM, {"adlc-old"}) == 2
    assert [fault.split(": ")[1] for fault in site.faults] == [
        "still running after adlc",
        "a finished log line does not parse",
        "older arenas were not cleared",
        "arenas were left",
    ]
