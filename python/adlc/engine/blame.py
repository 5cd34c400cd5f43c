"""Which of the things that a traced call did is the one that a finding is about."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from adlc.checks.containment import read_escape
from adlc.checks.metadata import metadata_loss
from adlc.checks.outside import secret_read
from adlc.ledger.ledger import Ledger
from adlc.model.effect import Effect, Program, Read, RowChange
from adlc.model.finding import Finding
from adlc.model.oracle import Guarded
from adlc.model.place import Place, Zone, steady
from adlc.model.pointer import label, strings
from adlc.model.request import Request
from adlc.model.secret import REDACTED
from adlc.model.stack import Deed, Frame

Stack = tuple[Frame, ...]
_STATEMENT_THAT_WRITES = re.compile(
    r"(?i)(?<![a-z])(insert|update|delete|replace|merge|create|drop|alter|truncate|set|del)\b"
)


def at_fault(finding: Finding, seen: Ledger, hidden: Callable[[str], str]) -> list[Effect]:
    """The effects of this run that the finding has at fault, in the finding's order."""
    places = [steady(it.replace(REDACTED, "*")) for it in finding.paths]
    found = [(steady(hidden(it.place)), it) for it in seen.effects]
    effects = [it for place in places for where, it in found if where == place]
    # A file that is changed is often read first, and few checks are about the read.
    is_of_reading = finding.check in (read_escape.name, secret_read.name)
    return sorted(effects, key=lambda it: isinstance(it, Read) is not is_of_reading)


def stack_of(finding: Finding, seen: Ledger, effects: Sequence[Effect]) -> Stack:
    """Empty unless one line is known to have done it."""
    deeds = seen.outcomes[-1].deeds
    if seen.reply.outcome == "crash" and not finding.case.is_timeline:
        return next((it.stack for it in deeds if it.kind == "end" and it.stack), ())
    if finding.check == metadata_loss.name and (stack := _of_mode(finding.paths, deeds)):
        return stack
    if effects and len(requests := [it for it in effects if type(it) is Request]) == len(effects):
        # Those before it prepare for it, and those after a write read it back.
        return _of_effect(([it for it in requests if it.may_write] or requests)[-1], deeds, seen)
    if effects:
        return next(filter(None, (_of_effect(it, deeds, seen) for it in effects)), ())
    if finding.paths:
        # Such as a file that a kill left as it was in this run.
        return next(filter(None, (_of_change(it, deeds) for it in finding.paths)), ())
    # These two are known by what came back in the reply.
    reads = [(word, it) for it in deeds if it.kind == "read" for word in it.words]
    if finding.check == read_escape.name:
        return _last(it for word, it in reads if Place(word).zone is Zone.ARENA)
    guarded = finding.case.oracle(Guarded)
    if guarded and (stack := _last(it for word, it in reads if word == guarded.path)):
        return stack
    # What is left is an argument that a program or a database ran.
    values = [it for at, it in strings(seen.arguments) if label(at) == finding.argument]
    return _shared([it.stack for it in _holding(values, deeds, ("send", "run"))])


def _of_effect(effect: Effect, deeds: Sequence[Deed], seen: Ledger) -> Stack:
    if isinstance(effect, Request):
        own = (it for it in deeds if it.kind == "request" and _is_of(effect, " ".join(it.words)))
        # A program such as curl may have sent it.
        return _last(own) or _shared([it.stack for it in _holding([effect.host], deeds, ("run",))])
    if isinstance(effect, Program):
        runs = (it for it in deeds if it.kind == "run" and it.words[1:] == effect.arguments)
        return _last(runs)
    if isinstance(effect, RowChange):
        values = [it for _, it in strings(seen.arguments) if len(it) > 3]
        sends = [*_holding([effect.table, *values], deeds)]
        writing = [it for it in sends if _STATEMENT_THAT_WRITES.search(" ".join(it.words))]
        # Another statement may only make sure that the table is there.
        exact = [*_holding(values, _holding([effect.table], writing))]
        stacks = [it.stack for it in exact or writing or sends]
        return _shared(stacks) or _of_change(effect.probe, deeds)
    if isinstance(effect, Read):
        found = _last(it for it in deeds if it.kind == "read" and effect.path in it.words)
    else:
        found = _of_change(effect.place, deeds)
    # A database may open a file that a statement names.
    return found or _shared([it.stack for it in _holding([os.path.basename(effect.place)], deeds)])


def _of_change(place: str, deeds: Sequence[Deed]) -> Stack:
    """The last change of the file itself, or else of a folder above it, or of what is below it."""
    changes = [(word, it) for it in deeds if it.kind == "change" for word in it.words]
    return (
        _last(it for word, it in changes if word == place)
        or _of_mode([place], deeds)
        or _shared([it.stack for word, it in changes if word.startswith(f"{place}/")])
        or _shared([it.stack for word, it in changes if place.startswith(f"{word}/")])
    )


def _of_mode(places: Sequence[str], deeds: Iterable[Deed]) -> Stack:
    return _last(it for it in deeds if it.kind == "mode" and {*places} & {*it.words})


def _is_of(request: Request, first_line: str) -> bool:
    """The query may hold a credential, which the stand-in has taken out."""
    method, _, target = first_line.partition(" ")
    path = re.sub(r"^\w+://[^/]*", "", target)
    return method == request.method and Request(method, "", path).path == request.path


def _holding(
    texts: Sequence[str], deeds: Iterable[Deed], kinds: Sequence[str] = ("send",)
) -> Iterator[Deed]:
    said = ((it, " ".join(it.words)) for it in deeds if it.kind in kinds)
    return (it for it, words in said if any(text in words for text in texts if text))


def _last(deeds: Iterable[Deed]) -> Stack:
    return [(), *(it.stack for it in deeds)][-1]


def _shared(stacks: Sequence[Stack]) -> Stack:
    """As far as they are alike, from the innermost frame."""
    shared: list[Frame] = []
    for frames in zip(*stacks, strict=False):
        if len({it.place for it in frames}) > 1:
            break
        shared.append(frames[0])
    return (*shared,)
