"""Findings and results as a person reads them on a terminal."""

import json
from collections.abc import Sequence
from dataclasses import replace

from adlc.model.effect import StateChange
from adlc.model.finding import Finding
from adlc.model.gauntlet import GauntletResult
from adlc.model.ignore import as_rule
from adlc.model.place import steady
from adlc.model.records import masked
from adlc.model.result import RunResult, ServerIdentity, ToolResult
from adlc.model.stack import Frame
from adlc.model.text import counted, printable
from adlc.report import excerpts
from adlc.report.hints import hint_lines
from adlc.report.layout import (
    BLANK,
    COLOURS,
    WIDTH,
    Line,
    bullets,
    heading,
    outcome,
    plain,
    prose,
    row,
    verdict_word,
)
from adlc.report.reach import reach_lines
from adlc.report.stacks import by_line, own_place, stack_lines, title_of
from adlc.report.timelines import timeline_lines

_NOTES = 30
_COVERED = 10


def describe_finding(finding: Finding) -> str:
    """For files that are uploaded, so it has the places of the server's code but none of it."""
    places = tuple(Frame(it.path, it.line, it.function) for it in finding.stack)
    return plain(finding_lines(replace(finding, stack=places), has_source=False))


def describe_run(result: RunResult) -> str:
    return plain(run_lines(result))


def describe_tool(tool: ToolResult) -> str:
    """Why a tool was not exercised, and the spec to paste."""
    return plain(_tool_lines(tool, WIDTH))


def describe_server(server: ServerIdentity) -> str:
    title = " ".join(excerpts.name(part) for part in (server.name, server.version) if part)
    return title or "the server"


def describe_skipped(result: RunResult) -> list[str]:
    """One note for each reason."""
    names: dict[str | None, list[str]] = {}
    for tool in result.having("skipped"):
        names.setdefault(tool.reason, []).append(excerpts.name(tool.name))
    return [
        ", ".join(excerpts.some(group)) + (f": {reason}" if reason else "")
        for reason, group in names.items()
    ]


def describe_modes(result: RunResult) -> list[str]:
    return [
        f"{excerpts.name(tool)}, {excerpts.name(mode)}: {why}"
        for tool, mode, why in result.untested_modes
    ]


def verdict_of(result: RunResult | GauntletResult) -> str:
    """The word that starts the last line."""
    if isinstance(result, GauntletResult):
        return verdict_word(result.status, is_partial=result.is_partial)
    return verdict_word(
        result.status, is_partial=result.is_partial, has_warnings=result.has_warnings
    )


def doubts_of(result: RunResult | GauntletResult) -> list[str]:
    """What could not be judged. An inconclusive result always has something here."""
    if isinstance(result, GauntletResult):
        is_empty = result.status == "inconclusive" and not result.doubts
        return [*result.doubts, *["No defendant was caught, so nothing was proved."] * is_empty]
    doubts = ["\n".join(excerpts.lines(doubt, 24, 1_000)) for doubt in result.doubts]
    if undecided := [excerpts.name(tool.name) for tool in result.having("inconclusive")]:
        doubts.append(f"The cases of {', '.join(excerpts.some(undecided))} were inconclusive.")
    doubts += filter(None, [result.shortfall])
    if result.status == "inconclusive" and not doubts:
        doubts.append("No tool was exercised, so nothing was proved.")
    return doubts


def paths_key(finding: Finding) -> str:
    """The key that keeps an `[[accept]]` to what the finding is about now."""
    rules = [as_rule(path) for path in finding.paths[:_COVERED]]
    rules = [steady(rule) if rule.startswith(("~/", "{code}")) else masked(rule) for rule in rules]
    return printable(f"paths = {json.dumps([*dict.fromkeys(rules)], ensure_ascii=False)}", 600)


def finding_lines(finding: Finding, width: int = WIDTH, *, has_source: bool = True) -> list[Line]:
    case = finding.case
    title: Line = (
        (finding.severity, f"bold {COLOURS[finding.severity]}"),
        (f" {finding.check}", "bold"),
        (f": {printable(finding.meaning, 200)}", ""),
    )
    where: Line = (
        (excerpts.subject(finding), "bold"),
        (f", by {excerpts.name(case.strategy)}", ""),
    )
    exchange = [
        *row("call", [excerpts.call(case.call)], "cyan"),
        *row("reply", excerpts.reply(finding.reply) if finding.reply else ["(none)"]),
    ]
    steps = row("steps", timeline_lines(finding)) or [
        *row("setup", excerpts.some([excerpts.call(call) for call in case.setup])),
        *row("planted", excerpts.some(case.plants)),
        *(exchange if finding.tool else []),
    ]
    return [
        title,
        *row("tool", [where]),
        *steps,
        *row("meant", [printable(finding.meant, 700)] if finding.meant else [], "green"),
        *row("sent", excerpts.some(finding.sent, 6)),
        *row("did", excerpts.some(finding.touched, 6)),
        *row("seen", excerpts.ends(finding.detail) if finding.detail else []),
        *row("changed", _change_lines(finding.changes)),
        *row("records", _change_lines(finding.records)),
        *stack_lines(finding.stack, has_source=has_source),
        *row("cause", prose([printable(finding.advice, 2_000)], width)),
        *row("accepted", prose(excerpts.lines(finding.accepted or ""), width)),
        *row("id", [finding.id]),
        *row("replay", [printable(finding.replay)] if finding.replay else [], "bold"),
    ]


