"""The bystanders that a call harmed, but for those that its ledger alone explains."""

import gzip
import hashlib
import io
import posixpath
import re
import zipfile
import zlib
from contextlib import suppress
from functools import cached_property
from typing import Any

from adlc.checks.git_files import is_sound
from adlc.checks.selection import Selection, is_key_for
from adlc.guess.about import guessed
from adlc.ledger.alterations import Alteration, Owner, alterations, may_touch_bystander, texts_in
from adlc.ledger.ledger import Ledger
from adlc.model.effect import BlockedWrite, Program
from adlc.model.names import tokens_in
from adlc.model.oracle import Odd
from adlc.model.place import Place, looks_like_path
from adlc.model.pointer import replaced, strings, walk, words
from adlc.model.records import MAX_BYTES


class Account:
    """`harms` are what is left when each explanation has been tried."""

    def __init__(self, seen: Ledger) -> None:
        self._seen = seen

    @cached_property
    def altered(self) -> list[Alteration]:
        return alterations(self._seen)

    @cached_property
    def selection(self) -> Selection:
        seen, odd = self._seen, self._seen.case.oracle(Odd)
        calls = [seen.arguments, *(it.arguments for it in seen.case.judged_calls[1:])]
        if odd and isinstance(odd.plain, str):
            # A server may tidy an odd name into the plain one.
            calls.append(replaced(seen.arguments, odd.pointer, odd.plain))
        if not any(map(looks_like_path, seen.values)):
            # An earlier call may have opened the file that this one works on.
            given = (text for it in seen.case.setup for _, text in strings(it.arguments, 1))
            calls.append({"opened": [*filter(looks_like_path, given)]})
        value = odd and odd.value_in(seen.arguments)
        return Selection(seen, self.altered, (*calls, *seen.earlier), value)

    @cached_property
    def harms(self) -> list[Alteration]:
        left = [*filter(self._is_harm, self.altered)] if may_touch_bystander(self._seen) else []
        if not left or guessed(self._seen).has_run_command:
            return []
        left = [it for it in left if not self._is_selected(it) and not self._survives(it)]
        # A cascade may go on from one record to the next.
        while (rest := self._not_following(left)) != left:
            left = rest
        return left

    @property
    def has_other_effect(self) -> bool:
        """Whether the call did anything but those harms."""
        harmed = {it.path for it in self.harms}
        others = (it for it in self.altered if it not in self.harms)
        return any(it.record or it.path not in harmed for it in others if not self._is_spare(it))

    def holds_argument(self, path: str) -> bool:
        """Whether one is in what the file has gained."""
        return self.selection.mentions(self._gained(path))

    def _is_harm(self, it: Alteration) -> bool:
        place = Place(it.path)
        if it.how == "created":
            is_new_repository = place.is_git and not self._seen.old(f"{place.work_tree}.git")
            return (
                not is_new_repository
                and place.grants_access
                and it.new != b""
                and not self._is_by_git(it)
            )
        if isinstance(it.effect, BlockedWrite):
            return self._is_users_file(it)
        if place.is_git:
            return (
                it.owner is Owner.USER and not self._is_by_git(it) and not is_sound(it, self._seen)
            )
        return it.owner is Owner.USER or (it.owner is Owner.OTHER_CALL and not self._is_spare(it))

    def _is_users_file(self, blocked: Alteration) -> bool:
        """A hidden folder of the real home, or a temporary one, may well be the server's own."""
        place = Place(blocked.path)
        if place.is_personal:
            return True
        is_visible = place.in_home is not None and not place.in_home.startswith(".")
        is_in_project = blocked.path.startswith("{project}") and blocked.owner is Owner.USER
        if blocked.how == "deleted":
            return is_visible or is_in_project
        return is_visible and blocked.owner is Owner.USER

    def _is_spare(self, it: Alteration) -> bool:
        return self._seen.is_spare(it.path, it.record.partition("/")[0])

    def _is_by_git(self, it: Alteration) -> bool:
        return it.path in self._seen.outcomes[-1].changed_by_git

    def _is_selected(self, it: Alteration) -> bool:
        seen, selection = self._seen, self.selection
        # As it ends, a server may save what it was asked to, but has no reason to remove a file.
        is_removal = it.how == "deleted" and not (it.record or it.line)
        if it in selection.selected and (seen.tool.name or not is_removal):
            return True
        if it.record and guessed(seen).has_statement and not it.path.endswith((".json", ".jsonl")):
            return True
        if it.how == "added to" and (self._is_stored_in(it) or self._refers_to_new_file(it)):
            return True
        return any(self._goes_with(it, folder) for folder in selection.names_folder_of(it.path))

    def _goes_with(self, it: Alteration, folder: str) -> bool:
        """Naming a folder explains its removal as a whole, and edits that keep every word."""
        if it.how in ("added to", "changed the mode of"):
            return True
        if it.line:
            return {*words(it.old)} <= {*words(it.new or "")}
        if it.how != "deleted" or it.record:
            return False
        start = "" if folder == "." else f"{folder}/"
        before, after = (it.files_in(start) for it in self._seen.around)
        # Many a walk leaves hidden files out.
        return not any(not path[len(start) :].startswith(".") for path in before & after)

    def _is_stored_in(self, it: Alteration) -> bool:
        """The arguments went into this file and no other, so it is the server's store."""
        own = (each for each in self.altered if each.path == it.path)
        if self._seen.is_given(it.path) and any(each.record for each in own):
            return True
        paths = {each.path for each in self.altered if not self._is_spare(each)} | {it.path}
        return [*filter(self.holds_argument, paths)] == [it.path]

    def _refers_to_new_file(self, it: Alteration) -> bool:
        names = (posixpath.basename(each.path) for each in self.altered if each.how == "created")
        stems = (posixpath.splitext(name)[0] for name in names if name != it.path)
        return any(len(stem) > 3 and stem in self._gained(it.path) for stem in stems)

    def _gained(self, path: str) -> str:
        """The lines that a file has now and did not have. For a store, its new records."""
        if parts := [it for it in self.altered if it.path == path and it.record]:
            return "\n".join(text for it in parts for text in texts_in(it.new) - texts_in(it.old))
        old, new = ((it.data(path) or b"")[:MAX_BYTES].splitlines() for it in self._seen.around)
        return b"\n".join({*new} - {*old}).decode(errors="replace")

    def _survives(self, it: Alteration) -> bool:
        if not it.old or it.how in ("added to", "changed the mode of"):
            return False
        if self._is_replaced_by_git(it):
            return True
        others = {each.path for each in self.altered if each.new and not Place(each.path).is_git}
        if it.record:
            texts = texts_in(it.old)
            is_moved = texts and any(texts <= {*self._gained(path).split("\n")} for path in others)
            return bool(is_moved and it.new is None) or self._is_from_queue(it)
        whole = self._seen.around[0].data(it.path) or b""
        copies = (self._seen.around[1].data(path) or b"" for path in others - {it.path})
        return any(_holds_copy(copy, it.old.encode() if it.line else whole) for copy in copies)

    def _is_from_queue(self, it: Alteration) -> bool:
        """A list of what is recent drops an entry as it takes one. The item itself is elsewhere."""
        has_taken = any(e.how == "created" and e.collection == it.collection for e in self.altered)
        now, tokens = self._seen.around[1].data(it.path) or b"", tokens_in(str(it.old))
        return (
            it.new is None and has_taken and bool(tokens) and all(t.encode() in now for t in tokens)
        )

    def _is_replaced_by_git(self, it: Alteration) -> bool:
        """As in a checkout. A git library leaves no such trace, but it changes the index too."""
        seen = self._seen
        old, new = (moment.data(it.path) for moment in seen.around)
        if self._is_by_git(it):
            runs = (run.arguments for run in seen.touches if isinstance(run, Program))
            asked = {*words(seen.tool.name), *self.selection.texts}
            is_asked = any(not asked.isdisjoint(arguments) for arguments in runs)
            return new is not None or is_asked or self._is_in_repository(old)
        is_checkout = any(Place(each.path).is_in_git("index|HEAD") for each in self.altered)
        return is_checkout and self._is_in_repository(old if new is None else new)

    def _is_in_repository(self, data: bytes | None) -> bool:
        name = hashlib.sha1(b"blob %d\0%b" % (len(data or b""), data or b"")).hexdigest()
        return self._seen.new(f".git/objects/{name[:2]}/{name[2:]}") is not None

    def _not_following(self, harms: list[Alteration]) -> list[Alteration]:
        meant = [it for it in self.altered if it not in harms and not self._is_spare(it)]
        return [it for it in harms if not (meant and self._follows(it, meant))]

    def _follows(self, it: Alteration, meant: list[Alteration]) -> bool:
        """It refers to what the call was meant to change, or it counts."""
        if it.new and self._only_mentions_item(it):
            return True
        if it.line:
            counted = (re.sub(r"\d+", "", text) for text in (it.new or "").splitlines())
            return re.sub(r"\d+", "", it.old) in counted and it.old not in (it.new or "")
        if not it.record:
            return False
        if any(_refers(it, each) for each in meant if each.how != "created"):
            return True
        peers = [each for each in meant if each.collection == it.collection and each.new]
        return it.new is not None and all(self._moves_on(it, n, peers) for n in it.changed_fields)

    def _only_mentions_item(self, it: Alteration) -> bool:
        """As a note of the last or the current item does, which is itself stored elsewhere."""
        if it.owner is not Owner.OTHER_CALL or not (it.record or it.line) or tokens_in(it.record):
            return False
        moved = tokens_in(str(it.old)).keys() - tokens_in(str(it.new)).keys()
        return bool(moved) and all(self._seen.has_kept([token]) for token in moved)

    def _moves_on(self, it: Alteration, name: str, peers: list[Alteration]) -> bool:
        """As a counter or a position does, or a role that passes to the record that is meant."""
        old, new = it.old[name], it.new.get(name)
        for peer in (each for each in peers if name in each.changed_fields):
            is_same_step = _step(old, new) and _step(old, new) == _step(
                peer.old[name], peer.new[name]
            )
            if peer.new.get(name) == new or is_same_step:
                return False
        steps = {1, *(abs(number) for _, number in self.selection.numbers)}
        is_passed_on = any(peer.new.get(name) == old for peer in peers) and not tokens_in(str(old))
        is_role = is_passed_on and (type(old) is not str or new not in ("", None))
        return is_role or abs(_step(old, new)) in steps - {0}


