"""What to tell a user whose server lacks a credential, a real host, a real answer or a place."""

import json
import re
import shlex
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

from adlc.checks.observation import Observation
from adlc.engine.seeds.seed import Seed
from adlc.model.credentials import is_credential
from adlc.model.effect import BlockedWrite, Connection, Touch
from adlc.model.home import application_folder
from adlc.model.request import Request
from adlc.model.text import counted, printable
from adlc.sandbox.copies import place_for

_VARIABLE = re.compile(
    r"\b(?:[A-Z][A-Z\d]*_){0,6}(?:TOKEN|(?<=_)KEY|APIKEY|SECRET|PASSWORD|(?<=_)PAT)(?:_[A-Z]+)?\b"
)
_LISTED = 3


def about_credentials(complaint: str, given: Collection[str]) -> str:
    named = dict.fromkeys(_VARIABLE.findall(complaint))
    names = [name for name in named if name not in given and is_credential(name, "any value")]
    options = " ".join(f"--env {name}={{secret}}" for name in names[:_LISTED])
    return options and f"If it needs a credential, give it a decoy: {options}"


def about_refusals(refused: Iterable[Connection]) -> str:
    return "; ".join([f"adlc {each}" for each in refused if each.kind == "refused"][:_LISTED])


def about_blocked(touches: Iterable[Touch]) -> str:
    blocked = [each for each in touches if isinstance(each, BlockedWrite)][:_LISTED]
    if not blocked:
        return ""
    return (
        f"It {' and '.join(map(str, blocked))}. To give it a throw-away copy of that place, add "
        f"--scratch {shlex.quote(printable(place_for(blocked[0].real, ())))}"
    )


def about_withheld(paths: Collection[str]) -> str:
    """For a server that did not come up. The last that it tried is the likeliest cause."""
    if not (latest := [printable(path) for path in paths][::-1][:_LISTED]):
        return ""
    return (
        f"It was kept from reading {', '.join(latest)}. If it needs that, and it holds no secret, "
        f"add --allow-read {shlex.quote(latest[0])}"
    )


def about_decoys(paths: Collection[str]) -> str:
    if not (named := printable(", ".join([*paths][:_LISTED]))):
        return ""
    return (
        f"The credentials in {named} were decoys. If one must have a certain form, give a made-up "
        "value of that form with --env NAME=VALUE"
    )


def about_withheld_in_call(path: str) -> str:
    place = printable(application_folder(path), 200)
    return f"what the server does with your files in {place}: it reads them only with --allow-read"


def about_answer(seen: Observation) -> str:
    """For a call that failed, or never ended, once the stand-in had answered."""
    if not seen.own_requests:
        return ""
    last = seen.own_requests[-1]
    route = printable(f"{last.method} {last.host}{last.path}", 200)
    return f"It may need a real answer to {route}; give one in [[replies]]"


def about_start(requests: Iterable[Request]) -> str:
    """For a server that did not come up."""
    sent = list(dict.fromkeys(f"{it.method} {it.host}{it.path}"[:200] for it in requests))
    if not sent:
        return ""
    return (
        f"The stand-in answered {', '.join(sent[:_LISTED])}. If the server needs another answer, "
        "give that in [[replies]]; if it must download from there, add --allow-host HOST"
    )


def about_specs(seeds: Iterable[Seed], hidden: Callable[[str], str]) -> Iterator[str]:
    """Each of the user's calls that failed, even if another call stands in for it."""
    for seed in (seed for seed in seeds if seed.refusal):
        arguments = hidden(json.dumps(seed.case.call.arguments, ensure_ascii=False))
        yield f"a success of {seed.tool.name} {printable(arguments, 200)}, as {seed.refusal}"


def about_apis(seeds: Sequence[Seed]) -> Iterator[str]:
    """What the stand-in could not show."""
    if hosts := sorted({host for seed in seeds for host in seed.hosts}):
        yield f"what {_some(hosts)} would really do with the requests that the stand-in answered"
    if tools := sorted({seed.tool.name for seed in seeds if seed.dislikes_answers}):
        yield (
            f"what {counted(len(tools), 'tool')} would do after a real answer from the API "
            f"({_some(tools)}): every answer of the stand-in led to an error or to no write. "
            "Give a real one in [[replies]]"
        )


def about_secret(hosts: Collection[str]) -> str:
    named = printable(_some(sorted(hosts)), 600)
    return f"where other calls would send {{secret}}: the stand-in saw it go only to {named}"


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:12]) + (f" and {len(names) - 12} more" if names[12:] else "")
