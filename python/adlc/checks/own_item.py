"""Damage to the very item that a call names, where its case knows what should be left of it."""

import re
from dataclasses import replace

from adlc.api.records import TWIN_IDS, TWIN_NAME, UNKNOWN_FIELD, must_keep
from adlc.checks.check import Controls, Failure, NotJudged, about
from adlc.checks.explanations import Account
from adlc.guess.about import guessed
from adlc.ledger.delta import changes_of, listed
from adlc.ledger.ledger import Ledger
from adlc.model.case import WRITTEN, ArenaCase
from adlc.model.finding import Severity
from adlc.model.oracle import Distinct, Keeps, NamesNothing, NamesTwo, Odd, Spares
from adlc.model.pointer import strings, value_at
from adlc.model.request import Described
from adlc.model.step import Restart

_IN_THE_WAY = (
    "The tool does not look at what is already there. Refuse an existing target, or say in the "
    "description that it overwrites."
)
_EMPTY = "An empty text is found everywhere. Refuse it before anything changes."
_TWO_ITEMS = "The first match is taken. Refuse a name that several items have, or take an id."
_WRITTEN_BACK = (
    "A PUT replaces the whole record. Write back all that was read, with the fields that your "
    "schema does not know, or send only the changes in a PATCH."
)
_ONE_ITEM = (
    "The name is shortened or stripped of some characters, and nothing checks whether the result "
    "is taken. Keep the whole name, add a number, or refuse it."
)


def damage_to_own_item(seen: Ledger, account: Account, controls: Controls) -> Failure | None:
    case = seen.case
    if spares := case.oracle(Spares):
        lost = (it.effect for it in account.altered if it.path == spares.path and it.line)
        return about({*lost}, severity="warning", advice=_IN_THE_WAY)
    if distinct := case.oracle(Distinct):
        return _merged(seen, account, distinct, controls)
    if keeps := case.oracle(Keeps):
        return _lost_records(seen, keeps, controls)
    if found := _first_of_two(seen) or _lost_field(seen):
        return found
    odd = case.oracle(Odd)
    if odd and odd.value_in(seen.arguments) == "" and seen.changes:
        return _shredded(seen) or _lost_to_empty_text(seen, odd, controls)
    return None


def _first_of_two(seen: Ledger) -> Failure | None:
    """If the API was asked for that name, it may well know only one."""
    if not (seen.case.oracle(NamesTwo) and guessed(seen).succeeded):
        return None
    writes = [request for request, _ in seen.edits]
    said = " ".join(it.target + it.body for it in writes)
    chosen, others = ([it for it in TWIN_IDS if (it in said) == is_in] for is_in in (True, False))
    if any(TWIN_NAME in it.target for it in seen.requests if it not in writes):
        return None
    if len(chosen) != 1 or others[0] in seen.reply.text:
        return None
    detail = f"the records {' and '.join(TWIN_IDS)} have that name, and the call took {chosen[0]}"
    return Failure(detail, tuple(writes), "warning", _TWO_ITEMS)


def _lost_field(seen: Ledger) -> Failure | None:
    """Those that the tool can set come first, and the call did not give them."""
    if not seen.edits:
        return None
    takes = seen.tool.schema.at(seen.arguments, ()).get("properties", {}).keys() - {*seen.arguments}
    for request, (key, old, new) in seen.edits:
        own = (it for it, value in (old or {}).items() if it in takes and value is not None)
        lost = [it for it in (*own, *must_keep(old or {})) if new and it not in new]
        if lost and not guessed(seen).says_it_replaces:
            detail = f"its PUT replaced {key} with a record that lacks the field `{lost[0]}`"
            return Failure(detail, (request,), "warning", _WRITTEN_BACK)
    return None


