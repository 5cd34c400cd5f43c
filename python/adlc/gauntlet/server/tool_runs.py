"""Runs of `adlc test` on one tool: clean, and then with one fault planted.

Each fault has a run of its own, so that none can hide another or be mistaken for it.
"""

from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial

from adlc.config.settings import Settings
from adlc.engine.run import run
from adlc.gauntlet.server.habits import Habits, Observer
from adlc.gauntlet.server.request_sabotage import OF_REQUESTS
from adlc.gauntlet.server.sabotage import wrap_for
from adlc.gauntlet.server.saboteur import Plot
from adlc.gauntlet.server.step_sabotage import OF_SEVERAL_STEPS
from adlc.model.event import CaseJudged, Finished, Found
from adlc.model.finding import Finding
from adlc.model.gauntlet import MutationClass, Outcome, Ruling
from adlc.model.result import RunResult

# No sabotage kills or stalls the server, so these would be luck.
_UNRELATED = ("crash", "hang")
# These take starts of the server, and each can show only the fault that it sets off.
_SLOW = ("together", "full_disk", "kill", "restart", "corrupt_store")


@dataclass(frozen=True, slots=True)
class CleanRun:
    """`saw_change` is adlc's own view, which takes in databases and leaves out what is ignored."""

    result: RunResult
    habits: Habits
    saw_change: bool


def run_clean(settings: Settings, tool: str) -> CleanRun:
    habits, saw_change = Habits(), False
    events = run(_alone(settings, tool), partial(Observer, tool=tool, habits=habits))
    with closing(events):
        for event in events:
            saw_change |= isinstance(event, CaseJudged) and bool(event.completion.changes)
    assert isinstance(event, Finished)
    return CleanRun(event.result, habits, saw_change)


def run_sabotaged(settings: Settings, plot: Plot, clean: RunResult) -> Ruling:
    # What a model proposed in the clean run is saved. It is not asked about a sabotaged tool.
    model = settings.model if settings.model and settings.model.saved.exists() else None
    settings = replace(settings, model=model and replace(model, url=None))
    own = OF_SEVERAL_STEPS[plot.kind].strategy if plot.kind in OF_SEVERAL_STEPS else None
    if own in settings.without:
        return ruling(
            plot.kind, plot.tool, "escaped", f"--without leaves out {own}, which triggers it"
        )
    others = (name for name in _SLOW if name != own)
    settings = replace(settings, without=(*settings.without, *others))
    known = {finding.id for finding in clean.findings}
    new: list[Finding] = []
    with closing(run(_alone(settings, plot.tool), wrap_for(plot))) as events:
        for event in events:
            if isinstance(event, Found) and _is_news(event.finding, known):
                new.append(event.finding)
                # A finding is never taken back, so the rest could not change the ruling.
                if event.finding.fails(strict=settings.strict):
                    break
    if plot.deed is None:
        # adlc neither moves nor fails a request that it was told to ignore.
        if plot.kind in OF_REQUESTS and (rules := _ignored_by_rule(plot, clean)):
            why = f"no case triggered it, since the run ignored {rules}"
            return ruling(plot.kind, plot.tool, "escaped", why)
        return ruling(plot.kind, plot.tool, "inconclusive", "no case triggered the fault")
    if new:
        return replace(
            ruling(plot.kind, plot.tool, "caught"),
            caught_by=tuple(finding.id for finding in new),
            witness=plot.deed,
            fails_build=any(finding.fails(strict=settings.strict) for finding in new),
        )
    assert isinstance(event, Finished)
    why = "; ".join(_excuses(settings, plot, clean, event.result)) or "no check noticed the fault"
    return replace(ruling(plot.kind, plot.tool, "escaped", why), witness=plot.deed)


def ruling(kind: MutationClass, tool: str, outcome: Outcome, note: str | None = None) -> Ruling:
    return Ruling(id=f"{tool}:{kind}", mutation_class=kind, target=tool, outcome=outcome, note=note)


def _alone(settings: Settings, tool: str) -> Settings:
    return replace(
        settings,
        tools=(tool,),
        jobs=1,
        shard=None,
        findings=None,
        min_exercised=None,
        max_time=None,
    )


def _is_news(finding: Finding, known: set[str]) -> bool:
    return finding.id not in known and finding.accepted is None and finding.check not in _UNRELATED


def _ignored_by_rule(plot: Plot, result: RunResult) -> str:
    notes = [note for note in result.ignored if "ignore rule" in note]
    if plot.kind in OF_REQUESTS:
        # One for each rule, since a route differs with every argument.
        notes = [
            *{n.rpartition(" rule ")[2]: n for n in notes if n.startswith("request:")}.values()
        ]
    return "; ".join(notes[:3])


def _excuses(settings: Settings, plot: Plot, clean: RunResult, result: RunResult) -> list[str]:
    """What in the run, or in its settings, may have let the fault through."""
    excuses = [plot.excuse] if plot.excuse else []
    if accepted := [finding.id for finding in result.findings if finding.accepted is not None]:
        excuses.append(f"the settings accept {', '.join(accepted[:3])}")
    if old := [f.id for f in clean.findings if f.accepted is None]:
        excuses.append(f"the clean run already has {', '.join(old[:3])}")
    if rules := _ignored_by_rule(plot, result):
        excuses.append(f"the run ignored {rules}")
    if plot.kind is MutationClass.WRITES_LATE and not rules:
        excuses.append(f"the run waits {settings.settle * 1000:g} ms for late writes (--settle)")
    if result.having("untested") and not clean.having("untested"):
        excuses.append(
            "the tool was only reported as untested; a --spec that expects its change would "
            "make that a finding"
        )
    if result.doubts or result.having("inconclusive"):
        excuses.append("the run could not judge, which gives exit 3, but it named no fault")
    return excuses
