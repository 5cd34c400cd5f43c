"""One run of `adlc test`: find seeds, run the cases, confirm what failed."""

import re
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace

from adlc.config.settings import Settings
from adlc.engine.blame import Inquiry
from adlc.engine.confirm import Bench
from adlc.engine.examination import Examination, Record, Suspect
from adlc.engine.nature import Nature
from adlc.engine.observation import Notes, Stray
from adlc.engine.saved import save
from adlc.engine.seeds.gather import gather
from adlc.engine.seeds.seed import Seed
from adlc.engine.seeds.seeder import Seeder
from adlc.engine.selection import select
from adlc.engine.server import Launcher, Wrap
from adlc.engine.session import Session
from adlc.model.checks import CHECKS
from adlc.model.errors import ProbeError
from adlc.model.event import Event, Finished, Found, Started, ToolFinished, Working
from adlc.model.finding import Finding
from adlc.model.result import RunResult, ServerIdentity, ToolResult
from adlc.model.trial import Trial

_SQL = re.compile(r"sql|database|postgres", re.I)


def run(settings: Settings, wrap: Wrap | None = None) -> Generator[Event, None, None]:
    """Test a server. Close the generator to stop it and remove the arena."""
    # A `wrap` lives in this process, so its run cannot be handed to others.
    if settings.jobs > 1 and wrap is None:
        from adlc.engine.jobs import run_jobs

        yield from run_jobs(settings, run)
    else:
        yield from _Run(Launcher.of(settings, wrap)).events()


