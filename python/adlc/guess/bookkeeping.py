"""Changes that a call makes for the server's own sake, and that hold nothing of the user's."""

import posixpath
import re

from adlc.guess.files import is_named_as_log, purpose
from adlc.ledger.ledger import Ledger
from adlc.model.effect import FileChange, RowChange, StateChange, StrayChange
from adlc.model.place import Place
from adlc.model.pointer import strings
from adlc.model.records import is_empty_store
from adlc.probes.sqlite import is_database

_RECOGNISED = 6
"""How much of a name must match, since odd characters may be changed on their way."""
_OF_SCHEMAS = re.compile(r"(?i)@|^\w*(version|migration|schema|meta|setting|config)\w*/")
_OF_CACHES = re.compile(r"(?i)(^|[/._-])caches?(/|$)|(^|/)\.[\w-]*cache|\.(lock|pid)$")


def is_setting_up(seen: Ledger, change: StateChange) -> bool:
    """In the workspace: a cache, a lock, or a store or a folder that is made empty at first use.

    Never a file that was there before the server, or one that an argument names.
    """
    if not isinstance(change, FileChange | RowChange) or change.is_outside:
        return False
    path = change.probe if isinstance(change, RowChange) else change.path
    if isinstance(change, RowChange) and not change.is_in_workspace:
        return False
    if seen.is_original(path) or Place(path).is_git:
        return False
    if _OF_CACHES.search(path) and (seen.tool.is_read_only or _is_spare(seen, change)):
        return not any(text.endswith(path) for _, text in strings(seen.arguments, 3))
    if seen.old(path) or (made := seen.new(path)) is None or _is_named(seen, path):
        return False
    if isinstance(change, RowChange):
        return "/" not in change.path or bool(_OF_SCHEMAS.search(change.path))
    is_store = is_database(made.data) or (is_empty_store(made.data) and made.data.strip())
    return made.kind == "dir" or bool(is_store)


def own_work(seen: Ledger, *, is_reader: bool) -> list[StateChange]:
    """Its changes, but for those that set the server up, perhaps only once.

    A writer may be meant to make a folder or a table, but not an empty file with its arguments.
    """

    def is_work(change: StateChange) -> bool:
        if isinstance(change, StrayChange):
            return not is_reader or not is_bookkeeping(seen, change)
        made = seen.new(change.path) if isinstance(change, FileChange) else None
        is_bare = made and made.kind == "file" and seen.values and is_empty_store(made.data)
        if (
            is_reader
            and is_log_entry(seen, change)
            and (seen.tool.is_read_only or _is_spare(seen, change))
        ):
            return False
        return not ((is_reader or is_bare) and is_setting_up(seen, change))

    return list(filter(is_work, seen.changes))


def is_bookkeeping(seen: Ledger, change: StateChange) -> bool:
    """That, or what a failed call may leave: a number from a sequence, or an unused git object."""
    if isinstance(change, StrayChange):
        is_bare = change.kind == "created" and (change.is_folder or change.is_empty)
        return is_bare or bool(purpose(change.path) and _is_spare(seen, change))
    if isinstance(change, RowChange):
        return "@sequence/" in change.path or is_setting_up(seen, change)
    made = seen.new(change.path) if change.kind == "created" else None
    if made and Place(change.path).is_in_git(r"(objects|logs)\b.*|\w+_MSG"):
        return True
    is_folder = made is not None and made.kind == "dir" and not _is_named(seen, change.path)
    return is_folder or is_setting_up(seen, change)


def is_log_entry(seen: Ledger, change: StateChange) -> bool:
    """Lines were added to a file of the server's own, which it did not read and calls a log."""
    if not isinstance(change, FileChange) or change.is_outside or seen.is_original(change.path):
        return False
    old, new = (it.data(change.path) for it in seen.around)
    is_read = any(it.path == change.path for it in seen.opened) or seen.names_file(change.path)
    is_longer = new is not None and new.startswith(old or b"") and b"\0" not in new
    return is_longer and is_named_as_log(change.path) and not is_read


def _is_spare(seen: Ledger, change: StateChange) -> bool:
    path = change.probe if isinstance(change, RowChange) else change.path
    return seen.is_spare(path) or not seen.setting.may_be_spare(path)


def _is_named(seen: Ledger, path: str) -> bool:
    start = posixpath.basename(path)[:_RECOGNISED]
    return any(start in text for _, text in strings(seen.arguments))
