"""The check that a tool returns the whole of a list, or says that it has not."""

from dataclasses import replace

from adlc.api.bodies import LISTS
from adlc.api.pages import asks_for_page, is_search, tells_of_pages
from adlc.api.shapes import MADE_UP_ROUTE, lists_in
from adlc.checks.check import Controls, Explained, Failure, NotJudged, Ruling, check
from adlc.guess.about import guessed
from adlc.ledger.ledger import Ledger
from adlc.ledger.output import shows_records
from adlc.model.answer import Answer
from adlc.model.oracle import HasNextPage
from adlc.model.pointer import key_of, walk
from adlc.model.records import masked
from adlc.model.request import Request
from adlc.strategies.lists import with_pages


@check(
    "warning",
    "a list had another page, and the tool neither fetched it nor said so",
    "Follow the API's cursor or link to the last page. Or take a page as an argument, and return "
    "the next one's.",
    cause=lambda seen, _: seen.tool.name,
    shrinkable=False,
)
def list_cut(seen: Ledger, controls: Controls) -> Ruling:
    """The control has the same first page, and no other."""
    if not (seen.case.oracle(HasNextPage) and guessed(seen).succeeded and shows_records(seen)):
        return None
    whole = controls(replace(with_pages(seen.case, 1), oracles=()), 0)
    is_alike = masked(whole.reply.text) == masked(seen.reply.text)
    if not is_alike or whole.delta.added != seen.delta.added:
        return None
    for answer in seen.case.call.answers:
        asked = [*dict.fromkeys((it, it.body) for it in seen.requests if answer.fits(it))]
        if not lists_in(answer.body) or len(asked) != 1:
            continue
        request = asked[0][0]
        if is_search(request) and not guessed(seen).promises_all:
            continue
        if request.edit and guessed(seen).tool.writes:
            continue
        if request.described and not request.described.has_pages:
            continue
        if guessed(seen).tells_of_more:
            return Explained(f"{seen.tool.name} fetches one page, and says that there may be more")
        if not _has_pages(seen, request, answer, controls):
            return NotJudged(
                f"whether the list in {seen.tool.name} has more pages: nothing shows that its API "
                "has pages"
            )
        detail = f"the answer to {request.method} {request.path} pointed to a second page"
        return Failure(detail, (request,))
    return None


def _has_pages(seen: Ledger, request: Request, answer: Answer, controls: Controls) -> bool:
    """Many a real list has none."""
    if request.described or asks_for_page(request):
        return True
    if not isinstance(answer.body, dict) or MADE_UP_ROUTE in request.path:
        return False
    own = (at for at, _ in walk(answer.body, items=0))
    if any(tells_of_pages(key_of(at)) for at in own):
        return True
    # An envelope with a name such as `data` is there to hold the paging fields too.
    emptied = replace(answer, body={**answer.body, **{name: [] for name in LISTS}})
    case = replace(seen.case.with_answers([emptied, *seen.case.call.answers]), oracles=())
    return request.method == "GET" and not shows_records(controls(case, 0))
