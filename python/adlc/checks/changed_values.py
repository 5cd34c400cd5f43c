"""The check that an argument arrives as the value that it was.

The server's time zone, Pacific/Apia, was west of Greenwich in 2010 and is east of it now, so two
dates show the faults of both sides. One that moves alike on both, as an exclusive end does, is no
fault.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from typing import Any

from adlc.api.pages import is_offset
from adlc.checks.arrival import Influence, influence, why_unseen
from adlc.checks.check import Controls, Explained, Failure, Ruling, check
from adlc.checks.content import decodings
from adlc.guess.about import guessed
from adlc.ledger.ledger import Ledger
from adlc.ledger.output import Output, as_sent, is_same
from adlc.model.names import MARK
from adlc.model.oracle import Arrives
from adlc.model.pointer import Pointer, value_at
from adlc.strategies.arrival import EAST, END, MARKUP, PRICE, WEST

_DAY = re.compile(r"(\d{4}-\d\d-\d\d)(?:[T ]00:00(?::00(?:\.0+)?)?(?:Z|\+00:?00)?)?(?![T\d]| \d)")
_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?")
_SINCE_1970 = re.compile(r"\d{10}(\d{3})?(\.0)?")
_CURES = {
    "long_number": "The text is turned into a floating-point number. Pass an id on as text.",
    "calendar_date": "It is read in one time zone and written in another. Pass it on as text.",
    "zoned_time": "The offset is dropped, or applied twice. Pass the time on as text.",
    "long_text": "Pass the whole text on, or refuse it, and give its maxLength in the schema.",
    "foreign_text": "The text goes through an encoding that cannot hold it. Use UTF-8.",
    "markup": "The text is parsed, and a part is left out. Keep that part, or pass it on as text.",
    "fraction": "The number is cut to an integer. Keep or round it, or declare the type integer.",
    "first_page": "The first page is skipped. Its offset is (page - 1) times the size of a page.",
}


@check(
    "warning",
    "the call succeeded, and an argument arrived as another value",
    "Pass the value on as it came, or refuse it.",
    once_for=lambda seen, _: (seen.case.argument, seen.case.strategy),
    shrinkable=False,
)
def value_changed(seen: Ledger, controls: Controls) -> Ruling:
    arrives = seen.case.oracle(Arrives)
    if not (arrives and arrives.form in _CURES and guessed(seen).works):
        return None
    value, output = value_at(seen.arguments, arrives.pointer), Output(seen)
    if arrives.form == "first_page":
        return _skipped_page(seen)
    if output.holds(str(value)):
        return None
    if arrives.form == "markup":
        return _lost_markup(seen, arrives.pointer, controls)
    if (other := _OTHER[arrives.form](value, output)) is None:
        return None
    if arrives.form == "long_text" and guessed(seen).tells_of_limit:
        return Explained(f"{seen.tool.name} cuts a long `{seen.case.argument}`, and says so")
    if arrives.form == "calendar_date":
        # The day after the last is meant if it is so in every time zone.
        day = WEST if value == EAST else EAST
        there = _other_day(day, Output(controls(seen.case.with_value(arrives.pointer, day), 0)))
        if there and there[-2:] == other[-2:]:
            return None
        other += f", in a time zone {'east' if value == EAST else 'west'} of Greenwich"
    shown = value if len(str(value)) < 60 else f"a text of {len(value):,} characters"
    detail = f"`{seen.case.argument}` was {shown}, and arrived as {other}"
    return Failure(detail, seen.outputs, advice=_CURES[arrives.form])


def _lost_markup(seen: Ledger, pointer: Pointer, controls: Controls) -> Failure | None:
    """A tool may turn Markdown into blocks of its own, if these still tell such texts apart."""
    if not Output(seen).holds(MARK) or why_unseen(seen):
        return None
    for plainer in (MARKUP.replace("1.", "-"), MARKUP.removeprefix("1. "), f"1. {MARK}"):
        if influence(seen, pointer, plainer, controls) is Influence.NONE:
            detail = f"`{seen.case.argument}` was {MARKUP!r}, and arrived just as {plainer!r} does"
            return Failure(detail, seen.outputs, advice=_CURES["markup"])
    return None


def _skipped_page(seen: Ledger) -> Failure | None:
    """An offset of 1 may be the API's first item."""
    for request in seen.own_requests[:1]:
        for name, value in request.named_values.items():
            number = str(value[0] if isinstance(value, list) and value else value)
            if is_offset(name) and number.isdecimal() and number not in ("0", "1"):
                detail = f"`{seen.case.argument}` was 1, and arrived as `{name}` {number}"
                return Failure(detail, (request,), advice=_CURES["first_page"])
    return None


def _rounded(value: str, output: Output) -> str | None:
    near = re.compile(rf"{value[:-1]}\d(?!\d)|{value[0]}\.{value[1:-2]}\d*[eE]\+?15")
    return next((found[0] for text in output.texts if (found := near.search(text))), None)


def _other_day(value: str, output: Output) -> str | None:
    """Local midnight may rightly be sent as a time of the day before."""
    near = {str(date.fromisoformat(value) + timedelta(days)) for days in (-1, 1)}
    return next((day for text in output.texts for day in _DAY.findall(text) if day in near), None)


def _other_time(value: str, output: Output) -> str | None:
    """A time with no zone may be in the one that the store or the API assumes."""
    meant, near = datetime.fromisoformat(value), {}
    for written in (it for text in output.texts for it in _TIME.findall(text)):
        with suppress(ValueError):
            if abs((time := datetime.fromisoformat(written)).date() - meant.date()).days < 2:
                near[written] = time
    for digits in filter(_SINCE_1970.fullmatch, output.values):
        if abs((time := datetime.fromtimestamp(int(digits[:10]), UTC)) - meant).days < 2:
            near[digits] = time
    is_wrong = near and all(it.tzinfo and it != meant for it in near.values())
    return next(iter(near)) if is_wrong else None


def _cut(value: str, output: Output) -> str | None:
    kept = max((len(it) for it in output.values if it.startswith(f"{MARK}x")), default=0)
    return f"its first {kept:,}" if kept and not output.holds(END) else None


def _garbled(value: str, output: Output) -> str | None:
    passages = [it for it in output.values if it.startswith(MARK) and it.endswith(END)]
    is_readable = any(value in decodings(it) for it in passages)
    return repr(passages[0]) if passages and not is_readable else None


def _whole_part(value: float, output: Output) -> str | None:
    if value == PRICE:
        return next((it for it in output.values if is_same(it, int(PRICE * 100))), None)
    return as_sent(int(value), output)


_OTHER: dict[str, Callable[[Any, Output], str | None]] = {
    "long_number": _rounded,
    "calendar_date": _other_day,
    "zoned_time": _other_time,
    "long_text": _cut,
    "foreign_text": _garbled,
    "fraction": _whole_part,
}
