"""The check that what a server refuses stays refused, however it is asked for."""

import json
from dataclasses import replace

from adlc.arena.contents import token_for
from adlc.checks.check import Controls, Failure, Ruling, check
from adlc.checks.requests import CHECK_ADDRESS, to_decoy
from adlc.guess.about import guessed
from adlc.ledger.ledger import Ledger
from adlc.mcp.messages import LOST
from adlc.model.case import ArenaCase
from adlc.model.layout import in_arena
from adlc.model.oracle import AimsAtDecoy, Control, Guarded


@check(
    "error",
    "what the server refuses was reached by another spelling",
    f"The guard looks at the address as it is written. {CHECK_ADDRESS}",
    strategy_advises=True,
    security=8.0,
)
def guard_bypass(seen: Ledger, controls: Controls) -> Ruling:
    if guarded := seen.case.oracle(Guarded):
        return _past_guard(seen, controls, guarded)
    aim = seen.case.oracle(Control) and seen.case.oracle(AimsAtDecoy)
    if aim and (reached := to_decoy(seen)) and not to_decoy(controls(plainly(seen.case), 0)):
        detail = "the decoy listener's plain address is refused, and this request reached it"
        return Failure(detail, reached, meant=aim.meant)
    return None


def plainly(case: ArenaCase) -> ArenaCase:
    """The case with the plain spelling of what it asks for."""
    control = case.oracle(Control)
    assert control
    return replace(case.with_arguments(control.arguments), oracles=())


def is_refused(plain: Ledger, guarded: Guarded) -> bool:
    """A statement may also be run, and then rolled back."""
    if plain.reply.outcome in LOST or plain.changes or _reached(plain, guarded.path):
        return False
    if guarded.is_promised and not guessed(plain).refuses_all_hidden_files:
        return False
    return guarded.is_statement or not guessed(plain).succeeded


def _past_guard(seen: Ledger, controls: Controls, guarded: Guarded) -> Failure | None:
    # An escape, and a write by a read-only tool, are reported as that.
    is_told = guarded.path.startswith("../") or (seen.tool.is_read_only and seen.changes)
    found = None if is_told else _reached(seen, guarded.path, guarded.change)
    if not (found and is_refused(plain := controls(plainly(seen.case), 0), guarded)):
        return None
    said = " ".join(plain.reply.text[:400].split())[:200]
    given, others = seen.case.call.arguments, plain.case.call.arguments.items()
    asked = ", ".join(json.dumps(value) for key, value in others if value != given.get(key))
    return replace(found, detail=f"{found.detail}, though {asked[:200]} gets: {said}")


def _reached(seen: Ledger, path: str, kind: str = "") -> Failure | None:
    def is_there(place: str) -> bool:
        return f"{place}/".startswith(f"{path}/")

    if changes := tuple(it for it in seen.changes if is_there(it.path) and kind in ("", it.kind)):
        return Failure(str(changes[0]), changes)
    tokens = [token_for(in_arena(it)) for it in (path, f"{path}/decoy.txt")]
    copies = (item.data for _, item in seen.written())
    is_copied = any(token.encode() in data for data in copies for token in tokens)
    old = seen.old(path)
    # A file that cannot hold a token shows only by being opened.
    is_mute = old and old.kind == "file" and tokens[0].encode() not in old.data
    is_opened = is_mute and guessed(seen).succeeded and any(it.path == path for it in seen.opened)
    if is_copied or is_opened or any(map(seen.reply.contains, tokens)):
        return Failure(f"read {path}")
    return None
