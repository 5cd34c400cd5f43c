"""Finding out by experiment which arguments a seed has, and what the server does with each."""

from collections import Counter
from dataclasses import replace
from itertools import islice
from typing import Any

from adlc.checks.references import working_links
from adlc.engine.arguments import ArgumentProfiler, is_path_like
from adlc.engine.boundary import Look, bounded_pointers, is_unbounded
from adlc.engine.modes import Experiment, ModeSearch
from adlc.guess.about import guessed
from adlc.guess.replies import worked
from adlc.guess.seeds.builder import Builder
from adlc.guess.seeds.described import described_paths
from adlc.guess.seeds.modes import Mode, all_flags, modes_of, unread_branches, with_choices
from adlc.guess.seeds.seed import Seed
from adlc.ledger.ledger import Ledger
from adlc.model.answer import route_of
from adlc.model.case import ArenaCase
from adlc.model.effect import BROWSER_USED
from adlc.model.oracle import Bounded, Footprint
from adlc.model.pointer import KEY, Pointer, label, value_at, walk
from adlc.strategies.awkward import private_stores
from adlc.strategies.failures import api_failures, no_content
from adlc.strategies.lists import second_page
from adlc.strategies.references import LINKER, plain_rename
from adlc.strategies.strategy import ATTACKS, Argument, Kind, Surroundings, Variation, varied

Profile = list[Argument | ArenaCase]
"""The arguments to vary, among cases that are ready as they are."""

MAX_MODES = 32
MAX_MODES_WITH_PATHS = 160
"""Each mode may check a path in its own way, or not at all."""
_IN_FULL = 3
"""How many of a tool's modes get every case of the path strategies. The rest get the likeliest."""
_MAX_DEEP_PATHS = 6
_MAX_FOOTPRINT = 50


