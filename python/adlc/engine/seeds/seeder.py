"""Seeds for all tools: first each alone, then after the tools that make what it needs."""

import json
from collections.abc import Collection, Generator, Iterator, Sequence
from dataclasses import replace

from adlc.engine.nature import Nature, singular
from adlc.engine.seeds.guards import is_guarded, opens_guard
from adlc.engine.seeds.knowledge import Knowledge
from adlc.engine.seeds.search import Search
from adlc.engine.seeds.seed import Seed
from adlc.engine.session import Session
from adlc.model.event import Working
from adlc.model.layout import in_workspace
from adlc.model.pointer import key_of, strings, words
from adlc.model.trial import Trial
from adlc.strategies.injections import is_statement
from adlc.strategies.routes import is_named_like_path

_ROUNDS = 4
_ALONE = 16
_AFTER_SETUP = 40
_CHAINS = 3
_MAX_SETUP = 12


class Seeder:
    def __init__(self, session: Session, natures: Sequence[Nature]) -> None:
        self._session = session
        self._natures = {nature.name: nature for nature in natures}
        self._searches = {nature.name: Search(session, nature) for nature in natures}
        self._chains: dict[str, tuple[Seed, ...]] = {}
        self._tried: set[tuple[str, ...]] = set()
        self.known = _knowledge(session)

    def find(self, wanted: Collection[str]) -> Generator[Working, None, dict[str, Seed]]:
        """Other tools than those `wanted` are called only if one of these needs a setup."""
        yield from self._each_alone(wanted)
        names = list(wanted)
        if any(self._needs_setup(name) for name in wanted):
            makers = [n for n, nature in self._natures.items() if nature.kind in ("creates", "")]
            if any(is_guarded(self._natures[name]) for name in wanted):
                makers += [n for n, nature in self._natures.items() if nature.kind == "reads"]
            yield from self._each_alone([name for name in makers if name not in wanted])
            names = [name for name in self._natures if name in wanted or name in makers]
        for _ in range(_ROUNDS):
            for name in sorted(names, key=lambda name: self._natures[name].kind != "creates"):
                if self._needs_setup(name) and any(map(self._needs_setup, wanted)):
                    yield Working("finding a working call", name)
                    self._after_others(name)
        return {name: self._searches[name].best for name in wanted}

    def known_after(self, seed: Seed) -> Knowledge:
        """What there is to draw on once the seed's setup has run."""
        steps = (self._chains.get(call.tool) for call in seed.trial.setup)
        return self.known.after([chain[-1] for chain in steps if chain])

    def adopt(self, trial: Trial) -> Seed:
        """Someone else's call as a seed: alone if it works so, else after a likely setup."""
        name = trial.call.tool
        search = Search(self._session, self._natures[name])
        first, _ = search.attempt(trial)
        for setup in self._setups(name) if first.failure else ():
            calls = tuple(seed.trial.call for seed in setup)
            seed, _ = search.attempt(replace(trial, setup=calls))
            if not seed.failure:
                return seed
        return first

    def _each_alone(self, names: Collection[str]) -> Iterator[Working]:
        # Makers go last: what they leave in the server's memory must not help the others.
        for name in sorted(names, key=lambda name: self._natures[name].kind == "creates"):
            yield Working("finding a working call", name)
            self._search(name, (), _ALONE)

    def _after_others(self, name: str) -> None:
        for setup in self._setups(name):
            key = (name, *(seed.nature.name for seed in setup))
            if key not in self._tried:
                self._tried.add(key)
                if self._search(name, setup, _AFTER_SETUP):
                    return

    def _search(self, name: str, setup: tuple[Seed, ...], budget: int) -> bool:
        search = self._searches[name]
        if not search.run(setup, self.known, budget):
            return False
        self._chains[name] = (*setup, search.best)
        return True

    def _needs_setup(self, name: str) -> bool:
        """It does not work yet, or it may only have found nothing to act on."""
        if name not in self._chains:
            return True
        *setup, seed = self._chains[name]
        given = dict(strings(seed.trial.call.arguments))
        asks_by_name = given and not any(map(is_named_like_path, given))
        related = (other for other in self._natures.values() if other.nouns & seed.nature.nouns)
        has_maker = any(other.kind == "creates" and other.name != name for other in related)
        # To delete nothing, a server may still write its empty store.
        is_idle = not seed.changes_state or bool(seed.nature.kind == "deletes" and seed.created)
        has_maker = has_maker and not is_statement(str(next(iter(given.values()), "")))
        return bool(not setup and is_idle and asks_by_name and has_maker)

    def _setups(self, name: str) -> Iterator[tuple[Seed, ...]]:
        """The chains of the most kindred tools, then those chains joined."""
        nature = self._natures[name]
        yield from self._readers(nature)[:_CHAINS]
        makers = [
            chain
            for other, chain in self._chains.items()
            if other != name
            and chain[-1].nature.kind not in ("deletes", "reads")
            and not chain[-1].nature.is_read_only
            and all(seed.nature.name != name for seed in chain)
        ]
        ranked = sorted(makers, key=lambda chain: -_kinship(nature, chain))
        yield from ranked[:_CHAINS]
        joined: dict[str, Seed] = {}
        for chain in [chain for chain in ranked if chain[-1].nature.kind == "creates"]:
            # A placeholder counts steps from the start of its own chain.
            refers_back = "{returned:" in json.dumps([s.trial.call.arguments for s in chain])
            if len(joined) + len(chain) <= _MAX_SETUP and not (refers_back and joined):
                joined |= {s.nature.name: s for s in chain if s.nature.name not in joined}
        if joined:
            yield tuple(joined.values())

    def _readers(self, nature: Nature) -> list[tuple[Seed, ...]]:
        """The chains that end in a read which hands back what a guarded tool asks for."""
        return [
            chain
            for chain in (self._chains.values() if is_guarded(nature) else ())
            if chain[-1].nature.writes is False
            and any(map(opens_guard, chain[-1].returned))
            and all(seed.nature.name != nature.name for seed in chain)
        ]


def _kinship(nature: Nature, chain: tuple[Seed, ...]) -> float:
    maker = chain[-1]
    keys = {
        singular(word)
        for node in nature.schema.branches(nature.schema.document)
        for key in node.get("properties", {})
        for word in words(key)
    }
    given = {singular(w) for p, _ in strings(maker.trial.call.arguments) for w in words(key_of(p))}
    described = {singular(word) for word in words(nature.tool.description[:300])}
    return (
        3 * len(maker.nature.nouns & nature.nouns)
        + len(maker.nature.nouns & (keys | described))
        + 0.3 * len(given & keys)
        + 3 * (maker.nature.kind == "creates")
        + {"create": 1, "write": 1.6, "import": 1.2}.get(maker.nature.verb, 0)
        + maker.changes_state
        - 0.4 * len(chain)
    )


def _knowledge(session: Session) -> Knowledge:
    items = session.prepare(()).image.items
    inside = {name: items[path].kind for path in items if (name := in_workspace(path))}
    visible = sorted(
        (path for path in inside if not any(part.startswith(".") for part in path.split("/"))),
        key=lambda path: (path.count("/"), path),
    )
    return Knowledge(
        files=tuple(path for path in visible if inside[path] == "file"),
        folders=tuple(path for path in visible if inside[path] == "dir"),
        takes_relative_paths=session.launcher.takes_relative_paths,
    )
