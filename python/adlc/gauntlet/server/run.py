"""The whole gauntlet of a server: which faults fit which tool, and what became of each."""

import time
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing, nullcontext
from functools import partial
from typing import Any

from adlc.config.settings import Settings
from adlc.engine.listing import listing
from adlc.engine.pool import Emit, Pool, processors
from adlc.gauntlet.server.bystanders import bystanders
from adlc.gauntlet.server.request_sabotage import OF_REQUESTS, unfit_for
from adlc.gauntlet.server.sabotage import SABOTEURS
from adlc.gauntlet.server.saboteur import Plot
from adlc.gauntlet.server.step_sabotage import OF_SEVERAL_STEPS
from adlc.gauntlet.server.tool_runs import CleanRun, ruling, run_clean, run_sabotaged
from adlc.gauntlet.server.write_sabotage import OF_WRITES, unfit_writes
from adlc.guess.previews import previews
from adlc.guess.tool import ToolProfile
from adlc.lab.target import shared_state
from adlc.model.errors import AdlcError, InputError
from adlc.model.gauntlet import GauntletResult, MutationClass, Ruling
from adlc.model.text import counted

_OF_WRITERS = (MutationClass.DOES_NOTHING, MutationClass.FAILS_BUT_WRITES)

Tell = Callable[[str], object]


def run_server_gauntlet(settings: Settings, tell: Tell = lambda _: None) -> GauntletResult:
    """Plant each fault in each tool, `settings.jobs` at a time. `tell` hears of the progress."""
    return _Gauntlet(settings, tell).run()


class _Gauntlet:
    def __init__(self, settings: Settings, tell: Tell) -> None:
        self._settings, self._tell = settings, tell
        self._began = time.monotonic()
        self._rulings: list[Ruling] = []
        self._plots: list[Plot] = []
        self._left_out: dict[str, list[str]] = {}
        self._doubts: list[str] = []
        self._is_cut_short = False

    def run(self) -> GauntletResult:
        listed, selection = listing(self._settings)
        profiles = {tool.name: tool for tool in listed.tools}
        # A run spends part of its time waiting for late writes.
        usual = 1 if listed.may_meet_itself else processors() + 1
        self._jobs = 1 if shared_state(self._settings) else self._settings.jobs or usual
        if listed.caution:
            self._tell(listed.caution)
        tools = selection.reported
        if others := [name for name in profiles if name not in tools]:
            self._left_out["Left out by --tool or --shard"] = others
        clean = self._run_clean([name for name in tools if name not in selection.skipped])
        victims = bystanders(self._settings, {p for c in clean.values() for p in c.habits.touched})
        self._sends_requests = any(c.habits.requests.sends for c in clean.values())
        for name in tools:
            if name in selection.skipped:
                why = f"the tool is never called: {selection.skipped[name].reason}"
                self._rulings += [ruling(k, name, "escaped", why) for k in _likely(profiles[name])]
            elif name in clean:
                self._plan(profiles[name], clean[name], victims)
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
            cut_short=self._is_cut_short,
        )

    def _run_clean(self, tools: Sequence[str]) -> dict[str, CleanRun]:
        self._tell(f"Testing {counted(len(tools), 'tool')} without sabotage")
        jobs = {tool: partial(run_clean, self._settings, tool) for tool in tools}
        runs = {}
        with closing(self._completed(jobs)) as outcomes:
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

    def _plan(self, tool: ToolProfile, clean: CleanRun, victims: tuple[str, ...]) -> None:
        name, habits = tool.name, clean.habits
        if habits.success is None and not habits.requests.does_work:
            why = "never triggered: no call to the tool worked. Give a working call with --spec"
            self._rulings += [ruling(kind, name, "inconclusive", why) for kind in _likely(tool)]
            return
        unfit = _unfit_for(tool, clean, victims) | unfit_for(tool, habits.requests)
        unfit |= _unfit_steps(tool, clean, self._settings.without)
        unfit |= unfit_writes(tool, habits.requests.successes, clean.result)
        told = (
            why
            for k, why in unfit.items()
            if why and (self._sends_requests or k not in OF_REQUESTS)
        )
        for why in dict.fromkeys(told):
            self._left_out.setdefault(why, []).append(name)
        for kind in (kind for kind in SABOTEURS if kind not in unfit):
            if habits.success is None and SABOTEURS[kind].needs_success:
                why = "never triggered: the tool rejected the stand-in's answers. Add [[replies]]"
                self._rulings.append(ruling(kind, name, "inconclusive", why))
            else:
                success, requests = habits.success or {}, habits.requests
                self._plots.append(
                    Plot(kind, name, success, victims, requests.in_route, tool, requests.successes)
                )

    def _run_sabotaged(self, clean: dict[str, CleanRun]) -> None:
        jobs = {
            (plot.kind, plot.tool): partial(
                run_sabotaged, self._settings, plot, clean[plot.tool].result
            )
            for plot in self._plots
        }
        with closing(self._completed(jobs)) as outcomes:
            for number, ((kind, tool), outcome) in enumerate(outcomes, 1):
                if isinstance(outcome, AdlcError):
                    self._doubts.append(f"the run with {tool}:{kind} stopped: {outcome}")
                    outcome = ruling(kind, tool, "inconclusive", "the run stopped")
                self._rulings.append(outcome)
                self._tell(f"[{number}/{len(jobs)}] {outcome.id}: {outcome.outcome}")

    def _completed(
        self, jobs: Mapping[Any, Callable[[], object]]
    ) -> Generator[tuple[Any, Any], None, None]:
        """Each job's key with its value or its error, as it ends."""
        limit, left = self._settings.max_time, len(jobs)
        with Pool(nullcontext) as pool:
            pool.grow(min(self._jobs, left))
            for key, job in jobs.items():
                pool.submit(partial(_do, key, job))
            try:
                for ended in pool.messages(limit and self._began + limit):
                    left -= 1
                    yield ended
            except TimeoutError:
                self._is_cut_short = True
                self._doubts.append(f"--max-time cut it short, with {counted(left, 'run')} left")


