"""Functions that take whole numpy arrays, and the arrays that they get."""

from collections.abc import Callable, Sequence
from functools import update_wrapper
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adlc.gauntlet.ops.domains import Domain, Integers

Array = NDArray[Any]
Function = Callable[..., Any]


class Vectorised:
    """A function of arrays. With `takes_ints` it means the same on plain ints, which is faster."""

    def __init__(self, func: Function, *, takes_ints: bool = False) -> None:
        update_wrapper(self, func, updated=())
        self.func = func
        self.takes_ints = takes_ints

    def __call__(self, *values: Any) -> Any:
        if self.takes_ints or any(isinstance(value, np.ndarray) for value in values):
            return self.func(*values)
        return np.asarray(self.func(*(column([value]) for value in values))).item()


def vectorised(func: Function) -> Function:
    """Declare that `func` takes a numpy array for each value and works element by element.

    Integers come as int64, or as uint64 if the domain needs it, and anything else in object arrays.
    """
    return Vectorised(func)


def polymorphic(func: Function) -> Function:
    """Declare that `func` gives the same on ints as on int64 arrays."""
    return Vectorised(func, takes_ints=True)


def needs_arrays(func: Function) -> bool:
    return isinstance(func, Vectorised) and not func.takes_ints


def where(condition: Any, yes: Any, no: Any) -> Any:
    """`yes if condition else no`, for ints and arrays alike."""
    if isinstance(condition, np.ndarray):
        return np.where(condition, yes, no)
    return yes if condition else no


def dtype_of(domain: Domain) -> type:
    """The widest type, not the narrowest, so that `a + b` overflows as seldom as it can."""
    if isinstance(domain, Integers):
        if domain.low >= -(2**63) and domain.high < 2**63:
            return np.int64
        if domain.low >= 0 and domain.high < 2**64:
            return np.uint64
    return object


def column(values: Sequence[Any], dtype: type | None = None) -> Array:
    """A flat array. Left to itself, numpy would unpack tuples and strip NULs from bytes."""
    if dtype is None:
        whole = all(type(value) is int for value in values)
        dtype = dtype_of(Integers(min(values), max(values))) if whole else object
    return np.fromiter(values, dtype, len(values))
