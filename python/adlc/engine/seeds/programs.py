"""Giving a call stand-ins for the programs that it cannot use."""

import re
from collections.abc import Callable, Iterable, Iterator

from adlc.engine.seeds.answers import is_content
from adlc.guess.replies import worked
from adlc.guess.seeds.programs import missing_program, stranded_program
from adlc.guess.seeds.seed import Seed
from adlc.lab.target import Target
from adlc.ledger.ledger import Ledger
from adlc.ledger.stand_ins import stand_ins_run
from adlc.mcp.messages import LOST
from adlc.model.case import ArenaCase
from adlc.model.programs import stand_in_for, stand_ins_among
from adlc.model.text import counted, printable
from adlc.sandbox.programs import ITEM, OBJECT

_COMPLAINT = re.compile(r"(?im)^(error|fatal)\b|\bexit(ed with)? (code|status):? [1-9]")
_FOR_TOOL = 16
_LONG_SECONDS = 2
_OTHER_OUTPUTS = (OBJECT, [ITEM], "")


class ProgramSearch:
    """For one tool. `run` makes a call."""

    def __init__(self, run: Callable[[ArenaCase], Ledger], target: Target) -> None:
        self._run, self._target = run, target
        self._left = _FOR_TOOL if target.is_sealed else 0
        self._heard: set[str] = set()
        self.needs_real_program = False

    def improve(self, seen: Ledger) -> Ledger:
        """The same call with the stand-ins that take it further."""
        while self._left > 0 and not _has_worked(seen):
            given = stand_ins_among(seen.case.call.answers)

            def is_there(name: str, given: Iterable[str] = given) -> bool:
                return name in given or self._target.has_program(name)

            missing = missing_program(seen, is_there)
            if not (name := missing or stranded_program(seen)) or name in given:
                return self._with_other_output(seen)
            again = self._with(seen, name)
            if all(it.name != name for it in stand_ins_run(again)):
                return seen
            again = self._with_other_output(again)
            # A program that is installed may yet work, with other arguments.
            if not (missing or worked(again.reply)):
                return seen
            seen = again
        return seen

    def _with_other_output(self, seen: Ledger) -> Ledger:
        ran = stand_ins_run(seen)
        if not ran or worked(seen.reply) or seen.reply.text in self._heard:
            return seen
        self._heard.add(seen.reply.text)
        for output in _OTHER_OUTPUTS:
            if self._left > 0 and worked((again := self._with(seen, ran[-1].name, output)).reply):
                return again
        return seen

    def _with(self, seen: Ledger, name: str, output: object = None) -> Ledger:
        answer = stand_in_for(name, output)
        others = (it for it in seen.case.call.answers if str(it) != str(answer))
        again = self._run(seen.case.with_answers([*others, answer]))
        # A tool may wait for a line that only the real program prints.
        has_waited = again.reply.seconds > _LONG_SECONDS and not worked(again.reply)
        self.needs_real_program = has_waited or again.reply.outcome in LOST
        self._left -= _FOR_TOOL if self.needs_real_program else 1
        return again


def about_stand_ins(seeds: Iterable[Seed]) -> Iterator[str]:
    """For the report: the tools that ran on each."""
    tools: dict[str, set[str]] = {}
    for seed in (it for it in seeds if not it.failure):
        for name in stand_ins_among(seed.case.call.answers):
            tools.setdefault(name, set()).add(seed.tool.name)
    for name, own in sorted(tools.items()):
        yield (
            f"what {name} would really do: {counted(len(own), 'tool')} ran on a stand-in for it "
            f"({printable(', '.join(sorted(own)), 1_000)})"
        )


def _has_worked(seen: Ledger) -> bool:
    """A tool may hand on its program's complaint as a success."""
    return worked(seen.reply) and is_content(seen) and not _COMPLAINT.search(seen.reply.text[:500])
