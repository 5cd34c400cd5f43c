import asyncio
import inspect

import pytest

import adlc
from adlc import Creates, InputError, NoChange


def of_each_kind(act):
    """Functions that act only after they have first given way."""

    async def coroutine():
        await asyncio.sleep(0)
        return act()

    def generator():
        yield
        yield act()

    async def async_generator():
        yield
        yield act()

    return {
        "plain": lambda: act(),
        "coroutine": coroutine,
        "generator": generator,
        "async generator": async_generator,
    }


def finish(function):
    async def last():
        return [item async for item in function()][-1]

    if inspect.isasyncgenfunction(function):
        return asyncio.run(last())
    if inspect.iscoroutinefunction(function):
        return asyncio.run(function())
    return list(function())[-1] if inspect.isgeneratorfunction(function) else function()


@pytest.mark.parametrize("kind", of_each_kind(None))
def test_a_function_of_any_kind_is_judged_by_its_whole_run(tmp_path, kind):
    file = tmp_path / "a"
    writes = of_each_kind(lambda: file.write_text("12345"))[kind]
    with pytest.raises(AssertionError, match="unexpected: created a"):
        finish(adlc.expect(NoChange(), tmp_path)(writes))
    judged = adlc.expect(Creates("a"), tmp_path)(writes)
    for _ in range(2):
        file.unlink()
        assert finish(judged) == 5


def test_an_async_generator_gets_what_is_sent_or_thrown_and_is_judged_when_closed(tmp_path):
    @adlc.expect(NoChange(), tmp_path)
    async def echo():
        try:
            yield (yield)
        except KeyError:
            yield "caught"
        finally:
            (tmp_path / "late").touch()

    async def drive():
        stream = echo()
        await anext(stream)
        assert (await stream.asend(7), await stream.athrow(KeyError())) == (7, "caught")
        await stream.aclose()

    with pytest.raises(AssertionError, match="created late"):
        asyncio.run(drive())


@pytest.mark.parametrize("error", [KeyError("k"), SystemExit(0)])
def test_a_block_that_escapes_and_then_raises_reports_both(tmp_path, error):
    both = f"(?s)created a.*raised {type(error).__name__}"
    with pytest.raises(AssertionError, match=both) as caught, adlc.expect(NoChange(), tmp_path):
        (tmp_path / "a").touch()
        raise error
    assert caught.value.__cause__ is error


def test_an_interrupt_stays_one_and_tells_of_the_escape(tmp_path):
    with pytest.raises(KeyboardInterrupt, match="created a"), adlc.expect(NoChange(), tmp_path):
        (tmp_path / "a").touch()
        raise KeyboardInterrupt


def test_what_would_run_unjudged_is_refused(tmp_path):
    judge = adlc.expect(NoChange(), tmp_path)
    with pytest.raises(InputError, match="async def"):
        judge(lambda: asyncio.sleep(0))()
    with pytest.raises(InputError, match="class"):
        judge(dict)
