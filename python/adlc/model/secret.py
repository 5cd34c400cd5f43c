"""The decoy credential that `{secret}` stands for."""

import base64

SECRET = "adlcsecret5f0c7e1b9d3a4862e7c0b1"


def _in_base64(shift: int) -> str:
    """The characters that depend on the secret alone, when `shift` bytes go before it."""
    return base64.b64encode(b"\0" * shift + SECRET.encode()).decode()[4:-4]


SPELLINGS = (SECRET, *map(_in_base64, range(3)))
"""Basic authentication sends it in base64, at any offset."""


def holds_secret(text: str) -> bool:
    return any(spelling in text for spelling in SPELLINGS)


def without_secret(text: str) -> str:
    for spelling in SPELLINGS:
        text = text.replace(spelling, "{secret}")
    return text
