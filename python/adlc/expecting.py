"""`adlc.expect`: judge a block, or each run of a function."""

import asyncio
import contextvars
import functools
import inspect
import os
import warnings
from collections.abc import AsyncGenerator, Callable, Generator, Iterable, Iterator, Sequence
from contextlib import aclosing, contextmanager
from typing import Any, TypeVar, cast

from adlc.checks.open_blocks import OpenBlock
from adlc.harness import Harness, Plan
from adlc.model.errors import InputError
from adlc.model.expectation import Expectation
from adlc.model.snapshot import Limits
from adlc.model.spec import ToolCallSpec
from adlc.model.verdict import Verdict
from adlc.probes.base import StateProbe

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Result = TypeVar("_Result")


def expect(
    expectation: Expectation | Sequence[Expectation],
    root: str | os.PathLike[str],
    *,
    probes: Iterable[StateProbe] | None = None,
    limits: Limits | None = None,
    ignore: Sequence[str] = (),
    watch: Sequence[str | os.PathLike[str]] | None = None,
) -> "_Block":
    """Raise `AssertionError` unless the block changes `root` just as `expectation` says.

    `ignore` holds globs to leave out, and `watch` the folders to watch in place of the root's
    parent. Under `async with`, the files are read in a thread.

    As a decorator it judges each run of a function, coroutine or generator, from start to end.

    If the block raises or is cancelled, that propagates, unless something unexpected has changed:
    then it is the cause of the `AssertionError`. Blocks may nest. Two that otherwise watch the same
    files at once both fail as inconclusive, since either could have made a change.
    """
    # The harness is made once, since `probes` may be an iterator.
    harness = Harness(probes=probes, limits=limits, ignore=ignore, watch=watch)
    return _Block(harness, expectation, root)


class _Block:
    def __init__(
        self,
        harness: Harness,
        expectation: Expectation | Sequence[Expectation],
        root: str | os.PathLike[str],
    ) -> None:
        self._harness, self._expectation, self._root = harness, expectation, root
        self._plans: dict[OpenBlock, Plan] = {}

    def __enter__(self) -> None:
        with self._opening() as block:
            self._begin(block, self._prepare())

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        __tracebackhide__ = True
        _conclude(self._judge(self._innermost()), error)

    async def __aenter__(self) -> None:
        with self._opening() as block:
            self._begin(block, await _in_thread(self._prepare) if _has_loop() else self._prepare())

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        __tracebackhide__ = True
        # A coroutine that is being closed may not wait.
        if isinstance(error, GeneratorExit) or not _has_loop():
            self.__exit__(kind, error, traceback)
            return
        judging = _in_thread(functools.partial(self._judge, self._innermost()))
        cancelled = None
        # The block has run, so not even a cancellation may leave it unjudged.
        while not judging.done():
            try:
                await asyncio.wait([judging])
            except asyncio.CancelledError as raised:
                cancelled = raised
        _conclude(judging.result(), error or cancelled)
        if cancelled:
            raise cancelled

    @contextmanager
    def _opening(self) -> Iterator[OpenBlock]:
        block = OpenBlock()
        try:
            yield block
        except BaseException:
            block.close()
            raise

    def _prepare(self) -> Plan:
        spec = ToolCallSpec(tool="expect", workspace=self._root, expectation=self._expectation)
        return self._harness.prepare(spec)

    def _begin(self, block: OpenBlock, plan: Plan) -> None:
        for warning in plan._expecting.warnings:
            warnings.warn(warning, stacklevel=3)
        self._plans[block] = plan
        block.begin(plan._expecting.folders)

    def _innermost(self) -> OpenBlock:
        """The caller's own, since several tasks or threads may have entered this one object."""
        blocks = list(self._plans)
        return ([block for block in blocks if block.is_around_caller] or blocks)[-1]

    def _judge(self, block: OpenBlock) -> Verdict:
        try:
            judged = self._harness.judge(self._plans.pop(block))
        finally:
            shared = block.close()
        if shared is None:
            return judged.verdict
        return Verdict(
            "inconclusive",
            reason=f"another adlc.expect block overlapped this one on {shared}, so a change may "
            "be either's. Run them one at a time, or put one block around both",
            notes=tuple(f"one of them {change}" for change in judged.changes),
        )

    def __call__(self, function: _Function) -> _Function:
        if inspect.isclass(function):
            raise InputError("adlc.expect cannot judge a class; put it on each method")
        # Runs may overlap, so each has a block of its own.
        block = functools.partial(_Block, self._harness, self._expectation, self._root)
        return cast(_Function, functools.wraps(function)(_within(block, function)))


def _conclude(verdict: Verdict, error: BaseException | None) -> None:
    __tracebackhide__ = True
    if error is None or isinstance(error, GeneratorExit):
        if not verdict.is_pass:
            raise AssertionError(str(verdict))
    elif verdict.unexpected or verdict.reason:
        is_only_cancelled = isinstance(error, asyncio.CancelledError) and not verdict.unexpected
        if not (isinstance(error, KeyboardInterrupt) or is_only_cancelled):
            # A note would be lost with the error, under `pytest.raises` or a timeout.
            raise AssertionError(f"{verdict}\n  and the block raised {error!r}") from error
        error.add_note(str(verdict))


def _has_loop() -> bool:
    """False under another library's event loop, such as Trio's."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


def _in_thread(work: Callable[[], _Result]) -> asyncio.Future[_Result]:
    """A future and not a task, which a loop that shuts down would cancel."""
    return asyncio.get_running_loop().run_in_executor(None, contextvars.copy_context().run, work)


def _within(block: Callable[[], _Block], function: Callable[..., Any]) -> Callable[..., Any]:
    """A function of the same kind, since pytest and others choose by it how to run one."""

    def plain(*args: Any, **kwargs: Any) -> Any:
        with block():
            result = function(*args, **kwargs)
            if inspect.iscoroutine(result) or inspect.isasyncgen(result):
                getattr(result, "close", lambda: None)()
                raise InputError(
                    "the coroutine has not run yet; put adlc.expect on the `async def` itself"
                )
            return result

    async def coroutine(*args: Any, **kwargs: Any) -> Any:
        async with block():
            return await function(*args, **kwargs)

    def generator(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        with block():
            return (yield from function(*args, **kwargs))

    async def async_generator(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        async with block(), aclosing(function(*args, **kwargs)) as inner:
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
