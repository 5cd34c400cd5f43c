"""A JSON or JSON Lines file as records, each under a name that is the same in every run.

A record's path, such as `projects/home/tasks/milk`, ends in the key under which it is stored, or
else in its `id`, `key`, `name`, `title` or `slug`: the first that is no time or random id. One with
none of them is named by its other values. A repeated name gets `#2`.
"""

import json
import re
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

from adlc.model.diff import Diff

MAX_BYTES = 4 * 2**20
"""A larger file is judged by its bytes."""

Records = Mapping[str, Any]


class Record(NamedTuple):
    """`key` is the one that it stands under, if any. `fields` leave out the records inside it."""

    name: str
    key: str
    fields: Any


_NAMES = ("id", "key", "name", "title", "slug")
_LONGEST_NAME = 80
_FRESH_SECONDS = 15 * 3600  # A time with no zone may be that far from UTC.
_TIME = (
    r"\d{4}-?\d\d-?\d\d[T _-]\d\d[:-]?\d\d[:-]?\d\d(?:[.,]\d{1,9})?(?:Z|[+-]\d\d:?\d\d)?"
    r"|(?<![\d.])[12]\d{9}(?:\d{3}){0,3}(?:\.\d{1,9})?(?!\d)"
)
_UUID = r"(?i:[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})"
_RANDOM_UUID = re.compile(rf"(?!0{{8}}){_UUID}")
_VOLATILE = re.compile(
    rf"{_UUID}|{_TIME}"
    r"|\b\d\d:\d\d:\d\d\b|(?<=adlc-)[\da-f]{8}"
    r"|(?<![A-Za-z\d])(?=[a-f]{0,63}\d)[\da-f]{8,64}(?![A-Za-z\d])"
    r"|(?<![A-Za-z\d])(?=[A-Za-z]{0,63}\d)(?=\d{0,63}[A-Za-z])[A-Za-z\d]{16,64}(?![A-Za-z\d])"
)
_TIME_IN_TEXT = re.compile(_TIME)
_TIMES = re.compile(f"({_TIME})".encode())


def masked(text: str) -> str:
    """With `*` for each time and random id."""
    return _VOLATILE.sub("*", text)


def without_times_and_uuids(text: str) -> str:
    """With `*` for each random UUID, and for each time that is the present."""

    def steady(time: re.Match[str]) -> str:
        return "*" if _is_fresh(time[0].encode()) else time[0]

    return _TIME_IN_TEXT.sub(steady, _RANDOM_UUID.sub("*", text))


def records_in(data: bytes) -> Records | None:
    """None unless it is a store."""
    listed = list_records(data)
    return None if listed is None else numbered((it.name, it.fields) for it in listed)


def numbered(records: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """A name that is taken gets `#2`, and so on."""
    counts, found = Counter[str](), {}
    for name, fields in records:
        counts[name] += 1
        found[name if counts[name] == 1 else f"{name}#{counts[name]}"] = fields
    return found


def list_records(data: bytes) -> list[Record] | None:
    if len(data) > MAX_BYTES or data.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] not in (b"{", b"["):
        return None
    with suppress(ValueError, RecursionError):
        try:
            value = json.loads(data)
        except json.JSONDecodeError:
            value = [*map(_line, filter(bytes.strip, data.split(b"\n")))]
            # One that was cut short is no reason to overlook the others.
            if sum(isinstance(each, dict) for each in value) * 2 < len(value):
                return None
        if isinstance(value, dict) and _is_one_line_of_many(value, data):
            value = [value]
        return [*_walk(value, "", "")]
    return None


def is_empty_store(data: bytes) -> bool:
    """Nothing, or JSON with no more than the names of its collections."""
    return bool(re.fullmatch(rb'(?:[\s{}\[\],]|"\w{1,40}"\s*:)*', data[:2_000]))


def record_diff(before: Records, after: Records) -> Diff:
    """Times and random ids are no difference."""
    both = (name for name in before if name in after and before[name] != after[name])
    return Diff(
        tuple(sorted(after.keys() - before.keys())),
        tuple(sorted(name for name in both if _steady(before[name]) != _steady(after[name]))),
        tuple(sorted(before.keys() - after.keys())),
    )


def differs_only_in_fresh_times(old: bytes, new: bytes) -> bool:
    """Of a store. A time that is not the present was put there on purpose."""
    if (
        abs(len(old) - len(new)) > 64 + len(old) // 4
        or len(new) > MAX_BYTES
        or new[:1] not in b"{["
    ):
        return False
    was, now = _TIMES.split(old), _TIMES.split(new)
    changed = (b for a, b in zip(was[1::2], now[1::2], strict=False) if a != b)
    return was[::2] == now[::2] and all(map(_is_fresh, changed)) and records_in(new) is not None


def _is_fresh(written: bytes) -> bool:
    try:
        if written[:10].isdigit():
            return abs(int(written[:10]) - time.time()) < 60
        moment = datetime.fromisoformat(written.decode())
    except ValueError:
        return False
    apart = abs(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() - time.time())
    return apart < 60 or (not moment.tzinfo and apart < _FRESH_SECONDS and (apart + 60) % 900 < 120)


def _line(line: bytes) -> Any:
    try:
        return json.loads(line)
    except ValueError:
        return line.decode(errors="replace")


def _is_one_line_of_many(value: dict[str, Any], data: bytes) -> bool:
    is_flat = not any(
        item and _holds_records(item) for item in value.values() if type(item) is list
    )
    return is_flat and b"\n" not in data.strip() and not {*_NAMES, "type"}.isdisjoint(value)


def _holds_records(value: Any) -> bool:
    items = value if isinstance(value, list) else [value]
    return not items or any(isinstance(item, dict) for item in items)


def _walk(value: Any, path: str, key: str) -> Iterator[Record]:
    below = f"{path}/" if path else ""
    if isinstance(value, list) and (not path or _holds_records(value)):
        for item in value:
            yield from _walk(item, below + _name_of(item), "")
    elif isinstance(value, dict):
        own = {name: item for name, item in value.items() if path and not _holds_records(item)}
        yield from [Record(path, key, own)] if path else ()
        for inner in (name for name in value if name not in own):
            name = _short(inner) if inner and masked(inner) == inner else _name_of(value[inner])
            yield from _walk(value[inner], below + name, inner)
    else:
        yield Record(path, key, value)


def _name_of(record: Any) -> str:
    fields = record if isinstance(record, dict) else {"name": record}
    texts = {key: str(item) for key, item in fields.items() if type(item) in (str, int, float)}
    steady = {key: text for key, text in texts.items() if text and masked(text) == text}
    return _short(
        next((steady[k] for k in _NAMES if k in steady), " ".join(steady.values())) or "*"
    )


def _short(name: str) -> str:
    return name[:_LONGEST_NAME].replace("/", "%2F")


def _steady(fields: Any) -> str:
    return masked(json.dumps(fields, sort_keys=True))
