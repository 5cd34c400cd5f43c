"""Whether an argument is sent, but only under a name that the API does not read for it."""

from dataclasses import replace
from typing import Any

from adlc.api.pages import may_turn_page
from adlc.checks.check import Controls, Failure
from adlc.guess.about import guessed
from adlc.ledger.ledger import Ledger
from adlc.model.pointer import Pointer, key_of, label

_RENAME = "The API ignores a name that it does not know. Send the value under the API's own name."


def misnamed(seen: Ledger, pointer: Pointer, other: Any, controls: Controls) -> Failure | None:
    """The call with the `other` value shows under which names the argument travels."""
    unlisted = {name for it in seen.own_requests for name in it.unlisted}
    is_page = guessed(seen).is_page(key_of(pointer)) and isinstance(other, int)
    if not unlisted and not (is_page and not any(it.may_write for it in seen.own_requests)):
        return None
    control = controls(replace(seen.case.with_value(pointer, other), oracles=()), 0)
    if not guessed(control).succeeded or not (names := _differing(seen, control)):
        return None
    unlisted |= {name for it in control.own_requests for name in it.unlisted}
    if names <= unlisted:
        why = "which the API's description does not list"
    elif is_page and not any(map(may_turn_page, names)):
        why = "which picks no page"
    else:
        return None
    detail = f"`{label(pointer)}` is sent only as `{min(names)}`, {why}"
    return Failure(detail, seen.outputs, advice=_RENAME)


def _differing(one: Ledger, other: Ledger) -> set[str]:
    """The parameters and fields of their requests. None, if these differ in their routes."""
    routes = ([(it.method, it.host, it.path) for it in each.own_requests] for each in (one, other))
    if next(routes) != next(routes):
        return set()
    pairs = zip(one.own_requests, other.own_requests, strict=True)
    return {
        name
        for ours, theirs in ((it.named_values, its.named_values) for it, its in pairs)
        for name in ours.keys() | theirs.keys()
        if ours.get(name) != theirs.get(name)
    }
