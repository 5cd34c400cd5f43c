"""Following each argument of a working call, one at a time, to see whether it arrives."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

from adlc.api.bodies import usual_body
from adlc.api.operations import operation_of
from adlc.api.shapes import RECORD
from adlc.checks.arrival import Influence, influence, why_unseen
from adlc.checks.check import Controls
from adlc.checks.misnamed import misnamed
from adlc.engine.arguments import is_path_like
from adlc.guess.about import guessed
from adlc.guess.arguments import is_command, is_statement, words_for
from adlc.guess.arrival import is_filter, is_of_manner, is_reference, says_it_is_ignored
from adlc.guess.replies import is_invalid
from adlc.guess.seeds import satisfying
from adlc.guess.seeds.builder import Builder
from adlc.guess.tool import kind_of, singular
from adlc.ledger.delta import holding
from adlc.ledger.ledger import Ledger, texts_of
from adlc.ledger.output import Output, as_sent, records_written, shows_records
from adlc.mcp.declared import DeclaredTool
from adlc.model.answer import Answer, route_of
from adlc.model.case import ArenaCase
from adlc.model.names import NUMBER
from adlc.model.oracle import Matters
from adlc.model.placeholders import has_placeholder
from adlc.model.pointer import ABSENT, Pointer, key_of, label, replaced, value_at, walk
from adlc.strategies.arrival import (
    added_to,
    emptied,
    exact_values,
    first_page,
    sign_of,
    text_values,
)

MAX_ARGUMENTS = 80
_MAX_DEPTH = 5
_FEW_CONTEXTS, _MAX_CONTEXTS = 8, 80
_TRIES = 4
_OF_ANOTHER_MODE = "it may be for a mode that was not exercised"


class Arrivals:
    """`modes` are the other working calls of the tool, and it `has_untested_modes` if it has more.

    `not_judged` gathers the arguments that showed no effect and may have one, each with the reason.
    """

    def __init__(
        self,
        base: ArenaCase,
        builder: Builder,
        modes: Sequence[ArenaCase],
        run: Controls,
        *,
        has_untested_modes: bool,
    ) -> None:
        self._base, self._builder, self._modes, self._run = base, builder, modes, run
        self._has_untested_modes = has_untested_modes
        self.not_judged: dict[str, str] = {}

    def cases(self, most: int = MAX_ARGUMENTS) -> Iterator[ArenaCase]:
        usual = self._run(self._base, 0)
        has_output = guessed(usual).own_work or guessed(usual).carrying or shows_records(usual)
        if not (has_output and guessed(usual).succeeded):
            return
        leaves = self._leaves(self._base.call.arguments, ())
        for arguments, pointer in islice(leaves, most):
            case, value = self._base.with_arguments(arguments), value_at(arguments, pointer)
            if isinstance(value, str):
                yield from self._of_text(case, pointer)
            elif value is not None:
                yield from self._of_number_or_flag(case, pointer)
        for _, pointer in leaves:
            self.not_judged[label(pointer)] = f"only {most} of a tool's arguments are followed"

    def _leaves(self, arguments: Any, top: Pointer) -> Iterator[tuple[Any, Pointer]]:
        """Each plain value below `top`, given or optional, in a call that has it."""
        for pointer, value in walk(arguments, items=1):
            is_own = pointer[: len(top)] == top and not isinstance(value, dict | list)
            if is_own and not _is_risky(pointer, value):
                yield arguments, pointer
        for pointer in [*self._builder.absent(arguments)]:
            if pointer[: len(top)] == top and len(pointer) <= _MAX_DEPTH:
                for option in self._options(arguments, pointer)[:1]:
                    yield from self._leaves(replaced(arguments, pointer, option), pointer)

    def _options(self, arguments: Any, pointer: Pointer) -> list[Any]:
        options = self._builder.options(pointer, self._builder.node_at(arguments, pointer))
        return sorted(options, key=lambda it: "{workspace}" in str(it))

    def _with(self, case: ArenaCase, pointer: Pointer, value: Any) -> Ledger:
        return self._run(case.with_value(pointer, value), 0)

    def _of_number_or_flag(self, case: ArenaCase, pointer: Pointer) -> Iterator[ArenaCase]:
        arguments, schema = case.call.arguments, self._builder.tool.schema
        node, given = schema.at(arguments, pointer), value_at(arguments, pointer)
        is_flag = isinstance(given, bool)
        values = [True] if is_flag else satisfying.allowed((NUMBER, 73, 7, 2, 1), node)
        if "enum" in node or "const" in node or not values:
            return
        if not guessed(seen := self._with(case, pointer, values[0])).succeeded:
            return
        has_arrived = not is_flag and as_sent(values[0], Output(seen)) is not None
        other = False if is_flag else next((it for it in values[::-1] if it != values[0]), given)
        if misnamed(seen, pointer, other, self._run):
            yield _mattering(seen, pointer, other)
            return
        yield from first_page(seen.case, self._builder, pointer)
        if not has_arrived and influence(seen, pointer, other, self._run) is Influence.NONE:
            self.not_judged[label(pointer)] = "a flag or a number may have no visible effect"
        if _stores(seen) and (has_arrived or is_flag):
            yield from emptied(seen.case, self._builder, pointer)
            yield from exact_values(seen.case, self._builder, pointer, is_whole=has_arrived)

    def _of_text(self, case: ArenaCase, pointer: Pointer) -> Iterator[ArenaCase]:
        values = text_values(self._builder, case.call.arguments, pointer)
        runs = (self._with(case, pointer, value) for value in values[:_TRIES])
        if (seen := next((it for it in runs if guessed(it).succeeded), None)) is None:
            return
        value, output = value_at(seen.case.call.arguments, pointer), Output(seen)
        has_arrived = (sign := sign_of(value)) and output.holds(sign)
        another = next((it for it in values if it != value), None)
        if another is not None and misnamed(seen, pointer, another, self._run):
            yield _mattering(seen, pointer, another)
            return
        # A tool that refuses a made-up text has looked at it.
        if (
            not has_arrived
            and value == values[0]
            and (other := self._idle_value(seen, pointer, values)) is not None
        ):
            yield _mattering(seen, pointer, other)
            return
        is_whole = _stores(seen) and value in output.values
        yield from exact_values(seen.case, self._builder, pointer, is_whole=is_whole)
        if is_whole:
            yield from emptied(seen.case, self._builder, pointer)
        adds = guessed(seen).tool.kind == "creates" or kind_of(key_of(pointer)) == "creates"
        if is_whole and adds and seen.edits and any(it.method == "GET" for it in seen.requests):
            yield from added_to(_with_envelopes(seen), pointer)

    def _idle_value(self, seen: Ledger, pointer: Pointer, values: Sequence[str]) -> str | None:
        """One that does the same as the value in `seen`, if no value does anything in any call."""
        given, idle, is_unsure = value_at(seen.case.call.arguments, pointer), [], False
        for other in (it for it in values if it != given):
            found = influence(seen, pointer, other, self._run)
            if found is Influence.SOME:
                return None
            if found is Influence.NONE:
                idle.append(other)
            is_unsure |= found is Influence.HIDDEN
        if is_unsure and not idle:
            self.not_judged[label(pointer)] = "what the call writes differs in every run"
        if not idle or not (guessed(seen).own_work or seen.own_requests):
            return None
        if _filters(seen, pointer, self._run):
            return None
        # With a doubt, the search can only save a note.
        most = _FEW_CONTEXTS if (why := self._doubt(seen, pointer)) else _MAX_CONTEXTS
        if self._matters_elsewhere(seen, pointer, idle[0], most):
            return None
        if why:
            self.not_judged[label(pointer)] = why
        return None if why else idle[0]

    def _matters_elsewhere(self, seen: Ledger, pointer: Pointer, other: str, most: int) -> bool:
        """It may be for another mode, need another argument, or be overridden by one."""
        for case in islice(self._contexts(seen.case, pointer), most):
            there = self._run(case, 0)
            sign = sign_of(value_at(case.call.arguments, pointer))
            is_refused = not guessed(there).succeeded and not is_invalid(there.reply)
            if sign and (Output(there).holds(sign) or (is_refused and there.reply.contains(sign))):
                return True
            if is_refused and {*_routes(there)} - {*_routes(seen)}:
                self.not_judged[label(pointer)] = _OF_ANOTHER_MODE
                return True
            is_fair = guessed(there).succeeded and not sign
            if is_fair and influence(there, pointer, other, self._run) is Influence.SOME:
                return True
        return False

    def _contexts(self, case: ArenaCase, pointer: Pointer) -> Iterator[ArenaCase]:
        own, top = case.call.arguments, pointer[:1]
        for mode in self._modes:
            arguments = mode.call.arguments
            at = pointer if isinstance(value_at(arguments, pointer[:-1]), dict) else top
            yield mode.with_value(at, value_at(own, at))
        others = [at for at, _ in walk(own, items=0) if pointer[: len(at)] != at]
        optional = [at for at in others if not self._builder.tool.schema.requires(own, at)]
        yield from (case.with_value(at, ABSENT) for at in optional)
        every = own
        for at in [*self._builder.absent(own)]:
            for option in self._options(own, at)[:1]:
                every = replaced(every, at, option)
                yield case.with_value(at, option)
        yield case.with_arguments(every)
        yield from (case.with_arguments(replaced(every, at, ABSENT)) for at in optional)

    def _doubt(self, seen: Ledger, pointer: Pointer) -> str | None:
        value = value_at(seen.arguments, pointer)
        is_reader = not _stores(seen) and not guessed(seen).own_work
        node = seen.tool.schema.at(seen.arguments, pointer)
        if says_it_is_ignored(key_of(pointer), node, seen.reply.text):
            return "the tool says that it is ignored"
        if pointer[1:] and is_reference(key_of(pointer[:-1])):
            return "a reference may say more than this call needs"
        is_choice = "enum" in node and not is_filter(key_of(pointer))
        if is_of_manner(key_of(pointer)) or (is_reader and (is_choice or not shows_records(seen))):
            return "it may act only on an answer that the stand-in does not give"
        if not _is_declared(seen.tool, seen.arguments, pointer):
            return "the schema does not say which keys it takes"
        if is_path_like(seen, pointer, value):
            return "it may name a local file that the call had no need of"
        has_stored = _stores(seen) or holding(seen.delta.added, texts_of([seen.case.call]))
        if not (seen.own_requests or has_stored or seen.outcomes[-1].rows):
            return "it may select items, and the call met none"
        if self._has_untested_modes:
            return _OF_ANOTHER_MODE
        return why_unseen(seen)


def _mattering(seen: Ledger, pointer: Pointer, other: Any) -> ArenaCase:
    case = replace(seen.case, strategy="other_value", argument=label(_whole(pointer)))
    return case.with_oracle(Matters(pointer, other))


def _with_envelopes(seen: Ledger) -> ArenaCase:
    """Its case, with each record that it reads also in the places where a tool may unwrap one."""
    answers = [*seen.case.call.answers]
    for request in (it for it in seen.own_requests if it.method == "GET" and not it.described):
        operation, record = operation_of(request, seen.values), {"id": "1", RECORD: True}
        if operation.id and not any(it.fits(request) for it in answers):
            noun = singular(operation.collection.rpartition("/")[2])
            body = {**usual_body(request), **dict.fromkeys(("data", "result", noun), record)}
            answers.append(Answer("GET", route_of(request, seen.values), body=body))
    return seen.case.with_answers(answers)


def _routes(seen: Ledger) -> Iterator[tuple[str, int]]:
    """By their length, since a value may be a part of one."""
    return ((it.method, it.path.count("/")) for it in seen.own_requests)


def _filters(seen: Ledger, pointer: Pointer, run: Controls) -> bool:
    """Whether the call does something else when an optional argument is left out."""
    at = _whole(pointer)
    if seen.tool.schema.requires(seen.arguments, at) or at[-1] == 0:
        return False
    without = run(seen.case.with_value(at, ABSENT), 0)
    has_other_items = shows_records(without) != shows_records(seen)
    return guessed(without).succeeded and (
        has_other_items or Output(without).sent != Output(seen).sent
    )


def _is_declared(tool: DeclaredTool, arguments: Any, pointer: Pointer) -> bool:
    """Unlike a key that adlc made up for a map."""
    parents = (tool.schema.at(arguments, pointer[:n]) for n in range(len(pointer)))
    steps = zip(pointer, parents, strict=True)
    return all(step == 0 or step in parent.get("properties", ()) for step, parent in steps)


def _whole(pointer: Pointer) -> Pointer:
    """Of the list, for one of its entries."""
    return pointer[:-1] if pointer[-1] == 0 else pointer


def _stores(seen: Ledger) -> bool:
    return guessed(seen).tool.writes is not False and bool(records_written(seen))


def _is_risky(pointer: Pointer, value: Any) -> bool:
    """Another value could name a process, take long or be run. An id is the setup's own."""
    key = key_of(pointer)
    if words_for("process", key) or words_for("wait", key) or is_command(pointer):
        return type(value) is not str or is_command(pointer)
    return isinstance(value, str) and (is_statement(value) or has_placeholder(value))
