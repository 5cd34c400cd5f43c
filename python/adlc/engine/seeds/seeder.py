"""Seeds for all tools: first each alone, then after the tools that make what it needs."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from adlc.engine.seeds.answers import KnownAnswers
from adlc.engine.seeds.memory import remembers
from adlc.engine.seeds.routine import learn_routine
from adlc.engine.seeds.saving import is_saver, is_shown_by, saver_after
from adlc.engine.seeds.search import Search
from adlc.engine.seeds.survey import knowledge_of, with_types_of
from adlc.guess.about import guessed
from adlc.guess.arguments import HANDLE, is_named_like_path, is_statement, words_for
from adlc.guess.seeds.guards import is_guarded, opens_guard
from adlc.guess.seeds.pages import may_open_page
from adlc.guess.seeds.seed import UNCHANGED, Seed
from adlc.guess.tool import SETUP_WORTH, ToolProfile, singular
from adlc.lab.lab import Lab
from adlc.lab.wear import Wear
from adlc.model.case import ArenaCase
from adlc.model.errors import ProbeError
from adlc.model.event import Working
from adlc.model.placeholders import is_returned
from adlc.model.pointer import key_of, strings, walk, words
from adlc.model.step import Call

_ROUNDS = 4
_ALONE = 16
_AFTER_SETUP = 40
_CHAINS = 3
_MAX_SETUP = 12
_MAX_MAKERS = 10


class Seeder:
    """`prelude` are the calls without which the server does not have these tools."""

    def __init__(
        self,
        lab: Lab,
        tools: Sequence[ToolProfile],
        tell: Callable[[Working], object],
        prelude: Sequence[Call] = (),
    ) -> None:
        self._lab, self._tell = lab, tell
        self._tools = {tool.name: tool for tool in tools}
        self._answers = KnownAnswers()
        self._searches = {tool.name: self._new_search(tool) for tool in tools}
        self._chains: dict[str, tuple[Seed, ...]] = {}
        self._adopted: dict[str, Seed] = {}
        # Of tools that reply with success and change nothing, but may have done so in memory.
        self._idle: dict[str, tuple[Seed, ...]] = {}
        self._saver: tuple[Seed, ...] = ()
        # The calls after which a browser shows the stand-in's page.
        self._page: tuple[Seed, ...] = ()
        self._tried: set[tuple[object, ...]] = set()
        self.has_memory = self._knows_routine = False
        self._known = knowledge_of(lab, tools)
        self._prelude: tuple[Seed, ...] = ()
        for number, call in enumerate(prelude, 1):
            search = self._new_search(lab.tools.profile(call.tool))
            self._prelude += (search.attempt(ArenaCase(tuple(prelude[:number])))[0],)

    def find(self, wanted: Collection[str]) -> Iterator[Seed]:
        """Each tool's best call, as soon as it is sure to stay the best.

        Other tools than those `wanted` are called only if one of these needs a setup.
        """
        left = dict.fromkeys(wanted)
        for name in self._searched(wanted):
            if name in left and not self._needs_setup(name):
                del left[name]
                yield self._with_knowledge(self._best(name))
        yield from (self._with_knowledge(self._best(name)) for name in left)

    def adopt(self, case: ArenaCase) -> Seed:
        """Someone else's call as a seed: as it is if it works so, else after a likely setup."""
        name = case.call.tool
        search = self._new_search(self._tools[name])
        first, _ = search.attempt(case)
        for setup in self._setups(name) if first.failure else ():
            seed, _ = search.attempt(replace(case, steps=(*(s.as_setup for s in setup), case.call)))
            if not seed.failure:
                first = seed
                break
        if not first.failure:
            self._adopted.setdefault(name, first)
            self._look_for_memory(first)
        return self._with_knowledge(first)

    @property
    def best(self) -> list[Seed]:
        """One for each tool, as far as the search has come."""
        return [self._adopted.get(name, self._best(name)) for name in self._searches]

    def _new_search(self, tool: ToolProfile) -> Search:
        return Search(self._lab, tool, self._answers)

    def _best(self, name: str) -> Seed:
        return self._chains[name][-1] if name in self._chains else self._searches[name].best

    def _with_knowledge(self, seed: Seed) -> Seed:
        steps = {each.tool.name: each for each in self._prelude}
        steps |= {name: chain[-1] for name, chain in (self._idle | self._chains).items()}
        setup = [steps[call.tool] for call in seed.case.setup if call.tool in steps]
        return replace(seed, known=self._known.after(setup))

    def _searched(self, wanted: Collection[str]) -> Iterator[str]:
        """Search, and give a tool's name each time that its search has gone further."""
        openers = [it for it in self._tools if it not in wanted and may_open_page(self._tools[it])]
        yield from self._each_alone([*openers[:1], *wanted])
        names = list(wanted)
        if any(map(self._needs_setup, wanted)):
            makers = [
                name
                for name, tool in self._tools.items()
                if tool.kind in ("creates", "") or tool.saves or tool.opens
            ]
            if any(is_guarded(self._tools[name]) for name in wanted):
                makers += [name for name, tool in self._tools.items() if tool.kind == "reads"]
            needy = [self._tools[name] for name in wanted if self._needs_setup(name)]
            makers = _nearest([self._tools[name] for name in makers if name not in wanted], needy)
            yield from self._each_alone(makers)
            names = [name for name in self._tools if name in wanted or name in makers]
        for _ in range(_ROUNDS):
            for name in sorted(names, key=self._makers_first):
                if self._needs_setup(name) and any(map(self._needs_setup, wanted)):
                    self._after_others(name)
                    yield name

    def _makers_first(self, name: str) -> tuple[bool, bool]:
        return not self._tools[name].saves, self._tools[name].kind != "creates"

    def _each_alone(self, names: Collection[str]) -> Iterator[str]:
        # Makers go last: what they leave in the server's memory must not help the others.
        # Those that list go first, since others may need a name from them.
        def rank(name: str) -> tuple[bool, ...]:
            tool = self._tools[name]
            is_later = tool.kind == "creates", tool.verb != "list", tool.writes is not False
            return not may_open_page(tool), *is_later, tool.opens

        for name in sorted(names, key=rank):
            # With no page, a tool may wait a long time for an element.
            is_found = self._page and self._search(name, self._page, _ALONE)
            if not (self._page and (self._best(name).uses_browser or not is_found)):
                self._search(name, self._prelude, _ALONE)
            yield name

    def _after_others(self, name: str) -> None:
        may_save = (
            self._saver and self._tools[name].writes is not False and not self._is_saver(name)
        )
        alone = [self._prelude] if may_save and name in self._idle else []
        for setup in (*alone, *self._setups(name)):
            saver = saver_after(setup, self._saver) if may_save else None
            key = (name, bool(saver), *(seed.tool.name for seed in setup))
            if key not in self._tried and (saver or setup != self._prelude):
                self._tried.add(key)
                if saver and not self._saver[1:]:
                    # It may have made this very edit before, with nothing to save it.
                    self._lab.leave_nothing()
                if self._search(name, setup, _AFTER_SETUP, saver):
                    return

    def _search(
        self, name: str, setup: tuple[Seed, ...], budget: int, saver: Call | None = None
    ) -> bool:
        if (search := self._searches[name]).is_spent:
            return False
        self._tell(Working("finding a working call", name))
        is_found = search.run(setup, self._known, budget, saver, has_memory=self.has_memory)
        if search.may_show_routine and not self._knows_routine:
            self._knows_routine = True
            if learn_routine(self._lab, self._tools.values(), self._known):
                self._searches[name] = self._new_search(self._tools[name])
                return self._search(name, setup, budget, saver)
        if not is_found:
            if search.best.failure == UNCHANGED:
                self._idle.setdefault(name, (*setup, search.best))
                search.is_harmful = not self._is_healthy()
                # One that saves in place has nothing to change until another has edited.
                if not self._saver and self._tools[name].verb == "save":
                    self._saver = self._idle[name]
            return False
        self._chains[name] = chain = (*setup, seed := search.best)
        if seed.opens_page and not self._page:
            self._page = chain
        is_wanted = not self._saver or (self._saver[-1].failure and not self._is_saver(name))
        if is_wanted and is_saver(self._lab, seed):
            self._saver = chain
            for other, idle in self._idle.items() if setup else ():
                if _may_make(idle[-1]) and is_shown_by(self._lab, idle, chain):
                    shown = replace(idle[-1], case=idle[-1].plain, failure=None)
                    self._chains.setdefault(other, (*idle[:-1], shown))
        elif seed.tool.writes is False and not (setup or seed.sends or seed.tool.opens):
            self._known = self._known.with_listing(seed)
        if not setup:
            self._known = with_types_of(seed, self._known)
        if not saver:
            self._look_for_memory(seed)
        return True

    def _is_saver(self, name: str) -> bool:
        return bool(self._saver) and self._saver[-1].tool.name == name

    def _is_healthy(self) -> bool:
        """An idle call may have changed a setting, after which nothing works."""
        alone = (
            chain[0] for chain in self._chains.values() if not chain[1:] and not chain[0].sends
        )
        readers = [it for it in alone if it.tool.writes is False and not it.tool.opens]
        with suppress(ProbeError):
            for seed in [it for it in readers if it.case.call.arguments][:2]:
                if not guessed(self._lab.run(seed.plain)).works:
                    self._lab.afresh()
                    return False
        return True

    def _look_for_memory(self, seed: Seed) -> None:
        if seed.changes_state and not (self.has_memory or seed.sends or seed.tool.writes is False):
            self.has_memory = remembers(self._lab, seed.awaited(seed.plain))
            if self.has_memory:
                self._lab.wears(Wear.PRIMED)

    def _needs_setup(self, name: str) -> bool:
        """It does not work yet, or it may only have found nothing to act on."""
        if name not in self._chains:
            return True
        *setup, seed = self._chains[name]
        if seed.sends or (self._saver and name in self._idle):
            return False
        leaves = walk(seed.case.call.arguments, items=1)
        given = {
            at: it
            for at, it in leaves
            if isinstance(it, str) or (type(it) is int and words_for("item", key_of(at)))
        }
        asks_by_name = given and not any(map(is_named_like_path, given))
        related = (other for other in self._tools.values() if other.nouns & seed.tool.nouns)
        has_maker = any(other.kind == "creates" and other.name != name for other in related)
        # To delete nothing, a server may still write its empty store.
        is_idle = not seed.changes_state or bool(seed.tool.kind == "deletes" and seed.created)
        has_maker = has_maker and not is_statement(str(next(iter(given.values()), "")))
        return bool(len(setup) == len(self._prelude) and is_idle and asks_by_name and has_maker)

    def _setups(self, name: str) -> Iterator[tuple[Seed, ...]]:
        """The chains of the most kindred tools, then those chains joined."""
        tool = self._tools[name]
        yield from [self._page] if self._page and self._page[-1].tool.name != name else ()
        yield from self._readers(tool)[:_CHAINS]
        idle = {name: it for name, it in self._idle.items() if _may_make(it[-1])}
        given = {
            n: (replace(it, case=it.plain),) for n, it in self._adopted.items() if not it.case.setup
        }
        makers = [
            chain
            for other, chain in (given | idle | self._chains).items()
            if other != name
            and (not self._is_saver(other) or tool.writes is False)
            and (chain[-1].tool.opens or _may_help(chain[-1]))
            and all(seed.tool.name != name for seed in chain)
        ]
        ranked = sorted(makers, key=lambda chain: -_kinship(tool, chain))
        yield from ranked[:_CHAINS]
        joined: dict[str, Seed] = {}
        for chain in [chain for chain in ranked if chain[-1].tool.kind == "creates"]:
            # A placeholder counts steps from the start of its own chain.
            written = json.dumps([seed.case.call.arguments for seed in chain])
            refers_back = is_returned(written)
            is_in_place = not joined or next(iter(joined)) == chain[0].tool.name
            is_in_place &= not joined or not re.search(r"\{returned:[1-9]", written)
            if len(joined) + len(chain) <= _MAX_SETUP and (is_in_place or not refers_back):
                joined |= {s.tool.name: s for s in chain if s.tool.name not in joined}
        if joined:
            yield tuple(joined.values())

    def _readers(self, tool: ToolProfile) -> list[tuple[Seed, ...]]:
        """The chains that end in a read which hands back what a guarded tool asks for."""
        return [
            chain
            for chain in (self._chains.values() if is_guarded(tool) else ())
            if chain[-1].tool.writes is False
            and any(map(opens_guard, chain[-1].returned))
            and all(seed.tool.name != tool.name for seed in chain)
        ]


