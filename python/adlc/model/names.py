"""The names that adlc makes up."""

from dataclasses import replace

from adlc.model.pointer import with_strings
from adlc.model.step import Call

WORD = "sample"
"""What adlc calls a thing when nothing suggests a name."""


def named(call: Call, name: str) -> Call:
    """The call with `name` wherever adlc made one up."""
    arguments = with_strings(call.arguments, lambda text: name if text == WORD else text)
    return replace(call, arguments=arguments)


def in_letters(number: int) -> str:
    """For the end of a name, in which a digit may not be allowed."""
    return str(number).translate(str.maketrans("0123456789", "abcdefghij"))
