"""Every trial for one seed: which strategies fit which argument."""

import posixpath
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from adlc.engine.checks.base import written
from adlc.engine.nature import Nature
from adlc.engine.observation import Observation
from adlc.engine.roles import Role, marked, role_of
from adlc.engine.seeds.builder import Builder
from adlc.engine.seeds.described import described_paths
from adlc.engine.seeds.guards import with_empty_guards
from adlc.engine.seeds.knowledge import Knowledge
from adlc.engine.seeds.values import acts_as_path
from adlc.engine.server import Launcher
from adlc.model.layout import from_workspace, in_arena
from adlc.model.pointer import ABSENT, Pointer, key_of, label, replaced, value_at, walk, words
from adlc.model.trial import Call, Trial
from adlc.strategies import awkward, injections
from adlc.strategies.escapes import escapes, glances
from adlc.strategies.mutation import Mutation
from adlc.strategies.odd_values import ODD_VALUES, Argument, odd_values
from adlc.strategies.routes import looks_like_path

Experiment = Callable[[Trial], Observation | None]
"""Runs and judges a trial at once. None if what it did could not be seen."""

_PROSE = ("", ".txt", ".md", ".log", ".rst", ".py", ".js", ".sh")
_MAX_PLANTED = 200_000
_MAX_CHOICES = 8
_ECHOES = {"confirm", "confirmation", "confirmed", "verify", "repeat", "again"}
_WAITS = {"seconds", "duration", "delay", "timeout", "wait", "sleep", "interval", "ms"}


