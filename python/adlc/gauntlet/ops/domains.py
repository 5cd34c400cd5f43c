"""The values that an operand can take: which to try, and how to simplify one."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from random import Random
from typing import Any, ClassVar

from adlc.model.errors import InputError

MAX_LISTED = 2**20


class Domain(ABC):
    """A set of values for one operand."""

    __slots__ = ()

    # Whether boundary values are so large that each is tried twice, not in every combination.
    bulky: ClassVar[bool] = False

    @abstractmethod
    def __contains__(self, value: object) -> bool: ...

    @property
    @abstractmethod
    def size(self) -> int | None:
        """How many values there are, or None if too many to count."""

    @abstractmethod
    def simplest(self, count: int) -> Sequence[Any]:
        """Up to `count` of the simplest values, simplest first."""

    @abstractmethod
    def boundaries(self) -> Sequence[Any]:
        """Where code tends to go wrong."""

    @abstractmethod
    def draw(self, random: Random) -> Any:
        """One random value."""

    @abstractmethod
    def simpler(self, value: Any) -> Iterator[Any]:
        """Values strictly simpler than `value`, the boldest step first."""


def _around_powers(limit: int) -> set[int]:
    return {2**k + step for k in range(limit.bit_length() + 1) for step in (-1, 0, 1)}


def _halves(number: int) -> Iterator[int]:
    return (number >> shift for shift in range(number.bit_length()))


@dataclass(frozen=True, slots=True)
class Integers(Domain):
    """The integers from `low` to `high`, both included."""

    low: int
    high: int

    def __post_init__(self) -> None:
        if not isinstance(self.low, int) or not isinstance(self.high, int):
            raise InputError(f"the bounds of {self!r} must be integers")

    def __contains__(self, value: object) -> bool:
        return isinstance(value, int) and self.low <= value <= self.high

    def __str__(self) -> str:
        return f"the integers from {self.low} to {self.high}"

    @property
    def _origin(self) -> int:
        return min(max(0, self.low), self.high)

    @property
    def size(self) -> int:
        return max(0, self.high - self.low + 1)

    def simplest(self, count: int) -> Sequence[int]:
        start = max(self.low, min(self._origin - count // 2, self.high + 1 - count))
        return sorted(range(min(start + count - 1, self.high), start - 1, -1), key=abs)

    def boundaries(self) -> Sequence[int]:
        reach = max(abs(self.low), abs(self.high))
        ones = 2 ** reach.bit_length() - 1
        values = _around_powers(reach) | {ones // 3, ones - ones // 3, ones // 17}
        ends = {self.low, self.low + 1, self.high - 1, self.high}
        values |= {-value for value in values} | ends
        return sorted((value for value in values if value in self), key=lambda v: (abs(v), -v))

    def draw(self, random: Random) -> int:
        low, high = self.low, self.high
        width = (high - low).bit_length()
        if random.getrandbits(1):
            # Uniform words are nearly all huge, so half the draws pick a width first.
            origin, reach = self._origin, 2 << int(random.random() * width)
            low, high = max(low, origin - reach), min(high, origin + reach)
        return low + random.getrandbits(width + 16) % (high - low + 1)

    def simpler(self, value: int) -> Iterator[int]:
        origin, sign = self._origin, -1 if value < self._origin else 1
        distance = abs(value - origin)
        bits = [2**k for k in range(distance.bit_length())]
        distances = [
            *range(min(distance, 8)),
            *bits,
            distance // 2,
            *(distance & ~bit for bit in reversed(bits)),
            *(distance - cut for cut in _halves(distance)),
            distance - 2,
        ]
        if value < 0 and -value in self:
            yield -value
        yield from (origin + sign * d for d in dict.fromkeys(distances) if 0 <= d < distance)


@dataclass(frozen=True, slots=True)
class _Strings(Domain):
    max_size: int = 2**16 + 1

    bulky: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if not isinstance(self.max_size, int) or not 0 <= self.max_size <= 2**24 + 1:
            raise InputError(f"max_size must be from 0 to {2**24 + 1:,}, not {self.max_size!r}")

    @abstractmethod
    def _spell(self, data: bytes) -> Any:
        """The value with one element for each byte."""

    def __contains__(self, value: Any) -> bool:
        return isinstance(value, type(self._spell(b""))) and len(value) <= self.max_size

    @property
    def size(self) -> None:
        return None

    def simplest(self, count: int) -> Sequence[Any]:
        return [self._spell(bytes([byte])[: self.max_size]) for byte in range(min(count, 256))]

    def boundaries(self) -> Sequence[Any]:
        random = Random(0)
        sizes = sorted({min(size, self.max_size) for size in _around_powers(self.max_size)})
        runs = [fill * size for size in sizes if size <= 257 for fill in (b"\x00", b"\xff")]
        return [self._spell(data) for data in runs + [random.randbytes(size) for size in sizes]]

    def draw(self, random: Random) -> Any:
        size = random.randint(0, min(self.max_size, 2 ** random.randint(1, 6)))
        return self._spell(random.randbytes(size))

    def simpler(self, value: Any) -> Iterator[Any]:
        zero = self._spell(b"\x00")
        for cut in _halves(len(value)):
            yield value[:-cut]
            yield value[cut:]
        if value != zero * len(value):
            yield zero * len(value)
        places = (i for i in range(len(value)) if value[i : i + 1] != zero)
        for i in islice(places, 32):
            yield value[:i] + value[i + 1 :]
            yield value[:i] + zero + value[i + 1 :]
            if value[i : i + 1] != (one := self._spell(b"\x01")):
                yield value[:i] + one + value[i + 1 :]


class Bytes(_Strings):
    """Byte strings of up to `max_size` bytes."""

    __slots__ = ()

    def _spell(self, data: bytes) -> bytes:
        return data


# Printable ASCII comes first, so that text shrinks to something that can be read.
_ALPHABET = "".join(map(chr, [*range(97, 127), *range(32, 97), *range(32), *range(127, 249)]))
_ALPHABET += "\u0130\u0301\u2028\u4e2d\ufeff\uffff\U0001f600"


class Text(_Strings):
    """Strings of up to `max_size` characters."""

    __slots__ = ()

    def _spell(self, data: bytes) -> str:
        return data.decode("latin-1").translate(_ALPHABET)


@dataclass(frozen=True, slots=True, eq=False)
class Listed(Domain):
    """Values that were given one by one. Earlier is simpler."""

    values: tuple[Any, ...]

    def __contains__(self, value: object) -> bool:
        return value in self.values

    def __str__(self) -> str:
        return "the listed values"

    @property
    def size(self) -> int:
        return len(self.values)

    def simplest(self, count: int) -> Sequence[Any]:
        return self.values[:count]

    def boundaries(self) -> Sequence[Any]:
        return self.values

    def draw(self, random: Random) -> Any:
        return random.choice(self.values)

    def simpler(self, value: Any) -> Iterator[Any]:
        # By identity: `==` confuses 1 with True, and for arrays gives no answer.
        place = next(i for i, listed in enumerate(self.values) if listed is value)
        return (self.values[place - cut] for cut in _halves(place))


U8 = Integers(0, 2**8 - 1)
U32 = Integers(0, 2**32 - 1)
_OF_TYPE: dict[type, Domain] = {
    bool: Listed((False, True)),
    int: Integers(-(2**31), 2**31 - 1),
    bytes: Bytes(),
    str: Text(),
}


def as_domain(given: object) -> Domain:
    """Read any of the ways to write a domain."""
    if isinstance(given, Domain):
        return given
    if isinstance(given, range) and given.step == 1:
        return Integers(given.start, given.stop - 1)
    if isinstance(given, type) and given in _OF_TYPE:
        return _OF_TYPE[given]
    if isinstance(given, str) and (word := re.fullmatch(r"([ui])([1-9]\d{0,2})", given.lower())):
        size = 2 ** int(word[2])
        return Integers(0, size - 1) if word[1] == "u" else Integers(-size // 2, size // 2 - 1)
    if isinstance(given, Iterable) and not isinstance(given, str | bytes):
        values = list(islice(given, MAX_LISTED + 1))
        if len(values) > MAX_LISTED:
            raise InputError(f"a domain lists at most {MAX_LISTED:,} values; use Integers")
        if isinstance(given, set | frozenset):
            # A set's order changes from run to run.
            values.sort(key=lambda value: (len(repr(value)), repr(value)))
        return Listed(tuple(values))
    raise InputError(
        f"{given!r} is not a domain. Give one for each operand, as in inputs=[range(256), U32]: "
        "a range, a list of values, Integers, Bytes, 'u32', int, bool, bytes or str"
    )


def as_domains(given: object) -> tuple[Domain, ...]:
    """Read a domain for each operand. A lone domain stands for one operand."""
    if isinstance(given, Collection) and not isinstance(given, range | str | bytes):
        return tuple(map(as_domain, given.values() if isinstance(given, dict) else given))
    return (as_domain(given),)
