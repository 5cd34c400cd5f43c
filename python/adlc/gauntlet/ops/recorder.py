"""The function under test, as a law sees it: every call is recorded and every result checked."""

from collections.abc import Awaitable
from itertools import repeat
from types import AsyncGeneratorType, CoroutineType
from typing import Any

import numpy as np

from adlc.gauntlet.ops.arrays import Array, Function, Vectorised, column, dtype_of, needs_arrays
from adlc.gauntlet.ops.definitions import OpSpec
from adlc.gauntlet.ops.domains import Integers
from adlc.model.text import printable

Values = tuple[Any, ...]


class BadResult(BaseException):
    """A result outside the op's output. A law's `except Exception` must not hide it."""


class Unawaited(BaseException):
    """The function gave something to await, so its work was never done."""


class CallRecorder:
    """Lets a law call `func` with plain values or with arrays, whichever `func` itself takes."""

    def __init__(self, op: OpSpec, func: Function) -> None:
        self.op = op
        self.is_vectorised = isinstance(func, Vectorised)
        self.was_called = False
        self.steps = 0
        self.calls: list[tuple[Values, Any]] = []
        self.raised: tuple[Values, BaseException] | None = None
        self._func = func.func if isinstance(func, Vectorised) else func
        self._needs_arrays = needs_arrays(func)
        self._dtypes = [dtype_of(domain) for domain in op.inputs]

    def begin(self) -> None:
        """Forget the last evaluation of a law."""
        self.steps += 1
        self.calls.clear()
        self.raised = None

    def on_values(self, *values: Any) -> Any:
        if len(values) != len(self._dtypes):
            raise TypeError(f"f takes {len(self._dtypes)} values, not {len(values)}")
        self.was_called = True
        try:
            if self._needs_arrays:
                result = np.asarray(_finished(self._func(*self._spread(values, 1)))).item()
            else:
                result = _finished(self._func(*values))
        except BaseException as error:
            # It goes on to the law, which may be one that expects it.
            self.raised = values, error
            raise
        if isinstance(result, np.generic):
            result = result.item()
        if self.op.output is not None and result not in self.op.output:
            raise BadResult(f"{show_call(values)} = {show(result)}, outside {self.op.output}")
        self.calls.append((values, result))
        return result

    def on_each(self, *values: Any) -> Array:
        """Take arrays, but make one call for each element."""
        size = _size(values)
        rows = (v.tolist() if isinstance(v, np.ndarray) else repeat(v, size) for v in values)
        results = []
        for row in zip(*rows, strict=True):
            self.steps += 1
            results.append(self.on_values(*row))
        return column(results)

    def on_arrays(self, *values: Any) -> Array:
        if not self.is_vectorised:
            return self.on_each(*values)
        self.was_called = True
        size = _size(values)
        result = np.asarray(_finished(self._func(*self._spread(values, size))))
        if result.shape != (size,):
            result = np.broadcast_to(result, size)
        output = self.op.output
        if isinstance(output, Integers) and result.dtype.kind in "biu":
            if int(result.min()) < output.low or int(result.max()) > output.high:
                raise BadResult(f"a result is outside {output}")
            return result.astype(dtype_of(output), copy=False)
        if output is not None and not all(value in output for value in result.tolist()):
            raise BadResult(f"a result is outside {output}")
        return result

    def _spread(self, values: Values, size: int) -> list[Array]:
        """Full arrays of the operands' types. Copies, for a function that may write to them."""
        return [
            value.astype(dtype, copy=self._needs_arrays)
            if isinstance(value, np.ndarray)
            else column([value], dtype).repeat(size)
            for value, dtype in zip(values, self._dtypes, strict=True)
        ]


def _finished(result: Any) -> Any:
    if type(result) is int or not isinstance(result, Awaitable | AsyncGeneratorType):
        return result
    if isinstance(result, CoroutineType):
        result.close()
    raise Unawaited


def _size(values: Values) -> int:
    return max((value.size for value in values if isinstance(value, np.ndarray)), default=1)


def show(value: Any) -> str:
    """A value as short, inert text."""
    if isinstance(value, bytes | str) and len(value) > 24:
        if value == value[:1] * len(value):
            return f"{value[:1]!r} * {len(value)}"
        return f"{value[:16]!r}... (length {len(value):,})"
    if type(value) is int and value.bit_length() > 16:
        return printable(hex(value), 80)
    return printable(repr(value), 80)


def show_call(values: Values) -> str:
    return f"f({', '.join(map(show, values))})"


def show_error(error: BaseException) -> str:
    return printable(f"{type(error).__name__}: {error}".removesuffix(": "), 200)
