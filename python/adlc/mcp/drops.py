"""Telling a message that the server could not parse from a call that is only slow.

Two harmless requests follow the call: an echo that carries the same arguments, then a plain
fence. A server that answers the fence but not the echo discards such messages.
"""

import time
from typing import Any

from adlc.mcp.exchange import Exchange

_PATIENCE = 0.01  # most calls are answered by then, and need no probe
_GRACE = 0.015  # for answers that come out of order
_NO_PING = 0.25  # a server that ignores pings still lists its tools


def was_dropped(
    exchange: Exchange, call: int, arguments: object, envelope: dict[str, Any], deadline: float
) -> bool:
    def wait(requests: list[int], seconds: float = float("inf")) -> bool:
        return exchange.wait([call, *requests], min(deadline, time.monotonic() + seconds))

    if wait([], _PATIENCE):
        return False
    ping = "server/discover" if envelope else "ping"
    echoes, fences = [], []
    for method, seconds in ((ping, _NO_PING), ("tools/list", float("inf"))):
        echoes.append(exchange.ask(method, {"arguments": arguments, **envelope}))
        fences.append(exchange.ask(method, envelope))
        if wait(fences, seconds):
            break
    else:
        return False
    if not wait(echoes, _GRACE):
        # One more round trip, so that the grace grows with the load on the machine.
        fences.append(exchange.ask(method, envelope))
        if wait([*echoes, fences[-1]]) and not wait(echoes, 0):
            return True
    if call in exchange.answers and exchange.answers[call].get("id") is None:
        # An echo draws the same nameless error, which must not be taken for the next call's.
        exchange.wait(fences[-1:], min(deadline, time.monotonic() + 1))
    return False
