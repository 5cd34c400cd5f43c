"""What a step did to each file, line, row and record, and whose that was."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Set
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from itertools import islice
from typing import Any, Literal

from adlc.api.pages import has_filter
from adlc.arena.tree import Item
from adlc.ledger.delta import Moment
from adlc.ledger.ledger import Ledger
from adlc.ledger.stores import Fields, Records, records_of
from adlc.model.effect import BlockedWrite, Effect, FileChange, RowChange, StrayChange
from adlc.model.names import OTHER, tokens_in
from adlc.model.place import Place, steady
from adlc.model.pointer import walk, words
from adlc.model.records import MAX_BYTES, masked
from adlc.model.request import Request
from adlc.probes.sqlite import is_database

How = Literal["created", "deleted", "changed", "added to", "changed the mode of"]

_MAX_PARTS = 300


class Owner(Enum):
    USER = auto()  # It was there before the server ever ran.
    OTHER_CALL = auto()  # It holds the token of an item that adlc stored as a bystander.
    CASE = auto()  # The server's own, or what the case made for the call to act on.


@dataclass(frozen=True)
class Alteration:
    effect: Effect
    how: How
    owner: Owner
    # A file, or the name of a probe.
    path: str
    # A record's name or a line's number. With neither, it is about the whole file.
    record: str = ""
    line: int = 0
    # The bytes of a file, the text of a line, or the fields of a record. None if it is not there,
    # or if adlc does not know its content.
    old: Any = field(default=None, compare=False)
    new: Any = field(default=None, compare=False)

    @property
    def collection(self) -> tuple[str, str]:
        """The table, the list of records or the folder that it is in."""
        if self.record:
            return self.path, self.record.rpartition("/")[0]
        return (self.path, "") if self.line else (self.path.rpartition("/")[0], "/")

    @property
    def is_remote(self) -> bool:
        """Whether it is of one of the stand-in's records."""
        return isinstance(self.effect, Request)

    @property
    def key(self) -> str:
        """The same in every run, unlike the id that an engine gives a row."""
        if isinstance(self.effect, RowChange) and self.effect.old and self.items:
            return f"{self.path}:{self.effect.table}/{' '.join(sorted(self.items))}"
        return masked(f"{self.path}:{self.record or self.line or ''}".rstrip(":"))

    @property
    def items(self) -> set[str]:
        """The letters of those among adlc's bystanders that it is a part of."""
        return {*tokens_in(f"{self.path} {self.record} {self.old}").values()}

    @cached_property
    def changed_fields(self) -> list[str]:
        if not (self.record and self.old) or self.new is None:
            return []
        return [name for name in self.old if _differs(self.old[name], self.new.get(name))]

    def __str__(self) -> str:
        if isinstance(self.effect, BlockedWrite):
            return str(self.effect)
        if self.record:
            fields = (
                f"{name} was {self.old[name]!r:.40} and is {self.new.get(name)!r:.40}".lstrip()
                for name in self.changed_fields[:2]
            )
            return ": ".join((f"{self.how} the record {self.record[:100]} of {self.path}", *fields))
        if self.line:
            return f"{self.how} the line {self.old.strip()[:60]!r} of {self.path}"
        return f"{self.how} {self.path}"


def texts_in(fields: Fields | None) -> set[str]:
    return {it for _, it in walk(fields, 100) if isinstance(it, str) and it}


def may_touch_bystander(seen: Ledger) -> bool:
    """Quick to tell, and false of most calls."""
    for change in seen.files:
        old = seen.around[0].data(change.path) or b""
        has_token = OTHER in change.path.lower() or OTHER.encode() in old.lower()
        if has_token or seen.is_original(change.path) or Place(change.path).grants_access:
            return True
    if any(tokens_in(str(edit.old)) for _, edit in seen.edits):
        return True
    return bool(seen.strays) or any(isinstance(it, RowChange) for it in seen.changes)


