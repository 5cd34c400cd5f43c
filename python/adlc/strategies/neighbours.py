"""Cases with a second item in the store, which the call does not name."""

from collections.abc import Iterator
from dataclasses import replace

from adlc.model.oracle import SparesStep
from adlc.model.pointer import with_strings
from adlc.model.step import Call
from adlc.strategies.strategy import Argument, Kind, Variation, strategy

WORD = "sample"
"""What adlc calls a thing when nothing suggests a name."""


def named(call: Call, name: str) -> Call:
    """The call with `name` wherever adlc made one up."""
    arguments = with_strings(call.arguments, lambda text: name if text == WORD else text)
    return replace(call, arguments=arguments)


def in_letters(number: int) -> str:
    """For the end of a name, in which a digit may not be allowed."""
    return str(number).translate(str.maketrans("0123456789", "abcdefghij"))


@strategy(Kind.CONTENT)
def second_item(argument: Argument) -> Iterator[Variation]:
    """After a longer setup, the second item could rightly go with its parent."""
    setup = argument.base.setup
    if len(setup) == 1 and "{returned:" in str(argument.value) and argument.tool.writes:
        yield Variation(argument.value, (named(setup[0], f"{WORD}two"),), (SparesStep(1),))
