"""One self-contained page, with no script and nothing fetched."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from adlc import __version__
from adlc.model.effect import RowChange, StateChange
from adlc.model.gauntlet import GauntletResult
from adlc.model.result import RunResult
from adlc.model.text import printable, visible
from adlc.report import edits, excerpts, hints, rulings, stacks
from adlc.report.footprints import listed, rows_of
from adlc.report.grid import gauntlet_grid, run_grid
from adlc.report.reach import legend_of, reach_of
from adlc.report.terminal import (
    describe_modes,
    describe_server,
    describe_skipped,
    doubts_of,
    verdict_of,
)
from adlc.report.timelines import timeline_lines

_MAX_TEXT = 20_000
_MAX_CHANGES = 60
_MAX_LEVELS = 12


@dataclass(frozen=True, slots=True)
class _Branch:
    """A row of the changed tree. A folder that only leads to changes has no `kind`."""

    depth: int
    name: str
    kind: str = ""


def templates_of(*packages: str) -> Environment:
    """Theirs, and the frame and the style of every report."""
    return Environment(
        loader=ChoiceLoader([*map(PackageLoader, (*packages, "adlc.report"))]),
        autoescape=True,
        finalize=_inert,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def render(result: RunResult | GauntletResult) -> str:
    templates = templates_of()
    templates.globals |= {
        "excerpts": excerpts,
        "edits": edits,
        "wording": rulings,
        "describe_skipped": describe_skipped,
        "describe_modes": describe_modes,
        "tree": _tree,
        "timeline_lines": timeline_lines,
        "footprints": rows_of,
        "reach_of": reach_of,
        "legend_of": legend_of,
        "listed_names": listed,
        "hints": hints,
        "stacks": stacks,
        "visible": visible,
        "describe_server": describe_server,
    }
    page, grid = (
        ("run", run_grid(result))
        if isinstance(result, RunResult)
        else ("gauntlet", gauntlet_grid(result))
    )
    return templates.get_template(f"{page}.html").render(
        result=result,
        grid=grid,
        doubts=doubts_of(result),
        outcome=verdict_of(result),
        version=__version__,
    )


def _inert(value: object) -> object:
    """Every value on the page passes through here before it is escaped."""
    return value if isinstance(value, Markup) else printable(str(value), _MAX_TEXT, keep="\n")


def _tree(changes: Sequence[StateChange]) -> Iterator[_Branch]:
    def parts(change: StateChange) -> list[str]:
        probe = [f"{change.probe}:"] if isinstance(change, RowChange) else []
        return [*probe, *change.path.split("/", _MAX_LEVELS)]

    shown = sorted(changes[:_MAX_CHANGES], key=parts)
    # The folders that lead to every change take one row.
    stem = _shared(*(parts(change)[:-2] for change in shown))
    above: Sequence[str] = []
    for change in shown:
        *folders, name = parts(change)
        folders[:stem] = ["/".join(folders[:stem])] if stem else []
        for depth in range(_shared(folders, above), len(folders)):
            yield _Branch(depth, printable(folders[depth], 200) + "/")
        yield _Branch(len(folders), printable(name, 200), change.kind)
        above = [*folders, name]
    if len(changes) > _MAX_CHANGES:
        yield _Branch(0, f"... and {len(changes) - _MAX_CHANGES:,} more")


def _shared(*paths: Sequence[str]) -> int:
    """How many leading components all of them have in common."""
    levels = [len(set(names)) == 1 for names in zip(*paths, strict=False)]
    return [*levels, False].index(False)
