"""Look for programs that a sabotage alters, and make the smallest test of each.

It tries the tests' calls alone, then the tests' own statements, then variations of those. A witness
is seen in a result, the class of an error or a warning, public state, standard output or
`tmp_path`. A value that changes daily may be taken for one.
"""

import itertools
import random
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from functools import partial

from adlc.gauntlet.credentials import shows_part_of
from adlc.gauntlet.suite import listings
from adlc.gauntlet.suite.baseline import Baseline
from adlc.gauntlet.suite.candidates import Candidates
from adlc.gauntlet.suite.defendant import Defendant
from adlc.gauntlet.suite.forks import Channel
from adlc.gauntlet.suite.observe import OPAQUE, Seen, fails
from adlc.gauntlet.suite.player import Player
from adlc.gauntlet.suite.program import Program, Setting, Step
from adlc.gauntlet.suite.shrink import Trial, shrunk
from adlc.gauntlet.suite.suggestion import sentence, source_of_test, what_it_checks
from adlc.gauntlet.suite.traits import INPUT_CLASSES
from adlc.gauntlet.suite.values import in_turn
from adlc.gauntlet.suite.variations import Variations
from adlc.model.text import counted

_ROUNDS, _BASES = 2, 8
# In units of `_effort`, which unlike seconds are the same in every run.
_VARIED, _OWN_TRIES, _TRIES = 2000, 2500, 6000
_TRIES_FROM_IMPORT = 1200
_MOST_SLOW_RUNS = 2
_MOST_FALSE_STARTS = 6
_REPEATS_OF_CHANCE = 20
_PROCESSOR_SECONDS = 30
_SECONDS = 60
_SLOW = 0.02
_HUGE = "long", "many"
# What a run costs beside its steps if it needs a loop or fixtures, and if it is slow too.
_OF_A_SETTING, _OF_SLOW_SETTINGS = 40, 300
_processor = time.process_time


@dataclass(frozen=True, slots=True)
class Witness:
    """`test` catches each defendant in `sentences`, which has them by number. `checks` names it.

    It `is_own` if the tests make these very calls.
    """

    test: str
    file: str
    checks: str
    sentences: dict[int, str]
    is_own: bool


