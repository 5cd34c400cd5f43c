"""Where a program runs: in an event loop if its test is async, and with that test's fixtures."""

import asyncio
import selectors
import threading
from collections.abc import Callable, Coroutine, Mapping
from contextlib import closing, suppress
from dataclasses import replace
from inspect import isasyncgenfunction, iscoroutinefunction
from types import FunctionType
from typing import Any, TypeGuard

import pytest

from adlc.gauntlet.suite.driver import PytestDriver
from adlc.gauntlet.suite.program import Setting

Act = Callable[[Mapping[str, Any]], Coroutine[Any, Any, None]]
_LONGEST_SLEEP = 1.0


class Stage:
    """While it `is_fresh`, each run is a test of its own, since it may change its fixtures."""

    def __init__(self, driver: PytestDriver) -> None:
        self.setting, self.is_fresh = Setting(""), False
        self._driver = driver
        self._fixtures: Mapping[str, Any] = {}

    def within(self, setting: Setting, work: Callable[[], object]) -> None:
        """One test serves for all of `work`, if its fixtures hold no state."""
        self.setting, self.is_fresh, self._fixtures = setting, False, {}
        ended: list[Exception | None] = []
        plain = replace(setting, marks=(), is_async=False)

        def shared(fixtures: Mapping[str, Any]) -> None:
            if not setting.lent and {*map(type, fixtures.values())} <= {FunctionType, str, int}:
                self._fixtures = fixtures
                try:
                    work()
                    ended.append(None)
                except Exception as error:
                    ended.append(error)

        if not setting.needs_a_test:
            shared({})
        elif _may_serve_all(test := self._test(plain, shared)):
            self._driver.fails(test)
        if ended and ended[0]:
            raise ended[0]
        if not ended:
            whole = replace(
                setting, parameters=(*dict.fromkeys([*setting.parameters, "tmp_path"]),)
            )
            if test := self._test(whole, self._in_own_test):
                self.is_fresh, self._own_test = True, test
                work()

    def run(self, act: Act) -> None:
        if self.is_fresh:
            self._act = act
            self._driver.fails(self._own_test)
        elif self.setting.is_async:
            with closing(_HastyLoop()) as loop:
                loop.run_until_complete(act(self._fixtures))
        else:
            _finish(act(self._fixtures))

    def _in_own_test(self, fixtures: Mapping[str, Any]) -> object:
        acting = self._act(fixtures)
        return acting if self.setting.is_async else _finish(acting)

    def _test(self, setting: Setting, work: Callable[[Any], object]) -> pytest.Item | None:
        given = ", ".join(f"{name}={name}" for name in setting.parameters)
        body = "await " * setting.is_async + f"adlc_work(dict({given}))\n"
        source = replace(setting, is_unittest=False).around(body, setting.parameters)
        with suppress(Exception):
            return self._driver.paste(source, setting.file, adlc_work=work)
        return None


def _may_serve_all(test: Any) -> TypeGuard[pytest.Item]:
    """A plain test that asks for an async fixture spoils it for every later one."""
    if not test or {"tmp_path", "monkeypatch"} & {*test.fixturenames}:
        return False
    makers = (it[-1].func for it in test._fixtureinfo.name2fixturedefs.values())
    return not any(iscoroutinefunction(it) or isasyncgenfunction(it) for it in makers)


def _finish(acting: Coroutine[Any, Any, None]) -> Any:
    """It awaits nothing, so it needs no loop, and may start one of its own."""
    with suppress(StopIteration):
        acting.send(None)


class _HastyLoop(asyncio.SelectorEventLoop):
    """Where nothing else could wake it, it moves its clock on rather than sleep."""

    def __init__(self) -> None:
        self._selector = _HastySelector()
        super().__init__(self._selector)

    def time(self) -> float:
        return super().time() + self._selector.skipped


class _HastySelector(selectors.PollSelector):
    skipped = 0.0

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        if timeout == 0 or len(self.get_map()) > 1 or threading.active_count() > 1:
            return super().select(timeout)
        if not (ready := super().select(0)):
            if timeout is None or self.skipped + timeout > _LONGEST_SLEEP:
                raise TimeoutError
            self.skipped += timeout
        return ready
