"""The bounds on one capture of a database or an API."""

import math

from adlc.model.errors import InputError, LimitExceeded


class Budget:
    """Counts against bounds named like `max_rows`, and raises as soon as one is passed."""

    def __init__(self, subject: str, **bounds: int) -> None:
        for name, bound in bounds.items():
            if not isinstance(bound, int) or isinstance(bound, bool) or bound < 0:
                raise InputError(f"{name} must be a whole number of at least 0, not {bound!r}")
        self._subject = subject
        self._bounds = bounds
        self._left = dict(bounds)

    def fresh(self) -> "Budget":
        return Budget(self._subject, **self._bounds)

    def left(self, name: str) -> int:
        return self._left[name]

    def spend(self, name: str, amount: int) -> None:
        self._left[name] -= amount
        if self._left[name] < 0:
            raise LimitExceeded(
                f"{self._subject} holds more than {self._bounds[name]:,} "
                f"{name.removeprefix('max_')}; raise the probe's {name}",
                name,
            )


def checked_timeout(seconds: float) -> float:
    if isinstance(seconds, bool) or not isinstance(seconds, int | float):
        seconds = math.nan
    if not 0 < seconds <= 86_400:
        raise InputError("timeout must be a number of seconds above 0 and at most 86,400")
    return seconds
