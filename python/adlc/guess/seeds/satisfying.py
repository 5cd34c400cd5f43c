"""Values that a schema's constraints allow, for where no guess is allowed."""

import math
import random
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import Any

from adlc.mcp.schema import Node, Schema
from adlc.model.placeholders import is_returned

MAX_LENGTH = 100_000

_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_CONSTRAINTS = (*_BOUNDS, "multipleOf", "pattern", "minLength", "maxLength", "not")
_MAX_DRAWS = 2_000
_TRIES = 12


def allowed(values: Iterable[Any], node: Node) -> list[Any]:
    """What a setup will return is not known yet, and passes."""
    if not (constraints := {key: node[key] for key in _CONSTRAINTS if key in node}):
        return list(values)
    schema = Schema(constraints)

    def fits(value: Any) -> bool:
        if not isinstance(value, str):
            return not schema.forbids(value)
        return is_returned(value) or not schema.forbids(value.replace("{workspace}", "/root"))

    return list(filter(fits, values))


def short_waits(node: Node) -> list[Any]:
    """What a number that says how long to wait may be cut to, the shortest first."""
    return allowed((0.01, 1) if node["type"] == "number" else (1,), node)


def numbers(node: Node) -> list[int | float]:
    """The middle of the range, or the multiples that are nearest to it, to its ends and to 1."""
    given = {
        key: Fraction(str(value))
        for key in (*_BOUNDS, "multipleOf")
        if type(value := node.get(key)) is int or (type(value) is float and math.isfinite(value))
    }
    ends = [given[key] for key in _BOUNDS if key in given]
    step = given.get("multipleOf") or Fraction(node["type"] == "integer")
    step = Fraction(step.numerator) if node["type"] == "integer" else step
    near = [Fraction(1), *ends, *((a + b) / 2 for a in ends for b in ends if a < b)]
    if step:
        near = [(math.ceil(it / step) + more) * step for it in near for more in (0, 1, -1)]
    else:
        near += [end + more for end in ends for more in (1, -1)]
    return allowed((int(it) if it.denominator == 1 else float(it) for it in near), node)


def texts(node: Node) -> list[str]:
    """Those that match the pattern, or with none, have the length."""
    length = min(node.get("minLength", 1), MAX_LENGTH)
    return allowed((("sample" * length)[:length], *_matching(node.get("pattern"), length)), node)


def _matching(pattern: str | None, length: int) -> Iterator[str]:
    # hypothesis-jsonschema is slow to start, and does not finish on nested repeats.
    from rstr.xeger import Xeger

    for number in range(_TRIES if pattern else 0):
        try:
            yield Xeger(_Plain(number, max(1, length - number // 2))).xeger(str(pattern))
        except Exception:
            # The pattern is of a dialect that Python cannot read, or asks for too much.
            return


class _Plain(random.Random):
    """Prefers letters and digits, and repeats a part about `times` times."""

    def __new__(cls, *_: int) -> "_Plain":
        return super().__new__(cls)

    def __init__(self, seed: int, times: int) -> None:
        super().__init__(seed)
        self._times, self._left = times, _MAX_DRAWS

    def choice(self, seq: Sequence[Any]) -> Any:  # type: ignore[override]
        self._spend(1)
        plain = sorted(it for it in seq if isinstance(it, str) and it.isascii() and it.isalnum())
        return super().choice(plain or sorted(seq, key=str))

    def randint(self, a: int, b: int) -> int:
        self._spend(times := min(max(a, self._times), b))
        return times

    def _spend(self, draws: int) -> None:
        self._left -= draws
        if self._left < 0:
            raise OverflowError
