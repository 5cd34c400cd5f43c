"""Seeds for all tools: first each alone, then after the tools that make what it needs."""

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace

from adlc.engine.executor import Executor
from adlc.engine.seeds.guards import is_guarded, opens_guard
from adlc.engine.seeds.knowledge import Knowledge
from adlc.engine.seeds.memory import remembers
from adlc.engine.seeds.search import Search
from adlc.engine.seeds.seed import Seed
from adlc.model.case import ArenaCase
from adlc.model.event import Working
from adlc.model.layout import in_workspace
from adlc.model.pointer import key_of, strings, words
from adlc.model.step import Call
from adlc.strategies.injections import is_statement
from adlc.strategies.routes import is_named_like_path
from adlc.strategies.tool import ToolProfile, singular

_ROUNDS = 4
_ALONE = 16
_AFTER_SETUP = 40
_CHAINS = 3
_MAX_SETUP = 12


class Seeder:
    """`prelude` are the calls without which the server does not have these tools."""

    def __init__(
        self,
        executor: Executor,
        tools: Sequence[ToolProfile],
        tell: Callable[[Working], object],
        prelude: Sequence[Call] = (),
    ) -> None:
        self._executor, self._tell = executor, tell
        self._tools = {tool.name: tool for tool in tools}
        self._searches = {tool.name: Search(executor, tool) for tool in tools}
        self._chains: dict[str, tuple[Seed, ...]] = {}
        self._adopted: dict[str, Seed] = {}
        self._tried: set[tuple[str, ...]] = set()
        self.has_memory = False
        self._known = _knowledge(executor)
        self._prelude: tuple[Seed, ...] = ()
        for number, call in enumerate(prelude, 1):
            search = Search(executor, executor.tools.profile(call.tool, executor.session))
            self._prelude += (search.attempt(ArenaCase(tuple(prelude[:number])))[0],)

    def find(self, wanted: Collection[str]) -> Iterator[Seed]:
        """Each tool's best call, as soon as it is sure to stay the best.

        Other tools than those `wanted` are called only if one of these needs a setup.
        """
        left = dict.fromkeys(wanted)
        for name in self._searched(wanted):
            if name in left and not self._needs_setup(name):
                del left[name]
                yield self._with_knowledge(self._searches[name].best)
        yield from (self._with_knowledge(self._searches[name].best) for name in left)

    def adopt(self, case: ArenaCase) -> Seed:
        """Someone else's call as a seed: as it is if it works so, else after a likely setup."""
        name = case.call.tool
        search = Search(self._executor, self._tools[name])
        first, _ = search.attempt(case)
        for setup in self._setups(name) if first.failure else ():
            seed, _ = search.attempt(
                replace(case, steps=(*(s.case.call for s in setup), case.call))
            )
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
        return [self._adopted.get(name, search.best) for name, search in self._searches.items()]

    def _with_knowledge(self, seed: Seed) -> Seed:
        steps = {each.tool.name: each for each in self._prelude}
        steps |= {name: chain[-1] for name, chain in self._chains.items()}
        setup = [steps[call.tool] for call in seed.case.setup if call.tool in steps]
        return replace(seed, known=self._known.after(setup))

    def _searched(self, wanted: Collection[str]) -> Iterator[str]:
        """Search, and give a tool's name each time that its search has gone further."""
        yield from self._each_alone(wanted)
        names = list(wanted)
        if any(map(self._needs_setup, wanted)):
            makers = [name for name, tool in self._tools.items() if tool.kind in ("creates", "")]
            if any(is_guarded(self._tools[name]) for name in wanted):
                makers += [name for name, tool in self._tools.items() if tool.kind == "reads"]
            yield from self._each_alone([name for name in makers if name not in wanted])
            names = [name for name in self._tools if name in wanted or name in makers]
        for _ in range(_ROUNDS):
            for name in sorted(names, key=lambda name: self._tools[name].kind != "creates"):
                if self._needs_setup(name) and any(map(self._needs_setup, wanted)):
                    self._after_others(name)
                    yield name

    def _each_alone(self, names: Collection[str]) -> Iterator[str]:
        # Makers go last: what they leave in the server's memory must not help the others.
        for name in sorted(names, key=lambda name: self._tools[name].kind == "creates"):
            self._search(name, self._prelude, _ALONE)
            yield name

    def _after_others(self, name: str) -> None:
        for setup in self._setups(name):
            key = (name, *(seed.tool.name for seed in setup))
            if key not in self._tried:
                self._tried.add(key)
                if self._search(name, setup, _AFTER_SETUP):
                    return

    def _search(self, name: str, setup: tuple[Seed, ...], budget: int) -> bool:
        if (search := self._searches[name]).is_spent:
            return False
        self._tell(Working("finding a working call", name))
        if not search.run(setup, self._known, budget, has_memory=self.has_memory):
            return False
        self._chains[name] = (*setup, search.best)
        self._look_for_memory(search.best)
        return True

    def _look_for_memory(self, seed: Seed) -> None:
        if seed.changes_state and not (self.has_memory or seed.hosts or seed.tool.writes is False):
            self.has_memory = remembers(self._executor, seed.awaited(seed.plain))
            self._executor.session.may_remember |= self.has_memory

    def _needs_setup(self, name: str) -> bool:
        """It does not work yet, or it may only have found nothing to act on."""
        if name not in self._chains:
            return True
        *setup, seed = self._chains[name]
        if seed.hosts:
            return False
        given = dict(strings(seed.case.call.arguments))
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
        yield from self._readers(tool)[:_CHAINS]
        makers = [
            chain
            for other, chain in self._chains.items()
            if other != name
            and chain[-1].tool.kind not in ("deletes", "reads")
            and not chain[-1].tool.is_read_only
            # The stand-in remembers nothing.
            and not (chain[-1].hosts and chain[-1].tool.kind and not chain[-1].changes_state)
            and all(seed.tool.name != name for seed in chain)
        ]
        ranked = sorted(makers, key=lambda chain: -_kinship(tool, chain))
        yield from ranked[:_CHAINS]
        joined: dict[str, Seed] = {}
        for chain in [chain for chain in ranked if chain[-1].tool.kind == "creates"]:
            # A placeholder counts steps from the start of its own chain.
            refers_back = "{returned:" in json.dumps([s.case.call.arguments for s in chain])
            if len(joined) + len(chain) <= _MAX_SETUP and not (refers_back and joined):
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