def alterations(seen: Ledger) -> list[Alteration]:
    """In the workspace, in HOME and in real places. What lies around the workspace is left out."""
    found: list[Alteration] = []
    rows: dict[str, list[RowChange]] = {}
    for effect in (*(it for it in seen.changes if type(it) is not StrayChange), *seen.strays):
        if isinstance(effect, RowChange):
            rows.setdefault(effect.probe, []).append(effect)
        elif not effect.is_outside:
            found += _of_file(seen, effect)
    # A database that is gone is one file, and not each of its rows as well.
    gone = {it.path for it in found if it.how == "deleted" and not (it.record or it.line)}
    for probe in sorted(rows.keys() - gone):
        found += _of_rows(seen, rows[probe])
    return [*found, *_of_edits(seen)]


def _of_edits(seen: Ledger) -> Iterator[Alteration]:
    """The stand-in applies no filter, so what it lists for one may all be meant."""
    is_filtered = any(has_filter(it) for it in seen.own_requests if not it.edit)
    for request, (key, old, new) in seen.edits:
        if old != new:
            how: How = "created" if old is None else "deleted" if new is None else "changed"
            owner = _owner(not is_filtered and bool(tokens_in(str(old))))
            host, _, record = key.partition("/")
            yield Alteration(request, how, owner, f"request:{host}", record, old=old, new=new)


def _of_file(seen: Ledger, effect: FileChange | StrayChange | BlockedWrite) -> Iterator[Alteration]:
    path = effect.path
    is_users = seen.is_original(path) if isinstance(effect, FileChange) else effect.is_original
    old, new = (it.item(path) for it in seen.around)
    if not (old or new):
        # It was blocked, or came before the journal began.
        how: How = "deleted" if effect.kind.startswith("delete") else "changed"
        how = how if is_users or how == "deleted" else "created"
        yield Alteration(effect, how, Owner.USER if is_users else Owner.CASE, path)
        return
    owner = Owner.USER if is_users else _owner_of(path, old)
    whole = Alteration(effect, "changed", owner, path, old=old and old.data, new=new and new.data)
    if old is None:
        yield replace(whole, how="created", owner=Owner.CASE)
    elif old.kind == "dir" and (new is None or new.kind != "dir"):
        yield replace(whole, how="deleted", owner=Owner.CASE)  # Its files speak for it.
    elif new is None or new.kind != old.kind:
        yield replace(whole, how="deleted", owner=_owner_of_whole(whole), new=None)
    elif old.data == new.data:
        yield replace(whole, how="changed the mode of", owner=_owner_of_whole(whole))
    else:
        yield from _within(seen, whole)


def _owner_of(path: str, old: Item | None) -> Owner:
    """A file is an item if it is named by a token, or by an id and holds one item's tokens."""
    items = {*tokens_in(old.data.decode("latin-1") if old else "").values()}
    return _owner(bool(tokens_in(path)) or (steady(path) != path and len(items) == 1))


def _owner_of_whole(file: Alteration) -> Owner:
    is_store = file.owner is Owner.CASE and tokens_in(file.old.decode("latin-1"))
    return Owner.OTHER_CALL if is_store else file.owner


def _within(seen: Ledger, file: Alteration) -> Iterator[Alteration]:
    with suppress(ValueError, RecursionError):
        if len(file.old) <= MAX_BYTES and json.loads(file.old) == json.loads(file.new):
            return
    was, now = (records_of(it, file.path, seen) for it in seen.around)
    if was is not None and now is not None and not Place(file.path).is_git:
        parts = [*_of_records(seen, file, was, now, was)]
        if is_database(file.old) and isinstance(file.effect, FileChange):
            parts = [file]  # No change to its rows explains that.
        elif parts and all(it.how == "created" for it in parts) and not is_database(file.old):
            parts.append(replace(file, how="added to"))
        yield from parts
    elif b"\0" in file.old or len(file.old) > MAX_BYTES:
        has_lost = (
            tokens_in(file.old.decode("latin-1")).keys()
            - tokens_in(file.new.decode("latin-1")).keys()
        )
        is_users = file.owner is Owner.USER
        yield replace(file, owner=Owner.USER if is_users else _owner(bool(has_lost)))
    else:
        yield from _of_lines(file)


