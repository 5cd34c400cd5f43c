"""Checks that each argument reaches a request, a file or a row, and is unchanged there."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta
from enum import Enum, auto
from typing import Any

from adlc.checks.check import Controls, Explained, Failure, Ruling, check
from adlc.checks.content import decodings
from adlc.guess.about import guessed
from adlc.ledger.ledger import Ledger
from adlc.ledger.output import Output, records_written
from adlc.model.effect import Effect
from adlc.model.oracle import Arrives, Clears, Matters
from adlc.model.pointer import ABSENT, Pointer, key_of, label, replaced, value_at, walk, words
from adlc.model.records import masked
from adlc.model.secret import REDACTED
from adlc.strategies.arrival import EAST, END, MARK, SECOND, WEST, sign_of

_DIGEST_LENGTH = 27
_DAY = re.compile(r"(\d{4}-\d\d-\d\d)(?:[T ]00:00(?::00(?:\.0+)?)?(?:Z|\+00:?00)?)?(?![T\d]| \d)")
_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:Z|[+-]\d\d:?\d\d)?")
_FALSY = (
    "The value is tested for truth, so 0, false, an empty text and an empty list count as left "
    "out. Compare it with undefined or None."
)
_CURES = {
    "long_number": "The text is turned into a floating-point number. Pass an id on as text.",
    "calendar_date": "It is read in one time zone and written in another. Pass it on as text.",
    "zoned_time": "The offset is dropped, or applied twice. Pass the time on as text.",
    "long_text": "Pass the whole text on, or refuse it, and give its maxLength in the schema.",
    "foreign_text": "The text goes through an encoding that cannot hold it. Use UTF-8.",
    "fraction": "The number is turned into an integer. Keep it, or declare the type integer.",
}


class Influence(Enum):
    """What another value for an argument does to a call."""

    SOME = auto()
    NONE = auto()
    UNSURE = auto()


def influence(seen: Ledger, pointer: Pointer, other: Any, controls: Controls) -> Influence:
    """Of `other`, which may be `ABSENT`, in place of the value in `seen`. An echo is none."""
    arguments = replaced(seen.case.call.arguments, pointer, other)
    case = replace(seen.case.with_arguments(arguments), oracles=())
    control, values = controls(case, 0), (value_at(seen.arguments, pointer), other)
    if not guessed(control).succeeded:
        return Influence.UNSURE
    if isinstance(other, str) and (sign := sign_of(other)) and Output(control).holds(sign):
        return Influence.SOME
    gap = _gap(seen, control, values)
    noise = gap and _gap(control, controls(case, 1), values)
    if len(gap) > len(noise):
        return Influence.SOME
    # A salted hash differs in every run, and so does a binary file that holds the time.
    is_opaque = any(len(it) >= _DIGEST_LENGTH and not it.startswith("reply") for it in noise)
    return Influence.UNSURE if is_opaque else Influence.NONE


def _gap(one: Ledger, other: Ledger, values: Iterable[Any]) -> list[str]:
    ours, theirs = Output(one).gist, Output(other).gist
    texts = sorted((it for it in values if isinstance(it, str) and it), key=len, reverse=True)
    echo = re.compile("|".join(map(re.escape, texts)) or "\0", re.I)
    replies = {masked(echo.sub("", it.reply.text[:100_000])) for it in (one, other)}
    return [*((ours - theirs) + (theirs - ours)).elements(), *["reply"][: len(replies) - 1]]


def why_unseen(seen: Ledger) -> str | None:
    """Why a value may have arrived, though no output of this call shows it."""
    output = Output(seen)
    if any(REDACTED in it.body + it.target for it in seen.requests):
        return "adlc redacts a part of the request"
    return output.blind_spot


@check(
    "warning",
    "the call succeeded, and an argument had no effect",
    "The schema takes the argument, and the code never passes it on. Send it, or remove it.",
    cause=lambda seen, _: (
        f"empty values in {seen.tool.name}"
        if seen.case.oracle(Clears)
        else f"{seen.tool.name}({seen.case.argument})"
    ),
    once_for=lambda seen, _: (seen.case.argument or "").replace("[0]", ""),
    shrinkable=False,
)
def argument_dropped(seen: Ledger, controls: Controls) -> Ruling:
    case = seen.case
    matters, clears, arrives = case.oracle(Matters), case.oracle(Clears), case.oracle(Arrives)
    if not (matters or clears or arrives) or not guessed(seen).succeeded:
        return None
    if clears:
        return _not_cleared(seen, clears.pointer, controls)
    if arrives:
        output, is_of_list = Output(seen), arrives.form == "second_entry"
        if is_of_list and output.holds(MARK) and not output.holds(SECOND):
            return Failure(f"only the first entry of `{case.argument}` arrived", _outputs(seen))
        return None
    assert matters
    value = value_at(seen.arguments, matters.pointer)
    if (sign := sign_of(value)) and Output(seen).holds(sign):
        return None
    if not _outputs(seen) or influence(seen, matters.pointer, matters.other, controls) is not (
        Influence.NONE
    ):
        return None
    return Failure(
        f"`{case.argument}` reached no request, file or row: with {value!r} and with "
        f"{matters.other!r}, the call does the same",
        _outputs(seen),
    )


def _not_cleared(seen: Ledger, pointer: Pointer, controls: Controls) -> Failure | None:
    """The step before has stored a value that is not empty, which shows where this one belongs."""
    first = controls(replace(seen.case, steps=seen.case.steps[:-1], oracles=()), 0)
    full, empty = (value_at(it.arguments, pointer) for it in (first, seen))
    written = records_written(seen)
    for key, (old, new) in records_written(first).items():
        for at in _places(full, key_of(pointer), old, new):
            if old is None:
                made = (
                    it for (store, _), (was, it) in written.items() if store == key[0] and not was
                )
                now = value_at(next(made, None), at)
                is_wrong = empty == 0 and now is not ABSENT and not _is_empty(now)
            else:
                is_elsewhere = key not in written and any(it[0] == key[0] == "" for it in written)
                now = value_at(written.get(key, (None, new))[1], at)
                is_kept = now == value_at(new, at) and not Output(seen).sent - Output(first).sent
                is_wrong = not is_elsewhere and (is_kept or (empty == 0 and now is None))
            if is_wrong:
                detail = f"`{label(pointer)}` was {_json(empty)}, and the record's `{label(at)}` "
                detail += f"is {'still ' if old and now is not None else ''}{_json(now)}"
                return Failure(detail, _outputs(seen), advice=_FALSY)
    return None


def _places(value: Any, name: str, old: Any, new: Any) -> list[Pointer]:
    """The fields of a record that got `value`. Any field may be true, so a flag goes by name."""
    fields = [(at, it) for at, it in walk(new, items=0) if at != ("id",)]
    if value is True:
        return [
            at for at, it in fields if it in (True, "true") and words(key_of(at)) == words(name)
        ]
    mark = str(value[0] if isinstance(value, list) else value)
    changed = ((at, it) for at, it in fields if it != value_at(old, at))
    return [
        at for at, it in changed if mark == str(it) or (isinstance(it, list) and mark in str(it))
    ]


def _is_empty(value: Any) -> bool:
    return value in (0, "0", "false", "False", "0.0")


def _json(value: Any) -> str:
    return {True: "true", False: "false", None: "null"}[value] if _is_word(value) else repr(value)


def _is_word(value: Any) -> bool:
    return value is None or isinstance(value, bool)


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
    if output.holds(str(value)) or (other := _OTHER[arrives.form](value, output)) is None:
        return None
    if arrives.form == "long_text" and guessed(seen).tells_of_limit:
        return Explained(f"{seen.tool.name} cuts a long `{seen.case.argument}`, and says so")
    if arrives.form == "calendar_date":
        # The day after the last is meant if it is so in every time zone.
        day = WEST if value == EAST else EAST
        arguments = replaced(seen.case.call.arguments, arrives.pointer, day)
        there = _other_day(day, Output(controls(seen.case.with_arguments(arguments), 0)))
        if there and there[-2:] == other[-2:]:
            return None
        other += f", in a time zone {'east' if value == EAST else 'west'} of Greenwich"
    shown = value if len(str(value)) < 60 else f"a text of {len(value):,} characters"
    detail = f"`{seen.case.argument}` was {shown}, and arrived as {other}"
    return Failure(detail, _outputs(seen), advice=_CURES[arrives.form])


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
    return str(int(value)) if str(int(value)) in output.values else None


_OTHER: dict[str, Callable[[Any, Output], str | None]] = {
    "long_number": _rounded,
    "calendar_date": _other_day,
    "zoned_time": _other_time,
    "long_text": _cut,
    "foreign_text": _garbled,
    "fraction": _whole_part,
}


def _outputs(seen: Ledger) -> tuple[Effect, ...]:
    return (*guessed(seen).own_work, *seen.own_requests)
