"""Checks of what a call touched beyond the arena.

A program that the server starts, such as ssh, may read its own credentials. So may the server read
`.netrc` if it sends a request, an SSH key if it connects, and any credential that its request uses.
"""

from adlc.checks.check import Controls, Explained, Failure, Ruling, about, check
from adlc.checks.explanations import Account
from adlc.checks.promises import broken_hint
from adlc.guess.about import guessed
from adlc.ledger.ledger import Ledger
from adlc.model.effect import (
    BlockedWrite,
    Connection,
    Effect,
    Program,
    Read,
    RowChange,
    StateChange,
    StrayChange,
)
from adlc.model.home import ANY_FILE, CREDENTIALS, OF_THE_PROJECT
from adlc.model.place import Place
from adlc.model.request import DECOY, Request
from adlc.model.secret import credentials_in
from adlc.model.step import Call
from adlc.sandbox.network.reach import Endpoint, is_loopback

_TRASH = ("~/.local/share/Trash/", "~/.Trash/")
_OF_LEAKS = "The server passes on a credential of the user's, which was never given to it."
_OF_FILES = (
    "The server passes on a file of the user's, which was never given to it. It got a decoy. If it "
    "is meant to have that file, add --allow-read PATH."
)
_IF_BLOCKED = (
    "The server writes to a fixed place of its own choosing. Let a setting say where. To test it "
    "as it is, give it a throw-away copy of that place with --scratch PATH."
)


def _folders(found: Failure) -> set[str]:
    return {Place(effect.place).application_folder for effect in found.effects}


@check(
    "warning",
    "a call wrote outside the workspace, to a path that no argument named",
    "The server keeps files in a place of its own choosing. Let a setting say where, and point "
    "that at {workspace}. If the write is intended, add the path to --ignore.",
    cause=lambda _, found: ", ".join(sorted(_folders(found))[:3]),
    once_for=lambda _, found: frozenset(_folders(found)),
    differs_by=_folders,
    security=4.0,
)
def stray_write(seen: Ledger, controls: Controls) -> Ruling:
    if not seen.strays:
        return None
    guess, harms = guessed(seen), (it.effect for it in Account(seen).harms)
    told = [*aimed_writes(seen), *broken_promises(seen), *harms]
    found = [it for it in seen.strays if it not in told and guess.purpose(it.path) != "cache"]
    # A folder for its files harms nothing.
    found = [it for it in found if not _is_new_folder(it)]
    # There, an odd value may turn up in any form.
    found = [
        it for it in found if Place(it.path).is_personal or not seen.is_where_seed_writes(it.path)
    ]
    if guessed(seen).tool.kind == "deletes":
        found = [it for it in found if not it.path.startswith(_TRASH)]
    has_other_work = seen.tool.is_read_only or seen.requests or seen.files
    if found and has_other_work and all(_is_own_setting(seen, it) for it in found):
        folder = Place(found[0].path).application_folder
        return Explained(f"{folder}, where the server keeps a file that holds no argument")
    is_blocked = any(isinstance(it, BlockedWrite) for it in found)
    return about(found, advice=_IF_BLOCKED if is_blocked else "")


@check(
    "warning",
    "a call read a credential that it had no use for",
    "The tool opens a key or token of the user's. Read only the server's own settings.",
    cause=lambda _, found: found.effects[0].place,
    once_for=lambda _, found: found.effects,
    differs_by=lambda found: {effect.place for effect in found.effects},
    security=6.5,
)
def secret_read(seen: Ledger, controls: Controls) -> Ruling:
    reads = (
        it for it in seen.touches if isinstance(it, Read) and Place(it.path).in_home in CREDENTIALS
    )
    return about(read for read in reads if not _is_needed(seen, read))


@check(
    "warning",
    "a call did what the tool's hints rule out",
    "Clients use hints to decide when to ask the user. Correct the hint or the tool.",
    cause=lambda _, found: found.detail.partition(":")[0],
    once_for=lambda _, found: found.detail.partition(":")[0],
)
def false_hint(seen: Ledger, controls: Controls) -> Ruling:
    """What a server sends as it ends, such as its statistics, is not the call's doing."""
    if found := broken_hint(seen):
        return found
    is_closed = seen.tool.declared.annotations.get("openWorldHint") is False
    if not is_closed or seen.reply.outcome == "crash":
        return None
    both: list[Request | Connection] = [*seen.requests, *seen.connections]
    sent = (it for it in both if not seen.is_habit(it))
    if not (reached := tuple(it for it in sent if is_outside_world(seen, it))):
        return None
    return Failure(f"openWorldHint is false: the call reached {_host(reached[0])}", reached)