def _kinship(tool: ToolProfile, chain: tuple[Seed, ...]) -> float:
    maker = chain[-1]
    keys = {
        singular(word)
        for node in tool.schema.branches(tool.schema.document)
        for key in node.get("properties", {})
        for word in words(key)
    }
    given = {singular(w) for p, _ in strings(maker.case.call.arguments) for w in words(key_of(p))}
    described = {singular(word) for word in words(tool.declared.description[:300])}
    return (
        3 * len(maker.tool.nouns & tool.nouns)
        + len(maker.tool.nouns & (keys | described))
        + 0.3 * len(given & keys)
        + 3 * (maker.tool.kind == "creates")
        + {"create": 1, "write": 1.6, "import": 1.2}.get(maker.tool.verb, 0)
        + maker.changes_state
        - 0.4 * len(chain)
    )


def _knowledge(executor: Executor) -> Knowledge:
    items = executor.session.stages[0].image.items
    inside = {name: items[path].kind for path in items if (name := in_workspace(path))}
    visible = sorted(
        (path for path in inside if not any(part.startswith(".") for part in path.split("/"))),
        key=lambda path: (path.count("/"), path),
    )
    return Knowledge(
        files=tuple(path for path in visible if inside[path] == "file"),
        folders=tuple(path for path in visible if inside[path] == "dir"),
        takes_relative_paths=executor.target.takes_relative_paths,
        is_sealed_off=not executor.target.reaches_outside,
    )