def _do(key: object, job: Callable[[], object], _: object, emit: Emit) -> None:
    try:
        value = job()
    except AdlcError as error:
        value = error
    emit((key, value))


def _unfit_for(
    tool: ToolProfile, clean: CleanRun, victims: tuple[str, ...]
) -> dict[MutationClass, str]:
    """The faults of files that do not fit, and why."""
    # A reader that appends to a log owes no change; a writer behind an ignore rule does.
    writes = tool.writes is not False and (
        clean.saw_change or bool(tool.writes and clean.habits.changes_files)
    )
    unfit: dict[MutationClass, str] = {}
    if not writes:
        why = (
            "DoesNothing, FailsButWrites and DropsTail were not tried on tools that change no "
            "file or row"
        )
        unfit = dict.fromkeys((*_OF_WRITERS, MutationClass.DROPS_TAIL), why)
    elif not clean.habits.stores_text:
        why = "DropsTail was not tried on tools that write no text to a file"
        unfit[MutationClass.DROPS_TAIL] = why
    if not victims:
        why = "DeletesBystander was not tried, since the fixture has no file for it to delete"
        unfit[MutationClass.DELETES_BYSTANDER] = why
    return unfit


def _unfit_steps(
    tool: ToolProfile, clean: CleanRun, without: Sequence[str]
) -> dict[MutationClass, str]:
    """The same for faults of several steps. One that is beside the point needs no reason."""
    made, found = clean.result.tools[0].strategies, clean.result.findings
    is_asked = {
        MutationClass.IGNORES_PREVIEW: any(previews(tool, {})) or "dry_run" in made,
        MutationClass.REPEATS_EFFECT: tool.is_idempotent,
    }
    unfit: dict[MutationClass, str] = {}
    for kind, saboteur in OF_SEVERAL_STEPS.items():
        name, fits = saboteur.strategy, getattr(clean.habits, saboteur.needs)
        if tool.writes is False or not (fits and is_asked.get(kind, True)):
            unfit[kind] = ""
        elif name not in made and name not in without:
            unfit[kind] = f"{kind} was not tried on tools for which adlc makes no `{name}` case"
        elif any((it.check, it.strategy) == (saboteur.check, name) for it in found):
            unfit[kind] = f"{kind} was not tried on tools that have that fault already"
    return unfit


def _likely(tool: ToolProfile) -> list[MutationClass]:
    """The faults that fit a tool which was never seen at work."""
    unfit = (
        MutationClass.DROPS_TAIL,
        *OF_REQUESTS,
        *OF_WRITES,
        *OF_SEVERAL_STEPS,
        *(() if tool.writes else _OF_WRITERS),
    )
    return [kind for kind in SABOTEURS if kind not in unfit]
