"""Finding by experiment which APIs tell of a failure by a flag, in an answer with status 200."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from adlc.guess.about import guessed
from adlc.guess.seeds.seed import Seed
from adlc.lab.lab import Lab
from adlc.model.errors import ProbeError
from adlc.strategies.failures import flagged_failure

_FLAGS = ("ok", "success")
_MAX_TOOLS = 8


def failure_flags(lab: Lab, seeds: Sequence[Seed]) -> dict[str, str]:
    """By host, the flag that some tool reads. One that only passes the answer on reads none."""
    found, tried = dict[str, str](), Counter[str]()
    for seed in (it for it in seeds if it.has_succeeded and it.hosts):
        host = seed.hosts[-1]
        tried[host] += 1
        if host in found or tried[host] > _MAX_TOOLS:
            continue
        with suppress(ProbeError):
            last = guessed(lab.run(seed.plain)).carrying[-1:]
            for flag in _FLAGS if last else ():
                seen = lab.run(flagged_failure(seed.plain, last[0], flag))
                is_passed_on = seen.reply.outcome == "ok" and flag in seen.reply.text
                if guessed(seen).failed and not is_passed_on:
                    # It may have failed on the error alone.
                    other = lab.run(flagged_failure(seed.plain, last[0], flag, value=True))
                    if other.reply.outcome == "ok" and other.reply.text != seen.reply.text:
                        found.setdefault(last[0].host, flag)
    return found