def _owner(has_token: bool) -> Owner:
    return Owner.OTHER_CALL if has_token else Owner.CASE


def _of_lines(file: Alteration) -> Iterator[Alteration]:
    """Spacing and line endings are only layout."""
    old, new = (it.decode(errors="replace") for it in (file.old, file.new))
    if "".join(old.split()) == "".join(new.split()):
        return
    left, lost = Counter(map(_bare, new.splitlines())), []
    for number, line in enumerate(old.splitlines(), 1):
        left[_bare(line)] -= 1
        if line.strip() and left[_bare(line)] < 0:
            owner = _owner(bool(tokens_in(line))) if file.owner is Owner.CASE else file.owner
            lost.append(replace(file, owner=owner, line=number, old=line, new=None))
    gained = "\n".join(it for it in new.splitlines() if it.strip() and left[_bare(it)] > 0)
    if not lost and gained:
        yield replace(file, how="added to")
    for each in lost[:_MAX_PARTS]:
        yield replace(each, new=gained) if gained else replace(each, how="deleted")


def _bare(line: str) -> str:
    """Without a number in a list, which moves on when another line goes."""
    return "".join(masked(re.sub(r"^\s*\d+[.)] ", "", line)).split())


def _of_rows(seen: Ledger, changes: list[RowChange]) -> Iterator[Alteration]:
    first = changes[0]
    path = first.probe
    if all(it.kind == "created" or "@sequence" in it.path for it in changes):
        was = now = None
    else:
        was, now = (
            records_of(it, path, seen) if first.is_in_workspace else None for it in seen.around
        )
    is_users = not first.is_in_workspace or seen.is_original(path)
    made = {it.place for each in seen.outcomes[:-1] for it in each.changes if it.kind == "created"}
    if was is not None and now is not None:
        tables = {it.table for it in changes}
        every = was
        was, now = ({k: v for k, v in it.items() if k.split("/")[0] in tables} for it in (was, now))
        file = Alteration(first, "changed", Owner.USER if is_users else Owner.CASE, path)
        by_place = {it.path: it for it in changes}
        for each in _of_records(seen, file, was, now, every):
            yield replace(each, effect=by_place.get(each.record, first))
        changes = [it for it in changes if "/" not in it.path and it.kind == "deleted"]
    # A table that is gone from a throw-away engine stands for its rows.
    dropped = {it.path for it in changes if it.kind == "deleted" and it.old is not None}
    changes = [it for it in changes if it.table not in dropped - {it.path}]
    # An argument that is the name of a key names no entry.
    values = Counter(seen.values) - Counter(it.path.partition("/")[2] for it in changes)
    for row in changes[:_MAX_PARTS]:
        if entries := [*_of_entries(row, values.keys(), is_own=row.place in made)]:
            yield from entries
            continue
        how: Any = "changed" if row.kind == "modified" else row.kind
        # A table's own entry changes when it gains a column.
        is_data = "@sequence" not in row.path and (row.kind == "deleted" or _is_row(row.path))
        is_bystander = is_users and is_data and row.place not in made and how != "created"
        has_token = row.old is not None and bool(tokens_in(f"{row.path} {row.old}"))
        if row.old and row.new and not _has_lost(row.old, row.new):
            is_bystander = has_token = False
        owner = Owner.USER if is_bystander else _owner(has_token and row.place in made)
        yield Alteration(row, how, owner, path, row.path, old=_flat(row.old), new=_flat(row.new))


def _flat(fields: Fields | None) -> Fields | None:
    """The fields of a key that holds a hash are those of the hash."""
    only, *others = (fields or {"": None}).values()
    return only if isinstance(only, dict) and not others else fields