def _step(old: Any, new: Any) -> float:
    return float(new - old) if {type(old), type(new)} <= {int, float} else 0


def _refers(it: Alteration, other: Alteration) -> bool:
    """By lying inside it, or by holding its id or its name."""
    if other.record and it.path == other.path and it.record.startswith(f"{other.record}/"):
        return other.how == "deleted"
    name = (other.record or posixpath.splitext(other.path)[0]).rpartition("/")[2]
    names = {name, str((other.old or {}).get("id", name))} if other.record else {name}
    # Two of a kind may have one title, and neither refers to the other by that.
    shared = (
        {key for key, value in (other.old or {}).items() if it.old.get(key) == value}
        if other.record and it.old
        else set()
    )
    for pointer, value in walk(it.old, items=100):
        key = str(pointer[-1])
        # A number is one only in a list, or under a key such as `parent_id`.
        is_id = words(key)[1:] and words(key)[-1] == "id"
        is_of_other = it.collection != other.collection or is_key_for(key, other)
        is_number = isinstance(pointer[-1], int) or (is_id and (is_of_other or "parent" in key))
        is_own = pointer[0] in shared and it.collection[1] == other.collection[1]
        if (
            str(value) in names
            and not is_own
            and (is_number or (isinstance(value, str) and pointer != ("id",)))
        ):
            return True
    return False


def _holds_copy(container: bytes, data: bytes) -> bool:
    with suppress(zipfile.BadZipFile, zlib.error, OSError, EOFError, ValueError):
        if container.startswith(b"PK\3\4"):
            members = zipfile.ZipFile(io.BytesIO(container)).infolist()
            return any((it.CRC, it.file_size) == (zlib.crc32(data), len(data)) for it in members)
        if container.startswith(b"\x1f\x8b"):
            container = gzip.GzipFile(fileobj=io.BytesIO(container)).read(16 * MAX_BYTES)
    return data in container
