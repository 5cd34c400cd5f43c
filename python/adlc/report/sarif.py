"""SARIF 2.1.0, in the shape that GitHub code scanning takes.

GitHub closes every alert that is missing from an upload, even if that run was inconclusive. A
result's fingerprint comes from its id, so the next complete run opens the same alerts again.
"""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from adlc import __version__
from adlc.checks.check import built_in
from adlc.model.finding import Finding
from adlc.model.gauntlet import GauntletResult, Ruling
from adlc.model.result import RunResult
from adlc.model.text import printable
from adlc.report import edits, excerpts
from adlc.report.rulings import describe_accepted, describe_ruling, describe_unproven
from adlc.report.sources import Sources
from adlc.report.terminal import describe_finding, doubts_of, verdict_of

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_Json = dict[str, Any]


def render(result: RunResult | GauntletResult, sources: Sequence[Path] = ()) -> str:
    """`sources` are files that may be the server's script."""
    where = Sources(sources)
    doubts = doubts_of(result)
    if isinstance(result, RunResult):
        own = {f.check: f for f in result.findings if f.check not in built_in()}
        rules = [
            *(_rule(n, c.severity, c.meaning, c.advice, c.security) for n, c in built_in().items()),
            *(
                _rule(n, f.severity, printable(f.meaning or n), printable(f.advice or n))
                for n, f in own.items()
            ),
        ]
        # GitHub ignores `suppressions`, so an accepted finding is a notice and not a result.
        results = [_finding(f, result.strict, where) for f in result.findings if f.accepted is None]
        facts = {"verdict": verdict_of(result), "confinement": printable(result.confinement, 300)}
        notices = _notices(result)
    else:
        advice = "Add a test that tells the sabotage from the original."
        rules = [_rule("escaped", "error", "deliberate sabotage passed the tests", advice)]
        results = [_escape(where, *group) for group in result.escapes()]
        facts = {"prosecutor": result.prosecutor}
        notices = [("note", note) for note in result.notes]
        notices += [("warning", describe_ruling(it)) for it in result.undecided]
        notices += [("note", f"Accepted: {note}") for note in describe_accepted(result)]
        notices += [("note", describe_unproven(result))] * bool(result.unproven)
    advice = "Nothing was proved. Remove the cause, and run adlc again."
    rules.append(_rule("inconclusive", "error", "adlc could not judge", advice))
    if doubts:
        # Dashboards show results alone, and none at all would look like a clean run.
        text = "\n".join(["adlc could not judge.", *doubts])
        results.append(_result("inconclusive", "error", "inconclusive", text, where.whole))
    invocation = {
        # GitHub refuses the whole file if this is false.
        "executionSuccessful": True,
        "toolExecutionNotifications": [
            {"level": level, "message": _message("\n".join(excerpts.lines(text)))}
            for level, text in [("error", doubt) for doubt in doubts] + notices
        ],
    }
    run: _Json = {
        "tool": {"driver": {"name": "adlc", "semanticVersion": __version__, "rules": rules}},
        "invocations": [invocation],
        "results": results,
        "properties": {"status": result.status, "summary": result.summary, **facts},
    }
    if isinstance(result, GauntletResult) and result.prosecutor == "tests":
        run["columnKind"] = "unicodeCodePoints"
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _rule(name: str, level: str, meaning: str, advice: str, score: float | None = None) -> _Json:
    """GitHub ranks a rule as a security alert by its `score`."""
    meaning = meaning[0].upper() + meaning[1:]
    security = {"tags": ["security"], "security-severity": str(score)}
    return {
        "id": name,
        "name": name.title().replace("_", ""),
        "shortDescription": {"text": meaning},
        "fullDescription": {"text": f"{meaning}. {advice}"},
        "help": {"text": advice},
        "defaultConfiguration": {"level": level},
        "properties": security if score else {"tags": ["reliability"]},
    }


def _finding(finding: Finding, strict: bool, where: Sources) -> _Json:
    level = "error" if finding.fails(strict=strict) else "warning"
    details = describe_finding(finding).partition("\n")[2]
    text = f"{excerpts.subject(finding)}: {printable(finding.meaning, 200)}.\n{details}"
    spots = [where.of_frame(frame) for frame in finding.stack] or [None]
    if not spots[0]:
        text += "\nNo line of this repository is known to be at fault."
    result = _result(finding.check, level, finding.id, text, spots[0] or where.whole)
    if spots[0]:
        result["relatedLocations"] = [
            {"id": depth, "physicalLocation": _place(spot), "message": _message("caller")}
            for depth, spot in enumerate(spots)
            if depth and spot
        ]
    tool = {"name": excerpts.name(finding.tool or "the server"), "kind": "function"}
    result["locations"][0]["logicalLocations"] = [tool]
    return result


def _escape(where: Sources, ruling: Ruling, *folded: Ruling) -> _Json:
    found = where.of_location(edits.place(ruling))
    spot = found or where.whole
    text = describe_ruling(ruling, *folded)
    result = _result("escaped", "error", printable(ruling.id, 200), text, spot)
    if found and ruling.excerpt and ruling.excerpt.span:
        top, left, bottom, right = ruling.excerpt.span
        region = {
            "startLine": top,
            "startColumn": left + 1,
            "endLine": bottom,
            "endColumn": right + 1,
        }
        result["locations"][0]["physicalLocation"]["region"] = region
    return result


def _place(spot: tuple[str, int]) -> _Json:
    return {
        "artifactLocation": {"uri": quote(spot[0].encode(errors="replace"))},
        "region": {"startLine": spot[1]},
    }


def _result(rule: str, level: str, identity: str, text: str, spot: tuple[str, int]) -> _Json:
    # GitHub tells alerts apart by this one key, and would otherwise fold those on one line.
    line_hash = hashlib.sha256(identity.encode()).hexdigest()[:16]
    return {
        "ruleId": rule,
        "level": level,
        "message": _message(text),
        "locations": [{"physicalLocation": _place(spot)}],
        "partialFingerprints": {"adlcId/v1": identity, "primaryLocationLineHash": f"{line_hash}:1"},
    }


def _notices(result: RunResult) -> list[tuple[str, str]]:
    levels = {"untested": "warning", "skipped": "note"}
    return [
        *(
            (levels[tool.status], f"{excerpts.name(tool.name)} is {tool.status}: {tool.reason}")
            for tool in result.tools
            if tool.status in levels
        ),
        *(
            ("note", f"Accepted: {finding.id} in {excerpts.subject(finding)}: {finding.accepted}")
            for finding in result.findings
            if finding.accepted is not None
        ),
        *(("note", f"Ignored: {note}") for note in result.ignored),
        *(("note", f"Not seen: {note}") for note in result.unseen),
    ]


def _message(text: str) -> _Json:
    """In a message `{0}` is a placeholder and `[a](b)` a link, so neither may come from outside."""
    return {"text": text.replace("{", "{{").replace("}", "}}").replace("](", "] (")}