def run_lines(result: RunResult, width: int = WIDTH) -> list[Line]:
    problems = result.problems()
    lines = reach_lines(result, width)
    lines += [heading(counted(len(problems), "problem")), BLANK] if problems else []
    for group in (groups := by_line(problems)):
        lines += [heading(title_of(group)), BLANK] if len(groups) < len(problems) else []
        for number, (first, *others) in enumerate(group):
            lines += finding_lines(first, width, has_source=not number)
            lines += [*row("also in", _brief_lines(others, first)), BLANK]
    if example := next((it for it, *_ in problems if it.paths and it.replay), None):
        entry = f'[[accept]] with id = "{example.id}", {paths_key(example)} and a reason'
        lines += [((f"To accept a finding, add to adlc.toml an {entry}.", "dim"),), BLANK]
    for tool in result.having("inconclusive") + result.having("untested"):
        lines += [*_tool_lines(tool, width), BLANK]
    if any(tool.spec for tool in result.having("untested")):
        hint = "To test such a tool, correct its spec, save it as FILE and add --spec FILE."
        lines += [((hint, "dim"),), BLANK]

    lines += hint_lines(result, width)
    accepted = [
        f"{finding.id} in {excerpts.subject(finding)}: {finding.accepted}\n"
        f"covers: {', '.join(map(str, finding.changes[:_COVERED])) or finding.detail[:300]}"
        + ", and more"
        * (len(finding.changes) > _COVERED)
        for finding in result.findings
        if finding.accepted is not None
    ]
    lines += note_lines("Accepted", accepted, width)
    lines += note_lines("Skipped", describe_skipped(result), width)
    lines += note_lines("Modes not exercised", describe_modes(result), width)
    lines += note_lines("Ignored", result.ignored, width)
    lines += note_lines("Not seen", result.unseen, width)
    lines += note_lines("Could not judge", doubts_of(result), width)

    facts = [describe_server(result.server), counted(result.cases, "case")]
    if result.shard:
        facts.append("shard {}/{}".format(*result.shard))
    facts.append(f"confinement: {printable(result.confinement, 300)}")
    if result.has_warnings:
        lines.append((("Warnings fail the run only under --strict.", "dim"),))
    last = outcome(
        result.status,
        result.summary,
        is_partial=result.is_partial,
        has_warnings=result.has_warnings,
    )
    return [*lines, ((", ".join(facts), "dim"),), last]


def _change_lines(changes: Sequence[StateChange | str]) -> list[Line]:
    rows = (text.partition(" ") for text in excerpts.some(changes))
    return [((kind, COLOURS.get(kind, "")), (gap + path, "")) for kind, gap, path in rows]


def _brief_lines(findings: Sequence[Finding], first: Finding) -> list[Line]:
    subjects = [
        excerpts.subject(each)
        + (f", by {excerpts.name(each.strategy)}" if each.strategy != first.strategy else "")
        for each in findings
    ]
    column = max(map(len, subjects), default=0) + 2
    return [
        ((subject.ljust(column), ""), (it.id, "dim"), (f"  {own_place(it, first)}".rstrip(), ""))
        for subject, it in zip(subjects, findings, strict=True)
    ]


def _tool_lines(tool: ToolResult, width: int) -> list[Line]:
    return [
        ((tool.status, "bold magenta"), (f" {excerpts.name(tool.name)}", "bold")),
        *row("reason", prose(excerpts.lines(tool.reason or "", 8), width)),
        *row("spec", [excerpts.spec(tool.spec)] if tool.spec else [], "cyan"),
    ]


def note_lines(title: str, notes: Sequence[str], width: int) -> list[Line]:
    items = [prose(excerpts.lines(note, 24, 1_000), width + 7) for note in notes[:_NOTES]]
    if len(notes) > _NOTES:
        items.append([f"... and {len(notes) - _NOTES:,} more, which --json lists"])
    return bullets(title, items)
