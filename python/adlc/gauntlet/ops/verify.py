"""The default Prosecutor: checks a function against an op's laws.

A function that raises, hangs or fails only sometimes violates the law. The time limit works only on
the main thread, and cannot interrupt compiled code.
"""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

from adlc.gauntlet.ops.arrays import Function, Vectorised, column, dtype_of, needs_arrays
from adlc.gauntlet.ops.defendants import source_of
from adlc.gauntlet.ops.definitions import NEVER_AWAITED, Law, OpSpec, check_implementation
from adlc.gauntlet.ops.domains import Integers, Listed
from adlc.gauntlet.ops.inputs import Columns, tuples_of
from adlc.gauntlet.ops.recorder import (
    BadResult,
    CallRecorder,
    Unawaited,
    Values,
    show,
    show_call,
    show_error,
)
from adlc.gauntlet.ops.shrink import shrink
from adlc.gauntlet.ops.watchdog import Overdue, watchdog
from adlc.model.errors import AdlcError, InputError

TIMEOUT = 10.0
_MAX_TIMEOUT = 86_400
_BATCH = 12_288  # Each array stays in the CPU's cache, and below the size that malloc maps anew.
_REPEATS = 16
_IMMUTABLE = (int, float, str, bytes, type(None))


@dataclass(frozen=True, slots=True)
class Violation:
    """A broken law, the simplest values found that break it, and what the function did then."""

    law_id: str
    counterexample: Values = ()
    reason: str = ""

    def __str__(self) -> str:
        values = f" at ({', '.join(map(show, self.counterexample))})" if self.counterexample else ""
        return f"{self.law_id} fails{values}{': ' if self.reason else ''}{self.reason}"


class LawError(AdlcError):
    """A law crashed or checked nothing. `violations` holds what the other laws found."""

    def __init__(self, message: str, violations: Sequence[Violation] = ()) -> None:
        super().__init__(message)
        self.violations = list(violations)


def verify_laws(
    op: OpSpec, func: Function, *, seed: int = 0, timeout: float = TIMEOUT
) -> list[Violation]:
    """Return the laws of `op` that `func` violates, each with a smallest counterexample.

    An empty list means that every law was checked and held; one that could not be checked raises
    `LawError`. A call that outlasts `timeout` seconds is a violation, and ends the checking.
    """
    if not isinstance(op, OpSpec):
        raise InputError(f"expected an OpSpec, not {op!r}; op(name) finds one")
    if seed < 0 or not 0 < timeout <= _MAX_TIMEOUT:
        raise InputError(f"seed must be 0 or more, and timeout above 0 and up to {_MAX_TIMEOUT:,}")
    check_implementation(op, func, f"a function for {op.id}")
    if not op.laws:
        raise LawError(f"{op.id} has no laws, so nothing was checked")
    violations, problems = [], []
    for law in op.laws:
        check = _LawCheck(law, CallRecorder(op, func))
        try:
            if violation := check.run(tuples_of(law.inputs, seed), timeout):
                violations.append(violation)
        except LawError as error:
            problems.append(str(error))
        except Unawaited:
            name, line = source_of(func) or ("", 0)
            place = f" ({name}:{line})" if name else ""
            what = f"a function for {op.id}{place} returns an awaitable"
            raise InputError(f"{what}, {NEVER_AWAITED}") from None
        if check.hung:
            break
    if problems:
        raise LawError("; ".join(problems), violations)
    return violations


