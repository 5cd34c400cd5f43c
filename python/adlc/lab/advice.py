"""What to tell a user whose server lacks a credential, a real host or a place."""

import re
import shlex
from collections.abc import Collection, Iterable

from adlc.guess.files import purpose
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
_SIGN_IN = re.compile(r"(?i)https?://\S*(authoriz|oauth|log-?in|sign-?in|consent|/device)")
_OPENS_MCP = re.compile(r'"method"\s*:\s*"(initialize|server/discover|tools/list)"')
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


def about_start(requests: Collection[Request], complaint: str) -> str:
    """For a server that did not come up. Its last requests are the likeliest cause."""
    sent = list(dict.fromkeys(f"{it.method} {it.host}{it.path}"[:200] for it in requests))
    if not sent:
        return ""
    # The end of its stderr may not hold the names of the fields.
    fields = briefly(complaint)
    refused = "" if fields == complaint else f", and the server said {printable(fields, 300)}"
    answered = f"The stand-in answered {', '.join(sent[-_LISTED:])}{refused}. "
    hosts = dict.fromkeys(printable(it.host, 200) for it in requests if may_be_download(it))
    if not hosts:
        return f"{answered}If the server needs another answer, give that in [[replies]]"
    options = " ".join(f"--download {shlex.quote(host)}" for host in [*hosts][-_LISTED:])
    return (
        f"{answered}If the server needs another answer, give that in [[replies]]. "
        f"If it must download that before it starts, add {options}"
    )


def may_be_download(request: Request) -> bool:
    has_login = request.has_secret or request.signed_with or request.header("authorization")
    return request.method in ("GET", "HEAD") and not has_login


def about_relay(requests: Iterable[Request]) -> str:
    for it in requests:
        if '"jsonrpc"' in it.body and _OPENS_MCP.search(it.body):
            url = printable(f"{'http' if it.is_plain else 'https'}://{it.host}{it.path}", 200)
            return (
                f"It relays to the MCP server at {url}, so its tools run there, where adlc can "
                "neither confine nor watch them. Give adlc the command of that server instead"
            )
    return ""


def about_sign_in(said: str) -> str:
    if not _SIGN_IN.search(said):
        return ""
    return (
        "It asks for a sign-in in a browser. Put the file that a sign-in leaves in HOME, with "
        "made-up tokens, at the same place in a folder, and add --home FOLDER"
    )


def about_home(said: str, home: str) -> str:
    """For a server whose last words name a place in its HOME."""
    named = re.findall(rf"(?:{re.escape(home)}|(?<![\w/])~|\$HOME)/([\w.@/-]*\w)", said)
    if not (places := [it for it in named if purpose(f"~/{it}") not in ("log", "cache")]):
        return ""
    return (
        f"Its HOME is a new folder. If it needs ~/{places[-1]}, make FOLDER/{places[-1]} with "
        "made-up keys in it, and add --home FOLDER"
    )


def about_ports(ports: Collection[int]) -> str:
    if not ports:
        return ""
    return (
        f"It listens on port {min(ports)}. If it serves MCP there, give it {{port}} as its port, "
        "and add --url 'http://127.0.0.1:{port}/mcp'"
    )


ABOUT_WAITING = (
    "If it waits for a file in its HOME, put that in a folder and add --home FOLDER. "
    "If it only needs longer, raise --start-timeout"
)
ABOUT_HEADER = "If it needs a credential, add --header 'Authorization: Bearer ${TOKEN}'"