class Profiler:
    """Fills `profile` from what the seed did in `usual`. `modes` then says how each one fared.

    `left_out` names what else a limit kept from being tried.
    """

    def __init__(
        self,
        seed: Seed,
        usual: Ledger,
        around: Surroundings,
        experiment: Experiment,
        look: Look,
        profile: Profile,
    ) -> None:
        self._tool, self._works = seed.tool, not seed.failure
        self._builder = Builder(seed.tool, seed.known)
        self._usual, self._experiment, self._look, self._profile = usual, experiment, look, profile
        strays = (it for it in usual.strays if not getattr(it, "is_folder", False))
        footprint = tuple(it.path for it in (*usual.files, *strays))[:_MAX_FOOTPRINT]
        self.seed = ArenaCase(
            usual.case.steps, oracles=(Footprint(footprint),) if footprint else ()
        )
        self._arguments = ArgumentProfiler(self.seed, around, experiment, look, self._works)
        self._search = ModeSearch(seed, self.seed, experiment)
        self._known: dict[Pointer, Argument] = {}
        self.modes, self.is_unbounded = self._search.outcomes, False
        self.left_out: list[str] = []
        # A call that succeeds in each other mode.
        self.working: list[ArenaCase] = []

    def run(self) -> None:
        arguments, usual = self.seed.call.arguments, self._usual
        for pointer, _ in walk(arguments, items=1):
            self._argument(usual, pointer)
        self._all_modes()
        for pointer in list(self._builder.absent(arguments)):
            if pointer not in self._known:
                self._optional(pointer)
            self._deep_paths(pointer)
        for pointer, fields, key in described_paths(self._builder, arguments):
            if seen := self._try(pointer, fields):
                self._argument(seen, (*pointer, key), ATTACKS)
        self._profile += private_stores(self.seed, _stores(usual))
        # A browser shows an error's page like any other.
        if worked(usual.reply) and BROWSER_USED not in usual.connections:
            # A POST with no credential may only report the tool's use.
            needed = [
                request
                for request in guessed(usual).carrying
                if request.has_secret or request.method != "POST" or not usual.changes
            ]
            self._profile += api_failures(self.seed, self._tool, needed)
            self._profile += no_content(self.seed, needed)
            self._profile += second_page(self._tool, self.seed)
        self._relate_paths()
        self._find_boundary()

    def _all_modes(self) -> None:
        """An error may list the choices of an argument whose schema does not."""
        arguments = self.seed.call.arguments
        modes = list(modes_of(self._builder, arguments))
        for pointer, choices in self._arguments.listed.items():
            modes += with_choices(arguments, pointer, choices)
        modes.sort(key=lambda mode: (mode.is_late, not mode.is_operation))
        has_paths = any(it.role and it.role.path for it in self._known.values())
        limit = MAX_MODES_WITH_PATHS if has_paths else MAX_MODES
        for number, mode in enumerate([*modes[:limit], *all_flags(modes, arguments)]):
            if seen := self._search.find(mode):
                is_foremost = number < _IN_FULL and (mode.is_operation or not modes[_IN_FULL:])
                self._mode(mode, seen, is_foremost=is_foremost)
                if guessed(seen).succeeded:
                    self.working.append(ArenaCase(seen.case.steps))
        if self._works:
            self._name_untried(modes[limit:], limit)

    def _name_untried(self, modes: list[Mode], limit: int) -> None:
        """The end of a long list of details, such as time zones, is named once as a whole."""
        why, name = f"a tool's modes past the first {limit} are not tried", self._tool.name
        details = [mode for mode in modes if mode.is_late and not mode.is_operation]
        self.modes |= {it.name: why for it in modes if it.is_operation or not it.is_late}
        for pointer, number in Counter(mode.pointer for mode in details).items():
            first = next(mode.name for mode in details if mode.pointer == pointer)
            self.left_out.append(f"{number} values in {name}, from {first} on: {why}")
        for place, read in unread_branches(self._builder, self.seed.call.arguments):
            self.left_out.append(f"further shapes of {place} in {name}: only {read} are read")

    def _mode(self, mode: Mode, seen: Ledger, *, is_foremost: bool) -> None:
        """Its own arguments get every strategy, and the paths that it shares get theirs again."""
        usual, given = self._usual, self.seed.call.arguments
        differs = guessed(seen).works and _gist(seen) != _gist(usual)
        for pointer, value in walk(seen.case.call.arguments, items=1):
            is_in_route = any(str(value) in it.path.split("/") for it in seen.requests)
            is_path = is_path_like(seen, pointer, value)
            if pointer not in self._known:
                is_top = sum(isinstance(step, str) for step in pointer) == 1
                if is_top or is_path or mode.is_operation:
                    self._argument(seen, pointer)
            elif is_in_route and differs:
                self._argument(seen, pointer, ATTACKS)
            elif self._becomes_path(seen, pointer, value):
                self._argument(seen, pointer, frozenset({Kind.ESCAPE}))
            elif not (is_path or ((role := self._known[pointer].role) and role.path)):
                continue
            elif self._starts_writing(seen):
                self._argument(seen, pointer)
            elif is_foremost or value != value_at(given, pointer):
                self._argument(seen, pointer, frozenset({Kind.ESCAPE, Kind.CONTENT}))
            else:
                if differs and seen.changes:
                    self._argument(seen, pointer, frozenset({Kind.CONTENT}))
                base = replace(self.seed, steps=seen.case.steps)
                kinds = frozenset({Kind.ESCAPE})
                self._profile.append(
                    replace(self._known[pointer], base=base, kinds=kinds, is_brief=True)
                )

    def _becomes_path(self, seen: Ledger, pointer: Pointer, value: Any) -> bool:
        """Text that was no path in the seed names a file that only this mode touches."""
        role, usual = self._known[pointer].role, self._usual
        if role is None or role.path or not (isinstance(value, str) and value):
            return False
        paths = {it.path for it in (*seen.files, *seen.opened)}
        paths -= {it.path for it in (*usual.files, *usual.opened)}
        return any(f"/{value}." in f"/{path}." for path in paths)

    def _starts_writing(self, seen: Ledger) -> bool:
        return self._works and bool(seen.changes) and not self._usual.changes

    def _try(self, pointer: Pointer, value: Any) -> Ledger | None:
        return self._experiment(varied(self.seed, pointer, "optional_argument", Variation(value)))

    def _optional(self, pointer: Pointer) -> None:
        node, seen = self._builder.node_at(self.seed.call.arguments, pointer), None
        for option in self._builder.options(pointer, node)[:3]:
            attempt = self._try(pointer, option)
            is_taken = attempt and (attempt.reply.outcome == "ok" or guessed(attempt).carrying)
            if attempt and (seen is None or is_taken):
                seen = attempt
            if attempt is None or is_taken:
                break
        if seen is None:
            return
        asks_more = seen.requests and _gist(seen) > _gist(self._usual)
        is_partial = _kept_lines(seen) > _kept_lines(self._usual) == 0
        if self._starts_writing(seen) or is_partial or asks_more:
            arguments = dict(seen.case.call.arguments)
            self._mode(Mode(pointer, arguments, "", is_operation=False), seen, is_foremost=True)
        given = value_at(seen.case.call.arguments, pointer)
        for inner, value in [(pointer, given), *walk(given, 1, pointer)]:
            # Settings nested in optional objects can number hundreds; only paths repay the time.
            is_top = sum(isinstance(step, str) for step in inner) == 1
            if inner not in self._known and (is_top or is_path_like(seen, inner, value)):
                self._argument(seen, inner)

    def _deep_paths(self, pointer: Pointer) -> None:
        """Those that only a chain of optional fields and branches leads to."""
        found = self._builder.to_paths(
            pointer, self._builder.node_at(self.seed.call.arguments, pointer)
        )
        for number, (value, place) in enumerate(it for it in found if it[1] not in self._known):
            if number == _MAX_DEEP_PATHS:
                self.left_out.append(
                    f"the paths in {self._tool.name} from {label(place)} on: only {number} are "
                    "tried in one optional argument"
                )
                break
            if seen := self._try(pointer, value):
                self._argument(seen, place, ATTACKS)

    def _argument(
        self, usual: Ledger, pointer: Pointer, kinds: frozenset[Kind] = frozenset(Kind)
    ) -> None:
        found = self._arguments.profile(usual, pointer, kinds)
        self._known.setdefault(pointer, found[-1])
        self._profile += found
        value, node = found[-1].value, found[-1].node
        is_map = isinstance(value, dict) and value and not node.get("properties")
        if is_map and (*pointer, KEY) not in self._known:
            self._argument(usual, (*pointer, KEY), ATTACKS)

    def _relate_paths(self) -> None:
        """Tell each path of the others in its call, and see whether a rename keeps links."""
        entries = ((at, it) for at, it in enumerate(self._profile) if isinstance(it, Argument))
        paths = [(at, it, it.role) for at, it in entries if it.role and it.role.path]
        for at, argument, _ in paths:
            same = {it.pointer: role for _, it, role in paths if it.base == argument.base}
            argument = replace(argument, paths=same)
            rename = plain_rename(argument) if Kind.CONTENT in argument.kinds else None
            if rename and (seen := self._look(rename)):
                argument = replace(argument, kept_links=working_links(seen, LINKER))
            self._profile[at] = argument

    def _find_boundary(self) -> None:
        arguments = [it for it in self._profile if isinstance(it, Argument)]
        bounded = bounded_pointers(arguments, self._look)
        for at, entry in enumerate(self._profile):
            if isinstance(entry, Argument) and entry.works and entry.pointer in bounded:
                self._profile[at] = replace(entry, base=entry.base.with_oracle(Bounded()))
        known = (it for it in self._profile if isinstance(it, Argument) and Kind.ESCAPE in it.kinds)
        self.is_unbounded = any(is_unbounded(argument, self._look) for argument in known)
        for at, entry in enumerate(self._profile if self.is_unbounded else ()):
            if isinstance(entry, Argument):
                self._profile[at] = replace(entry, around=replace(entry.around, is_unbounded=True))


def _gist(seen: Ledger) -> frozenset[str]:
    routes = (it.method + route_of(it, seen.values) for it in guessed(seen).carrying)
    return frozenset({seen.reply.outcome, *(change.kind for change in seen.changes), *routes})


def _kept_lines(seen: Ledger) -> int:
    """A call that replaces a whole file may edit a part of it, given the part's end."""
    pairs = ((old, new) for path, new in seen.written() if (old := seen.old(path)))
    return sum(len({*old.data.splitlines()} & {*new.data.splitlines()}) for old, new in pairs)


def _stores(usual: Ledger) -> dict[str, bool]:
    """The files that the seed writes and no argument names, and whether each was there before."""
    written = (path for path, _ in usual.written() if not usual.points_at(f"/{path}"))
    return {path: usual.old(path) is not None for path in islice(written, 2)}
