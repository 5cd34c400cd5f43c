"""What to tell a user whose server lacks a real answer from its API."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from adlc.guess.replies import worked
from adlc.guess.seeds.seed import Seed
from adlc.ledger.ledger import Ledger
from adlc.model.text import counted, printable


def about_answer(seen: Ledger) -> str:
    """For a call that failed, or never ended, once the stand-in had answered."""
    if not seen.own_requests:
        return ""
    last = seen.own_requests[-1]
    route = printable(f"{last.method} {last.host}{last.path}", 200)
    return f"It may need a real answer to {route}; give one in [[replies]]"


def about_unfinished(seen: Ledger, complaint: str) -> str | None:
    """Why a call that reached the stand-in or an allowed host did not succeed. None if it did."""
    if worked(seen.reply):
        return None
    said = printable(" ".join(complaint.split()), 300)
    if not seen.own_requests:
        return (
            f"it reached a host of --allow-host, and then failed: {said}\n"
            "Give a call that this host accepts with --spec, or put what the call needs there"
        )
    return f"it got the stand-in's answer, and then failed: {said}\n{about_answer(seen)}"


def about_specs(seeds: Iterable[Seed], hidden: Callable[[str], str]) -> Iterator[str]:
    """Each of the user's calls that failed, even if another call stands in for it."""
    for seed in (seed for seed in seeds if seed.refusal):
        arguments = hidden(json.dumps(seed.case.call.arguments, ensure_ascii=False))
        yield f"a success of {seed.tool.name} {printable(arguments, 200)}, as {seed.refusal}"


def about_apis(seeds: Sequence[Seed]) -> Iterator[str]:
    """What the stand-in could not show."""
    if hosts := sorted({host for seed in seeds for host in seed.hosts}):
        yield f"what {_some(hosts)} would really do with the requests that the stand-in answered"
    if tools := sorted({seed.tool.name for seed in seeds if seed.skips_write}):
        yield (
            f"what {counted(len(tools), 'tool')} would do after a real answer from the API "
            f"({_some(tools)}): no answer of the stand-in led to a write. "
            "Give a real one in [[replies]]"
        )


def about_idle_arguments(arguments: Collection[tuple[str, str]]) -> Iterator[str]:
    for reason in {why for why, _ in arguments}:
        names = sorted(name for why, name in arguments if why == reason)
        listed = printable(_some(names), 1_000)
        yield f"whether the server uses {counted(len(names), 'argument')} ({listed}): {reason}"


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:12]) + (f" and {len(names) - 12} more" if names[12:] else "")
