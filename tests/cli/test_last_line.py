"""A run says how much of it there was, and every report agrees."""

import json
import os
import shutil
import signal
import subprocess
import time

import pytest

from tests.engine.running import WITHOUT, adlc_test, command
from tests.formats.schemas import validate
from tests.support import ADLC, require, run_adlc

REPORTS = ("--json=r.json", "--junit=r.xml", "--sarif=r.sarif", "--html=r.html", "--report=log")


def last_word(done):
    return done.stdout.splitlines()[-1].split()[0]


def test_a_run_with_tools_left_out_is_partial_and_can_be_held_to_a_share(tmp_path):
    options = ("--min-exercised=0", "--html=r.html", "--report=log")
    done, result = adlc_test(tmp_path, "lives", "idle", *options)
    assert (last_word(done), done.returncode, result["status"]) == ("PARTIAL", 0, "pass")
    assert "PARTIAL" in (tmp_path / "r.html").read_text().upper()
    assert last_word(run_adlc("report", "log", cwd=tmp_path)) == "PARTIAL"

    done, result = adlc_test(tmp_path, "lives", "idle")
    assert (last_word(done), done.returncode) == ("INCONCLUSIVE", 3)
    assert "Only 1 of 3 tools (33%)" in done.stdout
    validate("test-result", result)
    done, _ = adlc_test(tmp_path, "lives", "idle", "--min-exercised=50%", "--skip=jot")
    assert (last_word(done), done.returncode) == ("PARTIAL", 0)


@pytest.mark.slow
def test_shards_are_held_to_the_share_together(tmp_path):
    for part in (1, 2):
        adlc_test(tmp_path, "lives", "idle", f"--shard={part}/2")
        (tmp_path / "result.json").rename(tmp_path / f"{part}.json")
    done = run_adlc("merge", "1.json", "2.json", cwd=tmp_path)
    assert (done.returncode, "Only 1 of 3 tools" in done.stdout) == (3, True)


@pytest.mark.slow
def test_init_asks_for_half_of_the_tools(tmp_path):
    run_adlc("init", "--", *command("lives", "idle"), cwd=tmp_path)
    assert run_adlc("test", cwd=tmp_path).returncode == 3


@pytest.mark.slow
@pytest.mark.parametrize(("options", "word"), [((), "WARNINGS"), (("--strict",), "FAILED")])
def test_the_log_has_the_verdict_of_its_run(tmp_path, options, word):
    options += ("--tool=move_file", "--report=log")
    done, result = adlc_test(tmp_path, "conduct", "clobber", *options)
    again = run_adlc("report", "log", cwd=tmp_path)
    assert (last_word(done), last_word(again), again.returncode) == (word, word, done.returncode)
    lines = (tmp_path / "log").read_text().splitlines(keepends=True)
    assert len(lines) == result["cases"]
    validate("log-line", json.loads(lines[-1]))

    (tmp_path / "log").write_text("".join(lines[:3]))
    cut = run_adlc("report", "log", cwd=tmp_path)
    assert (cut.returncode, "1 run cut short" in cut.stdout) == (3, True)


def test_the_open_network_is_mentioned_before_any_call(tmp_path):
    done, _ = adlc_test(tmp_path, "lives", "escapes", "--network=open")
    assert 0 < done.stderr.find("The network is open") < done.stderr.index("Found")


@pytest.mark.slow
@pytest.mark.parametrize(("tool", "code"), [("get_slowly", 3), ("write_file", 1)])
def test_max_time_ends_a_run_with_its_reports_and_never_a_pass(tmp_path, tool, code):
    options = ("--max-time=6s", "--timeout=10m", "--tool=get_slowly", f"--tool={tool}")
    done, result = adlc_test(tmp_path, "lives", "dawdles", *options)
    assert (done.returncode, result["cut_short"]) == (code, True)
    assert "by --max-time, after 6 s. Left: " in result["doubts"][0]
    assert done.stdout.endswith("cut short\n")


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_no_green_report(tmp_path, number):
    green = run_adlc("test", *REPORTS, WITHOUT, "--", *command("lives", "sound"), cwd=tmp_path)
    assert green.returncode == 0
    (tmp_path / "log").unlink()
    with subprocess.Popen(
        [*ADLC, "test", *REPORTS, WITHOUT, "--timeout=10m", "--", *command("lives", "dawdles")],
        cwd=tmp_path,
        env={**os.environ, "TMPDIR": str(tmp_path)},
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as adlc:
        try:
            deadline, signs = time.monotonic() + 60, ["*/home/called", ".adlc/*/write_escape*.json"]
            while not all(map(any, map(tmp_path.glob, signs))):
                assert time.monotonic() < deadline
                time.sleep(0.02)
            adlc.send_signal(number)
            assert adlc.wait(60) == (-number if number == signal.SIGKILL else 128 + number)
        finally:
            adlc.kill()
    result = json.loads((tmp_path / "r.json").read_text())
    assert result["status"] == ("inconclusive" if number == signal.SIGKILL else "fail")
    for name in ("r.json", "r.xml", "r.sarif", "r.html"):
        assert "cut short" in (tmp_path / name).read_text()
    assert run_adlc("report", "log", cwd=tmp_path).returncode in (1, 3)


def test_a_nearly_full_disk_is_named_and_the_server_is_not_blamed(tmp_path):
    require(shutil.which("bwrap"), "bubblewrap")
    (tmp_path / "small").mkdir()
    small = ["bwrap", "--dev-bind", "/", "/", "--size", "400000", "--tmpfs", tmp_path / "small"]
    done = subprocess.run(
        [*small, *ADLC, "test", "--strict", "--", *command("lives", "sound")],
        cwd=tmp_path,
        env={**os.environ, "TMPDIR": str(tmp_path / "small")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 3, done.stdout + done.stderr
    assert f"the disk that holds {tmp_path}/small is nearly full" in done.stderr
