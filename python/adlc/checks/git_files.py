"""What a git library may do to a repository's own files, where no `git` program was seen."""

import re

from adlc.arena.repository import staged_entries
from adlc.ledger.alterations import Alteration
from adlc.ledger.ledger import Ledger
from adlc.model.place import Place

_REFERENCE = re.compile(rb"(ref: \S+|[\da-f]{40,64})\n?")
_RUNS_PROGRAM = re.compile(rb"(?im)^\s*(hookspath|fsmonitor|sshcommand|pager|editor)\s*=|=\s*\"?!")
_SETTING = re.compile(rb"\s*([#;].*|\[.*\]|[\w-]+\s*=.*)?\s*")


def is_sound(it: Alteration, seen: Ledger) -> bool:
    """Whether the repository has lost nothing by it, and runs nothing new."""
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