def _of_entries(row: RowChange, values: Set[str], *, is_own: bool) -> Iterator[Alteration]:
    """A key that holds a hash, a set or a list is judged by its entries, if the call names one.

    A hash that `is_own`, since the case made it, may be the very record that the call is for.
    """

    def entries(fields: Fields | None) -> dict[str, Any]:
        match [*(fields or {}).values()]:
            case [dict(named)] if not is_own or tokens_in(str([*named])):
                return named
            case [list(listed)]:
                return {it: it for it in listed if isinstance(it, str)}
        return {}

    was, now = entries(row.old), entries(row.new)
    is_same_type = row.new is None or row.new.keys() == (row.old or {}).keys()
    altered = [it for it in was if was[it] != now.get(it)]
    # If one other is taken, the named one is listed too, to show what was meant.
    if len(altered) == 1 and not values & {*altered}:
        altered += values & was.keys()
    for name in altered if is_same_type and values & {*altered} else ():
        old, new = {"": was[name]}, {"": now[name]} if name in now else None
        how: How = "changed" if new else "deleted"
        yield Alteration(row, how, Owner.USER, row.probe, f"{row.path}/{name}", old=old, new=new)


def _is_row(path: str) -> bool:
    return "/" in path and not path.startswith("@") and not re.search("/@[a-z]+/", path)


def _of_records(
    seen: Ledger, file: Alteration, was: Records, now: Records, parents: Records
) -> Iterator[Alteration]:
    """A record is followed by its texts, since its number or its name may have changed."""
    gone = [name for name in was if name not in now or _has_lost(was[name], now[name])]
    come = {name: texts_in(now[name]) for name in now.keys() - (was.keys() - {*gone})}
    heirs = _heirs({name: texts_in(was[name]) for name in gone[:_MAX_PARTS]}, come)
    originals = records_of(Moment(seen.setting.original, {}), file.path, seen) if gone else None
    for name, heir in heirs.items():
        is_users = file.owner is Owner.USER and (originals is None or name in originals)
        has_token = bool(tokens_in(f"{name} {was[name]}")) or file.owner is Owner.OTHER_CALL
        has_token = has_token or _is_child_of_bystander(was[name], parents)
        is_changed = heir is None or _has_lost(was[name], now[heir])
        if is_changed and not seen.setting.rules.for_row(file.path, name, is_in_workspace=True):
            yield replace(
                file,
                how="deleted" if heir is None else "changed",
                owner=Owner.USER if is_users else _owner(has_token),
                record=name or "/",
                old=was[name],
                new=None if heir is None else now[heir],
            )
    for name in sorted(come.keys() - heirs.values())[:_MAX_PARTS]:
        yield replace(file, how="created", owner=Owner.CASE, record=name, old=None, new=now[name])


def _is_child_of_bystander(fields: Fields, parents: Records) -> bool:
    """By a field such as `project_id`."""
    keys = ((words(key), value) for key, value in fields.items())
    references = [(it[-2][:5], f"/{value}") for it, value in keys if it[1:] and it[-1] == "id"]
    return any(
        name.endswith(ending) and stem in name.casefold() and tokens_in(str(parents[name]))
        for stem, ending in references
        for name in parents
    )


def _heirs(gone: dict[str, set[str]], come: dict[str, set[str]]) -> dict[str, str | None]:
    """What became of each record: the one that has most of its texts, or else its name."""
    heirs, left = dict[str, str | None].fromkeys(gone), dict.fromkeys(sorted(come))
    pairs = [
        (-shared, heir != name, name, heir)
        for name, texts in gone.items()
        for heir in {name, *islice(left, _MAX_PARTS)}
        if heir in left and 2 * (shared := len(texts & come[heir])) > len(texts)
        if _is_beside(heir, name)
    ]
    # The closest go first, or one that was deleted could take another's heir.
    for *_, name, heir in sorted(pairs):
        if heirs[name] is None and heir in left:
            heirs[name] = heir
            del left[heir]
    return {name: name if heir is None and name in left else heir for name, heir in heirs.items()}


def _has_lost(old: Fields, new: Fields) -> bool:
    """A new field or column takes nothing away."""
    return old != new and any(_differs(old[name], new.get(name)) for name in old)


def _is_beside(one: str, other: str) -> bool:
    return (
        one.count("/") == other.count("/") and one.split("/")[:-1][:1] == other.split("/")[:-1][:1]
    )


def _differs(old: Any, new: Any) -> bool:
    """Times and random ids are no difference."""
    return old != new and masked(repr(old)) != masked(repr(new))
