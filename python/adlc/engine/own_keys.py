"""Keys that are written in a server's code, which adlc knows only by where the server puts them."""

import re
from collections.abc import Iterator
from dataclasses import replace

from adlc.ledger.ledger import Ledger
from adlc.model.credentials import spans_in_settings
from adlc.model.effect import Program
from adlc.model.finding import Finding
from adlc.model.oracle import AimsAtDecoy, Lands
from adlc.model.secret import REDACTED

_WORD = re.compile(r"[\w%+/=.~-]{8,}", re.A)
_MOST_SEARCHED = 10_000


def without_own_keys(finding: Finding, seen: Ledger) -> Finding:
    """Its calls and answers stay as they are, so that it can be repeated."""
    found = {word for text in _texts(finding, seen) for word in _keys_in(text[:_MOST_SEARCHED])}
    given = repr(seen.arguments).lower() if found else ""
    if not (keys := sorted((it for it in found if it.lower() not in given), key=len, reverse=True)):
        return finding
    any_key = re.compile("|".join(map(re.escape, keys)), re.IGNORECASE)

    def hidden(text: str) -> str:
        return any_key.sub(REDACTED, text)

    case = finding.case
    if lands := case.oracle(Lands):
        case = case.with_oracle(replace(lands, meant=hidden(lands.meant), sign=hidden(lands.sign)))
    if aim := case.oracle(AimsAtDecoy):
        case = case.with_oracle(replace(aim, meant=hidden(aim.meant)))
    return replace(
        finding,
        case=case,
        detail=hidden(finding.detail),
        reply=hidden(finding.reply),
        cause=hidden(finding.cause),
        meant=hidden(finding.meant),
        sent=tuple(map(hidden, finding.sent)),
        touched=tuple(map(hidden, finding.touched)),
        paths=tuple(map(hidden, finding.paths)),
        outcomes=tuple(tuple(map(hidden, texts)) for texts in finding.outcomes),
    )


def _texts(finding: Finding, seen: Ledger) -> Iterator[str]:
    for request in seen.requests:
        yield from (f"https://{request.host}{request.target}", request.body)
    yield from (" ".join(it.arguments) for it in seen.touches if isinstance(it, Program))
    yield from (finding.reply, finding.detail, finding.meant.replace(" ", " https://", 1))
    yield from (text for texts in finding.outcomes for text in texts)


def _keys_in(text: str) -> Iterator[str]:
    """A word with no digit is more likely prose, and one with "adlc" is one that adlc made up."""
    for start, end in spans_in_settings(text):
        for word in _WORD.findall(text, start, end):
            if re.search(r"\d", word) and "adlc" not in word.lower():
                yield word
