"""One run of `adlc test`: it hands out tasks, and adds up what comes back."""

import hashlib
import json
import math
import time
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from adlc.config.settings import Settings
from adlc.engine import advice, tasks
from adlc.engine.bystanders import Bystanders
from adlc.engine.examination import Examination
from adlc.engine.hints import in_whole_run
from adlc.engine.judge import Suspect
from adlc.engine.listing import ToolList
from adlc.engine.pool import Pool, processors
from adlc.engine.real_files import RealFiles, RealFilesChanged
from adlc.engine.saved import save, without_secrets
from adlc.engine.selection import select
from adlc.engine.spending import Allowance, Sharing, left_out
from adlc.engine.steps.related import Related
from adlc.engine.surroundings import surroundings
from adlc.engine.triage import Attempt, Confirmed, Triage
from adlc.guess.tool import ToolProfile
from adlc.lab.announcements import Announced
from adlc.lab.lab import Lab
from adlc.lab.state import Notes
from adlc.lab.target import Learned, Target, Wrap, shared_state
from adlc.model.descriptions import Descriptions
from adlc.model.errors import AdlcError, InputError, ServerError
from adlc.model.event import CaseJudged, Caution, Event, Finished, Found, Started, ToolFinished
from adlc.model.finding import Finding
from adlc.model.footprint import Effects
from adlc.model.ignore import as_rule
from adlc.model.result import (
    GIVEN_SECRET,
    RESOURCE,
    RunResult,
    ServerIdentity,
    ToolResult,
    by_credential,
    server_effects,
)
from adlc.model.text import counted, printable

_NOT_REACHED = "the run was cut short before its cases had run"
# Tasks are taken in this order.
_CONFIRM, _SEED, _FIRST_PASS, _SECOND_PASS = range(4)
# So many findings make it worth starting one more server to trace them.
_WORTH_A_START = 8


def run(settings: Settings, wrap: Wrap | None = None) -> Generator[Event, None, None]:
    """Test a server. Close the generator to stop it and remove the arena."""
    yield from Run(settings, wrap).events()