class _LawCheck:
    """One law against one function."""

    def __init__(self, law: Law, recorder: CallRecorder) -> None:
        self.law, self.recorder = law, recorder
        self.hung = False
        self._values: Values | None = None
        self._holds = law.holds.func if isinstance(law.holds, Vectorised) else law.holds
        self._needs_arrays = needs_arrays(law.holds)
        self._copies = any(
            isinstance(domain, Listed) and not all(isinstance(v, _IMMUTABLE) for v in domain.values)
            for domain in law.inputs
        )

    def run(self, columns: Columns, timeout: float) -> Violation | None:
        if not columns:
            raise LawError(f"{self.law.id} has no inputs, so it checked nothing")
        try:
            # Wrapping around is what integer ops are made of.
            with watchdog(timeout, lambda: self.recorder.steps), np.errstate(all="ignore"):
                found = self._search(columns)
                violation = self._smallest(*found) if found else None
        except Overdue as error:
            self.hung = True
            raised = self.recorder.raised
            if self._values is None or not raised or raised[1] is not error:
                raise LawError(f"{self.law.id} did not finish in {timeout:g} s") from None
            reason = f"{show_call(raised[0])} did not return in {timeout:g} s"
            return Violation(self.law.id, self._values, reason)
        if not self.recorder.was_called:
            raise LawError(f"{self.law.id} never called the function, so it checked nothing")
        return violation

    def _search(self, columns: Columns) -> tuple[Values, str] | None:
        on_arrays = self._needs_arrays or (
            isinstance(self.law.holds, Vectorised)
            and self.recorder.is_vectorised
            and all(isinstance(domain, Integers) for domain in self.law.inputs)
        )
        search = self._search_arrays if on_arrays else self._search_rows
        for start in range(0, len(columns[0]), _BATCH):
            if found := search(tuple(values[start : start + _BATCH] for values in columns)):
                return found
        return None

    def _search_rows(self, batch: Columns) -> tuple[Values, str] | None:
        for row in zip(*(values.tolist() for values in batch), strict=True):
            if reason := self._attempt(row):
                return row, reason
        return None

    def _search_arrays(self, batch: Columns) -> tuple[Values, str] | None:
        size, self._values = len(batch[0]), None
        self.recorder.begin()
        try:
            arrays = deepcopy(batch) if self._needs_arrays else batch
            held = np.asarray(self._holds(self.recorder.on_arrays, *arrays))
            if held.dtype != bool or held.shape != (size,):
                raise TypeError("a vectorised law must return one bool for each element")
        except (Exception, BadResult, SystemExit) as error:
            _pass_on_signal(error)
            # Only single rows can tell which input is to blame, and whether f or the law is.
            if found := self._search_rows(batch):
                return found
            raise LawError(
                f"{self.law.id} works on single values but not on arrays: {show_error(error)}"
            ) from error
        if held.all():
            return None
        row = tuple(values.item(int(held.argmin())) for values in batch)
        reasons = (self._attempt(row) for _ in range(_REPEATS))
        return row, next(filter(None, reasons), "within an array")

    def _smallest(self, values: Values, reason: str) -> Violation:
        values, reason = shrink(self.law.inputs, values, reason, self._attempt)
        if not all(self._attempt(values) for _ in range(_REPEATS)):
            reason += " (not on every try)"
        return Violation(self.law.id, values, reason)

    def _attempt(self, values: Values) -> str | None:
        """What the function did, if the law fails on these values."""
        recorder, self._values = self.recorder, values
        recorder.begin()
        given = deepcopy(values) if self._copies else values
        try:
            if self._needs_arrays:
                arrays = map(column, ([value] for value in given), map(dtype_of, self.law.inputs))
                held = np.asarray(self._holds(recorder.on_each, *arrays)).item()
            else:
                held = self._holds(recorder.on_values, *given)
        except BadResult as error:
            return str(error)
        except (Exception, SystemExit) as error:
            _pass_on_signal(error)
            if recorder.raised and recorder.raised[1] is error:
                return f"{show_call(recorder.raised[0])} raised {show_error(error)}"
            return self._blame_result(f"crashed with {show_error(error)}")
        if held is True:
            return None
        if not isinstance(held, int | np.bool_):
            return self._blame_result(f"returned {show(held)}, not True or False")
        if held:
            return None
        calls = dict.fromkeys(
            f"{show_call(args)} = {show(out)}" for args, out in recorder.calls[:6]
        )
        return ", ".join(calls) or "without calling f"

    def _blame_result(self, mishap: str) -> str:
        """A law that chokes on a result of the wrong type was violated. Otherwise it is broken."""
        for values, result in self.recorder.calls:
            try:
                wanted = type(self.recorder.op.reference(*values))
            except Exception:
                continue
            if _kind(type(result)) is not _kind(wanted):
                return (
                    f"{show_call(values)} = {show(result)}, which is not of type {wanted.__name__}"
                )
        at = ", ".join(map(show, self._values or ()))
        raise LawError(f"{self.law.id} at ({at}) {mishap}")


def _kind(result_type: type[Any]) -> type[Any]:
    """Python's and numpy's numbers are all one to a law."""
    return int if issubclass(result_type, int | float | np.number | np.bool_) else result_type


def _pass_on_signal(error: BaseException) -> None:
    """SIGTERM arrives as an exit with 128 + its number, from whatever code was running."""
    if isinstance(error, SystemExit) and isinstance(error.code, int) and error.code > 128:
        raise error
