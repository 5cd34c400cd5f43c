"""JUnit XML: a test for each tool, or for each defendant."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from adlc.model.comparison import Comparison
from adlc.model.footprint import LIMIT
from adlc.model.gauntlet import GauntletResult
from adlc.model.result import RunResult, ToolResult
from adlc.model.text import printable
from adlc.report import excerpts
from adlc.report.comparison import describe_difference
from adlc.report.footprints import SERVER
from adlc.report.rulings import describe_ruling
from adlc.report.terminal import (
    describe_finding,
    describe_server,
    describe_tool,
    doubts_of,
    verdict_of,
)

_COUNTED = {"failures": "failure", "errors": "error", "skipped": "skipped"}


def render(result: RunResult | GauntletResult | Comparison) -> str:
    if isinstance(result, Comparison):
        name, tests = "adlc.compare", list(_comparison_tests(result))
        facts = {"old": describe_server(result.old), "new": describe_server(result.new)}
        notes = [*(f"not compared: {note}" for note in result.unseen), LIMIT]
    elif isinstance(result, RunResult):
        name, tests = "adlc.test", list(_tool_tests(result))
        facts = {
            "verdict": verdict_of(result),
            "server": describe_server(result.server),
            "confinement": result.confinement,
        }
        notes = [f"ignored: {note}" for note in result.ignored]
        notes += [f"not seen: {note}" for note in result.unseen]
    else:
        name, tests = f"adlc.gauntlet.{result.prosecutor}", list(_defendant_tests(result))
        facts, notes = {}, list(result.notes)
    if doubts := list(result.doubts) if isinstance(result, Comparison) else doubts_of(result):
        # Skipped tests alone would look green.
        tests.append(_test("(the run)"))
        _mark(tests[-1], "error", "inconclusive", doubts[0], "\n".join(doubts))
    for test in tests:
        test.set("classname", name)

    counts = {
        key: str(sum(t.find(tag) is not None for t in tests)) for key, tag in _COUNTED.items()
    }
    suite = Element("testsuite", {"name": name, "tests": str(len(tests)), **counts})
    properties = SubElement(suite, "properties")
    for key, value in {"status": result.status, "summary": result.summary, **facts}.items():
        SubElement(properties, "property", name=key, value=printable(value, 500))
    suite.extend(tests)
    _output(suite, "\n".join(excerpts.some(notes, 200)))
    totals = {key: suite.attrib[key] for key in ("tests", "failures", "errors")}
    root = Element("testsuites", {"name": "adlc", **totals})
    root.append(suite)
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _tool_tests(result: RunResult) -> Iterator[Element]:
    tools = {finding.tool: ToolResult(finding.tool, "exercised") for finding in result.findings}
    tools |= {tool.name: tool for tool in (*result.tools, *result.resources)}
    for name, tool in sorted(tools.items()):
        test = _test(name or SERVER)
        findings = [finding for finding in result.findings if finding.tool == name]
        failing = [finding for finding in findings if finding.fails(strict=result.strict)]
        if failing:
            message = "; ".join(dict.fromkeys(f"{f.check}: {f.meaning}" for f in failing))
            text = "\n\n".join(map(describe_finding, failing))
            _mark(test, "failure", failing[0].check, message, text)
        elif tool.status != "exercised":
            tag = "error" if tool.status == "inconclusive" else "skipped"
            message = tool.status + (f": {tool.reason}" if tool.reason else "")
            _mark(test, tag, tool.status, message, describe_tool(tool))
        _output(test, "\n\n".join(describe_finding(f) for f in findings if f not in failing))
        yield test


def _comparison_tests(result: Comparison) -> Iterator[Element]:
    groups = result.by_tool()
    for name in () if result.doubts and not groups else dict.fromkeys(("", *result.tools, *groups)):
        test, differences = _test(name or SERVER), groups.get(name, [])
        text = "\n".join(map(describe_difference, differences))
        if failing := [each for each in differences if each.fails]:
            message = "; ".join(f"{each.kind}: {each.text}" for each in failing[:5])
            _mark(test, "failure", "gained", message, text)
        else:
            _output(test, text)
        yield test


def _defendant_tests(result: GauntletResult) -> Iterator[Element]:
    for ruling in result.rulings:
        test, text = _test(ruling.id), describe_ruling(ruling)
        if ruling.outcome == "caught" or ruling.accepted is not None:
            _output(test, text)
        else:
            tag = "failure" if ruling.outcome == "escaped" else "skipped"
            message = f"{ruling.outcome}: {ruling.mutation_class.value} in {ruling.target}"
            _mark(test, tag, ruling.outcome, message, text)
        yield test


def _test(name: str) -> Element:
    return Element("testcase", name=printable(name, 200))


def _mark(test: Element, tag: str, kind: str, message: str, text: str) -> None:
    SubElement(test, tag, type=kind, message=printable(message, 500)).text = _lines(text)


def _output(parent: Element, text: str) -> None:
    if text:
        SubElement(parent, "system-out").text = _lines(text)


def _lines(text: str) -> str:
    return printable(text, keep="\n\t")
