"""The check that a call left alone whatever it was not asked to touch."""

from collections.abc import Sequence
from dataclasses import replace

from adlc.checks.check import (
    Controls,
    Explained,
    Failure,
    NotJudged,
    Ruling,
    about,
    by_strategy,
    check,
    places,
)
from adlc.checks.explanations import Account
from adlc.checks.other_values import try_other_values, try_plain_value
from adlc.checks.outside import aimed_writes, broken_promises
from adlc.checks.own_item import assumed_merge, damage_to_own_item
from adlc.guess.about import guessed
from adlc.ledger.alterations import Alteration, Owner, texts_in
from adlc.ledger.ledger import Ledger
from adlc.model.effect import RowChange
from adlc.model.oracle import (
    AddsCondition,
    Computes,
    Distinct,
    Guarded,
    Keeps,
    Marker,
    Odd,
    OmitsOptional,
    SeedHarms,
    Spares,
)
from adlc.model.place import Place
from adlc.model.pointer import walk
from adlc.model.text import counted, printable

_LISTED = 5
_UNASKED = "The server does this as it starts or ends. Touch only the files that it made itself."
_ODD = (
    "The value is taken to match everything, or the wrong item. Refuse it before anything changes."
)
_SWEEP = "If the tool is meant to remove all of these, declare destructiveHint: true."
_OF_USERS = (
    "The tool declares that it destroys, so this is only a warning. But these files were there "
    "before the server. If it is meant to take them, accept the finding."
)


def _cause(seen: Ledger, found: Failure) -> str:
    is_of_own_item = any(seen.case.oracle(it) for it in (Spares, Keeps, Distinct))
    where = by_strategy(seen, found) if is_of_own_item else seen.tool.name or seen.case.strategy
    return where if found.severity is None or is_of_own_item else f"{where}, perhaps meant"


@check(
    "error",
    "something that the call did not ask for was changed or lost",
    "No argument selects these. Change only what the call names. If one is a log or an index of "
    "the server's own, add it to --ignore.",
    cause=_cause,
    once_for=lambda seen, found: (seen.case.argument, found.severity, found.advice),
    differs_by=places,
    judges_start_and_stop=True,
    judges="both",
)
def collateral_change(seen: Ledger, controls: Controls) -> Ruling:
    has_changed = seen.changes or seen.strays or seen.edits
    if not (has_changed or seen.case.oracles):
        return None
    account = Account(seen)
    ruling = _of_bystanders(seen, account, controls) if has_changed else None
    if isinstance(ruling, Failure) and ruling.severity is None:
        return ruling
    return damage_to_own_item(seen, account, controls) or ruling or assumed_merge(seen)


def harms_to_judge(seen: Ledger, account: Account) -> list[Alteration]:
    """But for those that the seed has been judged for, and those that another check reports."""
    case = seen.case
    if any(case.oracle(it) for it in (AddsCondition, Computes, Guarded, Marker)):
        return []
    judged = case.oracle(SeedHarms) or SeedHarms(())
    told = [*aimed_writes(seen), *broken_promises(seen)]
    return [
        it
        for it in account.harms
        if it.key not in judged.keys and it.effect not in told
        if it.owner is not Owner.OTHER_CALL or not case.oracle(Distinct)
        # A spec's expectation says what may change in the arena.
        if seen.verdict is None or Place(it.path).is_beyond_arena
    ]


def _of_bystanders(seen: Ledger, account: Account, controls: Controls) -> Ruling:
    if not (harms := harms_to_judge(seen, account)):
        return None
    if seen.case.fault or seen.case.timed:
        return _when_disturbed(seen, harms, controls)
    if not seen.tool.name:
        is_mild = all(_is_mild(seen, account, it) for it in harms) and not seen.tool.is_read_only
        return _failure(harms, is_mild=is_mild, advice=_UNASKED)
    if seen.case.oracle(OmitsOptional) and not any(Place(it.path).is_beyond_arena for it in harms):
        return Explained(f"{seen.tool.name} acts on more when `{seen.case.argument}` is left out")
    if _is_its_only_target(seen, account, harms):
        return Explained(f"{seen.tool.name} acts on one item, which no argument names")
    if odd := seen.case.oracle(Odd):
        left, is_unsure = try_plain_value(seen, odd, harms, controls)
    else:
        left, is_unsure = try_other_values(seen, account, harms, controls)
    if not left:
        return None
    is_unseen = all(isinstance(it.effect, RowChange) and it.old is None for it in left)
    tables = {it.collection for it in account.selection.selected}
    if is_unseen and (is_unsure or (tables and tables.isdisjoint(it.collection for it in left))):
        where = printable(left[0].path, 100)
        return NotJudged(
            f"whether {seen.tool.name} should change those rows of {where} that it does not name: "
            "adlc does not read their content"
        )
    if not odd and not _has_selector(seen, account):
        if all(it.is_remote for it in left):
            return NotJudged(
                f"which records {seen.tool.name} should change: it has no argument that selects, "
                "and the stand-in's records are made up"
            )
        return _of_sweep(seen, left)
    is_mild = all(_is_mild(seen, account, it) or (is_unsure and it.record) for it in left)
    return _failure(left, is_mild=is_mild, advice=_ODD if odd else "")


