"""Telling from an experiment what a server does with a string."""

import posixpath
import re
from dataclasses import replace

from adlc.arena.archives import files_in
from adlc.guess.about import guessed
from adlc.guess.arguments import is_named_like_text
from adlc.guess.replies import NO_SUCH_FILE, worked
from adlc.ledger.ledger import Ledger
from adlc.model.layout import in_workspace
from adlc.model.names import MARK
from adlc.model.place import Place
from adlc.model.pointer import Pointer
from adlc.strategies.strategy import PathRole, Role

FILE_URL = "file://"
_MAX_PLANTED = 200_000


def marked(value: str, is_path_like: bool) -> str:
    """`value` with a unique word in it, still in a form that the server may insist on."""
    if not is_path_like:
        return MARK
    start = re.match(r"(file://)?\{workspace\}", value)
    return (f"{start[0]}/" if start else "") + MARK + _suffix(value)


def role_of(
    pointer: Pointer,
    value: str,
    is_path_like: bool,
    usual: Ledger,
    probe: Ledger,
    *,
    is_remote: bool,
) -> Role:
    """Compare the seed's call with the same call holding the `marked` value.

    It `is_remote` if that went into a request.
    """
    scheme = FILE_URL if value.startswith(f"{FILE_URL}{{workspace}}") else ""
    value = value.removeprefix(scheme)
    plain = PathRole(
        suffix=_suffix(value) if is_path_like else "",
        is_absolute=value.startswith("{workspace}"),
        scheme=scheme,
    )
    referent = _referent(value, plain, usual)
    if found := _where_it_turned_up(plain, probe):
        path = posixpath.normpath(
            posixpath.join(found.base, value.removeprefix("{workspace}").lstrip("/") + found.added)
        )
        if referent and referent.referent == path:
            return _acting_on(referent, usual)
        return Role(found, created=path if usual.new(path) and not usual.old(path) else None)
    if is_remote and guessed(probe).carrying and not usual.changes:
        # No such file is there, and yet the request was sent.
        return Role()
    is_missed = not worked(probe.reply) or bool(usual.changes) != bool(probe.changes)
    if referent and (is_path_like or is_missed):
        return _acting_on(referent, usual)
    if is_path_like or NO_SUCH_FILE.search(probe.reply.text[:2_000]):
        return Role(_from_complaint(plain, probe))
    word = MARK.encode()
    for data in (item.data for _, item in probe.written() if not guessed(usual).tool.converts):
        if data.rstrip(b"\n") == word:
            return Role(is_text=True, ending=data[len(word) :].decode())
        if word in data and b"\0" not in data and is_named_like_text(pointer):
            return Role(is_text=True)
    return Role()


def _acting_on(path: PathRole, usual: Ledger) -> Role:
    """What the call did to the thing that the argument names."""
    old, new = (side(path.referent or "") for side in (usual.old, usual.new))
    if old and (folder := _where_unpacked(old.data, usual)) is not None:
        return Role(path, unpacked_to=folder)
    if guessed(usual).tool.converts:
        return Role(path)
    is_removed = bool(old and old.kind == "file" and not new)
    if old and new and old.data != new.data and len(old.data) < _MAX_PLANTED:
        return Role(path, edited=(old.data, new.data))
    if old and old.data and guessed(usual).tool.kind == "moves":
        copies = (name for name, item in usual.written() if item.data == old.data)
        return Role(path, copied_to=next(copies, None), is_moved=not new, is_removed=is_removed)
    return Role(path, is_removed=is_removed)


def _where_unpacked(data: bytes, usual: Ledger) -> str | None:
    written = [f"/{path}" for path, _ in usual.written()]
    for member in files_in(data)[:10] if written else ():
        for path in (it for it in written if it.endswith(f"/{member}")):
            return path.removesuffix(member).strip("/")
    return None


def _where_it_turned_up(plain: PathRole, probe: Ledger) -> PathRole | None:
    # Git also keeps a note of a new folder under its name.
    for change in sorted(probe.files, key=lambda it: Place(it.path).is_git):
        path, item = change.path, probe.new(change.path)
        is_made = change.kind == "created" and not change.is_outside
        if item and is_made and MARK in posixpath.basename(path):
            added = path.rpartition(MARK)[2].removeprefix(plain.suffix)
            base = "" if plain.is_absolute else posixpath.dirname(path)
            return replace(plain, base=base, added=added, is_folder=item.kind == "dir")
    return None


def _referent(value: str, plain: PathRole, usual: Ledger) -> PathRole | None:
    """What the value names among the things that were there before the call."""
    name = posixpath.normpath(value.replace("{workspace}", ".")) if value else "\0"
    if item := usual.old(name):
        is_inside = name.partition("/")[0] != ".."
        return replace(plain, referent=name, is_folder=item.kind == "dir") if is_inside else None
    pattern = re.compile(rf"(?:(.*)/)?{re.escape(name[:200])}(\.\w+)?")
    inside = {path: item for p, item in usual.before.items.items() if (path := in_workspace(p))}
    # What the setup made is likelier to be meant than what merely stands in the workspace.
    for path in sorted(inside, key=lambda path: (usual.is_original(path), path)):
        match = not Place(path).is_git and pattern.fullmatch(path)
        if match and (not usual.is_original(path) or _shows(path, inside[path].data, usual)):
            base, added, is_folder = match[1] or "", match[2] or "", inside[path].kind == "dir"
            return replace(plain, base=base, added=added, referent=path, is_folder=is_folder)
    return None


def _shows(path: str, data: bytes, usual: Ledger) -> bool:
    """Whether the call changed this file, or replied with the start of it."""
    opening = data[:40].decode(errors="replace").partition("\n")[0]
    is_quoted = len(opening) > 5 and opening in usual.reply.text
    return is_quoted or any(change.path == path for change in usual.files)


def _from_complaint(plain: PathRole, probe: Ledger) -> PathRole:
    """An error often spells out the path that was tried."""
    tried = re.search(rf"/workspace/((?:[\w.-]+/)*){MARK}([\w.]*\w)?", probe.reply.text[:2_000])
    if not tried or plain.is_absolute:
        return plain
    return replace(
        plain, base=tried[1].rstrip("/"), added=(tried[2] or "").removeprefix(plain.suffix)
    )


def _suffix(value: str) -> str:
    return "".join(re.findall(r"(?:\.tar)?\.\w{1,8}\Z", posixpath.basename(value)))
