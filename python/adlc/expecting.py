"""`adlc.expect`: judge a block, or each run of a function."""

import functools
import inspect
import os
from collections.abc import AsyncGenerator, Callable, Generator, Iterable, Sequence
from contextlib import aclosing
from typing import Any, TypeVar, cast

from adlc.harness import Harness, Plan
from adlc.model.errors import InputError
from adlc.model.expectation import Expectation
from adlc.model.snapshot import Limits
from adlc.model.spec import ToolCallSpec
from adlc.probes.base import StateProbe

_Function = TypeVar("_Function", bound=Callable[..., Any])


def expect(
    expectation: Expectation | Sequence[Expectation],
    root: str | os.PathLike[str],
    *,
    probes: Iterable[StateProbe] | None = None,
    limits: Limits | None = None,
) -> "_Block":
    """Raise `AssertionError` unless the block changes `root` just as `expectation` says.

    As a decorator it judges each run of a function, coroutine or generator, from start to end.
    """
    # The harness is made once, since `probes` may be an iterator.
    harness = Harness(probes=probes, limits=limits)
    return _Block(harness, expectation, root)


class _Block:
    def __init__(
        self,
        harness: Harness,
        expectation: Expectation | Sequence[Expectation],
        root: str | os.PathLike[str],
    ) -> None:
        self._harness, self._expectation, self._root = harness, expectation, root
        self._plans: list[Plan] = []

    def __enter__(self) -> None:
        spec = ToolCallSpec(tool="expect", workspace=self._root, expectation=self._expectation)
        self._plans.append(self._harness.prepare(spec))

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        __tracebackhide__ = True
        verdict = self._harness.judge(self._plans.pop()).verdict
        if error is None or isinstance(error, GeneratorExit):
            if not verdict.is_pass:
                raise AssertionError(str(verdict))
        elif verdict.unexpected or verdict.reason:
            if not isinstance(error, KeyboardInterrupt):
                # A note would be lost with the error, under `pytest.raises` for one.
                raise AssertionError(f"{verdict}\n  and the block raised {error!r}") from error
            error.add_note(str(verdict))

    def __call__(self, function: _Function) -> _Function:
        if inspect.isclass(function):
            raise InputError("adlc.expect cannot judge a class; put it on each method")
        # Runs may overlap, so each has a block of its own.
        block = functools.partial(_Block, self._harness, self._expectation, self._root)
        return cast(_Function, functools.wraps(function)(_within(block, function)))


def _within(block: Callable[[], _Block], function: Callable[..., Any]) -> Callable[..., Any]:
    """A function of the same kind, since pytest and others choose by it how to run one."""

    def plain(*args: Any, **kwargs: Any) -> Any:
        with block():
            result = function(*args, **kwargs)
            if inspect.iscoroutine(result) or inspect.isasyncgen(result):
                getattr(result, "close", lambda: None)()
                raise InputError(
                    "the work has not begun; put adlc.expect on the `async def` itself"
                )
            return result

    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        with block():
            return await function(*args, **kwargs)

    def generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        with block():
            return (yield from function(*args, **kwargs))

    async def async_generator(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        with block():
            async with aclosing(function(*args, **kwargs)) as inner:
                step = inner.asend(None)
                while True:
                    try:
                        item = await step
                    except StopAsyncIteration:
                        return
                    try:
                        step = inner.asend((yield item))
                    except GeneratorExit:
                        raise
                    except BaseException as thrown:
                        step = inner.athrow(thrown)

    if inspect.iscoroutinefunction(function):
        return coroutine
    if inspect.isasyncgenfunction(function):
        return async_generator
    return generator if inspect.isgeneratorfunction(function) else plain
