"""The cases in which a list of the stand-in's has a second page, or two items of one name."""

from collections.abc import Iterator
from dataclasses import replace

from adlc.api.pages import is_for_paging
from adlc.api.records import TWIN_NAME
from adlc.api.shapes import PAGES, lists_in, with_marks
from adlc.guess.arrival import promises_only_some
from adlc.guess.tool import ToolProfile
from adlc.model.case import ArenaCase
from adlc.model.names import WORD
from adlc.model.oracle import HasNextPage, NamesTwo
from adlc.model.pointer import walk, words
from adlc.strategies.strategy import Argument, Kind, Variation, strategy

_OF_PAGES = {"page", "limit", "cursor", "offset", "max", "count", "top", "pagination"}


def second_page(tool: ToolProfile, seed: ArenaCase) -> Iterator[ArenaCase]:
    """Only for a tool whose caller has no say in how much it gets."""
    nodes = (node for at, node in walk(tool.schema.document, items=20) if at[-1] == "properties")
    names = [name for node in nodes if isinstance(node, dict) for name in node]
    if any(is_for_paging(it) or _OF_PAGES & {*words(it)} for it in names):
        return
    if any(lists_in(it.body) for it in seed.call.answers) and not promises_only_some(tool):
        yield replace(with_pages(seed, 2), strategy="second_page", oracles=(HasNextPage(),))


def with_pages(case: ArenaCase, number: int) -> ArenaCase:
    answers = (replace(it, body=with_marks(it.body, {PAGES: number})) for it in case.call.answers)
    return case.with_answers(answers)


@strategy(Kind.CONTENT, likely=0)
def same_name(argument: Argument) -> Iterator[Variation]:
    """For a name that the tool looks up in a list."""
    has_list = any(lists_in(it.body) for it in argument.base.call.answers)
    if has_list and argument.value == WORD and argument.tool.writes is not False:
        yield Variation(TWIN_NAME, (), (NamesTwo(),))
