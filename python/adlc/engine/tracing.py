"""Gathering a tool's footprint from its cases.

What no argument shows in is the tool's only if the same call does it again. A library that loads at
its first use, a login or a timer would otherwise go to whichever tool happened to run then.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from adlc.guess.about import guessed
from adlc.lab.lab import Lab
from adlc.lab.patterns import outline_of, patterns_of
from adlc.lab.wear import Reuse
from adlc.ledger.ledger import Ledger
from adlc.mcp.messages import LOST
from adlc.model.case import ArenaCase
from adlc.model.effect import Connection, FileChange, Program, Read, RowChange
from adlc.model.errors import ProbeError
from adlc.model.footprint import SLOT, Effects, Pattern
from adlc.model.habit import WORKSPACE
from adlc.model.oracle import AimsAtDecoy, Lands, Marker
from adlc.model.place import Place
from adlc.model.request import Request

MAX_PATTERNS = 200
_MAX_REPEATS = 40


class _Source(NamedTuple):
    case: ArenaCase
    reuse: Reuse
    is_plain: bool


class Trace:
    """A plain case gives all its effects. An attack gives only those that it did not aim at."""

    def __init__(self) -> None:
        self._found: dict[Pattern, str] = {}
        self._known: set[tuple[str, str]] = set()
        # What was first seen with no wait around its call, and in which case.
        self._hasty: dict[Pattern, _Source] = {}
        self._repeats, self._waits = 0, False

    def add(self, lab: Lab, seen: Ledger, reuse: Reuse, *, is_plain: bool) -> None:
        def look(at: Ledger) -> dict[Pattern, str]:
            return _plain(at) if is_plain else self._unaimed(at)

        first = look(seen)
        new = [it for it in first if it not in self._found and not self._is_below_any(it)]
        if not is_plain and seen.reply.outcome == "crash":
            # It may be what the server does whenever it ends.
            lab.record(new)
            return
        if not new:
            return
        novel = [it for it in new if it.shape not in self._known]
        # A cache may answer the same call the second time.
        carrying = patterns_of(seen, (it for it in seen.requests if seen.is_carried_by(it)))
        doubtful = [
            it for it in novel if not (SLOT.search(it.text) or it in carrying or it in self._hasty)
        ]
        if doubtful and seen.reply.outcome not in LOST and self._repeats < _MAX_REPEATS:
            self._repeats += 1
            again = self._run(lab, seen.case, reuse)
            if again and (guessed(again).works, again.reply.outcome) == (
                guessed(seen).works,
                seen.reply.outcome,
            ):
                first = self._steady(lab, first, look(again), new, doubtful)
                new = list(first)
        if not self._waits:
            source = _Source(seen.case, reuse, is_plain)
            beyond = (it for it in novel if not it.text.startswith(WORKSPACE))
            self._hasty |= {it: source for it in beyond if it in new}
        self._keep(lab, {it: first[it] for it in new})

    def add_late(self, lab: Lab, seeds: Iterable[tuple[ArenaCase, Reuse]]) -> None:
        """For a server that acts between calls, where an effect may have been an earlier call's."""
        self._waits, self._repeats = True, 0
        self._known -= {it.shape for it in self._hasty}
        before = self._found
        self._found = {it: before[it] for it in before if it.shape in self._known}
        sources = [_Source(case, reuse, True) for case, reuse in seeds]
        for source in self._hasty.values():
            sources += [source] * (source not in sources)
        for case, reuse, is_plain in sources:
            if reuse is not Reuse.RESTORE:
                lab.afresh()
            if seen := self._run(lab, case, reuse):
                self.add(lab, seen, reuse, is_plain=is_plain)
        self._found |= {it: before[it] for it in before if it.shape in self._known}
        lab.record(it for it in before if it.shape not in self._known)

    def _run(self, lab: Lab, case: ArenaCase, reuse: Reuse) -> Ledger | None:
        with suppress(ProbeError):
            if self._waits:
                lab.settle()
            return lab.run(replace(case, waits="always") if self._waits else case, reuse)
        return None

    def effects(self) -> Effects:
        return Effects.of(
            self._named(each)
            for each in self._found
            if not self._is_below_any(each) and not self._is_coincidence(each)
        )

    def _named(self, pattern: Pattern) -> Pattern:
        """Where arguments shared a value, by the calls in which they did not, or by their order."""
        alike = [SLOT.findall(it.text) for it in self._found if it.shape == pattern.shape]
        names: list[str] = []
        for seen in zip(*alike, strict=True):
            likely = [name for name in seen[0].split("|") if name not in names] or seen[0].split(
                "|"
            )
            names.append("|".join(sorted({it for it in seen if "|" not in it})) or likely[0])
        return pattern._replace(text=SLOT.sub(lambda _: f"{{{names.pop(0)}}}", pattern.text))

    def _keep(self, lab: Lab, patterns: dict[Pattern, str]) -> None:
        for each in patterns:
            if len(self._known) >= MAX_PATTERNS and each.shape not in self._known:
                lab.notes.unseen[f"a tool's effects past the first {MAX_PATTERNS}"] = None
                return
            self._found[each] = patterns[each]
            self._known.add(each.shape)

    def _steady(
        self,
        lab: Lab,
        first: dict[Pattern, str],
        second: dict[Pattern, str],
        new: list[Pattern],
        doubtful: list[Pattern],
    ) -> dict[Pattern, str]:
        shapes = {it.shape for it in second}
        others = {_in_folder(it) for it in second if it not in first}
        kept = {}
        for each in new:
            is_written = each.kind == "writes" and not each.text.startswith(("~", "/", "{code}"))
            if each.shape in shapes or each not in doubtful:
                kept[each] = first[each]
            elif "/" in each.text and _in_folder(each) in others:
                kept[_in_folder(each)] = ""
            elif is_written:
                kept[each] = first[each]
            else:
                lab.record([each])
        return kept

    def _unaimed(self, seen: Ledger) -> dict[Pattern, str]:
        """Mostly there is nothing new, which must be quick to tell."""
        aims = seen.case.oracle(Lands) or seen.case.oracle(AimsAtDecoy)
        effects = [
            effect
            for effect in seen.effects
            if not isinstance(effect, FileChange | RowChange)
            and not (isinstance(effect, Program) and seen.case.oracle(Marker))
            and not (isinstance(effect, Request | Connection) and (aims or self._reaches(effect)))
            and not (isinstance(effect, Read) and effect.is_outside)
            and not seen.is_habit(effect)
            and not seen.points_at(effect.place)
        ]
        hosts = (it for it in effects if isinstance(it, Request))
        names = (Program(it.name) for it in effects if isinstance(it, Program))
        others = (it for it in effects if not isinstance(it, Request | Program))
        found = patterns_of(seen, [*names, *others])
        found |= dict.fromkeys(map(outline_of, hosts), "")
        return {it: found[it] for it in found if not self._may_follow_argument(it)}

    def _reaches(self, effect: Request | Connection) -> bool:
        """Whether a plain call has reached its host, or lets an argument say which."""
        if isinstance(effect, Connection):
            return any(kind == "connections" and "{}" in text for kind, text in self._known)
        hosts = (text.partition("/")[0] for kind, text in self._known if kind == "requests")
        return any("{}" in it or it == f"{effect.method} {effect.host}" for it in hosts)

    def _may_follow_argument(self, pattern: Pattern) -> bool:
        """An odd value may turn up in any form where a plain one does."""
        starts = (text.partition("{}")[0] for kind, text in self._known if "{}" in text)
        names = (text.partition(" ")[0] for kind, text in self._known if kind == "programs")
        return bool(
            SLOT.search(pattern.text)
            or pattern.text.startswith(tuple(it.rpartition("/")[0] + "/" for it in starts))
            or (pattern.kind == "programs" and (pattern.text in names or self._runs_argument()))
        )

    def _runs_argument(self) -> bool:
        """A shell is given code, or the program's own name is an argument."""
        programs = (text for kind, text in self._known if kind == "programs")
        return any(" -" in text or "{" in text for text in programs)

    def _is_below_any(self, pattern: Pattern) -> bool:
        """A place in a repository's settings is named even where the rest of it is not."""
        is_apart = pattern.kind != "reads" and Place(pattern.text).is_in_git("[^*].*")
        wide = (it for it in self._found if it.text.endswith("*") and it.kind != "requests")
        return not is_apart and any(map(pattern.is_below, wide))

    def _is_coincidence(self, pattern: Pattern) -> bool:
        """An argument's value was a word of the path, as another call shows."""
        slots = len(SLOT.findall(pattern.text))
        plainer = [
            _matcher(it)
            for it in self._found
            if it.kind == pattern.kind
            and len(SLOT.findall(it.text)) < slots
            and _matcher(pattern).fullmatch(it.shape[1])
        ]
        literals = (literal for it, literal in self._found.items() if it.shape == pattern.shape)
        return all(any(it.fullmatch(literal) for it in plainer) for literal in literals)


def _matcher(pattern: Pattern) -> re.Pattern[str]:
    return re.compile(re.escape(pattern.shape[1]).replace(r"\{\}", "[^/]+"))


def _plain(seen: Ledger) -> dict[Pattern, str]:
    own = (
        it
        for it in (*seen.effects, *seen.opened)
        if not seen.is_habit(it) or (isinstance(it, Request) and seen.is_carried_by(it))
    )
    return patterns_of(seen, own)


def _in_folder(pattern: Pattern) -> Pattern:
    return pattern._replace(text=f"{pattern.text.rpartition('/')[0]}/*")
