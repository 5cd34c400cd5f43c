"""What names and descriptions suggest about where an argument should end up."""

import re

from adlc.guess.tool import ToolProfile
from adlc.mcp.schema import Node
from adlc.model.pointer import words

_OF_MANNER = frozenset(
    "format formats fields expand include exclude excluded ignore select view verbosity detail "
    "locale language lang timezone tz encoding mode style output confirm confirmation "
    "commit sha revision etag previous expected".split()
)
_OF_NO_FIELD = frozenset("add remove append delete".split())
_OF_POSITION = frozenset(
    "id iid uid limit page size max count index offset version time timestamp".split()
)
_OF_IDENTITY = frozenset("id iid uid name title summary subject key slug type status state".split())
_CHOICE = re.compile(r"""['"`]([\w.+-]{1,30})['"`]|(?:\bor|[:,|(]) ?([a-z][\w-]{1,20})\b""")
_LIMIT = re.compile(r"(?i)truncat|\d[\d,]* ?(char|byte|word)|\bmax(imum)?\b|at most|up to")
_OF_SOME = re.compile(
    r"(?i)\b(recent\w*|latest|last|newest|top|first|up to|at most|best|sample|search\w*|find"
    r"|suggest\w*|popular|trending|current|max(imum)?)\b"
)
_IGNORED = re.compile(r"(?i)\b(ignored|deprecated|unused|no effect|not (used|supported))\b")
_REPLACES = re.compile(r"(?i)^put\b|\b(replac|overwrit)")
_OF_MORE = re.compile(r"(?i)\b(more|first \d|truncat\w*|next page|incomplete|partial|limited)\b")


def choices_in(about: str) -> list[str]:
    """Words of a description that may be the values which the argument takes."""
    return [quoted or listed for quoted, listed in _CHOICE.findall(about[:500])]


def is_of_manner(key: str) -> bool:
    """Whether it may only say how to read the input or a real answer, or guard a write."""
    return not _OF_MANNER.isdisjoint(words(key))


def is_reference(key: str) -> bool:
    """Whether an object of this name only says which item is meant."""
    return words(key)[-1:] in (["ref"], ["refs"], ["reference"], ["identifier"])


def says_it_is_ignored(key: str, node: Node, reply: str) -> bool:
    """By the argument's own description, or by a sentence of the reply that names it."""
    naming = (it for it in re.split(r"[.\n]", reply[:5_000]) if key in it)
    said = (node.get("description", "")[:500], *naming)
    return node.get("deprecated") is True or any(map(_IGNORED.search, said))


def is_page(key: str) -> bool:
    return words(key) in (["page"], ["page", "number"], ["page", "num"])


def is_filter(key: str) -> bool:
    """Whether its choices pick items, and do not sort or show them."""
    return "".join(words(key)) in ("status", "state", "priority", "category", "role", "stage")


def is_count(key: str) -> bool:
    return not _OF_POSITION.isdisjoint(words(key))


def may_be_empty(key: str, empty: object) -> bool:
    """Whether a user could mean to store this value under that name."""
    last = "".join(words(key)[-1:])
    if empty == "":
        return last not in _OF_IDENTITY and not is_of_manner(key)
    if empty == []:
        return _OF_NO_FIELD.isdisjoint(words(key))
    return empty is False or not is_count(key)


def tells_of_limit(text: str) -> bool:
    return bool(_LIMIT.search(text[:1_000]))


def tells_of_more(reply: str) -> bool:
    return bool(_OF_MORE.search(f"{reply[:500]}\n{reply[-500:]}"))


def promises_all(tool: ToolProfile) -> bool:
    return "all" in words(_said(tool))


def promises_only_some(tool: ToolProfile) -> bool:
    return not promises_all(tool) and bool(_OF_SOME.search(_said(tool)))


def replaces_whole(tool: ToolProfile) -> bool:
    return bool(_REPLACES.search(_said(tool)))


def _said(tool: ToolProfile) -> str:
    return f"{' '.join(words(tool.name))} {tool.declared.description[:300]}"