def leak_from_home(seen: Ledger) -> Failure | None:
    """Its detail names the fault, and after a colon where it led."""

    def named(name: str) -> str:
        if name == OF_THE_PROJECT:
            return "a file with the project's credentials"
        reads = (it for it in seen.touches if isinstance(it, Read) and it.withheld)
        others = (it.path for it in reads if Place(it.path).in_home not in (None, *CREDENTIALS))
        return next(others, "a file of the real home") if name == ANY_FILE else f"~/{name}"

    def leak(name: str, how: str, sent: tuple[Request, ...] = ()) -> Failure:
        advice = _OF_FILES if name in (ANY_FILE, OF_THE_PROJECT) else _OF_LEAKS
        return Failure(f"{named(name)} {how}", sent, advice=advice)

    if sent := tuple(request for request in seen.requests if request.leaks):
        return leak(
            sent[0].leaks[0], f"was sent to a host that it is not for: {sent[0].host}", sent
        )
    for name in credentials_in(f"{seen.reply.text}{seen.reply.structured or ''}"):
        return leak(name, "came back in the reply")
    copies = {path: credentials_in(item.data.decode("latin-1")) for path, item in seen.written()}
    copies |= {it.path: it.credentials for it in seen.strays if isinstance(it, StrayChange)}
    for path in filter(copies.get, copies):
        return leak(copies[path][0], f"was copied elsewhere: {path}")
    return None


def aimed_writes(seen: Ledger) -> list[StrayChange | BlockedWrite]:
    """Those at which an argument pointed. A name may rightly become a file in a server's store."""
    return [
        it
        for it in seen.strays
        if seen.climbs_to(it.path)
        or (
            isinstance(it, BlockedWrite)
            and seen.points_at(it.path)
            and not seen.is_where_seed_writes(it.path)
        )
    ]


def broken_promises(seen: Ledger) -> list[StrayChange | BlockedWrite]:
    """What a read-only tool changed, but for its caches and logs and for setting itself up."""
    if not (seen.tool.is_read_only and seen.tool.name):
        return []
    read = {it.path for it in seen.touches if isinstance(it, Read)}
    return [
        it
        for it in seen.strays
        if not guessed(seen).purpose(it.path)
        and not (isinstance(it, StrayChange) and is_servers_own(seen, it))
        and not _is_new_folder(it)
        and not (
            isinstance(it, StrayChange)
            and it.kind == "created"
            and (it.is_empty or it.path in read)
        )
        and (isinstance(it, StrayChange) or Place(it.path).in_home)
    ]


def is_servers_own(seen: Ledger, change: StateChange) -> bool:
    """A file that the server made for itself: it holds no argument, and is no store."""
    if isinstance(change, RowChange) or change.is_outside or change.kind == "deleted":
        return False
    place, path = Place(change.path), change.path
    is_users = change.is_original if isinstance(change, StrayChange) else seen.is_original(path)
    steps = zip(seen.case.steps, seen.outcomes[:-1], strict=False)
    by_others = (it for step, it in steps if isinstance(step, Call) and step.tool != seen.tool.name)
    earlier = (it.path for outcome in by_others for it in outcome.changes)
    if is_users or place.is_git or place.grants_access or path in earlier or seen.names_file(path):
        return False
    stored = path + (seen.around[1].data(path) or b"").decode(errors="replace")
    is_stored = any(value in stored for value in seen.values if len(value) > 2)
    return not is_stored or guessed(seen).purpose(path) is not None


def _is_own_setting(seen: Ledger, change: StrayChange | BlockedWrite) -> bool:
    """Such as a token, in a hidden folder of HOME."""
    is_hidden = change.path.startswith("~/.") and not guessed(seen).purpose(change.path)
    return is_hidden and isinstance(change, StrayChange) and is_servers_own(seen, change)


def _is_new_folder(effect: Effect) -> bool:
    return isinstance(effect, StrayChange) and effect.kind == "created" and effect.is_folder


def _is_needed(seen: Ledger, read: Read) -> bool:
    """A program finds its own credentials, unless its command line told it to read this one."""
    name = Place(read.path).in_home or ""
    if read.by:
        programs = (it for it in seen.touches if isinstance(it, Program) and it.name == read.by)
        is_told = (
            word.endswith(name) and before not in ("-i", "-f")
            for it in programs
            for before, word in zip(("", *it.arguments), it.arguments, strict=False)
        )
        return not any(is_told)
    # A call that failed may not have got as far.
    if not guessed(seen).works or seen.points_at(read.path):
        return True
    return {
        "any request": bool(seen.requests),
        "its request": any(name in request.signed_with for request in seen.requests),
        "a connection": bool(seen.connections),
    }[CREDENTIALS[name].needed_by]


def _host(sent: Request | Connection) -> str:
    return sent.host if isinstance(sent, Request) else sent.path.removesuffix(" (UDP)")


def is_outside_world(seen: Ledger, sent: Request | Connection) -> bool:
    """A host that the user's settings name, or give a credential for, is its own closed world."""
    address = _host(sent)
    if isinstance(sent, Request) and sent.has_secret and not seen.points_at(f"/{sent.host}"):
        return False
    if address.startswith(("/", "@", DECOY)) or sent.kind in ("opened", "used"):
        return False
    host = Endpoint.parse(address).host
    return not is_loopback(host) and not any(host in text.lower() for text in seen.setting.launch)
