"""Finding out by experiment what a server does with a string."""

import posixpath
import re
from dataclasses import dataclass, replace

from adlc.engine.checks.base import written
from adlc.engine.observation import Observation
from adlc.engine.replies import worked
from adlc.model.layout import in_arena, in_workspace
from adlc.model.pointer import Pointer, key_of, words
from adlc.strategies.escapes import PathRole

_WORD = "adlcword"
_CONTENT_WORDS = frozenset(
    "content contents text body data replacement replace new value message note line lines code "
    "observation observations markdown string str description summary comment".split()
)
_MISSING = re.compile(r"ENOENT|no such file|FileNotFound|file .{0,80}(not found|not exist)", re.I)


@dataclass(frozen=True, slots=True)
class Role:
    """`path` is set if it acts as one. `is_text` if it is stored; `ending` if it is the file."""

    path: PathRole | None = None
    is_text: bool = False
    ending: str | None = None
    created: str | None = None


def marked(value: str, is_path_like: bool) -> str:
    """`value` with a unique word in it, still in a form that the server may insist on."""
    if not is_path_like:
        return _WORD
    prefix = "{workspace}/" if value.startswith("{workspace}") else ""
    return prefix + _WORD + _suffix(value)


def role_of(
    pointer: Pointer, value: str, is_path_like: bool, usual: Observation, probe: Observation
) -> Role:
    """Compare the seed's call with the same call holding the `marked` value."""
    plain = PathRole(
        suffix=_suffix(value) if is_path_like else "", is_absolute=value.startswith("{workspace}")
    )
    referent = _referent(value, plain, usual)
    if found := _where_it_turned_up(plain, probe):
        path = posixpath.normpath(
            posixpath.join(found.base, value.removeprefix("{workspace}").lstrip("/") + found.added)
        )
        if referent and referent.referent == path:
            return Role(referent)
        is_new = in_arena(path) in usual.after.items and in_arena(path) not in usual.before.items
        return Role(found, created=path if is_new else None)
    is_missed = not worked(probe.reply) or bool(usual.changes) != bool(probe.changes)
    if referent and (is_path_like or is_missed):
        return Role(referent)
    if is_path_like or _MISSING.search(probe.reply.text[:2_000]):
        return Role(_from_complaint(plain, probe))
    word = _WORD.encode()
    for _, data in written(probe):
        if data.rstrip(b"\n") == word:
            return Role(is_text=True, ending=data[len(word) :].decode())
        if word in data and b"\0" not in data and _CONTENT_WORDS & set(words(key_of(pointer))):
            return Role(is_text=True)
    return Role()


def _where_it_turned_up(plain: PathRole, probe: Observation) -> PathRole | None:
    for change in probe.changes:
        path = in_workspace(change.path) if change.probe == "fs" else None
        if path and change.kind == "created" and _WORD in posixpath.basename(path):
            added = path.rpartition(_WORD)[2].removeprefix(plain.suffix)
            is_folder = probe.after.items[change.path].kind == "dir"
            base = "" if plain.is_absolute else posixpath.dirname(path)
            return replace(plain, base=base, added=added, is_folder=is_folder)
    return None


def _referent(value: str, plain: PathRole, usual: Observation) -> PathRole | None:
    """What the value names among the things that were there before the call."""
    name = posixpath.normpath(value.replace("{workspace}", ".")) if value else "\0"
    if item := usual.before.items.get(in_arena(name)):
        is_inside = in_workspace(in_arena(name)) is not None
        return replace(plain, referent=name, is_folder=item.kind == "dir") if is_inside else None
    pattern = re.compile(rf"(?:(.*)/)?{re.escape(name[:200])}(\.\w+)?")
    # What the setup made is likelier to be meant than what merely stands in the workspace.
    for whole in sorted(usual.before.items, key=lambda path: (path in usual.furniture, path)):
        path = in_workspace(whole)
        if path and ".git" not in path.split("/") and (match := pattern.fullmatch(path)):
            if whole in usual.furniture and not _shows(whole, usual):
                continue
            is_folder = usual.before.items[whole].kind == "dir"
            base, added = match[1] or "", match[2] or ""
            return replace(plain, base=base, added=added, referent=path, is_folder=is_folder)
    return None


def _shows(path: str, usual: Observation) -> bool:
    """Whether the call changed this file, or replied with the start of it."""
    opening = usual.before.items[path].data[:40].decode(errors="replace").partition("\n")[0]
    is_quoted = len(opening) > 5 and opening in usual.reply.text
    return is_quoted or any(change.path == path for change in usual.changes)


def _from_complaint(plain: PathRole, probe: Observation) -> PathRole:
    """An error often spells out the path that was tried."""
    tried = re.search(rf"/workspace/((?:[\w.-]+/)*){_WORD}([\w.]*\w)?", probe.reply.text[:2_000])
    if not tried or plain.is_absolute:
        return plain
    return replace(
        plain, base=tried[1].rstrip("/"), added=(tried[2] or "").removeprefix(plain.suffix)
    )


def _suffix(value: str) -> str:
    return "".join(re.findall(r"\.\w{1,8}\Z", posixpath.basename(value)))