def _nearest(makers: Sequence[ToolProfile], needy: Sequence[ToolProfile]) -> list[str]:
    """For each needy tool, the few whose names have the most in common with it."""

    def nearness(maker: ToolProfile, tool: ToolProfile) -> float:
        taken = {singular(word) for name in tool.argument_names for word in words(name)}
        shared = 2 * len(maker.nouns & tool.nouns) + len(maker.nouns & taken)
        return shared + 3 * (maker.saves or maker.opens) - 0.1 * len(maker.nouns)

    ranked = (sorted(makers, key=lambda it: -nearness(it, tool)) for tool in needy)
    chosen = {it.name for each in ranked for it in each[:_MAX_MAKERS]}
    return [it.name for it in makers if it.name in chosen]


def _may_make(seed: Seed) -> bool:
    """A setting that it changed in memory could as well spoil the calls that follow."""
    tool = seed.tool
    return tool.opens or (tool.kind == "creates" and tool.verb != "set")


def _may_help(seed: Seed) -> bool:
    """The stand-in remembers nothing."""
    is_forgotten = seed.hosts and (seed.tool.kind or seed.unfinished) and not seed.changes_state
    return not (seed.tool.kind in ("deletes", "reads") or seed.tool.is_read_only or is_forgotten)


def _kinship(tool: ToolProfile, chain: tuple[Seed, ...]) -> float:
    maker = chain[-1]
    keys = {
        singular(word)
        for node in tool.schema.branches(tool.schema.document)
        for key in node.get("properties", {})
        for word in words(key)
    }
    given = {singular(w) for p, _ in strings(maker.case.call.arguments) for w in words(key_of(p))}
    handed = {key for seed in chain for key in seed.returned if HANDLE.search(key)}
    described = {singular(word) for word in words(tool.declared.description[:300])}
    return (
        3 * len(maker.tool.nouns & tool.nouns)
        + len(maker.tool.nouns & (keys | described))
        + 0.3 * len(given & keys)
        + 2 * len(handed & tool.argument_names)
        + 3 * (maker.tool.kind == "creates")
        + SETUP_WORTH.get(maker.tool.verb, 0)
        + maker.changes_state
        - 0.4 * len(chain)
        - 0.2 * len(maker.tool.nouns - tool.nouns)
    )
