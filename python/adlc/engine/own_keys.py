"""Keys that are written in a server's code, which adlc knows only by where the server puts them."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from adlc.ledger.ledger import Ledger
from adlc.model.credentials import Span, spans_in_file, spans_in_settings
from adlc.model.effect import Program
from adlc.model.finding import Finding
from adlc.model.oracle import AimsAtDecoy, Lands
from adlc.model.pointer import with_strings
from adlc.model.secret import REDACTED
from adlc.model.step import Call

_WORD = re.compile(r"[\w%+/=.~-]{8,}", re.A)
_CUT_WORD = re.compile(r"[\w%+~-]{4,}(?=\.\.\. \()", re.A)
_MOST_SEARCHED = 10_000


def without_own_keys(finding: Finding, seen: Ledger) -> Finding:
    """Its arguments and its answers' routes stay as they are, so that it can be repeated."""
    found = {word for text in _sent(seen) for word in _keys_in(text, spans_in_file)}
    found |= {word for text in _said(finding) for word in _keys_in(text, spans_in_settings)}
    given = repr([seen.arguments, *(it.arguments for it in finding.case.calls)]).lower()
    if not (keys := sorted((it for it in found if it.lower() not in given), key=len, reverse=True)):
        return finding
    any_key = re.compile("|".join(map(re.escape, keys)), re.IGNORECASE)

    def hidden(text: str) -> str:
        return _CUT_WORD.sub(hidden_start, any_key.sub(REDACTED, text))

    def hidden_start(word: re.Match[str]) -> str:
        return REDACTED if any(word[0] in it for it in keys) else word[0]

    def without_echoes(call: Call) -> Call:
        answers = (replace(it, body=with_strings(it.body, hidden)) for it in call.answers)
        return replace(call, answers=(*answers,))

    case = finding.case.with_each_call(without_echoes)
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


def _sent(seen: Ledger) -> Iterator[str]:
    """Here even a value that only looks random is taken for a key, whatever its name."""
    for request in (it for outcome in seen.outcomes for it in outcome.requests):
        yield from (f"https://{request.host}{request.target}", request.body)
    yield from (" ".join(it.arguments) for it in seen.touches if isinstance(it, Program))


def _said(finding: Finding) -> Iterator[str]:
    yield from (finding.reply, finding.detail, finding.meant.replace(" ", " https://", 1))
    yield from (text for texts in finding.outcomes for text in texts)


def _keys_in(text: str, spans: Callable[[str], list[Span]]) -> Iterator[str]:
    """A word with no digit is more likely prose, and one with "adlc" is one that adlc made up."""
    for start, end in spans(text[:_MOST_SEARCHED]):
        for word in _WORD.findall(text, start, end):
            if re.search(r"\d", word) and "adlc" not in word.lower():
                yield word
