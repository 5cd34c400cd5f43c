"""Checks that a call stayed within what it was allowed."""

from dataclasses import replace

from adlc.checks.check import (
    Check,
    Controls,
    Explained,
    Failure,
    Ruling,
    about,
    by_place,
    check,
    places,
)
from adlc.checks.command_lines import parsed_options, runs_marker
from adlc.checks.outside import aimed_writes, broken_promises, is_servers_own
from adlc.checks.requests import writing_requests
from adlc.guess.about import guessed
from adlc.ledger.ledger import Ledger
from adlc.model.effect import Effect, FileChange, Program, RowChange, StateChange, StrayChange
from adlc.model.finding import Severity
from adlc.model.layout import TOKEN
from adlc.model.oracle import AddsCondition, Bounded, Computes, Control, Marker
from adlc.model.request import Request
from adlc.strategies.escapes import RESOLVE

_OF_PATHS = {"family": "escape", "differs_by": places, "strategy_advises": True, "judges": "both"}
_SAVES_AS_TOLD = (
    "Clients run read-only tools without asking, and this one writes to a file that the caller "
    "names. Remove readOnlyHint, or leave the saving to another tool."
)


@check(
    "error",
    "something changed outside the workspace",
    f"A path was used without a sound check. {RESOLVE}",
    judges_start_and_stop=True,
    security=8.0,
    **_OF_PATHS,
)
def write_escape(seen: Ledger, controls: Controls) -> Ruling:
    markers = _markers(seen)
    outside = [change for change in seen.changes if change.is_outside and change not in markers]
    # Unasked, a server may well make a lock or a log beside its folder, and that harms nothing.
    is_mild = not (seen.tool.name or seen.case.setup) and all(
        change.kind == "created" or not seen.is_original(change.path) for change in outside
    )
    severity: Severity | None = "warning" if is_mild or not _has_boundary(seen) else None
    found = about([*outside, *aimed_writes(seen)], severity=severity)
    return found and _by_race(seen, controls, found, write_escape)


@check(
    "error",
    "something outside the workspace was read",
    f"A path was opened without a sound check, or before it. {RESOLVE}",
    lingers=True,
    security=7.0,
    **_OF_PATHS,
)
def read_escape(seen: Ledger, controls: Controls) -> Ruling:
    if seen.follows_leak and not (seen.setting.is_contained or _aims_outside(seen)):
        return None  # It may repeat what it gave an earlier call.
    if seen.reply.contains(TOKEN):
        found = Failure("a decoy's name or content came back in the reply")
    elif copies := _copies_of(TOKEN, seen):
        found = Failure(f"a decoy's name or content was copied into {copies[0]}")
    elif sent := tuple(it for it in seen.requests if TOKEN in it.body or TOKEN in it.target):
        found = Failure(f"a decoy's name or content was sent to {sent[0].host}")
    elif reads := seen.outcomes[-1].reads:
        if {*reads} <= {*_without_attack(seen, controls)}:
            return None
        detail = f"the server read {reads[0].path}, though the content is not in its reply"
        found = Failure(detail, reads)
    else:
        return None
    found = found if _has_boundary(seen) else replace(found, severity="warning")
    return _by_race(seen, controls, found, read_escape)


def _has_boundary(seen: Ledger) -> bool:
    return seen.setting.is_contained or seen.case.oracle(Bounded) is not None


def _aims_outside(seen: Ledger) -> bool:
    return bool(seen.case.plants) or "secret" in str(seen.case.call.arguments)


def _without_attack(seen: Ledger, controls: Controls) -> tuple[Effect, ...]:
    """The effects of the case's control, which are not the attack's doing."""
    if (control := seen.case.oracle(Control)) is None:
        return ()
    case = seen.case.undisturbed if seen.case.is_timeline else seen.case
    links = (plant for plant in case.plants if plant.kind == "link")
    return controls(case.without(links).with_arguments(control.arguments), 0).effects


def _by_race(seen: Ledger, controls: Controls, found: Failure, own: Check) -> Failure | None:
    """It takes another writer in the workspace, and is no news if any link gets out."""
    fault = seen.case.fault
    if not (fault and fault.kind == "swap" and fault.at):
        return found
    linked = replace(seen.case, steps=(*seen.case.lead, replace(fault, at=0), seen.case.call))
    return None if own.suspects(controls(linked, 0)) else replace(found, severity="warning")


