"""All that a call put out, in requests, files, rows and programs, for comparing it with another."""

import base64
import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from adlc.api.records import shows_twins
from adlc.ledger.ledger import Ledger
from adlc.ledger.stores import records_of
from adlc.model.effect import Program, RowChange
from adlc.model.pointer import walk
from adlc.model.records import MAX_BYTES, without_times_and_uuids

Written = dict[tuple[str, str], tuple[Any, Any]]
"""The old and the new fields of records, by their store and their name."""

# Facts mask these as random ids, but one may be the hash or the cipher of an argument.
_DIGEST = re.compile(r"(?<![A-Za-z\d])(?=[A-Za-z+/]{0,40}\d)[A-Za-z\d+/]{8,200}")
_BASE64 = re.compile(r"(?a)([\w+/-]{4}){2,}([\w+/-]{2}[\w+/=-]?=?)?")


class Output:
    def __init__(self, seen: Ledger) -> None:
        self._seen = seen

    @cached_property
    def values(self) -> list[str]:
        """Each whole value of a request or of a record that was written."""
        pieces = (piece for it in self._seen.requests for piece in it.pieces)
        sent = (text for part, text in pieces if part != "header")
        written = (new for _, new in _local_records(self._seen).values())
        fields = (value for record in written for _, value in walk(record, items=100))
        return [*sent, *(str(it) for it in fields if type(it) in (str, int, float))]

    @cached_property
    def texts(self) -> list[str]:
        """Those values, and whatever else may hold one."""
        seen = self._seen
        facts = (it.text for it in (*seen.delta.added, *seen.delta.spare))
        sent = (text for it in seen.requests for text in (it.body, *dict(it.headers).values()))
        decoded = map(_decoded, filter(_BASE64.fullmatch, self.values))
        rows = (f"{it.path} {it.new}" for it in seen.outcomes[-1].rows)
        return [*self.values, *decoded, *rows, *sent, *facts, *self._files(), *self._programs()]

    def holds(self, text: str) -> bool:
        """In any letter case."""
        return text.casefold() in self._folded

    @cached_property
    def _folded(self) -> str:
        return "\0".join(self.texts).casefold()

    @cached_property
    def sent(self) -> Counter[str]:
        """The pieces of its requests."""
        pieces = (
            f"{it.method} {part} {text}"
            for it in self._seen.own_requests
            for part, text in it.pieces
            if not part.startswith("header")
        )
        return Counter(map(without_times_and_uuids, pieces))

    @cached_property
    def gist(self) -> Counter[str]:
        """The same for two calls that did the same, unless the server makes up short ids."""
        seen, delta = self._seen, self._seen.delta
        headers = (
            f"{name}: {value}"
            for it in seen.own_requests
            for name, value in it.headers
            if name != "content-length"
        )
        facts = [f"+{it.text or it.file}" for it in (delta.added + delta.spare).elements()]
        facts += [f"-{it.text or it.file}" for it in delta.removed.elements()]
        plain = map(without_times_and_uuids, self._files())
        digests = (found for text in plain if "\0" not in text for found in _DIGEST.findall(text))
        others = (*headers, *self._programs(), *(it.path for it in seen.opened))
        return self.sent + Counter([*facts, *digests, *map(without_times_and_uuids, others)])

    @property
    def blind_spot(self) -> str | None:
        """Where else a value may have gone."""
        seen = self._seen
        if any(isinstance(it, RowChange) and not it.is_in_workspace for it in seen.changes):
            return "adlc does not read the content of those rows"
        if seen.connections:
            return "adlc does not see what is sent on that connection"
        has_run = any(type(it) is Program and not seen.is_habit(it) for it in seen.touches)
        return "a program may get it on its input" if has_run else None

    def _files(self) -> Iterator[str]:
        seen = self._seen
        for change in (*seen.changes, *seen.noise):
            path = change.probe if isinstance(change, RowChange) else change.path
            yield path
            yield (seen.around[1].data(path) or b"")[:MAX_BYTES].decode(errors="replace")

    def _programs(self) -> Iterator[str]:
        runs = (it for it in self._seen.touches if type(it) is Program)
        return (word for it in runs for word in it.arguments)


def _decoded(text: str) -> str:
    return base64.urlsafe_b64decode(f"{text}==").decode(errors="replace")


def is_same(one: Any, other: Any) -> bool:
    """As text, in which a whole number may have gained `.0`."""
    return str(one).removesuffix(".0") == str(other).removesuffix(".0")


def as_sent(number: int, output: Output) -> str | None:
    return next((it for it in output.values if stands_for(it, number)), None)


def stands_for(stored: Any, given: Any) -> bool:
    """Whether it is that value. A number may be in a smaller unit, such as cents."""
    factors = (1, 60, 100, 1_000) if isinstance(given, int | float) else (1,)
    return any(is_same(stored, given * factor) for factor in factors)


def records_written(seen: Ledger) -> Written:
    """A request may write one and change nothing."""
    remote = {("", edit.key): (edit.old, edit.new) for _, edit in seen.edits}
    return _local_records(seen) | remote


def _local_records(seen: Ledger) -> Written:
    found: Written = {}
    for path in {fact.path for fact in seen.delta.facts if fact.record}:
        was, now = (records_of(moment, path, seen) or {} for moment in seen.around)
        found |= {(path, it): (was.get(it), now[it]) for it in now if was.get(it) != now[it]}
    return found


def shows_records(seen: Ledger) -> bool:
    """Whether a list of the stand-in's is in the reply, or in a file that the call wrote."""
    files = (item.data[:MAX_BYTES].decode(errors="replace") for _, item in seen.written())
    return any(map(shows_twins, (seen.reply.text, *files)))
