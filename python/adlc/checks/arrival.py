"""The check that each argument reaches a request, a file or a row.

An argument that changes anything at all has arrived: its hash may be sent, or it may filter the
answer. An echo in the reply does not count.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from enum import Enum, auto
from typing import Any

from adlc.checks.check import Controls, Failure, Ruling, check
from adlc.checks.empty_values import not_cleared, not_kept
from adlc.checks.misnamed import misnamed
from adlc.guess.about import guessed
from adlc.ledger.ledger import Ledger
from adlc.ledger.output import Output
from adlc.model.names import MARK
from adlc.model.oracle import AddsEntry, Arrives, Clears, Matters
from adlc.model.pointer import Pointer, value_at
from adlc.model.records import masked
from adlc.model.secret import REDACTED
from adlc.strategies.arrival import SECOND, sign_of

_DIGEST_LENGTH = 27


class Influence(Enum):
    """What another value for an argument does to a call."""

    SOME = auto()
    NONE = auto()
    REFUSED = auto()
    # By what differs in every run.
    HIDDEN = auto()


def influence(seen: Ledger, pointer: Pointer, other: Any, controls: Controls) -> Influence:
    """Of `other`, which may be `ABSENT`, in place of the value in `seen`. An echo is none."""
    case = replace(seen.case.with_value(pointer, other), oracles=())
    control, values = controls(case, 0), (value_at(seen.arguments, pointer), other)
    if not guessed(control).succeeded:
        return Influence.REFUSED
    sign = sign_of(other) if isinstance(other, str) else None
    if sign and Output(control).holds(sign) and sign not in str(values[0]):
        return Influence.SOME
    gap = _gap(seen, control, values)
    noise = gap and _gap(control, controls(case, 1), values)
    if len(gap) > len(noise):
        return Influence.SOME
    # A salted hash differs in every run, and so does a binary file that holds the time.
    is_opaque = any(len(it) >= _DIGEST_LENGTH and not it.startswith("reply") for it in noise)
    return Influence.HIDDEN if is_opaque else Influence.NONE


def _gap(one: Ledger, other: Ledger, values: Iterable[Any]) -> list[str]:
    ours, theirs = Output(one).gist, Output(other).gist
    shown = (str(it) for it in values if type(it) in (str, int) and it != "")
    texts = sorted(shown, key=len, reverse=True)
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
    "The code does not pass the argument on, or writes over it. Send it, or remove it.",
    cause=lambda seen, _: (
        f"empty values in {seen.tool.name}" if seen.case.oracle(Clears) else seen.case.argument
    ),
    once_for=lambda seen, _: (seen.case.argument or "").replace("[0]", ""),
    shrinkable=False,
)
def argument_dropped(seen: Ledger, controls: Controls) -> Ruling:
    case = seen.case
    matters, clears, arrives = case.oracle(Matters), case.oracle(Clears), case.oracle(Arrives)
    if case.oracle(AddsEntry):
        return not_kept(seen)
    if not (matters or clears or arrives) or not guessed(seen).succeeded:
        return None
    if clears:
        return not_cleared(seen, clears.pointer, controls)
    if arrives:
        output, is_of_list = Output(seen), arrives.form == "second_entry"
        if is_of_list and output.holds(MARK) and not output.holds(SECOND):
            return Failure(f"only the first entry of `{case.argument}` arrived", seen.outputs)
        return None
    assert matters
    value = value_at(seen.arguments, matters.pointer)
    if failure := misnamed(seen, matters.pointer, matters.other, controls):
        return failure
    if not isinstance(value, str) or ((sign := sign_of(value)) and Output(seen).holds(sign)):
        return None
    found = seen.outputs and influence(seen, matters.pointer, matters.other, controls)
    if found is not Influence.NONE:
        return None
    return Failure(
        f"`{case.argument}` reached no request, file or row: with {value!r} and with "
        f"{matters.other!r}, the call does the same",
        seen.outputs,
    )
