"""What a worker can be asked to do with its server, and the messages that it answers with."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from adlc.engine import advice
from adlc.engine.bystanders import Bystanders, find_bystanders
from adlc.engine.confirm import Confirmer
from adlc.engine.examination import Examination
from adlc.engine.judge import Suspect, failures, finding_of
from adlc.engine.late_writes import LateWriteTracer
from adlc.engine.listing import ToolList
from adlc.engine.locate import located
from adlc.engine.pool import Emit
from adlc.engine.seeds.flags import failure_flags
from adlc.engine.seeds.gather import gather
from adlc.engine.seeds.programs import about_stand_ins
from adlc.engine.seeds.seeder import Seeder
from adlc.engine.selection import Selection
from adlc.engine.steps.related import Related, related_tools
from adlc.engine.triage import Attempt, Confirmed
from adlc.guess.files import purpose
from adlc.guess.seeds.seed import Seed
from adlc.guess.tool import ToolProfile
from adlc.lab.announcements import Announced
from adlc.lab.bookkeeping import Mark
from adlc.lab.lab import Lab
from adlc.lab.session import BETWEEN_CALLS
from adlc.lab.state import Notes
from adlc.llm.proposals import Proposals
from adlc.model.case import STOPPING
from adlc.model.descriptions import Descriptions, descriptions_of
from adlc.model.effect import outlines
from adlc.model.errors import ProbeError
from adlc.model.event import Working
from adlc.model.finding import Finding
from adlc.model.place import Place
from adlc.model.step import Call

_LISTED = 5


class Seeded(NamedTuple):
    """The seeds of one tool. With none, the search is over, and each tool has its relations."""

    seeds: list[Seed]
    related: Mapping[str, Related] = {}
    bystanders: Bystanders = Bystanders()
    flags: Mapping[str, str] = {}


class Doubt(NamedTuple):
    text: str


class Described(NamedTuple):
    """By tool, without secrets or the paths of an arena, which only a worker knows."""

    tools: Mapping[str, Descriptions]


def perform(bookkeeping: set[Mark], task: Callable[..., None], *given: Any) -> None:
    """Run a task with what all workers have learned, and send what this one saw on the side."""
    lab, emit = given[-2:]
    lab.target.learned.bookkeeping.update(bookkeeping)
    task(*given)
    lab.tools.listen()
    news, lab.tools.news = lab.tools.news, []
    lab.leave_nothing()
    lab.require_room()
    described = (_described(lab, it.tools) for it in news)
    for message in (*_suspects_aside(lab), *described, *news, lab.all_notes()):
        emit(message)


def list_tools(lab: Lab, emit: Emit) -> None:
    listed = ToolList.by(lab)
    lab.learn()
    emit(lab.target.learned)
    emit(_described(lab, listed.tools))
    emit(listed)


def find_seeds(selection: Selection, announced: Announced | None, lab: Lab, emit: Emit) -> None:
    target, settings, proposals = lab.target, lab.target.settings, None
    if settings.model:
        relative = target.takes_relative_paths
        proposals = Proposals(
            settings.model, settings.start_timeout, emit, takes_relative_paths=relative
        )
    lab.keep_spare()
    prelude = _prelude(announced, lab) if announced else ()
    seeder = Seeder(lab, selection.usable, emit, prelude)
    found: list[Seed] = []
    for seeds in gather(seeder, settings.seeds, selection.chosen, selection.reported, proposals):
        found += seeds
        if marks := target.learned.bookkeeping:
            emit(Notes(bookkeeping=marks.copy()))
        emit(Seeded(seeds))
    best, remembers = [it for it in seeder.best if not it.uses_browser], seeder.has_memory
    related = related_tools(lab, best, selection.chosen, remembers) if settings.has_steps else {}
    emit(Seeded([], related, find_bystanders(lab, best, remembers), failure_flags(lab, best)))
    works = any(not seed.failure for seed in found)
    lab.notes.unseen |= dict.fromkeys(advice.about_apis(found))
    lab.notes.unseen |= dict.fromkeys(about_stand_ins(found))
    lab.notes.unseen |= dict.fromkeys(advice.about_specs(found, lab.hidden))
    if proposals:
        lab.notes.unseen |= dict.fromkeys(proposals.unseen)
    last_words = "" if works or announced or settings.shard else lab.last_words()
    if last_words:
        emit(Doubt(f"no call to the server worked; {last_words}"))
    if proposals and proposals.doubt:
        emit(Doubt(proposals.doubt))
    if target.learned.takes_root:
        emit(target.learned)
    lab.tools.listen(ask=True)


def examine(examination: Examination, lab: Lab, emit: Emit) -> None:
    lab.keep_spare()
    emit(Working("testing", examination.tool.name))
    examination.run(lab, emit)
    emit(examination)


def trace_late(examination: Examination, lab: Lab, emit: Emit) -> None:
    examination.trace_late(lab)
    emit(examination.result(lab.target))


def confirm(attempt: Attempt, known: Collection[str], lab: Lab, emit: Emit) -> None:
    suspect, first = attempt.suspect, attempt.suspect.finding
    lab.keep_spare()
    emit(Working("confirming a finding", first.tool if first else None))
    confirmer = Confirmer(lab, first, suspect.reuse) if first else None
    needs_fresh = not attempt.is_known or (confirmer and confirmer.server_remembers)
    if confirmer and attempt.is_explained and not confirmer.once_quiet():
        emit(Confirmed(attempt.number))
    elif confirmer and (found := (not needs_fresh and confirmer.again()) or confirmer.alone()):
        remembers = confirmer.server_remembers
        emit(Confirmed(attempt.number, (found,), is_alone=True, server_remembers=remembers))
    elif suspect.outlines and all(map(_is_log, suspect.outlines)):
        # No one call writes it, so a timer does.
        emit(Confirmed(attempt.number, explained=suspect.outlines))
    elif not attempt.may_dig or (first and first.case.is_timeline):
        emit(Confirmed(attempt.number))
    elif (tracer := LateWriteTracer(lab, suspect, known)).run():
        emit(Confirmed(attempt.number, tuple(tracer.findings), frozenset(tracer.explained)))
    else:
        found = confirmer.after_earlier(suspect) if confirmer else None
        emit(Confirmed(attempt.number, (*tracer.findings, *filter(None, [found]))))


def finish(lab: Lab, emit: Emit) -> None:
    try:
        lab.finish()
    except ProbeError as error:
        emit(Doubt(f"the final check for late writes failed: {error}"))


def locate(findings: Sequence[Finding], lab: Lab, emit: Emit) -> None:
    emit(Working("finding the lines"))
    for finding in located(findings, lab.target):
        emit(finding)


def _described(lab: Lab, tools: Iterable[ToolProfile]) -> Described:
    declared = (tool.declared for tool in tools)
    return Described(
        {it.name: descriptions_of(it.description, it.schema, lab.hidden) for it in declared}
    )


def _is_log(place: str) -> bool:
    return Place(place).is_beyond_arena and purpose(place) == "log"


def _prelude(announced: Announced, lab: Lab) -> tuple[Call, ...]:
    """The calls after which a new process lists the tools too."""
    lab.afresh()
    for case in (None, *announced.causes):
        with suppress(ProbeError):
            if case:
                lab.run(case)
        if lab.lists_now(announced.tools[0].name):
            return (*case.setup, case.call) if case else ()
    return ()


def _suspects_aside(lab: Lab) -> list[Suspect]:
    checks = [check for check in lab.target.checks.values() if check.judges_start_and_stop]
    suspects: dict[object, Suspect] = {}
    while lab.asides:
        seen, history, age = lab.asides.popleft()
        if seen.case is BETWEEN_CALLS:
            places = outlines(seen.effects)
            suspects.setdefault(places, Suspect(None, places, history, age=age))
            continue
        found = list(failures(seen, checks))
        if seen.case is STOPPING and not found:
            for place in sorted(outlines(seen.changes))[:_LISTED]:
                lab.notes.ignored[f"{place}, which the server changes as it ends"] = None
        for failure in found:
            finding, places = finding_of(lab, failure), outlines(failure.effects)
            suspects.setdefault(finding.id, Suspect(finding, places, history))
    return list(suspects.values())