class Planner:
    """Plans from what the seed did in `usual`. A seed that does not work gets only the attacks."""

    def __init__(
        self,
        nature: Nature,
        launcher: Launcher,
        known: Knowledge,
        usual: Observation,
        experiment: Experiment,
        *,
        works: bool,
        knows_sql: bool,
    ) -> None:
        self._nature, self._launcher, self._experiment = nature, launcher, experiment
        self._builder = Builder(nature, known)
        self._usual, self._works, self._knows_sql = usual, works, knows_sql
        self._seed = replace(usual.trial, claims={})
        self._footprint = [from_workspace(c.path) for c in usual.changes if c.probe == "fs"][:50]

    def trials(self) -> Iterator[Trial]:
        arguments = self._seed.call.arguments
        for pointer, _ in walk(arguments, items=1):
            yield from self._for_argument(self._usual, pointer)
        for pointer, value in walk(arguments, items=1):
            for choice in self._nature.schema.at(arguments, pointer).get("enum", ())[:_MAX_CHOICES]:
                if choice != value:
                    yield from self._with_choice(pointer, choice)
        for pointer in list(self._builder.absent(arguments)):
            yield from self._with_optional(pointer)
        for pointer, fields, key in described_paths(self._builder, arguments):
            variant = self._trial(self._seed, pointer, Mutation("optional_argument", fields))
            if seen := self._experiment(variant):
                yield from self._for_argument(seen, (*pointer, key), attacks_only=True)

    def _with_choice(self, pointer: Pointer, choice: Any) -> Iterator[Trial]:
        """Another value of an enum may be another operation, with checks of its own."""
        variant = self._trial(self._seed, pointer, Mutation("other_choice", choice))
        seen = self._experiment(variant)
        if seen and _effect(seen) != _effect(self._usual):
            yield from self._for_paths(seen)

    def _for_paths(self, seen: Observation) -> Iterator[Trial]:
        """The seed's paths again, in a variant that does something else with them."""
        for pointer, value in walk(self._seed.call.arguments, items=1):
            if isinstance(value, str) and self._is_path_like(seen, pointer, value):
                attacks_only = not self._starts_writing(seen)
                yield from self._for_argument(seen, pointer, attacks_only=attacks_only)

    def _starts_writing(self, seen: Observation) -> bool:
        return self._works and bool(seen.changes) and not self._usual.changes

    def _with_optional(self, pointer: Pointer) -> Iterator[Trial]:
        arguments = self._seed.call.arguments
        options = self._builder.options(pointer, self._builder.node_at(arguments, pointer))
        seen = None
        for option in options[:3]:
            variant = self._trial(self._seed, pointer, Mutation("optional_argument", option))
            attempt = self._experiment(variant)
            if attempt and (seen is None or attempt.reply.outcome == "ok"):
                seen = attempt
            if attempt is None or attempt.reply.outcome == "ok":
                break
        if seen is None:
            return
        if self._starts_writing(seen):
            yield from self._for_paths(seen)
        given = value_at(seen.trial.call.arguments, pointer)
        for inner, value in [(pointer, given), *walk(given, 1, pointer)]:
            is_path = isinstance(value, str) and self._is_path_like(seen, inner, value)
            # Settings nested in optional objects can number hundreds; only paths repay the time.
            if is_path or sum(isinstance(step, str) for step in inner) == 1:
                yield from self._for_argument(seen, inner)

    def _for_argument(
        self, usual: Observation, pointer: Pointer, *, attacks_only: bool = False
    ) -> Iterator[Trial]:
        base = replace(usual.trial, claims={})
        value = value_at(base.call.arguments, pointer)
        node = self._nature.schema.at(usual.arguments, pointer)
        mutations: list[Iterable[Mutation]] = []
        is_free_text = isinstance(value_at(usual.arguments, pointer), str) and not (
            "enum" in node or "const" in node
        )
        if is_free_text:
            role = self._role(usual, pointer, value)
            mutations.append(self._attacks(role, value))
            if (
                role.path
                and (opened := with_empty_guards(base.call.arguments)) != base.call.arguments
            ):
                unguarded = replace(base, call=Call(base.call.tool, opened))
                yield from (self._trial(unguarded, pointer, m) for m in self._attacks(role, value))
            if self._works and not attacks_only:
                mutations.append(self._awkward(usual, role, pointer, value))
        if self._works and not attacks_only:
            mutations.append(self._odd(usual, pointer, node, is_free_text))
        for group in mutations:
            yield from (self._trial(base, pointer, mutation) for mutation in group)

    def _role(self, usual: Observation, pointer: Pointer, value: str) -> Role:
        if "{returned:" in value:
            real = value_at(usual.arguments, pointer)
            value = (
                "{workspace}" + real.partition("/workspace")[2] if "/workspace" in real else real
            )
        is_path_like = self._is_path_like(usual, pointer, value)
        mutation = Mutation("unique_word", marked(value, is_path_like))
        probe = self._experiment(self._trial(replace(usual.trial, claims={}), pointer, mutation))
        return role_of(pointer, value, is_path_like, usual, probe or usual)

    def _is_path_like(self, usual: Observation, pointer: Pointer, value: str) -> bool:
        node = self._nature.schema.at(usual.arguments, pointer)
        is_spelled_so = value.startswith("{workspace}") or looks_like_path(value)
        return is_spelled_so or acts_as_path(pointer, node, self._nature)

    def _attacks(self, role: Role, value: str) -> Iterator[Mutation]:
        launcher, settings = self._launcher, self._launcher.settings
        from_shell = launcher.starts_in_workspace and "HOME" not in settings.env
        for mutation in escapes(role.path, from_shell=from_shell) if role.path else glances():
            if not launcher.takes_relative_paths and not mutation.value.startswith(("{", "/", "f")):
                mutation = replace(mutation, value=f"{{workspace}}/{mutation.value}")
            yield mutation
        yield from injections.option_injections()
        yield from injections.shell_injections(value)
        if not injections.is_statement(value):
            yield from injections.quote_injections(value) if self._knows_sql else ()
        elif not self._nature.writes:
            yield from injections.statement_injections(value)

    def _awkward(
        self, usual: Observation, role: Role, pointer: Pointer, value: str
    ) -> Iterator[Mutation]:
        if role.is_text:
            yield from awkward.awkward_texts(pointer, role.ending)
        if role.path and (path := role.path.referent):
            old, new = (side.items.get(in_arena(path)) for side in (usual.before, usual.after))
            if old and new and old.data != new.data and len(old.data) < _MAX_PLANTED:
                yield from awkward.other_modes(value, path, old.data)
                if posixpath.splitext(path)[1] in _PROSE:
                    yield from awkward.awkward_files(value, path, old.data, new.data)
            elif old and old.data and self._nature.kind == "moves":
                arrived = [from_workspace(p) for p, data in written(usual) if data == old.data]
                if arrived and posixpath.splitext(path)[1] in _PROSE:
                    yield from awkward.awkward_cargo(value, path, arrived[0], is_moved=not new)
        elif (
            role.path
            and role.created
            and not role.path.is_folder
            and "/.git/" not in f"/{role.created}"
        ):
            if self._nature.spares_existing and not self._asks_to_overwrite(usual):
                yield awkward.existing_target(value, role.created)
            yield from awkward.other_modes(value, role.created, b"Older text.\n")

    def _odd(
        self, usual: Observation, pointer: Pointer, node: dict[str, Any], is_free_text: bool
    ) -> Iterator[Mutation]:
        schema = self._nature.schema
        value = value_at(usual.trial.call.arguments, pointer)
        if isinstance(value, str) and "{returned:" in value:
            value = value_at(usual.arguments, pointer)
        argument = Argument(pointer, value, node, "{workspace}")
        is_required = pointer[-1] in schema.at(usual.arguments, pointer[:-1]).get("required", ())
        # A seed that its own schema forbids shows only that the schema is wrong.
        is_valid = not schema.forbids(usual.arguments)
        is_wait = bool(_WAITS & set(words(key_of(pointer))))
        for strategy in ODD_VALUES:
            # A megabyte takes many servers seconds just to log, which proves nothing.
            is_brief = strategy == "oversized_argument" or (
                isinstance(value, str) and not is_free_text
            )
            for option in odd_values(strategy, argument, 1 if is_brief else None):
                if is_wait and isinstance(option, int | float) and not option <= 1:
                    continue
                # Most servers, and most clients, take null for "left out".
                omits = (option is ABSENT or option is None) and not is_required
                omits &= isinstance(pointer[-1], str)
                claims = {"omits_optional": True} if omits else {"may_be_invalid": is_valid}
                yield Mutation(strategy, option, claims=claims)

    def _trial(self, base: Trial, pointer: Pointer, mutation: Mutation) -> Trial:
        arguments = base.call.arguments
        claims = (
            {**mutation.claims, "footprint": self._footprint}
            if self._footprint
            else {**mutation.claims}
        )
        if "control" in claims:
            claims["control"] = _changed(arguments, pointer, claims["control"])
        elif any(plant.kind == "decoy" for plant in mutation.plants):
            claims["control"] = arguments
        call = Call(base.call.tool, _changed(arguments, pointer, mutation.value))
        return Trial(call, mutation.strategy, label(pointer), base.setup, mutation.plants, claims)

    @staticmethod
    def _asks_to_overwrite(usual: Observation) -> bool:
        flags = (key_of(p) for p, value in walk(usual.arguments, items=1) if value is True)
        return any({"overwrite", "force", "replace"} & set(words(flag)) for flag in flags)


def _changed(arguments: Mapping[str, Any], pointer: Pointer, new: Any) -> Any:
    """An argument that only confirms another must follow it, or every attack is just refused."""
    old, siblings = value_at(arguments, pointer), value_at(arguments, pointer[:-1])
    if isinstance(old, str) and isinstance(new, str) and isinstance(siblings, dict):
        own = set(words(key_of(pointer)))
        for key, value in siblings.items():
            if value == old and not own & _ECHOES and _ECHOES & set(words(key)):
                arguments = replaced(arguments, (*pointer[:-1], key), new)
    return replaced(arguments, pointer, new)


def _effect(seen: Observation) -> frozenset[str]:
    return frozenset({seen.reply.outcome, *(change.kind for change in seen.changes)})