class Run:
    """`result` can be asked for at any time. `reports` are files that adlc writes meanwhile."""

    def __init__(
        self, settings: Settings, wrap: Wrap | None = None, reports: Sequence[str | Path] = ()
    ) -> None:
        self._began = time.monotonic()
        self._target = target = Target.of(settings, wrap)
        self._settings = settings
        if (settings.jobs or 1) > 1 and (shared := shared_state(settings)):
            raise InputError(f"--jobs {settings.jobs}: the jobs would share {shared}. Use --jobs 1")
        if settings.model and not target.confinement.confines:
            raise ServerError(
                "a model's proposals are run only under confinement, even with --unconfined, and "
                "this server cannot be confined. Leave out --model-url, --model and --proposals"
            )
        # A `wrap` lives in this process, so its run cannot be handed to others.
        self._pool = Pool(partial(Lab, target), is_inline=wrap is not None)
        self._triage = Triage(target.checks, self._confirm)
        self._real_files = RealFiles(target, reports)
        self._server = ServerIdentity("", "", "")
        self._notes, self._doubts = Notes(), list[str]()
        # Of every tool in the order of the report, how far it has come.
        self._tools: dict[str, ToolResult | None] = {}
        self._cases: dict[str, Counter[str]] = {}
        self._listed: dict[str, ToolProfile] = {}
        self._descriptions: dict[str, Descriptions] = {}
        self._logins: set[tuple[str, str]] = set()
        self._announced: set[str] = set()
        self._unfinished: set[str] = set()
        self._related: dict[str, Related] = {}
        self._bystanders, self._flags = Bystanders(), dict[str, str]()
        self._held_back: list[Examination] = []
        self._waiting: list[Examination] = []
        self._sharing: dict[str, Sharing] = {}
        self._spared: dict[str, int] = {}
        self._slow: set[str] = set()
        self._finished: list[Examination] = []
        self._causes: set[str] = set()
        self._searches, self._first_passes, self._has_new_tasks = 0, 0, False

    @property
    def has_started(self) -> bool:
        return bool(self._tools)

    @property
    def _left_out(self) -> list[str]:
        named = self._settings.tools
        return sorted(
            it.name
            for it in self._listed.values()
            if named and it.name not in named and not it.is_resource
        )

    def events(self) -> Generator[Event, None, None]:
        limit, why = self._settings.max_time, None
        deadline = None if limit is None else self._began + limit
        yield from map(Caution, filter(None, [self._real_files.warning]))
        try:
            with self._pool as pool:
                pool.grow(1)
                self._submit(_SEED, tasks.list_tools)
                # Stopping the servers may bring new suspects or tools, and so new servers to stop.
                while self._has_new_tasks:
                    for message in pool.messages(deadline):
                        yield from self._take(message)
                    self._has_new_tasks = False
                    pool.submit_to_each(
                        partial(tasks.perform, self._notes.bookkeeping, tasks.finish)
                    )
                    for message in pool.messages(deadline):
                        yield from self._take(message)
                    while self._notes.is_restless and self._finished:
                        self._submit(_SECOND_PASS, tasks.trace_late, self._finished.pop())
                yield from self._locate(deadline)
        except TimeoutError:
            why = f"by --max-time, after {limit:g} s"
        except RealFilesChanged:
            why = "because the server changed real files"
        yield Finished(self.result(why))

    def result(self, cut_short: str | None = None) -> RunResult:
        """`cut_short` says why, if the run has not ended by itself."""
        triage, doubts, unseen = self._triage, [*self._doubts], [*self._notes.unseen]
        for severity, text in triage.mysteries():
            is_grave = severity == "error" or self._settings.strict
            (doubts if is_grave else unseen).append(text if is_grave else f"why {text}")
        if cut_short:
            doubts.insert(0, f"The run was cut short {cut_short.rstrip('.')}.{self._left()}")
        settings, used = self._settings, self._notes.used_replies
        if not (cut_short or settings.shard):
            idle = (reply for reply in map(str, settings.replies) if reply not in used)
            unseen += (f"any request that fits {reply} of [[replies]]" for reply in idle)
        unseen += advice.about_idle_arguments(self._notes.idle_arguments)
        unseen += left_out(self._spared, [*self._slow])
        rank = {name: number for number, name in enumerate(self._tools)}
        findings = sorted(
            triage.findings.values(),
            key=lambda it: (rank.get(it.tool, -1), triage.order.get(it.id, ()), it.id),
        )
        both, target = tuple(map(self._tool_result, self._tools)), self._target
        effects = server_effects(self._notes.own_effects, self._notes.other_effects, both)
        resources = tuple(it for it in both if it.name.startswith(RESOURCE))
        for it in (it for it in resources if it.status in ("untested", "inconclusive")):
            (unseen if it.status == "untested" else doubts).append(f"{it.name}: {it.reason}")
        own = {it.shape for it in self._notes.own_effects}
        stray = Effects.of(it for it in effects if it.shape not in own)
        tools = tuple(
            in_whole_run(it, findings, effects, stray, is_sure=not doubts)
            for it in both
            if not it.name.startswith(RESOURCE)
        )
        return RunResult(
            server=replace(self._server, effects=effects if target.is_watched else None),
            confinement=self._target.confinement.name,
            tools=tools,
            resources=resources,
            is_sealed=target.is_sealed,
            credentials=self._credentials() if target.is_sealed else None,
            left_out=tuple(self._left_out),
            findings=(*self._real_files.findings(), *findings),
            ignored=tuple(sorted(self._notes.ignored)),
            unseen=(*target.blind_spots(self._notes.unbounded), *sorted(unseen)),
            doubts=tuple(dict.fromkeys(doubts)),
            strict=self._settings.strict,
            shard=self._settings.shard,
            min_exercised=self._settings.min_exercised,
            cut_short=cut_short is not None,
        )

    def _credentials(self) -> dict[str, tuple[str, ...]]:
        launch = (*self._settings.command, *self._settings.env.values())
        given = [GIVEN_SECRET] if any(GIVEN_SECRET in it for it in launch) else []
        sent = [(GIVEN_SECRET, host) for host in self._notes.secret_hosts]
        return by_credential([*sent, *((f"~/{it}", host) for it, host in self._logins)], given)

    def _take(self, message: Any) -> Iterator[Event]:
        match message:
            case CaseJudged():
                self._cases[message.tool][message.completion.strategy] += 1
                yield message
            case Notes():
                self._notes.add(message)
                self._real_files.check()
            case Learned():
                # The other workers are forked later.
                vars(self._target.learned).update(vars(message))
            case ToolList():
                yield from self._start(message)
            case Announced():
                new = tuple(tool for tool in message.tools if tool.name not in self._listed)
                yield from self._add_tools(new, message._replace(tools=new))
            case tasks.Described():
                self._descriptions = {**message.tools, **self._descriptions}
            case tasks.Seeded():
                self._seeded(message)
            case Examination():
                yield from self._examined(message)
            case ToolResult():
                self._tools[message.name] = message
            case Suspect():
                self._triage.add(message)
            case Confirmed():
                yield from map(self._found, self._triage.settle(message))
            case tasks.Doubt():
                self._doubts.append(message.text)
            case _:
                self._real_files.check()
                yield message

    def _start(self, listed: ToolList) -> Iterator[Event]:
        """One start comes first. It fails once if the server is broken, and lets a launcher such
        as npx install it before several try to."""
        target, settings, self._server = self._target, self._settings, listed.server
        self._around = surroundings(target, listed)
        skipped = list(self._add_tools(listed.tools, None))
        if left := len(self._left_out):
            self._notes.unseen[f"{counted(left, 'tool')} that --tool (`tools`) leaves out"] = None
        yield Started(
            listed.server,
            target.confinement.name,
            tuple(it for it in self._tools if not it.startswith(RESOURCE)),
        )
        yield from map(Caution, filter(None, [target.caution]))
        yield from skipped
        # Jobs spend much of their time waiting for a server that goes on after its handshake.
        usual = processors() + target.learned.lingers
        jobs = settings.jobs or (1 if listed.may_meet_itself else usual)
        self._pool.grow(min(jobs, len(self._unfinished)))

    def _add_tools(self, tools: Sequence[ToolProfile], news: Announced | None) -> Iterator[Event]:
        selection = select(tools, self._target, are_new=news is not None)
        self._listed |= {tool.name: tool for tool in tools}
        self._announced |= set(selection.reported if news else ())
        for name in selection.reported:
            self._tools[name], self._cases[name] = selection.skipped.get(name), Counter()
            if name in selection.skipped:
                yield ToolFinished(self._tool_result(name))
            else:
                self._unfinished.add(name)
        if self._unfinished.intersection(selection.reported):
            self._searches += 1
            self._submit(_SEED, tasks.find_seeds, selection, news)

    def _seeded(self, seeded: tasks.Seeded) -> None:
        if seeded.seeds:
            # The smallest go first, so that a run that is cut short has reached the most tools.
            rank = _FIRST_PASS + len(str(seeded.seeds[0].tool.declared.schema)) / 1e9
            allowance = Allowance(None if self._settings.thorough else len(self._tools))
            self._submit(rank, tasks.examine, Examination(seeded.seeds, self._around, allowance))
            self._first_passes += 1
        else:
            self._searches -= 1
            self._related |= seeded.related
            self._flags |= seeded.flags
            if not self._bystanders.calls:
                self._bystanders = seeded.bystanders
            self._release()

    def _examined(self, examination: Examination) -> Iterator[Event]:
        name = examination.tool.name
        is_first_pass = self._tools[name] is None
        self._tools[name] = examination.result(self._target)
        self._logins |= examination.conduct.logins
        self._slow |= {name} if examination.allowance.has_cut else set()
        if is_first_pass:
            self._first_passes -= 1
            self._held_back.append(examination)
            self._release()
        else:
            self._spared[name] = len(examination.spared)
            self._sharing[name].add(name, examination.shown)
            self._release()
            self._unfinished.remove(name)
            self._finished.append(examination)
            yield ToolFinished(self._tool_result(name))

    def _release(self) -> None:
        """Second passes, once all have had their first. Leaders go first, and then the longest."""
        if self._held_back and not (self._searches or self._first_passes):
            treatments = {it.tool.name: it.treatments for it in self._held_back}
            sharing = Sharing(treatments, has_room_for_all=self._settings.thorough)
            self._sharing |= dict.fromkeys(treatments, sharing)
            self._waiting, self._held_back = [*self._waiting, *self._held_back], []
        for examination in [*self._waiting]:
            name = examination.tool.name
            if (evidence := self._sharing[name].evidence_for(name)) is None:
                continue
            self._waiting.remove(examination)
            examination.related, examination.evidence = self._related.get(name, Related()), evidence
            examination.bystanders, examination.flags = self._bystanders, self._flags
            lead = self._sharing[name].is_needed(name) / 2 + examination.size / 1e6
            self._submit(_SECOND_PASS - lead, tasks.examine, examination)

    def _locate(self, deadline: float | None) -> Iterator[Event]:
        """The run is whole by now, so neither a failure nor the deadline cuts it short."""
        findings = [] if self._target.wrap else [*self._triage.findings.values()]
        findings.sort(key=lambda it: it.tool)
        share = max(_WORTH_A_START, math.ceil(len(findings) / self._pool.size))
        for at in range(0, len(findings), share):
            self._pool.submit(partial(tasks.locate, findings[at : at + share]))
        with suppress(TimeoutError, AdlcError):
            for message in self._pool.messages(deadline):
                if isinstance(message, Finding):
                    self._keep(message)
                else:
                    yield message

    def _confirm(self, attempt: Attempt) -> None:
        self._submit(
            _CONFIRM + attempt.is_known / 2, tasks.confirm, attempt, {*self._triage.findings}
        )

    def _submit(self, rank: float, *task: Any) -> None:
        self._has_new_tasks = True
        self._pool.submit(partial(tasks.perform, self._notes.bookkeeping, *task), rank)

    def _found(self, finding: Finding) -> Found:
        is_new = finding.accepted is None and finding.cause not in self._causes
        self._causes |= {finding.cause} if is_new else set()
        return Found(self._keep(without_secrets(finding)), is_new)

    def _keep(self, finding: Finding) -> Finding:
        try:
            # A replay makes too few calls to tell bookkeeping for itself.
            rules = {it.rule for it in self._notes.bookkeeping if not it.only_makes_store}
            rules -= {*map(as_rule, finding.paths)}
            ignore = (*self._settings.ignore, *sorted(rules))
            finding = save(finding, replace(self._settings, ignore=ignore))
        except OSError as error:
            self._notes.unseen[f"findings could not be saved for replay: {error.strerror}"] = None
        self._triage.findings[finding.id] = finding
        return finding

    def _tool_result(self, name: str) -> ToolResult:
        result = self._tools[name] or ToolResult(name, "untested", reason=_NOT_REACHED)
        declared = self._listed[name].declared
        return replace(
            result,
            strategies=dict(self._cases[name]),
            announced=name in self._announced,
            effects=(result.effects or Effects()) if self._target.is_watched else None,
            hints={k: v for k, v in sorted(declared.annotations.items()) if type(v) is bool},
            takes_any_path=name in self._notes.unbounded,
            descriptions=self._descriptions.get(name),
            digests={
                "description": _digest(declared.description),
                "schema": _digest(declared.schema),
            },
        )

    def _left(self) -> str:
        """What a run that is cut short has not done."""
        begun = sum(self._tools[name] is not None for name in self._unfinished)
        suspects = sorted({f"{it.check} in {it.tool}" for it in self._triage.unconfirmed()})
        parts = [
            (len(self._unfinished) - begun, "tool", "not reached"),
            (begun, "tool", "only partly tested"),
            (len(suspects), "suspicion", f"not confirmed ({printable(', '.join(suspects), 300)})"),
        ]
        left = [f"{counted(number, noun)} {state}" for number, noun, state in parts if number]
        rest = "the final check for late writes" if self._tools else "everything"
        return f" Left: {'; '.join(left) or rest}."


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:12]
