"""Which program a failed call lacked, or could not use without its cluster or daemon."""

import os
import re
from collections.abc import Callable

from adlc.ledger.ledger import Ledger
from adlc.model.effect import Program
from adlc.model.programs import NAME

# These run other programs or the server's own code, or work on the arena, which is real.
_NEVER = re.compile(
    r"env|which|timeout|nice|nohup|xargs|sudo|xdg-open|git(-.*)?|(python|node|ruby|perl)[\d.]*"
    r"|deno|bun|java|npx|npm|uvx?|(a|ba|da|k|z)?sh"
)
_PROGRAM = "(?: cli| command| binary| executable)"
_NOT_FOUND = re.compile(
    r"(?i)(?<![\w/.-])([a-z][\w.+-]{0,63})['\"`]?"
    r"(?::(?: command)? not found| ENOENT"
    rf"|{_PROGRAM}? (?:is |was )?not (?:installed|(?:found )?[io]n \W?PATH)"
    rf"|{_PROGRAM} (?:is |was )?not found|: executable file not found)"
)
_UNREACHED = re.compile(
    r"(?i)connection (to .{0,80} )?(was )?refused|(cannot|can't|could not|unable to|failed to) "
    r"(connect|reach)|unreachable|daemon (is not )?running|not logged in"
    r"|(no|not) (\w+ )?(context|cluster)|context is not set"
)
_LOOPBACK = re.compile(r"localhost|127\.|\[?::1")


def missing_program(seen: Ledger, is_installed: Callable[[str], bool]) -> str | None:
    """A server may try one that it can do without. It then goes on to another, and says nothing."""
    text, tried = seen.reply.text[:4_000], [it.name for it in _programs(seen)]
    named = [it for it in tried if it in text] + _NOT_FOUND.findall(text)
    names = (*named, *map(str.lower, named), *tried[-1:])
    return next((it for it in names if _may_stand_in(seen, it) and not is_installed(it)), None)


def stranded_program(seen: Ledger) -> str | None:
    """One that did not reach what it drives. One that is told an address is only a client."""
    programs = [it for it in _programs(seen) if _may_stand_in(seen, it.name)]
    told = " ".join(word for it in programs for word in it.arguments)
    if any(it.host.partition(":")[0] in told for it in seen.own_requests):
        return None
    is_refused = any(it.kind == "refused" for it in seen.connections)
    if not (is_refused or seen.own_requests or _UNREACHED.search(seen.reply.text[:4_000])):
        return None
    return next((it.name for it in programs), None)


def calls_remote_api(seen: Ledger) -> bool:
    """Then another answer may do, and the real program shows more than a stand-in."""
    return any(not _LOOPBACK.match(it.host) for it in seen.own_requests)


def _programs(seen: Ledger) -> list[Program]:
    return [it for it in seen.touches if isinstance(it, Program) and not seen.is_habit(it)]


def _may_stand_in(seen: Ledger, name: str) -> bool:
    """A program that an argument names is adlc's own invention."""
    given = {os.path.basename(word).lower() for value in seen.values for word in value.split()}
    return bool(NAME.fullmatch(name)) and not _NEVER.fullmatch(name) and name.lower() not in given
