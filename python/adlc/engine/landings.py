"""Telling from an experiment where in a call's requests an argument lands."""

import re
from collections.abc import Iterable
from typing import Any

from adlc.ledger.ledger import Ledger
from adlc.model.pointer import walk
from adlc.model.request import Request
from adlc.strategies.strategy import Landing

_MAX_LANDINGS = 4


def landings_of(requests: Iterable[Request], value: str, word: str) -> tuple[Landing, ...]:
    """Where `word` is, in any letter case. It is all or part of the `value` that was sent."""
    alone = re.compile(rf"(?<!\d){re.escape(word)}(?!\d)", re.I)
    found = (
        Landing(it, frozenset(p for p, text in it.pieces if alone.search(text)), value, word)
        for it in dict.fromkeys(requests)
    )
    return tuple(landing for landing in found if landing.parts)[:_MAX_LANDINGS]


def own_landings(seen: Ledger, value: Any) -> tuple[Landing, ...]:
    """For an argument that takes no unique word: its own value, if nothing else could be that."""
    others = [
        str(other) for _, other in walk(seen.arguments, 1) if not isinstance(other, dict | list)
    ]
    if sum(str(value) in other for other in others) != 1 or not str(value):
        return ()
    in_path = (it for it in seen.requests if str(value) in it.path.split("/"))
    return landings_of(seen.requests if len(str(value)) > 7 else in_path, str(value), str(value))


def address_in(seen: Ledger, value: str) -> Landing | None:
    """The request that went to the host which `value` names, if one did."""
    host = re.match(r"(?:https?://)?([^/?#\s]+)", value)
    went = (it for it in seen.requests if host and it.host == host[1].lower())
    return next((Landing(it, frozenset({"host"}), value, host[1]) for it in went if host), None)
