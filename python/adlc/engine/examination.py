"""The cases of one tool, in two passes, each between runs of the seed itself.

The first has the likeliest cases, so a run that is cut short has left out the least likely.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

from adlc.checks.arrival import argument_dropped
from adlc.checks.changed_values import value_changed
from adlc.checks.explanations import Account
from adlc.checks.guards import is_refused, plainly
from adlc.engine.arrival import MAX_ARGUMENTS, Arrivals
from adlc.engine.bystanders import Bystanders, bystander_cases
from adlc.engine.hints import Conduct
from adlc.engine.judge import judge
from adlc.engine.profile import Profile, Profiler
from adlc.engine.spending import Allowance, Evidence
from adlc.engine.steps.plan import StepCases
from adlc.engine.steps.related import Related
from adlc.engine.suspects import Suspects
from adlc.engine.tracing import Trace
from adlc.engine.treatments import Treatment
from adlc.engine.variations import Position, Variations
from adlc.guess.about import guessed
from adlc.guess.replies import worked
from adlc.guess.seeds.builder import Builder
from adlc.guess.seeds.seed import Seed
from adlc.lab.lab import Lab
from adlc.lab.specs import case_of, names_requests, untried
from adlc.lab.target import Target
from adlc.lab.wear import Reuse, Wear
from adlc.ledger.ledger import Ledger
from adlc.llm.proposals import proposed_cases
from adlc.mcp.messages import LOST, TIMED_OUT
from adlc.model.case import ArenaCase, Waits
from adlc.model.errors import ProbeError
from adlc.model.event import CaseJudged
from adlc.model.oracle import ApiFails, Expects, Guarded, Matters, SeedHarms
from adlc.model.result import ToolResult
from adlc.model.spec import case_id
from adlc.model.step import Restart
from adlc.model.strategy_names import OF_ARRIVAL
from adlc.model.verdict import Completion, Verdict
from adlc.strategies.failures import flagged_failure
from adlc.strategies.strategy import Surroundings

_PASS, _UNSURE = Verdict("pass"), Verdict("inconclusive")
_MAX_HANGS = 3
_MAX_ON_NEW_PROCESSES = 1
_OF_SIZES = ("oversized_argument", "boundary")
_IN_BROWSER = (
    "what a call does inside the server's browser, and cases of several steps in tools that use it"
)
_UNSTEADY = (
    "repeating its working call gave a different kind of reply or different changes, so the other "
    "cases prove nothing"
)


@dataclass
class _Progress:
    """What is known of one seed."""

    number: int
    seed: Seed
    is_late: bool
    reuse: Reuse = Reuse.RESTORE
    variations: Variations | None = None
    lost: set[tuple[str | None, str]] = field(default_factory=set)
    hangs: int = 0
    was_idle: bool = False
    modes: Mapping[str, str | None] = field(default_factory=dict)
    sent: Mapping[str, Any] = field(default_factory=dict)
    working: Sequence[ArenaCase] = ()
    harms: SeedHarms | None = None
    # Whether each plain request for a guarded thing is refused.
    refusals: dict[str, bool] = field(default_factory=dict)
    # These have failed in the first pass, and are reported in the second.
    put_off: set[ArenaCase] = field(default_factory=set)

    @property
    def size(self) -> int:
        return len(self.variations.profile) if self.variations else 0


class Examination:
    """It is handed from one worker to the next, so between passes it holds only data."""

    def __init__(self, seeds: Sequence[Seed], around: Surroundings, allowance: Allowance) -> None:
        self.tool, self._around, self.allowance = seeds[0].tool, around, allowance
        self._seeds = [_Progress(n, seed, seed.is_late) for n, seed in enumerate(seeds)]
        self._suspects, self._trace = Suspects(), Trace()
        self.conduct = Conduct(self.tool)
        self._counts: Counter[str] = Counter()
        self._doubt: str | None = None
        self._is_first_pass, self._is_very_slow = True, False
        self.related, self.bystanders, self.evidence = Related(), Bystanders(), Evidence()
        # By host, the flag with which its API tells of a failure.
        self.flags: Mapping[str, str] = {}

    @property
    def size(self) -> int:
        """A measure of the work that the second pass has."""
        return sum(each.size for each in self._seeds)

    @property
    def treatments(self) -> list[Treatment]:
        return [it for each in self._variations for it in each.treatments.values()]

    @property
    def shown(self) -> list[Evidence]:
        """What other tools may go by."""
        return [each.shown for each in self._variations]

    @property
    def spared(self) -> set[str]:
        """The arguments that did not get every case."""
        return {it for each in self._variations for it in each.spared}

    @property
    def _variations(self) -> list[Variations]:
        return [each.variations for each in self._seeds if each.variations]

    def result(self, target: Target) -> ToolResult:
        # A mode is exercised if it is from any seed.
        found = (pair for each in self._seeds for pair in each.modes.items())
        modes = dict(sorted(found, key=lambda pair: pair[1] is None))
        result = replace(
            self._status(), effects=self._trace.effects(), modes=dict(sorted(modes.items()))
        )
        is_cut = self.allowance.has_cut or any(it.hangs >= _MAX_HANGS for it in self._seeds)
        return self.conduct.with_hints(result, target, is_cut=is_cut)

    def _status(self) -> ToolResult:
        name, seeds = self.tool.name, [each.seed for each in self._seeds]
        nearest = seeds[-1]
        if self._doubt:
            spec = nearest.case.call.to_spec() if self._doubt == _UNSTEADY else None
            return ToolResult(name, "inconclusive", reason=self._doubt, spec=spec)
        if any(seed.has_succeeded for seed in seeds):
            return ToolResult(name, "exercised")
        if sent := next((seed for seed in seeds if not seed.failure), None):
            return ToolResult(
                name, "untested", reason=sent.unfinished, spec=sent.case.call.to_spec()
            )
        # A spec with an expectation may be meant to be refused. Any other is meant to work.
        given = (seed for seed in seeds if seed.is_given and not seed.case.oracle(Expects))
        nearest = min(given, key=lambda seed: not seed.refusal, default=nearest)
        spec = nearest.case.call.to_spec()
        if nearest.refusal:
            return ToolResult(name, "inconclusive", reason=nearest.refusal, spec=spec)
        return ToolResult(name, "untested", reason=nearest.failure, spec=spec)

    def run(self, lab: Lab, emit: Callable[[object], None]) -> None:
        """The first time, profile each seed and run its likeliest cases; the second, the rest."""
        has_own_steps = any(it.steps for it in lab.target.settings.seeds)
        if self._is_very_slow and not (self._is_first_pass or has_own_steps):
            self.allowance.has_cut = True
            return
        self._lab, self._emit = lab, emit
        for progress in self._seeds:
            self._now = progress
            if self._is_first_pass or progress.variations:
                self._with_care()
        if not self._is_first_pass:
            self.allowance.renew()
            self._steps()
        self._is_first_pass = False
        del self._lab, self._emit

    def trace_late(self, lab: Lab) -> None:
        working = (each for each in self._seeds if not each.seed.failure)
        self._trace.add_late(lab, ((each.seed.plain, each.reuse) for each in working))

    def _steps(self) -> None:
        """The steps in the user's specs, and then those that fit the best seed."""
        lab, settings = self._lab, self._lab.target.settings
        best = min(self._seeds, key=lambda each: each.seed.failure is not None)
        # What a tool saves where adlc sees no change, it keeps in memory.
        remembers = self.related.remembers or self.bystanders.are_remembered
        remembers |= best.reuse is not Reuse.RESTORE or best.seed.failure is not None
        self._now = now = replace(best, reuse=Reuse.RESTART if remembers else Reuse.EXACT)
        for spec in (it for it in settings.seeds if it.steps and it.tool == self.tool.name):
            lab.afresh()
            if seen := self._case(case_of(spec), ()):
                self._doubt = self._doubt or untried(seen)
        if best.seed.uses_browser:
            lab.notes.unseen[_IN_BROWSER] = None
        if self._doubt == _UNSTEADY or best.seed.uses_browser:
            return
        seed = replace(best.seed, is_late=best.is_late)
        plan = StepCases(lab, seed, self.related, now.reuse, lambda it: it not in settings.without)
        crowded = bystander_cases(lab, seed, best.sent, self.bystanders, is_costly=remembers)
        wanted = (it for it in crowded if it.strategy not in settings.without)
        cases = chain(wanted, self._arrivals(seed), plan.cases() if settings.has_steps else ())
        try:
            for number, case in enumerate(cases):
                if not self.allowance.allows():
                    break
                if remembers:
                    lab.afresh()
                if now.hangs < _MAX_HANGS:
                    self._case(case, (best.size, number))
        except ProbeError as error:
            lab.notes.unseen[f"some cases of several steps in {self.tool.name}: {error}"] = None
        if plan.pairs.replacing:
            self.conduct.add_overwrite()
        if not remembers and "twice" not in settings.without:
            self._repeat(seed)
        lab.leave_nothing()

    def _repeat(self, seed: Seed) -> None:
        """It only shows which hints hold, and is not made where it could reach real data."""
        lab, plain = self._lab, seed.plain
        if not (seed.changes_state and lab.target.may_accept) or self._now.hangs:
            return
        with suppress(ProbeError):
            again = lab.run(seed.awaited(ArenaCase((*plain.steps, plain.call))), Reuse.EXACT)
            self.conduct.add_repeat(again)

    def _arrivals(self, seed: Seed) -> Iterator[ArenaCase]:
        lab, now = self._lab, self._now
        without, base = lab.target.settings.without, seed.awaited(seed.plain)
        if not seed.has_succeeded or self.tool.is_resource or now.hangs:
            return
        known: dict[tuple[str, int], Ledger] = {}

        def runs(case: ArenaCase, number: int) -> Ledger:
            # By its text, since a case's hash leaves out the arguments.
            if (key := (repr(case), number)) not in known:
                known[key] = self._fresh_run(seed.awaited(case))
            return known[key]

        if self.flags and "api_says_no" not in without:
            last = guessed(runs(base, 0)).carrying[-1:]
            flagged = (it for it in last if it.host in self.flags and not it.graphql)
            yield from (flagged_failure(base, it, self.flags[it.host]) for it in flagged)
        if {*OF_ARRIVAL} <= {*without}:
            return
        builder, is_partial = Builder(self.tool, seed.known), any(now.modes.values())
        arrivals = Arrivals(base, builder, now.working, runs, has_untested_modes=is_partial)
        cases = arrivals.cases(MAX_ARGUMENTS)
        if now.reuse is Reuse.RESTART:
            # Each case would take a new process.
            cases = (it for it in arrivals.cases(_MAX_ON_NEW_PROCESSES) if it.oracle(Matters))
        yield from (it for it in cases if it.strategy not in without)
        for name, why in arrivals.not_judged.items():
            lab.notes.idle_arguments.add((why, f"{self.tool.name}({name})"))

    def _fresh_run(self, case: ArenaCase) -> Ledger:
        if self._now.reuse is Reuse.RESTART:
            self._lab.afresh()
        if not self.allowance.allows():
            raise ProbeError("its calls were slow")
        seen = self._lab.run(case, self._now.reuse)
        self.allowance.charge(seen)
        if seen.reply.outcome in TIMED_OUT:
            raise ProbeError("it hung")
        return seen

    def _with_care(self) -> None:
        """If the seed does not hold, all is done again with more care."""
        now, lab = self._now, self._lab
        if now.reuse is not Reuse.RESTORE:
            lab.afresh()
        doubt = self._doubt
        while True:
            was_fresh, self._doubt = lab.is_fresh, doubt
            if (holds := self._once()) or not self._take_more_care(holds is None and not was_fresh):
                break
            lab.afresh()
            if now.variations:
                now.variations.done.clear()
        lab.leave_nothing()

    def _take_more_care(self, may_be_leftovers: bool) -> bool:
        """The server may write after it has replied, or remember what the arena forgets."""
        now = self._now
        if may_be_leftovers:
            return True
        if now.was_idle and not now.is_late and now.reuse is Reuse.RESTORE:
            now.is_late = True
        elif now.reuse is not Reuse.RESTART:
            now.reuse = Reuse.GO_ON if now.reuse is Reuse.RESTORE else Reuse.RESTART
            now.is_late = now.seed.is_late
        else:
            self._doubt, now.variations = self._doubt or _UNSTEADY, None
            return False
        return True

    def _once(self) -> bool | None:
        """Whether the seed held throughout. None if it did not even work at first."""
        now, seed = self._now, self._now.seed
        was_fresh = self._lab.is_fresh
        self.allowance.renew()
        # Only this run of the seed is held to a spec, so it starts from just the right state.
        self._lab.distrust()
        first = self._case(seed.case if self._is_first_pass else seed.plain, (), sets_usual=True)
        now.sent = first.arguments if first else now.sent
        if first and not now.harms and (harms := Account(first).harms):
            now.harms = SeedHarms(tuple(dict.fromkeys(it.key for it in harms)))
        if first and seed.hosts and not (first.requests or was_fresh) and self._is_first_pass:
            return None  # A cache has answered.
        for oddity in seed.oddities if self._is_first_pass else ():
            self._case(oddity, ())
        if first is None:
            return was_fresh or None
        if first.reply.outcome in LOST:
            self._trace.add(self._lab, first, now.reuse, is_plain=True)
            return bool(seed.failure) or None
        if not seed.failure and not guessed(first).works:
            return None
        made = self._counts.total()
        if self._is_first_pass:
            if not self._repeats(first):
                return False
            self._is_very_slow = self.allowance.is_dwarfed_by(self._last_reply)
            made = self._counts.total()
            self._trace.add(self._lab, first, now.reuse, is_plain=True)
            self._make_profile(first)
        if now.variations:
            self._vary(now.variations, first)
        return self._counts.total() == made or self._repeats(first)

    def _vary(self, variations: Variations, first: Ledger) -> None:
        now = self._now
        if not self._is_very_slow:
            self.allowance.renew()
        cases = variations.likeliest() if self._is_first_pass else variations.rest(self.evidence)
        for position, case in cases:
            if now.hangs >= _MAX_HANGS:
                note = f"the remaining cases of {self.tool.name}: it hung {_MAX_HANGS} times"
                self._lab.notes.unseen[note] = None
                break
            # One death is enough to report, and each costs a start of the server.
            if (case.argument, case.strategy) in now.lost:
                continue
            is_vital = variations.is_vital(position, case) or (now.put_off and case in now.put_off)
            if (is_vital or self.allowance.allows()) and self._meets_guard(case):
                self._variation(case, position, first)
        if self._is_first_pass:
            variations.find_treatments()
        elif self.allowance.has_cut:
            variations.shown.whole.clear()
        for name in variations.not_tried:
            self._lab.notes.unseen[f"{name} was not tried; add --with {name}"] = None

    def _make_profile(self, first: Ledger) -> None:
        now, seed = self._now, self._now.seed
        profile: Profile = []

        def experiment(case: ArenaCase) -> Ledger | None:
            is_wanted = case.strategy == "unique_word" or self.allowance.allows()
            if not is_wanted or now.hangs >= _MAX_HANGS:
                return None
            seen = self._variation(case, (), first)
            if seen and self._suspects.has_put_off:
                profile.append(case)
            return seen

        has_tables = seed.uses_database and not self._lab.target.has_no_sql
        around = replace(self._around, knows_sql=self._around.knows_sql or has_tables)
        around = replace(around, is_contained=self._lab.target.is_contained)
        profiler = Profiler(seed, first, around, experiment, self._look, profile)
        settings = self._lab.target.settings
        now.variations = Variations(profile, settings, changes_state=seed.changes_state)
        profiler.run()
        self._lab.notes.unseen |= dict.fromkeys(profiler.left_out)
        now.working = profiler.working
        hidden = self._lab.hidden
        now.modes = {name: why and hidden(why) for name, why in profiler.modes.items()}
        self._lab.notes.unbounded |= {self.tool.name} if profiler.is_unbounded else set()
        if seed.proposals:
            planned = [case.call for case in now.variations.every()]
            proposed = proposed_cases(profiler.seed, seed.proposals)
            profile += [case for case in proposed if case.call not in planned]

    def _look(self, case: ArenaCase) -> Ledger | None:
        with suppress(ProbeError):
            waits: Waits = "after_success" if self._now.is_late else None
            return self._lab.run(replace(case, waits=waits), self._now.reuse)
        return None

    def _meets_guard(self, case: ArenaCase) -> bool:
        """Another spelling is worth a call only if the plain one is refused."""
        if (guarded := case.oracle(Guarded)) is None:
            return True
        plain, refusals = plainly(case), self._now.refusals
        if (key := f"{plain.steps}{guarded.is_promised}") not in refusals:
            seen = self._look(plain)
            refusals[key] = seen is not None and is_refused(seen, guarded)
        return refusals[key]

    def _variation(self, case: ArenaCase, at: Position, first: Ledger) -> Ledger | None:
        needs_start = self._now.reuse is Reuse.RESTART and self._lab.wear >= Wear.SPENT
        extra_starts = self._lab.extra_starts
        seen = self._case(case, at)
        if needs_start or self._lab.extra_starts > extra_starts:
            self.allowance.charge_start()
        if _missed_failure(seen):
            self._lab.afresh()
            if _missed_failure(seen := self._case(case, at)):
                note = (
                    f"what {self.tool.name} does when its API fails: it did not repeat the request"
                )
                self._lab.notes.unseen[note] = None
        if seen and not case.is_timeline:
            self._trace.add(self._lab, seen, self._now.reuse, is_plain=not at)
        if self._suspects.has_put_off:
            self._now.put_off.add(case)
        elif self._is_first_pass and self._now.variations:
            self._now.variations.done.add(at)
        # From the state that this left, a seed that no longer works would let every case pass.
        if self._now.reuse is Reuse.GO_ON and not self._lab.is_fresh:
            was_put_off = self._suspects.has_put_off
            if not self._repeats(first):
                self._lab.afresh()
            self._suspects.has_put_off = was_put_off
        return seen

    def _repeats(self, first: Ledger) -> bool:
        if (seed := self._now.seed).failure:
            return True
        if (again := self._case(seed.plain, ())) is None:
            return False
        idle = (worked(seen.reply) and not seen.changes for seen in (first, again))
        self._now.was_idle = seed.changes_state and any(idle)
        return not self._now.was_idle and _kind_of(again) == _kind_of(first)

    def _case(self, case: ArenaCase, at: Position, *, sets_usual: bool = False) -> Ledger | None:
        now, name = self._now, self.tool.name
        if now.is_late or names_requests(case):
            case = replace(case, waits="after_success")
        if now.harms:
            case = case.with_oracle(now.harms)
        identity = case_id(name, case.strategy, self._counts[case.strategy])
        self._counts[case.strategy] += 1
        # Other strategies send such values too, and what else they show is found by those.
        only = (argument_dropped, value_changed) if case.strategy in OF_ARRIVAL else ()
        seen: Ledger | None
        try:
            seen, found, doubts = judge(self._lab, case, now.reuse, only)
        except ProbeError as error:
            seen, found, doubts = None, [], [str(error)]
        if doubts:
            self._doubt = self._doubt or f"{identity} could not be judged: {doubts[0]}"
        changes = tuple(change.stored() for change in seen.changes) if seen else ()
        verdict = Verdict("fail", changes) if found else _UNSURE if doubts else _PASS
        self._emit(CaseJudged(name, Completion(identity, case.strategy, verdict, changes)))
        if seen is None:
            return None
        self.conduct.add(seen, [it.check.name for it in found], self._lab.hidden)
        if history := self._lab.history:
            history[-1].seed = now.seed.plain
        if any(isinstance(step, Restart) and it.note for step, it in seen.timeline):
            note = f"why the server did not start again after {name} ({case.strategy})"
            self._lab.notes.unseen[note] = None
        if guessed(seen).is_lost_to_stand_in:
            note = f"why {name} ended in a {seen.reply.outcome} after the stand-in's answer"
            self._lab.notes.unseen[f"{note}, which may be to blame"] = None
        if seen.reply.outcome in LOST and not case.fault:
            # What hangs on one huge value hangs on the next, and each costs the whole timeout.
            is_huge = seen.reply.outcome in TIMED_OUT and case.strategy in _OF_SIZES
            now.lost |= {(case.argument, it) for it in (_OF_SIZES if is_huge else [case.strategy])}
            now.hangs += seen.reply.outcome in TIMED_OUT
        if not case.is_baseline:
            self.allowance.charge(seen)
        self._last_reply = seen.reply
        if now.variations:
            now.variations.learn(at, seen, [it.check for it in found])
        may_wait = self._is_first_pass and case.argument is not None and not self._is_very_slow
        new = self._suspects.among(self._lab, found, now.seed, now.number, sets_usual, may_wait)
        for suspect in new:
            self._lab.distrust()
            self._emit(suspect._replace(reuse=now.reuse, order=(now.number, *at)))
        return seen


def _missed_failure(seen: Ledger | None) -> bool:
    """The request that was to fail was never sent, as when a cache has its answer."""
    if seen is None or seen.case.oracle(ApiFails) is None:
        return False
    return not any(request.has_failed for request in seen.requests)


def _kind_of(seen: Ledger) -> tuple[bool, frozenset[tuple[str, str]]]:
    """Coarse enough to overlook names that hold a time or a random id."""
    stored = (change.stored() for change in guessed(seen).own_work)
    return guessed(seen).works, frozenset((change.kind, change.probe) for change in stored)
