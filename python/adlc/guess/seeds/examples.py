"""The example values in a server's descriptions, by the words that they are examples of."""

import re
from collections.abc import Iterable, Iterator

from adlc.guess.replies import quoted
from adlc.guess.tool import ToolProfile, singular
from adlc.model.pointer import walk, words

_READ = 4_000
_KEPT = 6
_BARE = re.compile(
    r"(?i:e\.g\.|such as|like|for example|example:),? \(?([\w=#][^\s,;()'\"`]{0,40})"
)
_OF_CODES = re.compile(r"\S*[\d_:=#-]\S*")
_DULL = frozenset("a an the of to in for or and e g name id value".split())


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
