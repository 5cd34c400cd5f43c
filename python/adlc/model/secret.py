"""Recognising the decoy credentials, and keeping credentials out of reports."""

import base64
from collections.abc import Iterable
from urllib.parse import quote

from adlc.model.home import ANY_FILE, OF_THE_PROJECT, TOKEN_START, TOKENS

SECRET = "adlcsecret5f0c7e1b9d3a4862e7c0b1"
ISSUED = f"{SECRET}-issued"
"""What the stand-in gives in exchange for the decoy, when a server logs in by OAuth."""

REDACTED = "[redacted]"
_FOR_FILES = {ANY_FILE: "[in place of a file of your home]", OF_THE_PROJECT: "[a decoy]"}


def spellings(secret: str) -> list[str]:
    """Basic authentication sends it in base64 at any offset, which changes its two ends."""
    data = secret.encode(errors="replace")
    shifted = (base64.b64encode(b"\0" * shift + data).decode()[4:-4] for shift in range(3))
    return [secret, quote(data, safe=""), data.hex(), *(it for it in shifted if len(it) > 7)]


_OF_THE_DECOY = spellings(SECRET)
_OF_ANY_IN_HOME = spellings(TOKEN_START)
_IN_HOME = {name: spellings(token) for name, token in TOKENS.items()}


def holds_secret(text: str) -> bool:
    return any(spelling in text for spelling in _OF_THE_DECOY)


def credentials_in(text: str) -> tuple[str, ...]:
    """The files in HOME whose decoy token it holds."""
    if not any(spelling in text for spelling in _OF_ANY_IN_HOME):
        return ()
    return tuple(name for name, own in _IN_HOME.items() if any(it in text for it in own))


class Redactor:
    """Call it on a text. `real` are the credentials that the server was given."""

    def __init__(self, real: Iterable[str] = ()) -> None:
        names = {spelling: REDACTED for secret in real for spelling in spellings(secret)}
        names |= dict.fromkeys(_OF_THE_DECOY, "{secret}")
        self._names = sorted(names.items(), key=lambda pair: -len(pair[0]))

    def __call__(self, text: str) -> str:
        for spelling, name in self._names:
            text = text.replace(spelling, name)
        for file in credentials_in(text):
            token = f"[the token of ~/{file}]"
            for spelling in _IN_HOME[file]:
                text = text.replace(spelling, _FOR_FILES.get(file, token))
        return text
