import json
import tracemalloc

import pytest

from adlc.model.errors import InputError
from adlc.report.layout import plain
from adlc.report.log_summary import MAX_LINE, LogSummary
from tests.report.samples import HOSTILE
from tests.support import run_adlc


def line(verdict="pass", name="a", **changed):
    entry = {"format": 1, "run": name, "case_id": name, "strategy": name, "verdict": verdict}
    return json.dumps(entry | changed) + "\n"


def summarised(path, text=None, encoding="utf-8"):
    if text is not None:
        path.write_bytes(text.encode(encoding))
    summary = LogSummary()
    with open(path, "rb") as log:
        summary.read(log, "log")
    return summary


def test_the_command_adds_up_files_and_standard_input(tmp_path):
    (tmp_path / "log").write_text(line() * 3 + line("fail", "b"))
    done = run_adlc("report", tmp_path / "log", "-", input=line("inconclusive"))
    rows = [row.split() for row in done.stdout.splitlines()]
    assert done.returncode == 1
    assert rows[1:3] == [["a", "3", "0", "1"], ["b", "0", "1", "0"]]
    assert done.stdout.endswith("FAILED  5 cases in 2 runs: 3 passed, 1 failed, 1 inconclusive\n")


def test_a_missing_log_is_wrong_usage(tmp_path):
    done = run_adlc("report", tmp_path / "none")
    assert (done.returncode, "No such file" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("text", "status"),
    [
        (line() + "\n", "pass"),
        ("", "inconclusive"),
        (line() + line("inconclusive"), "inconclusive"),
        (line() + line("fail")[:30], "inconclusive"),
        (line() + line("unheard of"), "inconclusive"),
        (line() + "[" * 100_000, "inconclusive"),
        (" " * MAX_LINE + line("fail") + line(), "inconclusive"),
        ("{\n" + line("fail"), "fail"),
    ],
    ids=range(8),
)
def test_only_a_whole_log_of_passes_passes(tmp_path, text, status):
    assert summarised(tmp_path / "log", text).status == status


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_log_saved_on_windows_reads_the_same(tmp_path, encoding):
    text = line() + line("fail")
    saved = summarised(tmp_path / "log", text.replace("\n", "\r\n"), encoding)
    assert saved == summarised(tmp_path / "log", text)


@pytest.mark.parametrize(
    ("text", "cause"), [(line(format=2), "newer adlc"), ('{\n"cases": 1\n}', "no line is a")]
)
def test_another_kind_of_file_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        summarised(tmp_path / "log", text)


def test_hostile_names_are_inert(tmp_path):
    shown = plain(summarised(tmp_path / "log", line("fail", HOSTILE)).lines())
    assert "<script>" in shown
    assert shown.replace("\n", "").isprintable()


def test_memory_does_not_grow_with_the_log(tmp_path):
    peaks = []
    for count in (10_000, 20_000):
        (tmp_path / "log").write_text("".join(line("fail", f"{n:08}") for n in range(count)))
        tracemalloc.start()
        assert summarised(tmp_path / "log").verdicts["fail"] == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] * 1.1
