"""What to try next, given how a call was refused."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from adlc.engine.replies import quoted
from adlc.engine.seeds.builder import Builder
from adlc.engine.seeds.paths import suffixes_in
from adlc.engine.seeds.values import is_harmless
from adlc.generate.pointer import ABSENT, Pointer, key_of, replaced, walk

Repair = tuple[float, dict[str, Any]]
"""Arguments, and a cost: the cheapest repair is tried first."""

_LISTED = re.compile(
    r"(?:one of|available(?: \w+)?|valid(?: \w+)?|allowed(?: \w+)?|supported(?: \w+)?|expected"
    r"|options|choose from|did you mean|must be|\w+s)\s*(?:are|is)?\s*:\s*([^\n]{1,200})"
    r"|(?:one of|must be|did you mean) ([^\n]{1,200})",
    re.I,
)
_OPTIONS_TRIED = 10


def repairs(builder: Builder, arguments: dict[str, Any], complaint: str) -> Iterator[Repair]:
    """Calls that differ from `arguments` in one place, cheaper where the complaint points."""
    complaint = complaint[:2_000]
    leaves = [(p, v) for p, v in walk(arguments, items=1) if not isinstance(v, dict)]
    own = {str(value) for _, value in leaves}
    suggested = [text for text in _suggestions(complaint) if text not in own][:4]
    for pointer, value in leaves:
        blame = _blame(pointer, value, complaint)
        options = builder.options(pointer, builder.node_at(arguments, pointer))
        is_choice = "enum" in builder.nature.schema.at(arguments, pointer)
        if isinstance(value, str) and not is_choice:
            stem, suffix = posixpath.splitext(value)
            endings = suffixes_in(complaint)[:2] if suffix or blame < 2 else ()
            told = [*(stem + ending for ending in endings if ending != suffix), *suggested]
            for rank, text in enumerate(told):
                yield blame - 0.5 + rank, replaced(arguments, pointer, text)
        others = [option for option in options if option != value][:_OPTIONS_TRIED]
        for rank, option in enumerate(others, isinstance(value, list) * 2):
            yield blame + rank * (0.7 if blame < 2 else 1.5), replaced(arguments, pointer, option)
    for position, pointer in enumerate(builder.absent(arguments)):
        is_asked_for = _names(key_of(pointer), complaint)
        options = builder.options(pointer, builder.node_at(arguments, pointer))
        for rank, option in enumerate(options[:3]):
            cost = (0.2 if is_asked_for else 3) + rank * 2 + position * 0.01
            yield cost, replaced(arguments, pointer, option)
    for pointer, _ in walk(arguments, items=1):
        if len(pointer) > 1 and isinstance(pointer[-1], str) and _names(pointer[-1], complaint):
            yield 3, replaced(arguments, pointer, ABSENT)


def gist(complaint: str, arguments: dict[str, Any]) -> str:
    """A complaint without the values that it quotes back. A new gist means progress."""
    text = complaint[:600]
    values = {str(v) for _, v in walk(arguments, items=1) if isinstance(v, str) and v}
    names = {part for value in values for part in (value, posixpath.basename(value)) if part}
    for name in sorted(names, key=lambda name: (-len(name), name)):
        text = re.sub(rf"(?<!\w){re.escape(name)}(?!\w)", "", text, flags=re.I)
    return re.sub(r"\{workspace\}|(['\"`])[^'\"`]*\1|[\W\d]+", "", text)[:120]


def _blame(pointer: Pointer, value: Any, complaint: str) -> float:
    if isinstance(value, str) and len(value) > 1 and _names(value, complaint):
        return 0.6 if _names(key_of(pointer), complaint) else 1
    return 1.3 if _names(key_of(pointer), complaint) else 4


def _names(word: str, complaint: str) -> bool:
    spelled = re.escape(word[:200]).replace("_", "[_ ]")
    return bool(word and re.search(rf"(?<![\w]){spelled}(?![\w])", complaint, re.I))


def _suggestions(complaint: str) -> list[str]:
    """Values that an error lists, as in "must be one of: a, b"."""
    listed = [match[1] or match[2] for match in _LISTED.finditer(complaint)]
    found = [text for items in listed for text in quoted(items)]
    for items in listed:
        pieces = (piece.strip(" .?[]()'\"`") for piece in re.split(r",|\||\bor\b|\. ", items))
        found += [piece for piece in pieces if piece and len(piece.split()) < 3]
    return [text for text in dict.fromkeys([*found, *quoted(complaint)]) if is_harmless(text)]
