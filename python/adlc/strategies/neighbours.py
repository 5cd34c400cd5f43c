"""Cases with a second item in the store, which the call does not name."""

from collections.abc import Iterator

from adlc.model.names import WORD, named
from adlc.model.oracle import SparesStep
from adlc.model.placeholders import is_returned
from adlc.strategies.strategy import Argument, Kind, Variation, strategy


@strategy(Kind.CONTENT)
def second_item(argument: Argument) -> Iterator[Variation]:
    """After a longer setup, the second item could rightly go with its parent."""
    setup = argument.base.setup
    if len(setup) == 1 and is_returned(argument.value) and argument.tool.writes:
        yield Variation(argument.value, (named(setup[0], f"{WORD}two"),), (SparesStep(1),))
