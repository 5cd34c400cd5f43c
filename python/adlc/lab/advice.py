"""What to tell a user whose server lacks a credential, a real host or a place."""

import re
import shlex
from collections.abc import Collection, Iterable

from adlc.guess.seeds.objections import briefly
from adlc.model.credentials import is_credential
from adlc.model.effect import BlockedWrite, Connection, Touch
from adlc.model.place import Place
from adlc.model.request import Request
from adlc.model.text import printable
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
    place = printable(Place(path).application_folder, 200)
    return f"what the server does with your files in {place}: it reads them only with --allow-read"


def about_start(requests: Iterable[Request], complaint: str) -> str:
    """For a server that did not come up. Its last requests are the likeliest cause."""
    sent = list(dict.fromkeys(f"{it.method} {it.host}{it.path}"[:200] for it in requests))
    if not sent:
        return ""
    # The end of its stderr may not hold the names of the fields.
    fields = briefly(complaint)
    refused = "" if fields == complaint else f", and the server said {printable(fields, 300)}"
    return (
        f"The stand-in answered {', '.join(sent[-_LISTED:])}{refused}. If the server needs another "
        "answer, give that in [[replies]]; if it must download from there, add --allow-host HOST"
    )