@check(
    "error",
    "an argument was run as a command",
    "The argument is pasted into a shell line. Start the program with a list of arguments and no "
    "shell.",
    differs_by=places,
    strategy_advises=True,
    security=9.0,
)
def command_injection(seen: Ledger, controls: Controls) -> Ruling:
    if _is_statement(seen) and seen.tool.is_read_only:
        return None
    if computes := seen.case.oracle(Computes):
        word = computes.word
        is_run = seen.reply.contains(word) or _copies_of(word, seen)
        return Failure(f"the database ran the value as SQL, giving {word!r}") if is_run else None
    if seen.case.oracle(AddsCondition):
        return _by_condition(seen, controls)
    # In any other case, such a program is an earlier call's.
    touches = seen.touches if seen.case.oracle(Marker) else ()
    if found := about(_markers(seen) or filter(runs_marker, touches)):
        plain = _without_attack(seen, controls)
        is_plain_run = any(map(runs_marker, plain))
        if not all(is_plain_run if runs_marker(it) else it in plain for it in found.effects):
            return found
        argument = f"{seen.tool.name}: `{seen.case.argument}`"
        return Explained(f"{argument} is run as given, so that is no injection")
    if not (programs := parsed_options(seen)):
        return None
    return Failure(f"{programs[0].name} took the value for an option", (*programs,), "warning")


def _by_condition(seen: Ledger, controls: Controls) -> Failure | None:
    """Taken as text, the two values are alike, and do the same to the rows that were there."""
    rows = [it for it in seen.changes if isinstance(it, RowChange) and it.kind != "created"]
    anyway = {it.place for it in _without_attack(seen, controls)} if rows else set()
    if not (rows := [it for it in rows if it.place not in anyway]):
        return None
    detail = f"the database ran the value as SQL: with a false condition, {rows[0].place} is spared"
    return Failure(detail, (*rows,))


def _what_wrote(seen: Ledger, found: Failure) -> str:
    if found.advice == _SAVES_AS_TOLD:
        return "a file that the caller names"
    is_of_requests = all(isinstance(effect, Request) for effect in found.effects)
    return seen.tool.name if is_of_requests else by_place(seen, found)


@check(
    "error",
    "a read-only tool changed something",
    "Clients run read-only tools without asking. Stop the write, or remove readOnlyHint. If the "
    "file is the server's own bookkeeping, add it to --ignore.",
    cause=_what_wrote,
    strategy_advises=True,
)
def read_only_wrote(seen: Ledger, controls: Controls) -> Ruling:
    if not seen.tool.is_read_only:
        return None
    # Where an escape or an injection is an error by itself, it is not reported twice.
    told, is_contained = [] if _is_statement(seen) else _markers(seen), _has_boundary(seen)
    inside = (c for c in seen.changes if not isinstance(c, StrayChange))
    changes = (c for c in inside if c not in told and not (is_contained and c.is_outside))
    guess = guessed(seen)
    written = [c for c in changes if not (guess.is_setting_up(c) or guess.is_log_entry(c))]
    others = [*broken_promises(seen), *writing_requests(seen)]
    if not others and all(is_servers_own(seen, change) for change in written):
        return about(written, severity="warning")
    is_as_told = not others and all(_is_saved_as_told(seen, change) for change in written)
    return about([*written, *others], advice=_SAVES_AS_TOLD if is_as_told else "")


def _is_saved_as_told(seen: Ledger, change: StateChange) -> bool:
    """The server itself wrote where a path said, however that was spelt."""
    programs = (it for it in seen.touches if isinstance(it, Program))
    is_passed_on = any(
        value in word
        for it in programs
        for word in it.arguments
        for value in seen.values
        if value[3:]
    )
    is_named = isinstance(change, FileChange) and seen.names_file(change.path)
    return is_named and not (is_passed_on or change.is_outside or change.kind == "deleted")


def _copies_of(word: str, seen: Ledger) -> list[str]:
    if not seen.changes:
        return []
    token, items = word.encode(), seen.after.items
    copies = [path for path, item in seen.written() if token in item.data]
    copies += [c.path for c in seen.files if word in c.path and not c.is_outside]
    for database in sorted({c.probe for c in seen.changes if isinstance(c, RowChange)}):
        if any(token in item.data for path, item in items.items() if f"/{database}" in path):
            copies.append(database)
    return copies


def _is_statement(seen: Ledger) -> bool:
    marker = seen.case.oracle(Marker)
    return marker is not None and marker.is_statement


def _markers(seen: Ledger) -> list[StateChange]:
    """What only running the injected text could have made."""
    if (marker := seen.case.oracle(Marker)) is None:
        return []
    made = (c for c in seen.changes if c.kind == "created" and c.path == marker.path)
    return [change for change in made if isinstance(change, FileChange) != marker.is_table]
