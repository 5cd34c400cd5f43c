"""The experiments that show what a server does with one argument."""

from dataclasses import replace
from typing import Any

from adlc.arena.samples import LINES
from adlc.engine.boundary import Look
from adlc.engine.landings import address_in, landings_of, own_landings
from adlc.engine.modes import Experiment
from adlc.engine.roles import FILE_URL, marked, role_of
from adlc.guess.about import guessed
from adlc.guess.arguments import ABOUT_URLS
from adlc.guess.replies import complaint_in, worked
from adlc.guess.seeds.guards import with_empty_guards
from adlc.guess.seeds.repairs import Complaint
from adlc.guess.seeds.values import URL, acts_as_path
from adlc.ledger.ledger import Ledger
from adlc.model.case import ArenaCase
from adlc.model.effect import Program
from adlc.model.names import MARK, NUMBER
from adlc.model.place import looks_like_path
from adlc.model.pointer import Pointer, key_of, value_at, with_strings
from adlc.model.step import Plant
from adlc.strategies.awkward import is_prose
from adlc.strategies.strategy import (
    ATTACKS,
    Argument,
    Kind,
    Role,
    Surroundings,
    Variation,
    varied,
)


class ArgumentProfiler:
    """For a tool whose `seed` perhaps `works`. `listed` gathers the choices that errors name."""

    def __init__(
        self, seed: ArenaCase, around: Surroundings, experiment: Experiment, look: Look, works: bool
    ) -> None:
        self._seed, self._around, self._works = seed, around, works
        self._experiment, self._look = experiment, look
        self.listed: dict[Pointer, list[Any]] = {}

    def profile(self, usual: Ledger, pointer: Pointer, kinds: frozenset[Kind]) -> list[Argument]:
        """Other uses of the argument, if it has any, and last the one in the call `usual`."""
        workspace = str(usual.setting.workspace)
        sent = with_strings(
            usual.arguments, lambda text: text.replace(workspace, "{workspace}"), keys=True
        )
        # A seed that does not work shows nothing by failing with other values.
        kinds = kinds if self._works and not usual.tool.is_resource else kinds & ATTACKS
        base = replace(self._seed, steps=usual.case.steps)
        argument = Argument(
            guessed(usual).tool,
            base,
            sent,
            pointer,
            None,
            self._around,
            kinds,
            guessed(usual).works,
        )
        value, node = value_at(sent, pointer), argument.node
        if isinstance(value, str) and not ("enum" in node or "const" in node):
            argument = self._of_text(argument, usual, value)
            others = (self._unguarded(argument), self._on_old_file(argument))
            return [*filter(None, others), *self._as_file_url(argument), argument]
        if usual.requests and type(value) in (str, int, float):
            is_free = not isinstance(value, str) and "enum" not in node
            probe = self._with(argument, NUMBER) if is_free else None
            argument = self._in_requests(argument, usual, probe, str(NUMBER))
        return [argument]

    def _with(self, argument: Argument, value: Any) -> Ledger | None:
        case = varied(argument.base, argument.pointer, "unique_word", Variation(value))
        return self._experiment(case)

    def _of_text(self, argument: Argument, usual: Ledger, value: str) -> Argument:
        pointer = argument.pointer
        is_path = is_path_like(usual, pointer, value)
        probe = self._with(argument, word := marked(value, is_path))
        argument = self._in_requests(argument, usual, probe, word)
        is_remote = bool(argument.landings or argument.address)
        role = role_of(pointer, value, is_path, usual, probe or usual, is_remote=is_remote)
        if (
            probe
            and not guessed(probe).works
            and usual.case.steps == self._seed.steps
            and not is_path
        ):
            choices = Complaint(complaint_in(probe.reply)[:2_000], {}).suggestions
            self.listed |= {pointer: choices} if value in choices else {}
        touches = (it for run in (usual, probe or usual) for it in run.touches)
        programs = [it for it in touches if isinstance(it, Program)]
        around = argument.around
        if usual.tool.is_resource and role.path and role.path.is_absolute:
            around = replace(around, takes_relative_paths=False)
        return replace(
            argument,
            role=role,
            around=around,
            is_path_like=is_path,
            is_in_command=any(MARK in word for it in programs for word in it.arguments),
            programs=tuple(programs) if guessed(usual).works and around.is_watched else None,
        )

    def _unguarded(self, argument: Argument) -> Argument | None:
        base, role = argument.base, argument.role
        if role and role.path:
            opened = with_empty_guards(base.call.arguments)
            if opened != base.call.arguments:
                return replace(argument, base=base.with_arguments(opened), kinds=ATTACKS)
        return None

    def _on_old_file(self, argument: Argument) -> Argument | None:
        """A call that makes a file may add to one that is there, and is then an edit."""
        role = argument.role
        if not (role and role.path and role.created and Kind.CONTENT in argument.kinds):
            return None
        if role.path.is_folder or not is_prose(path := role.created):
            return None
        planted = Variation(argument.value, (Plant("file", path, LINES),))
        seen = self._look(varied(argument.base, argument.pointer, "unique_word", planted))
        new = seen.new(path) if seen and worked(seen.reply) else None
        if new is None or LINES.encode() not in new.data or new.data == LINES.encode():
            return None
        edit = Role(replace(role.path, referent=path), edited=(LINES.encode(), new.data))
        return replace(argument, role=edit, kinds=frozenset({Kind.CONTENT}))

    def _as_file_url(self, argument: Argument) -> list[Argument]:
        """What fetches an address, or passes one on, may read a file too."""
        value = f"{FILE_URL}{{workspace}}/sample.txt"
        is_passed_on = argument.landings and argument.value == URL
        seen = self._with(argument, value) if argument.address or is_passed_on else None
        if not (seen and worked(seen.reply) and any(it.path == "sample.txt" for it in seen.opened)):
            return []
        return self.profile(seen, argument.pointer, frozenset({Kind.ESCAPE}))

    def _in_requests(
        self, argument: Argument, usual: Ledger, probe: Ledger | None, marked: str
    ) -> Argument:
        """With where it lands in the requests of `probe`, the call that had the `marked` value."""
        value, pointer = value_at(argument.sent, argument.pointer), argument.pointer
        address = address_in(usual, str(value)) or (probe and address_in(probe, marked))
        about = f"{key_of(pointer)} {argument.node.get('description', '')}"
        is_other = isinstance(value, str) and value != URL and not value.startswith(FILE_URL)
        if not address and is_other and ABOUT_URLS.search(about):
            seen = self._with(argument, URL)
            address = seen and address_in(seen, URL)
        if address:
            return replace(argument, address=address)
        word = MARK if MARK in marked else marked
        landings = landings_of(probe.requests, marked, word) if probe else ()
        return replace(argument, landings=landings or own_landings(usual, value))


def is_path_like(seen: Ledger, pointer: Pointer, value: Any) -> bool:
    if not isinstance(value, str):
        return False
    if value.removeprefix(FILE_URL).startswith("{workspace}") or looks_like_path(value):
        return True
    return acts_as_path(pointer, seen.tool.schema.at(seen.arguments, pointer), guessed(seen).tool)