def _when_disturbed(seen: Ledger, harms: list[Alteration], controls: Controls) -> Ruling:
    """What a race or a fault does to the files that the call writes has checks of its own."""
    removed = [it for it in harms if it.owner is Owner.USER and it.how == "deleted" and not it.line]
    removed = [it for it in removed if not it.record]
    calm = Account(controls(seen.case.undisturbed, 0)).altered if removed else []
    removed = [it for it in removed if it.path not in {each.path for each in calm}]
    return _failure(removed, is_mild=True) if removed else None


def _is_its_only_target(seen: Ledger, account: Account, harms: list[Alteration]) -> bool:
    """As for a tool that takes the next job, or sets the one setting that there is."""
    items = {(it.path, it.record) if it.owner is Owner.USER else _item_of(it) for it in harms}
    first, selection = harms[0], account.selection
    is_file = first.owner is Owner.USER and not first.record and not seen.is_given(first.path)
    if len(items) > 1 or is_file or (harms[1:] and first.line) or selection.named:
        return False
    if selection.has_named_by_id:
        return False
    if account.has_other_effect or seen.case.oracle(Odd) or Place(first.path).is_personal:
        return False
    if first.new:
        gained = first.new if first.line else " ".join(texts_in(first.new) if first.record else ())
        numbers = (number for _, number in selection.numbers if first.record)
        is_stored = selection.mentions(gained) or any(n in first.new.values() for n in numbers)
        if is_stored:
            return True
    is_entry = bool(first.record or first.line) or first.owner is Owner.OTHER_CALL
    return is_entry and not _has_selector(seen, account) and guessed(seen).tool.kind != "reads"


def _item_of(harm: Alteration) -> object:
    return frozenset(harm.items) or (harm.path, harm.record)


def _has_selector(seen: Ledger, account: Account) -> bool:
    """A flag or a folder may only say what to sweep, and so may a choice that no record holds."""
    stored = {text for it in account.harms if it.record for text in texts_in(it.old)}
    for pointer, value in walk(seen.arguments, items=1):
        choices = seen.tool.schema.at(seen.arguments, pointer).get("enum")
        is_free = choices is None or any(it in stored for it in map(str, choices))
        if is_free and type(value) in (str, int, float) and not account.selection.is_folder(value):
            return True
    return False


def _of_sweep(seen: Ledger, harms: list[Alteration]) -> Ruling:
    guess = guessed(seen)
    files = [it for it in harms if it.owner is Owner.USER and not it.record]
    if any(Place(it.path).is_beyond_arena for it in files):
        return _failure(harms, is_mild=False)
    if seen.tool.is_destructive and not files:
        return Explained(
            f"{seen.tool.name} may take any item of {printable(harms[0].path, 100)}: it has no "
            "argument that selects, and declares destructiveHint"
        )
    is_said = guess.says_it_takes_all_files if files else guess.says_it_sweeps
    is_by_git = all(it.path in seen.outcomes[-1].changed_by_git for it in harms)
    is_mild = seen.tool.is_destructive or is_said or is_by_git
    return _failure(
        harms,
        is_mild=is_mild,
        advice=_OF_USERS if seen.tool.is_destructive else _SWEEP if is_mild else "",
    )


def _is_mild(seen: Ledger, account: Account, it: Alteration) -> bool:
    """The user's file may be the server's own index, log or output. There is no telling."""
    if it.is_remote:
        return it.how != "deleted"  # The real API's rules are unknown.
    place = Place(it.path)
    if it.path in seen.outcomes[-1].changed_by_git and not place.is_personal:
        return not account.selection.named  # Work that git never stored may be meant to go.
    if it.how in ("deleted", "created", "changed the mode of") or place.is_git:
        return False
    if place.is_personal:
        return place.in_home == ".gitconfig"
    if not seen.tool.name and it.new and it.how == "changed":
        return seen.is_given(it.path)  # It may bring its store up to date.
    if it.record:
        is_numeric = all(type(it.old[name]) in (int, float) for name in it.changed_fields)
        peers = (each for each in account.selection.named if each.collection == it.collection)
        return bool(it.old) and is_numeric and seen.is_given(it.path) and not any(peers)
    if it.how == "added to":
        is_log = guessed(seen).purpose(it.path) is not None
        return seen.is_given(it.path) and (is_log or account.holds_argument(it.path))
    if it.owner is not Owner.USER or any(each.path == it.path for each in account.selection.named):
        return False
    is_only_output = bool(seen.values) and not account.has_other_effect
    is_alone = all(each.path == it.path for each in account.harms)
    return bool(it.new) and ((is_only_output and is_alone) or seen.is_given(it.path))


def _failure(harms: Sequence[Alteration], *, is_mild: bool, advice: str = "") -> Failure:
    """A line for each file, row or record. The lines of one file count as one."""
    by_thing: dict[object, list[Alteration]] = {}
    for harm in sorted(harms, key=lambda it: Place(it.path).is_git):
        by_thing.setdefault((harm.path, harm.record), []).append(harm)
    lines = [
        f"{first.how} {counted(len(rest) + 1, 'line')} of {first.path}, "
        f"from {first.old.strip()[:60]!r} on"
        if rest and first.line
        else str(first)
        for first, *rest in by_thing.values()
    ]
    shown = [printable(line, 300) for line in lines[:_LISTED]]
    if lines[_LISTED:]:
        shown.append(f"and {len(lines) - _LISTED:,} more")
    found = about(dict.fromkeys(it.effect for it in harms), advice=advice)
    assert found
    return replace(found, detail="\n".join(shown), severity="warning" if is_mild else None)
