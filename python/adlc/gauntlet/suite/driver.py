"""The pytest plugin: collects once, hands over, and runs tests one by one on request."""

import gc
import os
import sys
import time
from collections.abc import Callable, Generator, Iterator, Sequence, Set
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

import pytest

from adlc.gauntlet.suite.job import Folders
from adlc.gauntlet.suite.program import CLASS_NAME, TEST_NAME
from adlc.gauntlet.suite.refused_writes import RefusedWrites
from adlc.gauntlet.suite.usage import UsageRecorder

# Options that would spread the tests over processes, slow them or write reports.
_OVERRIDES: dict[str, Any] = {
    "numprocesses": 0,
    "dist": "no",
    "tx": [],
    "distload": False,
    "looponfail": False,
    "forked": False,
    "cov_source": [],
    "no_cov": True,
    "benchmark_disable": True,
    "testmon": False,
    "usepdb": False,
    "trace": False,
    "maxfail": 0,
    "basetemp": None,
    "xmlpath": None,
    "htmlpath": None,
    "report_log": None,
    "json_report": False,
    "allure_report_dir": None,
    "debug": None,
    "log_file": os.devnull,
    "capture": "sys",
    "tbstyle": "short",
    "color": "no",
}
_SEEDS = {"hypothesis_seed": (None, "0"), "randomly_seed": ("default", 0)}
_clock, _processor = time.perf_counter, time.process_time


class PytestDriver:
    """With `files`, no other is collected unless pytest's arguments name it."""

    def __init__(
        self,
        folders: Folders,
        recorder: UsageRecorder,
        begin: Callable[["PytestDriver"], NoReturn],
        files: Set[str] = frozenset(),
    ) -> None:
        self.items: list[pytest.Item] = []
        self.failures: list[str] = []
        self.refused = RefusedWrites(folders.top)
        self.passed = 0
        self.seconds = self.processor_seconds = self.slowest_fixtures = 0.0
        self.startup = _clock()
        self._folders = folders
        self._recorder = recorder
        self._begin = begin
        self._files = files
        self._modules: dict[str, pytest.Module] = {}
        self._hasty = self._stops = False

    def main(self, arguments: Sequence[str]) -> int:
        """Returns only if pytest stopped before it had a suite."""
        # Rewriting asserts would load modules past the interceptors, and only explains failures.
        own = ["--assert=plain", "-o", f"cache_dir={self._folders.home}/.pytest_cache"]
        return pytest.main([*own, *arguments], plugins=[self])

    def run(
        self, items: Sequence[pytest.Item], *, hasty: bool, goes_on: bool = False
    ) -> Iterator[int]:
        """Yield each test's place, then run it. `hasty` explains no failure, and stops at one."""
        self._hasty, self._stops = hasty, hasty and not goes_on
        for at, item in enumerate(items):
            yield at
            if not self._run_one(item, items[at + 1] if at + 1 < len(items) else None):
                return
            if self._stops and self.failures:
                return

    def fails(self, item: pytest.Item) -> bool:
        """Run one test, perhaps not for the first time. Fixtures that it shares stay."""
        self._hasty, self._stops = True, False
        self.failures.clear()
        try:
            self._session._setupstate.teardown_exact(item)
        except BaseException:
            return True
        self._run_one(item, item.parent)
        if self.failures:
            # Or what it has left open would fail the next test, as it is collected.
            hook, sys.unraisablehook = sys.unraisablehook, lambda _: None
            vars(sys).update(last_value=None, last_traceback=None, last_exc=None)
            gc.collect()
            sys.unraisablehook = hook
        return bool(self.failures)

    def _run_one(self, item: pytest.Item, following: object) -> bool:
        """Whether pytest could go on."""
        if self._hasty:
            _hasten(item)
        began = _clock(), _processor()
        try:
            item.ihook.pytest_runtest_protocol(item=item, nextitem=following)
        except BaseException as error:
            self.failures.append(f"{item.nodeid}: {type(error).__name__}")
            return False
        self.seconds, self.processor_seconds = _clock() - began[0], _processor() - began[1]
        return True

    def names_in(self, file: str) -> dict[str, Any]:
        return vars(self._modules[file].obj) if file in self._modules else {"__file__": file}

    def collect_again(self, files: Set[str]) -> None:
        """Import those test files anew. Their tests are then the only ones."""
        self.items = []
        for file in sorted(files):
            old = self._modules[file]
            del sys.modules[old.obj.__name__]
            self._modules[file] = new = type(old).from_parent(old.parent, path=old.path)
            names = {item.nodeid for item in self._session.items}
            self.items += [it for it in self._session.genitems(new) if it.nodeid in names]

    def paste(self, source: str, file: str, **more: Any) -> pytest.Item:
        """The test in `source`, as pytest and its plugins collect it at the end of `file`."""
        names = self.names_in(file) | more
        exec(compile(source, names["__file__"], "exec", dont_inherit=True), names)
        name = CLASS_NAME if CLASS_NAME in source else TEST_NAME
        if not (module := self._modules.get(file)):
            return pytest.Function.from_parent(self._session, name=name, callobj=names[name])
        setattr(module.obj, name, names[name])
        made = module.ihook.pytest_pycollect_makeitem(collector=module, name=name, obj=names[name])
        return next(self._session.genitems(made[0] if isinstance(made, list) else made))

    def pytest_addoption(self, parser: pytest.Parser) -> None:
        # `main` sets this, which would be an error under `-p no:cacheprovider --strict-config`.
        parser.addini("cache_dir", "Cache directory path")

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config) -> Generator[None]:
        _tame(early_config.known_args_namespace)
        return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None]:
        _tame(config.option)
        return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[Any]) -> Generator[None]:
        if fixturedef.scope == "function":
            return (yield)
        with self._recorder.within(fixturedef.argname):
            return (yield)

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        is_other = self._files and str(collection_path) not in self._files
        return True if is_other and collection_path.is_file() else None

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.failures.append(f"{report.nodeid}: {_reason(report)}")

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when != "call":
            self.slowest_fixtures = max(self.slowest_fixtures, report.duration)
        self.passed += report.passed and report.when == "call"
        if report.failed:
            self.failures.append(f"{report.nodeid}: {'' if self._hasty else _reason(report)}")
            if self._stops:
                # This makes pytest tear every fixture down.
                self._session.shouldfail = True

    # A wrapper, so that no plugin's own loop comes first.
    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None]:
        self.items, self._session = session.items, session
        for item in self.items:
            if isinstance(item, pytest.Function) and (module := item.getparent(pytest.Module)):
                self._modules[str(item.path)] = module
        _silence(session.config)
        self.startup = _clock() - self.startup
        self._begin(self)
        yield  # type: ignore[unreachable,unused-ignore]


