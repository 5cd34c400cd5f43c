import json
import os
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from adlc.model.errors import AdlcError, InputError
from adlc.model.verdict import Change, Completion, Verdict
from adlc.report.log import ReportLog

PASSED = Completion("write:baseline:0", "baseline", Verdict("pass"))
WRITER = """
import sys
from adlc.model.verdict import Completion, Verdict
from adlc.report.log import ReportLog
log = ReportLog(sys.argv[1])
def write(count):
    for number in range(count):
        log.append(Completion(f"{number}:" + "x" * (number % 9 * 700), "s", Verdict("pass")))
"""


def writer(path, code):
    return subprocess.Popen([sys.executable, "-c", WRITER + code, path], stdout=subprocess.PIPE)


def entries(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def test_a_line_holds_counts_and_no_paths(tmp_path):
    changes = (Change("created", "secret"), Change("created", "b"), Change("deleted", "c"))
    verdict = Verdict("fail", changes[:1], changes[1:], ("secret text",), "secret reason")
    log = ReportLog(tmp_path / "new" / "log.jsonl")
    log.append(Completion("t\n\udc80:boundary:1", "boundary", verdict, changes))
    [entry] = entries(log.path)
    assert entry.pop("run")
    assert entry == {
        "format": 1,
        "case_id": "t\n\udc80:boundary:1",
        "strategy": "boundary",
        "verdict": "fail",
        "created": 2,
        "modified": 0,
        "deleted": 1,
        "unexpected": 1,
        "missing": 2,
    }


def test_a_new_line_starts_afresh_after_a_cut_one(tmp_path):
    log = ReportLog(tmp_path / "log")
    log.path.write_text('{"format": 1, "ru')
    log.append(PASSED)
    cut, whole = log.path.read_text().splitlines()
    assert (cut, json.loads(whole)["verdict"]) == ('{"format": 1, "ru', "pass")


def test_processes_and_threads_share_a_log(tmp_path):
    log = ReportLog(tmp_path / "log")
    writers = [writer(log.path, "write(300)") for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(log.append, [PASSED] * 300))
    for each in writers:
        each.communicate()
    runs = [entry["run"] for entry in entries(log.path)]
    assert [runs.count(run) for run in set(runs)] == [300] * 5


def test_finished_lines_survive_sigkill_and_the_lock_does_not(tmp_path):
    delays = random.Random(1)
    for number in range(4):
        log = ReportLog(tmp_path / str(number))
        with writer(log.path, "write(3); print(flush=True); write(10**5)") as victim:
            victim.stdout.readline()
            time.sleep(delays.random() / 100)
            victim.kill()
        *finished, _ = log.path.read_bytes().split(b"\n")
        assert len([json.loads(line) for line in finished]) >= 3
        log.append(PASSED)
        assert json.loads(log.path.read_bytes().splitlines()[-1])["case_id"] == PASSED.case_id


def test_a_line_that_does_not_fit_is_taken_back(tmp_path):
    code = """
import resource
resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))
try:
    write(9)
except Exception as error:
    print(type(error).__name__, error)
"""
    said, _ = writer(tmp_path / "log", code).communicate()
    assert said.startswith(b"AdlcError cannot write the log")
    assert len(entries(tmp_path / "log")) == 3


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_is_an_error():
    with pytest.raises(AdlcError, match="No space left"):
        ReportLog("/dev/full").append(PASSED)


@pytest.mark.parametrize("name", ["", "file/log", "nul\0", "x" * 300, "fifo"])
def test_a_path_that_cannot_be_written_is_refused_at_once(tmp_path, name):
    (tmp_path / "file").touch()
    os.mkfifo(tmp_path / "fifo")
    with pytest.raises(InputError, match="cannot write the log"):
        ReportLog(tmp_path / name)


def test_no_descriptor_stays_open(tmp_path):
    before = len(os.listdir("/dev/fd"))
    logs = [ReportLog(tmp_path / "log") for _ in range(50)]
    for log in logs:
        log.append(PASSED)
    assert len(os.listdir("/dev/fd")) <= before


def test_the_path_outlives_a_change_of_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log = ReportLog("log")
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    log.append(PASSED)
    assert len(entries(tmp_path / "log")) == 1
