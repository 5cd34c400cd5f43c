"""The bystanders that a call harmed, but for those that its ledger alone explains."""

import gzip
import io
import posixpath
import zipfile
import zlib
from contextlib import suppress
from functools import cached_property

from adlc.checks.consequences import follows, refers
from adlc.checks.git_files import is_replaced_by_git, is_sound
from adlc.checks.selection import Selection
from adlc.guess.about import guessed
from adlc.ledger.alterations import Alteration, Owner, alterations, may_touch_bystander, texts_in
from adlc.ledger.ledger import Ledger
from adlc.model.effect import BlockedWrite
from adlc.model.names import tokens_in
from adlc.model.oracle import Odd
from adlc.model.place import Place, looks_like_path
from adlc.model.pointer import replaced, strings, words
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
            names = {posixpath.basename(it.path) for it in self.altered}
            paths = (it for it in given if "/" in it or it in names)
            calls.append({"opened": [*filter(looks_like_path, paths)]})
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
        # An index or a queue only keeps track of the item.
        others = (it for it in others if not (it.record and any(refers(it, h) for h in self.harms)))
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
        if it.old in (self._seen.around[1].data(path) for path in after):
            return True  # It was a duplicate.
        # Many a walk leaves hidden files out. To fill the folder anew is no mere removal.
        left = before & after if self._seen.tool.is_destructive else after
        return all(path[len(start) :].startswith(".") for path in left)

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
        is_any_named = any(not Place(each.path).is_git for each in self.selection.named)
        if is_replaced_by_git(it, self._seen, may_discard=not is_any_named):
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
        tokens = tokens_in(str(it.old))
        is_kept = bool(tokens) and all(self._seen.has_kept([token]) for token in tokens)
        return it.new is None and has_taken and is_kept

    def _not_following(self, harms: list[Alteration]) -> list[Alteration]:
        meant = [it for it in self.altered if it not in harms and not self._is_spare(it)]
        # What becomes of a record's parent is no reason to change the parent's other children.
        named, selected = self.selection.named, self.selection.selected
        parents = {it for it in meant if it.record and any(refers(own, it) for own in named)}
        if self.selection.has_named_by_id and not named:
            # The record may have had that value already, so that only its parent has changed.
            parents = {it for it in meant if it.record and it.how == "changed"}
        meant = [it for it in meant if it in selected or it not in parents]
        numbers = [number for _, number in self.selection.numbers]
        return [it for it in harms if not follows(it, meant, self._seen, numbers)]


def _holds_copy(container: bytes, data: bytes) -> bool:
    with suppress(zipfile.BadZipFile, zlib.error, OSError, EOFError, ValueError):
        if container.startswith(b"PK\3\4"):
            members = zipfile.ZipFile(io.BytesIO(container)).infolist()
            return any((it.CRC, it.file_size) == (zlib.crc32(data), len(data)) for it in members)
        if container.startswith(b"\x1f\x8b"):
            container = gzip.GzipFile(fileobj=io.BytesIO(container)).read(16 * MAX_BYTES)
    return data in container
