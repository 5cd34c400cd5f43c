"""The names that adlc makes up."""

import re
from dataclasses import replace

from adlc.model.pointer import with_strings
from adlc.model.step import Call

WORD = "sample"
"""What adlc calls a thing when nothing suggests a name."""
MARK, NUMBER = "adlcword", 7391
"""In the place of an argument, they stand out wherever it arrives."""
ABSENT_WORD = "adlcabsent"
OTHER = "adlcbyst"
"""How a bystander's token begins. No word that a seed may use is a part of it."""

SIBLING = 99
"""The number of the bystander that is much like the item which a call names."""

_TOKEN = re.compile(f"(?i){OTHER}(?:([a-j]{{2}})[a-j])?")


def named(call: Call, name: str) -> Call:
    """The call with `name` wherever adlc made one up."""
    arguments = with_strings(call.arguments, lambda text: name if text == WORD else text)
    return replace(call, arguments=arguments)


def in_letters(number: int) -> str:
    """For the end of a name, in which a digit may not be allowed."""
    return str(number).translate(str.maketrans("0123456789", "abcdefghij"))


def token(item: int, field: int) -> str:
    """For one of up to 10 texts of one of up to 100 bystanders."""
    return OTHER + in_letters(1_000 + 10 * item + field)[1:]


def tokens_in(text: str) -> dict[str, str]:
    """Each with the letters that stand for its item."""
    return {found[0].lower(): (found[1] or "").lower() for found in _TOKEN.finditer(text)}