class _Run:
    def __init__(self, launcher: Launcher) -> None:
        self._launcher, self._settings = launcher, launcher.settings
        self._notes = Notes()
        self._tools: list[ToolResult] = []
        self._suspects: list[Suspect] = []
        self._baselines: list[Trial] = []
        self._findings: dict[str, Finding] = {}
        self._doubts: list[str] = []
        self._proposals = None
        if self._settings.model:
            from adlc.engine.proposals import Proposals

            self._proposals = Proposals(launcher, self._notes, self._doubts)

    def events(self) -> Iterator[Event]:
        with Session(self._launcher, self._notes) as session:
            info = session.server.info
            server = ServerIdentity(info.name, info.version, info.protocol)
            natures = session.server.natures()
            self._notes.unseen.update(dict.fromkeys(session.server.client.notes))
            yield from self._test(session, server, natures)
            try:
                session.settle()
            except ProbeError as error:
                self._doubts.append(f"the last look at the arena failed: {error}")
        bench = Bench(self._launcher, {nature.name: nature for nature in natures}, self._notes)
        yield from self._confirm(bench, session.stray)
        yield Finished(
            RunResult(
                server=server,
                confinement=self._launcher.confinement,
                tools=tuple(self._tools),
                findings=tuple(self._findings.values()),
                ignored=tuple(self._notes.ignored),
                unseen=(*self._launcher.blind_spots(), *self._notes.unseen),
                doubts=tuple(self._doubts),
                strict=self._settings.strict,
                shard=self._settings.shard,
            )
        )

    def _test(
        self, session: Session, server: ServerIdentity, natures: Sequence[Nature]
    ) -> Iterator[Event]:
        selection = select(natures, self._settings)
        yield Started(server, self._launcher.confinement, selection.reported)
        seeder = Seeder(session, selection.usable)
        # Every shard seeds every tool, so that all find the same seeds.
        seeds = yield from gather(seeder, self._launcher, selection.chosen)
        knows_sql = bool(self._settings.postgres) or any(
            _SQL.search(text)
            for text in (server.name, *(f"{n.name} {n.tool.description}" for n in natures))
        )
        for name in selection.reported:
            if name in selection.skipped:
                result = ToolResult(name, "skipped", reason=selection.skipped[name])
            else:
                if self._proposals:
                    yield from self._proposals.seed(seeder, seeds[name])
                yield Working("testing", name)
                record = Record()
                for seed in seeds[name]:
                    known = seeder.known_after(seed)
                    uses_sql = knows_sql or seed.changes_rows
                    examination = Examination(session, seed, known, record, knows_sql=uses_sql)
                    yield from examination.run()
                    if self._proposals:
                        yield from self._proposals.cases(seeder, session, examination, seed)
                    self._baselines.append(seed.trial)
                    seed.nature.schema.forget()
                self._suspects += record.suspects.values()
                result = _result(name, seeds[name], record)
            self._tools.append(result)
            yield ToolFinished(result)
        works = any(not seed.failure for own in seeds.values() for seed in own)
        if not works and (last_words := session.hidden(session.server.last_words())):
            self._doubts.append(f"no call to the server worked; {last_words}")

    def _confirm(self, bench: Bench, stray: Stray | None) -> Iterator[Event]:
        unexplained: list[Suspect] = []
        inquiry: Inquiry | None = None
        for suspect in self._suspects:
            paths = suspect.suspicion.paths
            if suspect.id in self._findings or (inquiry and inquiry.explains(paths)):
                continue
            yield Working("confirming a finding", suspect.trial.call.tool)
            if finding := bench.confirm(suspect.suspicion.check, suspect.trial):
                yield self._found(finding)
                continue
            unexplained.append(suspect)
            # One late write lands in many cases, so it is traced before they are all retried.
            if paths and suspect.suspicion.check != "read_escape" and inquiry is None:
                inquiry = Inquiry(bench, paths, self._findings, suspect.suspicion.check)
                yield from self._trace(inquiry, suspect.history)
        if stray and not (inquiry and inquiry.explains(stray.paths)):
            yield from self._trace_stray(bench, stray)
        # What a server once read, it may keep and show again in any later reply.
        leaks = any(finding.check == "read_escape" for finding in self._findings.values())
        unexplained = [
            suspect
            for suspect in unexplained
            if not (inquiry and inquiry.explains(suspect.suspicion.paths))
            and not (leaks and suspect.suspicion.check == "read_escape")
        ]
        for suspect in unexplained[:10]:
            check, trial = suspect.suspicion.check, suspect.trial
            text = (
                f"{trial.call.tool} ({trial.strategy}) failed {check} once, but not when the case "
                f"was run alone: {suspect.suspicion.detail[:300]}"
            )
            if CHECKS[check].severity == "error" or self._settings.strict:
                self._doubts.append(text)
            else:
                self._notes.unseen[f"the cause of this: {text}"] = None

    def _trace(self, inquiry: Inquiry, history: Sequence[Trial]) -> Iterator[Event]:
        yield Working("tracing a late change")
        yield from map(self._found, inquiry.run(self._baselines, history))

    def _trace_stray(self, bench: Bench, stray: Stray) -> Iterator[Event]:
        inquiry = Inquiry(bench, stray.paths, self._findings)
        yield from self._trace(inquiry, stray.history)
        if not inquiry.explains(stray.paths):
            shown = ", ".join(map(str, stray.changes[:3]))
            self._doubts.append(
                f"the arena changed between calls ({shown}), and no case does that when run "
                "alone. Raise --settle, or --ignore the path if the server writes it unasked"
            )

    def _found(self, finding: Finding) -> Found:
        finding = replace(finding, accepted=self._settings.accept.get(finding.id))
        try:
            finding = save(finding, self._settings)
        except OSError as error:
            self._notes.unseen[f"findings could not be saved for replay: {error.strerror}"] = None
        self._findings[finding.id] = finding
        return Found(finding)


def _result(name: str, seeds: Sequence[Seed], record: Record) -> ToolResult:
    cases = dict(record.cases)
    if record.doubt:
        return ToolResult(name, "inconclusive", cases, record.doubt)
    if any(not seed.failure for seed in seeds):
        return ToolResult(name, "exercised", cases)
    return ToolResult(name, "untested", cases, seeds[-1].failure, seeds[-1].trial.call.to_json())