def _tame(options: Any) -> None:
    for name, value in _OVERRIDES.items():
        if hasattr(options, name):
            setattr(options, name, value)
    for name, (unset, seed) in _SEEDS.items():
        if getattr(options, name, seed) == unset:
            setattr(options, name, seed)


def _silence(config: pytest.Config) -> None:
    """Nobody reads the dots, and they are a sixth of a quick test's time."""
    for name in ("logstart", "logreport", "logfinish"):
        with suppress(Exception):
            hook = getattr(config.hook, f"pytest_runtest_{name}")
            hook._remove_plugin(config.pluginmanager.get_plugin("terminalreporter"))


def _hasten(item: Any) -> None:
    """Spend no time on a traceback or on a smallest example, which nobody will read."""
    item.repr_failure = item._repr_failure_py = lambda *args, **kwargs: "failed"
    with suppress(AttributeError):
        test = getattr(item.obj, "__func__", item.obj)
        settings = test._hypothesis_internal_use_settings
        phases = [phase for phase in settings.phases if phase.name not in ("shrink", "explain")]
        quick = type(settings)(settings, phases=phases, report_multiple_bugs=False)
        test._hypothesis_internal_use_settings = quick


def _reason(report: pytest.TestReport | pytest.CollectReport) -> str:
    lines = report.longreprtext.strip().splitlines()
    errors = [line[1:].strip() for line in lines if line.startswith("E ")]
    return errors[-1] if errors else lines[-1] if lines else "failed"