class Search:
    """For the survivors of one function. Tests that pytest `rejected` are not offered again."""

    def __init__(
        self, survivors: Sequence[Defendant], player: Player, rejected: Set[str], channel: Channel
    ) -> None:
        self._left = sorted(survivors, key=lambda it: it.sabotage.trigger in INPUT_CLASSES)
        self._player, self._rejected, self._channel = player, rejected, channel
        self._tried: set[Program] = set()
        self._bases: list[Baseline] = []
        self._marks: set[str] = set()
        self._tries: Counter[Defendant] = Counter()
        self._inputs: Counter[Defendant] = Counter()
        self._obstacles: Counter[str] = Counter()
        self._survivors = survivors
        self._setbacks: Counter[Defendant | None] = Counter()

    def run(self, candidates: Candidates, scratch: str, credentials: Set[str]) -> None:
        """Sends each witness as it is found, and last the reasons why there may be none."""
        self._allows, self._credentials = candidates.allows, credentials
        self._try_all(candidates.own(scratch))
        parameters, varied = self._player.explorer.parameters, 0
        variations = Variations(candidates.constants, candidates.traits, parameters)
        for _ in range(_ROUNDS):
            bases, varied = self._bases[varied:], len(self._bases)
            self._try_all(self._varied(variations, bases))
        self._channel.send({it.number: self._reason(it) for it in self._survivors})

    def _reason(self, defendant: Defendant) -> str:
        if self._setbacks[defendant]:
            return "a difference was seen, but no quick and steady test of it was found"
        if self._inputs[defendant]:
            return f"it changed no steady result on {counted(self._inputs[defendant], 'input')}"
        if not defendant.tests:
            return "no input was found that reaches it"
        [(why, _)] = self._obstacles.most_common(1) or [("cannot be made apart from them", 0)]
        return f"its tests' calls {why}"

    def _varied(self, variations: Variations, bases: Sequence[Baseline]) -> Iterator[Program]:
        """For each trigger, of those that show it or else of all, the shortest first."""
        bases = sorted((it for it in bases if it.program.split()[0]), key=lambda it: len(it.steps))
        for defendant in [*{it.sabotage.trigger: it for it in self._left[::-1]}.values()]:
            aim, spent = defendant.sabotage.trigger, 0
            # A default shows on input made for the calls that pass the argument.
            marks = {aim, aim.replace("omitted ", "given ")}
            showing = [it for it in bases if marks & it.marks] or bases
            unlike = [*{frozenset(it.marks): it for it in showing[::-1]}.values()][::-1]
            some = [*_spread(unlike), *_spread(showing)][:_BASES]
            for program in in_turn(variations.of(base, defendant.sabotage) for base in some):
                spent += _effort(program.steps, some[-1])
                if spent > _VARIED or all(it.sabotage.trigger != aim for it in self._left):
                    break
                yield replace(program, aim=aim)

    def _try_all(self, programs: Iterable[Program]) -> None:
        """Those that need a test's setting are put off, so that each setting is made once."""
        later: dict[Setting, list[Program]] = {}
        for setting, alike in itertools.groupby(
            programs if self._left else (), lambda it: it.setting
        ):
            if setting.needs_a_test:
                later.setdefault(setting, []).extend(alike)
            else:
                self._player.stage.within(setting, partial(self._try_each, alike))
            if not self._left:
                return
        for setting, together in later.items():
            if self._left:
                self._player.stage.within(setting, partial(self._try_each, together))

    def _try_each(self, programs: Iterable[Program]) -> None:
        for program in programs:
            if self._setbacks[None] > _MOST_FALSE_STARTS or _processor() > _PROCESSOR_SECONDS:
                self._left.clear()
            if not self._left:
                return
            if program not in self._tried and all(map(self._allows, program.steps)):
                self._tried.add(program)
                self._try(program)

    def _try(self, program: Program) -> None:
        player = self._player
        self._channel.limit(_SECONDS)
        began = _processor()
        base = player.explored(program, self._left)
        self._setbacks[None] += player.observer.was_slow
        if program.is_own and (player.fence.attempts or player.observer.was_slow):
            is_slow = player.observer.was_slow
            self._obstacles["are too slow" if is_slow else "reach beyond their folder"] += 1
        if not base or not (base.marks or any(it.importers for it in self._left)):
            return
        base.has_started, player.fence.program = player.fence.has_started, base.program
        is_quick = _processor() < began + _SLOW
        if base.has_started or player.stage.is_fresh or program.setting.is_async:
            base.weight = _OF_A_SETTING if is_quick and not base.has_started else _OF_SLOW_SETTINGS
        altered = [defendant for defendant in self._left if self._may_alter(defendant, base)]
        is_new = program.aim not in _HUGE and not base.marks <= self._marks
        if (is_quick or base.weight or not self._bases) and (program.is_own or is_new):
            self._bases.append(base)
        self._marks |= base.marks
        for defendant in altered:
            if defendant in self._left:
                self._tries[defendant] += _effort(base.steps, base)
                self._inputs[defendant] += 1
                self._accuse(defendant, base)

    def _may_alter(self, defendant: Defendant, base: Baseline) -> bool:
        trigger, most = defendant.sabotage.trigger, _OWN_TRIES if base.program.is_own else _TRIES
        if self._tries[defendant] >= most and trigger != base.program.aim:
            return False
        if _is_overdone(defendant, base):
            return False
        if trigger not in base.marks:
            may_be_early = defendant.importers and self._tries[defendant] < _TRIES_FROM_IMPORT
            return bool(may_be_early) or defendant.sabotage.slug == "never_returns"
        if trigger in _HUGE:
            return not any(seen.raised for seen in base.seen)
        return trigger != "accented" or all(it.is_deliberate for it in base.seen if it.raised)

    def _accuse(self, defendant: Defendant, base: Baseline) -> None:
        player = self._player
        failure = player.failure(defendant, base.steps, base.seen)
        if failure and not base.is_checked:
            base.is_checked = True
            first = player.seen(base.steps)
            # What a program writes often holds the time, to the second.
            time.sleep(base.has_started)
            base.seen = _steady(base.seen, first, player.seen(base.steps))
            failure = player.failure(defendant, base.steps, base.seen)
        if player.observer.was_slow:
            self._set_back(defendant, _MOST_FALSE_STARTS / _MOST_SLOW_RUNS)
        elif failure:
            trial = shrunk(base, failure[0], player, defendant)
            if not trial or not self._offer(trial, base, defendant):
                self._set_back(defendant, 1)

    def _set_back(self, defendant: Defendant, weight: float) -> None:
        self._setbacks[defendant] += int(weight)
        if self._setbacks[defendant] >= _MOST_FALSE_STARTS:
            self._left.remove(defendant)

    def _offer(self, trial: Trial, base: Baseline, first: Defendant) -> bool:
        player, setting = self._player, base.program.setting
        played = list(zip(trial.steps, trial.seen, strict=True))
        test = source_of_test(setting, played)
        luck = random.getstate(), listings.chance.getstate()
        if test in self._rejected or not trial.holds(player):
            return False
        is_sure = (random.getstate(), listings.chance.getstate()) == luck
        repeats = 1 if is_sure else 2 if player.fence.has_started else _REPEATS_OF_CHANCE
        if not all(trial.holds(player) for _ in range(repeats - 1)):
            return False
        sentences = {}
        for defendant in sorted(self._left, key=lambda it: it is not first):
            is_reached = defendant.sabotage.trigger in base.marks or defendant.importers
            if defendant is first or (is_reached and not _is_overdone(defendant, base)):
                failures = _while_true(partial(trial.failure, player, defendant), repeats)
                if failures:
                    sentences[defendant.number] = sentence(played, *failures)
                elif defendant is first:
                    return False
        if shows_part_of(self._credentials, " ".join([test, *sentences.values()])):
            return False
        self._left = [it for it in self._left if it.number not in sentences]
        is_own, checks = base.program.is_own, what_it_checks(played)
        self._channel.send(Witness(test, setting.file, checks, sentences, is_own))
        return True


def _spread(bases: list[Baseline]) -> list[Baseline]:
    return bases[:: 1 + len(bases) // _BASES]


def _is_overdone(defendant: Defendant, base: Baseline) -> bool:
    """A huge input that was made up is a fair test only of sabotage that needs one."""
    return base.program.aim in _HUGE and defendant.sabotage.trigger not in _HUGE


def _effort(steps: Sequence[Step], base: Baseline) -> int:
    return 8 + len(steps) + len(base.marks) // 3 + base.weight


def _while_true(
    attempt: Callable[[], tuple[int, Seen] | None], times: int
) -> tuple[int, Seen] | None:
    found = None
    for _ in range(times):
        if not (found := attempt()):
            break
    return found


def _steady(guess: list[Seen], first: list[Seen] | None, second: list[Seen] | None) -> list[Seen]:
    """What two real runs agree on. Where `guess` has no value, none is to be asserted."""
    return [
        seen._replace(value=OPAQUE)
        if guessed.value is OPAQUE or not second or fails(seen, second[at], is_asserted=True)
        else seen
        for at, (guessed, seen) in enumerate(zip(guess, first or guess, strict=True))
    ]
