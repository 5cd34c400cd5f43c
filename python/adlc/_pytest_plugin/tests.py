"""A server's tools as one parametrized test function, and a tool's result as its outcome."""

import os
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pytest

from adlc._pytest_plugin.runs import Runs
from adlc._pytest_plugin.settings import settings_for
from adlc.lab.target import shared_state
from adlc.model.errors import AdlcError, InputError
from adlc.model.result import RunResult, ToolResult
from adlc.model.text import printable
from adlc.pytest_plugin import FindingWarning, UntestedWarning
from adlc.report.terminal import describe_finding, describe_run, describe_tool

_HAS_CAUTIONED = pytest.StashKey[bool]()


def tests_of(
    file: str | None,
    specs: Sequence[object] | None,
    command: Sequence[object],
    options: Mapping[str, object],
) -> Callable[..., None]:
    folder = Path(os.path.abspath(file)).parent if file else Path.cwd()
    try:
        if sys.getfilesystemencoding() != "utf-8":
            raise InputError("adlc needs file names in UTF-8; set PYTHONUTF8=1")
        runs = Runs(settings_for(folder, specs, command, options))
    except (AdlcError, OSError) as error:
        # An error while collecting would keep every other test of the suite from running.
        return _collected(_failing(error), ["start"])

    def test(tool: str, request: pytest.FixtureRequest) -> None:
        if runs.caution and not request.config.stash.get(_HAS_CAUTIONED, False):
            request.config.stash[_HAS_CAUTIONED] = True
            if terminal := request.config.pluginmanager.get_plugin("terminalreporter"):
                with request.getfixturevalue("capsys").disabled():
                    terminal.write_line(f"\nadlc: {runs.caution}")
        try:
            failure = _failure(runs, tool, request, is_owed=specs is not None)
        except AdlcError as error:
            failure = _said(error)
        if failure:
            pytest.fail(failure, pytrace=False)

    return _collected(test, runs.tools)


def _collected(test: Callable[..., None], tools: Sequence[str]) -> Callable[..., None]:
    # Under any name, since tests that are silently not collected would pass for ever.
    test.__test__ = True  # type: ignore[attr-defined]
    ids = [printable(tool, 200) for tool in tools]
    pytest.mark.parametrize("tool", tools, ids=ids)(test)
    return test


def _failing(error: Exception) -> Callable[..., None]:
    def test(tool: str) -> None:
        pytest.fail(_said(error), pytrace=False)

    return test


def _said(error: Exception) -> str:
    return "adlc: " + printable(str(error), keep="\n")


def _failure(runs: Runs, tool: str, request: pytest.FixtureRequest, *, is_owed: bool) -> str | None:
    """What the tool's test fails with. Otherwise it passes, or is skipped from here."""
    company = _company(runs, request)
    if tool in runs.skipped:
        own = runs.skipped[tool]
        if company and (other := next((n for n in company if n not in runs.skipped), None)):
            runs.result_for(other, company)
    else:
        own, whole = runs.result_for(tool, company)
        if failure := _fault(own, whole, request):
            return failure
        if own.status == "exercised":
            return None
    if is_owed and own.status == "untested":
        return describe_tool(own)
    if shortfall := runs.shortfall():
        return f"{describe_tool(own)}\n\n{shortfall}"
    if own.status == "untested":
        _warn(UntestedWarning(describe_tool(own)), request)
    pytest.skip(printable(f"{tool} is {own.status}: {own.reason}", 500))


def _fault(own: ToolResult, whole: RunResult, request: pytest.FixtureRequest) -> str | None:
    reported = {tool.name for tool in whole.tools if not tool.announced}
    # The server's start, a tool that it announces later, or one in a setup has no test of its own.
    findings = tuple(f for f in whole.findings if f.tool == own.name or f.tool not in reported)
    # A doubt belongs to no one tool, so it fails every test of its run.
    part = replace(whole, tools=(own,), findings=findings, shard=None)
    if part.status == "fail" or part.doubts or own.status == "inconclusive":
        return describe_run(part)
    for finding in findings:
        if finding.accepted is None:
            _warn(FindingWarning(describe_finding(finding)), request)
    return None


def _company(runs: Runs, request: pytest.FixtureRequest) -> list[str]:
    """The tools whose tests this process is sure to run. An xdist worker is sure of none."""
    workers = getattr(request.config, "workerinput", {}).get("workercount", 1)
    if workers > 1:
        if shared := shared_state(runs.settings):
            raise InputError(f"pytest-xdist's workers would share {shared}. Run this with -n 0")
        return []
    return [
        str(item.callspec.params["tool"])
        for item in request.session.items
        if isinstance(item, pytest.Function) and item.function is request.function
    ]


def _warn(warning: Warning, request: pytest.FixtureRequest) -> None:
    """At the user's file, since a line of adlc's own would tell them nothing."""
    warnings.warn_explicit(warning, type(warning), str(request.path), 0)