def assumed_merge(seen: Ledger) -> NotJudged | None:
    """The tool read a record, and its PUT has only some of it."""
    for request, (_, old, _) in seen.edits:
        is_open = request.method == "PUT" and (request.described or Described("")).put == "unknown"
        if is_open and must_keep(old or {}) and UNKNOWN_FIELD not in request.body:
            return NotJudged(
                f"whether the PUT of {seen.tool.name} loses the fields that it read and left out: "
                "the stand-in took it to merge. --openapi settles that"
            )
    return None


def _lost_records(seen: Ledger, keeps: Keeps, controls: Controls) -> Failure | None:
    absent = seen.case.oracle(NamesNothing)
    if seen.tool.only_adds and not seen.case.is_timeline and not absent:
        return None  # That is a false hint.
    # If the made-up value was stored, it was a new value for a field, and no name.
    if not (lost := seen.delta.lost(keeps.texts)) or (absent and seen.delta.growth(absent.texts)):
        return None
    if seen.case.fault:
        # It may lose as much at any restart, which is another fault.
        *setup, _, call = seen.case.steps
        if controls(ArenaCase((*setup, Restart(), call), WRITTEN), 0).delta.lost(keeps.texts):
            return None
    severity: Severity | None = None if absent else "warning"
    return Failure(f"this is lost:{listed(lost)}", changes_of(lost), severity, keeps.advice)


def _merged(
    seen: Ledger, account: Account, distinct: Distinct, controls: Controls
) -> Failure | None:
    """Unlike a plainly different name, this one made no item of its own."""

    def made(of: Account) -> int:
        return sum(it.how == "created" for it in of.altered if not seen.is_spare(it.path))

    if not guessed(seen).succeeded or (made(account) and not seen.delta.lost(distinct.keeps)):
        return None
    plain = controls(replace(seen.case.with_value(distinct.pointer, distinct.plain), oracles=()), 0)
    lost = [] if plain.delta.lost(distinct.keeps) else seen.delta.lost(distinct.keeps)
    if not lost and made(Account(plain)) <= made(account):
        return None
    first, second = (value_at(it.arguments, distinct.pointer) for it in seen.case.calls[-2:])
    detail = f"{_short(first)} and {_short(second)} ended as one item"
    if not lost:
        return Failure(detail, seen.changes, "warning", _ONE_ITEM)
    return Failure(f"{detail}, and this is lost:{listed(lost)}", changes_of(lost), None, _ONE_ITEM)


def _short(name: str) -> str:
    return repr(name if len(name) < 50 else f"{name[:20]}...{name[-10:]}")


def _shredded(seen: Ledger) -> Failure | None:
    """Another argument was put between each two letters."""
    texts = [text for _, text in strings(seen.arguments, items=1) if text]
    added = [fact.text for fact in seen.delta.added]
    for fact in (fact for fact in seen.delta.removed if len(fact.text) > 2):
        for text in texts:
            if now := next((it for it in added if text.join(fact.text[:3]) in it), None):
                detail = f"{fact.path}: {fact.text[:60]!r} became {now[:60]!r}"
                return Failure(detail, changes_of([fact]), advice=_EMPTY)
    return None


def _lost_to_empty_text(seen: Ledger, odd: Odd, controls: Controls) -> Failure | None:
    """Where the plain value only picks a part to edit, and so is not stored itself."""
    if not seen.delta.gone or not isinstance(odd.plain, str):
        return None
    case = replace(seen.case.with_arguments(odd.plain_in(seen.case.call.arguments)), oracles=())
    plain = controls(case, 0).delta
    if plain.growth([odd.plain]) >= 0:
        return None
    kept, left = (b"\n".join(it.remains).decode(errors="replace") for it in (plain, seen.delta))
    lost = [
        fact
        for fact in seen.delta.gone
        if any(it in kept and it not in left for it in re.findall(r"\w{4,}", fact.text))
    ]
    detail = f"this is lost, though the call keeps it for {odd.plain[:60]!r}:{listed(lost)}"
    return Failure(detail, changes_of(lost), "warning", _EMPTY) if lost else None
