import json
import os
import pty
import re
import subprocess
import sys
from contextlib import suppress

import pytest

from adlc.cli.outputs import Outputs, follow
from adlc.model.errors import AdlcError, InputError
from adlc.model.event import CaseJudged, Working
from adlc.model.verdict import Completion, Verdict
from adlc.report.log import ReportLog
from tests.support import ROOT

REPORTER = """
import atexit, sys, click
from adlc.cli.outputs import finish_run, follow, report_options
from adlc.model.event import Finished, Found, Started, ToolFinished
from tests.report import samples

atexit.register(lambda: print(sorted({"rich", "jinja2"} & set(sys.modules)), file=sys.stderr))

@click.command()
@click.argument("name")
@report_options
def command(name, outputs):
    result = samples.ALL[name]
    started = Started(result.server, "", tuple(tool.name for tool in result.tools))
    events = [started, *(Found(f, True) for f in result.findings)]
    events += map(ToolFinished, result.tools)
    finish_run(follow([*events, Finished(result)]), outputs)

command()
"""
COLOUR = re.compile(r"\x1b\[[\d;]*m")


def report(*arguments, env=(), **streams):
    command = [sys.executable, "-c", REPORTER, *map(str, arguments)]
    env = {"PYTHONPATH": str(ROOT), "TERM": "xterm", "LANG": "C.UTF-8", **dict(env)}
    if streams:
        return subprocess.Popen(command, env=env, **streams)
    return subprocess.run(command, env=env, capture_output=True, text=True)


def on_terminal(name, **env):
    ours, theirs = pty.openpty()
    shown = b""
    with report(name, env=env, stdout=theirs, stderr=theirs):
        os.close(theirs)
        with suppress(OSError):
            while data := os.read(ours, 65536):
                shown += data
    os.close(ours)
    return shown.decode()


@pytest.mark.parametrize(("name", "code"), [("clean", 0), ("faulty", 1), ("empty", 3)])
def test_the_exit_code_follows_the_result(name, code):
    assert report(name).returncode == code


def test_a_pipe_gets_plain_lines_and_loads_neither_rich_nor_jinja():
    done = report("faulty")
    assert "\x1b" not in done.stdout + done.stderr
    assert "[2/5] move_file: exercised, 9 cases\n" in done.stderr
    assert "Found write_escape in move_file(path), by sibling_path\n" in done.stderr
    assert done.stderr.endswith("[]\n")


def test_a_terminal_gets_a_moving_line_and_colour():
    shown = on_terminal("faulty")
    assert "5/5 tools" in shown
    assert "[2/5]" not in shown
    assert "\x1b[1;31mFAILED" in shown


@pytest.mark.parametrize("env", [{"NO_COLOR": "1"}, {"TERM": "dumb"}])
def test_colour_can_be_turned_off(env):
    shown = on_terminal("faulty", **env)
    assert "FAILED" in shown
    assert not COLOUR.search(shown)


def test_hostile_text_cannot_drive_a_terminal():
    shown = on_terminal("hostile run")
    assert "[bold red]x[/]" in shown
    assert not re.search("\x1b\\[2J|\x1b]|[\x07\x9b\0\u202e]", shown)


def test_an_ascii_terminal_still_gets_the_report():
    done = report("hostile run", env={"PYTHONIOENCODING": "ascii"})
    assert "\\xe9" in done.stdout


def test_a_report_on_standard_output_moves_the_text_to_standard_error():
    done = report("faulty", "--json", "-")
    assert json.loads(done.stdout)["status"] == "fail"
    assert "FAILED" in done.stderr


def test_every_report_is_written_even_if_nobody_reads_the_output(tmp_path):
    names = ["html", "json", "junit", "sarif"]
    reader, writer = os.pipe()
    os.close(reader)
    options = [f"--{name}={tmp_path}/new/{name}" for name in names]
    report("hostile run", *options, stdout=writer, stderr=subprocess.DEVNULL).wait()
    os.close(writer)
    assert sorted(os.listdir(tmp_path / "new")) == names


@pytest.mark.parametrize(
    ("targets", "cause"),
    [
        ({"json": "."}, "is a folder"),
        ({"json": "new/"}, "is a folder"),
        ({"json": "file/out"}, "Not a directory"),
        ({"json": "x" * 300}, "too long"),
        ({"json": ""}, "name of a file"),
        ({"json": "--"}, "name of a file"),
        ({"json": "-", "html": "-"}, "both write"),
        ({"json": "a", "html": "./a"}, "both write"),
    ],
)
def test_a_target_that_cannot_be_written_is_refused(tmp_path, monkeypatch, targets, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=cause):
        Outputs("test", targets)
    assert os.listdir() == ["file"]


def test_the_engine_is_closed_when_the_log_fails(tmp_path):
    closed = []

    def events():
        try:
            yield CaseJudged("t", Completion("t:baseline:0", "baseline", Verdict("pass")))
        finally:
            closed.append(True)

    log, engine = ReportLog(tmp_path / "log"), events()
    log.path.unlink()
    log.path.mkdir()
    with pytest.raises(AdlcError, match="cannot write the log"):
        follow(engine, log)
    assert closed


def test_a_run_without_a_result_is_no_pass():
    with pytest.raises(AdlcError, match="without a result"):
        follow([Working("starting")])
