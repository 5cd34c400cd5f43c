"""Addresses that a tool's description shows, for a tool that takes only those of its own site."""

import re

_ADDRESS = re.compile(
    r"(?<![\w@./-])(?:(https?://)|(?=\S{0,100}\.(?:com|org|net|io|dev)\b))"
    r"((?:[a-z\d-]{1,63}\.){1,5}(?:com|org|net|io|dev|ai|app|co|gov|edu|test|invalid))(?![\w:-]|\.\w)"
    r"(/[\w./-]{0,200}[\w/]|/)?"
)
_READ = 10_000
_MAX_URLS = 4


def described_urls(text: str) -> list[str]:
    """No private name is taken. The others lead to the stand-in while no real host is reached."""
    found = [m for m in _ADDRESS.finditer(text[:_READ]) if "metadata" not in m[2]]
    whole = (f"https://{m[2]}{m[3] or '/'}" for m in sorted(found, key=lambda m: not m[3]))
    return list(dict.fromkeys(whole))[:_MAX_URLS]
