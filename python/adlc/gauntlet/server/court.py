"""The whole gauntlet of a server: which faults fit which tool, and what became of each."""

from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial

from adlc.config.settings import Settings
from adlc.engine.jobs import shared_state
from adlc.engine.nature import Nature
from adlc.engine.observation import Notes
from adlc.engine.selection import select
from adlc.engine.server import Launcher
from adlc.engine.session import Session
from adlc.gauntlet.server.bystanders import bystanders
from adlc.gauntlet.server.hearing import CleanRun, ruling, run_clean, run_sabotaged
from adlc.gauntlet.server.sabotage import SABOTEURS, Plot
from adlc.gauntlet.server.workers import completed
from adlc.model.errors import AdlcError, InputError
from adlc.model.gauntlet import GauntletResult, MutationClass, Ruling
from adlc.model.text import counted

_OF_WRITERS = (MutationClass.DOES_NOTHING, MutationClass.FAILS_BUT_WRITES)

Tell = Callable[[str], object]


def run_server_gauntlet(settings: Settings, tell: Tell = lambda _: None) -> GauntletResult:
    """Plant each fault in each tool, `settings.jobs` at a time. `tell` hears of the progress."""
    return _Court(settings, tell).sit()


class _Court:
    def __init__(self, settings: Settings, tell: Tell) -> None:
        self._settings, self._tell = settings, tell
        self._jobs = 1 if shared_state(settings) else settings.jobs
        self._rulings: list[Ruling] = []
        self._plots: list[Plot] = []
        self._left_out: dict[str, list[str]] = {}
        self._doubts: list[str] = []

    def sit(self) -> GauntletResult:
        natures = {nature.name: nature for nature in _list_tools(self._settings)}
        selection = select(list(natures.values()), self._settings)
        tools = selection.reported
        if others := [name for name in natures if name not in tools]:
            self._left_out["Not on trial, by --tool or --shard"] = others
        clean = self._run_clean([name for name in tools if name not in selection.skipped])
        victims = bystanders(self._settings, {p for c in clean.values() for p in c.habits.touched})
        for name in tools:
            if name in selection.skipped:
                why = f"the tool is never called: {selection.skipped[name]}"
                self._rulings += [ruling(k, name, "escaped", why) for k in _likely(natures[name])]
            elif name in clean:
                self._charge(natures[name], clean[name], victims)
        self._run_sabotaged(clean)
        kinds = list(SABOTEURS)
        self._rulings.sort(key=lambda r: (tools.index(r.target), kinds.index(r.mutation_class)))
        notes = [f"{why}: {', '.join(names)}" for why, names in self._left_out.items()]
        if found := sum(len(run.result.findings) for run in clean.values()):
            notes.append(f"The clean run has {counted(found, 'finding')}; `adlc test` shows them")
        return GauntletResult(
            prosecutor="server",
            rulings=tuple(self._rulings),
            notes=tuple(notes),
            doubts=tuple(self._doubts),
        )

    def _run_clean(self, tools: Sequence[str]) -> dict[str, CleanRun]:
        self._tell(f"Testing {counted(len(tools), 'tool')} without sabotage")
        jobs = {tool: partial(run_clean, self._settings, tool) for tool in tools}
        runs = {}
        with closing(completed(jobs, self._jobs)) as outcomes:
            for tool, outcome in outcomes:
                if isinstance(outcome, InputError):
                    raise outcome
                if isinstance(outcome, AdlcError):
                    self._doubts.append(f"the clean run of {tool} stopped: {outcome}")
                    continue
                runs[tool] = outcome
                unjudged = [each.reason for each in outcome.result.having("inconclusive")]
                for doubt in (*outcome.result.doubts, *unjudged):
                    self._doubts.append(f"the clean run of {tool} could not judge: {doubt}")
        return runs

    def _charge(self, nature: Nature, clean: CleanRun, victims: tuple[str, ...]) -> None:
        name, habits = nature.name, clean.habits
        if habits.success is None:
            why = "it never fired: no call to the tool worked. Give it one with --spec"
            self._rulings += [ruling(kind, name, "inconclusive", why) for kind in _likely(nature)]
            return
        # A reader that appends to a log owes no change; a writer behind an ignore rule does.
        writes = nature.writes is not False and (
            clean.saw_change or bool(nature.writes and habits.changes_files)
        )
        unfit: dict[MutationClass, str] = {}
        if not writes:
            why = "DoesNothing, FailsButWrites and DropsTail fit no tool that changed nothing"
            unfit = dict.fromkeys((*_OF_WRITERS, MutationClass.DROPS_TAIL), why)
        elif not habits.stores_text:
            unfit[MutationClass.DROPS_TAIL] = "DropsTail fits no tool that put no text in a file"
        if not victims:
            why = "DeletesBystander finds no file to delete in the fixture"
            unfit[MutationClass.DELETES_BYSTANDER] = why
        for why in dict.fromkeys(unfit.values()):
            self._left_out.setdefault(why, []).append(name)
        self._plots += [Plot(k, name, habits.success, victims) for k in SABOTEURS if k not in unfit]

    def _run_sabotaged(self, clean: dict[str, CleanRun]) -> None:
        jobs = {
            (plot.kind, plot.tool): partial(
                run_sabotaged, self._settings, plot, clean[plot.tool].result
            )
            for plot in self._plots
        }
        with closing(completed(jobs, self._jobs)) as outcomes:
            for number, ((kind, tool), outcome) in enumerate(outcomes, 1):
                if isinstance(outcome, AdlcError):
                    self._doubts.append(f"the run with {tool}:{kind} stopped: {outcome}")
                    outcome = ruling(kind, tool, "inconclusive", "the run stopped")
                self._rulings.append(outcome)
                self._tell(f"[{number}/{len(jobs)}] {outcome.id}: {outcome.outcome}")


def _list_tools(settings: Settings) -> list[Nature]:
    with Session(Launcher.of(settings), Notes()) as session:
        return session.server.natures()


def _likely(nature: Nature) -> list[MutationClass]:
    """The faults that fit a tool which was never seen at work."""
    unfit = (MutationClass.DROPS_TAIL, *(() if nature.writes else _OF_WRITERS))
    return [kind for kind in SABOTEURS if kind not in unfit]
