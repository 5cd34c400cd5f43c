"""Makes a counterexample as simple as it can be while it still fails."""

from collections.abc import Callable, Iterator
from itertools import combinations
from typing import TypeVar

from adlc.gauntlet.ops.definitions import Domains
from adlc.gauntlet.ops.domains import Integers
from adlc.gauntlet.ops.recorder import Values

MAX_ATTEMPTS = 5_000

Failure = TypeVar("Failure")


def shrink(
    domains: Domains, values: Values, failure: Failure, attempt: Callable[[Values], Failure | None]
) -> tuple[Values, Failure]:
    """Take simpler values for as long as `attempt` still gives a failure."""
    attempts = 0
    # Each round offers much the same integers again. Other values may be large or unhashable.
    remembers = all(isinstance(domain, Integers) for domain in domains)
    tried: set[Values] = set()
    while True:
        for candidate in _simpler(domains, values):
            if remembers:
                if candidate in tried:
                    continue
                tried.add(candidate)
            attempts += 1
            if attempts > MAX_ATTEMPTS:
                return values, failure
            if (found := attempt(candidate)) is not None:
                values, failure = candidate, found
                break
        else:
            return values, failure


def _simpler(domains: Domains, values: Values) -> Iterator[Values]:
    """Each candidate simplifies the first value that it changes, so shrinking ends."""
    for i, domain in enumerate(domains):
        for value in domain.simpler(values[i]):
            yield (*values[:i], value, *values[i + 1 :])
    # Some failures need two integers to stay equal, or to keep their distance or their sum.
    for i, j in combinations(range(len(values)), 2):
        if isinstance(domains[i], Integers) and isinstance(domains[j], Integers):
            for value in domains[i].simpler(values[i]):
                step = value - values[i]
                for other in (values[j] + step, values[j] - step):
                    if other in domains[j]:
                        yield (*values[:i], value, *values[i + 1 : j], other, *values[j + 1 :])
