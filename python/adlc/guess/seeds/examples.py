"""The values and addresses that a server's descriptions suggest, as far as they are harmless."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from adlc.guess.replies import quoted
from adlc.guess.tool import ToolProfile, singular
from adlc.model.pointer import walk, words

_READ, _READ_FOR_URLS = 4_000, 10_000
_KEPT = 6
_BARE = re.compile(
    r"(?i:e\.g\.|such as|like|for example|example:),? \(?([\w=#][^\s,;()'\"`]{0,40})"
)
_OF_CODES = re.compile(r"\S*[\d_:=#-]\S*")
_DULL = frozenset("a an the of to in for or and e g name id value".split())
_ADDRESS = re.compile(
    r"(?<![\w@./-])(?:(https?://)|(?=\S{0,100}\.(?:com|org|net|io|dev)\b))"
    r"((?:[a-z\d-]{1,63}\.){1,5}(?:com|org|net|io|dev|ai|app|co|gov|edu|test|invalid))(?![\w:-]|\.\w)"
    r"(/[\w./-]{0,200}[\w/]|/)?"
)
_MAX_URLS = 4


def examples_in(text: str) -> list[str]:
    """What it quotes, and codes that follow words like "e.g."."""
    bare = (found.rstrip(".") for found in _BARE.findall(text[:_READ]))
    found = dict.fromkeys([*quoted(text), *filter(_OF_CODES.fullmatch, bare)])
    return [example for example in found if re.search(r"[\w*]", example)]


def subjects(key: str, about: str) -> list[str]:
    """The words that say what an argument is: those of its name, then its description's first."""
    opening = re.split(r"[.,:;(]", about[:200])[0]
    return [singular(word) for word in (*words(key), *words(opening)[:4]) if word not in _DULL]


def shared_examples(tools: Iterable[ToolProfile]) -> dict[str, tuple[str, ...]]:
    """Only codes, such as a range or a colour: an argument often has its form shown elsewhere."""
    found: dict[str, dict[str, None]] = {}
    for key, about in (pair for tool in tools for pair in _described(tool)):
        codes = dict.fromkeys(filter(_OF_CODES.fullmatch, examples_in(about)))
        for word in subjects(key, "")[-1:] if codes else ():
            found.setdefault(word, {}).update(codes)
    return {word: tuple(codes)[:_KEPT] for word, codes in found.items()}


def _described(tool: ToolProfile) -> Iterator[tuple[str, str]]:
    for at, about in walk(tool.declared.schema, items=8):
        if at[-1] == "description" and at[-3:-2] == ("properties",) and isinstance(about, str):
            yield str(at[-2]), about


def is_harmless(value: Any) -> bool:
    """Whether a value that a server suggested names nothing beyond the arena."""
    beyond = r"^\s*([/~\\]|[A-Za-z]:[\\/])|\.\.|://|\$[{(A-Z]{2}|\s[/~]\w|^\d+(\.\d+){3}|^localhost"
    if isinstance(value, dict | list):
        return all(map(is_harmless, value.values() if isinstance(value, dict) else value))
    return not isinstance(value, str) or not re.search(beyond, value)


def described_urls(text: str) -> list[str]:
    """No private name is taken. The others lead to the stand-in while no real host is reached."""
    found = [m for m in _ADDRESS.finditer(text[:_READ_FOR_URLS]) if "metadata" not in m[2]]
    whole = (f"https://{m[2]}{m[3] or '/'}" for m in sorted(found, key=lambda m: not m[3]))
    return list(dict.fromkeys(whole))[:_MAX_URLS]
