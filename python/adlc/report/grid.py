"""The table at the heart of a page: tools by strategies, or targets by classes of sabotage."""

from collections import Counter
from dataclasses import dataclass, field

from adlc.model.gauntlet import GauntletResult, MutationClass, Ruling
from adlc.model.result import RunResult
from adlc.model.text import counted

# The worst comes first.
_TONES = {
    "escaped": "error",
    "inconclusive": "inconclusive",
    "accepted": "accepted",
    "caught": "pass",
}


@dataclass(frozen=True, slots=True)
class Cell:
    """`tone` is the worst that happened there, and `link` the anchor of its card."""

    text: str
    tone: str
    title: str
    link: str | None = None


@dataclass(frozen=True, slots=True)
class Row:
    name: str
    status: str
    cells: dict[str, Cell]


@dataclass(frozen=True, slots=True)
class Grid:
    """`anchors` has the anchor of each escape, by its id."""

    columns: tuple[str, ...]
    rows: tuple[Row, ...]
    anchors: dict[str, str] = field(default_factory=dict)


def run_grid(result: RunResult) -> Grid:
    rows = []
    for tool in (*result.tools, *result.resources):
        tone = "pass" if tool.status == "exercised" else "inconclusive"
        cells = {
            strategy: Cell(f"{cases:,}", tone, counted(cases, "case"))
            for strategy, cases in tool.strategies.items()
        }
        own = [finding for finding in result.findings if finding.tool == tool.name]
        # The worst comes last, and so takes the cell.
        for finding in sorted(own, key=lambda f: (f.accepted is None, f.severity == "error")):
            cases = f"{tool.strategies.get(finding.strategy) or '!'}"
            tone = finding.severity if finding.accepted is None else "accepted"
            cells[finding.strategy] = Cell(cases, tone, finding.check, finding.id)
        rows.append(Row(tool.name, tool.status, cells))
    uses = Counter(strategy for row in rows for strategy in row.cells)
    return Grid(tuple(sorted(uses, key=lambda s: (s != "baseline", -uses[s], s))), tuple(rows))


def gauntlet_grid(result: GauntletResult) -> Grid:
    anchors = {
        it.id: f"defendant-{n}" for n, it in enumerate(result.rulings) if _tone(it) == "error"
    }
    targets: dict[str, dict[str, list[Ruling]]] = {}
    for ruling in result.rulings:
        classes = targets.setdefault(ruling.target, {})
        classes.setdefault(ruling.mutation_class.value, []).append(ruling)
    rows = []
    for target, classes in targets.items():
        outcomes = [ruling.outcome for group in classes.values() for ruling in group]
        cells = {name: _ruling_cell(group, anchors) for name, group in classes.items()}
        rows.append(Row(target, f"{outcomes.count('caught')} of {len(outcomes)} caught", cells))
    used = {ruling.mutation_class for ruling in result.rulings}
    return Grid(tuple(each.value for each in MutationClass if each in used), tuple(rows), anchors)


def _ruling_cell(group: list[Ruling], anchors: dict[str, str]) -> Cell:
    worst = min(group, key=lambda ruling: [*_TONES.values()].index(_tone(ruling)))
    title = f"{worst.id}: {worst.outcome}"
    return Cell(str(len(group)), _tone(worst), title, anchors.get(worst.id))


def _tone(ruling: Ruling) -> str:
    return _TONES[ruling.outcome if ruling.accepted is None else "accepted"]
