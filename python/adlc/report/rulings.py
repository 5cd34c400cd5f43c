"""A gauntlet's rulings as a person reads them on a terminal."""

from collections.abc import Sequence
from itertools import groupby

from adlc.model.gauntlet import Gap, GauntletResult, Ruling
from adlc.model.text import counted, printable
from adlc.report import edits, excerpts
from adlc.report.layout import BLANK, COLOURS, WIDTH, Line, heading, outcome, plain, prose, row
from adlc.report.terminal import doubts_of, note_lines

_HEADINGS: dict[Gap | None, tuple[str, str]] = {
    "unchecked": ("Not checked", "a test's call gives a different result, but no test checks it"),
    "other_input": (
        "Needs another input",
        "the tests run the line, but none of their inputs shows the difference",
    ),
    "unreached": ("Not run", "no test runs the line"),
    "input_class": ("Untried input", "no test passes this class of input"),
    None: ("", ""),
}
_FOLDED = 8
_EDITED = 6


def sections(result: GauntletResult) -> list[tuple[str, str, list[tuple[Ruling, ...]]]]:
    """The escapes of each gap, with its title and its meaning. Only a suite's have those."""
    by_gap = groupby(result.escapes(), lambda group: group[0].gap)
    return [(*_HEADINGS[gap], list(groups)) for gap, groups in by_gap]


def describe_ruling(ruling: Ruling, *folded: Ruling) -> str:
    return plain(_ruling_lines(ruling, folded, WIDTH))


def describe_accepted(result: GauntletResult) -> list[str]:
    """One note for each reason."""
    ids: dict[str | None, list[str]] = {}
    for ruling in result.accepted:
        ids.setdefault(ruling.accepted, []).append(ruling.id)
    return [
        f"{counted(len(group), 'defendant')}: {reason}\n{', '.join(excerpts.some(group, 3))}"
        for reason, group in ids.items()
    ]


def describe_unproven(result: GauntletResult) -> str:
    number = counted(len(result.unproven), "defendant")
    return f"{number} survived, but may be harmless: no input was found that shows a difference"


def how_to_accept(result: GauntletResult) -> str:
    if result.prosecutor != "tests" or not (escapes := result.escapes()):
        return ""
    entry = f'[[accept]] with id = "{printable(escapes[0][0].id, 200)}" and a reason'
    return f"To accept an escape, add to adlc.toml an {entry}."


def gauntlet_lines(
    result: GauntletResult, width: int = WIDTH, *, list_unproven: bool = False
) -> list[Line]:
    lines: list[Line] = []
    for title, meaning, groups in sections(result):
        lines += [heading(f"{title} ({len(groups):,})", meaning), BLANK] if title else []
        for first, *folded in groups:
            lines += [*_ruling_lines(first, folded, width), BLANK]
    if hint := how_to_accept(result):
        lines += [((hint, "dim"),), BLANK]
    if result.unproven:
        hint = "" if list_unproven else "; --list-unproven shows each in full, with its id"
        lines.append(heading("Unproven", describe_unproven(result) + hint))
        for ruling in result.unproven:
            lines += _ruling_lines(ruling, (), width) if list_unproven else [_unproven_line(ruling)]
        lines.append(BLANK)
    undecided = [f"{it.id}: {it.note}" if it.note else it.id for it in result.undecided]
    caught = result.having("caught")
    remarks = [f"{ruling.id}: {ruling.note}" for ruling in caught if ruling.note]
    lenient = [ruling.id for ruling in caught if ruling.fails_build is False]
    lines += note_lines("Accepted", describe_accepted(result), width)
    lines += note_lines("Inconclusive", undecided, width)
    lines += note_lines("Caught, with a remark", remarks, width)
    lines += note_lines("Caught, but would not fail the build", [", ".join(lenient)], width)
    lines += note_lines("Notes", result.notes, width)
    lines += note_lines("Could not judge", doubts_of(result), width)
    return [*lines, outcome(result.status, result.summary, is_partial=result.is_partial)]


def _ruling_lines(ruling: Ruling, folded: Sequence[Ruling], width: int) -> list[Line]:
    kind = ruling.mutation_class.value
    title: Line = (
        (ruling.outcome, f"bold {COLOURS[ruling.outcome]}"),
        *heading(f" {printable(ruling.id, 200)}", "" if kind in ruling.id else kind),
    )
    target = ruling.target + (f" at {edits.place(ruling)}" if ruling.location else "")
    lines = [
        title,
        *row("target", [printable(target, 500)]),
        *row("edit", _edit_lines(ruling)),
        *row("by", excerpts.some(ruling.caught_by)),
        *row("witness", excerpts.lines(ruling.witness) if ruling.witness else []),
        *row("note", prose(excerpts.lines(ruling.note or ""), width)),
        *row("accepted", prose(excerpts.lines(ruling.accepted or ""), width)),
        *row("also", excerpts.some([each.id for each in folded], _FOLDED)),
    ]
    if ruling.test:
        # Source is there to be pasted, so it is neither indented nor cut at any likely size.
        source = excerpts.lines(ruling.test, 200, 20_000)
        where = f"in {printable(ruling.test_file, 200)}, " if ruling.test_file else ""
        lines += row("test", [f"{where}this would catch {'them all' if folded else 'it'}:"])
        lines += [BLANK, *(((text, "cyan"),) for text in source)]
    return lines


def _edit_lines(ruling: Ruling) -> list[Line]:
    sides = zip("-+", ("red", "green"), edits.difference(ruling) or (), strict=False)
    return [
        ((f"{sign} {line}", colour),)
        for sign, colour, text in sides
        for line in excerpts.lines(text, _EDITED, 200)
    ]


def _unproven_line(ruling: Ruling) -> Line:
    """The last clause of its note says why there is no witness."""
    fault, _, reason = (ruling.note or "").rpartition("; ")
    return (
        (f"  {printable(edits.place(ruling), 200)}  ", "bold"),
        (edits.in_brief(ruling) or printable(fault, 300), ""),
        (f"  {printable(reason, 200)}", "dim"),
    )
