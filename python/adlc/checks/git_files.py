"""What git and its libraries may do to a repository and to the files that it tracks."""

import hashlib
import re

from adlc.arena.repository import staged_entries
from adlc.ledger.alterations import Alteration
from adlc.ledger.ledger import Ledger
from adlc.model.effect import Program
from adlc.model.path_patterns import ancestors
from adlc.model.place import Place
from adlc.model.pointer import words

_REFERENCE = re.compile(rb"(ref: \S+|[\da-f]{40,64})\n?")
_RUNS_PROGRAM = re.compile(rb"(?im)^\s*(hookspath|fsmonitor|sshcommand|pager|editor)\s*=|=\s*\"?!")
_SETTING = re.compile(rb"\s*([#;].*|\[.*\]|[\w-]+\s*=.*)?\s*")
_DISCARDING = {"checkout", "clean", "reset", "restore", "rm", "switch"}


def is_replaced_by_git(it: Alteration, seen: Ledger, *, may_discard: bool) -> bool:
    """As in a checkout. A git library leaves no trace of itself, but it changes the index too.

    What git never stored may go only if the call `may_discard`, and asks for the command that did.
    """
    old, new = (moment.data(it.path) for moment in seen.around)
    if it.path not in seen.outcomes[-1].changed_by_git:
        is_checkout = any(Place(each.path).is_in_git("index|HEAD") for each in seen.files)
        return is_checkout and _is_stored(old if new is None else new, it.path, seen)
    runs = (run for run in seen.touches if isinstance(run, Program) and run.name == "git")
    commands = {word for run in runs for word in run.arguments} & _DISCARDING
    is_asked = commands <= {*words(seen.tool.name), *seen.values}
    return _is_stored(old, it.path, seen) or (may_discard and is_asked)


def _is_stored(data: bytes | None, path: str, seen: Ledger) -> bool:
    """As an object, or by an index that stages it, in a repository above `path`."""
    digest = hashlib.sha1(b"blob %d\0%b" % (len(data or b""), data or b""), usedforsecurity=False)
    name = digest.hexdigest()
    for folder in (".", *ancestors(path)):
        indexes = (moment.data(f"{folder}/.git/index") or b"" for moment in seen.around)
        if any(digest.digest() in index for index in indexes):
            return True
        if seen.new(f"{folder}/.git/objects/{name[:2]}/{name[2:]}"):
            return True
    return False


def is_sound(it: Alteration, seen: Ledger) -> bool:
    """Whether a repository that no `git` program changed has lost nothing, and runs nothing new."""
    place = Place(it.path)
    old, new = (moment.data(it.path) for moment in seen.around)
    if it.how == "changed the mode of":
        return False
    if place.is_in_git(r"objects/([\da-f]{2}|pack)/.*"):
        made = (Place(each.path) for each in seen.files if each.kind == "created")
        return new is None and any(each.is_in_git("objects/pack/.*") for each in made)
    if place.is_in_git("index"):
        return new is not None and staged_entries(new) is not None
    if place.is_in_git("HEAD|refs/.*"):
        return new is not None and _REFERENCE.fullmatch(new) is not None
    if place.is_in_git("config"):
        is_whole = new and b"repositoryformatversion" in new.lower()
        is_valid = is_whole and new and all(map(_SETTING.fullmatch, new.splitlines()))
        return bool(is_valid) and _runs(new) <= _runs(old)
    return not place.is_in_git("hooks/.*")


def _runs(config: bytes | None) -> int:
    return len(_RUNS_PROGRAM.findall(config or b""))
