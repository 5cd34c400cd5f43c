"""Finding out by experiment which arguments a seed has, and what the server does with each."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from adlc.checks.observation import Observation
from adlc.engine.landings import NUMBER, address_in, landings_of, own_landings
from adlc.engine.roles import UNIQUE_WORD, marked, role_of
from adlc.engine.seeds.builder import Builder
from adlc.engine.seeds.described import described_paths
from adlc.engine.seeds.guards import with_empty_guards
from adlc.engine.seeds.seed import Seed
from adlc.engine.seeds.values import URL, acts_as_path
from adlc.mcp.reading import worked
from adlc.model.answer import route_of
from adlc.model.case import ArenaCase
from adlc.model.effect import Program
from adlc.model.oracle import Footprint
from adlc.model.pointer import Pointer, key_of, value_at, walk, with_strings
from adlc.strategies.failures import api_failures
from adlc.strategies.routes import looks_like_path
from adlc.strategies.strategy import Argument, Surroundings, Variation, varied

Profile = list[Argument | ArenaCase]
"""The arguments to vary, among cases that are ready as they are."""

Experiment = Callable[[ArenaCase], Observation | None]
"""Runs and judges a case at once. None if what it did could not be seen."""

_OF_URLS = re.compile(r"(?i)\b(ur[li]s?|https?)\b")
_MAX_CHOICES = 8
_MAX_FOOTPRINT = 50


class Profiler:
    """Fills `profile` from what the seed did in `usual`."""

    def __init__(
        self,
        seed: Seed,
        usual: Observation,
        around: Surroundings,
        experiment: Experiment,
        profile: Profile,
    ) -> None:
        self._tool, self._works, self._builder = (
            seed.tool,
            not seed.failure,
            Builder(seed.tool, seed.known),
        )
        self._usual, self._around, self._experiment, self._profile = (
            usual,
            around,
            experiment,
            profile,
        )
        strays = (it for it in usual.strays if not getattr(it, "is_folder", False))
        footprint = tuple(it.path for it in (*usual.files, *strays))[:_MAX_FOOTPRINT]
        self.seed = ArenaCase(
            usual.case.steps, oracles=(Footprint(footprint),) if footprint else ()
        )

    def run(self) -> None:
        arguments = self.seed.call.arguments
        for pointer, _ in walk(arguments, items=1):
            self._argument(self._usual, pointer)
        for pointer, _ in walk(arguments, items=1):
            self._other_choices(self._usual, pointer)
        for pointer in list(self._builder.absent(arguments)):
            self._optional(pointer)
        for pointer, fields, key in described_paths(self._builder, arguments):
            if seen := self._try(pointer, "optional_argument", fields):
                self._argument(seen, (*pointer, key), only_attacks=True)
        if worked(self._usual.reply):
            # A POST with no credential may only report the tool's use.
            usual = self._usual
            needed = [
                request
                for request in usual.carrying
                if request.has_secret
                or request.method != "POST"
                or not (usual.changes or usual.is_habit(request))
            ]
            self._profile += api_failures(self.seed, self._tool, needed)

    def _try(self, pointer: Pointer, strategy: str, value: Any) -> Observation | None:
        return self._experiment(varied(self.seed, pointer, strategy, Variation(value)))

    def _other_choices(self, usual: Observation, pointer: Pointer) -> None:
        """Another value of an enum may be another operation, with checks of its own."""
        base, arguments = replace(self.seed, steps=usual.case.steps), usual.case.call.arguments
        for choice in self._tool.schema.at(arguments, pointer).get("enum", ())[:_MAX_CHOICES]:
            if choice != value_at(arguments, pointer):
                seen = self._experiment(varied(base, pointer, "other_choice", Variation(choice)))
                if seen and _gist(seen) not in (_gist(usual), _gist(self._usual)):
                    self._paths_again(seen)

    def _paths_again(self, seen: Observation) -> None:
        """The seed's paths and parts of routes, in a call that does something else with them."""
        for pointer, value in walk(self.seed.call.arguments, items=1):
            is_in_route = any(str(value) in it.path.split("/") for it in seen.requests)
            if is_in_route or self._is_path_like(seen, pointer, value):
                self._argument(seen, pointer, only_attacks=not self._starts_writing(seen))

    def _starts_writing(self, seen: Observation) -> bool:
        return self._works and bool(seen.changes) and not self._usual.changes

    def _optional(self, pointer: Pointer) -> None:
        node, seen = self._builder.node_at(self.seed.call.arguments, pointer), None
        for option in self._builder.options(pointer, node)[:3]:
            attempt = self._try(pointer, "optional_argument", option)
            is_taken = attempt and (attempt.reply.outcome == "ok" or attempt.carrying)
            if attempt and (seen is None or is_taken):
                seen = attempt
            if attempt is None or is_taken:
                break
        if seen is None:
            return
        if self._starts_writing(seen) or (seen.requests and _gist(seen) > _gist(self._usual)):
            self._paths_again(seen)
        given = value_at(seen.case.call.arguments, pointer)
        for inner, value in [(pointer, given), *walk(given, 1, pointer)]:
            # Settings nested in optional objects can number hundreds; only paths repay the time.
            is_top = sum(isinstance(step, str) for step in inner) == 1
            if is_top or self._is_path_like(seen, inner, value):
                self._argument(seen, inner)
            if is_top:
                self._other_choices(seen, inner)

    def _argument(
        self, usual: Observation, pointer: Pointer, *, only_attacks: bool = False
    ) -> None:
        base, workspace = replace(self.seed, steps=usual.case.steps), str(usual.setting.workspace)
        sent = with_strings(usual.arguments, lambda text: text.replace(workspace, "{workspace}"))
        # A seed that does not work shows nothing by failing with other values.
        only_attacks |= not self._works
        argument = Argument(self._tool, base, sent, pointer, None, self._around, only_attacks)
        value, node = value_at(sent, pointer), argument.node
        if isinstance(value, str) and not ("enum" in node or "const" in node):
            is_path_like = self._is_path_like(usual, pointer, value)
            word = Variation(marked(value, is_path_like))
            probe = self._experiment(varied(base, pointer, "unique_word", word))
            argument = self._in_requests(argument, usual, probe, word.value)
            is_remote = bool(argument.landings or argument.address)
            role = role_of(pointer, value, is_path_like, usual, probe or usual, is_remote=is_remote)
            lines = (it for it in (probe or usual).touches if isinstance(it, Program))
            is_in_command = any(UNIQUE_WORD in word for it in lines for word in it.arguments)
            argument = replace(argument, role=role, is_in_command=is_in_command)
            if (
                role.path
                and (opened := with_empty_guards(base.call.arguments)) != base.call.arguments
            ):
                unguarded = base.with_arguments(opened)
                self._profile.append(replace(argument, base=unguarded, only_attacks=True))
        elif usual.requests and type(value) in (str, int, float):
            is_free = not isinstance(value, str) and "enum" not in node
            number = varied(base, pointer, "unique_word", Variation(NUMBER))
            probe = self._experiment(number) if is_free else None
            argument = self._in_requests(argument, usual, probe, str(NUMBER))
        self._profile.append(argument)

    def _in_requests(
        self, argument: Argument, usual: Observation, probe: Observation | None, marked: str
    ) -> Argument:
        """With where it lands in the requests of `probe`, the call that had the `marked` value."""
        value, pointer = value_at(argument.sent, argument.pointer), argument.pointer
        address = address_in(usual, str(value)) or (probe and address_in(probe, marked))
        about = f"{key_of(pointer)} {argument.node.get('description', '')}"
        if not address and isinstance(value, str) and value != URL and _OF_URLS.search(about):
            seen = self._experiment(varied(argument.base, pointer, "unique_word", Variation(URL)))
            address = seen and address_in(seen, URL)
        if address:
            return replace(argument, address=address)
        word = UNIQUE_WORD if UNIQUE_WORD in marked else marked
        landings = landings_of(probe.requests, marked, word) if probe else ()
        return replace(argument, landings=landings or own_landings(usual, value))

    def _is_path_like(self, usual: Observation, pointer: Pointer, value: Any) -> bool:
        if not isinstance(value, str):
            return False
        node = self._tool.schema.at(usual.arguments, pointer)
        is_spelled_so = value.startswith("{workspace}") or looks_like_path(value)
        return is_spelled_so or acts_as_path(pointer, node, self._tool)


def _gist(seen: Observation) -> frozenset[str]:
    routes = (it.method + route_of(it, seen.values) for it in seen.requests)
    return frozenset({seen.reply.outcome, *(change.kind for change in seen.changes), *routes})
